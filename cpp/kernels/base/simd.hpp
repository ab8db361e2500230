// Vectors of the width that the current instruction set has. For kernel sources only.
#pragma once

#include <type_traits>
#include <utility>

#include "base/views.hpp"

#ifdef __x86_64__
// GCC 12 takes the deliberately undefined vectors in its own header for uninitialised ones.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define RS_UNROLL _Pragma("GCC unroll 64")

namespace rs::RS_ISA {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64, kRegisters = 32;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32, kRegisters = 16;
#elif defined(__aarch64__)
constexpr int kVectorBytes = 16, kRegisters = 32;
#else
constexpr int kVectorBytes = 16, kRegisters = 16;
#endif

template <class T>
constexpr int kLanes = kVectorBytes / sizeof(T);

template <class T, int Lanes>
struct VectorOf {
  typedef T type __attribute__((vector_size(Lanes * sizeof(T))));
};
template <class T, int Lanes = kLanes<T>>
using Vec = typename VectorOf<T, Lanes>::type;

template <class V>
using Element = std::remove_cvref_t<decltype(V{}[0])>;

// The signed integer as wide as a float or a double.
template <class T>
using IntegerLike = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

template <class T>
constexpr T kInfinity = static_cast<T>(__builtin_inf());

template <class T, int Lanes = kLanes<T>>
RS_INLINE Vec<T, Lanes> load(const T* from) {
  Vec<T, Lanes> v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}

template <class V>
RS_INLINE void store(Element<V>* to, V v) {
  __builtin_memcpy(to, &v, sizeof v);
}

template <class T>
RS_INLINE Vec<T> splat(T value) {
  return value - Vec<T>{};
}

template <class T>
RS_INLINE Vec<T> lane_numbers() {
  Vec<T> v{};
  RS_UNROLL for (int lane = 0; lane < kLanes<T>; ++lane) v[lane] = static_cast<T>(lane);
  return v;
}

// The first `count` lanes (0 to all) from memory, and `fill` in the others.
template <class T>
RS_INLINE Vec<T> load_first(const T* from, Index count, T fill = T{}) {
#ifdef __AVX512F__
  const __mmask64 bytes = _bzhi_u64(~0ull, static_cast<unsigned>(count * sizeof(T)));
  return (Vec<T>)_mm512_mask_loadu_epi8((__m512i)splat(fill), bytes, from);
#else
  if (count == kLanes<T>) return load(from);
  Vec<T> v = splat(fill);
  RS_UNROLL for (int lane = 0; lane < kLanes<T>; ++lane) {
    if (lane < count) v[lane] = from[lane];
  }
  return v;
#endif
}

template <class V>
RS_INLINE void store_first(Element<V>* to, V v, Index count) {
#ifdef __AVX512F__
  _mm512_mask_storeu_epi8(to, _bzhi_u64(~0ull, static_cast<unsigned>(count * sizeof *to)),
                          (__m512i)v);
#else
  if (count == kLanes<Element<V>>) return store(to, v);
  RS_UNROLL for (int lane = 0; lane < kLanes<Element<V>>; ++lane) {
    if (lane < count) to[lane] = v[lane];
  }
#endif
}

// The x86 intrinsic `op` for a full vector of floats (ps) or doubles (pd).
#if defined(__AVX512F__)
#define RS_INTRINSIC(op, type) _mm512_##op##_##type
#elif defined(__AVX2__)
#define RS_INTRINSIC(op, type) _mm256_##op##_##type
#elif defined(__x86_64__)
#define RS_INTRINSIC(op, type) _mm_##op##_##type
#endif

template <class V>
constexpr bool kIsFloats = std::is_same_v<V, Vec<float>>;
template <class V>
constexpr bool kIsDoubles = std::is_same_v<V, Vec<double>>;

// min, max, abs and fma take scalars too. With a NaN, min and max may give either operand.
template <class V>
RS_INLINE V min(V a, V b) {
#ifdef __aarch64__
  if constexpr (kIsFloats<V>) return vminq_f32(a, b);
  if constexpr (kIsDoubles<V>) return vminq_f64(a, b);
#else
  if constexpr (kIsFloats<V>) return RS_INTRINSIC(min, ps)(a, b);
  if constexpr (kIsDoubles<V>) return RS_INTRINSIC(min, pd)(a, b);
#endif
  return a < b ? a : b;
}

template <class V>
RS_INLINE V max(V a, V b) {
#ifdef __aarch64__
  if constexpr (kIsFloats<V>) return vmaxq_f32(a, b);
  if constexpr (kIsDoubles<V>) return vmaxq_f64(a, b);
#else
  if constexpr (kIsFloats<V>) return RS_INTRINSIC(max, ps)(a, b);
  if constexpr (kIsDoubles<V>) return RS_INTRINSIC(max, pd)(a, b);
#endif
  return a > b ? a : b;
}

template <class V>
RS_INLINE V abs(V v) {
  if constexpr (std::is_arithmetic_v<V>) {
    return static_cast<V>(__builtin_fabs(v));
  } else {
    using Bits = Vec<IntegerLike<Element<V>>>;
    return (V)((Bits)v & ~(Bits)(-V{}));
  }
}

// a * b + c, rounded once where the instruction set can.
template <class V>
RS_INLINE V fma(V a, V b, V c) {
#if defined(__FMA__) || defined(__aarch64__)
  if constexpr (std::is_same_v<V, float>) return __builtin_fmaf(a, b, c);
  if constexpr (std::is_same_v<V, double>) return __builtin_fma(a, b, c);
#endif
#if defined(__FMA__)
  if constexpr (kIsFloats<V>) return RS_INTRINSIC(fmadd, ps)(a, b, c);
  if constexpr (kIsDoubles<V>) return RS_INTRINSIC(fmadd, pd)(a, b, c);
#elif defined(__aarch64__)
  if constexpr (kIsFloats<V>) return vfmaq_f32(c, a, b);
  if constexpr (kIsDoubles<V>) return vfmaq_f64(c, a, b);
#endif
  return a * b + c;
}

template <class V>
RS_INLINE V sqrt(V v) {
#ifdef __aarch64__
  if constexpr (kIsFloats<V>) return vsqrtq_f32(v);
  if constexpr (kIsDoubles<V>) return vsqrtq_f64(v);
#else
  if constexpr (kIsFloats<V>) return RS_INTRINSIC(sqrt, ps)(v);
  if constexpr (kIsDoubles<V>) return RS_INTRINSIC(sqrt, pd)(v);
#endif
}

// Bit i is set where a[i] >= b[i], for floats and doubles.
template <class V>
RS_INLINE unsigned lanes_at_least(V a, V b) {
#if defined(__AVX512F__)
  if constexpr (kIsFloats<V>) return _mm512_cmp_ps_mask(a, b, _CMP_GE_OQ);
  if constexpr (kIsDoubles<V>) return _mm512_cmp_pd_mask(a, b, _CMP_GE_OQ);
#elif defined(__x86_64__)
  if constexpr (kIsFloats<V>) return RS_INTRINSIC(movemask, ps)((V)(a >= b));
  if constexpr (kIsDoubles<V>) return RS_INTRINSIC(movemask, pd)((V)(a >= b));
#else
  if constexpr (kIsFloats<V>) return vaddvq_u32(vcgeq_f32(a, b) & uint32x4_t{1, 2, 4, 8});
  if constexpr (kIsDoubles<V>) return vaddvq_u64(vcgeq_f64(a, b) & uint64x2_t{1, 2});
#endif
}

// Whether any bit of a vector or of a comparison's result is set.
template <class V>
RS_INLINE bool any(V v) {
#if defined(__AVX512F__)
  return _mm512_test_epi64_mask((__m512i)v, (__m512i)v) != 0;
#elif defined(__AVX2__)
  return !_mm256_testz_si256((__m256i)v, (__m256i)v);
#else
  const auto words = (Vec<std::uint64_t>)v;
  return (words[0] | words[1]) != 0;
#endif
}

// Lane i of the result is lane pick(i) of a followed by b.
template <auto pick, class V, int... Lane>
RS_INLINE V shuffle(V a, V b, std::integer_sequence<int, Lane...>) {
  return __builtin_shufflevector(a, b, pick(Lane)...);
}
template <auto pick, class V>
RS_INLINE V shuffle(V a, V b) {
  return shuffle<pick>(a, b, std::make_integer_sequence<int, sizeof(V) / sizeof(Element<V>)>{});
}

template <int Distance>
constexpr int partner_lane(int lane) {
  return lane ^ Distance;
}

// Combines all lanes with `join`, which takes and gives vectors.
template <class V, class Join, int Distance = kLanes<Element<V>> / 2>
RS_INLINE Element<V> reduce(V v, Join join) {
  if constexpr (Distance == 0) {
    return v[0];
  } else {
    return reduce<V, Join, Distance / 2>(join(v, shuffle<partner_lane<Distance>>(v, v)), join);
  }
}

template <class V>
RS_INLINE Element<V> sum_lanes(V v) {
  return reduce(v, [](V a, V b) { return a + b; });
}
template <class V>
RS_INLINE Element<V> min_lanes(V v) {
  return reduce(v, [](V a, V b) { return min(a, b); });
}
template <class V>
RS_INLINE Element<V> max_lanes(V v) {
  return reduce(v, [](V a, V b) { return max(a, b); });
}

template <int Lanes, int Distance, bool Upper>
constexpr int exchanged_lane(int lane) {
  if (Upper) return lane & Distance ? Lanes + lane : lane + Distance;
  return lane & Distance ? Lanes + lane - Distance : lane;
}

// Transposes a square of vectors in registers, by exchanging ever smaller blocks.
template <class V, int Lanes, int Distance = Lanes / 2>
RS_INLINE void transpose(V (&square)[Lanes]) {
  if constexpr (Distance > 0) {
    RS_UNROLL for (int i = 0; i < Lanes; ++i) {
      if (i & Distance) continue;
      const V a = square[i], b = square[i + Distance];
      square[i] = shuffle<exchanged_lane<Lanes, Distance, false>>(a, b);
      square[i + Distance] = shuffle<exchanged_lane<Lanes, Distance, true>>(a, b);
    }
    transpose<V, Lanes, Distance / 2>(square);
  }
}

// square[j][i] = block[i][j] for a block of at most one vector each way, padded with zeros.
template <class T>
RS_INLINE void load_transposed(Matrix<const T> block, Vec<T> (&square)[kLanes<T>]) {
  if (block.rows == kLanes<T> && block.columns == kLanes<T>) {
    RS_UNROLL for (int i = 0; i < kLanes<T>; ++i) square[i] = load(block[i]);
  } else {
    for (int i = 0; i < kLanes<T>; ++i) {
      square[i] = i < block.rows ? load_first(block[i], block.columns) : Vec<T>{};
    }
  }
  transpose(square);
}

}  // namespace rs::RS_ISA
