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

struct FusionProblem {
  FusionRule rule;
  Index rows, sources, hypotheses;
  // rows x sources x hypotheses
  const double* masses;
  // rows x sources. The data are null without reliabilities, and the stride may be 0.
  Matrix<const double> reliability{};
  // In place of reliabilities, each source's mass on the whole frame. The sources are then taken
  // for mass functions as they are: all present, and neither checked nor rescaled.
  Matrix<const double> frame_masses{};
  // How far rounding may have pushed a mass below 0, or a reliability past 0 or 1.
  double noise = 0;
  // rows x hypotheses, rows, and rows. A row in total conflict gets NaN as its ignorance.
  double *fused, *ignorance, *conflict;
  const BintreeRecord* record = nullptr;
};

// What one thread brings to the kernel.
struct FusionWorker {
  // Whether a vector holds one cell of several rows, or several hypotheses of one row.
  bool across_rows;
  double* scratch;
  // For the bintree rules: where each slot's leaf is, counting from the left.
  const Index* leaf_positions;
  // The stable ascending order of `keys`; `spare` has room for count + 1 indices.
  void (*sort_order)(const double* keys, Index count, Index* order, Index* spare);
  // Asked every millisecond or so. Once it says yes, results no longer matter.
  bool (*interrupted)(void* context);
  void* context;
};

struct FusionKernels {
  Index lanes;
  Index (*scratch_size)(const FusionProblem& problem, bool across_rows);
  FusionOutcome (*fuse)(const FusionProblem& problem, Index begin, Index end,
                        const FusionWorker& worker);
};

RS_KERNEL_TABLE(FusionKernels, fusion_kernels)

}  // namespace rs
