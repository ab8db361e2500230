// One half-step of variational matrix factorisation.
#pragma once

#include "base/parallel.hpp"
#include "kernels/recommend/recommend.hpp"

namespace rs::recommend {

// The posterior of every row of `residuals`; see RecommendKernels::posteriors.
void posteriors(Csr<double> residuals, FactorModel model, Posteriors out, Runner& runner);

}  // namespace rs::recommend
