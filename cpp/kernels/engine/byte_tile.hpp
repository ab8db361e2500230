// The register tile for sums over bytes, which narrow rows and the codes of float rows share.
//
// Rows are cut into words of eight bytes. A vector holds the same word of several rows, and meets
// one word of a query. A pair's sum grows in the two 32-bit halves of its lane.
#pragma once

#include "base/extensions.hpp"
#include "kernels/base/register_tile.hpp"

namespace rs::RS_ISA {

using Word = std::uint64_t;
using Words = Vec<Word>;
using Bytes = Vec<std::uint8_t>;
using Shorts = Vec<std::int16_t>;
using Sums = Vec<std::int32_t>;

constexpr Index kPanelRows = kPanelBytes / sizeof(Word);

#ifdef __x86_64__
using Integers = Vec<long long>;

// Σ|x - y| of unsigned bytes.
RS_INLINE Sums byte_gaps(Bytes x, Bytes y) {
  return (Sums)RS_INTRINSIC(sad, epu8)((Integers)x, (Integers)y);
}
// The sums of two adjacent products.
RS_INLINE Sums short_products(Shorts x, Shorts y) {
  return (Sums)RS_INTRINSIC(madd, epi16)((Integers)x, (Integers)y);
}
// The same, of signed bytes x and of bytes y below 128.
RS_INLINE Shorts byte_products(Bytes x, Bytes y) {
  return (Shorts)RS_INTRINSIC(maddubs, epi16)((Integers)y, (Integers)x);
}
#else
RS_INLINE Sums byte_gaps(Bytes x, Bytes y) { return (Sums)vpaddlq_u16(vpaddlq_u8(vabdq_u8(x, y))); }
RS_INLINE Sums short_products(Shorts x, Shorts y) {
  return vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
}
RS_INLINE Shorts byte_products(Bytes x, Bytes y) {
  const auto a = (int8x16_t)x, b = (int8x16_t)y;
  return vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b));
}
#endif

// A step takes in `words` words of a pair, and has `rows` queries in its register tile.

// Σ|x - y| of unsigned bytes.
struct ByteGaps {
  static constexpr int words = 1, rows = 6;
  RS_INLINE static Sums step(Sums sums, const Words* x, const Words* y) {
    return sums + byte_gaps((Bytes)*x, (Bytes)*y);
  }
};

// Σxy of 16-bit numbers, four to a word.
struct ShortProducts {
  static constexpr int words = 1, rows = 6;
  RS_INLINE static Sums step(Sums sums, const Words* x, const Words* y) {
    return sums + short_products((Shorts)*x, (Shorts)*y);
  }
};

// Σxy of x from -64 to 63 and y from 0 to 127. Four such products fit in 16 bits.
struct SevenBitProducts {
  static constexpr int words = 2, rows = kRegisters == 32 ? 4 : 3;
  RS_INLINE static Sums step(Sums sums, const Words* x, const Words* y) {
    const Shorts both =
        byte_products((Bytes)x[0], (Bytes)y[0]) + byte_products((Bytes)x[1], (Bytes)y[1]);
    return sums + short_products(both, splat<std::int16_t>(1));
  }
};

// Σxy of signed bytes x and unsigned bytes y, only where `has_byte_products()`.
#ifdef __AVX512F__
struct ByteProducts {
  static constexpr int words = 1, rows = 6;
  RS_INLINE static Sums step(Sums sums, const Words* x, const Words* y) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(*y), "v"(*x));
    return sums;
  }
};
RS_INLINE bool has_byte_products() { return has_avx512_vnni(); }
#else
using ByteProducts = ShortProducts;
RS_INLINE constexpr bool has_byte_products() { return false; }
#endif

// Of two vectors, the halves of each lane are added by shuffles that stay within 16 bytes.
// `pack_panel` orders the rows so that their sums then come out in order.
template <int Half>
constexpr int half_lane(int lane) {
  return (lane & 2 ? kLanes<float> : 0) + (lane & ~3) + 2 * (lane & 1) + Half;
}
RS_INLINE Sums join_halves(Sums a, Sums b) {
  return (Sums)shuffle<half_lane<0>>((Vec<float>)a, (Vec<float>)b) +
         (Sums)shuffle<half_lane<1>>((Vec<float>)a, (Vec<float>)b);
}

