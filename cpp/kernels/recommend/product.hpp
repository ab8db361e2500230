// The product of sparse rows and a dense matrix.
#pragma once

#include "base/isa.hpp"
#include "base/views.hpp"

namespace rs {

struct ProductKernels {
  // Rows `begin` to `end` of out = sparse @ dense. Each cell is summed in the order of the entries.
  void (*multiply)(Csr<float> sparse, Index begin, Index end, Matrix<const float> dense,
                   Matrix<float> out);
};

RS_KERNEL_TABLE(ProductKernels, product_kernels)

}  // namespace rs
