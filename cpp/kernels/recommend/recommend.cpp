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

void bells(Bell bell, const double* habit, const double* centres, Index count, double* scratch,
           double* out) {
  // No level falls further than this below the peak, so that none is ever ruled out.
  constexpr double deepest = 30;
  const double steepness = 0.5 / (bell.width * bell.width);
  for (Index first = 0; first < count; first += kDoubles) {
    const Index left = lesser<Index>(kDoubles, count - first);
    const Vec<double> centre = load_first(centres + first, left);
    const auto depth = [&](Index level) {
      const Vec<double> gap = bell.levels[level] - centre;
      return gap * gap * steepness;
    };
    Vec<double> least = depth(0), total{};
    for (Index level = 1; level < bell.count; ++level) least = min(least, depth(level));
    for (Index level = 0; level < bell.count; ++level) {
      const Vec<double> height = habit[level] * exp(max(least - depth(level), splat(-deepest)));
      store(scratch + level * kDoubles, height);
      total += height;
    }
    const Vec<double> scale = 1 / total;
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

// Where the mean product of two factors is in a row of moments.
constexpr int moment_of(int a, int b) {
  const int low = lesser(a, b), high = greater(a, b);
  return a == b ? kRank + a : 2 * kRank + low * (2 * kRank - low - 3) / 2 + high - 1;
}

// Gauss-Jordan elimination in place, which needs no pivoting on a positive definite matrix.
RS_INLINE void invert(Vec<double, kRank> (&rows)[kRank]) {
  RS_UNROLL for (int pivot = 0; pivot < kRank; ++pivot) {
    const double scale = 1 / rows[pivot][pivot];
    rows[pivot][pivot] = 1;
    rows[pivot] *= scale;
    RS_UNROLL for (int row = 0; row < kRank; ++row) {
      if (row == pivot) continue;
      const double factor = rows[row][pivot];
      rows[row][pivot] = 0;
      rows[row] -= factor * rows[pivot];
    }
  }
}

void posteriors(Csr<double> residuals, Index begin, Index end, FactorModel model, Posteriors out) {
  using Factors = Vec<double, kRank>;
  const auto total = [](Factors v) {
    return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]));
  };
  double damping[kRank];
  for (int a = 0; a < kRank; ++a) damping[a] = model.noise / model.prior[a];
  for (Index row = begin; row < end; ++row) {
    const Index first = residuals.starts[row], stop = residuals.starts[row + 1];
    // The means are weighted by the residuals and the products are just added.
    Vec<double> running[kMoments / kDoubles] = {};
    for (Index entry = first; entry < stop; ++entry) {
      const double* column = model.columns + Index{residuals.indices[entry]} * kMoments;
      RS_UNROLL for (int v = 0; v < kMoments / kDoubles; ++v) {
        const Vec<double> moments = load(column + v * kDoubles);
        running[v] += v * kDoubles < kRank ? residuals.values[entry] * moments : moments;
      }
    }
    double sums[kMoments];
    RS_UNROLL for (int v = 0; v < kMoments / kDoubles; ++v) store(sums + v * kDoubles, running[v]);

    Factors gram[kRank] = {}, inverse[kRank], mean{};
    RS_UNROLL for (int a = 0; a < kRank; ++a) {
      RS_UNROLL for (int b = 0; b < kRank; ++b) gram[a][b] = sums[moment_of(a, b)];
      inverse[a] = gram[a];
      inverse[a][a] += damping[a];
    }
    invert(inverse);
    RS_UNROLL for (int a = 0; a < kRank; ++a) mean += inverse[a] * sums[a];

    double* moments = out.moments + row * kMoments;
    store(moments + kMoments - kRank, Factors{});
    store(moments, mean);
    Factors errors = -2 * mean * load<double, kRank>(sums);
    RS_UNROLL for (int a = 0; a < kRank; ++a) {
      const Factors products = model.noise * inverse[a] + mean[a] * mean;
      errors += gram[a] * products;
      RS_UNROLL for (int b = a; b < kRank; ++b) moments[moment_of(a, b)] = products[b];
    }
    out.errors[row] = total(errors);
    for (Index entry = first; out.explained && entry < stop; ++entry) {
      const double* column = model.columns + Index{residuals.indices[entry]} * kMoments;
      out.explained[entry] = total(mean * load<double, kRank>(column));
    }
  }
}

}  // namespace

const RecommendKernels recommend_kernels{select, scaled_power, bells, add_distances, posteriors};

}  // namespace rs::RS_ISA
