// PCR6 of two sources on a wide frame, in time linear in the hypotheses.
//
// Hypothesis i gets a_i² Σ_j b_j / (a_i + b_j), and its mirror image. With masses scaled so that
// z = a_i + b_j <= 1, the trapezoid rule in log t gives 1/z = h Σ_k t_k exp(-t_k z) on the nodes
// t_k = 2^(k/3), which separates a from b. Three nodes on, the exponential is simply squared, and
// all the nodes below 1 add up to a short power series.
#pragma once

#include "base/quadrature.hpp"
#include "kernels/base/elementary.hpp"
#include "kernels/belief/fusion_group.hpp"

namespace rs::RS_ISA {
namespace {

constexpr int kTerms = 16, kChains = 3, kMostOctaves = 540;
// Each squaring doubles the rounding error, so the chains start afresh after this many.
constexpr int kOctavesPerSeed = 16;
constexpr double kLogStep = 0.6931471805599453 / kChains;
constexpr double kFirstNodes[kChains] = {1, 1.2599210498948732, 1.5874010519681994};

// Coefficients of x^q and of exp(-t_k x): one side's sums of those, or its weights for the other.
template <class Number>
struct Expansion {
  Number powers[kTerms], nodes[kMostOctaves][kChains];
};

template <class Number, class Body>
RS_INLINE void each_term(Expansion<double>& to, const Expansion<Number>& from, int octaves,
                         Body body) {
  for (int q = 0; q < kTerms; ++q) body(to.powers[q], from.powers[q]);
  for (int octave = 0; octave < octaves; ++octave) {
    for (int c = 0; c < kChains; ++c) body(to.nodes[octave][c], from.nodes[octave][c]);
  }
}

// Given `weights`, adds m² times their expansion at each mass m to `fused`. Given `sums`, adds each
// mass times its terms to those.
template <bool Weighs, bool Sums>
void expand(const V* masses, Index vectors, double scale, int octaves,
            const Expansion<double>* weights, V* fused, Expansion<V>* sums) {
  constexpr int batch = kRegisters / 8;
  // A floor keeps the squares from turning subnormal, which is slow. Late nodes would magnify it.
  const V floor = splat(octaves < 256 ? 1e-100 : 0);
  for (Index v = 0; v < vectors; v += batch) {
    V m[batch], term[kChains][batch], value[batch]{};
    const auto take = [&](const V(&terms)[batch], const double* weight, V* sum) {
      V total = Sums ? *sum : kZero;
      RS_UNROLL for (int i = 0; i < batch; ++i) {
        if constexpr (Weighs) value[i] = fma(splat(*weight), terms[i], value[i]);
        if constexpr (Sums) total = fma(m[i], terms[i], total);
      }
      if constexpr (Sums) *sum = total;
    };
    RS_UNROLL for (int i = 0; i < batch; ++i) {
      m[i] = v + i < vectors ? masses[v + i] : kZero;
      term[0][i] = kOne;
    }
    for (int q = 0; q < kTerms; ++q) {
      take(term[0], &weights->powers[q], &sums->powers[q]);
      RS_UNROLL for (int i = 0; i < batch; ++i) term[0][i] *= m[i] * scale;
    }
    double t = -scale;
    for (int first = 0; first < octaves; first += kOctavesPerSeed, t *= 1 << kOctavesPerSeed) {
      RS_UNROLL for (int c = 0; c < kChains; ++c) {
        RS_UNROLL for (int i = 0; i < batch; ++i) term[c][i] = exp(m[i] * (t * kFirstNodes[c]));
      }
      for (int octave = first; octave < lesser(octaves, first + kOctavesPerSeed); ++octave) {
        RS_UNROLL for (int c = 0; c < kChains; ++c) {
          take(term[c], &weights->nodes[octave][c], &sums->nodes[octave][c]);
          RS_UNROLL for (auto& w : term[c]) w = fma(w, w, floor);
        }
      }
    }
    RS_UNROLL for (int i = 0; i < batch; ++i) {
      if (Weighs && v + i < vectors) fused[v + i] += m[i] * (m[i] * value[i]);
    }
  }
}

// The coefficient of z^n / n! in the sum over the nodes below 1, and 1 / n!.
struct Series {
  double tail[kTerms], inverse_factorial[kTerms];

