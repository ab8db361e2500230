// The rules of fusion.cpp again, compiled for floats.
#include "kernels/belief/fusion.hpp"

namespace rs::RS_ISA {
using Real = float;
}

#include "kernels/belief/fusion_across.hpp"

namespace rs::RS_ISA {

bool fused_in_floats(const FusionProblem& problem, Index begin, Index end, Index offset,
                     const FusionWorker& worker) {
  const auto kernel = pair_kernel(problem.hypotheses);
  return kernel(problem, begin, end, offset, worker) == FusionOutcome::fused;
}

}  // namespace rs::RS_ISA
