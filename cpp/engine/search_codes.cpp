// Wide dense rows: whether and how to search them by their codes.
#include "engine/cell_scanner.hpp"
#include "engine/rest_sink.hpp"
#include "engine/run_scanner.hpp"

namespace rs {
namespace {

constexpr Index kFewestFeatures = 32, kFewestRows = 4096;
// Encoding the rows takes about as long as scoring a tenth as many queries.
constexpr Index kFewestQueries = 192;
// Forming cells takes about as long as scanning the codes for half as many.
constexpr Index kFewestQueriesForCells = 768;
constexpr Index kMostTried = 24;

template <class T>
bool suits_codes(const Search<T>& job) {
  const Plan& plan = job.base.plan;
  if (job.base.rows < kFewestRows || !job.can_skip() || !coded_gap(plan)) return false;
  const FoldCall& fold = plan.folds[0];
  const Index features = job.queries.columns(fold.left);
  // Bytes are their own codes.
  return job.queries.numbers(fold.left) && features >= kFewestFeatures &&
         features <= kMostCodedFeatures && !byte_fold(fold, job.queries, job.base.operands);
}

// The queries from `first_row` on.
template <template <class> class Scanner, class T>
void scan_codes(const Search<T>& job, const Codes<T>& codes, Index first_row, Grid grid) {
  for_each_patch(job, grid, [&] {
    return [first_row, scanner = std::make_shared<Scanner<T>>(job, codes)](Patch patch) {
      const Index done = std::max<Index>(first_row - patch.row, 0);
      if (done < patch.height)
        (*scanner)({patch.row + done, patch.height - done, patch.first, patch.end});
    };
  });
}

template <class T>
void search_all(const Search<T>& job, const Codes<T>& codes, Index first_row = 0) {
  const double per_pair = costs_of(job).scan / 2;
  if (codes.cells.size()) {
    const Index band = std::min(CellScanner<T>::kBand, ceil_div(job.queries.rows, 4));
    return scan_codes<CellScanner>(job, codes, first_row,
                                   {band, job.base.rows, per_pair / 8, false});
  }
  constexpr Index band = RunScanner<T>::kBand;
  scan_codes<RunScanner>(job, codes, first_row,
                         {band, RunScanner<T>::run_length(codes), per_pair,
                          job.extent == Extent::upper_triangle, job.queries.rows < band ? 1 : 8});
}

// Searches the first few queries, and gives the cycles that they took.
template <class Scanner>
double cycles_of_trial(Scanner scanner, Index queries) {
  scanner({0, queries, 0, scanner.queries.job.base.rows});
  return scanner.queries.cycles;
}

}  // namespace

template <class T>
void search_codes(const Search<T>& job) {
  const Base<T>& base = job.base;
  if (!suits_codes(job)) return search_tiles(job);
  // Rows that are searched a second time are an index's, and will be searched again.
  if (base.queries_seen == job.queries.rows && job.queries.rows < kFewestQueries) {
    return search_tiles(job);
  }
  if (job.queries.rows < kMostTried && base.code_pause > 0)
    return --base.code_pause, search_tiles(job);
  job.runner.stage(0, 0);
  const bool tries_cells =
      base.queries_seen > job.queries.rows || job.queries.rows >= kFewestQueriesForCells;
  const Codes<T>& codes =
      base.codes.get(base.plan, base.operands, base.totals, tries_cells, job.runner);
  job.runner.stage(0, 1);
  const bool mirrors =
      job.reverse || (job.extent == Extent::own_rows && (base.plan.symmetric || base.plan.mirror));
  const bool has_cells = codes.cells.size() > 0;
  if (!mirrors && !has_cells && job.queries.rows < kFewestQueriesForCells)
    return search_all(job, codes);
  // A few queries try first, since cells cannot fall back on the tiles midway, and since those
  // might get half of the pairs cheaply, as mirror images.
  Search<T> forward = job;
  forward.reverse = nullptr;
  const Index tried = std::min(
      has_cells || !mirrors ? ceil_div(job.queries.rows, 128) : job.queries.rows, kMostTried);
  const double cycles = has_cells ? cycles_of_trial(CellScanner<T>(forward, codes), tried)
                                  : cycles_of_trial(RunScanner<T>(forward, codes), tried);
  const bool halves = mirrors || job.extent == Extent::upper_triangle;
  const bool pays = (halves ? 1.6 : 1.2) * cycles < costs_of(job).tiles(tried, base.rows);
  base.code_pause = has_cells && !pays ? 32 : 0;
  if (tried == job.queries.rows && !job.reverse) return;
  if (pays) return search_all(forward, codes, tried);
  RestSink<T> sink(job.sink, job.queries.rows);
  for (Index row = 0; row < tried; ++row) sink.shield(row);
  search_tiles<T>(
      {base, job.queries, job.totals, job.extent, sink, job.runner, job.reverse, false});
}

template void search_codes(const Search<float>&);
template void search_codes(const Search<double>&);

}  // namespace rs
