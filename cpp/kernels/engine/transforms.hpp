// Transforms of whole rows, each of which depends on its own row alone.
#pragma once

#include "base/isa.hpp"
#include "kernels/base/arrays.hpp"

namespace rs {

// Room for a row's values and their positions, readable a vector past the end.
template <class T>
struct RankScratch {
  T* values;
  std::int32_t* positions;
};

constexpr Index kProjectionPanel = 16;

// A matrix cut into panels of kProjectionPanel columns, the last padded with zeros.
struct Projection {
  const double* panels;
  Index rows, columns;
};

template <class T>
struct TransformKernelsOf {
  // Ranks from 1, with the mean rank for ties.
  void (*rank)(const T* values, Index count, RankScratch<T>, RankScratch<T>, T* out);
  // Both add a row's products in doubles and in the order of its features. So a row's result is
  // the same in any place, batch and layout, which BLAS does not promise.
  void (*project)(Matrix<const T> rows, Projection, T* out);
  void (*project_sparse)(const std::int32_t* indices, const T* values, Index count, Projection,
                         T* out);
};

using TransformKernels = FloatKernels<TransformKernelsOf>;

RS_KERNEL_TABLE(TransformKernels, transform_kernels)

}  // namespace rs
