// The sink that keeps the pairs at or beyond a threshold.
#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "base/parallel.hpp"
#include "base/sink.hpp"
#include "base/stoppable_sort.hpp"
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
    for (const auto& bucket : buckets_) starts.push_back(starts.back() + bucket.size);
    runner.parallel_for(buckets_.size(), size_ * 10.0, [&](Index b, int) {
      auto chunks = std::move(buckets_[b].chunks);
      // A counting sort by row. Each cursor starts at its row's first place and ends past its last.
      Index cursors[kRowsPerBucket + 1]{starts[b]};
      for (const auto& chunk : chunks) {
        runner.checkpoint();
        for (const Pair& pair : chunk) ++cursors[pair.row + 1];
      }
      std::partial_sum(cursors, cursors + kRowsPerBucket, cursors);
      for (auto& chunk : chunks) {
        runner.checkpoint();
        for (const Pair& pair : std::exchange(chunk, {})) {
          const Index at = cursors[pair.row]++;
          rows[at] = b * kRowsPerBucket + pair.row;
          columns[at] = pair.column;
          scores[at] = pair.score;
        }
      }
      for (Index r = 0, first = starts[b]; r < kRowsPerBucket; first = cursors[r++]) {
        sort_by_column(columns + first, scores + first, cursors[r] - first, runner);
      }
    });
  }

 private:
  static constexpr Index kRowsPerBucket = 32;
  // Pairs are kept in chunks, so that growing never copies many and Ctrl-C is seen between them.
  static constexpr std::size_t kChunk = 1 << 16;

  struct Pair {
    std::int32_t row, column;
    T score;
  };
  struct Bucket {
    std::mutex mutex;
    std::vector<std::vector<Pair>> chunks;
    Index size = 0;

    void add(Pair pair) {
      if (size++ % kChunk == 0) chunks.emplace_back().reserve(size == 1 ? 8 : kChunk);
      chunks.back().push_back(pair);
    }
  };

  // Most rows arrive in order already.
  static void sort_by_column(Index* columns, T* scores, Index count, Runner& runner) {
    if (std::is_sorted(columns, columns + count)) return;
    runner.checkpoint();
    std::vector<std::pair<Index, T>> pairs(count);
    for (Index i = 0; i < count; ++i) pairs[i] = {columns[i], scores[i]};
    stoppable_sort(pairs, [](const auto& p, const auto& q) { return p.first < q.first; }, runner);
    for (Index i = 0; i < count; ++i) std::tie(columns[i], scores[i]) = pairs[i];
  }

  template <class Column>
  void keep(Index row, const T* scores, Index count, Column column_of) {
    Index i = first_at_least_(scores, count, sign, bar_);
    if (i == count) return;
    Bucket& bucket = buckets_[row / kRowsPerBucket];
    const std::lock_guard lock(bucket.mutex);
    const Index before = bucket.size;
    for (; i < count; i += 1 + first_at_least_(scores + i + 1, count - i - 1, sign, bar_)) {
      const Index column = column_of(i);
      if (extent_ == Extent::other_rows || column > row ||
          (extent_ == Extent::own_rows && column < row)) {
        bucket.add({static_cast<std::int32_t>(row % kRowsPerBucket),
                    static_cast<std::int32_t>(column), scores[i]});
      }
    }
    if ((size_ += bucket.size - before) > most_) throw TooManyPairs{};
  }

  T bar_;
  Extent extent_;
  Index most_;
  std::vector<Bucket> buckets_;
  std::atomic<Index> size_{0};
  Index (*first_at_least_)(const T*, Index, T, T) = array_kernels().of<T>().first_at_least;
};

}  // namespace rs
