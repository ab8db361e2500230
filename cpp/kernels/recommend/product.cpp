#include "kernels/recommend/product.hpp"

#include "kernels/base/simd.hpp"

namespace rs::RS_ISA {
namespace {

constexpr int kFloats = kLanes<float>, kWidestStrip = 8;

// The sums of a strip of columns stay in registers, and the strip in the cache for all the rows.
// The last strip overlaps the one before, so the matrix must be at least one strip wide.
template <int Vectors>
void by_strips(Csr<float> sparse, Index begin, Index end, Matrix<const float> dense,
               Matrix<float> out) {
  constexpr Index width = Vectors * kFloats;
  for (Index next = 0; next < dense.columns; next += width) {
    const Index first = lesser(next, dense.columns - width);
    for (Index row = begin; row < end; ++row) {
      Vec<float> sums[Vectors]{};
      for (Index entry = sparse.starts[row]; entry < sparse.starts[row + 1]; ++entry) {
        const Vec<float> value = splat(sparse.values[entry]);
        const float* cells = dense[sparse.indices[entry]] + first;
        RS_UNROLL for (int v = 0; v < Vectors; ++v) {
          sums[v] = fma(value, load(cells + v * kFloats), sums[v]);
        }
      }
      RS_UNROLL for (int v = 0; v < Vectors; ++v) store(out[row] + first + v * kFloats, sums[v]);
    }
  }
}

void multiply(Csr<float> sparse, Index begin, Index end, Matrix<const float> dense,
              Matrix<float> out) {
  if (dense.columns >= kWidestStrip * kFloats) {
    return by_strips<kWidestStrip>(sparse, begin, end, dense, out);
  }
  if (dense.columns >= kFloats) return by_strips<1>(sparse, begin, end, dense, out);
  for (Index row = begin; row < end; ++row) {
    for (Index column = 0; column < dense.columns; ++column) {
      float sum = 0;
      for (Index entry = sparse.starts[row]; entry < sparse.starts[row + 1]; ++entry) {
        sum = fma(sparse.values[entry], dense[sparse.indices[entry]][column], sum);
      }
      out[row][column] = sum;
    }
  }
}

}  // namespace

const ProductKernels product_kernels{multiply};

}  // namespace rs::RS_ISA
