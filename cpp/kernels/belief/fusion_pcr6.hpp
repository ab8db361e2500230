// Joint and sequential PCR6 of sources whose focal sets are the hypotheses and the whole frame.
#pragma once

#include "base/quadrature.hpp"
#include "kernels/base/elementary.hpp"
#include "kernels/belief/fusion_group.hpp"
#include "kernels/belief/fusion_two_sources.hpp"

namespace rs::RS_ISA {
namespace {

// An absent source chooses the frame and claims no share.
template <class G>
RS_INLINE V frame_claim(const G& group, Index s) {
  const V r = group.reliability(s);
  return r > 0 ? 1 - r : kZero;
}

// A rule for each row, from the range of the sum of one mass per source.
template <bool Discounted, class G>
void choose_quadrature(const G& group, Quadrature* rules) {
  const Index sources = group.sources;
  V least_sum{}, greatest_sum{}, mean{}, frame_mean{}, squared_spans{};
  for (Index s = 0; s < sources; ++s) {
    const auto mass = group.masses(s);
    V greatest = Discounted ? frame_claim(group, s) : kZero, least = greatest > 0 ? greatest : kOne;
    frame_mean = fma(greatest, greatest, frame_mean);
    for (Index v = 0; v < group.vectors; ++v) {
      const V m = mass(v);
      greatest = max(greatest, m);
      least = m > 0 ? min(least, m) : least;
      mean = fma(m, m, mean);
    }
    greatest = G::peak(greatest);
    least = min(-G::peak(-least), greatest);
    least_sum += least;
    greatest_sum += greatest;
    squared_spans = fma(greatest - least, greatest - least, squared_spans);
  }
  // A choice's product is its probability if each source draws by its own masses. By Hoeffding's
  // inequality, the choices whose sum strays this far from the mean weigh less than the tolerance
  // together. That narrows the range when there are many sources.
  constexpr double half_log_odds = 16.5;  // ln(2 / kQuadratureTolerance) / 2
  if (sources > half_log_odds) {
    const V centre = G::total(mean) + frame_mean, reach = sqrt(half_log_odds * squared_spans);
    least_sum = max(least_sum, centre - reach);
    greatest_sum = min(greatest_sum, centre + reach);
  }
  for (Index lane = 0; lane < G::unit; ++lane) {
    const bool has_mass = greatest_sum[lane] > 1e-100;
    rules[lane] = has_mass ? quadrature_between(least_sum[lane], greatest_sum[lane]) : Quadrature{};
  }
}

// Adds to `fused` what each hypothesis gets when the product of every choice of one focal set per
// source is shared out in proportion to the chosen masses. Returns what the frame gets.
//
// With a discount, the frame is a focal set like the others, but for one thing: choices of only
// hypothesis i and the frame do not conflict, and i gets the frame's share of those too.
// Uses lines 1 and 2, and with a discount 3 and 4.
template <bool Discounted, class G>
V integrate(G& group, V* fused) {
  const Index sources = group.sources, vectors = group.vectors;
  Quadrature rules[G::unit];
  choose_quadrature<Discounted>(group, rules);
  // Rows whose integral is not complete.
  Integers unfinished = ~Integers{};
  V ignorance{};
  V *claims = group.line(1), *shares = group.filled_line(2);
  for (int k = 0;; ++k) {
    V minus_t{}, weight{};
    RS_UNROLL for (Index lane = 0; lane < kWidth; ++lane) {
      const Quadrature& rule = rules[lane % G::unit];
      const QuadratureNode node = k < rule.count ? rule.nodes[k] : QuadratureNode{};
      minus_t[lane] = -node.t * rule.scale;
      weight[lane] = node.weight * rule.scale;
    }
    minus_t = unfinished ? minus_t : kZero;
    weight = unfinished ? weight : kZero;
    if (!any(weight > 0)) break;
    V product = kOne, frame_share{};
    // The weight of the choices so far that are all the frame, and the frame's claim on them.
    V vacuous = kOne, vacuous_claim{};
    // The same for the choices that intersect in one hypothesis.
    V* agreeing = Discounted ? group.filled_line(3) : nullptr;
    V* agreeing_claim = Discounted ? group.filled_line(4) : nullptr;
    for (Index s = 0; s < sources; ++s) {
      if (group.interrupted(4 * vectors)) return ignorance;
      const auto mass = group.masses(s);
      V frame{}, claim{}, all{};
      if constexpr (Discounted) {
        frame = (1 - group.reliability(s)) * exp(minus_t * frame_claim(group, s));
        claim = frame * frame_claim(group, s);
      }
      for (Index v = 0; v < vectors; ++v) {
        const V m = mass(v), w = m * exp(minus_t * m);
        all += w;
        claims[v] = m * w;
        if constexpr (Discounted) {
          agreeing_claim[v] =
              fma(agreeing_claim[v], w + frame, fma(agreeing[v], claim, vacuous_claim * w));
          agreeing[v] = fma(agreeing[v], w + frame, vacuous * w);
        }
      }
      all = G::total(all) + frame;
      const V inverse = 1 / (all + kTiny);
      product *= all;
      for (Index v = 0; v < vectors; ++v) shares[v] = fma(claims[v], inverse, shares[v]);
      if constexpr (Discounted) {
        frame_share = fma(claim, inverse, frame_share);
        vacuous_claim = fma(vacuous_claim, frame, vacuous * claim);
        vacuous *= frame;
      }
    }
    for (Index v = 0; v < vectors; ++v) {
      const V share = product * shares[v];
      fused[v] = fma(weight, Discounted ? share + agreeing_claim[v] : share, fused[v]);
      shares[v] = kZero;
    }
    if constexpr (Discounted) {
      ignorance += weight * (product * frame_share - group.sum(agreeing_claim));
    }
    unfinished &= product > kQuadratureTolerance;
  }
  return ignorance;
}

// `vacuous` is the conjunctive mass of the frame, the least that it can end with.
template <class G>
V joint_pcr6(G& group, bool discounted, V vacuous) {
  V* fused = group.filled_line(0);
  V ignorance = discounted ? integrate<true>(group, fused) : integrate<false>(group, fused);
  ignorance = max(ignorance, vacuous);
  group.rescale(fused, ignorance);
  return ignorance;
}

// One step of the sequence, pair by pair: a_i b_j is split between i and j as a_i is to b_j.
template <class G>
RS_INLINE void fuse_pairs(const G& group, V* a, V a_frame, V* b, V b_frame) {
  V *for_a = group.filled_line(1), *for_b = group.line(2);
  for_b[group.vectors - 1] = kZero;
  for (Index j = 0; j < group.hypotheses; ++j) {
    const V b_j = G::get(cells(b), j), offset = b_j + kTiny;
    V all{};
    for (Index v = 0; v < group.vectors; ++v) {
      const V inverse = 1 / (a[v] + offset);
      for_a[v] = fma(b_j, inverse, for_a[v]);
      all = fma(a[v], inverse, all);
    }
    G::set(cells(for_b), j, G::total(all));
  }
  for (Index v = 0; v < group.vectors; ++v) {
    a[v] = fma(a[v], fma(a[v], for_a[v], b_frame), b[v] * fma(b[v], for_b[v], a_frame));
  }
}

// The same step for a wide frame.
template <class G>
void fuse_by_quadrature(G& group, V* a, V a_frame, const V* b, V b_frame) {
  V* before = group.line(4);
  for (Index v = 0; v < group.vectors; ++v) {
    before[v] = a[v];
    a[v] = fma(a[v], b_frame, b[v] * a_frame);
  }
  share_products(group, before, b, a);
}

template <class G>
V sequential_pcr6(G& group) {
  V *fused = group.filled_line(0), *next = group.line(3);
  V ignorance = kOne;
  const bool wide = group.hypotheses > kMostPairedHypotheses;
  for (Index s = 0; s < group.sources; ++s) {
    if (group.interrupted(group.vectors * (wide ? 1 : group.hypotheses))) break;
    const auto mass = group.masses(s);
    const V frame = 1 - group.reliability(s);
    V* to = s == 0 ? fused : next;
    for (Index v = 0; v < group.vectors; ++v) to[v] = mass(v);
    if constexpr (!G::across_rows) {
      if (s > 0 && wide) fuse_by_quadrature(group, fused, ignorance, next, frame);
    }
    if (s > 0 && !wide) fuse_pairs(group, fused, ignorance, next, frame);
    ignorance *= frame;
    // A step multiplies the two totals, so rounding errors only add up and rescaling can be rare.
    if (s % 32 == 31) group.rescale(fused, ignorance, frame < 1);
  }
  group.rescale(fused, ignorance);
  return ignorance;
}

}  // namespace
}  // namespace rs::RS_ISA
