// Where scores go. Every method may be called from any thread.
#pragma once

#include "kernels/base/arrays.hpp"

namespace rs {

// Which pairs of a search are wanted.
enum class Extent {
  other_rows,      // every query with every base row
  own_rows,        // the same, and the queries are the base rows
  upper_triangle,  // of those, only the pairs above the diagonal matter
};

// A number for each row and for each column.
struct Groups {
  const std::int32_t *of_rows = nullptr, *of_columns = nullptr;
};

// A score's key is sign * score, so that a higher key is always better.
template <class T>
class Sink {
 public:
  explicit Sink(bool lower_is_better) : sign(lower_is_better ? -1 : 1) {}
  virtual ~Sink() = default;

  // The scores of `row` against the columns from `first` on.
  virtual void take(Index row, Index first, const T* scores, Index count) = 0;
  // The same for scattered columns.
  virtual void take_listed(Index row, const std::int32_t* columns, const T* scores,
                           Index count) = 0;
  // Keys below this are of no use to the row. It never falls.
  virtual T bar(Index row) const = 0;
  // Whether such a key could be of use at some column from `first` on.
  virtual bool wants(Index row, Index first, T key) = 0;

  // The matrix of a sink that keeps every score. Writing there stands for `take`.
  virtual Matrix<T> destination() const { return {}; }

  // A hint that the row is about to get scores, for rows that come in no order.
  virtual void anticipate(Index) const {}

  // If the sink has groups, a row has no use for the columns of its own.
  virtual Groups groups() const { return {}; }

  const T sign;
};

// Calls use(i) for each score whose key reaches the bar.
template <class T, class Use>
void each_reaching(const T* scores, Index count, T sign, T bar, const Use& use) {
  const auto first_at_least = array_kernels().of<T>().first_at_least;
  for (Index i = 0; i < count; ++i) {
    if (!(sign * scores[i] >= bar)) i += first_at_least(scores + i, count - i, sign, bar);
    if (i < count) use(i);
  }
}

}  // namespace rs
