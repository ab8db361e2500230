#include "base/quadrature.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

namespace rs {
namespace {

// With more nodes than this, Gauss-Laguerre has no advantage over the general rule.
constexpr int kMostLaguerreNodes = 28;
using LaguerreRules =
    std::array<std::array<QuadratureNode, kMostLaguerreNodes>, kMostLaguerreNodes + 1>;

// The Laguerre polynomials of degrees n and n - 1 at t.
std::pair<long double, long double> laguerre(int n, long double t) {
  long double value = 1, previous = 0;
  for (int k = 0; k < n; ++k) {
    previous = std::exchange(value, ((2 * k + 1 - t) * value - k * previous) / (k + 1));
  }
  return {value, previous};
}

// Rule n has n nodes, with the factor exp(t) moved into the weights. Its roots interlace with those
// of rule n - 1, which brackets each for bisection and then Newton's method.
LaguerreRules laguerre_rules() {
  LaguerreRules rules{};
  for (int n = 1; n <= kMostLaguerreNodes; ++n) {
    for (int k = 0; k < n; ++k) {
      long double below = k > 0 ? rules[n - 1][k - 1].t : 0;
      long double above = k + 1 < n ? rules[n - 1][k].t : 4 * n, t = 0, slope = 0;
      for (int step = 0; step < 8; ++step) {
        t = (below + above) / 2;
        ((laguerre(n, t).first > 0) == (k % 2 == 0) ? below : above) = t;
      }
      for (int step = 0; step < 6; ++step) {
        const auto [value, previous] = laguerre(n, t);
        slope = n * (value - previous) / t;
        t -= value / slope;
      }
      rules[n][k] = {static_cast<double>(t),
                     static_cast<double>(std::exp(t) / (t * slope * slope))};
    }
  }
  return rules;
}

}  // namespace

// The trapezoid rule in u, with t = exp(u - exp(-u)): the integrand then dies doubly exponentially
// at both ends.
const QuadratureNode* quadrature_nodes() {
  static const auto nodes = [] {
    const double digits = -std::log(kQuadratureTolerance);
    const double step = std::numbers::pi * std::numbers::pi / (digits + 6);
    const double first = -std::ceil(std::log(digits) / step);
    const auto node = [&](int k) {
      const double u = (first + k) * step, t = std::exp(u - std::exp(-u));
      return QuadratureNode{t, step * t * (1 + std::exp(-u))};
    };
    // Up to t = 4e-6 the integrand is a straight line, so one node at their mean serves for these.
    constexpr int merged = 6;
    double weight = 0, moment = 0;
    for (int k = 0; k < merged; ++k) {
      weight += node(k).weight;
      moment += node(k).weight * node(k).t;
    }
    std::array<QuadratureNode, kQuadratureNodes> table{{{moment / weight, weight}}};
    for (int k = 1; k < kQuadratureNodes; ++k) table[k] = node(merged - 1 + k);
    return table;
  }();
  return nodes.data();
}

// Scaled to the geometric mean c of the range, Gauss-Laguerre with n nodes errs by less than
// 16 ((x - c) / (x + c))^2n.
Quadrature quadrature_between(double least, double most) {
  const double centre = std::sqrt(least * most), ratio = (most - centre) / (most + centre);
  const double count = std::log(kQuadratureTolerance / 16) / (2 * std::log(std::max(ratio, 1e-6)));
  if (!(ratio < 1 && count < kMostLaguerreNodes))
    return {quadrature_nodes(), kQuadratureNodes, 1 / most};
  static const LaguerreRules rules = laguerre_rules();
  const int n = static_cast<int>(count) + 1;
  return {rules[n].data(), n, 1 / centre};
}

}  // namespace rs
