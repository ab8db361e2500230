// Sums over the features of two dense rows.
#pragma once

#include "base/isa.hpp"
#include "base/views.hpp"
#include "kernels/base/arrays.hpp"

namespace rs {

// Each names a struct of fold_steps.hpp, which says what it sums.
enum class FoldKind : std::uint8_t {
  dot,
  minimum,
  gap,
  norm,
  vector_parts,
  bounded_parts,
  fuzzy_parts
};

constexpr int kMostOutputs = 3;

// What a fold's struct declares, for code that is not compiled for each instruction set.
struct FoldTraits {
  std::uint8_t outputs;
  bool shared_only, additive;
};

struct FoldSpec {
  FoldKind kind;
  FoldTraits traits;
  double power;

  RS_INLINE int outputs() const { return traits.outputs; }
  RS_INLINE bool shared_only() const { return traits.shared_only; }
  RS_INLINE bool additive() const { return traits.additive; }
};

// Each kernel writes out[output][...], which must have room for whole vectors.
template <class T>
struct FoldKernelsOf {
  FoldSpec (*describe)(FoldKind, double power);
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
