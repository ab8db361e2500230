// Dense rows of int8, uint8 or float16, which stay in their own width.
#pragma once

#include "kernels/base/arrays.hpp"

namespace rs {

enum class Narrow : std::uint8_t { int8, uint8, float16 };

struct NarrowRows {
  const std::uint8_t* data;
  // The stride is in bytes.
  Index rows, columns, stride;
  Narrow type;

  RS_INLINE const std::uint8_t* operator[](Index row) const { return data + row * stride; }
  RS_INLINE NarrowRows band(Index row, Index height) const {
    return {(*this)[row], height, columns, stride, type};
  }
};

// The folds that have kernels for bytes.
enum class ByteFold { dot, minimum, absolute_gap, squared_gap };

// The most rows of y in a tile of bytes. Its working space holds their number, rounded up to 32,
// times so many words.
constexpr Index kWidestByteTile = 512, kByteTileWords = 128;

// The sums are taken in whole numbers, so they are exact as far as T holds them. Both sides must
// be bytes of one type.
template <class T>
struct NarrowKernelsOf {
  // To adjacent rows. Values must be finite.
  void (*widen)(NarrowRows from, T* to);
  // Row i of a with row i of b. `out` must have room for a multiple of four.
  void (*rowwise)(ByteFold, NarrowRows a, NarrowRows b, T* out);
  // Every row of x with every row of y. Rows of `out` must have room for two more vectors.
  void (*tile)(ByteFold, NarrowRows x, NarrowRows y, T* out, Index out_stride,
               std::uint64_t* scratch);
};

using NarrowKernels = FloatKernels<NarrowKernelsOf>;

RS_KERNEL_TABLE(NarrowKernels, narrow_kernels)

}  // namespace rs
