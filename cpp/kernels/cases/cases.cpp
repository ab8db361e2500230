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

// A local score in each lane, before its division.
struct Fraction {
  V numerator, denominator;
};

template <Fall fall>
RS_INLINE Fraction local_score(const Criterion& criterion, V v) {
  const V low = splat(criterion.low), high = splat(criterion.high);
  // Comparisons with NaN fail, so a missing value scores 0.
  if constexpr (fall == Fall::step) {
    return {((v >= low) & (v <= high)) ? kOne : kZero, kOne};
  } else if constexpr (fall == Fall::ratio) {
    const auto below = v<low, above = v> high;
    return {below ? v : above ? high : v == v ? kOne : kZero, below ? low : above ? v : kOne};
  } else {
    const V scale = splat(criterion.scale);
    const V left = scale - (v < low ? low - v : v <= high ? kZero : v - high);
    return {left > criterion.noise ? left : kZero, scale};
  }
}

// Calls use.operator()<fall>().
template <class Use>
RS_INLINE void with_fall(Fall fall, Use use) {
  switch (fall) {
    case Fall::step:
      return use.template operator()<Fall::step>();
    case Fall::ratio:
      return use.template operator()<Fall::ratio>();
    case Fall::linear:
      return use.template operator()<Fall::linear>();
  }
}

// Adds to a block's running sums, where a removed case has minus infinity. `weights` is null unless
// missing values are skipped.
template <Fall fall>
void add_criterion(const Criterion criterion, Index first, Index count, double* sums,
                   double* weights) {
  decode(criterion.column, first, count, [=](Index i, V v) __attribute__((always_inline)) {
    const auto [numerator, denominator] = local_score<fall>(criterion, v);
    V score = numerator / denominator;
    if (criterion.negated) score = v == v ? 1 - score : kZero;
    V sum = load(sums + i) + criterion.weight * score;
    if (criterion.hard) {
      const auto kept = criterion.negated
                            ? (v < criterion.least_kept) | (v > criterion.most_kept)
                            : (v >= criterion.least_kept) & (v <= criterion.most_kept);
      sum = kept ? sum : splat(-kInfinity<double>);
    }
    store(sums + i, sum);
    if (weights) store(weights + i, load(weights + i) + (v == v ? splat(criterion.weight) : kZero));
  });
}

// Fills whole vectors of `scores`, and returns the greatest.
double score_block(const CaseQuery& query, Index first, Index count, double* scores) {
  alignas(kVectorBytes) double weights[kCaseBlock];
  const Index bytes = round_up(count, kWidth) * sizeof(double);
  __builtin_memset(scores, 0, bytes);
  if (query.skip_missing) __builtin_memset(weights, 0, bytes);
  for (Index i = count; i % kWidth != 0; ++i) scores[i] = -kInfinity<double>;
  double all_weights = 0;
  for (Index c = 0; c < query.size; ++c) {
    const Criterion& criterion = query.criteria[c];
    with_fall(criterion.fall, [&]<Fall fall>() {
      add_criterion<fall>(criterion, first, count, scores, query.skip_missing ? weights : nullptr);
    });
    all_weights += criterion.weight;
  }
  // A query that only filters is met in full; a case with no value to judge scores 0.
  const V unweighted = all_weights > 0 ? kZero : kOne;
  V greatest = splat(kRemoved);
  for (Index i = 0; i < count; i += kWidth) {
    const V sum = load(scores + i);
    const V weight = query.skip_missing ? load(weights + i) : splat(all_weights);
    const V score = sum < 0 ? splat(kRemoved) : weight > 0 ? sum / weight : unweighted;
    store(scores + i, score);
    greatest = max(greatest, score);
  }
  return max_lanes(greatest);
}

double explain(const CaseQuery& query, Index row, double* locals) {
  long double sum = 0, weights = 0;
  bool only_filters = true;
  for (Index c = 0; c < query.size; ++c) {
    const Criterion& criterion = query.criteria[c];
    V value{};
    decode(criterion.column, row, 1, [&](Index, V v) { value = v; });
    Fraction local{};
    with_fall(criterion.fall, [&]<Fall fall>() { local = local_score<fall>(criterion, value); });
    double numerator = local.numerator[0], denominator = local.denominator[0];
    const bool missing = value[0] != value[0], skipped = query.skip_missing && missing;
    if (criterion.negated && !missing) {
      // An infinite value scores 0 as high / infinity.
      if (denominator == kInfinity<double>) numerator = 0, denominator = 1;
      numerator = denominator - numerator;
    }
    if (locals) locals[c] = skipped ? value[0] : numerator / denominator;
    sum += criterion.weight * (static_cast<long double>(numerator) / denominator);
    weights += skipped ? 0 : criterion.weight;
    only_filters &= criterion.weight == 0;
  }
  return weights > 0 ? static_cast<double>(sum / weights) : only_filters;
}

// A key is a score without its last 12 bits, so that rounding breaks no tie. Only a perfect score
// has the key 1.
constexpr Index kKeyStep = 4096;
constexpr double kKeyError = 0x1p-40;

RS_INLINE V key_of(V score) {
  const V key = (V)(((Vec<Index>)score + kKeyStep / 2) & -kKeyStep);
  return ((key == 1) & (score < 1)) ? splat(1 - kKeyError / 2) : key;
}

bool rank(const CaseQuery& query, Index first, Index count, double bar, double* keys) {
  const double least_useful = greater(bar * (1 - 2 * kKeyError), 0.0);
  if (score_block(query, first, count, keys) < least_useful) return false;
  // Equal scores could fall on both sides of halfway between two keys, by the error of their sums.
  // There the precise score decides.
  const Index error = 2 * query.size + 4;
  for (Index i = 0; i < count; i += kWidth) {
    V scores = load(keys + i);
    const Vec<Index> past_halfway = ((Vec<Index>)scores + kKeyStep / 2 + error) & (kKeyStep - 1);
    const V in_doubt = ((past_halfway <= 2 * error) & (scores >= least_useful)) ? kOne : kZero;
    if (max_lanes(in_doubt) > 0) {
      for (int lane = 0; lane < kWidth; ++lane) {
        if (in_doubt[lane] > 0) scores[lane] = explain(query, first + i + lane, nullptr);
      }
    }
    store(keys + i, key_of(scores));
  }
  return true;
}

}  // namespace

const CaseKernels case_kernels{rank, explain};

}  // namespace rs::RS_ISA
