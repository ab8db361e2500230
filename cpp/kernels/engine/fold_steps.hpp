// What each fold does with one feature of a pair. Steps take vectors or scalars.
#pragma once

#include "kernels/base/elementary.hpp"
#include "kernels/base/simd.hpp"
#include "kernels/engine/folds.hpp"

namespace rs::RS_ISA {

template <class V>
RS_INLINE V constant(double value) {
  if constexpr (std::is_arithmetic_v<V>) {
    return static_cast<V>(value);
  } else {
    return splat<Element<V>>(value);
  }
}

// sum + v on the multiply-add units, which leaves the adders free for the minimum or the gap.
template <class V>
RS_INLINE V accumulate(V sum, V v) {
#if defined(__FMA__) && !defined(__clang__)
  return fma(v, constant<V>(1), sum);
#else
  return sum + v;
#endif
}

// `shared_only` folds get nothing from a feature that one of two sparse rows lacks.
struct SumFold {
  static constexpr int outputs = 1, rows = 6;
  static constexpr bool shared_only = false, additive = true;
  RS_INLINE static int start() { return 0; }
  template <class V>
  RS_INLINE static V join(V a, V b) {
    return a + b;
  }
};

struct Dot : SumFold {
  static constexpr bool shared_only = true;
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    sums[0] = fma(x, y, sums[0]);
  }
};

struct Minimum : SumFold {
  static constexpr int rows = kRegisters == 32 ? 6 : 4;
  static constexpr bool shared_only = true;
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    sums[0] = accumulate(sums[0], min(x, y));
  }
};

struct AbsoluteGap : SumFold {
  static constexpr int rows = kRegisters == 32 ? 6 : 4;
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    sums[0] = accumulate(sums[0], abs(x - y));
  }
};

struct SquaredGap : SumFold {
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    const V gap = x - y;
    sums[0] = fma(gap, gap, sums[0]);
  }
};

struct CubedGap : SumFold {
  static constexpr int rows = 4;
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    const V gap = x - y;
    sums[0] = fma(gap * gap, abs(gap), sums[0]);
  }
};

struct PowerGap : SumFold {
  static constexpr int rows = 1;
  double power;
  // Whole and half powers, the usual ones, need no logarithm. Otherwise this is 0.
  int halves;

  template <class V>
  RS_INLINE void step(V* sums, V x, V y) const {
    V gap = abs(x - y);
    if constexpr (std::is_arithmetic_v<V>) {
      sums[0] += static_cast<V>(__builtin_pow(gap, power));
    } else if (halves == 0) {
      sums[0] += pow(gap, constant<V>(power));
    } else {
      V product = halves & 1 ? sqrt(gap) : constant<V>(1);
      for (int left = halves >> 1; left > 1; left >>= 1, gap *= gap) {
        if (left & 1) product *= gap;
      }
      sums[0] = fma(product, gap, sums[0]);
    }
  }
};

struct LargestGap : SumFold {
  static constexpr int rows = 4;
  static constexpr bool additive = false;
  template <class V>
  RS_INLINE static V join(V a, V b) {
    return max(a, b);
  }
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    sums[0] = max(sums[0], abs(x - y));
  }
};

struct PartsFold : SumFold {
  static constexpr int outputs = 3, rows = kRegisters == 32 ? 4 : 3;
};

struct VectorParts : PartsFold {
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    const V gap = x - y, x_excess = max(gap, V{}), y_excess = min(gap, V{});
    sums[0] = fma(x, y, sums[0]);
    sums[1] = fma(x_excess, x_excess, sums[1]);
    sums[2] = fma(y_excess, y_excess, sums[2]);
  }
};

struct FuzzyParts : PartsFold {
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    sums[0] = accumulate(sums[0], min(x, y));
    sums[1] = accumulate(sums[1], min(x, 1 - y));
    sums[2] = accumulate(sums[2], min(1 - x, y));
  }
};

// Calls use(fold) with the fold that `spec` names.
template <class Use>
RS_INLINE void with_fold(FoldSpec spec, Use use) {
  if (spec.kind == FoldKind::dot) return use(Dot{});
  if (spec.kind == FoldKind::minimum) return use(Minimum{});
  if (spec.kind == FoldKind::vector_parts) return use(VectorParts{});
  if (spec.kind == FoldKind::fuzzy_parts) return use(FuzzyParts{});
  if (spec.power == 1) return use(AbsoluteGap{});
  if (spec.power == 2) return use(SquaredGap{});
  if (spec.power == 3) return use(CubedGap{});
  if (spec.power == kInfinity<double>) return use(LargestGap{});
  const int halves = static_cast<int>(2 * spec.power);
  use(PowerGap{{}, spec.power, halves == 2 * spec.power ? halves : 0});
}

}  // namespace rs::RS_ISA
