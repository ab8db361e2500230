// The rows that are fused together, in one of three layouts behind one interface.
//
// Across rows, lane r of every vector belongs to row r, and a hypothesis takes a whole vector.
// Otherwise the group is a single row whose hypotheses fill the lanes, and if that row is wide, its
// loops are cut into parts for threads to share. In each layout a "line" holds a number per
// hypothesis in `vectors` vectors, and a plain V holds a number per row.
//
// The source file that includes this first says whether a Real is a double or a float.
#pragma once

#include "kernels/base/lanes.hpp"
#include "kernels/belief/fusion.hpp"

namespace rs::RS_ISA {
namespace {

using V = Vec<Real>;
using Integers = Vec<IntegerLike<Real>>;
constexpr Index kWidth = kLanes<Real>;
constexpr bool kSingle = sizeof(Real) == sizeof(float);
constexpr V kZero{};
constexpr V kOne = kZero + 1;
// Added to a denominator that is 0 only when its numerator is.
constexpr Real kTiny = kSingle ? 1e-36 : 1e-290;
// Two sources on up to this many hypotheses have their loops unrolled.
constexpr Index kMostUnrolled = 6;
// The lines that a rule may work in.
constexpr Index kLines = 6;

RS_INLINE Real* cells(V* line) { return reinterpret_cast<Real*>(line); }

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

// What most loops over a line gather, lane by lane.
struct Tally {
  V sum{}, other_sum{}, least = kOne, greatest{};

  RS_INLINE void merge(const Tally& later) {
    sum += later.sum;
    other_sum += later.other_sum;
    least = min(least, later.least);
    greatest = max(greatest, later.greatest);
  }
};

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
  RS_INLINE void merge(const Clash& later) {
    add(later.all_a, later.all_b);
    a_before_b += later.a_before_b;
    b_before_a += later.b_before_a;
  }
  // For the group's total() to finish.
  template <class G>
  RS_INLINE V by_lane(const G&) const {
    const V within_lanes = a_before_b + b_before_a;
    return G::across_rows ? within_lanes : fma(all_a, other_lanes(all_b), within_lanes);
  }
};

// A count that the compiler knows, unless `Fixed` is 0.
template <Index Fixed>
struct Count {
  Index value;

  RS_INLINE operator Index() const { return Fixed ? Fixed : value; }
};

// `Pair` promises two sources without a discount, and `Hypotheses` their number, unless it is 0.
template <FusionLayout Layout, bool Pair = false, Index Hypotheses = 0>
struct Group {
  static constexpr bool across_rows = Layout == FusionLayout::across_rows;
  static constexpr bool wide = Layout == FusionLayout::wide_row;
  static constexpr bool pair = Pair;
  // The numbers that one hypothesis takes in a line.
  static constexpr Index unit = across_rows ? kWidth : 1;
  static constexpr Index kVectorsBetweenPolls = 1 << 16;

  const FusionWorker& worker;
  Count<Hypotheses> hypotheses, vectors;
  Count<Pair ? 2 : 0> sources;
  // Line 0, and those after it.
  V *result = nullptr, *other_lines = nullptr;
  // A number per source, read with get(). Across rows, admit() applies the scales at once.
  Real *reliabilities = nullptr, *frames = nullptr, *scales = nullptr;
  // The masses: across rows in lanes, and else a source every `source_stride` numbers.
  V* in_lanes = nullptr;
  const Real* in_place = nullptr;
  Index source_stride = 0;
  // In floats, the leaves of MRC are placed beforehand.
  const Index* sorted_leaves = nullptr;
  Index until_poll = kVectorsBetweenPolls;

