// Rows of floats or doubles into the lanes of vectors of either, and back.
//
// A group is as many rows as a vector has lanes. In lanes, column c of group g is the vector at
// g * group_stride + c, so that one instruction works on that column in all the group's rows.
#pragma once

#include "kernels/base/simd.hpp"

namespace rs::RS_ISA {
namespace {

// Up to this width, adjacent rows are sorted into columns by shuffles. Wider ones go in pieces of
// 16 bytes, since shuffles within such a piece are the cheapest.
constexpr int kMostShuffledColumns = 3;
template <class V>
constexpr int kPiece = 16 / sizeof(Element<V>);

// A matrix whose rows and columns may be any number of elements apart.
template <class T>
struct Strided {
  T* data;
  Index rows, columns, row_stride, column_stride;
};

template <class V, class Given>
RS_INLINE V converted(Given given) {
  // GCC 12 would widen each half apart.
#if defined(__AVX512F__)
  if constexpr (sizeof given < sizeof(V)) return _mm512_cvtps_pd(given);
#elif defined(__AVX2__)
  if constexpr (sizeof given < sizeof(V)) return _mm256_cvtps_pd(given);
#endif
  return __builtin_convertvector(given, V);
}

template <class V, class T>
RS_INLINE V load_as(const T* from) {
  return converted<V>(load<T, kLanes<Element<V>>>(from));
}

template <class T, class V>
RS_INLINE Vec<T, kLanes<Element<V>>> in_type(V v) {
  return __builtin_convertvector(v, Vec<T, kLanes<Element<V>>>);
}

template <int First, class X, int... Lane>
RS_INLINE auto lanes_from(X a, X b, std::integer_sequence<int, Lane...>) {
  return __builtin_shufflevector(a, b, (First + Lane)...);
}

// `Lanes` elements, in pieces that are `stride` apart.
template <int Lanes, int Piece, class T>
RS_INLINE Vec<T, Lanes> load_pieces(const T* from, Index stride) {
  if constexpr (Lanes == Piece) {
    return load<T, Piece>(from);
  } else {
    return lanes_from<0>(load_pieces<Lanes / 2, Piece>(from, stride),
                         load_pieces<Lanes / 2, Piece>(from + Lanes / 2 / Piece * stride, stride),
                         std::make_integer_sequence<int, Lanes>{});
  }
}

template <int Piece, class X>
RS_INLINE void store_pieces(Element<X>* to, Index stride, X x) {
  constexpr int half = sizeof(X) / sizeof(Element<X>) / 2;
  if constexpr (2 * half == Piece) {
    store(to, x);
  } else {
    constexpr std::make_integer_sequence<int, half> lanes;
    store_pieces<Piece>(to, stride, lanes_from<0>(x, x, lanes));
    store_pieces<Piece>(to + half / Piece * stride, stride, lanes_from<half>(x, x, lanes));
  }
}

template <class V, bool Upper>
constexpr int zipped_lane(int lane) {
  const int within = lane % kPiece<V>;
  return lane - within + Upper * kPiece<V> / 2 + within / 2 + within % 2 * kLanes<Element<V>>;
}

// Transposes the square that each piece forms across these vectors.
template <class V, int Piece>
RS_INLINE void transpose_pieces(V (&vectors)[Piece]) {
  RS_UNROLL for (int round = 1; round < Piece; round *= 2) {
    V zipped[Piece];
    RS_UNROLL for (int i = 0; i < Piece / 2; ++i) {
      zipped[2 * i] = shuffle<zipped_lane<V, false>>(vectors[i], vectors[i + Piece / 2]);
      zipped[2 * i + 1] = shuffle<zipped_lane<V, true>>(vectors[i], vectors[i + Piece / 2]);
    }
    RS_UNROLL for (int i = 0; i < Piece; ++i) vectors[i] = zipped[i];
  }
}

// Where a lane of result `Out` comes from, counting through all `Columns` vectors of a group.
template <int Width, int Columns, bool ToLanes, int Out>
constexpr int origin_of(int lane) {
  if (ToLanes) return lane * Columns + Out;
  const int cell = Out * Width + lane;
  return cell % Columns * Width + cell / Columns;
}

// One shuffle of a chain, which starts from vector 0 and takes what it needs of vector `Next`.
template <int Width, auto origin, int Next>
constexpr int chained_lane(int lane) {
  const int vector = origin(lane) / Width, within = origin(lane) % Width;
  if (vector == Next) return Width + within;
  return Next == 1 && vector == 0 ? within : lane;
}

template <auto origin, int Next = 1, class V, int Columns>
RS_INLINE V collect(const V (&vectors)[Columns], V so_far) {
  if constexpr (Next == Columns) {
    return so_far;
  } else {
    const V more = shuffle<chained_lane<kLanes<Element<V>>, origin, Next>>(so_far, vectors[Next]);
    return collect<origin, Next + 1>(vectors, more);
  }
}

template <bool ToLanes, class V, int Columns, int... Out>
RS_INLINE void rearrange(V (&vectors)[Columns], std::integer_sequence<int, Out...>) {
  const V results[] = {
      collect<origin_of<kLanes<Element<V>>, Columns, ToLanes, Out>>(vectors, vectors[0])...};
  ((vectors[Out] = results[Out]), ...);
}

// Calls body with a compile-time `columns`, which is at most kMostShuffledColumns.
template <int Columns = 1, class Body>
RS_INLINE void with_columns(Index columns, Body body) {
  if (columns == Columns) return body(std::make_integer_sequence<int, Columns>{});
  if constexpr (Columns < kMostShuffledColumns) with_columns<Columns + 1>(columns, body);
}

// The lanes past the last row repeat it.
template <class T, class V>
void rows_to_lanes(Strided<const T> from, V* to, Index group_stride) {
  const auto [data, rows, columns, row_stride, column_stride] = from;
  constexpr int width = kLanes<Element<V>>, piece = kPiece<V>;
  Index groups = rows / width;
  if (row_stride == 1) {
    for (Index c = 0; c < columns; ++c) {
      for (Index g = 0; g < groups; ++g) {
        to[g * group_stride + c] = load_as<V>(data + c * column_stride + g * width);
      }
    }
  } else if (column_stride == 1 && row_stride == columns && columns <= kMostShuffledColumns) {
    with_columns(columns, [=, cells = data](auto numbers) {
      constexpr int count = numbers.size();
      for (Index g = 0; g < groups; ++g) {
        V vectors[count];
        RS_UNROLL for (int c = 0; c < count; ++c) {
          vectors[c] = load_as<V>(cells + (g * count + c) * width);
        }
        rearrange<true>(vectors, numbers);
        RS_UNROLL for (int c = 0; c < count; ++c) to[g * group_stride + c] = vectors[c];
      }
    });
  } else if (column_stride == 1 && columns >= piece) {
    for (Index g = 0; g < groups; ++g) {
      for (Index next = 0; next < columns; next += piece) {
        // The last square overlaps the one before it.
        const Index c = lesser(next, columns - piece);
        V square[piece];
        RS_UNROLL for (Index r = 0; r < piece; ++r) {
          const T* first = data + (g * width + r) * row_stride + c;
          square[r] = converted<V>(load_pieces<width, piece>(first, piece * row_stride));
        }
        transpose_pieces(square);
        RS_UNROLL for (Index i = 0; i < piece; ++i) to[g * group_stride + c + i] = square[i];
      }
    }
  } else {
    groups = 0;
  }
  for (Index g = groups; g * width < rows; ++g) {
    for (Index c = 0; c < columns; ++c) {
      V column{};
      RS_UNROLL for (Index r = 0; r < width; ++r) {
        column[r] = data[lesser(g * width + r, rows - 1) * row_stride + c * column_stride];
      }
      to[g * group_stride + c] = column;
    }
  }
}

// The rows of `to` are adjacent.
template <class T, class V>
void lanes_to_rows(const V* from, Index group_stride, T* to, Index rows, Index columns) {
  constexpr int width = kLanes<Element<V>>, piece = kPiece<V>;
  const Index groups = rows / width;
  if (columns <= kMostShuffledColumns) {
    with_columns(columns, [=](auto numbers) {
      constexpr int count = numbers.size();
      for (Index g = 0; g < groups; ++g) {
        V vectors[count];
        RS_UNROLL for (int c = 0; c < count; ++c) vectors[c] = from[g * group_stride + c];
        rearrange<false>(vectors, numbers);
        RS_UNROLL for (int c = 0; c < count; ++c) {
          store(to + (g * count + c) * width, in_type<T>(vectors[c]));
        }
      }
    });
  } else {
    for (Index g = 0; g < groups; ++g) {
      for (Index next = 0; next < columns; next += piece) {
        const Index c = lesser(next, columns - piece);
        V square[piece];
        RS_UNROLL for (Index i = 0; i < piece; ++i) square[i] = from[g * group_stride + c + i];
        transpose_pieces(square);
        RS_UNROLL for (Index r = 0; r < piece; ++r) {
          store_pieces<piece>(to + (g * width + r) * columns + c, piece * columns,
                              in_type<T>(square[r]));
        }
      }
    }
  }
  for (Index row = groups * width; row < rows; ++row) {
    for (Index c = 0; c < columns; ++c) {
      to[row * columns + c] = static_cast<T>(from[groups * group_stride + c][row % width]);
    }
  }
}

}  // namespace
}  // namespace rs::RS_ISA
