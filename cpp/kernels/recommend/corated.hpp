// The shrunk cosine over co-rated entries, of a few rows at once with a list of others.
#pragma once

#include "base/isa.hpp"
#include "base/views.hpp"

namespace rs {

constexpr int kComparedRows = 16;

struct CoratedKernels {
  // `few` holds kComparedRows rows side by side, so that a column of theirs is one cache line.
  // Line i of `out` gets their similarities to base[others[i]]. A value of 0 counts as absent.
  void (*compare)(const float* few, Csr<float> base, const std::int32_t* others, Index count,
                  float shrinkage, float* out);
};

RS_KERNEL_TABLE(CoratedKernels, corated_kernels)

}  // namespace rs