  RS_INLINE static V total(V v) { return across_rows ? v : splat(sum_lanes(v)); }
  RS_INLINE static V peak(V v) { return across_rows ? v : splat(max_lanes(v)); }
  RS_INLINE static V get(const Real* values, Index i) {
    return across_rows ? reinterpret_cast<const V*>(values)[i] : splat(values[i]);
  }
  RS_INLINE static void set(Real* values, Index i, V value) {
    if constexpr (across_rows) {
      reinterpret_cast<V*>(values)[i] = value;
    } else {
      values[i] = value[0];
    }
  }

  // Cuts [0, count) into parts, calls body(part, begin, end) for each, and gives their number. The
  // cuts do not depend on the threads, so neither do sums that are merged in the parts' order.
  template <class Body>
  RS_INLINE Index in_parts(Index count, const Body& body) {
    if constexpr (wide) {
      struct Loop {
        const Body& body;
        Index count, step;
      } loop{body, count, greater<Index>(round_up(ceil_div(count, kMostParts), 8), 512)};
      const auto run_part = [](void* context, Index part) {
        const auto [own_body, end, step] = *static_cast<Loop*>(context);
        own_body(part, part * step, lesser(end, (part + 1) * step));
      };
      const Index parts = ceil_div(count, loop.step);
      if (worker.share(worker.context, parts, run_part, &loop)) return parts;
      until_poll = 0;
      return 0;
    } else {
      body(0, 0, count);
      return 1;
    }
  }
  template <class Body>
  RS_INLINE void each(Index count, const Body& body) {
    in_parts(count, [&](Index, Index begin, Index end) __attribute__((always_inline)) {
      for (Index i = begin; i < end; ++i) body(i);
    });
  }
  // Calls body(v) for each vector of a line.
  template <class Body>
  RS_INLINE void each(const Body& body) {
    each(vectors, body);
  }
  // Calls body(sums, v) for each vector of a line, and gives the sums.
  template <class Sums = Tally, class Body>
  RS_INLINE Sums gather(const Body& body) {
    if constexpr (!wide) {
      Sums sums;
      for (Index v = 0; v < vectors; ++v) body(sums, v);
      return sums;
    }
    Sums of_parts[kMostParts];
    const Index parts =
        in_parts(vectors, [&](Index part, Index begin, Index end) __attribute__((always_inline)) {
          Sums sums;
          for (Index v = begin; v < end; ++v) body(sums, v);
          of_parts[part] = sums;
        });
    for (Index part = 1; part < parts; ++part) of_parts[0].merge(of_parts[part]);
    return of_parts[0];
  }

  RS_INLINE V* line(Index k) const { return k == 0 ? result : other_lines + (k - 1) * vectors; }
  RS_INLINE V* filled_line(Index k, V value = kZero) {
    V* to = line(k);
    each([&](Index v) { to[v] = value; });
    return to;
  }
  RS_INLINE V sum(const V* values) {
    return total(gather([&](Tally& tally, Index v) { tally.sum += values[v]; }).sum);
  }
  // Divides the masses and the ignorance by `all`. The ignorance is NaN where that is 0.
  RS_INLINE void rescale(V* masses, V& ignorance, V all) {
    const V scale = 1 / all;
    each([&](Index v) { masses[v] = min(masses[v] * scale, kOne); });
    ignorance = Pair ? ignorance * scale : ignorance / all;
  }
  RS_INLINE void rescale(V* masses, V& ignorance) {
    rescale(masses, ignorance, sum(masses) + ignorance);
  }
  // `value`, with zero in the lanes past the last hypothesis.
  RS_INLINE V within_frame(Index v, V value) const {
    if (across_rows || v + 1 < vectors) return value;
    return lane_numbers<Real>() < static_cast<Real>(hypotheses - v * kWidth) ? value : kZero;
  }

