// One struct for each fold: its traits, and the step that it takes for one feature of a pair.
// Steps take vectors or scalars, and a feature that is 0 in both rows must add nothing.
#pragma once

#include "kernels/base/elementary.hpp"
#include "kernels/base/register_tile.hpp"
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

// The greater of the two, or `kept` if `tried` is NaN.
template <class V>
RS_INLINE V max_unless_nan(V tried, V kept) {
#ifdef __aarch64__
  return tried > kept ? tried : kept;
#else
  return max(tried, kept);
#endif
}

struct SumFold {
  static constexpr int outputs = 1;
  // The height of the register tile.
  static constexpr int rows = 6;
  // Whether a feature that is 0 in either row adds nothing.
  static constexpr bool shared_only = false;
  // Whether `join` is a sum.
  static constexpr bool additive = true;
  // The time of a step, in multiply-adds.
  static constexpr int cost = 1;
  // Whether the term depends only on |x - y|, and never falls as that grows.
  static constexpr bool grows_with_gap = false;
  RS_INLINE static int start() { return 0; }
  template <class V>
  RS_INLINE static V join(V a, V b) {
    return a + b;
  }
};

struct GapFold : SumFold {
  static constexpr bool grows_with_gap = true;
};

// Σxy.
struct Dot : SumFold {
  static constexpr bool shared_only = true;
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    sums[0] = fma(x, y, sums[0]);
  }
};

// Σmin(x, y).
struct Minimum : SumFold {
  static constexpr int rows = kRegisters == 32 ? 6 : 4;
  static constexpr bool shared_only = true;
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    sums[0] = accumulate(sums[0], min(x, y));
  }
};

// Σ|x - y|^power, with a struct for each usual power.
struct AbsoluteGap : GapFold {
  static constexpr int rows = kRegisters == 32 ? 6 : 4;
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    sums[0] = accumulate(sums[0], abs(x - y));
  }
};

struct SquaredGap : GapFold {
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    const V gap = x - y;
    sums[0] = fma(gap, gap, sums[0]);
  }
};

struct CubedGap : GapFold {
  static constexpr int rows = 4;
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    const V gap = x - y;
    sums[0] = fma(gap * gap, abs(gap), sums[0]);
  }
};

struct PowerGap : GapFold {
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

// max|x - y|, for an infinite power.
struct LargestGap : GapFold {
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

// A norm is a sum of gaps whose root is wanted. The powers of small gaps underflow long before the
// root would, so a sum up to kTinySum is taken again in units of the largest gap. It then gives way
// to the root itself, negated so that Op::root can tell.
template <class T>
constexpr T kTinySum = sizeof(T) == 4 ? 0x1p-110 : 0x1p-960;

struct RelativeGap : SumFold {
  double power, largest;

  template <class T>
  RS_INLINE void step(T* sums, T x, T y) const {
    sums[0] += static_cast<T>(__builtin_pow(abs(x - y) / largest, power));
  }
  template <class T>
  RS_INLINE T negated_root(T sum) const {
    return static_cast<T>(-largest * __builtin_pow(sum, 1 / power));
  }
};

// Σmin(|x - y|, 1).
struct CappedGap : GapFold {
  static constexpr int rows = 4, cost = 2;
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    sums[0] = accumulate(sums[0], min(constant<V>(1), abs(x - y)));
  }
};

// The number of features that differ.
struct Unequal : GapFold {
  static constexpr int rows = 4;
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    sums[0] = accumulate(sums[0], x != y ? constant<V>(1) : V{});
  }
};

// |x - y| / size, or 0 where both are 0.
template <class V>
RS_INLINE V gap_over(V x, V y, V size) {
  const V share = abs(x - y) / size;
  return share > 0 ? share : V{};
}

// Σ|x - y| / (|x| + |y|).
struct Canberra : SumFold {
  static constexpr int rows = 3, cost = 12;
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    sums[0] += gap_over(x, y, abs(x) + abs(y));
  }
};

// Σ x log(x/m) + y log(y/m) with m = (x + y)/2, for values of 0 or more. With d = |x - y|/(x + y),
// a term is m((1 + d) log(1 + d) + (1 - d) log(1 - d)). That cancels for a small d, where its
// series m Σ d^2k / (k(2k - 1)) takes over.
struct JensenShannon : SumFold {
  static constexpr int rows = 1, cost = 60;
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    if constexpr (std::is_arithmetic_v<V>) {
      Vec<V> term{};
      step(&term, splat(x), splat(y));
      sums[0] += term[0];
    } else {
      using T = Element<V>;
      const V d = gap_over(x, y, x + y), square = d * d;
      V series{};
      RS_UNROLL for (int k = 7; k > 0; --k) {
        series = fma(series, square, splat<T>(1.0 / (k * (2 * k - 1))));
      }
      const V above = 1 + d, below = max(1 - d, splat<T>(0x1p-100));
      const V direct = fma(above, log_of_normal(above), below * log_of_normal(below));
      sums[0] = fma((x + y) * T{0.5}, d < T{0.1} ? series * square : direct, sums[0]);
    }
  }
};

struct PartsFold : SumFold {
  static constexpr int outputs = 3, rows = kRegisters == 32 ? 4 : 3;
};

// Σxy, Σmax(x - y, 0)² and Σmax(y - x, 0)².
struct VectorParts : PartsFold {
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    const V gap = x - y, x_excess = max(gap, V{}), y_excess = min(gap, V{});
    sums[0] = fma(x, y, sums[0]);
    sums[1] = fma(x_excess, x_excess, sums[1]);
    sums[2] = fma(y_excess, y_excess, sums[2]);
  }
};

