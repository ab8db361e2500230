// The sink that joins the two rows of each pair at or beyond a threshold, and keeps no pair.
#pragma once

#include "base/disjoint_sets.hpp"
#include "base/sink.hpp"

namespace rs {

template <class T>
class JoiningSink final : public Sink<T> {
 public:
  using Sink<T>::sign;

  JoiningSink(DisjointSets& sets, T threshold, bool lower_is_better)
      : Sink<T>(lower_is_better), sets_(sets), bar_(sign * threshold) {}

  void take(Index row, Index first, const T* scores, Index count) override {
    each_reaching(scores, count, sign, bar_, [&](Index i) { sets_.join(row, first + i); });
  }
  void take_listed(Index row, const std::int32_t* columns, const T* scores, Index count) override {
    each_reaching(scores, count, sign, bar_, [&](Index i) { sets_.join(row, columns[i]); });
  }
  T bar(Index) const override { return bar_; }
  bool wants(Index, Index, T key) override { return key >= bar_; }

 private:
  DisjointSets& sets_;
  T bar_;
};

}  // namespace rs
