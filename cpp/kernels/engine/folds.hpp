// Sums over the features of two dense rows.
#pragma once

#include "base/isa.hpp"
#include "base/views.hpp"
#include "kernels/base/arrays.hpp"

namespace rs {

// dot: Σxy. minimum: Σmin(x, y). gap: Σ|x - y|^power, or the largest gap if the power is infinite.
// vector_parts: Σxy, Σmax(x - y, 0)², Σmax(y - x, 0)².
// fuzzy_parts: Σmin(x, y), Σmin(x, 1 - y), Σmin(1 - x, y).
enum class FoldKind { dot, minimum, gap, vector_parts, fuzzy_parts };

constexpr int kMostOutputs = 3;

struct FoldSpec {
  FoldKind kind;
  double power;

  RS_INLINE int outputs() const { return kind > FoldKind::gap ? kMostOutputs : 1; }
  RS_INLINE bool shared_only() const { return kind < FoldKind::gap; }
};

// Each kernel writes out[output][...], which must have room for whole vectors.
template <class T>
struct FoldKernelsOf {
  // Every row of x with `count` packed rows.
  void (*tile)(FoldSpec, Matrix<const T> x, const T* panels, Index count, T* const* out,
               Index out_stride);
  // The tile of vector_parts in two thirds of the time, given each row's Σx². The two excesses are
  // good to the rounding of those totals, and are summed directly where both are small.
  void (*vector_parts)(Matrix<const T> x, const T* x_squares, const T* panels, const T* y_squares,
                       Index count, T* const* out, Index out_stride);
  // Row i of a with row i of b, rounded exactly as `tile` would.
  void (*totals)(FoldSpec, Matrix<const T> a, Matrix<const T> b, T* const* out);
  // The same sums in a faster order.
  void (*rowwise)(FoldSpec, Matrix<const T> a, Matrix<const T> b, T* const* out);
};

using FoldKernels = FloatKernels<FoldKernelsOf>;

RS_KERNEL_TABLE(FoldKernels, fold_kernels)

}  // namespace rs
