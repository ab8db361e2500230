#include "belief/conjunction.hpp"

#include <map>

#include "belief/columns.hpp"
#include "belief/dense.hpp"
#include "belief/forecast.hpp"
#include "belief/meets.hpp"

namespace rs::belief {
namespace {

constexpr double kMostPairs = 2e10;
// A step over fewer pairs of words is not worth a forecast.
constexpr Index kLeastForeseen = Index{1} << 19;

// Calls add(i, met) for each set i of a, with a bit for each set of b that it meets, and gives the
// mass of the other pairs.
template <class Add>
double for_meeting_rows(FocalView a, FocalView b, Runner& runner, const Add& add) {
  require_pairs(a.count, b.count);
  const Columns columns(b);
  std::vector<Word> scratch, met(ceil_div(columns.count(), 64));
  const SetColumns against = columns.with(scratch);
  const auto meeting = belief_kernels().meeting;
  Pacer pacer(runner);
  double conflict = 0;
  for (Index i = 0; i < a.count; ++i) {
    pacer.advance(b.count * b.words);
    conflict += a.masses[i] * meeting(a[i], against, met.data());
    add(i, met);
  }
  return conflict;
}

// The same, calling add(i)(j) for each pair of sets that meet.
template <class Add>
double for_meeting_pairs(FocalView a, FocalView b, Runner& runner, const Add& add) {
  return for_meeting_rows(a, b, runner, [&](Index i, const std::vector<Word>& met) {
    for_each_bit(met.data(), std::ssize(met), add(i));
  });
}

// A generous guess, from a few pairs, at how many meet. It only sizes a table.
Index likely_meetings(FocalView a, FocalView b) {
  const Index pairs = a.count * b.count, tried = std::min<Index>(pairs / 256, 32);
  std::vector<Word> meet(a.words);
  Index met = 1;
  for (Index k = 0; k < tried; ++k) {
    met += intersect(a[k * a.count / tried], b[k * 7919 % b.count], meet.data(), a.words);
  }
  return pairs * met / (tried + 1);
}

// Two sources whose products do not underflow. The result is in no particular order.
Combined conjoin_two(FocalView a, FocalView b, Index regions, Runner& runner) {
  if (a.count > b.count) std::swap(a, b);
  const double pairs = static_cast<double>(a.count) * static_cast<double>(b.count);
  if (const Buffer<double> table = conjoin_dense(a, b, regions, pairs, runner)) {
    return {gather(table.data(), regions), table[0]};
  }
  if (regions <= kMostDenseRegions && (1 << regions) <= 6 * pairs + 256) {
    const Word all = (Word{1} << regions) - 1;
    const Buffer<double> memory(all + 1);
    double* const table = memory.data();
    std::fill_n(table, all + 1, 0.0);
    const double conflict = for_meeting_pairs(a, b, runner, [&](Index i) {
      return [=, set = a.sets[i] & all, mass = a.masses[i]](Index j) {
        table[set & b.sets[j]] += mass * b.masses[j];
      };
    });
    return {gather(table, regions), conflict};
  }
  if (a.words > 1) return conjoin_wide(a, b, {}, runner);
  SetTable table(1, a.count * b.count);
  const double conflict = for_meeting_pairs(a, b, runner, [&](Index i) {
    return [&, i](Index j) {
      const Word meet = a.sets[i] & b.sets[j];
      table.add(&meet, a.masses[i] * b.masses[j]);
    };
  });
  return {std::move(table.focal), conflict};
}

// The kernels multiply doubles, so masses are parted into layers, one for each depth.
struct Layer {
  Layer(Index at, FocalView borrowed) : depth(at), owned(borrowed.words), view(borrowed) {}
  Layer(Index at, Focal&& focal) : depth(at), owned(std::move(focal)), view(owned.view()) {}
  Layer(Layer&&) = default;

  Extended mass(Index i) const {
    return {view.masses[i], depth + (view.depths ? view.depths[i] : 0)};
  }

