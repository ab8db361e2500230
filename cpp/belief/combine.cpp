// There are three kernels. Discounted probabilities go to those of `fuse` if no mass can underflow
// there, and otherwise to a plain loop in extended numbers; both are linear in the regions. All
// else is combined as sets.
#include "belief/combine.hpp"

#include "belief/fuse.hpp"
#include "belief/rules.hpp"

namespace rs::belief {
namespace {

constexpr double kLeastSafeMass = kFloor * kFloor;

// The rule of `fuse` that gives the same result on discounted probabilities, if there is one.
std::optional<FusionRule> rule_on_rows(Rule rule, Index sources) {
  switch (rule) {
    case Rule::dempster:
      return FusionRule::dempster;
    case Rule::yager:
      return FusionRule::yager;
    case Rule::average:
      return FusionRule::average;
    case Rule::pcr6_sequential:
      return FusionRule::pcr6_sequential;
    case Rule::pcr5:
    case Rule::pcr5_plus:
    case Rule::pcr6_plus:
      if (sources != 2) break;
      [[fallthrough]];
    case Rule::pcr6:
      return FusionRule::pcr6;
    case Rule::conjunctive:
    case Rule::dubois_prade:
    case Rule::dsmh:
    case Rule::disjunctive:
    case Rule::cautious:
      break;
  }
  return {};
}

Combination fuse_rows(FusionRule rule, MassFunctions sources, Runner& runner) {
  const Index count = std::ssize(sources), regions = sources[0]->regions();
  std::vector<double> masses(count * regions), frames(count), fused(regions + 1);
  for (Index s = 0; s < count; ++s) frames[s] = sources[s]->to_row(&masses[s * regions]);
  double conflict = 0;
  FusionProblem problem{
      .rule = rule,
      .rows = 1,
      .sources = count,
      .hypotheses = regions,
      .masses{.data = masses.data(),
              .single = false,
              .row_stride = 0,
              .source_stride = regions,
              .hypothesis_stride = 1},
      .results{.masses = fused.data(), .ignorance = &fused.back(), .conflict = &conflict}};
  if (std::ranges::max(frames) > 0) problem.frame_masses = {frames.data(), 1, count, count};
  if (fuse(problem, runner) != FusionOutcome::fused) std::ranges::fill(fused, 0);
  const bool joint = rule != FusionRule::average && rule != FusionRule::pcr6_sequential;
  return {MassFunction::of_row(fused), joint ? std::optional(conflict) : std::nullopt};
}

// The mass of the pairs of different regions.
Extended clash(const std::vector<Extended>& a, const std::vector<Extended>& b) {
  Extended sum, a_so_far, b_so_far;
  for (std::size_t i = 0; i < a.size(); ++i) {
    sum += a[i] * b_so_far + b[i] * a_so_far;
    a_so_far += a[i];
    b_so_far += b[i];
  }
  return sum;
}

// Dempster's or Yager's rule.
Combination conjoin_extended_rows(Rule rule, MassFunctions sources, Runner& runner) {
  const Index regions = sources[0]->regions();
  std::vector<Extended> fused(regions), next(regions);
  Extended ignorance = sources[0]->to_row(fused.data()), conflict;
  // A high conflict is found sooner, and as well, from what survives.
  const auto is_high = [](Extended mass) { return static_cast<double>(mass) > 0.5; };
  Pacer pacer(runner);
  for (const MassFunction* source : sources.subspan(1)) {
    pacer.advance(8 * regions);
    std::ranges::fill(next, Extended());
    const Extended frame = source->to_row(next.data());
    if (!is_high(conflict)) conflict += clash(fused, next);
    for (Index i = 0; i < regions; ++i) {
      fused[i] = fused[i] * (frame ? next[i] + frame : next[i]);
      if (ignorance) fused[i] += ignorance * next[i];
    }
    ignorance = ignorance * frame;
  }
  if (is_high(conflict)) {
    conflict =
        1 - static_cast<double>(ignorance + sum_of(regions, [&](Index i) { return fused[i]; }));
  }
  fused.push_back(rule == Rule::yager ? ignorance + conflict : ignorance);
  return {MassFunction::of_row(fused).normalised(), static_cast<double>(conflict)};
}

Combination combine_sets(Rule rule, MassFunctions masses, const Constraints& constraints,
                         Runner& runner) {
  const Index regions = masses[0]->regions();
  const auto intersecting = [&](Fallback fallback) -> Combination {
    const Expansion given(masses, Expansion::Faint::kept);
    const std::vector<Word> all = all_of(regions);
    const Word* allowed = constraints.allowed ? constraints.allowed : all.data();
    auto [focal, conflict, lost] =
        intersect_or(fallback, given.sources, allowed, constraints.named, regions, runner);
    lost = lost && static_cast<double>(total(focal.view())) < 1;
    return {{regions, std::move(focal)}, static_cast<double>(conflict), lost};
  };
  const auto proportional = [&](Proportions proportions) -> Combination {
    const Expansion given(masses, Expansion::Faint::rounded);
    Combined result = redistribute(proportions, given.sources, regions, runner);
    return {{regions, std::move(result.focal)}, static_cast<double>(result.conflict)};
  };
  const auto plainly = [&](auto kernel, Expansion::Faint faint) -> Combination {
    return {{regions, kernel(Expansion(masses, faint).sources, regions, runner)}};
  };
  switch (rule) {
    case Rule::conjunctive:
      return intersecting(Fallback::empty);
    case Rule::dempster:
      return intersecting(Fallback::nowhere);
    case Rule::yager:
      return intersecting(Fallback::whole);
    case Rule::dubois_prade:
      return intersecting(Fallback::chosen_union);
    case Rule::dsmh:
      return intersecting(Fallback::named_union);
    case Rule::pcr5:
      return proportional({.by_product = true, .strike_supersets = false});
    case Rule::pcr6:
      return proportional({.by_product = false, .strike_supersets = false});
    case Rule::pcr5_plus:
      return proportional({.by_product = true, .strike_supersets = true});
    case Rule::pcr6_plus:
      return proportional({.by_product = false, .strike_supersets = true});
    case Rule::pcr6_sequential:
      return plainly(redistribute_in_turn, Expansion::Faint::rounded);
    case Rule::disjunctive:
      return plainly(disjoin, Expansion::Faint::kept);
    case Rule::cautious:
      return plainly(cautious, Expansion::Faint::kept);
    case Rule::average:
      break;
  }
  return plainly(average, Expansion::Faint::kept);
}

}  // namespace

Combination combine(Rule rule, MassFunctions sources, const Constraints& constraints,
                    Runner& runner) {
  const std::optional<FusionRule> on_rows = rule_on_rows(rule, std::ssize(sources));
  if (!on_rows || constraints.allowed || !std::ranges::all_of(sources, &MassFunction::fits_row)) {
    return combine_sets(rule, sources, constraints, runner);
  }
  double least = 1, least_product = 1;
  for (const MassFunction* source : sources) {
    least = std::min(least, source->least());
    least_product = least_product < kLeastSafeMass ? 0 : least_product * source->least();
  }
  if ((rule == Rule::dempster || rule == Rule::yager) && least_product < kLeastSafeMass) {
    return conjoin_extended_rows(rule, sources, runner);
  }
  if (rule == Rule::average && least / static_cast<double>(sources.size()) < kLeastSafeMass) {
    return combine_sets(rule, sources, constraints, runner);
  }
  return fuse_rows(*on_rows, sources, runner);
}

}  // namespace rs::belief
