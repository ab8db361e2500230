// The conjunctive rule, Dempster's rule that follows from it, and the average.
//
// Here and in the other rules, the fused masses are left in line 0.
#pragma once

#include "kernels/belief/fusion_group.hpp"

namespace rs::RS_ISA {
namespace {

struct Conjunction {
  V ignorance, conflict;
};

// Dempster's rule starts this high, so that a mass underflows only if its share of what survives
// would too. Rows where less than 1 is left of it are rescued.
constexpr Real kDempsterLift = kSingle ? 0x1p100 : 0x1p400;

// Every term is positive, so small masses and a small conflict keep their digits. The masses and
// the ignorance come out multiplied by `lift`.
template <class G>
RS_INLINE Conjunction conjoin(G& group, Real lift) {
  if (group.sources == 0) {
    group.filled_line(0);
    return {splat(lift), kZero};
  }
  V* fused = group.line(0);
  if constexpr (G::pair) {
    const Clash clash = group.template gather<Clash>(
        [&, a = group.masses(0), b = group.masses(1)](Clash& sums, Index v) {
          sums.add(a(v), b(v));
          fused[v] = a(v) * lift * b(v);
        });
    return {kZero, min(clash.by_lane(group), kOne)};
  }
  group.each([&, mass = group.masses(0)](Index v) { fused[v] = mass(v) * lift; });
  V ignorance = group.frame(0) * lift, conflict{};
  for (Index s = 1; s < group.sources && !group.interrupted(group.vectors); ++s) {
    const auto mass = group.masses(s);
    const V frame = group.frame(s);
    const auto step = [&](Index v, V m) { fused[v] = fma(fused[v], m + frame, ignorance * m); };
    if (any(conflict < Real{0.6} * lift)) {
      const Clash clashing = group.template gather<Clash>([&](Clash& clash, Index v) {
        const V m = mass(v);
        clash.add(fused[v], m);
        step(v, m);
      });
      conflict += G::total(clashing.by_lane(group));
    } else {
      group.each([&](Index v) { step(v, mass(v)); });
    }
    ignorance *= frame;
  }
  // A high conflict is found sooner, and as well, from what survives.
  const V survivors = group.sum(fused) + ignorance;
  return {ignorance, (survivors < lift / 2 ? lift - survivors : conflict) * (1 / lift)};
}

// Follows conjoin(). The ignorance is NaN under total conflict, and in floats wherever a rescue
// is due.
template <class G>
RS_INLINE V dempster(G& group, V ignorance) {
  V survives = group.sum(group.line(0)) + ignorance;
  const Integers faint = survives < 1;
  if constexpr (kSingle) {
    survives = faint ? kZero : survives;
  } else if (any(faint)) {
    ignorance = rescue(group, faint, ignorance);
    survives = group.sum(group.line(0)) + ignorance;
  }
  group.rescale(group.line(0), ignorance, survives);
  return ignorance;
}

template <class G>
RS_INLINE V average(G& group) {
  V* fused = group.filled_line(0);
  V ignorance{}, present{};
  for (Index s = 0; s < group.sources && !group.interrupted(group.vectors); ++s) {
    const auto mass = group.masses(s);
    group.each([&](Index v) { fused[v] += mass(v); });
    ignorance += group.stated_frame(s);
    present += group.reliability(s);
  }
  ignorance = present > 0 ? ignorance : kOne;
  group.rescale(fused, ignorance);
  return ignorance;
}

}  // namespace
}  // namespace rs::RS_ISA
