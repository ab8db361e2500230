// Rigid coarsening and its modified form.
//
// The tree needs no pointers. At the level with h = 1, 2, 4... nodes, the node in slot j keeps its
// left child in slot j and its right child in slot j + h, if that is below n. This gives the left
// child the larger half, fills exactly n slots with leaves, and makes every level one contiguous
// loop. A split is numbered by its right child's slot, so the n - 1 splits of all levels form one
// line and are fused together.
#pragma once

#include "kernels/belief/fusion_group.hpp"

namespace rs::RS_ISA {
namespace {

// Lines 0 to 3 are working space. From line kLines on, MRC needs two numbers per source, and a
// vector per source and part.
constexpr Index kHypothesisLine = 4, kGapVectors = 8;

// The probabilities of source s, with its discount shared equally.
template <class G>
RS_INLINE auto probabilities(const G& group, Index s, Real equal_share) {
  const V share = group.stated_frame(s) * equal_share;
  return [&group, share, mass = group.masses(s)](Index v) {
    return G::pair ? mass(v) : mass(v) + group.within_frame(v, share);
  };
}

// Batcher's merge exchange, in every lane at once.
template <class G>
RS_INLINE void sort_lanes(G& group, V* values, Index count) {
  const auto exchange = [&](Index i, Index j) __attribute__((always_inline)) {
    const V a = values[i], b = values[j];
    values[i] = min(a, b), values[j] = max(a, b);
  };
  // A few are sorted by insertion, whose loops a compiler can unroll.
  if (count <= kMostUnrolled) {
    for (Index i = 1; i < count; ++i) {
      for (Index j = i; j > 0; --j) exchange(j - 1, j);
    }
    return;
  }
  const Index top = Index{1} << (63 - __builtin_clzll(count - 1));
  for (Index p = top; p > 0; p /= 2) {
    for (Index q = top, r = 0, gap = p; gap > 0; gap = q - p, q /= 2, r = p) {
      for (Index i = r; i + gap < count; i += 1 + (((i + 1) & p) ^ r)) exchange(i, i + gap);
    }
    if (group.part_interrupted(count)) return;
  }
}

// For each hypothesis, the sum over pairs of sources of the gap between their distances to it.
template <class G>
RS_INLINE void find_disagreement(G& group, V* disagreement) {
  const Index sources = group.sources;
  const Real equal_share = Real{1} / group.hypotheses;
  // A probability near 1 would swamp the squares of the others, so it is summed apart.
  Real *minor_squares = cells(group.line(kLines)),
       *major_squares = minor_squares + sources * G::unit;
  V present{};
  for (Index s = 0; s < sources; ++s) {
    const auto probability = probabilities(group, s, equal_share);
    const Tally squares = group.gather([&](Tally& tally, Index v) {
      const V p = probability(v);
      tally.sum = p > 0.5 ? tally.sum : fma(p, p, tally.sum);
      tally.other_sum = p > 0.5 ? tally.other_sum + p * p : tally.other_sum;
    });
    G::set(minor_squares, s, G::total(squares.sum));
    G::set(major_squares, s, G::total(squares.other_sum));
    present += group.reliability(s) > 0 ? kOne : kZero;
  }
  const auto distance = [&](Index s, Index v) {
    const V p = probabilities(group, s, equal_share)(v);
    const V others = G::get(major_squares, s) - p * p + G::get(minor_squares, s);
    return sqrt(0.5 * fma(1 - p, 1 - p, others));
  };
  if constexpr (G::pair) {
    group.each([&](Index v) { disagreement[v] = abs(distance(0, v) - distance(1, v)); });
    return;
  }
  V* room = group.line(kLines) + ceil_div(2 * sources * G::unit, kWidth);
  group.in_parts(group.vectors, [&](Index part, Index begin, Index end) {
    // A gap keeps the parts out of each other's cache lines.
    V* distances = room + part * (sources + kGapVectors);
    for (Index v = begin; v < end && !group.part_interrupted(sources); ++v) {
      for (Index s = 0; s < sources; ++s) {
        distances[s] = group.reliability(s) > 0 ? distance(s, v) : kOne + 1;
      }
      sort_lanes(group, distances, sources);
      // The step above the k least distances lies between k (present - k) pairs.
      V all{}, k = kOne;
      for (Index s = 1; s < sources; ++s, k += 1) {
        all = fma(distances[s] - distances[s - 1], k * max(present - k, kZero), all);
      }
      disagreement[v] = all;
    }
  });
}

// Turns disagreements into each leaf's cell in a line, from the left. Ties to 12 decimals keep the
// frame's order.
template <class G>
RS_INLINE void order_by(G& group, V* keys, Index* order) {
  group.each([&](Index v) {
    const V scaled = keys[v] * Real{1e12};
    keys[v] = scaled < 0x1p52 ? (scaled + 0x1p52) - 0x1p52 : scaled;
  });
  if constexpr (G::across_rows) {
    // Whole numbers leave the last bits of a double free to tell where each key came from.
    constexpr int last_bits = kMostHypothesesAcross - 1;
    group.each([&](int i) { keys[i] = (V)(((Integers)(keys[i] + 1) & ~last_bits) | i); });
    sort_lanes(group, keys, group.hypotheses);
    group.each([&](Index i) {
      const auto from = (Vec<Index>)keys[i] & last_bits;
      store(order + i * kWidth, from * kWidth + lane_numbers<Index>());
    });
  } else {
    const FusionWorker& worker = group.worker;
    worker.sort_order(worker.context, cells(keys), group.hypotheses, order, cells(group.line(2)));
  }
}

// Fills the hypothesis line: for each slot, the cell of a line that its leaf comes from.
template <bool Sorted, class G>
RS_INLINE const Index* place_leaves(G& group, const BintreeRecord* record) {
  const Index n = group.hypotheses;
  const Index* positions = group.worker.leaf_positions;
  V* disagreement = group.line(0);
  if (Sorted || record) find_disagreement(group, disagreement);
  if (record) __builtin_memcpy(record->disagreement, disagreement, n * sizeof(double));
  if (!Sorted || group.interrupted(0)) return positions;
  Index* order = reinterpret_cast<Index*>(group.line(1));
  Index* leaves = reinterpret_cast<Index*>(group.line(kHypothesisLine));
  order_by(group, disagreement, order);
  if (record) __builtin_memcpy(record->order, order, n * sizeof(Index));
  group.each(n, [&](Index slot) {
    __builtin_memcpy(leaves + slot * G::unit, order + positions[slot] * G::unit,
                     G::unit * sizeof(Index));
  });
  return leaves;
}

// A source's two sums at a split, scaled to add up to 1 unless both are 0.
RS_INLINE void rescale_split(V& left, V& right) {
  // The factor keeps the reciprocal of a subnormal sum finite.
  constexpr Real lift = kSingle ? 0x1p100 : 0x1p200;
  left *= lift, right *= lift;
  const V scale = 1 / (left + right + kTiny);
  left *= scale, right *= scale;
}

// PCR6 of the weights so far, (p, q), with a source's, (a, b). Both sides are kept, so that a
// weight near 0 has all its digits on either side. (0, 0) stands for no evidence, in both.
RS_INLINE void fuse_split(V& p, V& q, V a, V b) {
  const V pb = p + (b + kTiny), qa = q + (a + kTiny), inverse = 1 / (pb * qa);
  const V x = p * b * qa * inverse, y = q * a * pb * inverse;
  const Integers both = min(p + q, a + b) > 0;
  const V new_p = both ? fma(p, a + x, a * y) : p + a;
  q = both ? fma(q, b + y, b * x) : q + b;
  p = new_p;
}

template <bool Sorted, class G>
RS_INLINE V coarsen(G& group, const BintreeRecord* record) {
  const Index n = group.hypotheses;
  const Index* leaves = group.worker.leaf_positions;
  if constexpr (!kSingle) leaves = place_leaves<Sorted>(group, record);
  if constexpr (kSingle && Sorted) leaves = group.sorted_leaves;
  // Across rows, RC has the same leaves in every lane and moves whole vectors.
  constexpr bool whole_vectors = G::across_rows && !Sorted;
  // Slot 0 is no split, and across rows it has a vector to itself.
  constexpr Index first_split = G::across_rows;
  const Index top = n > 1 ? Index{1} << (63 - __builtin_clzll(n - 1)) : 0;
  V *lefts = group.line(0), *rights = group.line(1), *p = group.line(2), *q = group.line(3);
  if (group.sources == 0) group.filled_line(2), group.filled_line(3);
  const Real equal_share = Real{1} / n;
  V present{};
  for (Index s = 0; s < group.sources && !group.interrupted(4 * group.vectors); ++s) {
    const auto probability = probabilities(group, s, equal_share);
    present += group.reliability(s);
    if constexpr (whole_vectors) {
      group.each([&](Index slot) { rights[slot] = probability(leaves[slot]); });
    } else {
      group.each([&](Index v) { lefts[v] = probability(v); });
      // Whole vectors are stored, because the loads that follow would wait for single cells.
      group.each([&, last = n * G::unit - 1](Index v) {
        V leaf{};
        RS_UNROLL for (Index lane = 0; lane < kWidth; ++lane) {
          const Index cell = v * kWidth + lane;
          leaf[lane] = cells(lefts)[leaves[G::across_rows ? cell : lesser(cell, last)]];
        }
        rights[v] = leaf;
      });
    }
    // A slot's sum is final when it is added to its left sibling's.
    for (Index h = top; h > 0; h /= 2) {
      group.each(lesser(h, n - h), [&](Index j) {
        const V left = G::get(cells(rights), j);
        G::set(cells(lefts), j + h, left);
        G::set(cells(rights), j, left + G::get(cells(rights), j + h));
      });
    }
    group.each(group.vectors - first_split, [&](Index split) {
      const Index v = first_split + split;
      V a = lefts[v], b = rights[v];
      rescale_split(a, b);
      if (s == 0) {
        p[v] = a, q[v] = b;
      } else {
        fuse_split(p[v], q[v], a, b);
      }
    });
  }
  group.each(group.vectors - first_split, [&](Index split) {
    const Index v = first_split + split;
    const V all = p[v] + q[v];
    // After a single step, the weights have not drifted from a sum of 1.
    p[v] = all > 0 ? (G::pair ? min(p[v], kOne) : p[v] / all) : splat<Real>(0.5);
    q[v] = all > 0 ? (G::pair ? min(q[v], kOne) : q[v] / all) : splat<Real>(0.5);
  });
  if (record) {
    __builtin_memcpy(record->left_weights, p, n * sizeof(double));
    __builtin_memcpy(record->right_weights, q, n * sizeof(double));
  }
  Real *path = cells(rights), *fused = cells(group.line(0));
  G::set(path, 0, present > 0 ? kOne : kZero);
  for (Index h = 1; h < n; h *= 2) {
    group.each(lesser(h, n - h), [&](Index j) {
      const V above = G::get(path, j);
      G::set(path, j, above * G::get(cells(p), j + h));
      G::set(path, j + h, above * G::get(cells(q), j + h));
    });
  }
  if constexpr (whole_vectors) {
    group.each([&](Index slot) { G::set(fused, leaves[slot], rights[slot]); });
  } else {
    group.each(n * G::unit, [&](Index cell) { fused[leaves[cell]] = path[cell]; });
  }
  return present > 0 ? kZero : kOne;
}

}  // namespace
}  // namespace rs::RS_ISA
