// Searching bit rows without scoring most of them.
//
// A set measure depends only on the shared count and the two sizes. The base rows are in order of
// size, so the sink's bar becomes, for a query and a block, a least count. If no row of the block
// can share that many, the block is skipped. Otherwise the kernel takes the query's features,
// rarest first, against 512 rows at once, and stops when every row lacks too many of them.
#include <bit>
#include <utility>

#include "engine/scorer.hpp"

namespace rs {
namespace {

enum Leaf { kShared, kXSize, kYSize };
constexpr Index kTallestBand = 2 * kBitBlock;

// The least count that can reach a bar, for many queries and ranges of sizes at once.
template <class T>
class LeastCounts {
 public:
  static constexpr Index kCapacity = kTallestBand;

  explicit LeastCounts(const Search<T>& job)
      : features_(static_cast<T>(job.queries.bits(0).columns * 8)),
        bounds_(job.base.plan.program, job.sink.sign, kCapacity),
        memory_(kFields, kCapacity) {
    bounds_.vary(kShared, memory_[kLeast], memory_[kTried]);
    bounds_.vary(kXSize, memory_[kX], memory_[kX]);
    bounds_.vary(kYSize, memory_[kYLeast], memory_[kYGreatest]);
  }

  void ask(Index i, T x_size, Interval<T> y_sizes, T bar) {
    const T most = std::min(x_size, y_sizes.greatest);
    memory_[kX][i] = x_size;
    memory_[kYLeast][i] = y_sizes.least;
    memory_[kYGreatest][i] = y_sizes.greatest;
    memory_[kBar][i] = bar;
    memory_[kLeast][i] = std::max<T>(0, x_size - (features_ - y_sizes.least));
    memory_[kMost][i] = memory_[kTried][i] = most;
    memory_[kStep][i] = static_cast<T>(std::bit_ceil(static_cast<std::uint32_t>(most) + 1));
  }

  // Steps over counts that cannot reach the bar, and halves the step where some might. Bounds over
  // a short step are tight even if the formula is not monotone.
  void answer(Index count) {
    T *const least = memory_[kLeast], *const tried = memory_[kTried], *const step = memory_[kStep];
    const T *const most = memory_[kMost], *const bar = memory_[kBar], *const key = memory_[kKey];
    for (int round = 0, open = 1; open && round < kMostRounds; ++round) {
      bounds_.best_keys(count, memory_[kKey]);
      open = 0;
      for (Index i = 0; i < count; ++i) {
        const T useless = key[i] < bar[i];
        least[i] += useless * (tried[i] + 1 - least[i]);
        step[i] *= (1 + useless) / 2;
        tried[i] = lesser(least[i] + greater<T>(step[i], 1) - 1, most[i]);
        open |= (step[i] >= 1) & (least[i] <= most[i]);
      }
    }
  }

  // Or -1 if no count can.
  Index operator[](Index i) const {
    return memory_[kLeast][i] > memory_[kMost][i] ? -1 : static_cast<Index>(memory_[kLeast][i]);
  }

 private:
  enum Field { kX, kYLeast, kYGreatest, kBar, kLeast, kMost, kTried, kStep, kKey, kFields };
  // Stopping early only skips less.
  static constexpr int kMostRounds = 48;

  T features_;
  Bounds<T> bounds_;
  Columns<T> memory_;
};

// A patch's rows are places in the queries' order of size. Its columns count outwards from the
// block of the band's own size, where the best scores tend to be, so that bars rise early.
template <class T>
class CountWorker {
 public:
  CountWorker(const Search<T>& job, const BitsBySize<T>& base, const std::int32_t* query_order)
      : job_(job),
        base_(base),
        query_order_(query_order),
        least_(job),
        formula_(job.base.plan.program) {}

  void operator()(Patch patch) {
    if (queries_.empty() || queries_[0].place != patch.row) read_band(patch);
    const Index blocks = ceil_div(job_.base.rows, kBitBlock), end = ceil_div(patch.end, kBitBlock);
    const T middle = queries_[patch.height / 2].size;
    const Index centre =
        triangle_
            ? 0
            : (std::lower_bound(sizes_, sizes_ + job_.base.rows, middle) - sizes_) / kBitBlock;
    const auto start_of_nearest = [&](Index count) {
      return std::clamp<Index>(centre - count / 2, 0, blocks - count);
    };
    // The bars are read again each time that the blocks seen have tripled.
    for (Index seen = patch.first / kBitBlock, next; seen < end; seen = next) {
      next = std::min(end, read_bars() ? 3 * seen + 1 : seen + 1);
      spans_.clear();
      add_spans(start_of_nearest(next), start_of_nearest(seen));
      add_spans(start_of_nearest(seen) + seen, start_of_nearest(next) + next);
      search_spans();
      for (Query& query : queries_) flush(query);
    }
  }

