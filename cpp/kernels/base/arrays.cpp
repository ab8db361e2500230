#include "kernels/base/arrays.hpp"

#include "kernels/base/register_tile.hpp"
#include "kernels/base/simd.hpp"

namespace rs::RS_ISA {
namespace {

template <class T>
RS_INLINE void transpose_block(Matrix<const T> from, T* to, Index to_stride) {
  constexpr int lanes = kLanes<T>;
  for (Index i = 0; i < from.rows; i += lanes) {
    for (Index j = 0; j < from.columns; j += lanes) {
      const Index height = lesser<Index>(lanes, from.rows - i);
      const Index width = lesser<Index>(lanes, from.columns - j);
      Vec<T> square[lanes];
      load_transposed(from.block(i, j, height, width), square);
      T* const corner = to + j * to_stride + i;
      if (height == lanes && width == lanes) {
        RS_UNROLL for (int c = 0; c < lanes; ++c) store(corner + c * to_stride, square[c]);
      } else {
        for (int c = 0; c < width; ++c) store_first(corner + c * to_stride, square[c], height);
      }
    }
  }
}

// Few rows are read at a time, which the hardware can follow, and what is written stays in cache.
template <class T>
void transpose_matrix(Matrix<const T> from, T* to, Index to_stride) {
  constexpr Index block = 1024;
  for (Index j = 0; j < from.columns; j += block) {
    transpose_block(from.block(0, j, from.rows, lesser(block, from.columns - j)),
                    to + j * to_stride, to_stride);
  }
}

template <class T>
Index first_at_least(const T* values, Index count, T sign, T bar) {
  constexpr int lanes = kLanes<T>;
  const auto hits = [&](Vec<T> v) { return lanes_at_least(v * sign, splat(bar)); };
  Index i = 0;
  for (; i + 4 * lanes <= count; i += 4 * lanes) {
    std::uint64_t found = 0;
    RS_UNROLL for (int v = 0; v < 4; ++v) {
      found |= std::uint64_t{hits(load(values + i + v * lanes))} << (v * lanes);
    }
    if (found) return i + __builtin_ctzll(found);
  }
  for (; i < count; i += lanes) {
    const Index left = lesser<Index>(lanes, count - i);
    const unsigned found = hits(load_first<T>(values + i, left, __builtin_nan("")));
    if (found) return i + __builtin_ctz(found);
  }
  return count;
}

template <class T>
Survey survey(Matrix<const T> rows) {
  constexpr int lanes = kLanes<T>;
  Vec<T> least = splat(kInfinity<T>), greatest = -least;
  Vec<IntegerLike<T>> not_finite{};
  T least_peak = kInfinity<T>;
  for (Index i = 0; i < rows.rows; ++i) {
    const T* row = rows[i];
    Vec<T> peak{};
    const auto take = [&](Vec<T> v) {
      least = min(least, v);
      greatest = max(greatest, v);
      peak = max(peak, abs(v));
      not_finite |= (Vec<IntegerLike<T>>)(v - v);
    };
    Index j = 0;
    for (; j + lanes <= rows.columns; j += lanes) take(load(row + j));
    if (j < rows.columns) take(load_first(row + j, rows.columns - j, row[j]));
    if (lanes_at_least(peak, splat(least_peak))) continue;
    const T row_peak = max_lanes(peak);
    if (row_peak > 0) least_peak = row_peak;
  }
  return {min_lanes(least), max_lanes(greatest), least_peak, !any(not_finite)};
}

// The mean is summed as distances from the first value, so a large offset costs no digits.
template <class T>
void centre(Matrix<const T> rows, T* out) {
  constexpr int lanes = kLanes<T>;
  for (Index i = 0; i < rows.rows && rows.columns > 0; ++i, out += rows.columns) {
    const T* row = rows[i];
    Vec<T> sum{};
    Index j = 0;
    for (; j + lanes <= rows.columns; j += lanes) sum += load(row + j) - row[0];
    if (j < rows.columns) sum += load_first(row + j, rows.columns - j, row[0]) - row[0];
    const T mean = row[0] + sum_lanes(sum) / static_cast<T>(rows.columns);
    for (j = 0; j + lanes <= rows.columns; j += lanes) store(out + j, load(row + j) - mean);
    for (; j < rows.columns; ++j) out[j] = row[j] - mean;
  }
}

template <class T>
constexpr ArrayKernelsOf<T> kernels{transpose_matrix<T>, first_at_least<T>, survey<T>, centre<T>};

}  // namespace

const ArrayKernels array_kernels{{kernels<float>, kernels<double>}, kPanelBytes};

}  // namespace rs::RS_ISA
