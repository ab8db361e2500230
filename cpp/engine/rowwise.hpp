// Folds of row i with row i: a side's totals, and the scores of paired rows.
#pragma once

#include <cstring>

#include "base/buffer.hpp"
#include "base/parallel.hpp"
#include "engine/plan.hpp"

namespace rs {

// Several values for each row, one array for each, readable a whole vector past the last row.
template <class T>
class Columns {
 public:
  Columns(Index count, Index rows)
      : stride_(round_up(rows, kPadding) + kPadding), values_(count * stride_) {
    for (Index i = 0; i < count; ++i) std::memset((*this)[i] + rows, 0, kPadding * sizeof(T));
  }
  T* operator[](Index i) const { return values_.data() + i * stride_; }

 private:
  static constexpr Index kPadding = 64 / sizeof(T);
  Index stride_;
  Buffer<T> values_;
};

// The plan's totals, rounded as the pair folds are, so that equal rows score exactly.
template <class T>
Columns<T> row_totals(const Plan& plan, const Operands<T>& rows, Runner& runner);

// Scores rows [first, first + count) of x with the same rows of y.
template <class T>
void score_paired_run(const Plan& plan, const Operands<T>& x, const Operands<T>& y, Index first,
                      Index count, T* out);

// `before_run(first, count)`, if given, may look at those rows and throw.
template <class T>
void score_paired(const Plan& plan, const Operands<T>& x, const Operands<T>& y, T* out,
                  Runner& runner, const std::function<void(Index, Index)>& before_run = {});

}  // namespace rs
