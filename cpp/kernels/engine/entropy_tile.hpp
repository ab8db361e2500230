// Jensen and Shannon's sums for a tile of distributions, with one logarithm a feature.
//
// With M(x, y) = Σ (x + y) log((x + y)/2), the sum is M(x, x)/2 + M(y, y)/2 - M(x, y). That cancels
// for similar rows, and those get the fold's own step, which takes four times as long.
#pragma once

#include "kernels/base/register_tile.hpp"
#include "kernels/engine/fold_steps.hpp"

namespace rs::RS_ISA {

struct Mixture : SumFold {
  static constexpr int rows = 2;
  template <class V>
  RS_INLINE static void step(V* sums, V x, V y) {
    sums[0] = fma(x + y, log_of_normal(x + y, splat(1.0)), sums[0]);
  }
};

inline void entropy_tile(Matrix<const double> x, const double* panels, Index count, double* out,
                         Index out_stride) {
  using V = Vec<double>;
  constexpr Index lanes = kLanes<double>, panel = kPanelBytes / sizeof(double), band = 16 * lanes;
  // A difference keeps about twelve digits while it is this share of its terms.
  constexpr double least_share = 1e-3;
  // Features are added in turn on either side, so that the sums are exactly symmetric.
  const auto sum_over = [&](auto fold, auto left, auto right) {
    V sum{};
    for (Index k = 0; k < x.columns; ++k) fold.step(&sum, left(k), right(k));
    return sum;
  };
  fold_tile(Mixture{}, x, panels, count, &out, out_stride);
  for (Index first = 0; first < x.rows; first += band) {
    const Index height = lesser(band, x.rows - first);
    double of_x[band];
    for (Index i = 0; i < height; i += lanes) {
      const auto rows = [&](Index k) {
        V values{};
        RS_UNROLL for (Index r = 0; r < lanes; ++r) values[r] =
            x[lesser(first + i + r, x.rows - 1)][k];
        return values;
      };
      store(of_x + i, sum_over(Mixture{}, rows, rows) / 2);
    }
    for (Index j = 0; j < count; j += lanes) {
      const Index start = j / panel * panel, width = lesser(panel, count - start);
      const double* const column = panels + start * x.columns + (j - start);
      const auto y = [&](Index k) { return load(column + k * width); };
      const V of_y = sum_over(Mixture{}, y, y) / 2;
      for (Index i = 0; i < height; ++i) {
        double* const to = out + (first + i) * out_stride + j;
        const V own = of_x[i] + of_y;
        V sum = own - load(to);
        // The rounding of x + y near 2 leaves an error that goes by 1, however small the terms.
        if (const auto cancelled = sum < least_share * (1 + abs(own)); any(cancelled)) {
          const auto row = [&](Index k) { return splat(x[first + i][k]); };
          sum = cancelled ? sum_over(JensenShannon{}, row, y) : sum;
        }
        store(to, sum);
      }
    }
  }
}

}  // namespace rs::RS_ISA