  Index depth;
  Focal owned;
  FocalView view;
};
using Layers = std::vector<Layer>;
// An empty layer takes about the memory of this many sets.
constexpr Index kSetsPerLayer = 16;

// Gives each set one mass, in the layer where it belongs. The shallowest layer comes first.
Layers settle(Layers parts, Runner& runner) {
  if (parts.empty() || (parts.size() == 1 && above_floor(parts[0].view))) return parts;
  const Index words = parts[0].view.words;
  SetTable table(words, parts[0].view.count);
  Pacer pacer(runner);
  for (const Layer& part : parts) {
    for (Index i = 0; i < part.view.count; ++i) {
      pacer.advance(words);
      table.add(part.view[i], part.mass(i));
    }
  }
  std::map<Index, Focal> by_depth;
  for (Index i = 0; i < table.focal.count(); ++i) {
    const Extended mass = table.focal.view().mass(i);
    if (mass)
      by_depth.try_emplace(mass.depth, words).first->second.push(table.focal[i], mass.mantissa);
  }
  Layers layers;
  for (auto& [depth, focal] : by_depth) layers.emplace_back(depth, std::move(focal));
  return layers;
}

Layers layers_of(FocalView source, Runner& runner) {
  Layers layers;
  layers.emplace_back(0, source);
  return settle(std::move(layers), runner);
}

Focal flatten(Layers layers, Index words, bool rescale) {
  Focal flat(words);
  if (layers.size() == 1 && (rescale || layers[0].depth == 0)) {
    flat = std::move(layers[0].owned);
  } else {
    for (const Layer& layer : layers) {
      for (Index i = 0; i < layer.view.count; ++i) flat.push(layer.view[i], layer.mass(i));
    }
  }
  if (rescale) normalise(flat);
  return flat;
}

}  // namespace

bool above_floor(FocalView focal) {
  // Positive doubles are ordered as their bits are, and this form is vectorised.
  Word below = 0;
  for (Index i = 0; i < focal.count; ++i) {
    below |= std::bit_cast<Word>(focal.masses[i]) - std::bit_cast<Word>(kFloor);
  }
  return !focal.depths && !(below >> 63);
}

void require_pairs(Index left, Index right) {
  if (static_cast<double>(left) * static_cast<double>(right) <= kMostPairs) return;
  throw PastLimit(std::to_string(left) + " by " + std::to_string(right) +
                  " focal sets make more than 2e10 pairs");
}

Combined conjoin_wide(FocalView a, FocalView b, FocalView added, Runner& runner) {
  const auto with_width = [&](auto words) -> Combined {
    MeetTable table(words, likely_meetings(a, b) + added.count);
    const double conflict = for_meeting_rows(
        a, b, runner, [&](Index i, const auto& met) { table.add(a[i], a.masses[i], b, met); });
    table.add(added);
    return {table.tidied(runner), conflict};
  };
  if (a.words == 2) return with_width(std::integral_constant<Index, 2>());
  if (a.words == 3) return with_width(std::integral_constant<Index, 3>());
  if (a.words == 4) return with_width(std::integral_constant<Index, 4>());
  return with_width(a.words);
}

Combined conjoin(const Sources& sources, Index regions, bool rescale, Runner& runner) {
  const Index words = sources[0].words, count = std::ssize(sources);
  if (count == 1) {
    const std::vector<Word> everything(words, ~Word{0});
    const double one = 1;
    return conjoin({sources[0], {everything.data(), &one, 1, words}}, regions, rescale, runner);
  }
  Extended conflict;
  Layers reached = layers_of(sources[0], runner);
  for (Index s = 1, foreseen = 0; s < count; ++s) {
    if (s > foreseen && !reached.empty() &&
        reached[0].view.count * sources[s].count * words >= kLeastForeseen) {
      Sources rest(sources.begin() + s - 1, sources.end());
      rest[0] = reached[0].view;
      foreseen = s - 1 + foresee_conjunction(rest, regions, runner);
    }
    if (count > 2) {
      runner.stage(static_cast<double>(s - 1) / static_cast<double>(count - 1), 1);
      runner.checkpoint();
    }
    Layers parts;
    Index unsettled = 0;
    for (const Layer& right : layers_of(sources[s], runner)) {
      for (const Layer& left : reached) {
        if (reached.size() > 1) runner.checkpoint();
        // Many pairs of layers can give the same sets.
        if (unsettled > most_sets(words)) {
          parts = settle(std::move(parts), runner);
          unsettled = 0;
        }
        Combined part = conjoin_two(left.view, right.view, regions, runner);
        const Index depth = std::min(left.depth + right.depth, kMostDepth);
        conflict += Extended(part.conflict.mantissa, part.conflict.depth + depth);
        unsettled += kSetsPerLayer + part.focal.count();
        if (part.focal.count()) parts.emplace_back(depth, std::move(part.focal));
      }
    }
    reached = settle(std::move(parts), runner);
  }
  if (reached.empty() || static_cast<double>(conflict) > 1) conflict = 1;
  Focal focal = flatten(std::move(reached), words, rescale);
  tidy(focal, regions, runner);
  return {std::move(focal), conflict};
}

}  // namespace rs::belief
