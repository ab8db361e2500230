// The sink that keeps the pairs at or beyond a threshold.
#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>
#include <utility>
#include <vector>

#include "base/parallel.hpp"
#include "base/sink.hpp"
#include "kernels/base/arrays.hpp"

namespace rs {

// Thrown once more pairs pass than may be held.
struct TooManyPairs {};

template <class T>
class ThresholdSink final : public Sink<T> {
 public:
  using Sink<T>::sign;

  ThresholdSink(Index rows, T threshold, bool lower_is_better, Extent extent, Index most)
      : Sink<T>(lower_is_better),
        bar_(sign * threshold),
        extent_(extent),
        most_(most),
        buckets_(ceil_div(rows, kRowsPerBucket)) {}

  void take(Index row, Index first, const T* scores, Index count) override {
    keep(row, scores, count, [&](Index i) { return first + i; });
  }
  void take_listed(Index row, const std::int32_t* columns, const T* scores, Index count) override {
    keep(row, scores, count, [&](Index i) { return Index{columns[i]}; });
  }
  T bar(Index) const override { return bar_; }
  bool wants(Index, Index, T key) override { return key >= bar_; }

  Index size() const { return size_; }

  // Moves the pairs out, by row and then by column.
  void write(Index* rows, Index* columns, T* scores, Runner& runner) {
    std::vector<Index> starts{0};
    for (const auto& bucket : buckets_) starts.push_back(starts.back() + bucket.pairs.size());
    runner.parallel_for(buckets_.size(), size_ * 10.0, [&](Index b, int) {
      // Most rows arrive in order, so a stable pass by row leaves little to sort.
      std::vector<Pair> pairs(buckets_[b].pairs.size());
      Index ends[kRowsPerBucket + 1]{};
      for (const Pair& pair : buckets_[b].pairs) ++ends[pair.row + 1];
      std::partial_sum(ends, ends + kRowsPerBucket, ends);
      for (const Pair& pair : std::exchange(buckets_[b].pairs, {})) pairs[ends[pair.row]++] = pair;
      for (Index r = 0, i = 0; r < kRowsPerBucket; ++r) {
        const auto from = pairs.begin() + i, to = pairs.begin() + ends[r];
        const auto by_column = [](Pair p, Pair q) { return p.column < q.column; };
        if (!std::is_sorted(from, to, by_column)) std::sort(from, to, by_column);
        for (; i < ends[r]; ++i) {
          rows[starts[b] + i] = b * kRowsPerBucket + r;
          columns[starts[b] + i] = pairs[i].column;
          scores[starts[b] + i] = pairs[i].score;
        }
      }
    });
  }

 private:
  static constexpr Index kRowsPerBucket = 32;

  struct Pair {
    std::int32_t row, column;
    T score;
  };
  struct Bucket {
    std::mutex mutex;
    std::vector<Pair> pairs;
  };

  template <class Column>
  void keep(Index row, const T* scores, Index count, Column column_of) {
    Index i = first_at_least_(scores, count, sign, bar_);
    if (i == count) return;
    Bucket& bucket = buckets_[row / kRowsPerBucket];
    const std::lock_guard lock(bucket.mutex);
    const std::size_t before = bucket.pairs.size();
    for (; i < count; i += 1 + first_at_least_(scores + i + 1, count - i - 1, sign, bar_)) {
      const Index column = column_of(i);
      if (extent_ == Extent::other_rows || column > row ||
          (extent_ == Extent::own_rows && column < row)) {
        bucket.pairs.push_back({static_cast<std::int32_t>(row % kRowsPerBucket),
                                static_cast<std::int32_t>(column), scores[i]});
      }
    }
    if ((size_ += bucket.pairs.size() - before) > most_) throw TooManyPairs{};
  }

  T bar_;
  Extent extent_;
  Index most_;
  std::vector<Bucket> buckets_;
  std::atomic<Index> size_{0};
  Index (*first_at_least_)(const T*, Index, T, T) = array_kernels().of<T>().first_at_least;
};

}  // namespace rs
