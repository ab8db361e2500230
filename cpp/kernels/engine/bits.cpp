#include "kernels/engine/bits.hpp"

#include "base/extensions.hpp"
#include "kernels/base/simd.hpp"

namespace rs::RS_ISA {
namespace {

using Byte = std::uint8_t;
using Word = std::uint64_t;
using Words = Vec<Word>;

RS_INLINE Word word_at(const Byte* bytes, Index left) {
  Word word = 0;
  if (left >= 8) {
    __builtin_memcpy(&word, bytes, 8);
  } else {
    for (Index i = 0; i < left; ++i) word |= Word{bytes[i]} << (8 * i);
  }
  return word;
}

// Transposes each Size x Size square of bits that runs across the vectors.
template <int Size, int Distance = Size / 2>
RS_INLINE void transpose_bits(Words* rows) {
  if constexpr (Distance > 0) {
    constexpr Word low = ~Word{0} / ((Word{1} << Distance) + 1);
#pragma GCC unroll 4
    for (int pair = 0; pair < Size / 2; ++pair) {
      const int i = pair / Distance * 2 * Distance + pair % Distance;
      const Words a = rows[i], b = rows[i + Distance];
      rows[i] = (a & low) | ((b << Distance) & ~low);
      rows[i + Distance] = ((a >> Distance) & low) | (b & ~low);
    }
    transpose_bits<Size, Distance / 2>(rows);
  }
}

void transpose_block(BitRows rows, const std::int32_t* listed, Byte* columns) {
  const Index width = ceil_div(rows.rows, 8);
  const Byte* starts[kBitBlock];
  for (Index row = 0; row < rows.rows; ++row) {
    starts[row] = rows[listed ? listed[row] : row];
    // The rows are read out of order, which the hardware would not see coming.
    for (Index at = 0; at < lesser<Index>(rows.columns + 63, 512); at += 64) {
      __builtin_prefetch(starts[row] + at, 0, 2);
    }
  }
  for (Index start = 0; start < rows.columns; start += kVectorBytes) {
    const Index bytes = lesser<Index>(kVectorBytes, rows.columns - start);
    // The last word may spill zeros into the next column, whose first word is written later.
    for (Index j = (width - 1) / 8 * 8; j >= 0; j -= 8) {
      Words square[64];
      for (int bit = 0; bit < 64; ++bit) {
        const Index byte = j + bit / 8, row = bit % 8 * width + byte;
        const bool exists = byte < width && row < rows.rows;
        square[bit] = exists ? (Words)load_first(starts[row] + start, bytes) : Words{};
      }
      transpose_bits<64>(square);
      Byte* to = columns + start * 8 * width + j;
      for (Index feature = 0; feature < bytes * 8; ++feature, to += width) {
        __builtin_memcpy(to, (const Byte*)&square[feature % 64] + feature / 64 * 8, 8);
      }
    }
  }
}

Index list_features(const Byte* row, Index bytes, std::uint32_t* features) {
  Index size = 0;
  for (Index start = 0; start < bytes; start += 8) {
    Word word = word_at(row + start, bytes - start);
    std::uint32_t* to = features + size;
    size += __builtin_popcountll(word);
    // Writing a fixed number, some of them in vain, costs less than a branch on each bit.
    do {
      RS_UNROLL for (int i = 0; i < kFeatureGroup; ++i, word &= word - 1) {
        *to++ = static_cast<std::uint32_t>(start * 8 + __builtin_ctzll(word | Word{1} << 63));
      }
    } while (word);
  }
  for (Index i = size; i % kFeatureGroup; ++i) features[i] = static_cast<std::uint32_t>(bytes * 8);
  return size;
}

// Adds two inputs to one binary digit and returns the carry.
RS_INLINE Words add_pair(Words& digit, Words a, Words b) {
#ifdef __AVX512F__
  const auto carry = (Words)_mm512_ternarylogic_epi64((__m512i)digit, (__m512i)a, (__m512i)b, 0xE8);
  digit = (Words)_mm512_ternarylogic_epi64((__m512i)digit, (__m512i)a, (__m512i)b, 0x96);
#else
  const Words either = a ^ b, carry = (a & b) | (digit & either);
  digit ^= either;
#endif
  return carry;
}

// Adds 2^(Digit + 1) columns to the digits up to Digit, and returns the carry out of that one.
template <int Digit>
RS_INLINE Words add_columns(Words* digits, const Byte* columns, Index width,
                            const std::uint32_t* features) {
  if constexpr (Digit < 0) {
    return (Words)load(columns + features[0] * width);
  } else {
    const Words a = add_columns<Digit - 1>(digits, columns, width, features);
    const Words b = add_columns<Digit - 1>(digits, columns, width, features + (1 << Digit));
    return add_pair(digits[Digit], a, b);
  }
}

// Takes from each row's number how many of 2^(Digit + 1) features it lacks. Returns the rows whose
// numbers fall below 0.
template <int Digit, int Digits>
RS_INLINE Words take_lacking(Words (&digits)[Digits], const Byte* columns, Index width,
                             const std::uint32_t* features) {
  Words borrow = ~add_columns<Digit>(digits, columns, width, features);
  RS_UNROLL for (int d = Digit + 1; d < Digits; ++d) {
    digits[d] ^= borrow;
    borrow &= digits[d];
  }
  return borrow;
}

// For one vector of rows, one binary digit to a vector: `allowed` less the query's features that
// each row lacks. Returns the rows that lack no more than that, and with Stops as soon as none is
// left.
template <bool Stops, int Digits>
RS_INLINE Words count_down(const Byte* columns, Index width, FeatureList query, Index allowed,
                           Words (&digits)[Digits]) {
  RS_UNROLL for (int d = 0; d < Digits; ++d) digits[d] = splat<Word>(-(allowed >> d & 1));
  // A small allowance is soon spent, and is looked at more often.
  constexpr int top = lesser(Digits / 2, 4), group = 2 << top;
  const auto take_all = [&](Index stride) __attribute__((always_inline)) {
    Words left = ~Words{};
    Index i = 0;
    for (; i + group <= query.size; i += group) {
      left &= ~take_lacking<top>(digits, columns, stride, query.features + i);
      if (Stops && !any(left)) return left;
    }
    for (; i < query.size; i += kFeatureGroup) {
      left &= ~take_lacking<2>(digits, columns, stride, query.features + i);
    }
    return left;
  };
  // A constant stride makes each address a shift.
  return width == kBitBlock / 8 ? take_all(kBitBlock / 8) : take_all(width);
}

template <int Digits, class T>
void count_with(BitBlock block, FeatureList query, T* out) {
  const Index width = ceil_div(block.rows, 8);
  alignas(64) Byte bytes[Digits / 8][kBitBlock];
  for (Index j = 0; j < width; j += kVectorBytes) {
    Words digits[Digits];
    count_down<false>(block.columns + j, width, query, query.size, digits);
    RS_UNROLL for (int b = 0; b < Digits / 8; ++b) {
      transpose_bits<8>(digits + 8 * b);
      RS_UNROLL for (int k = 0; k < 8; ++k) {
        store_first(bytes[b] + k * width + j, (Vec<Byte>)digits[8 * b + k],
                    lesser<Index>(kVectorBytes, width - j));
      }
    }
  }
  for (Index row = 0; row < block.rows; ++row) {
    std::int32_t count = 0;
    RS_UNROLL for (int b = 0; b < Digits / 8; ++b) count |= bytes[b][row] << (8 * b);
    out[row] = static_cast<T>(count);
  }
}

template <int Digits, class T>
Index select_with(BitBlock block, FeatureList query, Index least, Index most, Index first,
                  std::int32_t* rows, T* counts) {
  const Index width = ceil_div(block.rows, 8);
  Index found = 0;
  for (Index j = 0; j < width; j += kVectorBytes) {
    Words digits[Digits];
    const Words enough =
        count_down<true>(block.columns + j, width, query, query.size - least, digits);
    if (!any(enough)) continue;
    Word spilled[Digits][kLanes<Word>];
    RS_UNROLL for (int d = 0; d < Digits; ++d) store(spilled[d], digits[d]);
    const auto marks = (Vec<double>)((enough != 0) & (Vec<Index>)splat(1.0));
    for (unsigned lanes = lanes_at_least(marks, splat(1.0)); lanes; lanes &= lanes - 1) {
      const int lane = __builtin_ctz(lanes);
      for (Word bits = enough[lane]; bits; bits &= bits - 1) {
        const int bit = __builtin_ctzll(bits);
        const Index byte = j + lane * 8 + bit / 8, row = bit % 8 * width + byte;
        if (byte >= width || row >= block.rows) continue;
        if (found == most) return -1;
        Word spare = 0;
        RS_UNROLL for (int d = 0; d < Digits; ++d) spare |= (spilled[d][lane] >> bit & 1) << d;
        rows[found] = static_cast<std::int32_t>(first + row);
        counts[found++] = static_cast<T>(least + static_cast<Index>(spare));
      }
    }
  }
  return found;
}

template <class T>
void count(BitBlock block, FeatureList query, T* out) {
  (query.size < 1 << 8    ? count_with<8, T>
   : query.size < 1 << 16 ? count_with<16, T>
                          : count_with<32, T>)(block, query, out);
}

template <class T>
Index select(BitBlock block, FeatureList query, Index least, Index most, Index first,
             std::int32_t* rows, T* counts) {
  const Index allowed = query.size - least;
  if (allowed < 0) return 0;
  return (allowed < 1 << 4    ? select_with<4, T>
          : allowed < 1 << 6  ? select_with<6, T>
          : allowed < 1 << 8  ? select_with<8, T>
          : allowed < 1 << 12 ? select_with<12, T>
                              : select_with<32, T>)(block, query, least, most, first, rows, counts);
}

#ifdef __AVX512F__
// Only where has_avx512_vpopcntdq().
RS_INLINE Words count_bits(Words words) {
  asm volatile("vpopcntq %0, %0" : "+v"(words));
  return words;
}
#endif

template <class T>
void rowwise(BitRows a, BitRows b, T* out) {
  [[maybe_unused]] const bool by_vectors =
      kVectorBytes == 64 && a.columns >= 64 && has_avx512_vpopcntdq();
  for (Index i = 0; i < a.rows; ++i) {
    const auto shared = [&](Index j, Index left) {
      return __builtin_popcountll(word_at(a[i] + j, left) & word_at(b[i] + j, left));
    };
    Index count = 0, j = 0;
#ifdef __AVX512F__
    if (by_vectors) {
      Words counts{};
      for (; j + 64 <= a.columns; j += 64)
        counts += count_bits((Words)(load(a[i] + j) & load(b[i] + j)));
      count = sum_lanes(counts);
    }
#endif
#pragma GCC unroll 4
    for (; j + 8 <= a.columns; j += 8) count += shared(j, 8);
    out[i] = static_cast<T>(count + shared(j, a.columns - j));
  }
}

template <class T>
constexpr BitKernelsOf<T> kernels{count<T>, select<T>, rowwise<T>};

}  // namespace

const BitKernels bit_kernels{{kernels<float>, kernels<double>}, transpose_block, list_features};

}  // namespace rs::RS_ISA
