// A measure's formula, evaluated one instruction at a time on a run of pairs.
#pragma once

#include "base/isa.hpp"
#include "kernels/base/arrays.hpp"

namespace rs {

// With arguments a, b, c and parameters p, q, r. NaN passes through the arithmetic.
enum class Op {
  copy,
  add,
  subtract,
  multiply,
  divide,
  minimum,
  maximum,
  power,
  sqrt,
  exp,
  log,
  abs,
  gap,              // |a - b|
  less,             // 1 or 0
  equal,            // 1 or 0
  where,            // b where a is not 0, else c
  root,             // a^p of a norm (see fold_steps.hpp)
  fraction,         // p/r + (q/r)(a/b), rounded once if all are whole numbers
  fraction_root,    // sqrt(a/b) of whole numbers, rounded once if it is a fraction
  whole_root,       // sqrt(ab) if that is a whole number, else 0
  ratio,            // pa / (pa + (qb + rc)); 0/0 is 1 if b and c are 0, else 0
  ratio_of_totals,  // the ratio of a, b - a and c - a
  rest,             // 1 - ratio, as (qb + rc) / (pa + (qb + rc))
  rest_of_totals,   // the rest of a, b - a and c - a
  ratio_top,        // the numerator of a ratio of whole numbers, which is 1 if all three are 0
  ratio_bottom,     // its denominator, which is 1 in place of 0
  cosine,           // a / sqrt(bc) in [-1, 1]; 0/0 is 1 if b and c are 0, else 0
  resolve,          // a; where it is NaN, p if b is 0, else q
  clamp,            // a, held in [p, q]
  checked,          // clamp, and a failure if a lies outside by more than rounding
  single,           // a, rounded to a float
};

struct Instruction {
  Op op;
  int target;
  int arguments[3];
  double parameters[3];
};

// One value for each pair, or with `step` 0 one vector that serves every pair.
template <class T>
struct Slot {
  T* data;
  Index step;
};

// The pair at which a `checked` instruction failed, or -1.
struct Failure {
  Index position = -1;
  double value = 0, least = 0, greatest = 0;
};

template <class T>
struct FormulaKernelsOf {
  // The last instruction writes exactly `count` values to `out`; slots hold whole vectors.
  Failure (*evaluate)(const Instruction*, int instructions, Slot<T>* slots, Index count, T* out);
};

using FormulaKernels = FloatKernels<FormulaKernelsOf>;

RS_KERNEL_TABLE(FormulaKernels, formula_kernels)

}  // namespace rs
