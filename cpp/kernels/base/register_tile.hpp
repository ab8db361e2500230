// The GEMM-style inner loops that every dense fold and every composition shares.
//
// A Fold has `outputs` accumulators per pair and `rows` rows in its register tile (6 for a short
// step). `start()` is the neutral value, `step(sums, x, y)` takes in one feature, and `join(a, b)`
// merges two partial results. A fold that treats features differently has `at(feature)`, which
// gives the one that takes the step.
#pragma once

#include "kernels/base/simd.hpp"

namespace rs::RS_ISA {

constexpr int kPanelVectors = kRegisters == 32 ? 4 : 2;
constexpr Index kPanelBytes = kPanelVectors * kVectorBytes;
// Features summed before a partial result is set aside. Totals must use the same blocks.
constexpr Index kDepthBlock = 256;

template <class Fold>
RS_INLINE auto at_feature(const Fold& fold, Index feature) {
  if constexpr (requires { fold.at(feature); }) {
    return fold.at(feature);
  } else {
    return fold;
  }
}

template <int Rows, int Vectors, class T, class Fold>
RS_INLINE void fold_registers(const Fold& fold, const T* x, Index x_stride, const T* y,
                              Index y_stride, Index first, Index depth, T* const* out, Index offset,
                              Index out_stride, bool join) {
  Vec<T> sums[Rows][Vectors][Fold::outputs];
  RS_UNROLL for (auto& row : sums) {
    RS_UNROLL for (auto& pair : row) {
      RS_UNROLL for (auto& sum : pair) sum = splat<T>(fold.start());
    }
  }
  for (Index k = 0; k < depth; ++k, y += y_stride) {
    const auto own = at_feature(fold, first + k);
    Vec<T> ys[Vectors];
    RS_UNROLL for (int v = 0; v < Vectors; ++v) ys[v] = load(y + v * kLanes<T>);
    RS_UNROLL for (int r = 0; r < Rows; ++r) {
      const Vec<T> xs = splat(x[r * x_stride + k]);
      RS_UNROLL for (int v = 0; v < Vectors; ++v) own.step(sums[r][v], xs, ys[v]);
    }
  }
  RS_UNROLL for (int o = 0; o < Fold::outputs; ++o) {
    T* const corner = out[o] + offset;
    RS_UNROLL for (int r = 0; r < Rows; ++r) {
      RS_UNROLL for (int v = 0; v < Vectors; ++v) {
        T* const to = corner + r * out_stride + v * kLanes<T>;
        store(to, join ? fold.join(load(to), sums[r][v][o]) : sums[r][v][o]);
      }
    }
  }
}

// `Rows` rows of x against every panel, for the features [first, first + depth).
template <int Rows, int Vectors, class T, class Fold>
[[gnu::noinline]] void fold_strip(const Fold fold, Matrix<const T> x, Index row, Index first,
                                  Index depth, const T* panels, Index count, T* const* out,
                                  Index out_stride, bool join) {
  constexpr Index panel = kPanelBytes / sizeof(T);
  for (Index start = 0; start < count; start += panel) {
    const Index width = lesser(panel, count - start), offset = row * out_stride + start;
    const T* y = panels + start * x.columns + first * width;
    Index j = 0;
    for (; j + (Vectors - 1) * kLanes<T> < width; j += Vectors * kLanes<T>) {
      fold_registers<Rows, Vectors>(fold, x[row] + first, x.stride, y + j, width, first, depth, out,
                                    offset + j, out_stride, join);
    }
    for (; j < width; j += kLanes<T>) {
      fold_registers<Rows, 1>(fold, x[row] + first, x.stride, y + j, width, first, depth, out,
                              offset + j, out_stride, join);
    }
  }
}

// Folds each row of x with each of `count` packed rows (see base/panels.hpp) into out[output],
// whose rows must have room for `count` rounded up to a whole vector. With `join`, the result is
// merged with what out holds.
template <class T, class Fold>
void fold_tile(const Fold& fold, Matrix<const T> x, const T* panels, Index count, T* const* out,
               Index out_stride, bool join = false) {
  constexpr int vectors = Fold::outputs == 1 ? kPanelVectors : kPanelVectors / 2;
  constexpr int rows = Fold::rows;
  Index first = 0;
  do {
    const Index depth = lesser(kDepthBlock, x.columns - first);
    Index row = 0;
    for (; row + rows <= x.rows; row += rows) {
      fold_strip<rows, vectors>(fold, x, row, first, depth, panels, count, out, out_stride, join);
    }
    for (; row < x.rows; ++row) {
      fold_strip<1, vectors>(fold, x, row, first, depth, panels, count, out, out_stride, join);
    }
    join = true;
  } while ((first += kDepthBlock) < x.columns);
}

}  // namespace rs::RS_ISA
