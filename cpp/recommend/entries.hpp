// Ratings in any order, put into compressed rows.
#pragma once

#include "base/parallel.hpp"
#include "base/views.hpp"

namespace rs::recommend {

struct Entries {
  const std::int32_t *rows, *columns;
  const double* values;
  Index count;
};

struct SortedEntries {
  std::int32_t *starts, *columns;
  double* values;
  Index rows;
};

// Sorts by row and then by column. Repeats of a cell stay in the order given, or go `by_value`.
void sort_entries(Entries entries, bool by_value, SortedEntries out, Runner& runner);

}  // namespace rs::recommend
