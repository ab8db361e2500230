// Sparse rows: each query walks the postings of its features into dense accumulators. Under a
// high bar, a prefix filter names a few rows instead, and the query is merged with each.
#include <cstring>
#include <utility>

#include "engine/scorer.hpp"

namespace rs {
namespace {

template <class T>
class PostingWorker {
 public:
  // `query_masses` is null for a search without the prefix filter.
  PostingWorker(const Search<T>& job, const MassGroups<T>* query_masses)
      : job_(job),
        plan_(job.base.plan),
        outputs_(plan_.fold_outputs()),
        scorer_(job, plan_.program),
        bounds_(plan_.program, job.sink.sign, 1),
        postings_(plan_.folds.size()),
        x_alone_(outputs_),
        shared_(outputs_, job.base.rows),
        gathered_(2 * outputs_, kRun),
        scores_(std::min(kLongestOffer, job.base.rows)),
        cancelled_(kRun) {
    if (!query_masses) return;
    filter_ = std::make_unique<PrefixFilter<T>>(plan_, job.sink.sign, *job.base.prefixes.if_built(),
                                                *query_masses);
  }

  void operator()(Patch patch) {
    bool cleared = false;
    for (Index row = patch.row; row < patch.row + patch.height; ++row) {
      job_.runner.checkpoint();
      if (row + 1 < job_.queries.rows) anticipate(row + 1);
      if (filter_ && send_filtered(row, patch)) continue;
      // The accumulators are zero between queries.
      for (int o = 0; o < outputs_ && !cleared; ++o) clear(o, patch.first, patch.end - patch.first);
      cleared = true;
      const Index entries = accumulate(row, patch);
      if (job_.sink.destination().data || entries * kSweepAdvantage > patch.end - patch.first) {
        sweep(row, patch);
      } else {
        list_touched(entries);
        send_touched(row);
        send_untouched(row, patch);
      }
    }
  }

 private:
  static constexpr Index kLongestOffer = 64 * kRun;

  void clear(int output, Index first, Index count) {
    std::memset(shared_[output] + first, 0, count * sizeof(T));
  }

  void anticipate(Index row) const {
    for (const FoldCall& call : plan_.folds) {
      job_.base.postings[call.right]->prefetch(row_of(job_.queries.csr(call.left), row));
    }
  }

  bool send_filtered(Index row, Patch patch) {
    if (job_.extent == Extent::upper_triangle) patch.first = std::max(patch.first, row + 1);
    if (patch.first >= patch.end) return true;
    const auto query = [&](int fold) {
      return row_of(job_.queries.csr(plan_.folds[fold].left), row);
    };
    if (!filter_->find(row, query(0), job_.sink.bar(row), patch.first, patch.end, touched_))
      return false;
    for (std::size_t start = 0; start < touched_.size(); start += kRun) {
      const std::span columns(&touched_[start], std::min<Index>(kRun, touched_.size() - start));
      for (int f = 0; f < outputs_; ++f) {
        merge_shared(plan_.folds[f], query(f), columns, gathered_[f]);
        scorer_.set_fold(f, gathered_[f]);
      }
      scorer_.send_listed(row, columns.data(), columns.size());
    }
    return true;
  }

  // Over the shared features alone, a merge takes the very steps that the postings would.
  void merge_shared(const FoldCall& call, SparseRow<T> query, std::span<const std::int32_t> columns,
                    T* sums) const {
    const Csr<T>& rows = job_.base.operands.csr(call.right);
    FoldSpec spec = call.spec;
    spec.skips = true;
    for (const auto column : columns) {
      __builtin_prefetch(row_of(rows, column).indices);
      __builtin_prefetch(row_of(rows, column).values);
    }
    for (const auto column : columns) kernels_.merge(spec, query, row_of(rows, column), sums++);
  }

  Index accumulate(Index row, Patch patch) {
    Index entries = 0;
    int output = 0;
    for (std::size_t f = 0; f < plan_.folds.size(); ++f) {
      const auto& [spec, left, right, squares, owner] = plan_.folds[f];
      const SparseRow<T> query = row_of(job_.queries.csr(left), row);
      entries += job_.base.postings[right]->look_up(query, patch.first, patch.end, postings_[f]);
      if (!spec.shared_only()) kernels_.merge(spec, query, {}, &x_alone_[output]);
      T* sums[kMostOutputs];
      for (int o = 0; o < spec.outputs(); ++o) sums[o] = shared_[output++];
      kernels_.scatter(spec, postings_[f].data(), query.indices, query.size, sums);
    }
    return entries;
  }

