#include "kernels/engine/narrow.hpp"

#include "kernels/engine/byte_tile.hpp"

namespace rs::RS_ISA {
namespace {

template <class T>
RS_INLINE void widen_halves(const std::uint16_t* from, Index count, T* to) {
  Index k = 0;
#ifdef __F16C__
  for (; k + 8 <= count; k += 8) {
    const Vec<float, 8> floats = _mm256_cvtph_ps((__m128i)load<std::uint16_t, 8>(from + k));
    RS_UNROLL for (int lane = 0; lane < 8; ++lane) to[k + lane] = floats[lane];
  }
#endif
  for (; k < count; ++k) {
    // With its fields in a float's places, it is too small by the difference of the two biases.
    const std::uint32_t bits = (from[k] & 0x8000u) << 16 | (from[k] & 0x7fffu) << 13;
    to[k] = __builtin_bit_cast(float, bits) * 0x1p112f;
  }
}

template <class T>
void widen(NarrowRows from, T* __restrict to) {
  for (Index i = 0; i < from.rows; ++i, to += from.columns) {
    const std::uint8_t* const row = from[i];
    if (from.type == Narrow::float16) {
      widen_halves(reinterpret_cast<const std::uint16_t*>(row), from.columns, to);
    } else {
      const int flip = from.type == Narrow::int8 ? 128 : 0;
      for (Index k = 0; k < from.columns; ++k) to[k] = static_cast<T>((row[k] ^ flip) - flip);
    }
  }
}

template <ByteFold Fold, bool Signed>
RS_INLINE Sums terms(Bytes x, Bytes y) {
  using Values = Vec<std::conditional_t<Signed, std::int8_t, std::uint8_t>>;
  const Bytes zero = splat<std::uint8_t>(Signed ? 128 : 0);
  const auto low = (Bytes)min((Values)x, (Values)y), gap = (Bytes)max((Values)x, (Values)y) - low;
  if constexpr (Fold == ByteFold::dot) return exact_products<Signed>(x, y);
  if constexpr (Fold == ByteFold::squared_gap) return exact_products<false>(gap, gap);
  if constexpr (Fold == ByteFold::absolute_gap) return byte_gaps(x ^ zero, y ^ zero);
  return byte_gaps(low ^ zero, Bytes{}) - byte_gaps(zero, Bytes{});
}

// Four rows at a time, whose lanes are summed together. With `Repeated`, all rows of `a` are one.
template <ByteFold Fold, bool Signed, bool Repeated, class T>
void rowwise_of(NarrowRows a, NarrowRows b, T* out) {
  // So many squares of 255 fit in 31 bits.
  constexpr Index block = 1 << 15, lanes = kVectorBytes;
  const Index rest = a.columns % lanes, whole = a.columns - rest;
  const auto is_rest = (Bytes)(lane_numbers<std::uint8_t>() >= std::uint8_t(lanes - rest));
  const auto last = [&](const std::uint8_t* row) {
    return load(row + a.columns - lanes) & is_rest;
  };
  for (Index i = 0; i < a.rows; i += 4) {
    const std::uint8_t *x[4], *y[4];
    Sums sums[4];
    RS_UNROLL for (int r = 0; r < 4; ++r) {
      const Index row = lesser(i + r, a.rows - 1);
      x[r] = a[Repeated ? 0 : row], y[r] = b[row];
      sums[r] = !rest   ? Sums{}
                : whole ? terms<Fold, Signed>(last(x[r]), last(y[r]))
                        : terms<Fold, Signed>(load_first(x[r], rest), load_first(y[r], rest));
    }
    Vec<double, 4> totals{};
    Index k = 0;
    do {
      for (const Index end = lesser(whole, k + block); k < end; k += lanes) {
        RS_UNROLL for (int r = 0; r < 4; ++r) {
          sums[r] += terms<Fold, Signed>(load(x[r] + k), load(y[r] + k));
        }
      }
      Sums all = join_halves(join_halves(sums[0], sums[1]), join_halves(sums[2], sums[3]));
      if constexpr (lanes > 32) all += shuffle<partner_lane<8 % kLanes<float>>>(all, all);
      if constexpr (lanes > 16) all += shuffle<partner_lane<4 % kLanes<float>>>(all, all);
      totals +=
          __builtin_convertvector(__builtin_shufflevector(all, all, 0, 1, 2, 3), Vec<double, 4>);
      RS_UNROLL for (Sums& sum : sums) sum = Sums{};
    } while (k < whole);
    store(out + i, __builtin_convertvector(totals, Vec<T, 4>));
  }
}

template <bool Signed, class T>
void rowwise_of_type(ByteFold fold, NarrowRows a, NarrowRows b, T* out) {
  switch (fold) {
    case ByteFold::dot:
      if (a.stride == 0) return rowwise_of<ByteFold::dot, Signed, true>(a, b, out);
      return rowwise_of<ByteFold::dot, Signed, false>(a, b, out);
    case ByteFold::minimum:
      return rowwise_of<ByteFold::minimum, Signed, false>(a, b, out);
    case ByteFold::absolute_gap:
      return rowwise_of<ByteFold::absolute_gap, Signed, false>(a, b, out);
    case ByteFold::squared_gap:
      return rowwise_of<ByteFold::squared_gap, Signed, false>(a, b, out);
  }
}

template <class T>
void rowwise(ByteFold fold, NarrowRows a, NarrowRows b, T* out) {
  (a.type == Narrow::int8 ? rowwise_of_type<true, T> : rowwise_of_type<false, T>)(fold, a, b, out);
}

// A tile sees a value v as the unsigned byte u = v + zero, and sums either Σ|ux - uy| or
// Σ(ux - 128)uy. Each fold is that sum times `factor`, plus a term for each row, over 2^shift.
struct Identity {
  int factor, shift;
  // The weights, in the two terms, of Σux, of Σuy, of both rows' Σu², and of the features' number.
  int x_sum, y_sum, squares, features;
};

Identity identity_of(ByteFold fold, int zero) {
  switch (fold) {
    case ByteFold::dot:
      return {1, 0, -zero, 128 - zero, 0, zero * zero};
    case ByteFold::minimum:
      return {-1, 1, 1, 1, 0, -2 * zero};
    case ByteFold::absolute_gap:
      return {1, 0, 0, 0, 0, 0};
    case ByteFold::squared_gap:
      return {-2, 0, 0, -256, 1, 0};
  }
  __builtin_unreachable();
}

// A block of features at a time, which keeps the packed rows in cache and the sums in 32 bits.
template <class Step, bool Wide, class T>
void tile_of(ByteFold fold, NarrowRows x, NarrowRows y, T* out, Index out_stride, Word* panels) {
  constexpr Index per_word = Wide ? 4 : 8, block = kByteTileWords * per_word;
  const std::uint8_t zero = x.type == Narrow::int8 ? 128 : 0;
  const std::uint8_t less = std::is_same_v<Step, ByteGaps> ? 0 : 128;
  const Identity rule = identity_of(fold, zero);
  alignas(64) Word staged[greater<Index>(kPanelRows, Step::rows)][kByteTileWords];
  alignas(64) std::int32_t x_terms[Step::rows], y_terms[kWidestByteTile]{};
  for (Index k = 0; k < x.columns; k += block) {
    const Index depth = lesser(block, x.columns - k), words = ceil_div(depth, per_word);
    for (Index first = 0; first < y.rows; first += kPanelRows) {
      for (Index j = 0; j < kPanelRows; ++j) {
        y_terms[first + j] = stage_bytes<Wide>(y[lesser(first + j, y.rows - 1)] + k, depth, zero, 0,
                                               rule.y_sum, rule.squares, staged[j]);
      }
      pack_panel({staged[0], kPanelRows, words, kByteTileWords}, panels + first * words);
    }
    for (Index first = 0; first < x.rows; first += Step::rows) {
      const Index height = lesser<Index>(Step::rows, x.rows - first);
      for (Index i = 0; i < height; ++i) {
        x_terms[i] = static_cast<int>(depth) * rule.features +
                     stage_bytes<Wide>(x[first + i] + k, depth, zero, less, rule.x_sum,
                                       rule.squares, staged[i]);
      }
      const auto finish = [=, &x_terms, &y_terms](Index i, Index j, Sums sums) {
        if (j >= y.rows) return;
        sums = (sums * rule.factor + x_terms[i] + load(y_terms + j)) >> rule.shift;
        T* const to = out + (first + i) * out_stride + j;
        auto values = __builtin_convertvector(sums, Vec<T, kLanes<std::int32_t>>);
        if (k > 0) values += load<T, kLanes<std::int32_t>>(to);
        store(to, values);
      };
      sum_tile<Step>({staged[0], height, words, kByteTileWords}, panels, y.rows, finish);
    }
  }
}

template <class T>
void tile(ByteFold fold, NarrowRows x, NarrowRows y, T* out, Index out_stride, Word* scratch) {
  if (fold == ByteFold::minimum || fold == ByteFold::absolute_gap) {
    tile_of<ByteGaps, false>(fold, x, y, out, out_stride, scratch);
  } else if (has_byte_products()) {
    tile_of<ByteProducts, false>(fold, x, y, out, out_stride, scratch);
  } else {
    tile_of<ShortProducts, true>(fold, x, y, out, out_stride, scratch);
  }
}

template <class T>
constexpr NarrowKernelsOf<T> kernels{widen<T>, rowwise<T>, tile<T>};

}  // namespace

const NarrowKernels narrow_kernels{kernels<float>, kernels<double>};

}  // namespace rs::RS_ISA
