// The Chan-Darwiche distance of users who have a distribution for every item.
#pragma once

#include "base/parallel.hpp"
#include "base/views.hpp"

namespace rs::recommend {

// The log-probabilities of user u for item i are logs[cells[u][i]].
struct Opinions {
  Matrix<const std::int32_t> cells;
  Matrix<const float> logs;
};

// out[i][j] sums, over the items, the greatest less the least log ratio of x[i] and y[j].
void chan_darwiche(Opinions x, Opinions y, Matrix<float> out, Runner& runner);

}  // namespace rs::recommend
