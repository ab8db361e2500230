#include "recommend/soft_ratings.hpp"

#include <algorithm>

#include "base/buffer.hpp"

namespace rs::recommend {

void testify(const std::array<Witnesses, 2>& sides, const double* baselines, const double* widths,
             Matrix<const double> habits, Bell bell, Trust trust, Testimony out, Runner& runner) {
  const RecommendKernels& kernels = recommend_kernels();
  const Index k = sides[0].neighbors.entries.columns, slots = 2 * k;
  runner.parallel_ranges(habits.rows, slots * (8.0 + bell.count), [&](Index begin, Index end) {
    // Each side's weights end with a 0, which the merge reads once they have run out.
    const Buffer<double> weights(2 * (k + 1)), centres(slots), scratch(bell.count * kSpareLanes);
    for (Index q = begin; q < end; ++q) {
      Index counts[2];
      for (int side = 0; side < 2; ++side) {
        const float* similarities = sides[side].neighbors.similarities[q];
        const std::int32_t* entries = sides[side].neighbors.entries[q];
        double* own = weights.data() + side * (k + 1);
        Index count = 0;
        for (; count < k && entries[count] >= 0; ++count) own[count] = similarities[count];
        kernels.scaled_power(own, count, sides[side].factor, trust.exponent);
        own[count] = 0;
        counts[side] = count;
      }
      const Index present = counts[0] + counts[1];
      double* reliabilities = out.reliabilities[q];
      Index first = 0, second = 0;
      for (Index slot = 0; slot < present; ++slot) {
        const double a = weights[first], b = weights[k + 1 + second];
        const bool side = (second < counts[1]) & ((b > a) | (first == counts[0]));
        const Index rank = side ? second : first;
        centres[slot] =
            baselines[q] + sides[side].residuals[sides[side].neighbors.entries[q][rank]];
        reliabilities[slot] = greater(a, b);
        out.sources[q][slot] = static_cast<std::int32_t>(side * k + rank);
        first += !side;
        second += side;
      }
      std::fill(reliabilities + present, reliabilities + slots, 0.0);
      for (Index slot = 0; slot < slots; ++slot) {
        reliabilities[slot] /= reliabilities[slot] + trust.doubt;
      }
      std::fill(out.sources[q] + present, out.sources[q] + slots, -1);
      double* soft = out.soft_ratings[q];
      kernels.bells(bell, widths[q], habits[q], centres.data(), present, scratch.data(), soft);
      std::fill(soft + present * bell.count, soft + slots * bell.count, 1.0 / bell.count);
    }
  });
}

void sum_bells(const Index* starts, const double* centres, const double* widths,
               Matrix<const double> habits, Bell bell, Matrix<double> out, Runner& runner) {
  constexpr Index batch = 64;
  const auto bells = recommend_kernels().bells;
  const double usual_count = static_cast<double>(starts[out.rows]) / greater<Index>(out.rows, 1);
  runner.parallel_ranges(out.rows, (8 + usual_count) * bell.count, [&](Index begin, Index end) {
    const Buffer<double> some(batch * bell.count), scratch(bell.count * kSpareLanes);
    for (Index row = begin; row < end; ++row) {
      double* sums = out[row];
      std::fill_n(sums, bell.count, 0.0);
      for (Index first = starts[row]; first < starts[row + 1]; first += batch) {
        const Index count = lesser(batch, starts[row + 1] - first);
        bells(bell, widths[row], habits[row], centres + first, count, scratch.data(), some.data());
        for (Index i = 0; i < count; ++i) {
          for (Index level = 0; level < bell.count; ++level) {
            sums[level] += some[i * bell.count + level];
          }
        }
      }
    }
  });
}

}  // namespace rs::recommend
