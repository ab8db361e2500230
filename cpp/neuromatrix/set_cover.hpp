// The fewest sets that cover all items, by branch and bound.
//
// Give each item a price. A cover then has at least as many sets as the prices add up to, less what
// each set is worth above 1 (the Lagrangian bound). Subgradient steps tune the prices, and the
// search branches on the item that the fewest sets hold. Work is counted, not timed, so results
// repeat; and unlike a general solver, the search hears Ctrl-C.
#pragma once

#include <vector>

#include "base/parallel.hpp"

namespace rs::neuromatrix {

struct SetCover {
  std::vector<Index> sets;  // empty if no cover was found that beats the known one
  Index least;              // no cover has fewer sets
};

// holds[s][i] says whether set s holds item i. A cover of `known` sets is at hand, and none has
// fewer than `least`. The search gives up after about `work` visits to an item of a set.
SetCover least_set_cover(Runner& runner, Matrix<const bool> holds, Index known, Index least,
                         Index work);

}  // namespace rs::neuromatrix
