// Each user's best items, with exclusions applied before the cut.
#pragma once

#include <span>

#include "base/parallel.hpp"
#include "base/views.hpp"

namespace rs::recommend {

// One kind of neighbour: the users' weights of the neighbours, and the neighbours' votes for items.
// No weight is negative, and every vote is positive.
struct Poll {
  Csr<double> weights, votes;
};

// A user's score of an item is multiplied by trust[user] + (1 - trust[user]) * fame[item].
// Both are null where the scores stay as they are.
struct Damping {
  const double *trust, *fame;
};

// The scores are the polls' sum of weights @ votes. Only `candidates` are ranked, and of those none
// that the user's row of `excluded` has. Candidates without a score follow in their own order, with
// score 0. A row that is still short ends with items of -1.
void top_n(std::span<const Poll> polls, Damping damping, Csr<double> excluded,
           std::span<const std::int32_t> candidates, Matrix<Index> items, Matrix<double> scores,
           Runner& runner);

}  // namespace rs::recommend
