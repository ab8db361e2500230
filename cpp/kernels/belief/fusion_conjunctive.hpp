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
constexpr double kDempsterLift = 0x1p400;

// Every term is positive, so small masses and a small conflict keep their digits. The masses and
// the ignorance come out multiplied by `lift`.
template <class G>
RS_INLINE Conjunction conjoin(G& group, double lift) {
  if (group.sources == 0) {
    group.filled_line(0);
    return {splat(lift), kZero};
  }
  V* fused = group.line(0);
  group.each([=, mass = group.masses(0)](Index v) { fused[v] = mass(v) * lift; });
  V ignorance = group.frame(0) * lift, conflict{};
  for (Index s = 1; s < group.sources && !group.interrupted(group.vectors); ++s) {
    const auto mass = group.masses(s);
    const V frame = group.frame(s);
    const auto step = [=](Index v, V m) {
      fused[v] = G::pair ? fused[v] * m : fma(fused[v], m + frame, ignorance * m);
    };
    if (G::pair || any(conflict < 0.6 * lift)) {
      const Clash clashing = group.template gather<Clash>([=](Clash& clash, Index v) {
        const V m = mass(v);
        clash.add(fused[v], m);
        step(v, m);
      });
      conflict += G::total(clashing.by_lane(group));
    } else {
      group.each([=](Index v) { step(v, mass(v)); });
    }
    ignorance *= frame;
  }
  // A high conflict is found sooner, and as well, from what survives.
  const V survivors = group.sum(fused) + ignorance;
  return {ignorance, (survivors < 0.5 * lift ? lift - survivors : conflict) * (1 / lift)};
}

// A product of factors in [0, 1] that cannot underflow. Every factor is first multiplied by the
// same power of two, which makes subnormals normal and cancels in a ratio of products.
struct LongProduct {
  V &mantissa, &exponent;

  RS_INLINE void times(V factor) {
    const V product = mantissa * (factor * 0x1p64);
    const Integers bits = (Integers)product, field = bits >> 52;
    const V power = (V)(field | (Integers)splat(0x1p52)) - 0x1p52;
    exponent = product > 0 ? exponent + power : splat(-0x1p100);
    mantissa = (V)((bits - (field << 52)) | (Integers)kOne);
  }
  RS_INLINE V relative_to(V top) const {
    const V field = max(exponent - top + 1023, kZero);
    return mantissa * (V)(((Integers)(field + 0x1p52) & 2047) << 52);
  }
};

// Dempster's rule from the commonalities, for rows where next to nothing survives. A hypothesis
// that trails by any factor can still win later, so each product has its own exponent.
template <class G>
[[gnu::cold]] V rescue(G group, Integers rows, V ignorance) {
  V *fused = group.line(0), *mantissas = group.filled_line(1, kOne);
  // A hypothesis's mass over the ignorance, for where it is too small to be found by subtracting.
  V *exponents = group.filled_line(2), *odds = group.filled_line(3);
  V frame_mantissa = kOne, frame_exponent{};
  LongProduct of_frame{frame_mantissa, frame_exponent};
  for (Index s = 0; s < group.sources && !group.interrupted(group.vectors); ++s) {
    const auto mass = group.masses(s);
    const V frame = group.frame(s);
    of_frame.times(frame);
    group.each([=](Index v) { LongProduct{mantissas[v], exponents[v]}.times(mass(v) + frame); });
    if (!any(frame_exponent > 0)) continue;
    const V per_frame = 1 / frame;
    group.each([=](Index v) { odds[v] = fma(1 + odds[v], mass(v) * per_frame, odds[v]); });
  }
  const auto rise = [=](Tally& all, Index v) { all.greatest = max(all.greatest, exponents[v]); };
  const V top = G::peak(group.gather(rise).greatest);
  ignorance = rows ? of_frame.relative_to(top) : ignorance;
  group.each([=](Index v) {
    const V commonality = LongProduct{mantissas[v], exponents[v]}.relative_to(top);
    const V own = (odds[v] < 1) & (ignorance > 0) ? odds[v] * ignorance : commonality - ignorance;
    fused[v] = rows ? own : fused[v];
  });
  return ignorance;
}

// Follows conjoin(). The ignorance is NaN under total conflict.
template <class G>
RS_INLINE V dempster(G& group, V ignorance) {
  V survives = group.sum(group.line(0)) + ignorance;
  if (const Integers faint = survives < 1; any(faint)) {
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
    group.each([=](Index v) { fused[v] += mass(v); });
    ignorance += group.stated_frame(s);
    present += group.reliability(s);
  }
  ignorance = present > 0 ? ignorance : kOne;
  group.rescale(fused, ignorance);
  return ignorance;
}

}  // namespace
}  // namespace rs::RS_ISA
