// The inner loops of the recommenders.
#pragma once

#include "base/isa.hpp"
#include "base/views.hpp"

namespace rs {

// Scratch arrays have this many elements to spare, for whole vectors at their ends.
constexpr Index kSpareLanes = 64;
// Packed log-probabilities hold this many items side by side, and users in multiples of this.
constexpr Index kPackedItems = 16, kPackedUsers = 4;

// A bell curve over the rating levels, each level weighed by a habit.
struct Bell {
  const double* levels;
  Index count;
  double width;
};

// A row of moments has the means of the factors, their mean squares, and the mean products of the
// upper triangle row by row, padded to whole vectors.
constexpr int kRank = 8, kMoments = 48;

// The moments of the columns' factors, the prior variances of a row's, and the noise's variance.
struct FactorModel {
  const double *columns, *prior;
  double noise;
};

// For each row its moments, and how much its factors change the expected sum of squared errors.
// Unless `explained` is null, it gets the expected product of the factors at each entry.
struct Posteriors {
  double *moments, *errors, *explained;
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
  void (*bells)(Bell bell, const double* habit, const double* centres, Index count, double* scratch,
                double* out);
  // Adds to out[i][j] the Chan-Darwiche distances of x[i] and y[j]. A row is a run of
  // (levels x kPackedItems) blocks.
  void (*add_distances)(Matrix<const float> x, Matrix<const float> y, Index levels,
                        Matrix<float> out);
  // The Gaussian posteriors of the factors of rows `begin` to `end`, given their residuals.
  void (*posteriors)(Csr<double> residuals, Index begin, Index end, FactorModel model,
                     Posteriors out);
};

RS_KERNEL_TABLE(RecommendKernels, recommend_kernels)

}  // namespace rs
