// A measure's formula in interval arithmetic, on a run of families of pairs.
#pragma once

#include "kernels/engine/formula.hpp"

namespace rs {

// The two ends for each family, or with `step` 0 one vector of each that serves all.
template <class T>
struct IntervalSlot {
  T *least, *greatest;
  Index step;
};

template <class T>
struct BoundKernelsOf {
  // The most that sign * score can be, as rounded by FormulaKernels; infinite wherever a NaN or a
  // failure could arise. Slots and `out` hold whole vectors.
  void (*best_keys)(const Instruction*, int instructions, IntervalSlot<T>* slots, Index count,
                    T sign, T* out);
};

using BoundKernels = FloatKernels<BoundKernelsOf>;

RS_KERNEL_TABLE(BoundKernels, bound_kernels)

}  // namespace rs