  // Completes the folds of a run in place, and gives them to the scorer.
  template <class Sums, class Alone, class Column>
  void complete(Index row, Index count, Sums sums_of, Alone alone_of, Column column_of) {
    int output = 0;
    for (const auto& [spec, left, right, squares, owner] : plan_.folds) {
      T* sums[kMostOutputs];
      const T* alone[kMostOutputs];
      const T* x_alone = &x_alone_[output];
      for (int o = 0; o < spec.outputs(); ++o, ++output) {
        scorer_.set_fold(output, sums[o] = sums_of(output));
        if (!spec.shared_only()) alone[o] = alone_of(output);
      }
      if (spec.shared_only()) continue;
      const Index cancelled = kernels_.complete(spec, x_alone, alone, sums, count, &cancelled_[0]);
      for (Index c = 0; c < cancelled; ++c) {
        T exact[kMostOutputs];
        kernels_.merge(spec, row_of(job_.queries.csr(left), row),
                       row_of(job_.base.operands.csr(right), column_of(cancelled_[c])), exact);
        for (int o = 0; o < spec.outputs(); ++o) sums[o][cancelled_[c]] = exact[o];
      }
    }
  }

  void complete_run(Index row, Index first, Index count) {
    complete(
        row, count, [&](int o) { return shared_[o] + first; },
        [&](int o) { return job_.base.alone[o] + first; }, [&](Index i) { return first + i; });
  }

  // The sink gets many runs at once, since the more it sees, the less it takes in vain.
  void sweep(Index row, Patch patch) {
    const Matrix<T> matrix = job_.sink.destination();
    for (Index start = patch.first; start < patch.end; start += kLongestOffer) {
      const Index end = std::min(start + kLongestOffer, patch.end);
      T* const out = matrix.data ? matrix[row] + start : scores_.data();
      for (Index first = start; first < end; first += kRun) {
        const Index count = std::min(kRun, end - first);
        complete_run(row, first, count);
        scorer_.score(row, first, count, out + (first - start));
        for (int o = 0; o < outputs_; ++o) clear(o, first, count);
      }
      if (!matrix.data) job_.sink.take(row, start, out, end - start);
    }
  }

  void list_touched(Index entries) {
    seen_.resize(job_.base.rows);
    touched_.resize(entries);
    // Through plain pointers and without a branch: a store of a byte may alias anything.
    std::uint8_t* const seen = seen_.data();
    std::int32_t* to = touched_.data();
    for (const auto& postings : postings_) {
      for (const auto [value, rows] : postings) {
        for (Index i = 0; i < rows.size; ++i) {
          *to = rows.indices[i];
          to += !std::exchange(seen[rows.indices[i]], 1);
        }
      }
    }
    touched_.resize(to - touched_.data());
    for (const auto column : touched_) seen_[column] = 0;
  }

  void send_touched(Index row) {
    for (std::size_t start = 0; start < touched_.size(); start += kRun) {
      const std::int32_t* columns = &touched_[start];
      const Index count = std::min<Index>(kRun, touched_.size() - start);
      const auto sums_of = [&](int o) {
        for (Index i = 0; i < count; ++i)
          gathered_[o][i] = std::exchange(shared_[o][columns[i]], 0);
        return gathered_[o];
      };
      const auto alone_of = [&](int o) {
        for (Index i = 0; i < count; ++i)
          gathered_[outputs_ + o][i] = job_.base.alone[o][columns[i]];
        return gathered_[outputs_ + o];
      };
      complete(row, count, sums_of, alone_of, [&](Index i) { return columns[i]; });
      scorer_.send_listed(row, columns, count);
    }
  }

  // No base row that shares nothing with the query has a higher key than this.
  T best_untouched_key(Index row) {
    const Base<T>& base = job_.base;
    int leaf = 0;
    for (const auto& fold : plan_.folds) {
      for (int o = 0; o < fold.spec.outputs(); ++o) {
        const int output = leaf++;
        const T x = gathered_[output][0] = x_alone_[output];
        const auto [least, greatest] = base.alone_ranges[output];
        // A largest gap lies between the greater of the two and their sum.
        const bool additive = fold.spec.additive();
        bounds_.fix(output, {additive ? x + least : std::max(x, least), x + greatest});
        scorer_.set_fold(output, gathered_[output]);
      }
    }
    for (std::size_t t = 0; t < base.total_ranges.size(); ++t) {
      bounds_.fix(leaf++, {job_.totals[t][row], job_.totals[t][row]});
    }
    for (const auto range : base.total_ranges) bounds_.fix(leaf++, range);
    const T key = bounds_.best_key();
    return base.has_empty_rows ? std::max(key, scorer_.key_with_empty_row(row)) : key;
  }

