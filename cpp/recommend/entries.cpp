#include "recommend/entries.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

namespace rs::recommend {
namespace {

constexpr Index kBetweenCheckpoints = 1 << 18;

struct Cell {
  // The column in the high half, and the cell's place in its row in the low half.
  Index key;
  double value;

  std::int32_t column() const { return static_cast<std::int32_t>(key >> 32); }
};

void group_by_row(Entries entries, SortedEntries out, Runner& runner) {
  std::fill_n(out.starts, out.rows + 1, 0);
  for (Index i = 0; i < entries.count; ++i) {
    if (i % kBetweenCheckpoints == 0) runner.checkpoint();
    ++out.starts[entries.rows[i] + 1];
  }
  std::partial_sum(out.starts, out.starts + out.rows + 1, out.starts);
  std::vector<std::int32_t> next(out.starts, out.starts + out.rows);
  for (Index i = 0; i < entries.count; ++i) {
    if (i % kBetweenCheckpoints == 0) runner.checkpoint();
    const Index at = next[entries.rows[i]]++;
    out.columns[at] = entries.columns[i];
    out.values[at] = entries.values[i];
  }
}

}  // namespace

void sort_entries(Entries entries, bool by_value, SortedEntries out, Runner& runner) {
  group_by_row(entries, out, runner);
  const double usual_count = static_cast<double>(entries.count) / greater<Index>(out.rows, 1);
  runner.parallel_ranges(out.rows, 10 * usual_count, [&](Index begin, Index end) {
    std::vector<Cell> cells;
    for (Index row = begin; row < end; ++row) {
      std::int32_t* columns = out.columns + out.starts[row];
      double* values = out.values + out.starts[row];
      const Index count = out.starts[row + 1] - out.starts[row];
      if (std::adjacent_find(columns, columns + count, std::greater_equal{}) == columns + count) {
        continue;
      }
      cells.resize(count);
      for (Index i = 0; i < count; ++i) {
        cells[i] = {Index{columns[i]} << 32 | (by_value ? 0 : i), values[i]};
      }
      std::sort(cells.begin(), cells.end(),
                [](Cell a, Cell b) { return a.key != b.key ? a.key < b.key : a.value < b.value; });
      for (Index i = 0; i < count; ++i) {
        columns[i] = cells[i].column();
        values[i] = cells[i].value;
      }
    }
  });
}

}  // namespace rs::recommend
