// Applies a rule to a group, and to a batch of rows whose lanes are rows.
#pragma once

#include "kernels/belief/fusion_bintree.hpp"
#include "kernels/belief/fusion_conjunctive.hpp"
#include "kernels/belief/fusion_sequential.hpp"

namespace rs::RS_ISA {
namespace {

// Across rows, this many vectors or groups are read, fused and written at a time. Each step is then
// a short loop whose turns overlap, and all stays in the first cache.
constexpr Index kBlockVectors = 8192 / sizeof(V), kMostGroups = 32;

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

// Leaves the masses in line 0.
template <class G>
RS_INLINE Conjunction apply_rule(FusionRule rule, const FusionProblem& problem, G& group) {
  const Real lift = rule == FusionRule::dempster ? kDempsterLift : 1;
  const auto [vacuous, conflict] = conjoin(group, lift);
  const BintreeRecord* record = G::across_rows ? nullptr : problem.record;
  switch (rule) {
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
RS_INLINE Conjunction fuse_group(FusionRule rule, const FusionProblem& problem, G& group,
                                 FusionOutcome& outcome) {
  const auto [ignorance, conflict] = apply_rule(rule, problem, group);
  const Integers undefined = ignorance != ignorance;
  if (!any(undefined)) return {ignorance, conflict};
  if (kSingle || !problem.vacuous_on_conflict) {
    outcome = FusionOutcome::total_conflict;
    return {ignorance, conflict};
  }
  group.each([=, fused = group.line(0)](Index v) { fused[v] = undefined ? kZero : fused[v]; });
  return {undefined ? kOne : ignorance, undefined ? kOne : conflict};
}

// Calls body with the address as that of floats or of doubles. Floats work on floats alone.
template <class Void, class Body>
RS_INLINE void with_type(Void* data, bool single, Body body) {
  constexpr bool readonly = std::is_const_v<Void>;
  if (single) return body(static_cast<std::conditional_t<readonly, const float, float>*>(data));
  if constexpr (!kSingle)
    body(static_cast<std::conditional_t<readonly, const double, double>*>(data));
}

void read_block(const FusionProblem& problem, const Scratch& at, Index offset, Index rows, V* to) {
  const FusionMasses& masses = problem.masses;
  const Index n = problem.hypotheses;
  // Where a row's sources follow one another, they are read as one.
  const Index together = masses.source_stride == n * masses.hypothesis_stride ? problem.sources : 1;
  with_type(masses.data, masses.single, [&]<class T>(const T* data) {
    for (Index s = 0; s < problem.sources; s += together) {
      rows_to_lanes(Strided<const T>{data + offset + s * masses.source_stride, rows, together * n,
                                     masses.row_stride, masses.hypothesis_stride},
                    to + s * n, at.group_stride);
    }
  });
}

// Asks for a group of a pair's rows, so that memory works while the block before it is fused.
RS_INLINE void prefetch_pair(const FusionMasses& masses, Index offset, Index hypotheses) {
  const Index size = kSingle || masses.single ? 4 : 8, bytes = kWidth * hypotheses * size;
  const char* first = static_cast<const char*>(masses.data) + offset * size;
  // With the sources side by side in each row, the second half of the group follows the first.
  const Index apart = masses.source_stride == hypotheses ? bytes : masses.source_stride * size;
  for (Index at = 0; at < bytes; at += 64) {
    __builtin_prefetch(first + at);
    __builtin_prefetch(first + apart + at);
  }
}

// A number per source of some rows into lanes: those of `given`, or else 1.
template <class Vector>
void read_per_source(Matrix<const double> given, Index row, Index rows, Index sources, Vector* to,
                     Index group_stride) {
  if (given.data) {
    return rows_to_lanes(Strided<const double>{given[row], rows, sources, given.stride, 1}, to,
                         group_stride);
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
  const Real noise = problem.noise;
  const FusionMasses masses = problem.masses;
  V* block = reinterpret_cast<V*>(worker.scratch);
  G group{.worker = worker, .hypotheses{n}, .vectors{n}, .sources{sources}};
  group.other_lines = block + at.lines;
  FusionOutcome outcome = FusionOutcome::fused;
  for (Index row = begin; row < end; row += at.groups * kWidth) {
    const Index rows = lesser(at.groups * kWidth, end - row), groups = ceil_div(rows, kWidth);
    read_block(problem, at, offset + (row - begin) * problem.masses.row_stride, rows, block);
    if constexpr (!G::pair) {
      read_per_source(problem.reliability, row, rows, sources, block + at.reliabilities, stride);
      if (problem.frame_masses.data) {
        read_per_source(problem.frame_masses, row, rows, sources, block + at.frames, stride);
      }
    }

    Index present[kMostGroups];
    Index leaves[kSingle ? (kBlockVectors / 3 + kMostHypothesesAcross) * kWidth : 1];
    Integers bad{};
    for (Index g = 0; g < groups; ++g) {
      at.point(group, block + g * stride);
      group.sources = {sources};
      if (kSingle && problem.rule == FusionRule::mrc) {
        place_leaves_in_doubles(group.in_lanes, n, worker, leaves + g * n * kWidth);
      }
      if (G::pair || !problem.frame_masses.data) bad |= group.admit(noise);
      present[g] = group.sources;
    }
    if (any(bad)) return FusionOutcome::bad_input;

    Integers ignorant{};
    const auto fuse_block = [&](FusionRule rule) __attribute__((always_inline)) {
      for (Index g = 0; g < groups; ++g) {
        V* own = block + g * stride;
        at.point(group, own);
        group.sources = {present[g]};
        if constexpr (kSingle) group.sorted_leaves = leaves + g * n * kWidth;
        if constexpr (G::pair) {
          const Index ahead = row - begin + (at.groups + g) * kWidth;
          prefetch_pair(masses, offset + ahead * masses.row_stride, group.hypotheses);
        }
        const auto [ignorance, conflict] = fuse_group(rule, problem, group, outcome);
        own[at.ignorance] = ignorance, own[at.conflict] = conflict;
        ignorant |= ignorance != 0;
      }
    };
    // The quickest rules get loops of their own.
    if (G::pair && problem.rule == FusionRule::dempster) {
      fuse_block(FusionRule::dempster);
    } else if (G::pair && problem.rule == FusionRule::pcr6) {
      fuse_block(FusionRule::pcr6);
    } else {
      fuse_block(problem.rule);
    }
    if (kSingle && outcome != FusionOutcome::fused) return outcome;

    const FusionResults& to = problem.results;
    write_block(block + at.result, stride, to.masses, to.single, row, rows, n);
    write_block(block + at.conflict, stride, to.conflict, to.single, row, rows, 1);
    if (any(ignorant)) {
      write_block(block + at.ignorance, stride, to.ignorance, to.single, row, rows, 1);
    }
  }
  return outcome;
}

// Gives use(type), with the type of group that suits a pair on so many hypotheses.
template <Index Hypotheses = 2, class Use>
RS_INLINE auto with_pair_group(Index hypotheses, Use use) {
  constexpr auto across_rows = FusionLayout::across_rows;
  if constexpr (Hypotheses > kMostUnrolled) {
    return use(std::type_identity<Group<across_rows, true>>{});
  } else {
    return hypotheses == Hypotheses
               ? use(std::type_identity<Group<across_rows, true, Hypotheses>>{})
               : with_pair_group<Hypotheses + 1>(hypotheses, use);
  }
}

RS_INLINE auto pair_kernel(Index hypotheses) {
  return with_pair_group(hypotheses,
                         []<class G>(std::type_identity<G>) { return &fuse_across<G>; });
}

}  // namespace
}  // namespace rs::RS_ISA
