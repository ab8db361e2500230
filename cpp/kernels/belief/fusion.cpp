#include "kernels/belief/fusion.hpp"

#include "kernels/belief/fusion_bintree.hpp"
#include "kernels/belief/fusion_conjunctive.hpp"
#include "kernels/belief/fusion_pcr6.hpp"

namespace rs::RS_ISA {
namespace {

// Across rows, this many vectors or groups are read, fused and written at a time. Each step is then
// a short loop whose turns overlap, and all stays in the first cache.
constexpr Index kBlockVectors = 8192 / sizeof(V), kMostGroups = 32;
// Two sources on up to this many hypotheses have their loops unrolled.
constexpr Index kMostUnrolled = 6;

RS_INLINE bool readable_in_place(const FusionMasses& masses) {
  return !masses.single && masses.hypothesis_stride == 1;
}

// Where the parts of the scratch begin, in vectors. A rule touches only the lines that it uses.
struct Scratch {
  // The vectors of a line, and the groups of a block.
  Index vectors, groups;
  // Each group has these, after its masses.
  Index reliabilities, frames, scales, result, ignorance, conflict, group_stride;
  Index lines, end;

  Scratch(const FusionProblem& problem, FusionLayout layout) {
    const bool across_rows = layout == FusionLayout::across_rows;
    const Index sources = problem.sources;
    const Index per_source = across_rows ? sources : ceil_div(sources, kWidth);
    vectors = across_rows ? problem.hypotheses : ceil_div(problem.hypotheses, kWidth);
    reliabilities = across_rows || !readable_in_place(problem.masses) ? sources * vectors : 0;
    frames = reliabilities + per_source;
    scales = frames + per_source;
    result = scales + (across_rows ? 0 : per_source);
    ignorance = result + vectors;
    conflict = ignorance + 1;
    group_stride = conflict + 1;
    groups = across_rows ? lesser(kBlockVectors / group_stride + 1, kMostGroups) : 1;
    lines = groups * group_stride;
    end = lines + (kLines - 1) * vectors;
    const Index parts = layout == FusionLayout::wide_row ? kMostParts : 1;
    if (problem.rule == FusionRule::mrc || problem.record) {
      end += 2 * per_source + parts * (sources + kGapVectors);
    } else if (parts > 1) {
      end += parts * ceil_div(sizeof(Expansion<double>), sizeof(V));
    }
  }

