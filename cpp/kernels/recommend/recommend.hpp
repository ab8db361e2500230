// The inner loops of the recommenders.
#pragma once

#include "base/isa.hpp"
#include "base/views.hpp"

namespace rs {

// Scratch arrays have this many elements to spare, for whole vectors at their ends.
constexpr Index kSpareLanes = 64;
// Packed log-probabilities hold this many items side by side, and users in multiples of this.
constexpr Index kPackedItems = 16, kPackedUsers = 4;

// A bell curve over the rating levels, which run from 0 to 1, each weighed by a habit.
struct Bell {
  const double* levels;
  Index count;
  // Whether a bell is moved so that its mean, rather than its peak, is near the given centre.
  bool is_aimed;
};

struct RecommendKernels {
  // Moves the k greatest of `values`, which are positive, to `best` in descending order, and their
  // tags to `best_tags`; ties keep their order. Gives how many there were. `values` and `tags` are
  // overwritten, and `scratch` is as long as they are.
  Index (*select)(float* values, std::int32_t* tags, Index count, Index k, float* scratch,
                  float* best, std::int32_t* best_tags);
  // values[i] = factor * values[i] ^ exponent
  void (*scaled_power)(double* values, Index count, double factor, double exponent);
  // Row i of `out` is the distribution around centres[i]. `scratch` has kSpareLanes a level.
  void (*bells)(Bell bell, double width, const double* habit, const double* centres, Index count,
                double* scratch, double* out);
  // Adds to out[i][j] the Chan-Darwiche distances of x[i] and y[j]. A row is a run of
  // (levels x kPackedItems) blocks.
  void (*add_distances)(Matrix<const float> x, Matrix<const float> y, Index levels,
                        Matrix<float> out);
};

RS_KERNEL_TABLE(RecommendKernels, recommend_kernels)

}  // namespace rs
