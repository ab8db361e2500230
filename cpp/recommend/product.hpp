// Sparse rows times a dense matrix, which is how a linear model scores histories.
#pragma once

#include "base/parallel.hpp"
#include "kernels/recommend/product.hpp"

namespace rs::recommend {

inline void multiply(Csr<float> sparse, Matrix<const float> dense, Matrix<float> out,
                     Runner& runner) {
  constexpr Index kRowsAtOnce = 128;
  const double nanoseconds = 0.1 * (sparse.starts[sparse.rows] + sparse.rows) * dense.columns;
  runner.parallel_for(ceil_div(sparse.rows, kRowsAtOnce), nanoseconds, [&](Index task, int) {
    const Index begin = task * kRowsAtOnce, end = lesser(begin + kRowsAtOnce, sparse.rows);
    product_kernels().multiply(sparse, begin, end, dense, out);
  });
}

}  // namespace rs::recommend
