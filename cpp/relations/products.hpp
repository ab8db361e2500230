// The max-T product of two relations, and the closure of a directed one.
#pragma once

#include <algorithm>
#include <cstring>

#include "base/panels.hpp"
#include "kernels/relations/relations.hpp"

namespace rs::relations {

template <class T>
using Transfer = void (*)(const T* from, T* to, Index count);

template <class T>
void copy_values(const T* from, T* to, Index count) {
  std::copy_n(from, count, to);
}

template <class T>
void transfer_rows(Runner& runner, Matrix<const T> from, Matrix<T> to, Transfer<T> transfer) {
  runner.parallel_ranges(from.rows, 2 + from.columns * 0.05 * sizeof(T), [&](Index i, Index end) {
    for (; i < end; ++i) transfer(from[i], to[i], from.columns);
  });
}

// What values pass through on their way into the kernels and out again.
template <class T>
Transfer<T> coding(bool negative) {
  const auto recode = relation_kernels().of<T>().recode;
  return negative && recode ? recode : copy_values<T>;
}

template <class T>
void pack_columns(Runner& runner, Matrix<const T> b, Panels<T>& panels, Transfer<T> transfer) {
  panels.fill(runner, [&](Index first, Matrix<T> panel) {
    for (Index k = 0; k < panel.rows; ++k) transfer(b[k] + first, panel[k], panel.columns);
  });
}

// out = a ∘ b, or with `join` the greater of that and out.
template <class T>
void multiply(Runner& runner, TNorm norm, Matrix<const T> a, const Panels<T>& b, Matrix<T> out,
              bool join) {
  const auto& kernels = relation_kernels().of<T>();
  // Very long rows get low tiles, so that Ctrl-C is still heard.
  const Index height = a.columns > (1 << 16) ? 6 : kProductRows, width = kProductBytes / sizeof(T);
  const Index bands = ceil_div(out.rows, height), tiles = bands * ceil_div(out.columns, width);
  const double nanoseconds = 1.0 * out.rows * ceil_div(out.columns * sizeof(T), 64) *
                             (2 + 0.15 * static_cast<double>(a.columns));
  const Index tile_size = std::min(height, out.rows) * width;
  const Buffer<T> scratch(runner.workers(tiles, nanoseconds) * tile_size);
  runner.parallel_for(tiles, nanoseconds, [&](Index tile, int worker) {
    const Index i = tile % bands * height, j = tile / bands * width;
    const auto block =
        out.block(i, j, std::min(height, out.rows - i), std::min(width, out.columns - j));
    kernels.product(norm, a.band(i, block.rows), b.from(j), block, &scratch[worker * tile_size],
                    join);
  });
}

// out = a ∘ b for so few rows that b is used once: it is packed a small block at a time, in cache.
template <class T>
void multiply_few_rows(Runner& runner, TNorm norm, Matrix<const T> a, Matrix<const T> b,
                       Matrix<T> out, Transfer<T> transfer) {
  constexpr Index kDepth = 16, kWidth = kProductBytes / sizeof(T);
  const Index panel = array_kernels().panel_bytes / sizeof(T);
  const double nanoseconds = 0.1 * sizeof(T) * b.rows * b.columns;
  runner.parallel_for(ceil_div(b.columns, kWidth), nanoseconds, [&](Index strip, int) {
    const Index j = strip * kWidth, count = std::min(kWidth, b.columns - j);
    const Buffer<T> packed(kDepth * kWidth), scratch(a.rows * kWidth);
    for (Index k = 0; k < b.rows; k += kDepth) {
      if (k % (1 << 14) == 0) runner.checkpoint();
      const Index depth = std::min(kDepth, b.rows - k);
      for (Index row = 0; row < depth; ++row) {
        for (Index first = 0; first < count; first += panel) {
          const Index width = std::min(panel, count - first);
          transfer(b[k + row] + j + first, &packed[first * depth + row * width], width);
        }
      }
      relation_kernels().of<T>().product(norm, a.block(0, k, a.rows, depth), packed.data(),
                                         out.block(0, j, a.rows, count), scratch.data(), k > 0);
    }
  });
}

// `negative` says that floats may lie below zero.
template <class T>
void compose(Runner& runner, TNorm norm, bool negative, Matrix<const T> a, Matrix<const T> b,
             Matrix<T> out) {
  constexpr Index kFewRows = 6, kCachedCells = 1 << 17;
  const auto code = coding<T>(negative);
  const bool recoded = code != copy_values<T>;
  runner.stage(0, 0);
  Buffer<T> keys;
  if (recoded) {
    norm = TNorm::recoded_min;
    keys = Buffer<T>(a.rows * a.columns);
    transfer_rows(runner, a, {keys.data(), a.rows, a.columns, a.columns}, code);
    a = {keys.data(), a.rows, a.columns, a.columns};
  }
  if (a.rows <= kFewRows && b.rows * b.columns >= kCachedCells) {
    runner.stage(0, 1);
    multiply_few_rows(runner, norm, a, b, out, code);
  } else {
    Panels<T> panels(b.columns, b.rows);
    pack_columns(runner, b, panels, code);
    runner.stage(0, 1);
    multiply(runner, norm, a, panels, out, false);
  }
  runner.stage(1, 1);
  if (recoded) transfer_rows(runner, out.readonly(), out, code);
}

// Blocked Floyd-Warshall. A round admits the objects of one block as waypoints: it closes the
// block, extends the block's rows by it, and lets every row step into the block and on along those.
template <class T>
void close_directed(Runner& runner, TNorm norm, bool negative, Matrix<const T> s, Matrix<T> out) {
  constexpr Index kBlock = sizeof(T) < 4 ? 256 : 128;
  const Index n = s.rows;
  const auto code = coding<T>(negative);
  if (code != copy_values<T>) norm = TNorm::recoded_min;
  runner.stage(0, 0);
  transfer_rows(runner, s, out, code);
  const Buffer<T> columns(n * std::min(n, kBlock));
  for (Index first = 0; first < n; first += kBlock) {
    const Index size = std::min(kBlock, n - first);
    relation_kernels().of<T>().close_block(norm, out.block(first, first, size, size));
    if (size == n) break;

    const double done = static_cast<double>(first) / n;
    runner.stage(done, done);
    const Matrix<T> entries{columns.data(), n, size, size}, rows = out.band(first, size);
    transfer_rows(runner, out.block(0, first, n, size).readonly(), entries, copy_values<T>);
    Panels<T> panels(n, size);
    pack_columns(runner, rows.readonly(), panels, copy_values<T>);
    multiply(runner, norm, entries.band(first, size).readonly(), panels, rows, true);
    pack_columns(runner, rows.readonly(), panels, copy_values<T>);
    runner.stage(done, static_cast<double>(first + size) / n);
    multiply(runner, norm, entries.readonly(), panels, out, true);
  }
  runner.stage(1, 1);
  if (code != copy_values<T>) transfer_rows(runner, out.readonly(), out, code);
}

}  // namespace rs::relations
