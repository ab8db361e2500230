// The steps of Bayesian matrix factorisation over all rows; see FactorKernels.
#pragma once

#include "base/parallel.hpp"
#include "kernels/recommend/factors.hpp"

namespace rs::recommend {

// Half a sweep of the Gibbs sampler. `moments` gets the sums over all rows.
void draw_rows(Csr<float> ratings, const Conditional& given, float* state, float* totals,
               Matrix<double> moments, Runner& runner);

void paired_dots(Matrix<const float> x, const std::int32_t* rows, Matrix<const float> y,
                 const std::int32_t* columns, Index count, double* out, Runner& runner);

}  // namespace rs::recommend
