#include "kernels/belief/fusion.hpp"

namespace rs::RS_ISA {
using Real = double;
}

#include "kernels/belief/fusion_pcr6.hpp"
#include "kernels/belief/fusion_rescue.hpp"

// After the parts that only doubles have.
#include "kernels/belief/fusion_across.hpp"

namespace rs::RS_ISA {
namespace {

Index scratch_size(const FusionProblem& problem, FusionLayout layout) {
  const bool wide = layout == FusionLayout::wide_row;
  const Index expansions = wide ? kMostParts * sizeof(Expansion<double>) / sizeof(double) : 0;
  return Scratch(problem, layout).end * kWidth + expansions;
}

// Points the group at one row's masses: where they are, or as doubles in the scratch.
template <class G>
RS_INLINE void read_row(const FusionProblem& problem, Index offset, G& group) {
  const FusionMasses& masses = problem.masses;
  if (readable_in_place(masses)) {
    group.in_place = static_cast<const double*>(masses.data) + offset;
    group.source_stride = masses.source_stride;
    return;
  }
  group.in_place = cells(group.in_lanes);
  group.source_stride = group.vectors * kWidth;
  with_type(masses.data, masses.single, [&](const auto* data) {
    for (Index s = 0; s < problem.sources; ++s) {
      double* to = cells(group.in_lanes) + s * group.source_stride;
      const auto* from = data + offset + s * masses.source_stride;
      const Index step = masses.hypothesis_stride;
      group.each(problem.hypotheses, [=](Index i) { to[i] = from[i * step]; });
    }
  });
}

template <class G>
FusionOutcome fuse_each_row(const FusionProblem& problem, Index begin, Index end, Index offset,
                            const FusionWorker& worker) {
  const Index sources = problem.sources, n = problem.hypotheses;
  const Scratch at(problem, worker.layout);
  V* scratch = reinterpret_cast<V*>(worker.scratch);
  G group{.worker = worker, .hypotheses{n}, .vectors{at.vectors}, .sources{sources}};
  group.other_lines = scratch + at.lines;
  at.point(group, scratch);
  FusionOutcome outcome = FusionOutcome::fused;
  for (Index row = begin; row < end; ++row) {
    read_row(problem, offset + (row - begin) * problem.masses.row_stride, group);
    group.sources = {sources};
    for (Index s = 0; s < sources; ++s) {
      group.reliabilities[s] = problem.reliability.data ? problem.reliability[row][s] : 1;
      if (problem.frame_masses.data) {
        group.frames[s] = problem.frame_masses[row][s];
        group.scales[s] = 1;
      }
    }
    if (!problem.frame_masses.data && any(group.admit(problem.noise))) {
      return FusionOutcome::bad_input;
    }

    const Conjunction fused = fuse_group(problem.rule, problem, group, outcome);
    const FusionResults& to = problem.results;
    with_type(to.masses, to.single, [&]<class T>(T* masses) {
      const double* from = cells(group.line(0));
      group.each(n, [&, own = masses + row * n](Index i) { own[i] = static_cast<T>(from[i]); });
      static_cast<T*>(to.ignorance)[row] = static_cast<T>(fused.ignorance[0]);
      static_cast<T*>(to.conflict)[row] = static_cast<T>(fused.conflict[0]);
    });
  }
  return outcome;
}

FusionOutcome fuse(const FusionProblem& problem, Index begin, Index end, Index offset,
                   const FusionWorker& worker) {
  using enum FusionLayout;
  const bool discounted = problem.reliability.data || problem.frame_masses.data;
  auto kernel = &fuse_across<Group<across_rows>>;
  if (worker.layout == across_rows && problem.sources == 2 && !discounted) {
    const bool singles = problem.masses.single && problem.results.single;
    if (singles && fused_in_floats(problem, begin, end, offset, worker)) {
      return FusionOutcome::fused;
    }
    kernel = pair_kernel(problem.hypotheses);
  }
  if (worker.layout == one_row) kernel = &fuse_each_row<Group<one_row>>;
  if (worker.layout == wide_row) kernel = &fuse_each_row<Group<wide_row>>;
  return kernel(problem, begin, end, offset, worker);
}

// A vector of floats is two of doubles.
template <class G>
void place_leaves_of_floats(const float* lanes, Index hypotheses, const FusionWorker& worker,
                            Index* leaves) {
  G group{.worker = worker, .hypotheses{hypotheses}, .vectors{hypotheses}, .sources{2}};
  const Index n = group.hypotheses;
  // Two sources, the lines, and two numbers for each source.
  V room[(2 + kLines) * kMostHypothesesAcross + 4];
  group.in_lanes = room, group.result = room + 2 * n, group.other_lines = room + 3 * n;
  for (Index half = 0; half < 2; ++half) {
    for (Index i = 0; i < 2 * n; ++i) room[i] = load_as<V>(lanes + (2 * i + half) * kWidth);
    group.admit(0);
    const Index* const own = place_leaves<true>(group, nullptr);
    for (Index slot = 0; slot < n; ++slot) {
      const Integers cell = load(own + slot * kWidth);
      store(leaves + (2 * slot + half) * kWidth, cell + (cell & -kWidth) + half * kWidth);
    }
  }
}

}  // namespace

void place_leaves_in_doubles(const void* lanes, Index n, const FusionWorker& worker,
                             Index* leaves) {
  with_pair_group(n, [&]<class G>(std::type_identity<G>) {
    place_leaves_of_floats<G>(static_cast<const float*>(lanes), n, worker, leaves);
  });
}

const FusionKernels fusion_kernels{kWidth, scratch_size, fuse};

}  // namespace rs::RS_ISA
