// Fusion of a batch of probability arrays: chooses the layout and shares the rows among threads.
#pragma once

#include "base/parallel.hpp"
#include "kernels/belief/fusion.hpp"

namespace rs {

FusionOutcome fuse(const FusionProblem& problem, Runner& runner);

}  // namespace rs
