// PCR6 by quadrature, of sources whose focal sets are the hypotheses and the whole frame. For
// doubles only.
#pragma once

#include "base/quadrature.hpp"
#include "kernels/base/elementary.hpp"
#include "kernels/belief/fusion_group.hpp"
#include "kernels/belief/fusion_two_sources.hpp"

namespace rs::RS_ISA {
namespace {

// The share of itself by which a small result may be off.
constexpr double kRelativeTolerance = 1e-9;
// A difference keeps enough digits while it is this share of its terms.
constexpr double kLeastDifference = 1e-5;

// A quadrature rule for each row.
template <class G>
struct Rules {
  Quadrature of_lane[G::unit];
  // The longest that an integrand takes to fall by a factor e: 1 over the least sum of masses.
  V lifetime;

  // Calls step(-t, weight) at each node until no row needs more. It gives the rows that do.
  template <class Step>
  RS_INLINE void integrate(Integers unfinished, Step step) const {
    for (int k = 0;; ++k) {
      V minus_t{}, weight{};
      RS_UNROLL for (Index lane = 0; lane < kWidth; ++lane) {
        const Quadrature& rule = of_lane[lane % G::unit];
        const QuadratureNode node = k < rule.count ? rule.nodes[k] : QuadratureNode{};
        minus_t[lane] = -node.t * rule.scale;
        weight[lane] = node.weight * rule.scale;
      }
      weight = unfinished ? weight : kZero;
      if (!any(weight > 0)) return;
      unfinished &= step(unfinished ? minus_t : kZero, weight);
    }
  }

