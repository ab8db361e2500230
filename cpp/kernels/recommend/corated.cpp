#include "kernels/recommend/corated.hpp"

#include "kernels/base/lanes.hpp"

namespace rs::RS_ISA {
namespace {

using Floats = Vec<float>;
using Counts = Vec<std::int32_t>;
using Sums = Vec<float, kCoratedSums>;
constexpr int kFloats = kLanes<float>, kVectors = kComparedRows / kFloats;
constexpr Index kEntriesInLine = 16;

RS_INLINE Floats shrunk_cosine(Floats xy, Floats xx, Floats yy, Floats shared, float shrinkage) {
  const Floats more = shared - 1, cosine = min(xy / sqrt(xx * yy), splat(1.0f));
  return more > 0 ? cosine * more / (more + shrinkage) : Floats{};
}

// Calls visit(index, value) for a row's entries but zeros. Rows are short and far apart, so the
// hardware does not see the `next` one coming.
template <class Visit>
RS_INLINE void for_each_entry(Csr<float> rows, Index row, Index next, const Visit& visit) {
  Index ahead = rows.starts[next];
  const Index stop = rows.starts[row + 1], end = rows.starts[next + 1];
  const auto fetch = [&] {
    __builtin_prefetch(rows.indices + ahead);
    __builtin_prefetch(rows.values + ahead);
    ahead = lesser(ahead + kEntriesInLine, end);
  };
  const auto step = [&](Index entry) __attribute__((always_inline)) {
    if (const float value = rows.values[entry]; __builtin_bit_cast(std::uint32_t, value) << 1) {
      visit(Index{rows.indices[entry]}, value);
    }
  };
  Index entry = rows.starts[row];
  for (; entry + kEntriesInLine <= stop; entry += kEntriesInLine) {
    fetch();
    RS_UNROLL for (Index i = 0; i < kEntriesInLine; ++i) step(entry + i);
  }
  for (int line = 0; line < 8; ++line) fetch();
  for (; entry < stop; ++entry) step(entry);
}

void compare_few(const float* few, Csr<float> base, const std::int32_t* others, Index count,
                 float shrinkage, float* out) {
  for (Index i = 0; i < count; ++i) {
    Floats xy[kVectors] = {}, xx[kVectors] = {}, yy[kVectors] = {};
    Counts shared[kVectors] = {};
    const auto add = [&](Index column, float value) __attribute__((always_inline)) {
      const Floats y = splat(value);
      RS_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Floats x = load(few + column * kComparedRows + v * kFloats);
        const Counts present = (Counts)x != 0;
        xy[v] = fma(x, y, xy[v]);
        xx[v] = fma(x, x, xx[v]);
        yy[v] = fma((Floats)((Counts)y & present), y, yy[v]);
        shared[v] -= present;
      }
    };
    for_each_entry(base, others[i], others[lesser(i + 1, count - 1)], add);
    RS_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Floats both = __builtin_convertvector(shared[v], Floats);
      store(out + i * kComparedRows + v * kFloats,
            shrunk_cosine(xy[v], xx[v], yy[v], both, shrinkage));
    }
  }
}

// As fma does on whole vectors.
RS_INLINE Sums multiply_add(Sums a, Sums b, Sums c) {
#ifdef __FMA__
  return _mm_fmadd_ps(a, b, c);
#else
  return fma(a, b, c);
#endif
}

void compare_all(Csr<float> rows, Index row, Csr<float> transposed, float shrinkage, float* sums,
                 float* out) {
  const Index stop = rows.starts[row + 1];
  for (Index entry = rows.starts[row]; entry < stop; ++entry) {
    const float x = rows.values[entry];
    if (x == 0) continue;
    // A pair's four sums lie together, so that one instruction adds xy, xx, yy and 1.
    const Sums own{x, x, 0, 1};
    const auto add = [&](Index other, float value) __attribute__((always_inline)) {
      const Sums y = value - Sums{};
      float* to = sums + other * kCoratedSums;
      store(to, multiply_add(__builtin_shufflevector(own, y, 0, 1, 6, 3),
                             __builtin_shufflevector(own, y, 4, 1, 6, 3), load<float, 4>(to)));
    };
    for_each_entry(transposed, rows.indices[entry], rows.indices[lesser(entry + 1, stop - 1)], add);
  }
  for (Index first = 0; first < transposed.columns; first += kFloats) {
    float* from = sums + first * kCoratedSums;
    Floats parts[kCoratedSums];
    RS_UNROLL for (int i = 0; i < kCoratedSums; ++i) {
      parts[i] = load_pieces<kFloats, kCoratedSums>(from + i * kCoratedSums, 4 * kCoratedSums);
    }
    RS_UNROLL for (int i = 0; i < kCoratedSums; ++i) store(from + i * kFloats, Floats{});
    transpose_pieces(parts);
    store_first(out + first, shrunk_cosine(parts[0], parts[1], parts[2], parts[3], shrinkage),
                lesser<Index>(kFloats, transposed.columns - first));
  }
}

}  // namespace

const CoratedKernels corated_kernels{compare_few, compare_all};

}  // namespace rs::RS_ISA
