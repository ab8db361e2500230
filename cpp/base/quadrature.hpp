// The rule that makes joint PCR6 linear in the sources: 1/x = ∫ exp(-t x) dt over t > 0.
//
// For 0 < x <= b, 1/x = Σ_k (weight_k / b) exp(-(t_k / b) x) to a relative kQuadratureTolerance.
// In PCR6, x sums one mass from each source, so b is the sum of the sources' greatest masses.
//
// Take the nodes in order. At time t, all the mass still to be shared out is Π_s φ_s(t), where
// φ_s(t) = Σ m exp(-t m) over the masses of source s. It falls below the tolerance after 25 to 45
// nodes as a rule; more are needed only for the shares of very small masses.
#pragma once

namespace rs {

struct QuadratureNode {
  double t, weight;
};

constexpr double kQuadratureTolerance = 1e-14;
// Enough for x down to 1e-160 b, below which the square of a mass is no double.
constexpr int kQuadratureNodes = 1460;

// kQuadratureNodes nodes for b = 1, by ascending t.
const QuadratureNode* quadrature_nodes();

// Its times and weights are to be multiplied by `scale`.
struct Quadrature {
  const QuadratureNode* nodes;
  int count;
  double scale;
};

// The rule with the fewest nodes for x from `least` to `most`; `least` may be 0.
Quadrature quadrature_between(double least, double most);

}  // namespace rs