// Interleaves kPanelRows rows, which must be readable up to a whole vector.
RS_INLINE void pack_panel(Matrix<const Word> rows, Word* panel) {
  constexpr int lanes = kLanes<Word>;
  for (int v = 0; v < kPanelVectors; ++v) {
    for (Index k = 0; k < rows.columns; k += lanes) {
      Words square[lanes];
      RS_UNROLL for (int lane = 0; lane < lanes; ++lane) {
        square[lane] =
            load(rows[(v & ~1) * lanes + (v & 1) * 2 + (lane & ~1) * 2 + (lane & 1)] + k);
      }
      transpose(square);
      RS_UNROLL for (int c = 0; c < lanes; ++c) {
        if (k + c < rows.columns) store(panel + (k + c) * kPanelRows + v * lanes, square[c]);
      }
    }
  }
}

template <class Step, int Rows, class Finish>
[[gnu::noinline]] void sum_strip(Matrix<const Word> x, Index row, const Word* y, Index count,
                                 const Finish finish) {
  for (Index first = 0; first < count; first += kPanelRows) {
    Sums sums[Rows][kPanelVectors];
    RS_UNROLL for (auto& own : sums) { RS_UNROLL for (Sums& sum : own) sum = Sums{}; }
    const Word *from = x[row], *const end = from + x.columns;
    do {
      Words ys[kPanelVectors][Step::words];
      RS_UNROLL for (int w = 0; w < Step::words; ++w, y += kPanelRows) {
        RS_UNROLL for (int v = 0; v < kPanelVectors; ++v) ys[v][w] = load(y + v * kLanes<Word>);
      }
      RS_UNROLL for (int r = 0; r < Rows; ++r) {
        Words xs[Step::words];
        RS_UNROLL for (int w = 0; w < Step::words; ++w) xs[w] = splat(from[r * x.stride + w]);
        RS_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
          sums[r][v] = Step::step(sums[r][v], xs, ys[v]);
        }
      }
    } while ((from += Step::words) < end);
    RS_UNROLL for (int r = 0; r < Rows; ++r) {
      RS_UNROLL for (int v = 0; v < kPanelVectors; v += 2) {
        finish(row + r, first + v * kLanes<Word>, join_halves(sums[r][v], sums[r][v + 1]));
      }
    }
  }
}

// Sums each row of x with `count` packed rows and the rest of their last panel. Calls
// finish(row, first, sums) with the sums of a vector of packed rows, while they are in a register.
template <class Step, class Finish>
RS_INLINE void sum_tile(Matrix<const Word> x, const Word* panels, Index count, Finish finish) {
  Index row = 0;
  for (; row + Step::rows <= x.rows; row += Step::rows) {
    sum_strip<Step, Step::rows>(x, row, panels, count, finish);
  }
  for (; row < x.rows; ++row) sum_strip<Step, 1>(x, row, panels, count, finish);
}

// The sums of four adjacent products of any bytes, taken as 16-bit numbers.
template <bool Signed>
RS_INLINE Sums exact_products(Bytes x, Bytes y) {
  using Unsigned = Vec<std::uint16_t>;
  const auto even = [](Bytes v) {
    return Signed ? (Shorts)((Unsigned)v << 8) >> 8 : (Shorts)v & 0xff;
  };
  const auto odd = [](Bytes v) { return Signed ? (Shorts)v >> 8 : (Shorts)((Unsigned)v >> 8); };
  return short_products(even(x), even(y)) + short_products(odd(x), odd(y));
}

// With u each byte of the row XOR `zero`, writes u - less as bytes or as 16-bit numbers, in whole
// vectors. Returns the weighted sum of Σu and Σu².
template <bool Wide>
RS_INLINE int stage_bytes(const std::uint8_t* row, Index count, std::uint8_t zero,
                          std::uint8_t less, int sum_weight, int squares_weight, Word* to) {
  Sums sum{}, squares{};
  const auto take = [&](Bytes values) __attribute__((always_inline)) {
    const Bytes u = values ^ zero;
    sum += byte_gaps(u, Bytes{});
    if (squares_weight) squares += exact_products<false>(u, u);
    if constexpr (Wide) {
      const auto wide = __builtin_convertvector(u, Vec<std::int16_t, kVectorBytes>) - less;
      __builtin_memcpy(to, &wide, sizeof wide);
    } else {
      store(to, (Words)(u - less));
    }
    to += kLanes<Word> << Wide;
  };
  Index k = 0;
  for (; k + kVectorBytes <= count; k += kVectorBytes) take(load(row + k));
  if (k < count) take(load_first(row + k, count - k, zero));
  return sum_lanes(sum * sum_weight + squares * squares_weight);
}

}  // namespace rs::RS_ISA