  void send_untouched(Index row, Patch patch) {
    const T best = best_untouched_key(row);
    if (!job_.sink.wants(row, patch.first, best)) return;
    std::sort(touched_.begin(), touched_.end());
    auto next_touched = touched_.begin();
    for (Index first = patch.first; first < patch.end; first += kRun) {
      if (!job_.sink.wants(row, first, best)) return;
      const Index end = std::min(first + kRun, patch.end);
      // Touched rows were sent already, so the run goes out in the pieces between them.
      for (Index from = first; from < end;) {
        const bool broken = next_touched != touched_.end() && *next_touched < end;
        const Index to = broken ? *next_touched++ : end;
        if (from < to) sweep(row, {row, 1, from, to});
        from = to + 1;
      }
    }
  }

  const Search<T>& job_;
  const Plan& plan_;
  const SparseKernelsOf<T>& kernels_ = sparse_kernels().of<T>();
  int outputs_;
  Scorer<T> scorer_;
  Bounds<T> bounds_;
  std::unique_ptr<PrefixFilter<T>> filter_;
  std::vector<std::vector<Posting<T>>> postings_;
  std::vector<T> x_alone_;
  Columns<T> shared_, gathered_;
  Buffer<T> scores_;
  Buffer<std::int32_t> cancelled_;
  std::vector<std::uint8_t> seen_;
  std::vector<std::int32_t> touched_;
};

// The base's prefixes, if this search can use them and they are worth building.
template <class T>
const Prefixes<T>* prefixes_for(const Search<T>& job) {
  const Base<T>& base = job.base;
  // Prefixes need a high bar from the start, which a search for the best few lacks.
  if (job.sink.bar(0) == -Interval<T>::kInfinity || !job.can_skip()) return nullptr;
  if (!Prefixes<T>::serve(base.plan)) return nullptr;
  if (const auto* built = base.prefixes.if_built()) return built;
  const FoldCall& call = base.plan.folds[0];
  const Csr<T>&x = job.queries.csr(call.left), &y = base.operands.csr(call.right);
  const auto& postings = *base.postings[call.right];
  const Index step = ceil_div(x.rows, 64);
  const Index rows = job.extent == Extent::upper_triangle ? y.rows / 2 : y.rows;
  double plain = 0;
  for (Index row = 0; row < x.rows; row += step)
    plain += step * postings.cost_of_scoring(row_of(x, row), rows);
  // They may turn out to skip nothing, so they must cost little beside the plain searches.
  const double building = 25.0 * y.starts[y.rows] + 5.0 * postings.lists() + 1e5;
  if ((base.nanoseconds_without_prefixes += static_cast<Index>(plain)) < 8 * building)
    return nullptr;
  return &base.prefixes.get(base.plan, base.operands, base.totals, postings, job.runner);
}

}  // namespace

template <class T>
void search_postings(const Search<T>& job) {
  const Csr<T>&x = job.queries.csr(0), &y = job.base.operands.csr(0);
  const double shared_per_pair = static_cast<double>(x.starts[x.rows]) / x.rows * y.starts[y.rows] /
                                 y.rows / std::max<Index>(y.columns, 1);
  // Cuts cost a binary search in every list, so there are no more than the threads need.
  const Index height = std::clamp<Index>(x.rows / 64, 1, 256);
  const Grid grid{height, kRun, 0.3 + 2 * shared_per_pair, job.extent == Extent::upper_triangle, 2};
  job.runner.stage(0, 0);
  const Prefixes<T>* const prefixes = prefixes_for(job);
  std::optional<MassGroups<T>> other_masses;
  const auto is_alike = [](const FoldCall& fold) { return fold.left == fold.right; };
  if (prefixes &&
      (job.extent == Extent::other_rows || !std::ranges::all_of(job.base.plan.folds, is_alike))) {
    other_masses.emplace(job.base.plan, job.queries, &FoldCall::left, job.totals, job.runner);
  }
  const auto* masses = other_masses ? &*other_masses : prefixes ? &prefixes->masses : nullptr;
  job.runner.stage(0, 1);
  for_each_patch(job, grid, [&] { return PostingWorker<T>(job, masses); });
}

template void search_postings(const Search<float>&);
template void search_postings(const Search<double>&);

}  // namespace rs
