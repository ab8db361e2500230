#include "cases/retrieve.hpp"

#include <algorithm>

#include "base/buffer.hpp"
#include "base/top_k.hpp"

namespace rs {
namespace {

// A task's rows stay in cache while its queries take turns.
constexpr Index kRowsPerTask = 16 * kCaseBlock, kQueriesPerTask = 16;
constexpr double kNanosecondsPerCell = 0.25;

// Tied scores may differ by this share, as the doubles 0.1 + 0.2 and 0.3 do.
constexpr double kLastBits = 0x1p-51;

void offer_rows(const CaseQuery& query, Index q, Index begin, Index end, const TieOrder* ties,
                TopK<double>& top) {
  const auto rank = case_kernels().rank;
  alignas(64) double keys[kCaseBlock];
  for (Index first = begin; first < end; first += kCaseBlock) {
    // Once k earlier cases are perfect, no later one can win.
    if (!ties && top.bar(q) == 1 && !top.wants(q, first, 1)) return;
    const Index size = std::min(kCaseBlock, end - first);
    if (!rank(query, first, size, top.bar(q), keys)) continue;
    if (ties) {
      top.take_listed(q, ties->places.data() + first, keys, size);
    } else {
      top.take(q, first, keys, size);
    }
  }
}

// Scores the winners again, precisely and with their local scores.
void explain(const CaseQuery& query, Retrieved& best, Runner& runner) {
  const auto explain_case = case_kernels().explain;
  const auto found = static_cast<Index>(best.rows.size());
  best.scores.resize(found);
  best.locals.resize(found * query.size);
  for (Index i = 0; i < found; ++i) {
    if ((i + 1) % kCaseBlock == 0) runner.checkpoint();
    const double score = explain_case(query, best.rows[i], best.locals.data() + i * query.size);
    const bool tied =
        i > 0 && best.scores[i - 1] < 1 && score >= best.scores[i - 1] * (1 - kLastBits);
    best.scores[i] = tied ? best.scores[i - 1] : score;
  }
}

}  // namespace

std::vector<Retrieved> retrieve(const std::vector<CaseQuery>& queries, Index rows, Index k,
                                const TieOrder* ties, Runner& runner) {
  const auto count = static_cast<Index>(queries.size());
  std::vector<Retrieved> results(count);
  if (k == 0) return results;
  const Buffer<double> best_keys(count * k);
  const Buffer<Index> best_rows(count * k);
  TopK<double> top({best_keys.data(), count, k, k}, {best_rows.data(), count, k, k}, false, false);

  double passes = 0;
  for (const CaseQuery& query : queries) passes += query.size + 1;
  const Index groups = ceil_div(count, kQueriesPerTask);
  const auto run_task = [&](Index task, int) {
    const Index begin = task / groups * kRowsPerTask, end = std::min(rows, begin + kRowsPerTask);
    const Index first_query = task % groups * kQueriesPerTask;
    for (Index q = first_query; q < std::min(count, first_query + kQueriesPerTask); ++q)
      offer_rows(queries[q], q, begin, end, ties, top);
  };
  runner.stage(0, 0.95);
  runner.parallel_for(ceil_div(rows, kRowsPerTask) * groups, passes * rows * kNanosecondsPerCell,
                      run_task);
  runner.stage(0.95, 1);
  top.finish(runner);
  runner.stage(1, 1);
  runner.parallel_for(count, passes * (k * 15.0 + 50), [&](Index q, int) {
    const double* keys = &best_keys[q * k];
    const Index found = std::find(keys, keys + top.size(q), kRemoved) - keys;
    results[q].rows.assign(&best_rows[q * k], &best_rows[q * k] + found);
    if (ties) {
      for (Index& row : results[q].rows) row = ties->cases[row];
    }
    explain(queries[q], results[q], runner);
  });
  return results;
}

Index count_kept(const CaseQuery& query, Index rows, Runner& runner) {
  alignas(64) double keys[kCaseBlock];
  Index kept = 0;
  for (Index first = 0; first < rows; first += kCaseBlock) {
    if (first % kRowsPerTask == 0) runner.checkpoint();
    const Index size = std::min(kCaseBlock, rows - first);
    if (case_kernels().rank(query, first, size, 0, keys)) {
      kept += size - std::count(keys, keys + size, kRemoved);
    }
  }
  return kept;
}

}  // namespace rs
