#include "kernels/engine/transforms.hpp"

#include "kernels/base/simd.hpp"

namespace rs::RS_ISA {
namespace {

// Up to this many values, comparing each with all is faster than splitting them further.
template <class T>
constexpr Index kMostCompared = 12 * kLanes<T>;

// A value's mean rank is half of: 1, the values below it, and those not above it.
template <class T>
void rank_by_comparing(RankScratch<T> part, Index count, Index below, T* out) {
  constexpr int lanes = kLanes<T>;
  for (Index i = 0; i < count; i += lanes) {
    const Vec<T> own = load(part.values + i);
    Vec<IntegerLike<T>> less{}, at_most{};
    for (Index j = 0; j < count; ++j) {
      less -= splat(part.values[j]) < own;
      at_most -= splat(part.values[j]) <= own;
    }
    less += at_most;
    for (Index lane = 0; lane < lesser<Index>(lanes, count - i); ++lane) {
      out[part.positions[i + lane]] = static_cast<T>(2 * below + less[lane] + 1) / 2;
    }
  }
}

// Quicksort without branches, from `part` into `spare`. Values equal to a pivot are done at once.
template <class T>
void rank_part(RankScratch<T> part, RankScratch<T> spare, Index count, Index below, T* out) {
  if (count <= kMostCompared<T>) return rank_by_comparing(part, count, below, out);
  // Scattered samples, so that no regular pattern gives poor pivots again and again.
  std::uint64_t state = count + below;
  const auto sample = [&] {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return part.values[(state >> 32) * count >> 32];
  };
  const T a = sample(), b = sample(), pivot = max(min(a, b), min(max(a, b), sample()));
  Index low = 0, high = count, ties = 0;
  for (Index i = 0; i < count; ++i) {
    const T value = part.values[i];
    const std::int32_t position = part.positions[i];
    spare.values[low] = spare.values[high - 1] = value;
    spare.positions[low] = spare.positions[high - 1] = part.positions[ties] = position;
    const int is_less = value<pivot, is_greater = value> pivot;
    low += is_less;
    high -= is_greater;
    ties += 1 - is_less - is_greater;
  }
  const T tied = static_cast<T>(2 * (below + low) + ties + 1) / 2;
  for (Index i = 0; i < ties; ++i) out[part.positions[i]] = tied;
  rank_part(spare, part, low, below, out);
  rank_part<T>({spare.values + high, spare.positions + high},
               {part.values + high, part.positions + high}, count - high, below + high, out);
}

template <class T>
void rank(const T* values, Index count, RankScratch<T> part, RankScratch<T> spare, T* out) {
  for (Index i = 0; i < count; ++i) {
    part.values[i] = values[i];
    part.positions[i] = static_cast<std::int32_t>(i);
  }
  rank_part(part, spare, count, 0, out);
}

constexpr int kWidth = kLanes<double>;

template <class T, int Vectors>
RS_INLINE void store_sums(const Vec<double> (&sums)[Vectors], Index room, T* out) {
  double staged[Vectors * kWidth];
  RS_UNROLL for (int v = 0; v < Vectors; ++v) store(staged + v * kWidth, sums[v]);
  for (Index j = 0; j < lesser<Index>(Vectors * kWidth, room); ++j) {
    out[j] = static_cast<T>(staged[j]);
  }
}

// Two vectors of the result's columns, from `column` on, for `Height` rows.
template <class T, int Height>
RS_INLINE void project_tile(Matrix<const T> rows, Projection matrix, Index column, T* out) {
  const Index within = column % kProjectionPanel;
  const double* factors = matrix.panels + (column - within) * matrix.rows + within;
  Vec<double> sums[Height][2]{};
  for (Index k = 0; k < matrix.rows; ++k, factors += kProjectionPanel) {
    const Vec<double> left = load(factors), right = load(factors + kWidth);
    RS_UNROLL for (int i = 0; i < Height; ++i) {
      const Vec<double> value = splat<double>(rows[i][k]);
      sums[i][0] = fma(value, left, sums[i][0]);
      sums[i][1] = fma(value, right, sums[i][1]);
    }
  }
  RS_UNROLL for (int i = 0; i < Height; ++i) {
    store_sums(sums[i], matrix.columns - column, out + i * matrix.columns + column);
  }
}

template <class T>
void project(Matrix<const T> rows, Projection matrix, T* out) {
  constexpr int height = 6;
  for (Index column = 0; column < matrix.columns; column += 2 * kWidth) {
    Index i = 0;
    for (; i + height <= rows.rows; i += height) {
      project_tile<T, height>(rows.band(i, height), matrix, column, out + i * matrix.columns);
    }
    for (; i < rows.rows; ++i) {
      project_tile<T, 1>(rows.band(i, 1), matrix, column, out + i * matrix.columns);
    }
  }
}

template <class T>
void project_sparse(const std::int32_t* indices, const T* values, Index count, Projection matrix,
                    T* out) {
  constexpr int vectors = kProjectionPanel / kWidth;
  for (Index column = 0; column < matrix.columns; column += kProjectionPanel) {
    Vec<double> sums[vectors]{};
    for (Index k = 0; k < count; ++k) {
      const double* factors = matrix.panels + column * matrix.rows + indices[k] * kProjectionPanel;
      RS_UNROLL for (int v = 0; v < vectors; ++v) {
        sums[v] = fma(splat<double>(values[k]), load(factors + v * kWidth), sums[v]);
      }
    }
    store_sums(sums, matrix.columns - column, out + column);
  }
}

template <class T>
constexpr TransformKernelsOf<T> kernels{rank<T>, project<T>, project_sparse<T>};

}  // namespace

const TransformKernels transform_kernels{kernels<float>, kernels<double>};

}  // namespace rs::RS_ISA
