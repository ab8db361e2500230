// Functions on all the subsets of `bits` regions, at least 6 of them, indexed by the subset.
#pragma once

#include "base/isa.hpp"
#include "base/views.hpp"

namespace rs {

constexpr int kLeastDenseBits = 6;

struct MoebiusKernels {
  // to[A] is the sum of from[B] over all B that contain A. `to` may be `from`.
  void (*superset_sums)(const double* from, double* to, int bits);
  // The conjunction of a and b through their commonalities. The rounding error of out[A] is at
  // most (3 * bits + 2) * 2^-53 * bound[A].
  void (*conjoin_fast)(const double* a, const double* b, double* out, double* bound, int bits);
  // The first i from `start`, a multiple of 8, on with values[i] * factor < bound[i], rounded down
  // to a multiple of 8; or `count`.
  Index (*first_doubtful)(const double* values, const double* bound, double factor, Index start,
                          Index count);
  // Adds the conjunction to `out` in 3^bits steps, none a subtraction. `scratch` is as long as a.
  void (*conjoin_exact)(const double* a, const double* b, double* out, double* scratch, int bits);
  // Counts the positive cells but the first, of any number, and lists them unless `sets` is null.
  Index (*list_positive)(const double* table, Index cells, std::uint64_t* sets, double* masses);
};

RS_KERNEL_TABLE(MoebiusKernels, moebius_kernels)

}  // namespace rs