// Σmin(x, y), Σmax(x - y, 0) and Σmax(y - x, 0).
struct BoundedParts : PartsFold {
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    const V common = min(x, y);
    sums[0] = accumulate(sums[0], common);
    sums[1] = accumulate(sums[1], x - common);
    sums[2] = accumulate(sums[2], y - common);
  }
};

// Σmin(x, y), Σmin(x, 1 - y) and Σmin(1 - x, y).
struct FuzzyParts : PartsFold {
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    sums[0] = accumulate(sums[0], min(x, y));
    sums[1] = accumulate(sums[1], min(x, 1 - y));
    sums[2] = accumulate(sums[2], min(1 - x, y));
  }
};

// Passes over the features at which either dense row holds NaN.
template <class Fold>
struct Skipping : Fold {
  static constexpr int rows = lesser(Fold::rows, kRegisters == 32 ? 6 : 5);

  template <class V>
  RS_INLINE void step(V* sums, V x, V y) const {
    if constexpr (std::is_same_v<Fold, AbsoluteGap> || std::is_same_v<Fold, SquaredGap> ||
                  std::is_same_v<Fold, CappedGap>) {
      // These sums only grow or turn NaN, so one instruction keeps the right one.
      V next = sums[0];
      Fold::step(&next, x, y);
      sums[0] = max_unless_nan(next, sums[0]);
    } else {
      const auto known = (x == x) & (y == y);
      Fold::step(sums, known ? x : V{}, known ? y : V{});
    }
  }
};

// An additive fold's step times a weight, which is a double or a vector.
template <class Fold, class Weight>
struct Scaled : Fold {
  Weight weight;

  template <class V>
  RS_INLINE void step(V* sums, V x, V y) const {
    V terms[Fold::outputs]{}, factor;
    if constexpr (std::is_same_v<Weight, V>) {
      factor = weight;
    } else {
      factor = constant<V>(weight);
    }
    // The compiler drops the addition to -0, but may not drop one to 0.
    RS_UNROLL for (V& term : terms) term = -V{};
    Fold::step(terms, x, y);
    RS_UNROLL for (int o = 0; o < Fold::outputs; ++o) sums[o] = fma(factor, terms[o], sums[o]);
  }
};

// Weighing the terms, and not the rows, leaves a gap between large values exact.
template <class Fold, bool Dense>
struct Weighted : Fold {
  static constexpr int rows = lesser(Fold::rows, kRegisters == 32 ? 4 : 3);
  FeatureWeights weights;

  RS_INLINE Scaled<Fold, double> at(Index feature) const {
    return {*this, Dense ? weights.values[feature] : weights.at(feature)};
  }
};

// The fold for a vector of features, from `first` on.
template <class T, class Fold>
RS_INLINE Fold across_features(const Fold& fold, Index) {
  return fold;
}
template <class T, class Fold>
RS_INLINE Scaled<Fold, Vec<T>> across_features(const Weighted<Fold, true>& fold, Index first) {
  Vec<double, kLanes<T>> weights;
  __builtin_memcpy(&weights, fold.weights.values + first, sizeof weights);
  return {fold, __builtin_convertvector(weights, Vec<T>)};
}

template <bool Dense, class Fold, class Use>
RS_INLINE void with_weights(FoldSpec spec, Fold fold, Use use) {
  if constexpr (Fold::additive) {
    if (spec.weights) return use(Weighted<Fold, Dense>{fold, *spec.weights});
  }
  use(fold);
}

template <class Use>
RS_INLINE void with_gap(double power, Use use) {
  if (power == 1) return use(AbsoluteGap{});
  if (power == 2) return use(SquaredGap{});
  if (power == 3) return use(CubedGap{});
  if (power == kInfinity<double>) return use(LargestGap{});
  const int halves = static_cast<int>(2 * power);
  use(PowerGap{{}, power, halves == 2 * power ? halves : 0});
}

// Calls use(fold) with the fold that `spec` names, which must not be a traced one.
template <class Use>
RS_INLINE void with_fold(FoldSpec spec, Use use) {
  switch (spec.kind) {
    case FoldKind::dot:
      return use(Dot{});
    case FoldKind::minimum:
      return use(Minimum{});
    case FoldKind::gap:
    case FoldKind::norm:
      return with_gap(spec.power, use);
    case FoldKind::vector_parts:
      return use(VectorParts{});
    case FoldKind::bounded_parts:
      return use(BoundedParts{});
    case FoldKind::fuzzy_parts:
      return use(FuzzyParts{});
    case FoldKind::unequal:
      return use(Unequal{});
    case FoldKind::capped_gap:
      return use(CappedGap{});
    case FoldKind::canberra:
      return use(Canberra{});
    case FoldKind::jensen_shannon:
      return use(JensenShannon{});
    case FoldKind::traced:
      break;
  }
  __builtin_unreachable();
}

template <bool Dense, class Use>
RS_INLINE void with_weighted_fold(FoldSpec spec, Use use) {
  with_fold(spec, [&]<class Fold>(Fold fold) {
    // A fold that is shared_only is given zeros in place of NaN.
    if constexpr (Dense && !Fold::shared_only) {
      if (spec.skips) return with_weights<Dense>(spec, Skipping<Fold>{fold}, use);
    }
    with_weights<Dense>(spec, fold, use);
  });
}

}  // namespace rs::RS_ISA
