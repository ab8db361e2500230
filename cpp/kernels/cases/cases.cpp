#include "kernels/cases/cases.hpp"

#include "kernels/base/simd.hpp"

namespace rs::RS_ISA {
namespace {

using V = Vec<double>;
constexpr Index kWidth = kLanes<double>;
constexpr V kZero{};
constexpr V kOne = kZero + 1;

template <class Cell>
constexpr Index kLeast = -(Index{1} << (8 * sizeof(Cell) - 1));

// GCC converts narrow integers lane by lane unless it is given the instructions.
template <class Cell>
RS_INLINE V widen(const Cell* cells) {
#ifdef __AVX2__
  if constexpr (std::is_integral_v<Cell> && sizeof(Cell) < 4) {
    __m128i narrow{};
    __builtin_memcpy(&narrow, cells, kWidth * sizeof(Cell));
#ifdef __AVX512F__
    return _mm512_cvtepi32_pd(sizeof(Cell) == 1 ? _mm256_cvtepi8_epi32(narrow)
                                                : _mm256_cvtepi16_epi32(narrow));
#else
    return _mm256_cvtepi32_pd(sizeof(Cell) == 1 ? _mm_cvtepi8_epi32(narrow)
                                                : _mm_cvtepi16_epi32(narrow));
#endif
  }
#endif
  V values{};
  RS_UNROLL for (int lane = 0; lane < kWidth; ++lane) values[lane] = cells[lane];
  return values;
}

// Calls take(i, values) for each vector of the block.
template <class Cell, class Decode, class Take>
RS_INLINE void each_vector(const Cell* cells, Index count, Decode decode, Take take) {
  Index i = 0;
  for (; i + kWidth <= count; i += kWidth) take(i, decode(cells + i));
  if (i == count) return;
  Cell last[kWidth]{};
  __builtin_memcpy(last, cells + i, (count - i) * sizeof(Cell));
  take(i, decode(last));
}

template <class Cell, class Take>
RS_INLINE void decode_as(const CaseColumn& column, Index first, Index count, Take take) {
  const Cell* cells = static_cast<const Cell*>(column.cells) + first;
  if constexpr (std::is_floating_point_v<Cell>) {
    each_vector(cells, count, [](const Cell* at) { return widen(at); }, take);
  } else if (column.lookup) {
    const auto look_up = [lookup = column.lookup, last = column.lookup_size - 1](const Cell* at) {
      V values{};
      RS_UNROLL for (int lane = 0; lane < kWidth; ++lane) {
        values[lane] = lookup[lesser(at[lane] - kLeast<Cell>, last)];
      }
      return values;
    };
    each_vector(cells, count, look_up, take);
  } else {
    const auto shift = [offset = column.offset](const Cell* at) {
      const V values = widen(at);
      return values == static_cast<double>(kLeast<Cell>) ? splat(__builtin_nan(""))
                                                         : values + offset;
    };
    each_vector(cells, count, shift, take);
  }
}

template <class Take>
RS_INLINE void decode(const CaseColumn& column, Index first, Index count, Take take) {
  switch (column.storage) {
    case Storage::int8:
      return decode_as<std::int8_t>(column, first, count, take);
    case Storage::int16:
      return decode_as<std::int16_t>(column, first, count, take);
    case Storage::int32:
      return decode_as<std::int32_t>(column, first, count, take);
    case Storage::float32:
      return decode_as<float>(column, first, count, take);
    case Storage::float64:
      return decode_as<double>(column, first, count, take);
  }
}

// The running sums of a block. `weights` is null unless missing values are skipped, and `locals`
// unless they are wanted. A removed case sums to minus infinity.
struct Tally {
  double *sums, *weights, *locals;
};

template <Fall fall>
void add_criterion(const Criterion& criterion, Index first, Index count, const Tally tally) {
  const V low = splat(criterion.low), high = splat(criterion.high), scale = splat(criterion.scale);
  const V least_kept = splat(criterion.least_kept), most_kept = splat(criterion.most_kept);
  const V weight = splat(criterion.weight);
  const bool hard = criterion.hard;
  decode(criterion.column, first, count, [=](Index i, V v) __attribute__((always_inline)) {
    V outside{};
    if constexpr (fall == Fall::ratio) outside = v < low ? v : high;
    if constexpr (fall == Fall::ratio) outside /= v < low ? low : v;
    if constexpr (fall == Fall::linear) outside = 1 - (v < low ? low - v : v - high) / scale;
    // Comparisons with NaN fail, so a missing value scores 0 and is not kept.
    const V local = ((v >= low) & (v <= high)) ? kOne : outside > 0 ? outside : kZero;
    V sum = load(tally.sums + i) + weight * local;
    if (hard) sum = ((v >= least_kept) & (v <= most_kept)) ? sum : splat(-kInfinity<double>);
    store(tally.sums + i, sum);
    if (tally.weights)
      store(tally.weights + i, load(tally.weights + i) + (v == v ? weight : kZero));
    if (tally.locals)
      store(tally.locals + i, tally.weights && !hard ? (v == v ? local : v) : local);
  });
}

// Leaves finish(score) in `scores`.
template <class Finish>
RS_INLINE void score(const CaseQuery& query, Index first, Index count, double* scores,
                     double* locals, Finish finish) {
  alignas(kVectorBytes) double weights[kCaseBlock];
  const Index bytes = round_up(count, kWidth) * sizeof(double);
  __builtin_memset(scores, 0, bytes);
  if (query.skip_missing) __builtin_memset(weights, 0, bytes);
  double all_weights = 0;
  for (Index c = 0; c < query.size; ++c) {
    const Criterion& criterion = query.criteria[c];
    const auto add = criterion.fall == Fall::step    ? add_criterion<Fall::step>
                     : criterion.fall == Fall::ratio ? add_criterion<Fall::ratio>
                                                     : add_criterion<Fall::linear>;
    add(criterion, first, count,
        {scores, query.skip_missing ? weights : nullptr,
         locals ? locals + c * kCaseBlock : nullptr});
    all_weights += criterion.weight;
  }
  // A query that only filters is met in full; a case with no value to judge scores 0.
  const V unweighted = all_weights > 0 ? kZero : kOne;
  for (Index i = 0; i < count; i += kWidth) {
    const V sum = load(scores + i);
    const V weight = query.skip_missing ? load(weights + i) : splat(all_weights);
    const V value = finish(weight > 0 ? sum / weight : unweighted);
    store(scores + i, sum < 0 ? splat(kRemoved) : value);
  }
}

double rank(const CaseQuery& query, Index first, Index count, double* keys) {
  score(query, first, count, keys, nullptr,
        [](V value) { return (V)(((Vec<Index>)value + 2048) & ~Index{4095}); });
  for (Index i = count; i % kWidth != 0; ++i) keys[i] = kRemoved;
  V greatest = splat(kRemoved);
  for (Index i = 0; i < count; i += kWidth) greatest = max(greatest, load(keys + i));
  return max_lanes(greatest);
}

void explain(const CaseQuery& query, Index count, double* scores, double* locals) {
  score(query, 0, count, scores, locals, [](V value) { return value; });
}

}  // namespace

const CaseKernels case_kernels{rank, explain};

}  // namespace rs::RS_ISA