  template <class G>
  RS_INLINE void point(G& group, V* own) const {
    group.in_lanes = own;
    group.reliabilities = cells(own + reliabilities);
    group.frames = cells(own + frames);
    group.scales = cells(own + scales);
    group.result = own + result;
  }
};

Index scratch_size(const FusionProblem& problem, FusionLayout layout) {
  return Scratch(problem, layout).end * kWidth;
}

// Leaves the masses in line 0.
template <class G>
RS_INLINE Conjunction apply_rule(const FusionProblem& problem, G& group) {
  const double lift = problem.rule == FusionRule::dempster ? kDempsterLift : 1;
  const auto [vacuous, conflict] = conjoin(group, lift);
  const BintreeRecord* record = G::across_rows ? nullptr : problem.record;
  switch (problem.rule) {
    case FusionRule::pcr6:
      // Two sources fuse the same either way, and sooner in sequence.
      if constexpr (!G::pair) {
        const bool discounted = problem.reliability.data || problem.frame_masses.data;
        if (problem.sources > 2) return {joint_pcr6(group, discounted, vacuous), conflict};
      }
      [[fallthrough]];
    case FusionRule::pcr6_sequential:
      return {sequential_pcr6(group), conflict};
    case FusionRule::rc:
      return {coarsen<false>(group, record), conflict};
    case FusionRule::mrc:
      return {coarsen<true>(group, record), conflict};
    case FusionRule::dempster:
      return {dempster(group, vacuous), conflict};
    case FusionRule::yager:
      return {min(vacuous + conflict, kOne), conflict};
    case FusionRule::average:
      break;
  }
  return {average(group), conflict};
}

// Applies the rule, and settles what total conflict leaves.
template <class G>
RS_INLINE Conjunction fuse_group(const FusionProblem& problem, G& group, FusionOutcome& outcome) {
  const auto [ignorance, conflict] = apply_rule(problem, group);
  const Integers undefined = ignorance != ignorance;
  if (!any(undefined)) return {ignorance, conflict};
  if (!problem.vacuous_on_conflict) {
    outcome = FusionOutcome::total_conflict;
    return {ignorance, conflict};
  }
  group.each([=, fused = group.line(0)](Index v) { fused[v] = undefined ? kZero : fused[v]; });
  return {undefined ? kOne : ignorance, undefined ? kOne : conflict};
}

// Calls body with the address as that of floats or of doubles.
template <class Void, class Body>
RS_INLINE void with_type(Void* data, bool single, Body body) {
  constexpr bool readonly = std::is_const_v<Void>;
  if (single) return body(static_cast<std::conditional_t<readonly, const float, float>*>(data));
  body(static_cast<std::conditional_t<readonly, const double, double>*>(data));
}

void read_block(const FusionProblem& problem, const Scratch& at, Index offset, Index rows, V* to) {
  const FusionMasses& masses = problem.masses;
  const Index n = problem.hypotheses;
  // Where a row's sources follow one another, they are read as one.
  const Index together = masses.source_stride == n * masses.hypothesis_stride ? problem.sources : 1;
  with_type(masses.data, masses.single, [&]<class T>(const T* data) {
    for (Index s = 0; s < problem.sources; s += together) {
      rows_to_lanes<T>({data + offset + s * masses.source_stride, rows, together * n,
                        masses.row_stride, masses.hypothesis_stride},
                       to + s * n, at.group_stride);
    }
  });
}

// A number per source of some rows into lanes: those of `given`, or else 1.
void read_per_source(Matrix<const double> given, Index row, Index rows, Index sources, V* to,
                     Index group_stride) {
  if (given.data) {
    return rows_to_lanes<double>({given[row], rows, sources, given.stride, 1}, to, group_stride);
  }
  for (Index g = 0; g * kWidth < rows; ++g) {
    for (Index s = 0; s < sources; ++s) to[g * group_stride + s] = kOne;
  }
}

void write_block(const V* from, Index group_stride, void* to, bool single, Index row, Index rows,
                 Index columns) {
  with_type(to, single, [&](auto* first) {
    lanes_to_rows(from, group_stride, first + row * columns, rows, columns);
  });
}

template <class G>
FusionOutcome fuse_across(const FusionProblem& problem, Index begin, Index end, Index offset,
                          const FusionWorker& worker) {
  const Index sources = problem.sources, n = problem.hypotheses;
  const Scratch at(problem, worker.layout);
  const Index stride = at.group_stride;
  V* block = reinterpret_cast<V*>(worker.scratch);
  G group{.worker = worker, .hypotheses{n}, .vectors{n}, .sources{sources}};
  group.other_lines = block + at.lines;
  FusionOutcome outcome = FusionOutcome::fused;
  for (Index row = begin; row < end; row += at.groups * kWidth) {
    const Index rows = lesser(at.groups * kWidth, end - row), groups = ceil_div(rows, kWidth);
    read_block(problem, at, offset + (row - begin) * problem.masses.row_stride, rows, block);
    if constexpr (!G::pair) {
      read_per_source(problem.reliability, row, rows, sources, block + at.reliabilities, stride);
    }
    if (problem.frame_masses.data) {
      read_per_source(problem.frame_masses, row, rows, sources, block + at.frames, stride);
    }

    Index present[kMostGroups];
    Integers bad{};
    for (Index g = 0; g < groups; ++g) {
      at.point(group, block + g * stride);
      group.sources = {sources};
      if (!problem.frame_masses.data) bad |= group.admit(problem.noise);
      present[g] = group.sources;
    }
    if (any(bad)) return FusionOutcome::bad_input;

    Integers ignorant{};
    for (Index g = 0; g < groups; ++g) {
      V* own = block + g * stride;
      at.point(group, own);
      group.sources = {present[g]};
      const auto [ignorance, conflict] = fuse_group(problem, group, outcome);
      own[at.ignorance] = ignorance, own[at.conflict] = conflict;
      ignorant |= ignorance != 0;
    }

    const FusionResults& to = problem.results;
    write_block(block + at.result, stride, to.masses, to.single, row, rows, n);
    write_block(block + at.conflict, stride, to.conflict, to.single, row, rows, 1);
    if (any(ignorant)) {
      write_block(block + at.ignorance, stride, to.ignorance, to.single, row, rows, 1);
    }
  }
  return outcome;
}

template <Index Hypotheses = 2>
RS_INLINE auto pair_kernel(Index hypotheses) {
  constexpr auto across_rows = FusionLayout::across_rows;
  if constexpr (Hypotheses > kMostUnrolled) {
    return &fuse_across<Group<across_rows, true>>;
  } else {
    return hypotheses == Hypotheses ? &fuse_across<Group<across_rows, true, Hypotheses>>
                                    : pair_kernel<Hypotheses + 1>(hypotheses);
  }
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

    const Conjunction fused = fuse_group(problem, group, outcome);
    const FusionResults& to = problem.results;
    with_type(to.masses, to.single, [&]<class T>(T* masses) {
      const double* from = cells(group.line(0));
      group.each(n, [=, own = masses + row * n](Index i) { own[i] = static_cast<T>(from[i]); });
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
  if (problem.sources == 2 && !discounted) kernel = pair_kernel(problem.hypotheses);
  if (worker.layout == one_row) kernel = &fuse_each_row<Group<one_row>>;
  if (worker.layout == wide_row) kernel = &fuse_each_row<Group<wide_row>>;
  return kernel(problem, begin, end, offset, worker);
}

}  // namespace

const FusionKernels fusion_kernels{kWidth, scratch_size, fuse};

}  // namespace rs::RS_ISA
