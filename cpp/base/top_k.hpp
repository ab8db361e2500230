// The sink that keeps each row's k best scores.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "base/parallel.hpp"
#include "base/sink.hpp"
#include "base/stoppable_sort.hpp"
#include "kernels/base/arrays.hpp"
#include "kernels/base/ranking.hpp"

namespace rs {

// Ties go to the lower column and NaN ranks last. That order is total, so any thread may offer any
// part of any row at any time and the result is the same. The entries live in the result
// arrays: in order if k is small, and otherwise as heaps.
template <class T>
class TopK final : public Sink<T> {
 public:
  using Sink<T>::sign;

  // `scores` and `columns` are rows x k. With `skip_diagonal`, row i never gets column i.
  TopK(Matrix<T> scores, Matrix<Index> columns, bool lower_is_better, bool skip_diagonal)
      : Sink<T>(lower_is_better),
        keys_(scores),
        columns_(columns),
        skip_diagonal_(skip_diagonal),
        rows_(scores.rows),
        in_order_(scores.columns <= kLongestRanking) {}

  void take(Index row, Index first, const T* scores, Index count) override {
    consider(row, {scores, nullptr, count, first, skip_diagonal_ ? row : -1, sign});
  }

  void take_listed(Index row, const std::int32_t* columns, const T* scores, Index count) override {
    consider(row, {scores, columns, count, 0, skip_diagonal_ ? row : -1, sign});
  }

  T bar(Index row) const override { return rows_[row].bar.load(std::memory_order_relaxed); }

  void anticipate(Index row) const override {
    __builtin_prefetch(&rows_[row], 1);
    for (const Index end : {Index{0}, keys_.columns - 1}) {
      __builtin_prefetch(keys_[row] + end, 1), __builtin_prefetch(columns_[row] + end, 1);
    }
  }

  bool wants(Index row, Index first, T key) override {
    const Lock lock(rows_[row]);
    return !(key < bar(row)) && (rows_[row].size < keys_.columns ||
                                 beats({std::max(key, kLowestKey<T>), first}, worst(row)));
  }

  // Scores worse than this are of no use. Call it before the first offer.
  void set_threshold(T threshold) {
    least_ = sign * threshold;
    for (Row& row : rows_) row.bar.store(*least_, std::memory_order_relaxed);
  }

  // How many columns the row holds: k, unless fewer were offered.
  Index size(Index row) const { return rows_[row].size; }

  // Sorts every row, best first, and puts -1 and NaN in the places that are left over. Call once,
  // after the last offer.
  void finish(Runner& runner) {
    const double cost = keys_.columns * (in_order_ ? 0.3 : 50);
    runner.parallel_ranges(keys_.rows, cost, [&](Index begin, Index end) {
      for (Index row = begin; row < end; ++row) {
        if (!in_order_) sort(row, runner);
        for (T& key : std::span(keys_[row], size(row))) {
          const T score = (key == kLowestKey<T> ? kLast : key) * sign;
          key = key == kLast ? std::numeric_limits<T>::quiet_NaN() : score;
        }
        Index& kept = rows_[row].size;
        while (least_ && kept > 0 && !(sign * keys_[row][kept - 1] >= *least_)) --kept;
        for (Index i = kept; i < keys_.columns; ++i) {
          put(row, i, {std::numeric_limits<T>::quiet_NaN(), -1});
        }
      }
    });
  }

 private:
  static constexpr T kLast = -std::numeric_limits<T>::infinity();

  struct Entry {
    T key;
    Index column;
  };
  struct Row {
    std::atomic<T> bar{kLast};
    std::atomic<bool> busy{false};
    Index size = 0;
  };
  struct Lock {
    explicit Lock(Row& locked) : row(locked) {
      while (row.busy.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
    }
    ~Lock() { row.busy.store(false, std::memory_order_release); }
    Row& row;
  };

  static bool beats(Entry a, Entry b) {
    return (a.key > b.key) | ((a.key == b.key) & (a.column < b.column));
  }
  Entry entry(Index row, Index i) const { return {keys_[row][i], columns_[row][i]}; }
  void put(Index row, Index i, Entry value) {
    keys_[row][i] = value.key;
    columns_[row][i] = value.column;
  }

  // Of a full row. A heap has it at the root.
  Entry worst(Index row) const { return entry(row, in_order_ ? keys_.columns - 1 : 0); }

  void sort(Index row, Runner& runner) {
    std::vector<Entry> entries(size(row));
    for (Index i = 0; i < size(row); ++i) entries[i] = entry(row, i);
    stoppable_sort(entries, [](Entry a, Entry b) { return beats(a, b); }, runner);
    for (Index i = 0; i < size(row); ++i) put(row, i, entries[i]);
  }

  void sift_down(Index row, Index i, Entry value) {
    const Index k = keys_.columns;
    for (Index child; (child = 2 * i + 1) < k; i = child) {
      if (child + 1 < k) child += beats(entry(row, child), entry(row, child + 1));
      if (!beats(value, entry(row, child))) break;
      put(row, i, entry(row, child));
    }
    put(row, i, value);
  }

  void push(Index row, Entry value) {
    Row& state = rows_[row];
    const Index k = keys_.columns;
    if (state.size == k) {
      if (beats(value, worst(row))) sift_down(row, 0, value);
      return;
    }
    put(row, state.size++, value);
    for (Index i = k / 2; state.size == k && i-- > 0;) sift_down(row, i, entry(row, i));
  }

  Index next(const Offer<T>& offer, Index i, T least) const {
    return least <= kLowestKey<T>
               ? i
               : i + first_at_least_(offer.scores + i, offer.count - i, sign, least);
  }

  void consider(Index row, const Offer<T>& offer) {
    const Index k = keys_.columns;
    Index i = k == 0 ? offer.count : next(offer, 0, bar(row));
    if (i == offer.count) return;
    Row& state = rows_[row];
    const Lock lock(state);
    if (in_order_) state.size = insert_({keys_[row], columns_[row], state.size, k}, offer, i);
    for (; !in_order_ && i < offer.count;
         i = next(offer, i + 1, state.size < k ? bar(row) : keys_[row][0])) {
      const T score = offer.scores[i];
      if (offer.column(i) == offer.skipped) continue;
      push(row,
           {std::isnan(score) ? kLast : std::max(sign * score, kLowestKey<T>), offer.column(i)});
    }
    if (state.size == k && worst(row).key > std::max(bar(row), kLowestKey<T>))
      state.bar.store(worst(row).key, std::memory_order_relaxed);
  }

  Matrix<T> keys_;
  Matrix<Index> columns_;
  bool skip_diagonal_;
  std::vector<Row> rows_;
  bool in_order_;
  std::optional<T> least_;
  decltype(ArrayKernelsOf<T>::first_at_least) first_at_least_ =
      array_kernels().of<T>().first_at_least;
  decltype(RankingKernelsOf<T>::insert) insert_ = ranking_kernels().of<T>().insert;
};

}  // namespace rs
