// The rows that are fused together, in one of two layouts behind one interface.
//
// Across rows, lane r of every vector belongs to row r, and a hypothesis takes a whole vector.
// Otherwise the group is a single row, read in place, whose hypotheses fill the lanes. Either way a
// "line" holds a number per hypothesis in `vectors` vectors, and a plain V holds a number per row.
#pragma once

#include "kernels/base/simd.hpp"
#include "kernels/belief/fusion.hpp"

namespace rs::RS_ISA {
namespace {

using V = Vec<double>;
using Integers = Vec<Index>;
constexpr Index kWidth = kLanes<double>;
constexpr V kZero{};
constexpr V kOne = kZero + 1;
// Added to a denominator that is 0 only when its numerator is.
constexpr double kTiny = 1e-290;
// The lines that a rule may work in.
constexpr Index kLines = 6;

RS_INLINE double* cells(V* line) { return reinterpret_cast<double*>(line); }

// In each lane, the sum of all the other lanes. Nothing is subtracted.
template <int Distance = kWidth / 2>
RS_INLINE V other_lanes(V v) {
  if constexpr (Distance == 0) {
    return kZero;
  } else {
    const V partners = shuffle<partner_lane<Distance>>(v, v);
    return partners + other_lanes<Distance / 2>(v + partners);
  }
}

template <bool AcrossRows>
struct Group {
  static constexpr bool across_rows = AcrossRows;
  // The doubles that one hypothesis takes in a line.
  static constexpr Index unit = AcrossRows ? kWidth : 1;
  static constexpr Index kVectorsBetweenPolls = 1 << 16;

  const FusionWorker& worker;
  Index hypotheses, vectors;
  V* lines;
  // A number per source, read with get().
  double *reliabilities, *scales, *frames;
  const double* given = nullptr;
  Index sources = 0;
  Index until_poll = kVectorsBetweenPolls;

  RS_INLINE static V total(V v) { return AcrossRows ? v : splat(sum_lanes(v)); }
  RS_INLINE static V peak(V v) { return AcrossRows ? v : splat(max_lanes(v)); }
  RS_INLINE static V get(const double* values, Index i) {
    return AcrossRows ? reinterpret_cast<const V*>(values)[i] : splat(values[i]);
  }
  RS_INLINE static void set(double* values, Index i, V value) {
    if constexpr (AcrossRows) {
      reinterpret_cast<V*>(values)[i] = value;
    } else {
      values[i] = value[0];
    }
  }

  // The sum of a[i] * b[j] over all hypotheses i other than j, whose vectors are added in turn.
  // Taken as the whole less the agreeing part, a small conflict would lose its digits.
  struct Clash {
    V all_a{}, all_b{}, a_before_b{}, b_before_a{};

    RS_INLINE void add(V a, V b) {
      a_before_b = fma(all_a, b, a_before_b);
      b_before_a = fma(all_b, a, b_before_a);
      all_a += a;
      all_b += b;
    }
    // For total() to finish.
    RS_INLINE V by_lane() const {
      const V within_lanes = a_before_b + b_before_a;
      return AcrossRows ? within_lanes : fma(all_a, other_lanes(all_b), within_lanes);
    }
  };

  RS_INLINE V* line(Index k) const { return lines + k * vectors; }
  RS_INLINE V* filled_line(Index k, V value = kZero) const {
    V* to = line(k);
    for (Index v = 0; v < vectors; ++v) to[v] = value;
    return to;
  }
  RS_INLINE V sum(const V* values) const {
    V all{};
    for (Index v = 0; v < vectors; ++v) all += values[v];
    return total(all);
  }
  // Scales the masses and ignorance of those rows to sum to 1.
  RS_INLINE void rescale(V* masses, V& ignorance, Integers rows = ~Integers{}) const {
    const V all = rows ? sum(masses) + ignorance : kOne, scale = 1 / all;
    for (Index v = 0; v < vectors; ++v) masses[v] = min(masses[v] * scale, kOne);
    ignorance /= all;
  }
  // `value`, with zero in the lanes past the last hypothesis.
  RS_INLINE V within_frame(Index v, V value) const {
    if (AcrossRows || v + 1 < vectors) return value;
    return lane_numbers<double>() < static_cast<double>(hypotheses - v * kWidth) ? value : kZero;
  }

  RS_INLINE V as_given(Index s, Index v) const {
    if constexpr (AcrossRows) return get(given, s * hypotheses + v);
    const double* from = given + s * hypotheses + v * kWidth;
    return v + 1 < vectors ? load(from) : load_first(from, hypotheses - v * kWidth);
  }
  RS_INLINE V reliability(Index s) const { return get(reliabilities, s); }
  // The mass that source s gives the whole frame: all of it if the source is absent.
  RS_INLINE V frame(Index s) const { return get(frames, s); }
  // The same, but none if the source is absent.
  RS_INLINE V stated_frame(Index s) const { return reliability(s) > 0 ? frame(s) : kZero; }
  // The discounted masses of source s, as a function of the vector's number. An absent source
  // has none, whatever its cells hold.
  RS_INLINE auto masses(Index s) const {
    return [this, s, scale = get(scales, s)](Index v) {
      const V mass = as_given(s, v) * scale;
      return mass > 0 ? mass : kZero;
    };
  }

  // Counts `work` vector steps, and tells whether to give up.
  RS_INLINE bool interrupted(Index work) {
    if ((until_poll -= work) > 0) return false;
    if (worker.interrupted(worker.context)) return true;
    until_poll = kVectorsBetweenPolls;
    return false;
  }

  // Checks the input and finds each source's scale. Sources after the last that is present in any
  // row are dropped, so padding costs little.
  bool admit(Index count, double noise) {
    Integers bad{};
    sources = 0;
    for (Index s = 0; s < count; ++s) {
      const V stated = reliability(s), r = min(max(stated, kZero), kOne);
      bad |= ~(abs(stated - r) <= noise);
      V all{}, least{};
      if (any(r > 0)) {
        sources = s + 1;
        for (Index v = 0; v < vectors; ++v) {
          const V value = as_given(s, v);
          all += value < 0 ? kZero : value;
          least = min(least, value);
        }
        all = total(all);
        bad |= (r > 0) & ~((abs(all - 1) <= kSumTolerance) & (least >= -noise));
      }
      set(reliabilities, s, r);
      set(frames, s, 1 - r);
      set(scales, s, r > 0 ? r / all : kZero);
      if (interrupted(vectors)) return false;
    }
    return !any(bad);
  }
};

}  // namespace
}  // namespace rs::RS_ISA
