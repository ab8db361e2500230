#include "belief/distances.hpp"

#include <cmath>
#include <optional>

#include "belief/columns.hpp"
#include "belief/conjunction.hpp"
#include "belief/dense.hpp"
#include "kernels/belief/moebius.hpp"

namespace rs::belief {
namespace {

// The two tables of masses that share their sets take at most 512 MB.
constexpr Index kMostTableCells = Index{1} << 25;

double root(double square) { return std::sqrt(std::clamp(square, 0.0, 1.0)); }

// The metric's inner products among some sets, a row at a time.
class InnerProducts {
 public:
  InnerProducts(SetMetric metric, FocalView focal)
      : metric_(metric), focal_(focal), columns_(focal), sizes_(columns_.count()) {
    for (Index i = 0; i < focal.count; ++i) {
      for (Index w = 0; w < focal.words; ++w) sizes_[i] += std::popcount(focal[i][w]);
    }
  }

  struct Row {
    std::vector<Word> scratch;
    std::vector<double> products;
  };

  // Of set i with the first `count` sets.
  const double* row(Index i, Index count, Row& memory) const {
    memory.products.resize(columns_.count());
    belief_kernels().inner_products(metric_, focal_[i], sizes_[i], columns_.with(memory.scratch),
                                    sizes_.data(), count, memory.products.data());
    return memory.products.data();
  }

