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

// Masses are multiplied by this, so that the square of a tiny gap does not underflow.
constexpr double kLift = 0x1p480;
// Tables subtract the images of two masses, which leaves too few digits of a square that is a
// smaller part of the masses' own.
constexpr double kLeastTabulatedSquare = 1e-8;

// The distance, from its lifted square.
double root(double square, double unit = 1) {
  return std::min(std::sqrt(std::max(square, 0.0)) * (1 / kLift) * unit, 1.0);
}

// The metric's inner products among some sets, a row at a time.
class InnerProducts {
 public:
  InnerProducts(SetMetric metric, FocalView focal)
      : metric_(metric), focal_(focal), columns_(focal), sizes_(columns_.count()) {
    for (Index i = 0; i < focal.count; ++i)
      sizes_[i] = static_cast<double>(size_of(focal[i], focal.words));
    // The interval metric weighs a set by 2^-size, which underflows for a large one.
    if (metric == SetMetric::interval)
      shift_ = *std::min_element(&sizes_[0], &sizes_[0] + focal.count);
  }

  // Distances that are made of these products are in this unit.
  double unit() const { return std::exp2(-shift_ / 2); }

  struct Row {
    std::vector<Word> scratch;
    std::vector<double> products;
  };

  // Of set i with the first `count` sets.
  const double* row(Index i, Index count, Row& memory) const {
    memory.products.resize(columns_.count());
    belief_kernels().inner_products(metric_, focal_[i], sizes_[i] - shift_,
                                    columns_.with(memory.scratch), sizes_.data(), count,
                                    memory.products.data());
    return memory.products.data();
  }

 private:
  SetMetric metric_;
  FocalView focal_;
  Columns columns_;
  std::vector<double> sizes_;
  double shift_ = 0;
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
  Focal gaps = merge(a, b, -1);
  if (gaps.count() == 0) return 0;
  for (double& gap : gaps.masses) gap *= kLift;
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
  return root(square, products.unit());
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

double gap_cost(Index columns) { return 5 + 0.2 * static_cast<double>(columns); }

// For probabilities, both metrics are Euclidean.
void probability_distances(MassFunctions all, Matrix<double> out, Runner& runner) {
  const Index count = std::ssize(all), regions = all[0]->regions();
  std::vector<double> table(count * regions);
  const Matrix<double> rows{table.data(), count, regions, regions};
  for (Index s = 0; s < count; ++s) all[s]->to_row(rows[s]);
  for (double& mass : table) mass *= kLift;
  const auto gap_dot = belief_kernels().gap_dot;
  fill(out, count == out.rows, gap_cost(regions), runner, [&](Index i, Index j) {
    return root(gap_dot(rows[i], rows[j], rows[i], rows[j], regions) / 2);
  });
}

// Sources that mostly share their sets need each inner product only once.
void tabulated_distances(SetMetric metric, const Sources& all, Index regions, SetTable& vocabulary,
                         Matrix<double> out, Runner& runner) {
  const Index count = std::ssize(all), size = vocabulary.focal.count();
  std::vector<double> masses(count * size), images(count * size);
  for (Index s = 0; s < count; ++s) {
    for (Index i = 0; i < all[s].count; ++i) {
      masses[s * size + vocabulary.find(all[s][i])] = kLift * all[s].masses[i];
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
  std::vector<double> least_squares(count);
  for (Index s = 0; s < count; ++s) {
    least_squares[s] =
        kLeastTabulatedSquare * belief_kernels().dot(&masses[s * size], &images[s * size], size);
  }
  const auto gap_dot = belief_kernels().gap_dot;
  const double unit = products.unit();
  fill(out, count == out.rows, gap_cost(size), runner, [&](Index i, Index j) {
    const double square =
        gap_dot(&masses[i * size], &masses[j * size], &images[i * size], &images[j * size], size);
    if (square > least_squares[i] + least_squares[j]) return root(square, unit);
    return distance(metric, all[i], all[j], regions, runner);
  });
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

void distances(SetMetric metric, MassFunctions masses, Matrix<double> out, Runner& runner) {
  const auto is_probability = [](const MassFunction* m) {
    return m->fits_row() && !m->has_whole();
  };
  if (std::ranges::all_of(masses, is_probability))
    return probability_distances(masses, out, runner);
  const Expansion expansion(masses, Expansion::Faint::rounded);
  const Sources& all = expansion.sources;
  const Index regions = masses[0]->regions();
  const bool symmetric = std::ssize(all) == out.rows;
  const auto count = static_cast<double>(all.size());
  const double pairs = static_cast<double>(out.rows * out.columns) / (symmetric ? 2 : 1);
  double sets = 0;
  for (const FocalView& source : all) sets += static_cast<double>(source.count);
  const double each = pair_cost(metric, 2 * sets / count, regions);
  if (pairs > count) {
    const double most = std::min({each / 0.4, std::sqrt(pairs * each / (0.2 * count)),
                                  std::min(65536.0, kMostTableCells / count)});
    if (auto vocabulary = vocabulary_of(all, most, runner)) {
      return tabulated_distances(metric, all, regions, *vocabulary, out, runner);
    }
  }
  fill(out, symmetric, each, runner,
       [&](Index i, Index j) { return distance(metric, all[i], all[j], regions, runner); });
}

}  // namespace rs::belief