 private:
  // With more candidates than this in a block, scoring the whole block is cheaper.
  static constexpr Index kBatch = 32;

  struct Query {
    Index place, row;
    T size;
    // Which of `kinds_` it is.
    Index kind, waiting;
    T counts[2 * kBatch + Evaluator<T>::kVector];
    std::int32_t places[2 * kBatch];
  };
  struct Kind {
    T size, bar;
    bool operator==(const Kind&) const = default;
  };
  // Base places [first, end), which share their least counts.
  struct Span {
    Index first, end;
  };
  struct Visit {
    FeatureList features;
    Index least;
    Query* query;
  };

  void read_band(Patch patch) {
    const std::span rows(query_order_ + patch.row, patch.height);
    features_.assign(job_.queries.bits(0), rows, base_.rarity);
    queries_.resize(patch.height);
    for (Index i = 0; i < patch.height; ++i) {
      queries_[i].place = patch.row + i;
      queries_[i].row = rows[i];
      queries_[i].size = job_.totals[0][rows[i]];
    }
  }

  // Returns whether any query has a bar yet.
  bool read_bars() {
    bool any = false;
    kinds_.clear();
    for (Query& query : queries_) {
      const Kind kind{query.size, job_.sink.bar(query.row)};
      if (kinds_.empty() || kinds_.back() != kind) kinds_.push_back(kind);
      query.kind = std::ssize(kinds_) - 1;
      any |= kind.bar > -Interval<T>::kInfinity;
    }
    return any;
  }

  // A span is long enough to repay its least counts, and longer while the sizes hardly grow.
  void add_spans(Index first_block, Index end_block) {
    const Index end = std::min(end_block * kBitBlock, job_.base.rows);
    for (Index first = first_block * kBitBlock; first < end; first = spans_.back().end) {
      const Index alike =
          std::upper_bound(sizes_ + first, sizes_ + end, sizes_[first] * (1 + T{1} / 64)) - sizes_;
      const Index wanted = std::max(first + 4 * kBitBlock, alike / kBitBlock * kBitBlock);
      spans_.push_back({first, std::min(wanted, end)});
    }
  }

  void search_spans() {
    const Index kinds = std::ssize(kinds_), at_once = LeastCounts<T>::kCapacity / kinds;
    for (Index start = 0; start < std::ssize(spans_); start += at_once) {
      const Index count = std::min(at_once, std::ssize(spans_) - start);
      for (Index s = 0; s < count; ++s) {
        const auto [first, end] = spans_[start + s];
        for (Index k = 0; k < kinds; ++k) {
          least_.ask(s * kinds + k, kinds_[k].size, {sizes_[first], sizes_[end - 1]},
                     kinds_[k].bar);
        }
      }
      least_.answer(count * kinds);
      for (Index s = 0; s < count; ++s) search_span(spans_[start + s], s * kinds);
    }
  }

  void search_span(Span span, Index first_answer) {
    visits_.clear();
    Index bytes_read = 0;
    for (Index i = 0; i < std::ssize(queries_); ++i) {
      const Index least = least_[first_answer + queries_[i].kind];
      if (least < 0) continue;
      visits_.push_back({features_[i], least, &queries_[i]});
      bytes_read += (features_[i].size - least + kFeatureGroup) * kBitBlock / 8;
    }
    if (visits_.empty()) return;
    const Index block_bytes = base_.columns.block_bytes();
    const Index share = round_up(ceil_div(block_bytes, std::ssize(visits_)), 64);
    for (Index first = span.first; first < span.end; first += kBitBlock) {
      job_.runner.checkpoint();
      const BitBlock block = base_.columns.block(first);
      // Many queries read most of a block, in no order: each fetches its share of the next one.
      const bool fetch = bytes_read >= block_bytes && first + 2 * kBitBlock <= job_.base.rows;
      Index fetched = block_bytes;
      for (const Visit& visit : visits_) {
        for (const Index stop = std::min(fetched + share, 2 * block_bytes); fetch && fetched < stop;
             fetched += 64) {
          __builtin_prefetch(block.columns + fetched, 0, 2);
        }
        search_block(visit, block, first);
      }
    }
  }

  void search_block(const Visit& visit, BitBlock block, Index first) {
    const Index found = visit.least == 0 ? -1
                                         : kernels_.select(block, visit.features, visit.least,
                                                           kBatch, first, places_, run_[0]);
    if (found == 0) return;
    Query& query = *visit.query;
    if (found < 0) {
      kernels_.count(block, visit.features, run_[0]);
      send(query, run_[0], sizes_ + first, &base_.order[first], block.rows,
           [&](Index i) { return first + i; });
      return;
    }
    std::copy_n(run_[0], found, query.counts + query.waiting);
    std::copy_n(places_, found, query.places + query.waiting);
    if ((query.waiting += found) >= kBatch) flush(query);
  }

