// Small passes over arrays of floats or doubles that several areas share.
#pragma once

#include <type_traits>

#include "base/isa.hpp"
#include "base/views.hpp"

namespace rs {

// `least_peak` is the smallest, over the rows that are not all zero, of a row's greatest magnitude.
// With a NaN or an infinity, `finite` is false and the other fields mean nothing.
struct Survey {
  double least, greatest, least_peak;
  bool finite;
};

template <class T>
struct ArrayKernelsOf {
  // to[j][i] = from[i][j]
  void (*transpose)(Matrix<const T> from, T* to, Index to_stride);
  // The first i with sign * values[i] >= bar, or count.
  Index (*first_at_least)(const T* values, Index count, T sign, T bar);
  Survey (*survey)(Matrix<const T> rows);
  // Each row minus its mean, to adjacent rows of `out`. A constant row gives exact zeros.
  void (*centre)(Matrix<const T> rows, T* out);
};

// The kernels of one area for both floating types.
template <template <class> class Of>
struct FloatKernels {
  Of<float> floats;
  Of<double> doubles;

  template <class T>
  RS_INLINE const Of<T>& of() const {
    if constexpr (std::is_same_v<T, float>) {
      return floats;
    } else {
      return doubles;
    }
  }
};

struct ArrayKernels : FloatKernels<ArrayKernelsOf> {
  Index panel_bytes;
};

RS_KERNEL_TABLE(ArrayKernels, array_kernels)

}  // namespace rs
