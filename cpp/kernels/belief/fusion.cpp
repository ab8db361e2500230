#include "kernels/belief/fusion.hpp"

#include "kernels/base/arrays.hpp"
#include "kernels/belief/fusion_bintree.hpp"
#include "kernels/belief/fusion_conjunctive.hpp"
#include "kernels/belief/fusion_pcr6.hpp"

namespace rs::RS_ISA {
namespace {

// Where the parts of the scratch begin, in vectors. A rule touches only the lines that it uses.
struct Scratch {
  Index vectors, scales, frames, packed, lines, end;

  Scratch(const FusionProblem& problem, bool across_rows) {
    const auto vectors_for = [&](Index count) {
      return across_rows ? count : ceil_div(count, kWidth);
    };
    const Index per_source = vectors_for(problem.sources);
    vectors = vectors_for(problem.hypotheses);
    scales = per_source;
    frames = 2 * per_source;
    packed = 3 * per_source;
    lines = packed + (across_rows ? problem.sources * problem.hypotheses : 0);
    end = lines + kLines * vectors;
    if (problem.rule == FusionRule::mrc || problem.record) end += problem.sources + 2 * per_source;
  }
};

Index scratch_size(const FusionProblem& problem, bool across_rows) {
  return Scratch(problem, across_rows).end * kWidth;
}

// Leaves the masses in line 0.
template <class G>
Conjunction apply_rule(const FusionProblem& problem, G& group) {
  const bool discounted = problem.reliability.data || problem.frame_masses.data;
  const double lift = problem.rule == FusionRule::dempster ? kDempsterLift : 1;
  const auto [vacuous, conflict] = conjoin(group, lift);
  switch (problem.rule) {
    case FusionRule::pcr6:
      // Two sources fuse the same either way, and sooner in sequence.
      if (problem.sources > 2) return {joint_pcr6(group, discounted, vacuous), conflict};
      [[fallthrough]];
    case FusionRule::pcr6_sequential:
      return {sequential_pcr6(group), conflict};
    case FusionRule::rc:
      return {coarsen<false>(group, problem.record), conflict};
    case FusionRule::mrc:
      return {coarsen<true>(group, problem.record), conflict};
    case FusionRule::dempster:
      return {dempster(group, vacuous), conflict};
    case FusionRule::yager:
      return {min(vacuous + conflict, kOne), conflict};
    case FusionRule::average:
      break;
  }
  return {average(group), conflict};
}

template <bool AcrossRows>
FusionOutcome fuse_groups(const FusionProblem& problem, Index begin, Index end,
                          const FusionWorker& worker) {
  using G = Group<AcrossRows>;
  const Index sources = problem.sources, n = problem.hypotheses, size = sources * n;
  const Scratch at(problem, AcrossRows);
  V* scratch = reinterpret_cast<V*>(worker.scratch);
  G group{worker,
          n,
          at.vectors,
          scratch + at.lines,
          cells(scratch),
          cells(scratch + at.scales),
          cells(scratch + at.frames)};
  const auto transpose_cells = array_kernels.doubles.transpose;
  FusionOutcome outcome = FusionOutcome::fused;
  for (Index row = begin; row < end; row += G::unit) {
    const Index height = lesser(G::unit, end - row);
    // Lanes past the last row have no source present.
    const V is_row = lane_numbers<double>() < static_cast<double>(height) ? kOne : kZero;
    if (!problem.reliability.data || height < G::unit) {
      for (Index s = 0; s < sources; ++s) G::set(group.reliabilities, s, is_row);
    }
    if (problem.reliability.data) {
      transpose_cells(problem.reliability.band(row, height), group.reliabilities, G::unit);
    }
    group.given = problem.masses + row * size;
    if constexpr (AcrossRows) {
      transpose_cells({group.given, height, size, size}, cells(scratch + at.packed), kWidth);
      group.given = cells(scratch + at.packed);
    }
    if (problem.frame_masses.data) {
      for (Index s = 0; s < sources; ++s) {
        G::set(group.scales, s, is_row);
        G::set(group.frames, s, kOne);
      }
      transpose_cells(problem.frame_masses.band(row, height), group.frames, G::unit);
      group.sources = sources;
    } else if (!group.admit(sources, problem.noise)) {
      return FusionOutcome::bad_input;
    }

    const auto [ignorance, conflict] = apply_rule(problem, group);
    if (any(ignorance != ignorance)) outcome = FusionOutcome::total_conflict;
    store_first(problem.ignorance + row, ignorance, height);
    store_first(problem.conflict + row, conflict, height);
    if constexpr (AcrossRows) {
      transpose_cells({cells(group.line(0)), n, height, kWidth}, problem.fused + row * n, n);
    } else {
      __builtin_memcpy(problem.fused + row * n, group.line(0), n * sizeof(double));
    }
  }
  return outcome;
}

FusionOutcome fuse(const FusionProblem& problem, Index begin, Index end,
                   const FusionWorker& worker) {
  return (worker.across_rows ? fuse_groups<true> : fuse_groups<false>)(problem, begin, end, worker);
}

}  // namespace

const FusionKernels fusion_kernels{kWidth, scratch_size, fuse};

}  // namespace rs::RS_ISA
