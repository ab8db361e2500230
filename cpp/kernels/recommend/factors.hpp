// The inner loops of Bayesian matrix factorisation.
#pragma once

#include "base/isa.hpp"
#include "base/views.hpp"

namespace rs {

// A user or an item is one cache line: its factors and its bias, which are its terms, and then
// two numbers that Draws describes.
constexpr int kRank = 12, kTerms = kRank + 1, kLine = 16;
// The rows of one call of `draw`.
constexpr int kDrawnRows = 64;

// All that the terms of a row depend on, besides its ratings. A rating is normal around the product
// of the factors plus both biases, with a precision of `sharpness` times both weights.
struct Conditional {
  // A line for each column of the ratings, as in Draws::state.
  const float* others;
  // A row's prior mean, times `precision`, is its features times `pulls`, which has a line each.
  Matrix<const float> features;
  const float* pulls;
  // Squares of kTerms: the prior's precision, and the mean products of the others' factors and 1.
  const float *precision, *exposure;
  // A weight's prior is Gamma(shape, shape).
  float sharpness, shape;
  // Random numbers depend on the seed and, unless the rows are drawn `alike`, on the row's number.
  std::uint32_t seed;
  bool alike;
};

struct Draws {
  // A line a row: its terms, the root of its weight, and its weighted sum of squared errors.
  float* state;
  // Added to a row's line: the conditional means of its terms, the inverse of its weight, and the
  // mean square by which the draw moves its predictions off those means.
  float* totals;
  // For each feature and then each term, a line: its products with the state, summed over rows.
  float* moments;
};

struct FactorKernels {
  // Draws the terms and then the weights of up to kDrawnRows rows from `first` on.
  void (*draw)(Csr<float> ratings, Index first, const Conditional& given, Draws out);
  // out[i] is the dot product of x[rows[i]] and y[columns[i]], which are whole lines wide.
  void (*paired_dots)(Matrix<const float> x, const std::int32_t* rows, Matrix<const float> y,
                      const std::int32_t* columns, Index count, double* out);
};

RS_KERNEL_TABLE(FactorKernels, factor_kernels)

}  // namespace rs
