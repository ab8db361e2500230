// exp, log and pow on vectors of floats or doubles, good to a few units in the last place.
#pragma once

#include "kernels/base/simd.hpp"

namespace rs::RS_ISA {

template <class T>
struct FloatLayout {
  static constexpr bool single = sizeof(T) == 4;
  static constexpr int mantissa_bits = single ? 23 : 52, bias = single ? 127 : 1023;
  // ln 2 in two parts; whole multiples of the first are exact.
  static constexpr T ln2_high = single ? 0.693359375 : 6.93147180369123816490e-01;
  static constexpr T ln2_low = single ? -2.12194440e-4 : 1.90821492927058770002e-10;
  // Adding this rounds to a whole number, which lands in the low bits.
  static constexpr T rounder = static_cast<T>(Index{3} << (mantissa_bits - 1));
};

template <class V>
RS_INLINE V exp(V x) {
  using T = Element<V>;
  using F = FloatLayout<T>;
  // The order of the operands lets a NaN through.
  x = min(splat<T>(F::single ? 89 : 710), max(splat<T>(F::single ? -105 : -746), x));
  const V shifted = fma(x, splat<T>(1.4426950408889634), splat(F::rounder));
  const V n = shifted - F::rounder;
  const V r = fma(n, splat(-F::ln2_low), fma(n, splat(-F::ln2_high), x));

  constexpr double inverse_factorial[] = {1.0,
                                          1.0,
                                          1.0 / 2,
                                          1.0 / 6,
                                          1.0 / 24,
                                          1.0 / 120,
                                          1.0 / 720,
                                          1.0 / 5040,
                                          1.0 / 40320,
                                          1.0 / 362880,
                                          1.0 / 3628800,
                                          1.0 / 39916800,
                                          1.0 / 479001600};
  constexpr int degree = F::single ? 7 : 12;
  V series = splat<T>(inverse_factorial[degree]);
  RS_UNROLL for (int i = degree - 1; i >= 0; --i) {
    series = fma(series, r, splat<T>(inverse_factorial[i]));
  }
#ifdef __AVX512F__
  if constexpr (F::single) return _mm512_scalef_ps(series, n);
  if constexpr (!F::single) return _mm512_scalef_pd(series, n);
#else
  // 2^n in two factors, so that subnormal results and overflow come out right.
  using Bits = Vec<std::make_unsigned_t<IntegerLike<T>>>;
  const Bits twice_biased = (Bits)shifted - (Bits)splat(F::rounder) + 2 * F::bias;
  const Bits half = twice_biased >> 1;
  return series * (V)(half << F::mantissa_bits) * (V)((twice_biased - half) << F::mantissa_bits);
#endif
}

// log(x / 2^shift), for an x that is positive, finite and not subnormal.
template <class V>
RS_INLINE V log_of_normal(V x, V shift = V{}) {
  using T = Element<V>;
  using F = FloatLayout<T>;
  using Bits = Vec<std::make_unsigned_t<IntegerLike<T>>>;
  // x = m * 2^n with m in [sqrt(1/2), sqrt(2)).
  const Bits bits = (Bits)x;
  const Bits one = (Bits)splat<T>(1);
  const Bits biased = (bits + (one - (Bits)splat<T>(0.7071067811865476))) >> F::mantissa_bits;
  const V m = (V)(bits + one - (biased << F::mantissa_bits));
  const V n = (V)(biased + (Bits)splat(F::rounder)) - (F::rounder + F::bias) - shift;

  // log m = 2 atanh(s)
  const V s = (m - 1) / (m + 1), s2 = s * s;
  constexpr int terms = F::single ? 4 : 10;
  V series = splat<T>(2.0 / (2 * terms + 1));
  RS_UNROLL for (int i = terms - 1; i >= 0; --i) {
    series = fma(series, s2, splat<T>(2.0 / (2 * i + 1)));
  }
  return fma(n, splat(F::ln2_high), fma(s, series, n * F::ln2_low));
}

template <class V>
RS_INLINE V log(V x) {
  using T = Element<V>;
  const auto subnormal = x < static_cast<T>(sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022);
  const V result =
      log_of_normal(subnormal ? x * static_cast<T>(0x1p60) : x, subnormal ? splat<T>(60) : V{});
  const V special = x == 0 ? splat(-kInfinity<T>) : x < 0 ? splat<T>(__builtin_nan("")) : x;
  return ((x > 0) & (x < kInfinity<T>)) ? result : special;
}

// For x >= 0 and p other than 0.
template <class V>
RS_INLINE V pow(V x, V p) {
  return exp(p * log(x));
}

}  // namespace rs::RS_ISA
