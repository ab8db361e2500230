// Dense rows regrouped so that one vector load gives one feature of several rows.
#pragma once

#include <algorithm>
#include <cstring>

#include "base/buffer.hpp"
#include "base/parallel.hpp"
#include "kernels/base/arrays.hpp"

namespace rs {

// A panel holds `width` rows, feature by feature. The last panel is only as wide as the rows that
// are left, so the copy is as large as the input and no larger.
template <class T>
class Panels {
 public:
  // Tiles must start at a multiple of this many rows, which every panel width divides.
  static constexpr Index kAlignment = 256 / sizeof(T);

  Panels(Index count, Index depth)
      : count_(count),
        depth_(depth),
        width_(array_kernels().panel_bytes / sizeof(T)),
        values_(count * depth) {
    std::memset(values_.data() + count * depth, 0, 64);
  }

  Panels(Matrix<const T> rows, Runner& runner) : Panels(rows.rows, rows.columns) {
    fill(runner, [&](Index first, Matrix<T> panel) {
      array_kernels().of<T>().transpose(rows.band(first, panel.columns), panel.data, panel.stride);
    });
  }

  // Calls fill(first, panel) for each panel; panel[k][j] is feature k of row first + j.
  template <class Fill>
  void fill(Runner& runner, const Fill& fill_panel) {
    runner.parallel_ranges(ceil_div(count_, width_), depth_ * 30.0, [&](Index begin, Index end) {
      for (Index first = begin * width_; first < end * width_; first += width_) {
        const Index width = std::min(width_, count_ - first);
        fill_panel(first, Matrix<T>{values_.data() + first * depth_, depth_, width, width});
      }
    });
  }

  // Writes one feature of `count` rows, of which the first starts a panel.
  void set_feature(Index feature, Index first, const T* values, Index count) {
    for (Index row = first; row < first + count; row += width_) {
      const Index width = std::min(width_, count_ - row);
      std::copy_n(values + (row - first), width, &values_[row * depth_ + feature * width]);
    }
  }

  const T* from(Index row) const { return values_.data() + row * depth_; }

 private:
  Index count_, depth_, width_;
  Buffer<T> values_;
};

}  // namespace rs
