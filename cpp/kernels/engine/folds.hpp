// Sums over the features of two dense rows.
#pragma once

#include "base/isa.hpp"
#include "base/views.hpp"
#include "kernels/base/arrays.hpp"
#include "kernels/engine/formula.hpp"

namespace rs {

// Each names a struct of fold_steps.hpp, which says what it sums; or else a TermProgram.
enum class FoldKind : std::uint8_t {
  dot,
  minimum,
  gap,
  norm,
  vector_parts,
  bounded_parts,
  fuzzy_parts,
  unequal,
  capped_gap,
  canberra,
  jensen_shannon,
  traced
};

constexpr int kMostOutputs = 3;

// What a fold's struct declares, for code that is not compiled for each instruction set.
struct FoldTraits {
  std::uint8_t outputs;
  bool shared_only, additive;
  // The time of a step, in multiply-adds.
  int cost;
};

// The most constants and registers of a term, which the kernels keep on the stack.
constexpr int kMostTermSlots = 96;

// What one feature adds, as a program whose two leaves are its values. It has no `checked`.
struct TermProgram {
  const Instruction* instructions;
  const double* constants;
  int instruction_count, constant_count, registers;
};

// A weight for every feature, followed by a vector of padding. Sparse rows may be too wide for
// that: then only the `listed` features have their own, and the next value serves the others.
struct FeatureWeights {
  const double* values;
  const std::int32_t* features;
  Index listed;

  RS_INLINE double at(Index feature) const {
    if (!features || (feature < listed && features[feature] == feature)) return values[feature];
    Index low = 0;
    for (Index high = listed; low < high;) {
      const Index middle = (low + high) / 2;
      features[middle] < feature ? low = middle + 1 : high = middle;
    }
    return values[low < listed && features[low] == feature ? low : listed];
  }
};

struct FoldSpec {
  FoldKind kind;
  FoldTraits traits;
  double power;
  const TermProgram* term = nullptr;
  // Each feature's term is multiplied by its weight. Only for additive folds.
  const FeatureWeights* weights = nullptr;
  // Features that either row does not know add nothing: NaN if dense, and absent if sparse.
  bool skips = false;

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
