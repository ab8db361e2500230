#include "kernels/engine/folds.hpp"

#include "kernels/base/register_tile.hpp"
#include "kernels/engine/fold_steps.hpp"

namespace rs::RS_ISA {
namespace {

template <class T>
void tile(FoldSpec spec, Matrix<const T> x, const T* panels, Index count, T* const* out,
          Index out_stride) {
  with_fold(spec, [&](auto fold) { fold_tile(fold, x, panels, count, out, out_stride); });
}

// Σxy, and Σd|d| of the gaps d, which is x's excess less y's.
struct DotAndLean : SumFold {
  static constexpr int outputs = 2, rows = kRegisters == 32 ? 6 : 4;
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    const V gap = x - y;
    sums[0] = fma(x, y, sums[0]);
    sums[1] = fma(gap, abs(gap), sums[1]);
  }
};

// Turns the lean of one row into the two excesses. Returns whether some pair's are too small.
template <class T>
RS_INLINE bool split_lean(T x_squares, const T* y_squares, Index count, const T* dots, T* x_only,
                          T* y_only) {
  constexpr T least_share = sizeof(T) == 4 ? 0x1p-8 : 0x1p-12;
  unsigned cancelled = 0;
  for (Index j = 0; j < count; j += kLanes<T>) {
    const Vec<T> squares = x_squares + load(y_squares + j), lean = load(x_only + j);
    const Vec<T> gaps = squares - 2 * load(dots + j);
    // Equal rows come out exactly.
    const Vec<T> least = abs(gaps) + abs(lean) == 0 ? Vec<T>{} : squares * least_share;
    const Vec<T> x_excess = max((gaps + lean) * T{0.5}, Vec<T>{});
    store(x_only + j, gaps < least ? splat<T>(-1) : x_excess);
    store(y_only + j, max((gaps - lean) * T{0.5}, Vec<T>{}));
    cancelled |= ~lanes_at_least(gaps, least) & ((1u << lesser<Index>(kLanes<T>, count - j)) - 1);
  }
  return cancelled;
}

template <class T>
void vector_parts(Matrix<const T> x, const T* x_squares, const T* panels, const T* y_squares,
                  Index count, T* const* out, Index out_stride) {
  constexpr Index panel = kPanelBytes / sizeof(T), height = VectorParts::rows;
  fold_tile(DotAndLean{}, x, panels, count, out, out_stride);
  T exact[3][height * panel];
  T* const exact_out[] = {exact[0], exact[1], exact[2]};
  for (Index first = 0; first < count; first += panel) {
    const Index width = lesser(panel, count - first);
    for (Index row = 0; row < x.rows; row += height) {
      const Index rows = lesser(height, x.rows - row), corner = row * out_stride + first;
      bool cancelled = false;
      for (Index i = 0, at = corner; i < rows; ++i, at += out_stride) {
        cancelled |= split_lean(x_squares[row + i], y_squares + first, width, out[0] + at,
                                out[1] + at, out[2] + at);
      }
      if (!cancelled) continue;
      // Only the marked pairs change, so that no pair's score depends on its neighbours.
      fold_tile(VectorParts{}, x.band(row, rows), panels + first * x.columns, width, exact_out,
                panel);
      for (Index i = 0; i < rows; ++i) {
        for (Index j = 0, at = corner + i * out_stride; j < width;
             j += kLanes<T>, at += kLanes<T>) {
          const auto marked = load(out[1] + at) < 0;
          for (int o = 1; o < 3; ++o) {
            store(out[o] + at, marked ? load(exact[o] + i * panel + j) : load(out[o] + at));
          }
        }
      }
    }
  }
}

// Each lane takes one row, so features come in the tile's order. Padding zeros add nothing.
template <class T, class Fold>
void totals_of(Fold fold, Matrix<const T> a, Matrix<const T> b, T* const* out) {
  constexpr int lanes = kLanes<T>;
  for (Index i = 0; i < a.rows; i += lanes) {
    const Index height = lesser<Index>(lanes, a.rows - i);
    Vec<T> totals[Fold::outputs]{}, sums[Fold::outputs]{};
    for (Index j = 0; j < a.columns; j += lanes) {
      const Index width = lesser<Index>(lanes, a.columns - j);
      Vec<T> xs[lanes], ys[lanes];
      if (a.stride == 0 && width == lanes) {
        RS_UNROLL for (int k = 0; k < lanes; ++k) xs[k] = splat(a.data[j + k]);
      } else {
        load_transposed(a.block(i, j, height, width), xs);
      }
      if (a.data == b.data && a.stride == b.stride) {
        RS_UNROLL for (int k = 0; k < lanes; ++k) ys[k] = xs[k];
      } else {
        load_transposed(b.block(i, j, height, width), ys);
      }
      for (int k = 0; k < lanes; ++k) fold.step(sums, xs[k], ys[k]);
      if ((j + lanes) % kDepthBlock != 0 && j + lanes < a.columns) continue;
      for (int o = 0; o < Fold::outputs; ++o) {
        totals[o] = fold.join(totals[o], sums[o]);
        sums[o] = Vec<T>{};
      }
    }
    for (int o = 0; o < Fold::outputs; ++o) store_first(out[o] + i, totals[o], height);
  }
}

template <class T>
void totals(FoldSpec spec, Matrix<const T> a, Matrix<const T> b, T* const* out) {
  with_fold(spec, [&](auto fold) { totals_of(fold, a, b, out); });
}

template <class T, class Fold>
void rowwise_of(Fold fold, Matrix<const T> a, Matrix<const T> b, T* const* out) {
  constexpr int lanes = kLanes<T>, chains = 4;
  if (a.columns < 2 * lanes) return totals_of(fold, a, b, out);
  for (Index i = 0; i < a.rows; ++i) {
    const T *x = a[i], *y = b[i];
    Vec<T> sums[chains][Fold::outputs]{};
    Index j = 0;
    for (; j + chains * lanes <= a.columns; j += chains * lanes) {
      RS_UNROLL for (int c = 0; c < chains; ++c) {
        fold.step(sums[c], load(x + j + c * lanes), load(y + j + c * lanes));
      }
    }
    for (; j < a.columns; j += lanes) {
      const Index width = lesser<Index>(lanes, a.columns - j);
      fold.step(sums[0], load_first(x + j, width), load_first(y + j, width));
    }
    const auto join = [&](Vec<T> p, Vec<T> q) { return fold.join(p, q); };
    RS_UNROLL for (int o = 0; o < Fold::outputs; ++o) {
      out[o][i] = reduce(join(join(sums[0][o], sums[1][o]), join(sums[2][o], sums[3][o])), join);
    }
  }
}

template <class T>
void rowwise(FoldSpec spec, Matrix<const T> a, Matrix<const T> b, T* const* out) {
  with_fold(spec, [&](auto fold) { rowwise_of(fold, a, b, out); });
}

template <class T>
constexpr FoldKernelsOf<T> kernels{tile<T>, vector_parts<T>, totals<T>, rowwise<T>};

}  // namespace

const FoldKernels fold_kernels{kernels<float>, kernels<double>};

}  // namespace rs::RS_ISA
