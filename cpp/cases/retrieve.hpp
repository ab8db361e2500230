// The best cases for each of several queries, in one pass over the columns.
#pragma once

#include <vector>

#include "base/parallel.hpp"
#include "kernels/cases/cases.hpp"

namespace rs {

struct Retrieved {
  std::vector<Index> rows;
  std::vector<double> scores;
  // rows x criteria
  std::vector<double> locals;
};

// Gives each query at most k of the `rows` cases, best first.
std::vector<Retrieved> retrieve(const std::vector<CaseQuery>& queries, Index rows, Index k,
                                Runner& runner);

}  // namespace rs
