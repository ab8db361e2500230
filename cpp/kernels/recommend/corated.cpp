#include "kernels/recommend/corated.hpp"

#include "kernels/base/simd.hpp"

namespace rs::RS_ISA {
namespace {

using Floats = Vec<float>;
using Counts = Vec<std::int32_t>;
constexpr int kFloats = kLanes<float>, kVectors = kComparedRows / kFloats;

// It rounds as the engine does, so that a prediction does not depend on what else is asked for.
void compare(const float* few, Csr<float> base, const std::int32_t* others, Index count,
             float shrinkage, float* out) {
  for (Index i = 0; i < count; ++i) {
    // The rows are short and far apart, so the hardware does not see the next one coming.
    const Index next = base.starts[others[lesser(i + 1, count - 1)]];
    for (Index ahead = 0; ahead < 64; ahead += 16) {
      const Index entry = lesser(next + ahead, base.starts[base.rows]);
      __builtin_prefetch(base.indices + entry);
      __builtin_prefetch(base.values + entry);
    }
    Floats xy[kVectors] = {}, xx[kVectors] = {}, yy[kVectors] = {};
    Counts shared[kVectors] = {};
    for (Index entry = base.starts[others[i]]; entry < base.starts[others[i] + 1]; ++entry) {
      if (base.values[entry] == 0) continue;
      const Floats y = splat(base.values[entry]);
      const float* column = few + Index{base.indices[entry]} * kComparedRows;
      RS_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Floats x = load(column + v * kFloats);
        const Counts present = x != 0;
        xy[v] = fma(x, y, xy[v]);
        xx[v] += x * x;
        yy[v] += (Floats)((Counts)(y * y) & present);
        shared[v] -= present;
      }
    }
    RS_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Floats more = __builtin_convertvector(shared[v] - 1, Floats);
      const Floats cosine = min(xy[v] / sqrt(xx[v] * yy[v]), splat(1.0f));
      const Floats score = cosine * more / (more + shrinkage);
      store(out + i * kComparedRows + v * kFloats, more > 0 ? score : Floats{});
    }
  }
}

}  // namespace

const CoratedKernels corated_kernels{compare};

}  // namespace rs::RS_ISA
