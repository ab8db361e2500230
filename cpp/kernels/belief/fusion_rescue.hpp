// Dempster's rule where next to nothing survives. For doubles only.
#pragma once

#include "kernels/belief/fusion_group.hpp"

namespace rs::RS_ISA {
namespace {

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
    group.each([&](Index v) { LongProduct{mantissas[v], exponents[v]}.times(mass(v) + frame); });
    if (!any(frame_exponent > 0)) continue;
    const V per_frame = 1 / frame;
    group.each([&](Index v) { odds[v] = fma(1 + odds[v], mass(v) * per_frame, odds[v]); });
  }
  const auto rise = [&](Tally& all, Index v) { all.greatest = max(all.greatest, exponents[v]); };
  const V top = G::peak(group.gather(rise).greatest);
  ignorance = rows ? of_frame.relative_to(top) : ignorance;
  group.each([&](Index v) {
    const V commonality = LongProduct{mantissas[v], exponents[v]}.relative_to(top);
    const V own = (odds[v] < 1) & (ignorance > 0) ? odds[v] * ignorance : commonality - ignorance;
    fused[v] = rows ? own : fused[v];
  });
  return ignorance;
}

}  // namespace
}  // namespace rs::RS_ISA
