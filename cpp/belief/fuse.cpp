#include "belief/fuse.hpp"

#include <algorithm>
#include <cmath>
#include <exception>
#include <vector>

#include "base/buffer.hpp"
#include "base/crew.hpp"
#include "belief/sort_order.hpp"

namespace rs {
namespace {

// Rows share vectors when there are enough of them, and each alone would leave lanes idle.
constexpr Index kLeastRowsAcross = 4;
// What floats leave to doubles is done again in pieces of this size.
constexpr Index kMostRowsAtOnce = 4096;
constexpr Index kLeastWideHypotheses = 1 << 15;
constexpr double kLeastTaskNanoseconds = 50e3, kMostTaskNanoseconds = 4e6;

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

FusionLayout layout_of(const FusionProblem& problem) {
  if (problem.hypotheses >= kLeastWideHypotheses) return FusionLayout::wide_row;
  const bool across =
      problem.rows >= kLeastRowsAcross && problem.hypotheses <= kMostHypothesesAcross;
  return across ? FusionLayout::across_rows : FusionLayout::one_row;
}

// What the kernel calls back. Kernels are built without exceptions, so whatever stops a job waits
// here until the kernel returns.
struct Callbacks {
  Runner& runner;
  Crew& crew;
  std::exception_ptr cause{};

  template <class Action>
  static bool attempt(void* context, const Action& action) {
    auto& self = *static_cast<Callbacks*>(context);
    try {
      if (!self.cause) action(self);
    } catch (...) {
      self.cause = std::current_exception();
    }
    return !self.cause;
  }
  static void sort(void* context, double* keys, Index count, Index* order, double* spare) {
    if (count < kLeastWideHypotheses) {
      return sort_order(keys, count, order, reinterpret_cast<Index*>(spare));
    }
    attempt(context, [&](Callbacks& self) { sort_order(keys, count, order, spare, self.crew); });
  }
  static bool interrupted(void* context) {
    return !attempt(context, [](Callbacks& self) { self.runner.checkpoint(); });
  }
  static bool share(void* context, Index parts, Crew::Part run, void* loop) {
    return attempt(context, [&](Callbacks& self) { self.crew.share(parts, run, loop); });
  }
};

Index offset_of(Index run, std::span<const OuterAxis> outer) {
  Index offset = 0;
  for (const auto [size, stride] : outer) {
    offset += run % size * stride;
    run /= size;
  }
  return offset;
}

}  // namespace

FusionOutcome fuse(const FusionProblem& problem, Runner& runner, std::span<const OuterAxis> outer) {
  if (problem.rows == 0) return FusionOutcome::fused;
  const FusionKernels& kernels = fusion_kernels();
  Index run_length = problem.rows;
  for (const OuterAxis& axis : outer) run_length /= axis.size;
  const FusionLayout layout = layout_of(problem);
  const bool bintree = problem.rule == FusionRule::rc || problem.rule == FusionRule::mrc;
  const auto positions = bintree ? leaf_positions(problem.hypotheses) : Buffer<Index>();

  struct State {
    Buffer<double> scratch;
    FusionOutcome outcome = FusionOutcome::fused;
  };
  const auto fuse_rows = [&](Index begin, Index end, State& state, Crew& crew) {
    if (!state.scratch) state.scratch = Buffer<double>(kernels.scratch_size(problem, layout));
    Callbacks callbacks{runner, crew};
    const FusionWorker worker{.layout = layout,
                              .scratch = state.scratch.data(),
                              .leaf_positions = positions.data(),
                              .context = &callbacks,
                              .sort_order = Callbacks::sort,
                              .interrupted = Callbacks::interrupted,
                              .share = Callbacks::share};
    while (begin < end && state.outcome != FusionOutcome::bad_input) {
      const Index run = begin / run_length;
      const Index stop = std::min({end, (run + 1) * run_length, begin + kMostRowsAtOnce});
      const Index offset = offset_of(run, outer) + begin % run_length * problem.masses.row_stride;
      state.outcome = std::max(state.outcome, kernels.fuse(problem, begin, stop, offset, worker));
      if (callbacks.cause) std::rethrow_exception(callbacks.cause);
      begin = stop;
    }
  };

  const double per_row = nanoseconds_per_cell(problem) * (problem.sources + 1) * problem.hypotheses;
  const double nanoseconds = per_row * problem.rows;
  if (layout == FusionLayout::wide_row &&
      problem.rows < 4 * runner.workers(kMostParts, nanoseconds)) {
    State state;
    Crew crew(runner);
    crew.lead(kMostParts, per_row, [&] { fuse_rows(0, problem.rows, state, crew); });
    return state.outcome;
  }
  // Long tasks keep threads from clearing the same fresh pages of the results.
  const double per_task = std::clamp(nanoseconds / 8, kLeastTaskNanoseconds, kMostTaskNanoseconds);
  const Index step = round_up(static_cast<Index>(per_task / per_row) + 1,
                              layout == FusionLayout::across_rows ? 2 * kernels.lanes : 1);
  const Index tasks = ceil_div(problem.rows, step);
  std::vector<State> states(runner.workers(tasks, nanoseconds));
  runner.parallel_for(tasks, nanoseconds, [&](Index task, int worker) {
    Crew alone(runner);
    fuse_rows(task * step, std::min(problem.rows, (task + 1) * step), states[worker], alone);
  });
  return std::ranges::max_element(states, {}, &State::outcome)->outcome;
}

}  // namespace rs
