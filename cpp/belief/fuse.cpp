#include "belief/fuse.hpp"

#include <algorithm>
#include <cmath>
#include <exception>
#include <vector>

#include "base/buffer.hpp"
#include "belief/sort_order.hpp"

namespace rs {
namespace {

// Rows share vectors when there are enough of them, and each alone would leave lanes idle.
constexpr Index kLeastRowsAcross = 4, kMostHypothesesAcross = 32;
constexpr double kNanosecondsPerTask = 50e3;

double nanoseconds_per_cell(const FusionProblem& problem) {
  switch (problem.rule) {
    case FusionRule::pcr6:
      if (problem.sources > 2) return 16;
      [[fallthrough]];
    case FusionRule::pcr6_sequential:
      return 0.5 + 0.16 * std::min(problem.hypotheses, kMostPairedHypotheses);
    case FusionRule::rc:
      return 1;
    case FusionRule::mrc:
      return 2;
    default:
      return 0.5;
  }
}

// A right child's leaves start after those of its left sibling; see fusion_bintree.hpp.
Buffer<Index> leaf_positions(Index n) {
  Buffer<Index> positions(n);
  Index* at = positions.data();
  at[0] = 0;
  for (Index h = 1, level = 1; h < n; h *= 2, ++level) {
    const Index splits = std::min(h, n - h);
    for (Index j = 0; j < splits; ++j) at[j + h] = at[j] + ((n - j - 1) >> level) + 1;
  }
  return positions;
}

// Kernels are built without exceptions, so what stops a job waits here until the kernel returns.
struct Interruption {
  Runner& runner;
  std::exception_ptr cause;

  static bool poll(void* context) {
    auto& self = *static_cast<Interruption*>(context);
    try {
      if (!self.cause) self.runner.checkpoint();
    } catch (...) {
      self.cause = std::current_exception();
    }
    return self.cause != nullptr;
  }
};

}  // namespace

FusionOutcome fuse(const FusionProblem& problem, Runner& runner) {
  if (problem.rows == 0) return FusionOutcome::fused;
  const FusionKernels& kernels = fusion_kernels();
  const bool across_rows =
      problem.rows >= kLeastRowsAcross && problem.hypotheses <= kMostHypothesesAcross;
  const bool bintree = problem.rule == FusionRule::rc || problem.rule == FusionRule::mrc;
  const auto positions = bintree ? leaf_positions(problem.hypotheses) : Buffer<Index>();

  const double per_row = nanoseconds_per_cell(problem) * (problem.sources + 1) * problem.hypotheses;
  const Index step = round_up(static_cast<Index>(kNanosecondsPerTask / per_row) + 1,
                              across_rows ? kernels.lanes : 1);
  const Index tasks = ceil_div(problem.rows, step);
  struct State {
    Buffer<double> scratch;
    FusionOutcome outcome = FusionOutcome::fused;
  };
  std::vector<State> states(runner.workers(tasks, per_row * problem.rows));
  runner.parallel_for(tasks, per_row * problem.rows, [&](Index task, int worker) {
    auto& [scratch, outcome] = states[worker];
    if (outcome == FusionOutcome::bad_input) return;
    if (!scratch) scratch = Buffer<double>(kernels.scratch_size(problem, across_rows));
    Interruption interruption{runner, nullptr};
    const FusionWorker kit{across_rows, scratch.data(),     positions.data(),
                           sort_order,  Interruption::poll, &interruption};
    const Index end = std::min(problem.rows, (task + 1) * step);
    outcome = std::max(outcome, kernels.fuse(problem, task * step, end, kit));
    if (interruption.cause) std::rethrow_exception(interruption.cause);
  });
  return std::ranges::max_element(states, {}, &State::outcome)->outcome;
}

}  // namespace rs
