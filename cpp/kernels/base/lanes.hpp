// Rows of floats or doubles into the lanes of vectors of doubles, and back.
//
// A group is as many rows as a vector has lanes. In lanes, column c of group g is the vector at
// g * group_stride + c, so that one instruction works on that column in all the group's rows.
#pragma once

#include "kernels/base/simd.hpp"

namespace rs::RS_ISA {
namespace {

using V = Vec<double>;
constexpr Index kWidth = kLanes<double>;
// Up to this width, adjacent rows are sorted into columns by shuffles. Wider ones are transposed.
constexpr int kMostShuffledColumns = greater<int>(4, kWidth - 1);

// A matrix whose rows and columns may be any number of elements apart.
template <class T>
struct Strided {
  T* data;
  Index rows, columns, row_stride, column_stride;
};

template <class T>
RS_INLINE V load_doubles(const T* from) {
#if defined(__AVX512F__)
  if constexpr (sizeof(T) == 4) return _mm512_cvtps_pd(load<T, kWidth>(from));
#elif defined(__AVX2__)
  if constexpr (sizeof(T) == 4) return _mm256_cvtps_pd(load<T, kWidth>(from));
#endif
  return __builtin_convertvector(load<T, kWidth>(from), V);
}

template <class T>
RS_INLINE void store_doubles(T* to, V v) {
  store(to, __builtin_convertvector(v, Vec<T, kWidth>));
}

// Where a lane of result `Out` comes from, counting through all `Columns` vectors of a group.
template <int Columns, bool ToLanes, int Out>
constexpr int origin_of(int lane) {
  if (ToLanes) return lane * Columns + Out;
  const int cell = Out * kWidth + lane;
  return cell % Columns * kWidth + cell / Columns;
}

// One shuffle of a chain, which starts from vector 0 and takes what it needs of vector `Next`.
template <auto origin, int Next>
constexpr int chained_lane(int lane) {
  const int vector = origin(lane) / kWidth, within = origin(lane) % kWidth;
  if (vector == Next) return kWidth + within;
  return Next == 1 && vector == 0 ? within : lane;
}

template <auto origin, int Columns, int Next = 1>
RS_INLINE V collect(const V (&vectors)[Columns], V so_far) {
  if constexpr (Next == Columns) {
    return so_far;
  } else {
    const V more = shuffle<chained_lane<origin, Next>>(so_far, vectors[Next]);
    return collect<origin, Columns, Next + 1>(vectors, more);
  }
}

template <bool ToLanes, int Columns, int... Out>
RS_INLINE void rearrange(V (&vectors)[Columns], std::integer_sequence<int, Out...>) {
  const V results[] = {collect<origin_of<Columns, ToLanes, Out>>(vectors, vectors[0])...};
  ((vectors[Out] = results[Out]), ...);
}

// Calls body with a compile-time `columns`, which is at most kMostShuffledColumns.
template <int Columns = 1, class Body>
RS_INLINE void with_columns(Index columns, Body body) {
  if (columns == Columns) return body(std::make_integer_sequence<int, Columns>{});
  if constexpr (Columns < kMostShuffledColumns) with_columns<Columns + 1>(columns, body);
}

// The lanes past the last row repeat it.
template <class T>
void rows_to_lanes(Strided<const T> from, V* to, Index group_stride) {
  const auto [data, rows, columns, row_stride, column_stride] = from;
  Index groups = rows / kWidth;
  if (row_stride == 1) {
    for (Index c = 0; c < columns; ++c) {
      for (Index g = 0; g < groups; ++g) {
        to[g * group_stride + c] = load_doubles(data + c * column_stride + g * kWidth);
      }
    }
  } else if (column_stride == 1 && row_stride == columns && columns <= kMostShuffledColumns) {
    with_columns(columns, [=, cells = data](auto numbers) {
      constexpr int count = numbers.size();
      for (Index g = 0; g < groups; ++g) {
        V vectors[count];
        RS_UNROLL for (int c = 0; c < count; ++c) {
          vectors[c] = load_doubles(cells + (g * count + c) * kWidth);
        }
        rearrange<true>(vectors, numbers);
        RS_UNROLL for (int c = 0; c < count; ++c) to[g * group_stride + c] = vectors[c];
      }
    });
  } else if (column_stride == 1 && columns >= kWidth) {
    for (Index g = 0; g < groups; ++g) {
      for (Index next = 0; next < columns; next += kWidth) {
        // The last square overlaps the one before it.
        const Index c = lesser(next, columns - kWidth);
        V square[kWidth];
        RS_UNROLL for (Index r = 0; r < kWidth; ++r) {
          square[r] = load_doubles(data + (g * kWidth + r) * row_stride + c);
        }
        transpose(square);
        RS_UNROLL for (Index i = 0; i < kWidth; ++i) to[g * group_stride + c + i] = square[i];
      }
    }
  } else {
    groups = 0;
  }
  for (Index g = groups; g * kWidth < rows; ++g) {
    for (Index c = 0; c < columns; ++c) {
      V column;
      RS_UNROLL for (Index r = 0; r < kWidth; ++r) {
        column[r] = data[lesser(g * kWidth + r, rows - 1) * row_stride + c * column_stride];
      }
      to[g * group_stride + c] = column;
    }
  }
}

// The rows of `to` are adjacent.
template <class T>
void lanes_to_rows(const V* from, Index group_stride, T* to, Index rows, Index columns) {
  const Index groups = rows / kWidth;
  if (columns <= kMostShuffledColumns) {
    with_columns(columns, [=](auto numbers) {
      constexpr int count = numbers.size();
      for (Index g = 0; g < groups; ++g) {
        V vectors[count];
        RS_UNROLL for (int c = 0; c < count; ++c) vectors[c] = from[g * group_stride + c];
        rearrange<false>(vectors, numbers);
        RS_UNROLL for (int c = 0; c < count; ++c) {
          store_doubles(to + (g * count + c) * kWidth, vectors[c]);
        }
      }
    });
  } else {
    for (Index g = 0; g < groups; ++g) {
      for (Index next = 0; next < columns; next += kWidth) {
        const Index c = lesser(next, columns - kWidth);
        V square[kWidth];
        RS_UNROLL for (Index i = 0; i < kWidth; ++i) square[i] = from[g * group_stride + c + i];
        transpose(square);
        RS_UNROLL for (Index r = 0; r < kWidth; ++r) {
          store_doubles(to + (g * kWidth + r) * columns + c, square[r]);
        }
      }
    }
  }
  for (Index row = groups * kWidth; row < rows; ++row) {
    for (Index c = 0; c < columns; ++c) {
      to[row * columns + c] = static_cast<T>(from[groups * group_stride + c][row % kWidth]);
    }
  }
}

}  // namespace
}  // namespace rs::RS_ISA
