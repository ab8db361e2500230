#include "engine/postings.hpp"

#include <algorithm>
#include <numeric>

#include "base/stoppable_sort.hpp"

namespace rs {

template <class T>
Postings<T>::Postings(const Csr<T>& rows, Runner& runner)
    : row_count_(rows.rows),
      compact_(rows.columns > 16 * rows.starts[rows.rows]),
      rows_(rows.starts[rows.rows]) {
  const Index entries = rows.starts[rows.rows];
  if (std::any_of(rows.values, rows.values + entries, [](T value) { return value != 1; })) {
    values_ = Buffer<T>(entries);
  }
  if (compact_) {
    features_.assign(rows.indices, rows.indices + entries);
    stoppable_sort(features_, std::less{}, runner);
    features_.erase(std::unique(features_.begin(), features_.end()), features_.end());
  }
  // A counting sort. Counts sit two places up, so that the cursors end as the lists' starts.
  starts_.resize((compact_ ? features_.size() : rows.columns) + 2);
  // Each thread takes a range of the features.
  const Index parts = runner.workers(8, entries * 5.0), span = ceil_div(rows.columns, parts);
  const auto for_each_entry = [&](const auto& visit) {
    runner.parallel_for(parts, entries * 5.0, [&](Index part, int) {
      for (Index row = 0; row < rows.rows; ++row) {
        if (row % 256 == 0) runner.checkpoint();
        for (Index e = rows.starts[row]; e < rows.starts[row + 1]; ++e) {
          if (rows.indices[e] >= (part + 1) * span) break;
          if (rows.indices[e] >= part * span) visit(row, e, list_of(rows.indices[e]));
        }
      }
    });
  };
  for_each_entry([&](Index, Index, Index list) { ++starts_[list + 2]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for_each_entry([&](Index row, Index e, Index list) {
    const Index to = starts_[list + 1]++;
    rows_[to] = static_cast<std::int32_t>(row);
    if (values_) values_[to] = rows.values[e];
  });
}

template <class T>
Index Postings<T>::search_list(std::int32_t feature) const {
  const auto at = std::lower_bound(features_.begin(), features_.end(), feature);
  return at != features_.end() && *at == feature ? at - features_.begin() : -1;
}

template <class T>
Index Postings<T>::look_up(SparseRow<T> query, Index first, Index end,
                           std::vector<Posting<T>>& found) const {
  found.resize(query.size);
  Index total = 0;
  for (Index e = 0; e < query.size; ++e) {
    const Index list = list_of(query.indices[e]);
    const std::int32_t* from = rows_.data() + (list < 0 ? 0 : starts_[list]);
    const std::int32_t* to = rows_.data() + (list < 0 ? 0 : starts_[list + 1]);
    if (first > 0) from = std::lower_bound(from, to, first);
    if (end < row_count_) to = std::lower_bound(from, to, end);
    const T* values = values_ ? values_.data() + (from - rows_.data()) : nullptr;
    __builtin_prefetch(from);
    if (values) __builtin_prefetch(values);
    found[e] = {query.values[e], {from, values, to - from}};
    total += to - from;
  }
  return total;
}

template <class T>
double Postings<T>::cost_of_scoring(SparseRow<T> query, Index rows) const {
  Index total = 0;
  for (Index e = 0; e < query.size; ++e) {
    if (const Index list = list_of(query.indices[e]); list >= 0)
      total += starts_[list + 1] - starts_[list];
  }
  const double entries = static_cast<double>(total) * rows / row_count_;
  return 150 + 30.0 * query.size + entries +
         0.6 * std::min<double>(kSweepAdvantage * entries, rows);
}

template class Postings<float>;
template class Postings<double>;

}  // namespace rs