  constexpr Series() : tail(), inverse_factorial() {
    double ratio = 1;
    for (int n = 0; n < kTerms; ++n) {
      ratio *= kFirstNodes[1];
      tail[n] = (n % 2 ? -kLogStep : kLogStep) / (ratio - 1);
      inverse_factorial[n] = n ? inverse_factorial[n - 1] / n : 1;
    }
  }
};

// expand() over a whole line. The sums of its parts end up in the first of `sums`.
template <bool Weighs, bool Sums, class G>
void expand_line(G& group, const V* masses, double scale, int octaves,
                 const Expansion<double>& weights, V* fused, Expansion<double>* sums) {
  const Index parts = group.in_parts(group.vectors, [&](Index part, Index begin, Index end) {
    Expansion<V> by_lane;
    __builtin_memset(&by_lane, 0, sizeof by_lane.powers + octaves * sizeof by_lane.nodes[0]);
    expand<Weighs, Sums>(masses + begin, end - begin, scale, octaves, &weights, fused + begin,
                         &by_lane);
    if constexpr (Sums) {
      each_term(sums[part], by_lane, octaves, [](double& sum, V own) { sum = sum_lanes(own); });
    }
  });
  for (Index part = 1; Sums && part < parts; ++part) {
    each_term(sums[0], sums[part], octaves, [](double& sum, double own) { sum += own; });
  }
}

// Turns one side's sums into the other side's weights.
RS_INLINE void weigh(const Expansion<double>& sums, double scale, int octaves,
                     Expansion<double>& weights) {
  static constexpr Series series;
  double moments[kTerms];
  for (int q = 0; q < kTerms; ++q) moments[q] = sums.powers[q] * series.inverse_factorial[q];
  for (int p = 0; p < kTerms; ++p) {
    double all = 0;
    for (int q = kTerms - 1 - p; q >= 0; --q) all += series.tail[p + q] * moments[q];
    weights.powers[p] = all * series.inverse_factorial[p] * scale;
  }
  double t = kLogStep * scale;
  for (int octave = 0; octave < octaves; ++octave, t *= 2) {
    for (int c = 0; c < kChains; ++c) {
      weights.nodes[octave][c] = sums.nodes[octave][c] * t * kFirstNodes[c];
    }
  }
}

// Adds to `fused` the products a_i b_j, each split between i and j as a_i is to b_j. A wide
// row needs room for an Expansion a part from line kLines on.
template <class G>
void share_products(G& group, const V* a, const V* b, V* fused) {
  double least_sum = 0, greatest_sum = 0;
  for (int side = 0; side < 2; ++side) {
    const Tally range = group.gather([masses = side ? b : a](Tally& tally, Index v) {
      tally.least = min(tally.least, masses[v] > 0 ? masses[v] : kOne);
      tally.greatest = max(tally.greatest, masses[v]);
    });
    if (max_lanes(range.greatest) == 0) return;
    least_sum += min_lanes(range.least);
    greatest_sum += max_lanes(range.greatest);
  }
  if (greatest_sum < 1e-160) return;
  // Beyond time t, what is left of any share is below exp(-t least_sum) of it. Masses whose
  // squares underflow have no share.
  const double last = greatest_sum * 33 / greater(least_sum, 1e-160);
  const int octaves = lesser(__builtin_ilogb(last) + 1, kMostOctaves);
  const double scale = 1 / greatest_sum;
  Expansion<double> weights, of_one_part;
  Expansion<double>* sums =
      G::wide ? reinterpret_cast<Expansion<double>*>(group.line(kLines)) : &of_one_part;
  expand_line<false, true>(group, b, scale, octaves, weights, fused, sums);
  weigh(*sums, scale, octaves, weights);
  expand_line<true, true>(group, a, scale, octaves, weights, fused, sums);
  weigh(*sums, scale, octaves, weights);
  expand_line<true, false>(group, b, scale, octaves, weights, fused, sums);
}

}  // namespace
}  // namespace rs::RS_ISA
