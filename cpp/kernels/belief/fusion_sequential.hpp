// PCR6 of two sources at a time.
#pragma once

#include "kernels/belief/fusion_group.hpp"

namespace rs::RS_ISA {
namespace {

// One step of the sequence, pair by pair: a_i b_j is split between i and j as a_i is to b_j.
template <class G>
RS_INLINE void fuse_pairs(G& group, V* a, V a_frame, V* b, V b_frame) {
  // One division serves two sums. Their product stays in range if both are lifted, and if neither
  // is below a floor, which sways only shares that underflow.
  constexpr Real lift = kSingle ? 0x1p32 : 0x1p256, floor = kSingle ? 0x1p-43 : 0x1p-344;
  const Index n = group.hypotheses;
  V *for_a = group.filled_line(1), *for_b = group.line(2);
  for_b[group.vectors - 1] = kZero;
  for (Index j = 0; j < n; j += 2) {
    const bool two = j + 1 < n;
    const V b_j = G::get(cells(b), j), b_k = G::get(cells(b), j + two);
    const V lifted_j = b_j * lift + floor, lifted_k = b_k * lift + floor;
    V all_j{}, all_k{};
    for (Index v = 0; v < group.vectors; ++v) {
      const V sum_j = fma(a[v], splat(lift), lifted_j), sum_k = fma(a[v], splat(lift), lifted_k);
      const V inverse = lift / (sum_j * sum_k), per_j = inverse * sum_k, per_k = inverse * sum_j;
      for_a[v] = fma(b_j, per_j, two ? fma(b_k, per_k, for_a[v]) : for_a[v]);
      all_j = fma(a[v], per_j, all_j);
      all_k = fma(a[v], per_k, all_k);
    }
    G::set(cells(for_b), j, G::total(all_j));
    if (two) G::set(cells(for_b), j + 1, G::total(all_k));
  }
  for (Index v = 0; v < group.vectors; ++v) {
    a[v] = fma(a[v], fma(a[v], for_a[v], b_frame), b[v] * fma(b[v], for_b[v], a_frame));
  }
}

template <class G>
RS_INLINE V sequential_pcr6(G& group) {
  if constexpr (G::pair) {
    V* first = group.in_lanes;
    fuse_pairs(group, first, kZero, first + group.hypotheses, kZero);
    group.each([&](Index v) { group.line(0)[v] = min(first[v], kOne); });
    return kZero;
  }
  V *fused = group.sources == 0 ? group.filled_line(0) : group.line(0), *next = group.line(3);
  V ignorance = kOne;
  const bool by_pairs = group.hypotheses <= kMostPairedHypotheses;
  for (Index s = 0; s < group.sources; ++s) {
    if (group.interrupted(group.vectors * (by_pairs ? group.hypotheses : 32))) break;
    const V frame = group.frame(s);
    V* to = s == 0 ? fused : next;
    group.each([&, mass = group.masses(s)](Index v) { to[v] = mass(v); });
    if constexpr (!G::across_rows) {
      if (s > 0 && !by_pairs) fuse_by_quadrature(group, fused, ignorance, next, frame);
    }
    if (s > 0 && by_pairs) fuse_pairs(group, fused, ignorance, next, frame);
    ignorance *= frame;
    // A step multiplies the two totals, so rounding errors only add up and rescaling can be rare.
    if (s % 32 == 31) {
      group.rescale(fused, ignorance, frame < 1 ? group.sum(fused) + ignorance : kOne);
    }
  }
  group.rescale(fused, ignorance);
  return ignorance;
}

}  // namespace
}  // namespace rs::RS_ISA
