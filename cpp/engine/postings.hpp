// The transpose of sparse rows: for each feature, the rows that have it.
#pragma once

#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "base/parallel.hpp"
#include "kernels/engine/sparse.hpp"

namespace rs {

// How many rows a vectorised sweep scores in the time that one touched row takes.
constexpr Index kSweepAdvantage = 24;

template <class T>
class Postings {
 public:
  Postings(const Csr<T>& rows, Runner& runner);

  // Lists, for each feature of `query`, the rows in [first, end) that have it. Returns their
  // number.
  Index look_up(SparseRow<T> query, Index first, Index end, std::vector<Posting<T>>& found) const;

  // Starts to fetch what look_up will need first.
  void prefetch(SparseRow<T> query) const {
    for (Index e = 0; e < query.size && !compact_; ++e)
      __builtin_prefetch(&starts_[query.indices[e]]);
  }

  // Rough nanoseconds to score `query` against that many rows by walking all its postings.
  double cost_of_scoring(SparseRow<T> query, Index rows) const;

  // The feature's list, or -1.
  Index list_of(std::int32_t feature) const { return compact_ ? search_list(feature) : feature; }
  Index lists() const { return std::ssize(starts_) - 2; }
  // How many entries the lists before this one have.
  Index start(Index list) const { return starts_[list]; }
  std::span<const std::int32_t> rows(Index list) const {
    return {&rows_[starts_[list]], &rows_[starts_[list + 1]]};
  }

 private:
  Index search_list(std::int32_t feature) const;

  Index row_count_;
  // With far more features than entries, only those that occur get a list.
  bool compact_;
  std::vector<std::int32_t> features_;
  std::vector<Index> starts_;
  Buffer<std::int32_t> rows_;
  // Empty if every value is 1.
  Buffer<T> values_;
};

}  // namespace rs
