// The conjunctive combination, on which every other rule builds.
#pragma once

#include "belief/focal.hpp"

namespace rs::belief {

// The masses of the possible sets, and that of the empty one.
struct Combined {
  Focal focal;
  Extended conflict;
  // Whether some products went nowhere.
  bool lost = false;
};

// The intersections of the sources' sets, tidy. A source may repeat a set and hold the empty one.
// With `rescale`, the masses sum to 1 unless every intersection is empty, however rare the others.
Combined conjoin(const Sources& sources, Index regions, bool rescale, Runner& runner);

// For two sources above the floor, on more than 64 regions. The masses of `added` join the result.
Combined conjoin_wide(FocalView a, FocalView b, FocalView added, Runner& runner);

// Whether all the masses are plain doubles whose products cannot underflow.
bool above_floor(FocalView focal);

// Refuses a step over that many pairs of sets if it is past the limit.
void require_pairs(Index left, Index right);

}  // namespace rs::belief
