// Fusion of probability arrays, by every rule.
#pragma once

#include "base/isa.hpp"
#include "base/views.hpp"

namespace rs {

enum class FusionRule { pcr6, pcr6_sequential, rc, mrc, dempster, yager, average };

// Of two outcomes, the later one is reported.
enum class FusionOutcome { fused, total_conflict, bad_input };

// How far from 1 a source may sum: 1e-3, and room for the rounding of single precision.
constexpr double kSumTolerance = 1.001e-3;

// Above this many hypotheses, a step of sequential PCR6 is cheaper by quadrature than pair by pair.
constexpr Index kMostPairedHypotheses = 80;

// What a bintree rule did with one row. A split is numbered as fusion_bintree.hpp describes.
struct BintreeRecord {
  Index* order;
  double *disagreement, *left_weights, *right_weights;
};

// Rows x sources x hypotheses, in floats or doubles. The strides count elements.
struct FusionMasses {
  const void* data;
  bool single;
  Index row_stride, source_stride, hypothesis_stride;
};

// Rows x hypotheses, rows, and rows, in floats or doubles. The ignorance starts as zeros, and is
// written only where some is not, so that a raster without any touches none of that memory.
struct FusionResults {
  void *masses, *ignorance, *conflict;
  bool single = false;
};

struct FusionProblem {
  FusionRule rule;
  Index rows, sources, hypotheses;
  FusionMasses masses;
  // rows x sources. The data are null without reliabilities, and the stride may be 0.
  Matrix<const double> reliability{};
  // In place of reliabilities, each source's mass on the whole frame. The sources are then taken
  // for mass functions as they are: all present, and neither checked nor rescaled.
  Matrix<const double> frame_masses{};
  // How far rounding may have pushed a mass below 0, or a reliability past 0 or 1.
  double noise = 0;
  // Whether a row in total conflict becomes vacuous. If not, its ignorance is NaN.
  bool vacuous_on_conflict = false;
  FusionResults results;
  const BintreeRecord* record = nullptr;
};

// See fusion_group.hpp.
enum class FusionLayout { across_rows, one_row, wide_row };

constexpr Index kMostHypothesesAcross = 32;

// The loops of a wide row are cut into at most this many parts.
constexpr Index kMostParts = 64;

// What one thread brings to the kernel. Each function takes `context` first.
struct FusionWorker {
  FusionLayout layout;
  double* scratch;
  // For the bintree rules: where each slot's leaf is, counting from the left.
  const Index* leaf_positions;
  void* context;
  // The stable ascending order of `keys`, which it may overwrite. `spare` holds 2 count doubles.
  void (*sort_order)(void* context, double* keys, Index count, Index* order, double* spare);
  // Asked every millisecond or so. Once it says yes, results no longer matter.
  bool (*interrupted)(void* context);
  // Calls run(loop, part) for every part, on any threads. Once interrupted, it says no instead.
  bool (*share)(void* context, Index parts, void (*run)(void* loop, Index part), void* loop);
};

struct FusionKernels {
  Index lanes;
  Index (*scratch_size)(const FusionProblem& problem, FusionLayout layout);
  // The rows from `begin` to `end`, of which the first is `offset` elements into the masses.
  FusionOutcome (*fuse)(const FusionProblem& problem, Index begin, Index end, Index offset,
                        const FusionWorker& worker);
};

RS_KERNEL_TABLE(FusionKernels, fusion_kernels)

#ifdef RS_ISA
namespace RS_ISA {
// Two rasters of floats without a discount, in the arithmetic of floats, which has twice the lanes.
// It gives false, for doubles to take over, at any cell that is bad or nearly in total conflict.
bool fused_in_floats(const FusionProblem& problem, Index begin, Index end, Index offset,
                     const FusionWorker& worker);
// The order of MRC's leaves hangs on twelve decimals, so a group of floats, as given, borrows it.
void place_leaves_in_doubles(const void* lanes, Index hypotheses, const FusionWorker& worker,
                             Index* leaves);
}  // namespace RS_ISA
#endif

}  // namespace rs
