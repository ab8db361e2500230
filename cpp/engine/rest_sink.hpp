// Shields the rows that a trial has done already from a search of all rows.
#pragma once

#include <vector>

#include "base/sink.hpp"

namespace rs {

template <class T>
class RestSink final : public Sink<T> {
 public:
  RestSink(Sink<T>& sink, Index rows) : Sink<T>(sink.sign < 0), sink_(sink), done_(rows) {}

  void shield(Index row) { done_[row] = true; }

  void take(Index row, Index first, const T* scores, Index count) override {
    if (!done_[row]) sink_.take(row, first, scores, count);
  }
  void take_listed(Index row, const std::int32_t* columns, const T* scores, Index count) override {
    if (!done_[row]) sink_.take_listed(row, columns, scores, count);
  }
  T bar(Index row) const override { return sink_.bar(row); }
  bool wants(Index row, Index first, T key) override { return sink_.wants(row, first, key); }

 private:
  Sink<T>& sink_;
  std::vector<bool> done_;
};

}  // namespace rs
