#include "kernels/engine/folds.hpp"

#include "kernels/base/register_tile.hpp"
#include "kernels/engine/entropy_tile.hpp"
#include "kernels/engine/fold_steps.hpp"
#include "kernels/engine/traced_fold.hpp"

namespace rs::RS_ISA {
namespace {

FoldSpec describe(FoldKind kind, double power) {
  FoldSpec spec{kind, {}, power};
  const auto note = [&](auto fold) {
    spec.traits = {fold.outputs, fold.shared_only, fold.additive, fold.cost};
  };
  kind == FoldKind::traced ? note(SumFold{}) : with_fold(spec, note);
  return spec;
}

// What stands for the tiny sum of a norm, for a row y whose features are `y_stride` apart.
template <class T>
T tiny_norm(FoldSpec spec, T largest, const T* x, const T* y, Index y_stride, Index features) {
  const RelativeGap relative{{}, spec.power, largest};
  T sum = 0;
  with_weights<true>(spec, relative, [&](auto fold) {
    for (Index k = 0; k < features; ++k) at_feature(fold, k).step(&sum, x[k], y[k * y_stride]);
  });
  return relative.negated_root(sum);
}

template <class T>
void rescue_tile(FoldSpec spec, Matrix<const T> x, const T* panels, Index count, T* out,
                 Index out_stride) {
  constexpr Index panel = kPanelBytes / sizeof(T);
  for (Index i = 0; i < x.rows; ++i, out += out_stride) {
    Index j = 0;
    // Most rows have no tiny sum, so they are first passed over in long strides.
    for (; j + 8 * kLanes<T> <= count; j += 8 * kLanes<T>) {
      Vec<T> least = load(out + j);
      RS_UNROLL for (int v = 1; v < 8; ++v) least = min(least, load(out + j + v * kLanes<T>));
      if (lanes_at_least(splat(kTinySum<T>), least)) break;
    }
    for (; j < count; j += kLanes<T>) {
      unsigned tiny = lanes_at_least(splat(kTinySum<T>), load(out + j));
      if (!tiny) [[likely]]
        continue;
      const Index start = j / panel * panel, width = lesser(panel, count - start);
      const T* const y = panels + start * x.columns + (j - start);
      Vec<T> largest{};
      for (Index k = 0; k < x.columns; ++k) {
        LargestGap::step(&largest, splat(x[i][k]), load(y + k * width));
      }
      // Equal rows, the usual cause, keep their 0.
      tiny &=
          ~lanes_at_least(Vec<T>{}, largest) & ((1u << lesser<Index>(kLanes<T>, count - j)) - 1);
      for (; tiny; tiny &= tiny - 1) {
        const int lane = __builtin_ctz(tiny);
        out[j + lane] = tiny_norm(spec, largest[lane], x[i], y + lane, width, x.columns);
      }
    }
  }
}

template <class T>
void tile(FoldSpec spec, Matrix<const T> x, const T* panels, Index count, T* const* out,
          Index out_stride) {
  if (spec.term) return TracedFold<T>(spec).tile(x, panels, count, out[0], out_stride);
  if constexpr (sizeof(T) == sizeof(double)) {
    if (spec.kind == FoldKind::jensen_shannon && !spec.weights && !spec.skips) {
      return entropy_tile(x, panels, count, out[0], out_stride);
    }
  }
  with_weighted_fold<true>(spec,
                           [&](auto fold) { fold_tile(fold, x, panels, count, out, out_stride); });
  if (spec.kind == FoldKind::norm) rescue_tile(spec, x, panels, count, out[0], out_stride);
}

// Σxy, and the lean Σd|d| of the gaps d = x - y, which is x's excess less y's.
struct DotAndLean : SumFold {
  static constexpr int outputs = 2, rows = kRegisters == 32 ? 6 : 4;
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    const V gap = x - y;
    sums[0] = fma(x, y, sums[0]);
    sums[1] = fma(gap, abs(gap), sums[1]);
  }
};

// Turns one row's leans into the two excesses, whose sum is Σx² + Σy² - 2Σxy. Marks with -1 the
// pairs at which that cancels, and returns whether there are any.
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
      for (int k = 0; k < lanes; ++k) at_feature(fold, j + k).step(sums, xs[k], ys[k]);
      if ((j + lanes) % kDepthBlock != 0 && j + lanes < a.columns) continue;
      for (int o = 0; o < Fold::outputs; ++o) {
        totals[o] = fold.join(totals[o], sums[o]);
        sums[o] = Vec<T>{};
      }
    }
    for (int o = 0; o < Fold::outputs; ++o) store_first(out[o] + i, totals[o], height);
  }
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
        const Index at = j + c * lanes;
        across_features<T>(fold, at).step(sums[c], load(x + at), load(y + at));
      }
    }
    for (; j < a.columns; j += lanes) {
      const Index width = lesser<Index>(lanes, a.columns - j);
      across_features<T>(fold, j).step(sums[0], load_first(x + j, width), load_first(y + j, width));
    }
    const auto join = [&](Vec<T> p, Vec<T> q) { return fold.join(p, q); };
    RS_UNROLL for (int o = 0; o < Fold::outputs; ++o) {
      out[o][i] = reduce(join(join(sums[0][o], sums[1][o]), join(sums[2][o], sums[3][o])), join);
    }
  }
}

template <class T>
void rescue_rows(FoldSpec spec, Matrix<const T> a, Matrix<const T> b, T* out) {
  for (Index i = 0; i < a.rows; ++i) {
    if (out[i] > kTinySum<T>) continue;
    T* const largest = out + i;
    rowwise_of(LargestGap{}, a.band(i, 1), b.band(i, 1), &largest);
    if (*largest > 0) out[i] = tiny_norm(spec, *largest, a[i], b[i], 1, a.columns);
  }
}

template <class T>
void totals(FoldSpec spec, Matrix<const T> a, Matrix<const T> b, T* const* out) {
  if (spec.term) return TracedFold<T>(spec).rowwise(a, b, out[0]);
  with_weighted_fold<true>(spec, [&](auto fold) { totals_of(fold, a, b, out); });
  if (spec.kind == FoldKind::norm) rescue_rows(spec, a, b, out[0]);
}

template <class T>
void rowwise(FoldSpec spec, Matrix<const T> a, Matrix<const T> b, T* const* out) {
  if (spec.term) return TracedFold<T>(spec).rowwise(a, b, out[0]);
  with_weighted_fold<true>(spec, [&](auto fold) { rowwise_of(fold, a, b, out); });
  if (spec.kind == FoldKind::norm) rescue_rows(spec, a, b, out[0]);
}

template <class T>
constexpr FoldKernelsOf<T> kernels{describe, tile<T>, vector_parts<T>, totals<T>, rowwise<T>};

}  // namespace

const FoldKernels fold_kernels{kernels<float>, kernels<double>};

}  // namespace rs::RS_ISA