  RS_INLINE V as_given(Index s, Index v) const {
    if constexpr (across_rows) return in_lanes[s * hypotheses + v];
    const Real* from = in_place + s * source_stride + v * kWidth;
    return v + 1 < vectors ? load(from) : load_first(from, hypotheses - v * kWidth);
  }
  RS_INLINE V reliability(Index s) const { return Pair ? kOne : get(reliabilities, s); }
  // The mass that source s gives the whole frame: all of it if the source is absent.
  RS_INLINE V frame(Index s) const { return Pair ? kZero : get(frames, s); }
  // The same, but none if the source is absent.
  RS_INLINE V stated_frame(Index s) const { return reliability(s) > 0 ? frame(s) : kZero; }
  // An absent source has the scale 0 and no mass, whatever its cells hold.
  RS_INLINE static V scaled(V given, V scale) {
    const V mass = given * scale;
    return mass > 0 ? mass : kZero;
  }
  // The discounted masses of source s, as a function of the vector's number.
  RS_INLINE auto masses(Index s) const {
    if constexpr (across_rows) {
      return [own = in_lanes + s * hypotheses](Index v) { return own[v]; };
    } else {
      return [this, s, scale = get(scales, s)](Index v) { return scaled(as_given(s, v), scale); };
    }
  }

  // Counts `work` vector steps, and tells whether to give up. Not for use within a part.
  RS_INLINE bool interrupted(Index work) {
    if (Pair || (until_poll -= work) > 0) return false;
    if (worker.interrupted(worker.context)) return true;
    until_poll = kVectorsBetweenPolls;
    return false;
  }
  // Within a part. The parts of a wide row are short, and the job is polled between them.
  RS_INLINE bool part_interrupted(Index work) { return !wide && interrupted(work); }

  // Checks the input, finds each source's scale, and marks the rows that are bad. Sources after
  // the last that is present in any row are dropped, so padding costs little.
  RS_INLINE Integers admit(Real noise) {
    if constexpr (kSingle) return admit_in_floats();
    Integers bad{};
    const Index count = sources;
    sources = {0};
    for (Index s = 0; s < count; ++s) {
      const V stated = reliability(s), r = Pair ? kOne : min(max(stated, kZero), kOne);
      V scale{};
      if (Pair || any(r > 0)) {
        sources = {s + 1};
        const Tally given = gather([&](Tally& tally, Index v) {
          const V value = as_given(s, v);
          tally.sum += value < 0 ? kZero : value;
          tally.least = min(tally.least, value);
        });
        const V all = total(given.sum);
        bad |= (r > 0) & ~((abs(all - 1) <= Real{kSumTolerance}) & (given.least >= -noise));
        scale = r > 0 ? r / all : kZero;
      }
      if constexpr (across_rows) {
        V* own = in_lanes + s * hypotheses;
        each([&](Index v) { own[v] = scaled(own[v], scale); });
      } else {
        set(scales, s, scale);
      }
      if constexpr (!Pair) {
        bad |= ~(abs(stated - r) <= noise);
        set(reliabilities, s, r);
        set(frames, s, 1 - r);
      }
      if (interrupted(vectors)) return ~Integers{};
    }
    return bad;
  }

  // Of a pair across rows. Whatever is not plainly good is left for doubles to judge.
  RS_INLINE Integers admit_in_floats() {
    V *const a = in_lanes, *const b = in_lanes + hypotheses;
    V all_a = a[0], all_b = b[0], least = min(a[0], b[0]);
    for (Index v = 1; v < vectors; ++v)
      all_a += a[v], all_b += b[v], least = min(least, min(a[v], b[v]));
    const V gap_a = 1 - all_a, gap_b = 1 - all_b, most = splat(Real{0.99 * kSumTolerance});
    // This near to 1, three terms of the series are the reciprocal.
    const V excess_a = fma(gap_a, gap_a, gap_a), excess_b = fma(gap_b, gap_b, gap_b);
    each([&](Index v) { a[v] = fma(a[v], excess_a, a[v]), b[v] = fma(b[v], excess_b, b[v]); });
    return ~((abs(gap_a) <= most) & (abs(gap_b) <= most) & (least >= 0));
  }
};

}  // namespace
}  // namespace rs::RS_ISA
