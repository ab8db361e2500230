// The cosine of two rows over the n entries that they share, times (n - 1) / (n - 1 + shrinkage).
// A value of 0 counts as absent. Both kernels give the same bits for a pair, so that a prediction
// does not depend on what else is asked for.
#pragma once

#include "base/isa.hpp"
#include "base/views.hpp"

namespace rs {

// The rows that `compare_few` takes, and the sums that a pair needs.
constexpr int kComparedRows = 16, kCoratedSums = 4;

struct CoratedKernels {
  // `few` holds kComparedRows rows side by side, so that a column of theirs is one cache line.
  // Line i of `out` gets their similarities to base[others[i]].
  void (*compare_few)(const float* few, Csr<float> base, const std::int32_t* others, Index count,
                      float shrinkage, float* out);
  // Compares rows[row] with every row of a base, which is given `transposed`. `sums` has zeros,
  // before and after, for the base's rows rounded up to kComparedRows.
  void (*compare_all)(Csr<float> rows, Index row, Csr<float> transposed, float shrinkage,
                      float* sums, float* out);
};

RS_KERNEL_TABLE(CoratedKernels, corated_kernels)

}  // namespace rs
