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
Conjunction conjoin(G& group, double lift) {
  V* fused = group.filled_line(0);
  V ignorance = splat(lift), conflict{};
  for (Index s = 0; s < group.sources && !group.interrupted(group.vectors); ++s) {
    const auto mass = group.masses(s);
    const V frame = group.frame(s);
    const auto step = [&](Index v, V m) { fused[v] = fma(fused[v], m + frame, ignorance * m); };
    if (s > 0 && any(conflict < 0.6 * lift)) {
      typename G::Clash clash;
      for (Index v = 0; v < group.vectors; ++v) {
        const V m = mass(v);
        clash.add(fused[v], m);
        step(v, m);
      }
      conflict += G::total(clash.by_lane());
    } else {
      for (Index v = 0; v < group.vectors; ++v) step(v, mass(v));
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
void rescue(G& group, Integers rows, V& ignorance) {
  V *fused = group.line(0), *mantissas = group.filled_line(1, kOne);
  // A hypothesis's mass over the ignorance, for where it is too small to be found by subtracting.
  V *exponents = group.filled_line(2), *odds = group.filled_line(3);
  V frame_mantissa = kOne, frame_exponent{};
  LongProduct of_frame{frame_mantissa, frame_exponent};
  for (Index s = 0; s < group.sources && !group.interrupted(group.vectors); ++s) {
    const auto mass = group.masses(s);
    const V frame = group.frame(s);
    of_frame.times(frame);
    for (Index v = 0; v < group.vectors; ++v) {
      LongProduct{mantissas[v], exponents[v]}.times(mass(v) + frame);
    }
    if (!any(frame_exponent > 0)) continue;
    const V per_frame = 1 / frame;
    for (Index v = 0; v < group.vectors; ++v) {
      odds[v] = fma(1 + odds[v], mass(v) * per_frame, odds[v]);
    }
  }
  V top{};
  for (Index v = 0; v < group.vectors; ++v) top = max(top, exponents[v]);
  top = G::peak(top);
  ignorance = rows ? of_frame.relative_to(top) : ignorance;
  for (Index v = 0; v < group.vectors; ++v) {
    const V commonality = LongProduct{mantissas[v], exponents[v]}.relative_to(top);
    const V own = (odds[v] < 1) & (ignorance > 0) ? odds[v] * ignorance : commonality - ignorance;
    fused[v] = rows ? own : fused[v];
  }
}

// Follows conjoin(). The ignorance is NaN under total conflict.
template <class G>
V dempster(G& group, V ignorance) {
  const Integers faint = group.sum(group.line(0)) + ignorance < 1;
  if (any(faint)) rescue(group, faint, ignorance);
  group.rescale(group.line(0), ignorance);
  return ignorance;
}

template <class G>
V average(G& group) {
  V* fused = group.filled_line(0);
  V ignorance{}, present{};
  for (Index s = 0; s < group.sources && !group.interrupted(group.vectors); ++s) {
    const auto mass = group.masses(s);
    for (Index v = 0; v < group.vectors; ++v) fused[v] += mass(v);
    ignorance += group.stated_frame(s);
    present += group.reliability(s);
  }
  ignorance = present > 0 ? ignorance : kOne;
  group.rescale(fused, ignorance);
  return ignorance;
}

}  // namespace
}  // namespace rs::RS_ISA
