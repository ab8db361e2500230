// Products, paths and neighbour counts of fuzzy relations.
#pragma once

#include <limits>
#include <type_traits>

#include "base/isa.hpp"
#include "base/views.hpp"

namespace rs {

// What joins two steps of a path. `min` serves every type, but where there is a `recode`, floats of
// either sign go through that and take `recoded_min`. `product` and `lukasiewicz` are for floats in
// [0, 1]. With `bits`, the left matrix holds bytes of 0 or 255, and the right one and the result
// hold packed bits.
enum class TNorm { min, product, lukasiewicz, bits, recoded_min };

template <class T>
constexpr T kHighest =
    std::is_integral_v<T> ? std::numeric_limits<T>::max() : std::numeric_limits<T>::infinity();
template <class T>
constexpr T kLowest =
    std::is_integral_v<T> ? std::numeric_limits<T>::min() : -std::numeric_limits<T>::infinity();

// Distances in reverse order, so that the closest pair has the greatest value; and back again.
// V is T, or a vector of it.
template <class T, bool Distances, class V>
RS_INLINE V closeness(V value) {
  if constexpr (!Distances) {
    return value;
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<V>(~value);
  } else {
    return -value;
  }
}

// A tile of a product is at most this high and this wide.
constexpr Index kProductRows = 96, kProductBytes = 1024;

template <class T>
struct RelationKernelsOf {
  // out = x ∘ panels, or with `join` the greater of that and out. `scratch` holds one tile.
  void (*product)(TNorm, Matrix<const T> x, const T* panels, Matrix<T> out, T* scratch, bool join);
  // Floyd-Warshall in place, for a block that fits the cache.
  void (*close_block)(TNorm, Matrix<T> block);
  // Makes floats of either sign fit for recoded_min, and back again. Null where that needs nothing.
  void (*recode)(const T* from, T* to, Index count);
  // Whether a[i][j] == b[j][i] everywhere, which a NaN fails.
  bool (*mirrors)(Matrix<const T> a, Matrix<const T> b);
  // best = min(max(best, closeness(row)), cap). Returns where its greatest value first stands.
  using Relax = Index (*)(const T* row, const T* cap, T* best, Index count);
  Relax relax_similarities, relax_distances;
  // The sum of min(v, 1 - v), for floats.
  double (*fuzziness)(const T* values, Index count);
};

struct NeighborCounts {
  std::int32_t either, both;
};

struct RelationKernels {
  RelationKernelsOf<std::uint8_t> u8;
  RelationKernelsOf<std::uint16_t> u16;
  RelationKernelsOf<std::uint32_t> u32;
  RelationKernelsOf<std::uint64_t> u64;
  RelationKernelsOf<float> f32;
  RelationKernelsOf<double> f64;
  // At how many places x or y, and both x and y, reach `level`, which is not negative.
  NeighborCounts (*count_neighbors)(const std::int32_t* x, const std::int32_t* y, Index count,
                                    std::int32_t level);
  // The greatest level below `above` that both x and y reach at `needed` places, or else 0.
  std::int32_t (*shared_level)(const std::int32_t* x, const std::int32_t* y, Index count,
                               std::int32_t needed, std::int32_t above, std::int32_t* scratch);

  template <class T>
  RS_INLINE const RelationKernelsOf<T>& of() const {
    if constexpr (std::is_same_v<T, std::uint8_t>) return u8;
    if constexpr (std::is_same_v<T, std::uint16_t>) return u16;
    if constexpr (std::is_same_v<T, std::uint32_t>) return u32;
    if constexpr (std::is_same_v<T, std::uint64_t>) return u64;
    if constexpr (std::is_same_v<T, float>) return f32;
    if constexpr (std::is_same_v<T, double>) return f64;
  }
};

RS_KERNEL_TABLE(RelationKernels, relation_kernels)

}  // namespace rs
