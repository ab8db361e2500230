// Fusion of a batch of probability arrays: chooses the layout and shares the work among threads.
#pragma once

#include <span>

#include "base/parallel.hpp"
#include "kernels/belief/fusion.hpp"

namespace rs {

// An axis of the batch along which the masses are not `row_stride` apart.
struct OuterAxis {
  Index size, stride;
};

// The rows are numbered through the `outer` axes, of which the innermost comes first, and then
// along `row_stride`.
FusionOutcome fuse(const FusionProblem& problem, Runner& runner,
                   std::span<const OuterAxis> outer = {});

}  // namespace rs
