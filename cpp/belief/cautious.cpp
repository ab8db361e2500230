// Denoeux's cautious rule (2008). A set's evidence is minus the log of its canonical weight, and is
// 0 unless the set is an intersection of focal sets, so the width of the frame does not matter.
//
// The result has each set's greatest evidence. That is the first source combined by Dempster's rule
// with a simple mass function for each set where it falls short, which needs no subtraction.
#include <cmath>
#include <numbers>

#include "belief/rules.hpp"

namespace rs::belief {
namespace {

constexpr Index kMostIntersections = Index{1} << 14;
// Evidence that differs by this part of the terms behind it differs by rounding alone.
constexpr double kRounding = 1e-14;
constexpr double kLogsPerDepth = kFloorBits * std::numbers::ln2;

bool holds(const Word* outer, const Word* inner, Index words) {
  for (Index w = 0; w < words; ++w) {
    if (inner[w] & ~outer[w]) return false;
  }
  return true;
}

// The possible intersections of focal sets, tidy, of a source whose last set is the whole frame.
Focal intersections(FocalView source, Index regions, Runner& runner) {
  SetTable table(source.words, source.count);
  std::vector<Word> meet(source.words);
  Pacer pacer(runner);
  table.add(source[source.count - 1], 1.0);
  for (Index f = source.count - 2; f >= 0; --f) {
    const Index known = table.focal.count();
    pacer.advance(known * source.words);
    for (Index i = 0; i < known; ++i) {
      if (intersect(table.focal[i], source[f], meet.data(), source.words)) {
        table.add(meet.data(), 1.0);
      }
    }
    if (table.focal.count() > kMostIntersections) {
      throw PastLimit("the focal sets of a source have more than " +
                      std::to_string(kMostIntersections) + " different intersections");
    }
  }
  tidy(table.focal, regions, runner);
  return std::move(table.focal);
}

struct Evidence {
  double amount = 0, noise = 0;
};

// For each of `sets` but the whole frame. The evidence of all the sets around A sums to the log of
// q(A) / q(whole frame), where q is the commonality.
std::vector<Evidence> evidence_of(FocalView source, FocalView sets, Runner& runner) {
  const Index words = source.words, count = sets.count - 1;
  const Extended whole = source.mass(source.count - 1);
  const double log_whole = std::log(whole.mantissa) - kLogsPerDepth * whole.depth;
  std::vector<Evidence> evidence(count);
  Pacer pacer(runner);
  for (Index i = count - 1; i >= 0; --i) {
    pacer.advance(2 * count);
    double around = 0;
    for (Index f = 0; f < source.count - 1; ++f) {
      if (holds(source[f], sets[i], words)) around += source.value(f);
    }
    double amount = whole.depth ? std::max(std::log(around) - log_whole, 0.0)
                                : std::log1p(around / whole.mantissa);
    double terms = amount;
    for (Index j = i + 1; j < count; ++j) {
      if (!holds(sets[j], sets[i], words)) continue;
      amount -= evidence[j].amount;
      terms += std::abs(evidence[j].amount);
    }
    evidence[i] = {amount, kRounding * terms};
  }
  return evidence;
}

}  // namespace

Focal cautious(const Sources& sources, Index regions, Runner& runner) {
  const Index words = sources[0].words, count = std::ssize(sources);
  const std::vector<Word> all = all_of(regions);
  struct Claims {
    Evidence first, greatest;
    Index sources = 0;
  };
  SetTable table(words);
  std::vector<Claims> claims;
  for (Index s = 0; s < count; ++s) {
    if (!same(sources[s][sources[s].count - 1], all.data(), words)) {
      throw std::invalid_argument(
          "masses[" + std::to_string(s) +
          "] gives nothing to the whole frame, but rule='cautious' needs some mass there; "
          "discount it a little, as with discount(0.999)");
    }
    const Focal sets = intersections(sources[s], regions, runner);
    const std::vector<Evidence> evidence = evidence_of(sources[s], sets.view(), runner);
    for (Index i = 0; i < std::ssize(evidence); ++i) {
      const Index number = table.find(sets.view()[i]);
      claims.resize(table.focal.count());
      Claims& claim = claims[number];
      if (s == 0) claim.first = evidence[i];
      if (!claim.sources++ || evidence[i].amount > claim.greatest.amount) {
        claim.greatest = evidence[i];
      }
    }
  }

  std::vector<Focal> simple;
  for (Index i = 0; i < std::ssize(claims); ++i) {
    auto [first, greatest, claimants] = claims[i];
    if (claimants < count && greatest.amount < 0) greatest = {};
    const double lack = greatest.amount - first.amount;
    if (lack <= greatest.noise + first.noise) continue;
    const auto depth = static_cast<Index>(lack / kLogsPerDepth);
    Focal& added = simple.emplace_back(words);
    added.push(table.focal[i], -std::expm1(-lack));
    added.push(all.data(), Extended(std::exp(kLogsPerDepth * depth - lack), depth));
  }
  Sources parts{sources[0]};
  for (const Focal& added : simple) parts.push_back(added.view());
  return conjoin(parts, regions, true, runner).focal;
}

}  // namespace rs::belief
