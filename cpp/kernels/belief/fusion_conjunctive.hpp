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

// Every term is positive, so small masses and a small conflict keep their digits.
template <class G>
Conjunction conjoin(G& group) {
  V* fused = group.filled_line(0);
  V ignorance = kOne, conflict{};
  for (Index s = 0; s < group.sources && !group.interrupted(group.vectors); ++s) {
    const auto mass = group.masses(s);
    const V r = group.reliability(s), frame = 1 - r;
    V lost{};
    for (Index v = 0; v < group.vectors; ++v) {
      const V m = mass(v);
      lost = fma(fused[v], r - m, lost);
      fused[v] = fma(fused[v], m + frame, ignorance * m);
    }
    conflict += lost;
    ignorance *= frame;
  }
  return {ignorance, min(max(G::total(conflict), kZero), kOne)};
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
  V* exponents = group.filled_line(2);
  V frame_mantissa = kOne, frame_exponent{};
  LongProduct of_frame{frame_mantissa, frame_exponent};
  for (Index s = 0; s < group.sources && !group.interrupted(group.vectors); ++s) {
    const auto mass = group.masses(s);
    const V frame = 1 - group.reliability(s);
    of_frame.times(frame);
    for (Index v = 0; v < group.vectors; ++v) {
      LongProduct{mantissas[v], exponents[v]}.times(mass(v) + frame);
    }
  }
  V top{};
  for (Index v = 0; v < group.vectors; ++v) top = max(top, exponents[v]);
  top = G::peak(top);
  ignorance = rows ? of_frame.relative_to(top) : ignorance;
  for (Index v = 0; v < group.vectors; ++v) {
    const V commonality = LongProduct{mantissas[v], exponents[v]}.relative_to(top);
    fused[v] = rows ? max(commonality - ignorance, kZero) : fused[v];
  }
}

// Follows conjoin(). The ignorance is NaN under total conflict.
template <class G>
V dempster(G& group, V ignorance) {
  const Integers faint = group.sum(group.line(0)) + ignorance < 1e-100;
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
    const V r = group.reliability(s);
    for (Index v = 0; v < group.vectors; ++v) fused[v] += mass(v);
    ignorance += r > 0 ? 1 - r : kZero;
    present += r;
  }
  ignorance = present > 0 ? ignorance : kOne;
  group.rescale(fused, ignorance);
  return ignorance;
}

}  // namespace
}  // namespace rs::RS_ISA
