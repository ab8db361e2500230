#include "belief/rules.hpp"

#include "belief/forecast.hpp"
#include "belief/shares.hpp"

namespace rs::belief {
namespace {

Sources views_of(const std::vector<Focal>& focals) {
  Sources views;
  for (const Focal& focal : focals) views.push_back(focal.view());
  return views;
}

// The complement of a union is an intersection. So each set is widened to three parts: itself,
// its complement and, if nothing of it is allowed, the complement of what it names. A conjunction
// of those tracks all that the rules of Dubois and Prade and DSmH ask about the chosen sets.
Focal widen(FocalView source, const Word* allowed, const Word* named, Index parts) {
  const Index words = source.words;
  Focal wide(parts * words);
  wide.resize(source.count);
  for (Index i = 0; i < source.count; ++i) {
    wide.set(i, source.mass(i));
    const bool survives = intersect(source[i], allowed, wide[i], words);
    for (Index w = 0; w < words; ++w) {
      wide[i][words + w] = allowed[w] & ~source[i][w];
      if (parts == 3 && !survives) wide[i][2 * words + w] = allowed[w] & ~named[i * words + w];
    }
  }
  return wide;
}

Combined intersect_or_unite(const Sources& sources, const Word* allowed,
                            const std::vector<const Word*>& named, bool hybrid, Index regions,
                            Runner& runner) {
  const Index words = sources[0].words, parts = named.empty() ? 2 : 3, width = parts * words;
  std::vector<Focal> wide;
  for (Index s = 0; s < std::ssize(sources); ++s) {
    wide.push_back(widen(sources[s], allowed, named.empty() ? nullptr : named[s], parts));
  }
  // The last source's pairs go straight to their targets, which are far fewer.
  const Focal last = std::move(wide.back());
  wide.pop_back();
  Combined reached{Focal(width), 0};
  if (wide.empty()) {
    reached.focal.push(all_of(64 * width).data(), 1.0);
  } else {
    reached = conjoin(views_of(wide), 64 * width, false, runner);
    add_to_end(reached.focal, std::vector<Word>(width).data(), reached.conflict);
  }

  const FocalView a = reached.focal.view(), b = last.view();
  require_pairs(a.count, b.count);
  std::vector<Word> target(words);
  // Puts the union in `target`, or failing that what the sets name, and says whether there is any.
  const auto unite = [&](Index i, Index j) {
    bool found = false;
    for (Index part = words; part < width && !found; part += words) {
      for (Index w = 0; w < words; ++w) {
        found |= (target[w] = allowed[w] & ~(a[i][part + w] & b[j][part + w])) != 0;
      }
    }
    return found;
  };
  const auto target_of = [&](Index i, Index j) {
    if (!intersect(a[i], b[j], target.data(), words)) unite(i, j);
    return target.data();
  };
  foresee_pairs(a.count, b.count, words, target_of, runner);
  SetTable table(words, a.count * b.count);
  Pacer pacer(runner);
  const bool plain = above_floor(a) && above_floor(b);
  double conflict = 0;
  bool lost = false;
  for (Index i = 0; i < a.count; ++i) {
    pacer.advance(b.count * width);
    double missed = 0;
    for (Index j = 0; j < b.count; ++j) {
      const bool met = intersect(a[i], b[j], target.data(), words), found = met || unite(i, j);
      missed += met ? 0 : b.value(j);
      const Word* const to = found ? target.data() : allowed;
      if (!found && !hybrid) {
        lost = true;
      } else if (plain) {
        table.add(to, a.masses[i] * b.masses[j]);
      } else {
        table.add(to, a.mass(i) * b.mass(j));
      }
    }
    conflict += a.value(i) * missed;
  }
  tidy(table.focal, regions, runner);
  return {std::move(table.focal), std::min(conflict, 1.0), lost};
}

}  // namespace

Combined intersect_or(Fallback fallback, const Sources& sources, const Word* allowed,
                      const std::vector<const Word*>& named, Index regions, Runner& runner) {
  const Index words = sources[0].words;
  if (fallback == Fallback::chosen_union || fallback == Fallback::named_union) {
    const bool hybrid = fallback == Fallback::named_union;
    return intersect_or_unite(sources, allowed, named, hybrid, regions, runner);
  }
  Sources all = sources;
  const double one = 1;
  if (!same(allowed, all_of(regions).data(), words)) {
    all.insert(all.begin(), {allowed, &one, 1, words});
  }
  Combined result = conjoin(all, regions, fallback == Fallback::nowhere, runner);
  if (fallback != Fallback::nowhere) {
    const std::vector<Word> empty(words);
    add_to_end(result.focal, fallback == Fallback::whole ? allowed : empty.data(), result.conflict);
    normalise(result.focal);
  }
  return result;
}

Focal disjoin(const Sources& sources, Index regions, Runner& runner) {
  const std::vector<Word> all = all_of(regions);
  // Complements come in the opposite order.
  const auto complement = [&](FocalView focal) {
    Focal result(focal.words);
    result.resize(focal.count);
    for (Index i = 0, from = focal.count - 1; from >= 0; ++i, --from) {
      for (Index w = 0; w < focal.words; ++w) result[i][w] = all[w] & ~focal[from][w];
      result.set(i, focal.mass(from));
    }
    return result;
  };
  std::vector<Focal> complements;
  for (const FocalView& source : sources) complements.push_back(complement(source));
  const Combined common = conjoin(views_of(complements), regions, false, runner);
  Focal result = complement(common.focal.view());
  add_to_end(result, all.data(), common.conflict);
  normalise(result);
  return result;
}

Focal average(const Sources& sources, Index regions, Runner& runner) {
  return collect(sources, 1 / static_cast<double>(sources.size()), regions, runner);
}

Combined redistribute(Proportions proportions, const Sources& sources, Index regions,
                      Runner& runner) {
  foresee_conjunction(sources, regions, runner);
  // The rules differ only from three sources on. Shares come first, as they may be refused.
  const bool plain = !proportions.by_product && !proportions.strike_supersets;
  const std::vector<double> shares = plain || sources.size() <= 2
                                         ? pcr6_shares(sources, runner)
                                         : enumerated_shares(proportions, sources, runner);
  Sources returned = sources;
  const double* next = shares.data();
  for (FocalView& part : returned) {
    part.masses = next;
    next += part.count;
  }
  const Focal back = returned.size() == 2 ? merge(returned[0], returned[1])
                                          : collect(returned, 1, regions, runner);
  if (sources.size() == 2 && back.words > 1 && std::ranges::all_of(sources, above_floor)) {
    // Spares a copy of the result, which can be large.
    Combined result = conjoin_wide(sources[0], sources[1], back.view(), runner);
    normalise(result.focal);
    return {std::move(result.focal), std::min(static_cast<double>(result.conflict), 1.0)};
  }
  Combined result = conjoin(sources, regions, false, runner);
  if (!result.focal.depths.empty()) {
    round_masses(result.focal);
    tidy(result.focal, regions, runner);
  }
  result.focal = merge(result.focal.view(), back.view());
  normalise(result.focal);
  return result;
}

Focal redistribute_in_turn(const Sources& sources, Index regions, Runner& runner) {
  Focal result = collect({sources[0]}, 1, regions, runner);
  for (Index s = 1; s < std::ssize(sources); ++s) {
    runner.stage(static_cast<double>(s - 1) / static_cast<double>(sources.size()),
                 static_cast<double>(s) / static_cast<double>(sources.size()));
    result = redistribute({false, false}, {result.view(), sources[s]}, regions, runner).focal;
  }
  return result;
}

}  // namespace rs::belief
