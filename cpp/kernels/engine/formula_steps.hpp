// What a formula and the bounds on it must do alike.
#pragma once

#include "kernels/base/simd.hpp"

namespace rs::RS_ISA {

// Op::checked fails at `below` or less, and at `above` or more.
template <class T>
struct Allowance {
  RS_INLINE Allowance(double least, double greatest) {
    // A score may carry the noise of its inputs, but the argument of a root has no known scale.
    const T rounding = sizeof(T) == 4 ? 1e-5 : greatest <= 1 ? 1e-9 : 1e-12;
    below = static_cast<T>(least) - rounding;
    // Nothing is at least NaN, so a range without a top admits infinity itself.
    above = greatest == kInfinity<double> ? __builtin_nan("") : static_cast<T>(greatest) + rounding;
  }
  T below, above;
};

template <class V>
RS_INLINE V rounded_to_float(V a) {
  // The volatile keeps the compiler from cancelling the two conversions.
  const volatile auto rounded = __builtin_convertvector(a, Vec<float, kLanes<Element<V>>>);
  return __builtin_convertvector(rounded, V);
}

}  // namespace rs::RS_ISA