  // Positive where a `sum` may still grow by more than its tolerance. What is to come is at most
  // all the mass that is `unshared`, and at most the integrand times its lifetime.
  RS_INLINE V shortfall(V sum, V integrand, V unshared) const {
    return min(unshared, integrand * lifetime) - kRelativeTolerance * sum;
  }
};

// From the range of the sum of one mass per source.
template <bool Discounted, class G>
Rules<G> choose_rules(G& group) {
  const Index sources = group.sources;
  V least_sum{}, greatest_sum{}, mean{}, frame_mean{}, squared_spans{};
  for (Index s = 0; s < sources; ++s) {
    const auto mass = group.masses(s);
    const Tally masses = group.gather([&](Tally& tally, Index v) {
      const V m = mass(v);
      tally.greatest = max(tally.greatest, m);
      tally.least = m > 0 ? min(tally.least, m) : tally.least;
      tally.sum = fma(m, m, tally.sum);
    });
    const V frame = Discounted ? group.stated_frame(s) : kZero;
    mean += masses.sum;
    frame_mean = fma(frame, frame, frame_mean);
    const V greatest = max(G::peak(masses.greatest), frame);
    const V least = min(-G::peak(-masses.least), frame > 0 ? frame : greatest);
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
  Rules<G> rules{{}, 1 / (least_sum + kTiny)};
  for (Index lane = 0; lane < G::unit; ++lane) {
    if (greatest_sum[lane] == 0) continue;
    rules.of_lane[lane] = quadrature_between(least_sum[lane], greatest_sum[lane]);
  }
  return rules;
}

// At one node, the weight of a source's choice of the frame, and that times the mass by which the
// frame claims a share. An absent source chooses the frame and claims nothing.
struct FrameChoice {
  V weight{}, claim{};

  FrameChoice() = default;
  template <class G>
  RS_INLINE FrameChoice(const G& group, Index s, V minus_t)
      : weight(group.frame(s) * exp(minus_t * group.stated_frame(s))),
        claim(weight * group.stated_frame(s)) {}
};

// At one node, the weight of the choices so far that do not conflict, and the frame's claim on
// them: for each hypothesis that they may agree on, and for those that are all the frame.
// Uses lines 3 and 4.
struct Agreement {
  V *weights = nullptr, *claims = nullptr;
  V vacuous = kOne, vacuous_claim{};

  template <class G>
  RS_INLINE static Agreement start(G& group) {
    return {group.filled_line(3), group.filled_line(4)};
  }

  // The next source chooses the hypotheses of vector v with weights w, or else the frame.
  RS_INLINE void add(Index v, V w, FrameChoice frame) const {
    const V either = w + frame.weight;
    claims[v] = fma(claims[v], either, fma(weights[v], frame.claim, vacuous_claim * w));
    weights[v] = fma(weights[v], either, vacuous * w);
  }
  RS_INLINE void end_source(FrameChoice frame) {
    vacuous_claim = fma(vacuous_claim, frame.weight, vacuous * frame.claim);
    vacuous *= frame.weight;
  }
};

// The frame's share of all the choices, and of those among them that agree on a hypothesis.
struct FrameShare {
  V of_all{}, of_agreeing{};
};

// Adds to `fused` what each hypothesis gets when the product of every choice of one focal set per
// source is shared out in proportion to the chosen masses.
//
// With a discount, the frame is a focal set like the others, but for one thing: choices of only
// hypothesis i and the frame do not conflict, and i gets the frame's share of those too.
// Uses lines 1 and 2, and with a discount 3 and 4.
template <bool Discounted, class G>
FrameShare share_choices(G& group, const Rules<G>& rules, V* fused) {
  const Index sources = group.sources, vectors = group.vectors;
  FrameShare frame_gets;
  V *claims = group.line(1), *shares = group.line(2);
  rules.integrate(~Integers{}, [&](V minus_t, V weight) {
    V product = kOne, frame_share{};
    Agreement agreement = Discounted ? Agreement::start(group) : Agreement();
    // A source's claims become shares once its total is known, so in the next source's loop.
    V inverse{};
    for (Index s = 0; s < sources; ++s) {
      if (group.interrupted(4 * vectors)) return Integers{};
      const auto mass = group.masses(s);
      const FrameChoice frame = Discounted ? FrameChoice(group, s, minus_t) : FrameChoice();
      const Tally weights = group.gather([&](Tally& tally, Index v) {
        const V m = mass(v), w = m * exp(minus_t * m);
        tally.sum += w;
        if (s > 0) shares[v] = fma(claims[v], inverse, s > 1 ? shares[v] : kZero);
        claims[v] = m * w;
        if constexpr (Discounted) agreement.add(v, w, frame);
      });
      const V all = G::total(weights.sum) + frame.weight;
      inverse = 1 / (all + kTiny);
      product *= all;
      if constexpr (Discounted) {
        frame_share = fma(frame.claim, inverse, frame_share);
        agreement.end_source(frame);
      }
    }
    const Tally shortfalls = group.gather([&](Tally& tally, Index v) {
      const V share = fma(claims[v], inverse, sources > 1 ? shares[v] : kZero);
      const V integrand = Discounted ? fma(product, share, agreement.claims[v]) : product * share;
      fused[v] = fma(weight, integrand, fused[v]);
      tally.greatest = max(tally.greatest, rules.shortfall(fused[v], integrand, product));
    });
    V shortfall = shortfalls.greatest;
    if constexpr (Discounted) {
      auto& [of_all, of_agreeing] = frame_gets;
      of_all = fma(weight, product * frame_share, of_all);
      of_agreeing = fma(weight, group.sum(agreement.claims), of_agreeing);
      const V kept = max(of_all - of_agreeing, kLeastDifference * of_all);
      shortfall = max(shortfall, rules.shortfall(kept, product * frame_share, product));
    }
    return (product > kQuadratureTolerance) | (G::peak(shortfall) > 0);
  });
  return frame_gets;
}

struct Clashes {
  Clash of_weights, of_claims;

  RS_INLINE void merge(const Clashes& later) {
    of_weights.merge(later.of_weights);
    of_claims.merge(later.of_claims);
  }
};

// The frame's share of the conflicting choices in those rows, summed with no subtraction.
template <class G>
V frame_share_of_conflict(G& group, const Rules<G>& rules, Integers rows) {
  V share{};
  rules.integrate(rows, [&](V minus_t, V weight) {
    Agreement agreement = Agreement::start(group);
    V conflict{}, claim{};
    for (Index s = 0; s < group.sources; ++s) {
      if (group.interrupted(4 * group.vectors)) return Integers{};
      const auto mass = group.masses(s);
      const FrameChoice frame(group, s, minus_t);
      const auto [new_conflict, new_claim] =
          group.template gather<Clashes>([&](Clashes& clashes, Index v) {
            const V m = mass(v), w = m * exp(minus_t * m);
            clashes.of_weights.add(agreement.weights[v], w);
            clashes.of_claims.add(agreement.claims[v], w);
            agreement.add(v, w, frame);
          });
      agreement.end_source(frame);
      const V all = G::total(new_conflict.all_b) + frame.weight;
      claim = claim * all + conflict * frame.claim + G::total(new_claim.by_lane(group));
      conflict = conflict * all + G::total(new_conflict.by_lane(group));
    }
    share = fma(weight, claim, share);
    return rules.shortfall(share, claim, conflict) > 0;
  });
  return share;
}

// Follows conjoin(), whose masses and `vacuous` are the least that each set can end with.
template <class G>
V joint_pcr6(G& group, bool discounted, V vacuous) {
  V ignorance = vacuous;
  if (group.sources == 0) return ignorance;
  if (!discounted) {
    share_choices<false>(group, choose_rules<false>(group), group.filled_line(0));
  } else {
    const Rules<G> rules = choose_rules<true>(group);
    V *fused = group.line(0), *shared = group.filled_line(5);
    const auto [of_all, of_agreeing] = share_choices<true>(group, rules, shared);
    group.each([&](Index v) { fused[v] = max(fused[v], shared[v]); });
    ignorance = max(of_all - of_agreeing, vacuous);
    const Integers cancelled = ignorance < kLeastDifference * of_all;
    ignorance = cancelled ? vacuous + frame_share_of_conflict(group, rules, cancelled) : ignorance;
  }
  group.rescale(group.line(0), ignorance);
  return ignorance;
}

// One step of the sequence, for a wide frame.
template <class G>
void fuse_by_quadrature(G& group, V* a, V a_frame, const V* b, V b_frame) {
  V* before = group.line(4);
  group.each([&](Index v) {
    before[v] = a[v];
    a[v] = fma(a[v], b_frame, b[v] * a_frame);
  });
  share_products(group, before, b, a);
}

}  // namespace
}  // namespace rs::RS_ISA
