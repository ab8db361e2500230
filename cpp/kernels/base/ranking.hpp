// Short lists of best scores, kept in order by insertion without branches.
#pragma once

#include <limits>

#include "base/isa.hpp"
#include "kernels/base/arrays.hpp"

namespace rs {

// Longer lists are cheaper as heaps.
constexpr Index kLongestRanking = 128;

// The key of the worst infinite score, which still ranks above NaN.
template <class T>
constexpr T kLowestKey = std::numeric_limits<T>::lowest();

// `size` entries, best first, in room for k. Ties go to the lower column.
template <class T>
struct Ranking {
  T* keys;
  Index* columns;
  Index size, k;
};

// Score i belongs to column listed[i], or without a list to column first + i. Its key is
// sign * score, or minus infinity for NaN. Column `skipped` is never taken.
template <class T>
struct Offer {
  const T* scores;
  const std::int32_t* listed;
  Index count, first, skipped;
  T sign;

  RS_INLINE Index column(Index i) const { return listed ? listed[i] : first + i; }
};

template <class T>
struct RankingKernelsOf {
  // Takes in the scores from position `from` on, and returns the new size.
  Index (*insert)(Ranking<T>, const Offer<T>&, Index from);
};

using RankingKernels = FloatKernels<RankingKernelsOf>;

RS_KERNEL_TABLE(RankingKernels, ranking_kernels)

}  // namespace rs
