#include "kernels/engine/codes.hpp"

#include "kernels/base/elementary.hpp"
#include "kernels/engine/byte_tile.hpp"

namespace rs::RS_ISA {
namespace {

int top_code(CodedGap gap) { return gap == CodedGap::absolute || has_byte_products() ? 255 : 127; }

// With h half the number of codes, Σ(x - y)² is Σx² + (Σy² - 2hΣy) - 2Σ(x - h)y.
template <bool Squared, class T>
bool encode_as(Quantiser<T> by, Matrix<const T> rows, bool are_queries, Matrix<Word> out,
               CodeNotes<T> notes) {
  using V = Vec<T>;
  constexpr int lanes = kLanes<T>;
  constexpr T all_whole = Index{1} << FloatLayout<T>::mantissa_bits;
  const int top = top_code(by.gap), half = Squared ? (top + 1) / 2 : 0;
  V least{};
  for (Index i = 0; i < rows.rows; ++i) {
    auto* const codes = reinterpret_cast<std::uint8_t*>(out[i]);
    V error{}, sum{}, magnitude{};
    const auto take = [&](V x, V low, V scale, Index k) __attribute__((always_inline)) {
      const V exact = (x - low) * scale;
      const V code = (min(max(exact, V{}), splat<T>(top)) + all_whole) - all_whole;
      const V off = exact - code;
      error = Squared ? fma(off, off, error) : error + abs(off);
      sum = Squared ? fma(x, x, sum) : sum + x;
      magnitude += abs(x);
      least = min(least, x);
      const auto whole = __builtin_convertvector(code, Vec<std::int32_t, lanes>);
      const auto shorts = __builtin_convertvector(whole, Vec<std::int16_t, lanes>);
      store(codes + k, __builtin_convertvector(shorts, Vec<std::uint8_t, lanes>));
    };
    Index k = 0;
    for (; k + lanes <= rows.columns; k += lanes) {
      take(load(rows[i] + k), load(by.lows + k), load(by.scales + k), k);
    }
    if (const Index rest = rows.columns - k) {
      take(load_first(rows[i] + k, rest), load_first(by.lows + k, rest),
           load_first(by.scales + k, rest), k);
    }
    notes.terms[i] = stage_bytes<false>(codes, rows.columns, 0, are_queries ? half : 0,
                                        are_queries ? 0 : -2 * half, Squared, out[i]);
    const T total = sum_lanes(error);
    notes.errors[i] = static_cast<float>(Squared ? __builtin_sqrt(total) : total);
    notes.sums[i] = sum_lanes(sum);
    notes.magnitudes[i] = Squared ? notes.sums[i] : sum_lanes(magnitude);
  }
  return min_lanes(least) < 0;
}

template <class T>
bool encode(Quantiser<T> by, Matrix<const T> rows, bool are_queries, Matrix<Word> out,
            CodeNotes<T> notes) {
  const auto run = by.gap == CodedGap::squared ? encode_as<true, T> : encode_as<false, T>;
  return run(by, rows, are_queries, out, notes);
}

void pack(Matrix<const Word> rows, Word* out) {
  for (Index first = 0; first < kCodeBlock; first += kPanelRows) {
    pack_panel(rows.band(first, kPanelRows), out + first * rows.columns);
  }
}

// The comparison is made in the registers, but without a branch, which would often be missed.
template <class Step>
void select_by(CodedRows x, CodedRows y, Index first, Matrix<Candidate> lists, Index* sizes) {
  for (Index top = 0; top < x.words.rows; top += Step::rows) {
    const Index height = lesser<Index>(Step::rows, x.words.rows - top);
    alignas(64) std::int32_t all_gaps[Step::rows][kLongestCodeRun];
    std::uint64_t near[Step::rows][kLongestCodeRun / 64]{};
    const auto compare = [=, &all_gaps, &near](Index i, std::size_t j, Sums gaps) {
      Vec<float> reach = x.reaches[top + i] + load(y.reaches + j);
      if constexpr (!std::is_same_v<Step, ByteGaps>) {
        gaps = x.terms[top + i] + load(y.terms + j) - 2 * gaps;
        reach *= reach;
      }
      store(all_gaps[i] + j, gaps);
      const std::uint64_t lanes = lanes_at_least(reach, __builtin_convertvector(gaps, Vec<float>));
      near[i][j / 64] |= lanes << j % 64;
    };
    sum_tile<Step>(x.words.band(top, height), y.words.data, y.words.rows, compare);
    for (Index i = 0; i < height; ++i) {
      Candidate *const list = lists[top + i], *next = list + sizes[top + i];
      for (Index word = 0; word * 64 < y.words.rows; ++word) {
        for (std::uint64_t left = near[i][word]; left; left &= left - 1) {
          const Index j = word * 64 + __builtin_ctzll(left);
          *next++ = {static_cast<std::int32_t>(first + j), all_gaps[i][j]};
        }
      }
      sizes[top + i] = next - list;
    }
  }
}

void select(CodedGap gap, CodedRows x, CodedRows y, Index first, Matrix<Candidate> lists,
            Index* sizes) {
  if (gap == CodedGap::absolute) return select_by<ByteGaps>(x, y, first, lists, sizes);
  if (has_byte_products()) return select_by<ByteProducts>(x, y, first, lists, sizes);
  select_by<SevenBitProducts>(x, y, first, lists, sizes);
}

}  // namespace

const CodeKernels code_kernels{
    {{encode<float>}, {encode<double>}}, kVectorBytes, top_code, pack, select};

}  // namespace rs::RS_ISA