  void flush(Query& query) {
    const Index count = std::exchange(query.waiting, 0);
    if (count == 0) return;
    std::int32_t rows[2 * kBatch];
    for (Index i = 0; i < count; ++i) {
      rows[i] = base_.order[query.places[i]];
      run_[0][i] = sizes_[query.places[i]];
    }
    send(query, query.counts, run_[0], rows, count, [&](Index i) { return query.places[i]; });
  }

  template <class Place>
  void send(const Query& query, const T* shared, const T* sizes, const std::int32_t* rows,
            Index count, Place place_of) {
    formula_.vary(kShared, shared);
    formula_.fix(kXSize, query.size);
    formula_.vary(kYSize, sizes);
    T* const scores = run_[1];
    if (const Failure failure = formula_.run(count, scores); failure.position >= 0) {
      throw OutOfRange{query.row, rows[failure.position], failure};
    }
    if (!triangle_) return job_.sink.take_listed(query.row, rows, scores, count);
    // This is the triangle of the places, and the sink wants that of the rows.
    const T sign = job_.sink.sign, bar = job_.sink.bar(query.row);
    for (Index i = 0; (i += first_at_least_(scores + i, count - i, sign, bar)) < count; ++i) {
      if (place_of(i) <= query.place) continue;
      const auto column = static_cast<std::int32_t>(std::max<Index>(query.row, rows[i]));
      job_.sink.take_listed(std::min<Index>(query.row, rows[i]), &column, scores + i, 1);
    }
  }

  const Search<T>& job_;
  const BitsBySize<T>& base_;
  const std::int32_t* query_order_;
  const T* sizes_ = base_.sizes[0];
  const bool triangle_ = job_.extent == Extent::upper_triangle;
  const BitKernelsOf<T>& kernels_ = bit_kernels().of<T>();
  const decltype(ArrayKernelsOf<T>::first_at_least) first_at_least_ =
      array_kernels().of<T>().first_at_least;
  LeastCounts<T> least_;
  Evaluator<T> formula_;
  Columns<T> run_{2, kRun};
  std::int32_t places_[kBatch];
  FeatureLists features_;
  std::vector<Query> queries_;
  std::vector<Kind> kinds_;
  std::vector<Span> spans_;
  std::vector<Visit> visits_;
};

// Whether so many pairs pass that the sink had better get them in order, as a sample tells.
template <class T>
bool many_pass(const Search<T>& job) {
  constexpr Index sample = 128;
  const T bar = job.sink.bar(0);
  if (bar == -Interval<T>::kInfinity || job.queries.rows < sample) return false;
  const BitRows x = job.queries.bits(0), y = job.base.operands.bits(0);
  const BitRows forwards{x.data, sample, x.columns, x.rows / sample * x.stride};
  const BitRows backwards{y[y.rows - 1], sample, y.columns, -y.rows / sample * y.stride};
  T scores[sample];
  try {
    score_paired_run<T>(job.base.plan, {sample, {forwards}}, {sample, {backwards}}, 0, sample,
                        scores);
  } catch (const OutOfRange&) {
    return true;  // The full scan names the right pair.
  }
  return 16 * std::ranges::count_if(scores, [&](T score) { return job.sink.sign * score >= bar; }) >
         sample;
}

}  // namespace

template <class T>
bool search_by_counts(const Search<T>& job) {
  const Base<T>& base = job.base;
  const auto& operands = base.operands.list;
  const auto* rows = operands.size() == 1 ? std::get_if<BitRows>(&operands[0]) : nullptr;
  if (!rows || base.plan.folds.size() != 1 || base.plan.totals.size() != 1) return false;
  // Sizes must be exact in T.
  if (rows->columns == 0 || rows->columns >= 1 << 20) return false;
  if (!job.can_skip() || !job.packs_bits || base.rows < 4 * kBitBlock || many_pass(job))
    return false;
  job.runner.stage(0, 0);
  const auto& sorted = base.bits_by_size.get(*rows, base.totals[0], job.runner);
  job.runner.stage(0, 1);
  std::vector<std::int32_t> other_order;
  if (job.extent == Extent::other_rows)
    other_order = ascending_order(job.totals[0], job.queries.rows);
  const auto& order = other_order.empty() ? sorted.order : other_order;
  // Tall bands read the base less often, and low ones keep to one size.
  const Index height = job.queries.rows >= 32 * kTallestBand ? kTallestBand : kBitBlock;
  const Grid grid{height, kBitBlock, 0.05 + job.totals[0][order.back()] * 5e-4,
                  job.extent == Extent::upper_triangle, 4};
  for_each_patch(job, grid, [&] { return CountWorker<T>(job, sorted, order.data()); });
  return true;
}

template bool search_by_counts(const Search<float>&);
template bool search_by_counts(const Search<double>&);

}  // namespace rs
