#include "kernels/recommend/recommend.hpp"

#include "kernels/base/elementary.hpp"
#include "kernels/base/simd.hpp"

namespace rs::RS_ISA {
namespace {

constexpr int kFloats = kLanes<float>, kDoubles = kLanes<double>;
using Counts = Vec<std::int32_t>;

// The place of values[first + lane] in a stable descending sort, found by counting, which has no
// branch to mispredict. `values` is padded to whole vectors.
RS_INLINE Counts ranks(const float* values, Index count, Index first) {
  const Vec<float> own = load(values + first);
  const Index last = lesser(first + kFloats, count);
  Counts ahead{};
  for (Index j = 0; j < first; ++j) ahead -= splat(values[j]) >= own;
  for (Index j = first; j < last; ++j) {
    const auto later = lane_numbers<std::int32_t>() > static_cast<std::int32_t>(j - first);
    ahead -= (splat(values[j]) > own) | ((splat(values[j]) == own) & later);
  }
  for (Index j = last; j < count; ++j) ahead -= splat(values[j]) > own;
  return ahead;
}

// A value that k of the values reach: the k-th greatest among the maxima of `groups` groups.
float lower_bound_of_best(const float* values, Index count, Index k, Index groups, float* maxima) {
  for (Index g = 0; g < groups; g += kFloats) {
    Vec<float> greatest{};
    for (Index i = g; i < count; i += groups) greatest = max(greatest, load(values + i));
    store(maxima + g, greatest);
  }
  Vec<float> bound{};
  for (Index g = 0; g < groups; g += kFloats) {
    const auto kth = ranks(maxima, groups, g) == static_cast<std::int32_t>(k - 1);
    bound = kth ? load(maxima + g) : bound;
  }
  return max_lanes(bound);
}

Index select(float* values, std::int32_t* tags, Index count, Index k, float* scratch, float* best,
             std::int32_t* best_tags) {
  store(values + count, Vec<float>{});
  // Counting is quadratic, so long lists are first cut to little more than k.
  const Index groups = round_up(k + k / 2, kFloats);
  while (count > 2 * groups) {
    const float bound = lower_bound_of_best(values, count, k, groups, scratch);
    Index kept = 0, ties = 0;
    for (Index i = 0; i < count; ++i) {
      const float value = values[i];
      values[kept] = value;
      tags[kept] = tags[i];
      ties += value == bound;
      kept += (value > bound) | ((value == bound) & (ties <= k));
    }
    store(values + kept, Vec<float>{});
    if (kept == count) break;
    count = kept;
  }
  // The losers all land on scratch[k], so that no store needs a branch.
  const Index found = lesser(k, count);
  std::int32_t place[kFloats];
  for (Index first = 0; first < count; first += kFloats) {
    store(place, min(ranks(values, count, first), splat(static_cast<std::int32_t>(found))));
    for (Index i = first; i < lesser(first + kFloats, count); ++i) {
      const auto from = static_cast<std::int32_t>(i);
      __builtin_memcpy(scratch + place[i - first], &from, sizeof from);
    }
  }
  for (Index rank = 0; rank < found; ++rank) {
    std::int32_t from;
    __builtin_memcpy(&from, scratch + rank, sizeof from);
    best[rank] = values[from];
    best_tags[rank] = tags[from];
  }
  return found;
}

void scaled_power(double* values, Index count, double factor, double exponent) {
  for (Index i = 0; i < count; i += kDoubles) {
    const Index left = lesser<Index>(kDoubles, count - i);
    store_first(values + i, factor * pow(load_first(values + i, left, 1.0), splat(exponent)), left);
  }
}

// Stores the heights of the levels in bells around `centre`, and gives their sum.
RS_INLINE Vec<double> bell_heights(Bell bell, double width, const double* habit, Vec<double> centre,
                                   double* heights) {
  // No level falls further than this below the peak, so that none is ever ruled out.
  constexpr double deepest = 30;
  const double steepness = 0.5 / (width * width);
  const auto depth = [&](Index level) {
    const Vec<double> gap = bell.levels[level] - centre;
    return gap * gap * steepness;
  };
  Vec<double> least = depth(0), total{};
  for (Index level = 1; level < bell.count; ++level) least = min(least, depth(level));
  for (Index level = 0; level < bell.count; ++level) {
    const Vec<double> height = habit[level] * exp(max(least - depth(level), splat(-deepest)));
    store(heights + level * kDoubles, height);
    total += height;
  }
  return total;
}

// The ends of the scale and the habit pull a bell's mean off its centre. This is a step of Newton's
// method towards the centre whose bell has the `wanted` mean.
RS_INLINE Vec<double> aimed_centre(Bell bell, double width, const double* habit, Vec<double> wanted,
                                   double* heights) {
  const Vec<double> scale = 1 / bell_heights(bell, width, habit, wanted, heights);
  Vec<double> mean{}, square{};
  double gap = 0;
  for (Index level = 0; level < bell.count; ++level) {
    const Vec<double> part = load(heights + level * kDoubles) * scale * bell.levels[level];
    mean += part;
    square += part * bell.levels[level];
    if (level > 0) gap = greater(gap, bell.levels[level] - bell.levels[level - 1]);
  }
  // No bell has its mean at an end. The step is kept short near one, and where the bell is so
  // narrow that its mean leaps from level to level.
  const double margin = 0.1 * width, least = greater(0.3 * width * width, gap * gap / 4);
  const Vec<double> miss = min(max(wanted, splat(margin)), splat(1 - margin)) - mean;
  return wanted + miss * (width * width) / max(square - mean * mean, splat(least));
}

void bells(Bell bell, double width, const double* habit, const double* centres, Index count,
           double* scratch, double* out) {
  for (Index first = 0; first < count; first += kDoubles) {
    const Index left = lesser<Index>(kDoubles, count - first);
    Vec<double> centre = load_first(centres + first, left);
    if (bell.is_aimed) centre = aimed_centre(bell, width, habit, centre, scratch);
    const Vec<double> scale = 1 / bell_heights(bell, width, habit, centre, scratch);
    for (Index level = 0; level < bell.count; ++level) {
      const Vec<double> share = load(scratch + level * kDoubles) * scale;
      double* to = out + first * bell.count + level;
      RS_UNROLL for (int lane = 0; lane < kDoubles; ++lane) {
        if (lane < left) to[lane * bell.count] = share[lane];
      }
    }
  }
}

void add_distances(Matrix<const float> x, Matrix<const float> y, Index levels, Matrix<float> out) {
  // A pair takes three registers: its greatest and least log ratio, and its sum.
  constexpr int height = kRegisters / 16, width = kPackedUsers;
  for (Index i = 0; i < out.rows; i += height) {
    for (Index j = 0; j < out.columns; j += width) {
      Vec<float> sum[height * width] = {};
      for (Index block = 0; block < x.columns; block += levels * kPackedItems) {
        for (Index at = block; at < block + kPackedItems; at += kFloats) {
          const auto log_ratio = [&](int pair, Index level) {
            const Index cell = at + level * kPackedItems;
            return load(x[i + pair / width] + cell) - load(y[j + pair % width] + cell);
          };
          Vec<float> high[height * width], low[height * width];
          RS_UNROLL for (int p = 0; p < height * width; ++p) high[p] = low[p] = log_ratio(p, 0);
          for (Index level = 1; level < levels; ++level) {
            RS_UNROLL for (int p = 0; p < height * width; ++p) {
              const Vec<float> ratio = log_ratio(p, level);
              high[p] = max(high[p], ratio);
              low[p] = min(low[p], ratio);
            }
          }
          RS_UNROLL for (int p = 0; p < height * width; ++p) sum[p] += high[p] - low[p];
        }
      }
      RS_UNROLL for (int p = 0; p < height * width; ++p) {
        const Index row = i + p / width, column = j + p % width;
        if (row < out.rows && column < out.columns) out[row][column] += sum_lanes(sum[p]);
      }
    }
  }
}

}  // namespace

const RecommendKernels recommend_kernels{select, scaled_power, bells, add_distances};

}  // namespace rs::RS_ISA
