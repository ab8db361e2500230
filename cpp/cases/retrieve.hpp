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

// The order in which tied cases are listed: each case's place in it, and the case at each place.
struct TieOrder {
  std::vector<std::int32_t> places, cases;
};

// Gives each query at most k of the `rows` cases, best first. Without `ties`, the earlier case
// wins.
std::vector<Retrieved> retrieve(const std::vector<CaseQuery>& queries, Index rows, Index k,
                                const TieOrder* ties, Runner& runner);

// How many of the `rows` cases meet the query's hard criteria.
Index count_kept(const CaseQuery& query, Index rows, Runner& runner);

}  // namespace rs
