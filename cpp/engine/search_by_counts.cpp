// Searching bit rows without scoring most of them.
//
// A set measure depends only on the shared count and the two sizes. Trying the formula on every
// size in the base tells, for any measure, the best key that a shared count can reach. The sink's
// bar thus becomes a least count, which the kernel tests on 512 rows at once.
#include <map>

#include "engine/scorer.hpp"

namespace rs {
namespace {

// By a query's size: element a is the best key that a shared count up to a can reach.
template <class T>
using Ceilings = std::map<Index, std::vector<T>>;

template <class T>
std::vector<T> ceilings_of(const Search<T>& job, Index size, Evaluator<T>& formula) {
  const std::vector<T>& sizes = job.base.distinct_sizes;
  const Columns<T> run(2, kRun);
  std::vector<T> ceilings(size + 1);
  T best = -Interval<T>::kInfinity;
  formula.fix(1, static_cast<T>(size));
  formula.vary(2, run[0]);
  auto possible = sizes.begin();
  for (Index shared = 0; shared <= size; ++shared) {
    formula.fix(0, static_cast<T>(shared));
    while (possible != sizes.end() && *possible < shared) ++possible;
    for (auto from = possible; from != sizes.end();) {
      const Index count = std::min<Index>(kRun, sizes.end() - from);
      std::copy_n(from, count, run[0]);
      from += count;
      if (formula.run(count, run[1]).position >= 0) best = Interval<T>::kInfinity;
      for (Index i = 0; i < count; ++i) best = greater(job.sink.sign * run[1][i], best);
    }
    ceilings[shared] = best;
  }
  return ceilings;
}

template <class T>
class CountWorker {
 public:
  CountWorker(const Search<T>& job, const Ceilings<T>& ceilings)
      : job_(job), ceilings_(ceilings), scorer_(job, job.base.plan.program), counts_(kRun) {}

  void operator()(Patch patch) {
    features_.assign(job_.queries.bits(0).band(patch.row, patch.height));
    queries_.resize(patch.height);
    for (Index i = 0; i < patch.height; ++i) {
      queries_[i].ceilings = &ceilings_.at(features_[i].size);
      queries_[i].least = 0;
    }
    const auto& columns = std::get<BitColumns>(job_.base.packed[0]);
    const Index share = round_up(ceil_div(columns.block_bytes(), patch.height), 64);
    for (Index first = patch.first; first < patch.end; first += kBitBlock) {
      job_.runner.checkpoint();
      const BitBlock block = columns.block(first);
      // Many queries read most of a block, in no order: each fetches its share of the next one.
      const bool fetch = patch.height >= 32 && first + 2 * kBitBlock <= patch.end;
      for (Index i = 0; i < patch.height; ++i) {
        for (Index at = i * share; fetch && at < (i + 1) * share; at += 64) {
          __builtin_prefetch(block.columns + columns.block_bytes() + at, 0, 2);
        }
        visit(patch.row + i, queries_[i], features_[i], block, first);
      }
    }
    for (Index i = 0; i < patch.height; ++i) flush(patch.row + i, queries_[i]);
  }

 private:
  // With more candidates than this in a block, scoring the whole block is cheaper.
  static constexpr Index kBatch = 32;

  struct Query {
    const std::vector<T>* ceilings;
    Index least, waiting = 0;
    T counts[2 * kBatch + Evaluator<T>::kVector];
    std::int32_t rows[2 * kBatch];
  };

  void visit(Index row, Query& query, FeatureList features, BitBlock block, Index first) {
    const T bar = job_.sink.bar(row);
    while (query.least <= features.size && (*query.ceilings)[query.least] < bar) ++query.least;
    const Index found = query.least == 0 ? -1
                                         : kernels_.select(block, features, query.least, kBatch,
                                                           first, query.rows + query.waiting,
                                                           query.counts + query.waiting);
    if (found < 0) {
      kernels_.count(block, features, counts_.data());
      scorer_.set_fold(0, counts_.data());
      scorer_.send(row, first, block.rows);
    } else if ((query.waiting += found) >= kBatch) {
      flush(row, query);
    }
  }

  void flush(Index row, Query& query) {
    if (query.waiting == 0) return;
    scorer_.set_fold(0, query.counts);
    scorer_.send_listed(row, query.rows, query.waiting);
    query.waiting = 0;
  }

  const Search<T>& job_;
  const Ceilings<T>& ceilings_;
  const BitKernelsOf<T>& kernels_ = bit_kernels().of<T>();
  Scorer<T> scorer_;
  Buffer<T> counts_;
  FeatureLists features_;
  std::vector<Query> queries_;
};

}  // namespace

template <class T>
bool search_by_counts(const Search<T>& job) {
  const std::vector<T>& sizes = job.base.distinct_sizes;
  // Sizes must be exact in T.
  if (sizes.empty() || job.sink.destination().data || job.queries.bits(0).columns >= 1 << 21) {
    return false;
  }
  Ceilings<T> ceilings;
  double trials = 0;
  for (Index row = 0; row < job.queries.rows; ++row) {
    const auto size = static_cast<Index>(job.totals[0][row]);
    if (ceilings.try_emplace(size).second) trials += (size + 1.0) * (sizes.size() + 32);
  }
  if (trials * 20 > static_cast<double>(job.queries.rows) * job.base.rows) return false;

  Evaluator<T> formula(job.base.plan.program);
  for (auto& [size, values] : ceilings) {
    job.runner.checkpoint();
    values = ceilings_of(job, size, formula);
  }
  const Grid grid{kBitBlock, kBitBlock, 0.05 + ceilings.rbegin()->first * 5e-4,
                  job.extent == Extent::upper_triangle, 4};
  for_each_patch(job, grid, [&] { return CountWorker<T>(job, ceilings); });
  return true;
}

template bool search_by_counts(const Search<float>&);
template bool search_by_counts(const Search<double>&);

}  // namespace rs
