#include "kernels/neuromatrix/neuromatrix.hpp"

#include "kernels/base/simd.hpp"

namespace rs::RS_ISA {
namespace {

using Levels = Vec<Level>;
using Sums = Vec<std::int64_t>;
constexpr int kWidth = kLanes<Level>;

// Bit i is set where a[i] < b[i].
RS_INLINE std::uint64_t lanes_below(Levels a, Levels b) {
#if defined(__AVX512F__)
  return _mm512_cmplt_epu8_mask((__m512i)a, (__m512i)b);
#elif defined(__x86_64__)
  return static_cast<std::uint32_t>(RS_INTRINSIC(movemask, epi8)((Vec<long long>)(a < b)));
#else
  const uint8x16_t bits =
      vcltq_u8(a, b) & uint8x16_t{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
  return vaddv_u8(vget_low_u8(bits)) | vaddv_u8(vget_high_u8(bits)) << 8;
#endif
}

RS_INLINE Sums sum_by_eights(Levels v) {
#ifdef __x86_64__
  return (Sums)RS_INTRINSIC(sad, epu8)((Vec<long long>)v, Vec<long long>{});
#else
  return (Sums)vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(v)));
#endif
}

RS_INLINE Levels excess(Levels a, Levels b) { return max(a, b) - b; }

// In each lane, the `length` steps up from level `from`.
struct Steps {
  Levels from, length;
};

// Raising entry (i, c) from t to t + 1 changes cell (i, j) just if others[j] <= t < V[j][c]: for
// the better below the cell's span, and for the worse above it.
struct Effects {
  Steps better, worse;
};

// slopes[t] is the cost of the step from t to t + 1. With few levels, each is counted in turn.
template <class EffectsAt>
RS_INLINE void price_by_level(Index n, int steps, Index price, const EffectsAt& effects_at,
                              Index* slopes) {
  const auto count = [](Steps range, Levels t) -> Index {
    return __builtin_popcountll(lanes_below(t - range.from, range.length));
  };
  for (Index j = 0; j < n; j += kWidth) {
    const Effects effects = effects_at(j);
    Levels level{};
    for (int t = 0; t < steps; ++t, level += 1) {
      slopes[t] +=
          2 * price * count(effects.worse, level) - 2 * kStep * count(effects.better, level);
    }
  }
}

// The same, from the ends of the ranges that are not empty.
template <class EffectsAt>
RS_INLINE void price_by_range(Index n, int steps, Index price, const EffectsAt& effects_at,
                              Index* slopes) {
  const auto mark = [=](Steps range, Index cost) {
    Level from[kWidth], to[kWidth];
    store(from, range.from);
    store(to, range.from + range.length);
    for (std::uint64_t lanes = lanes_below(Levels{}, range.length); lanes; lanes &= lanes - 1) {
      const int lane = __builtin_ctzll(lanes);
      slopes[from[lane]] += cost;
      slopes[to[lane]] -= cost;
    }
  };
  for (Index j = 0; j < n; j += kWidth) {
    const Effects effects = effects_at(j);
    mark(effects.better, -2 * kStep);
    mark(effects.worse, 2 * price);
  }
  Index slope = 0;
  for (int t = 0; t < steps; ++t) slopes[t] = slope += slopes[t];
  slopes[steps] = 0;
}

void sweep(const Spans& spans, Fit fit, Sweep& state, Index begin, Index end) {
  const Matrix<Level> vectors = fit.vectors;
  const Index n = spans.low.rows, k = vectors.rows, stride = spans.low.stride;
  const int steps = spans.levels - 1;
  const bool by_level = 3 * ceil_div(n, kWidth) * steps < 40 + n + steps;
  const bool own_overshoot = state.overshoot_price != 0;
  const Index price = own_overshoot ? state.overshoot_price : kStep,
              temperature = state.temperature;
  // What the vectors before c give the object's row, and in later[c + 1] what those after c give.
  Level* const earlier = state.scratch;
  const Matrix<Level> later{earlier + stride, k + 1, n, stride};
  std::uint64_t random = state.random;
  Index slopes[256] = {}, costs[256], saved = 0;

  for (Index i = begin; i < end; ++i) {
    const Level *const low = spans.low[i], *const high = spans.high[i];
    for (Index j = 0; j < n; j += kWidth) {
      Levels given = fit.background ? load(fit.background + i * stride + j) : Levels{};
      for (Index c = k; c > 0; --c) {
        store(later[c] + j, given);
        given = max(given, min(splat(vectors[c - 1][i]), load(vectors[c - 1] + j)));
      }
      store(earlier + j, Levels{});
    }
    const int diagonal = spans.diagonal[i];
    int earlier_diagonal = 0;

    for (Index c = 0; c < k; ++c) {
      Level* const vector = vectors[c];
      const Level* const rest = later[c + 1];
      const auto effects_at = [=](Index j) {
        const Levels others = max(load(earlier + j), load(rest + j)), v = load(vector + j);
        const Levels too_high = own_overshoot ? load(high + j) : max(others, load(high + j));
        return Effects{{others, excess(min(v, load(low + j)), others)},
                       {too_high, excess(v, too_high)}};
      };
      if (by_level) {
        price_by_level(n, steps, price, effects_at, slopes);
      } else {
        price_by_range(n, steps, price, effects_at, slopes);
      }

      const int others = greater<int>(earlier_diagonal, rest[i]);
      const int too_high = own_overshoot ? diagonal : greater(others, diagonal);
      random = random * 6364136223846793005u + 1442695040888963407u;
      const std::int16_t* const noise = state.noise + (random >> 40) % kNoiseOffsets;
      // The level rides in the low byte, so that one running minimum finds it.
      Index cost = costs[0] = 0, best = temperature * noise[0] * 256;
      for (int t = 0; t < steps; ++t) {
        cost +=
            slopes[t] + (price & -Index{t >= too_high}) - kStep * ((t >= others) & (t < diagonal));
        slopes[t] = 0;
        costs[t + 1] = cost;
        best = lesser(best, (cost + temperature * noise[t + 1]) * 256 + t + 1);
      }
      const auto level = static_cast<Level>(best & 255);

      saved += costs[vector[i]] - costs[level];
      state.worth[c] -= costs[level];
      for (Index j = 0; j < n; j += kWidth) {
        store(earlier + j, max(load(earlier + j), min(splat(level), load(vector + j))));
      }
      earlier_diagonal = greater<int>(earlier_diagonal, level);
      vector[i] = level;
    }
  }
  state.random = random;
  state.saved += saved;
}

Index misfit(const Spans& spans, Fit fit, Index begin, Index end, Index* shortfall,
             Level* product) {
  const Index n = spans.low.rows, stride = spans.low.stride;
  Sums steps{};
  Index diagonal_steps = 0;
  for (Index i = begin; i < end; ++i) {
    int own = fit.background ? fit.background[i * stride + i] : 0;
    for (Index c = 0; c < fit.vectors.rows; ++c) own = greater<int>(own, fit.vectors[c][i]);
    Sums under{};
    for (Index j = 0; j < n; j += kWidth) {
      Levels given = fit.background ? load(fit.background + i * stride + j) : Levels{};
      for (Index c = 0; c < fit.vectors.rows; ++c) {
        given = max(given, min(splat(fit.vectors[c][i]), load(fit.vectors[c] + j)));
      }
      under += sum_by_eights(excess(load(spans.low[i] + j), given));
      steps += sum_by_eights(excess(given, load(spans.high[i] + j)));
      if (product) store(product + i * stride + j, given);
    }
    const int gap = spans.diagonal[i] - own;
    steps += under;
    diagonal_steps += greater(gap, -gap);
    if (shortfall) shortfall[i] = sum_lanes(under) + greater(gap, 0);
  }
  return sum_lanes(steps) + diagonal_steps;
}

}  // namespace

const NeuromatrixKernels neuromatrix_kernels{sweep, misfit};

}  // namespace rs::RS_ISA
