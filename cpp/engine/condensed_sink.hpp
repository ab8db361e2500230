// The sink that keeps the scores above the diagonal, row after row, as SciPy's pdist does.
#pragma once

#include <algorithm>
#include <limits>

#include "base/sink.hpp"

namespace rs {

template <class T, class Out>
class CondensedSink final : public Sink<T> {
 public:
  CondensedSink(Out* out, Index rows) : Sink<T>(false), out_(out), rows_(rows) {}

  void take(Index row, Index first, const T* scores, Index count) override {
    const Index skipped = std::max<Index>(row + 1 - first, 0);
    if (skipped < count) std::copy(scores + skipped, scores + count, cell(row, first + skipped));
  }
  void take_listed(Index row, const std::int32_t* columns, const T* scores, Index count) override {
    for (Index i = 0; i < count; ++i) {
      if (columns[i] > row) *cell(row, columns[i]) = static_cast<Out>(scores[i]);
    }
  }
  T bar(Index) const override { return -std::numeric_limits<T>::infinity(); }
  bool wants(Index, Index, T) override { return true; }

 private:
  Out* cell(Index row, Index column) const {
    return out_ + (row * (2 * rows_ - row - 1) / 2 + column - row - 1);
  }

  Out* out_;
  Index rows_;
};

}  // namespace rs
