// The sink that keeps every score.
#pragma once

#include <algorithm>
#include <limits>

#include "base/sink.hpp"

namespace rs {

template <class T>
class MatrixSink final : public Sink<T> {
 public:
  explicit MatrixSink(Matrix<T> out) : Sink<T>(false), out_(out) {}

  Matrix<T> destination() const override { return out_; }

  void take(Index row, Index first, const T* scores, Index count) override {
    std::copy_n(scores, count, out_[row] + first);
  }
  void take_listed(Index row, const std::int32_t* columns, const T* scores, Index count) override {
    for (Index i = 0; i < count; ++i) out_[row][columns[i]] = scores[i];
  }
  T bar(Index) const override { return -std::numeric_limits<T>::infinity(); }
  bool wants(Index, Index, T) override { return true; }

 private:
  Matrix<T> out_;
};

}  // namespace rs