 private:
  SetMetric metric_;
  FocalView focal_;
  Columns columns_;
  std::vector<double> sizes_;
};

// By its definition, from the gap in belief of every subset. The gap in plausibility of a set is
// minus the gap in belief of its complement.
double dense_interval_square(FocalView gaps, Index regions) {
  const Index cells = Index{1} << regions;
  const Buffer<double> beliefs(cells);
  scatter(gaps, beliefs.data(), regions);
  std::reverse(beliefs.data(), beliefs.data() + cells);
  moebius_kernels().superset_sums(beliefs.data(), beliefs.data(), static_cast<int>(regions));
  double sum = 0;
  for (Index i = 0; i < cells / 2; ++i) {
    const double own = beliefs[i], other = beliefs[cells - 1 - i];
    sum += own * own + other * other - own * other;
  }
  return 4.0 / 3 * sum / static_cast<double>(cells);
}

double pair_cost(SetMetric metric, double sets, Index regions, bool* dense = nullptr) {
  const double direct =
      200 + sets * (20 + 0.25 * sets * static_cast<double>(ceil_div(regions, 64)));
  const bool is_dense = metric == SetMetric::interval && regions >= kLeastDenseBits &&
                        regions <= kMostDenseRegions && (3 << regions) < direct;
  if (dense) *dense = is_dense;
  return is_dense ? 3 << regions : direct;
}

double distance(SetMetric metric, FocalView a, FocalView b, Index regions, Runner& runner) {
  const Focal gaps = merge(a, b, -1);
  bool dense = false;
  pair_cost(metric, static_cast<double>(gaps.count()), regions, &dense);
  if (dense) return root(dense_interval_square(gaps.view(), regions));
  require_pairs(gaps.count(), gaps.count() / 2);
  const InnerProducts products(metric, gaps.view());
  InnerProducts::Row memory;
  Pacer pacer(runner);
  double square = 0;
  for (Index i = 0; i < gaps.count(); ++i) {
    pacer.advance(i * gaps.words);
    const double *row = products.row(i, i + 1, memory), gap = gaps.masses[i];
    square += gap * (2 * belief_kernels().dot(row, gaps.masses.data(), i) + row[i] * gap);
  }
  return root(square);
}

// Calls between(i, j) with positions in the left sources followed by the right ones, if any.
template <class Between>
void fill(Matrix<double> out, bool symmetric, double nanoseconds_each, Runner& runner,
          const Between& between) {
  const Index block =
      std::clamp<Index>(static_cast<Index>(300 / std::sqrt(nanoseconds_each)), 1, 32);
  const Index down = ceil_div(out.rows, block), across = ceil_div(out.columns, block);
  const double cost = nanoseconds_each * static_cast<double>(out.rows * out.columns);
  runner.parallel_for(down * across, symmetric ? cost / 2 : cost, [&](Index task, int) {
    const Index top = task / across * block, first = task % across * block;
    for (Index i = top; i < std::min(top + block, out.rows); ++i) {
      const Index end = std::min(first + block, symmetric ? i + 1 : out.columns);
      for (Index j = first; j < end; ++j) {
        out[i][j] = symmetric && i == j ? 0 : between(i, symmetric ? j : out.rows + j);
        if (symmetric) out[j][i] = out[i][j];
      }
    }
  });
}

// `images` are the masses times the inner products, divided by `scale`.
void fill_from_tables(Matrix<const double> masses, Matrix<const double> images, double scale,
                      Matrix<double> out, Runner& runner) {
  const auto gap_dot = belief_kernels().gap_dot;
  const double cost = 5 + 0.2 * static_cast<double>(masses.columns);
  fill(out, masses.rows == out.rows, cost, runner, [&](Index i, Index j) {
    return root(scale * gap_dot(masses[i], masses[j], images[i], images[j], masses.columns));
  });
}

// Sources that mostly share their sets need each inner product only once.
void tabulated_distances(SetMetric metric, const Sources& all, SetTable& vocabulary,
                         Matrix<double> out, Runner& runner) {
  const Index count = std::ssize(all), size = vocabulary.focal.count();
  std::vector<double> masses(count * size), images(count * size);
  for (Index s = 0; s < count; ++s) {
    for (Index i = 0; i < all[s].count; ++i) {
      masses[s * size + vocabulary.find(all[s][i])] = all[s].masses[i];
    }
  }
  const InnerProducts products(metric, vocabulary.focal.view());
  runner.stage(0, 0.3);
  runner.parallel_ranges(size, 0.1 * static_cast<double>(count * size), [&](Index x, Index end) {
    for (InnerProducts::Row memory; x < end; ++x) {
      const double* row = products.row(x, size, memory);
      for (Index s = 0; s < count; ++s) {
        images[s * size + x] = belief_kernels().dot(row, &masses[s * size], size);
      }
    }
  });
  runner.stage(0.3, 1);
  fill_from_tables({masses.data(), count, size, size}, {images.data(), count, size, size}, 1, out,
                   runner);
}

// The distinct sets of all the sources, unless there are more than `most`.
std::optional<SetTable> vocabulary_of(const Sources& all, double most, Runner& runner) {
  SetTable vocabulary(all[0].words);
  Pacer pacer(runner);
  for (const FocalView& source : all) {
    pacer.advance(source.count * source.words);
    for (Index i = 0; i < source.count; ++i) {
      if (static_cast<double>(vocabulary.find(source[i])) >= most) return {};
    }
  }
  return vocabulary;
}

}  // namespace

void distances(SetMetric metric, const Sources& left, const Sources& right, Index regions,
               Matrix<double> out, Runner& runner) {
  Sources all = left;
  all.insert(all.end(), right.begin(), right.end());
  const auto count = static_cast<double>(all.size());
  const double pairs = static_cast<double>(out.rows * out.columns) / (right.empty() ? 2 : 1);
  double sets = 0;
  for (const FocalView& source : all) sets += static_cast<double>(source.count);
  const double each = pair_cost(metric, 2 * sets / count, regions);
  if (pairs > count) {
    const double most = std::min({each / 0.4, std::sqrt(pairs * each / (0.2 * count)),
                                  std::min(65536.0, kMostTableCells / count)});
    if (auto vocabulary = vocabulary_of(all, most, runner)) {
      return tabulated_distances(metric, all, *vocabulary, out, runner);
    }
  }
  fill(out, right.empty(), each, runner,
       [&](Index i, Index j) { return distance(metric, all[i], all[j], regions, runner); });
}

void probability_distances(Matrix<const double> rows, Matrix<double> out, Runner& runner) {
  fill_from_tables(rows, rows, 0.5, out, runner);
}

}  // namespace rs::belief
