#include "cases/retrieve.hpp"

#include <algorithm>
#include <cstring>

#include "base/buffer.hpp"
#include "base/top_k.hpp"

namespace rs {
namespace {

// A task's rows stay in cache while its queries take turns.
constexpr Index kRowsPerTask = 16 * kCaseBlock, kQueriesPerTask = 16;
constexpr double kNanosecondsPerCell = 0.25;

template <std::size_t Bytes>
void gather(const void* cells, const Index* rows, Index count, void* to) {
  for (Index i = 0; i < count; ++i) {
    std::memcpy(static_cast<char*>(to) + i * Bytes,
                static_cast<const char*>(cells) + rows[i] * Bytes, Bytes);
  }
}

// Scores the winners again, this time keeping the local scores.
void explain(const CaseQuery& query, Retrieved& best, Runner& runner) {
  constexpr decltype(&gather<1>) gather_for[] = {gather<1>, gather<2>, gather<4>, gather<4>,
                                                 gather<8>};
  const auto found = static_cast<Index>(best.rows.size());
  best.scores.resize(found);
  best.locals.resize(found * query.size);
  std::vector<Criterion> criteria(query.criteria, query.criteria + query.size);
  const Buffer<double> scratch((2 * query.size + 1) * kCaseBlock);
  double *scores = scratch.data(), *locals = scores + kCaseBlock;
  double* cells = locals + query.size * kCaseBlock;
  double previous = 1;
  for (Index first = 0; first < found; first += kCaseBlock) {
    runner.checkpoint();
    const Index count = std::min(kCaseBlock, found - first);
    for (Index c = 0; c < query.size; ++c) {
      const CaseColumn& column = query.criteria[c].column;
      gather_for[static_cast<int>(column.storage)](column.cells, &best.rows[first], count,
                                                   cells + c * kCaseBlock);
      criteria[c].column.cells = cells + c * kCaseBlock;
    }
    case_kernels().explain({criteria.data(), query.size, query.skip_missing}, count, scores,
                           locals);
    // Tied scores may differ in their last bits, but must not be seen to rise.
    for (Index i = 0; i < count; ++i)
      best.scores[first + i] = previous = std::min(previous, scores[i]);
    for (Index c = 0; c < query.size; ++c) {
      std::copy_n(locals + c * kCaseBlock, count, &best.locals[c * found + first]);
    }
  }
}

}  // namespace

std::vector<Retrieved> retrieve(const std::vector<CaseQuery>& queries, Index rows, Index k,
                                Runner& runner) {
  const auto count = static_cast<Index>(queries.size());
  std::vector<Retrieved> results(count);
  if (k == 0) return results;
  const Buffer<double> best_keys(count * k);
  const Buffer<Index> best_rows(count * k);
  TopK<double> top({best_keys.data(), count, k, k}, {best_rows.data(), count, k, k}, false, false);

  double passes = 0;
  for (const CaseQuery& query : queries) passes += query.size + 1;
  const Index groups = ceil_div(count, kQueriesPerTask);
  const auto rank = case_kernels().rank;
  runner.stage(0, 0.95);
  runner.parallel_for(ceil_div(rows, kRowsPerTask) * groups, passes * rows * kNanosecondsPerCell,
                      [&](Index task, int) {
                        const Index begin = task / groups * kRowsPerTask,
                                    end = std::min(rows, begin + kRowsPerTask);
                        const Index first_query = task % groups * kQueriesPerTask;
                        alignas(64) double keys[kCaseBlock];
                        for (Index q = first_query;
                             q < std::min(count, first_query + kQueriesPerTask); ++q) {
                          for (Index first = begin; first < end; first += kCaseBlock) {
                            // Once k earlier cases are perfect, no later one can win.
                            if (top.bar(q) == 1 && !top.wants(q, first, 1)) break;
                            const Index size = std::min(kCaseBlock, end - first);
                            const double greatest = rank(queries[q], first, size, keys);
                            if (greatest != kRemoved && greatest >= top.bar(q))
                              top.take(q, first, keys, size);
                          }
                        }
                      });
  runner.stage(0.95, 1);
  top.finish(runner);
  runner.stage(1, 1);
  runner.parallel_for(count, passes * (k * 3.0 + 50), [&](Index q, int) {
    const double* keys = &best_keys[q * k];
    const Index found = std::find(keys, keys + top.size(q), kRemoved) - keys;
    results[q].rows.assign(&best_rows[q * k], &best_rows[q * k] + found);
    explain(queries[q], results[q], runner);
  });
  return results;
}

}  // namespace rs
