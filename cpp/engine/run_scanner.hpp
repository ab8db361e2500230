// Scans codes in the order of the rows, and leaves to the tiles each run on which that is slower.
#pragma once

#include "engine/coded_queries.hpp"

namespace rs {

template <class T>
class RunScanner {
 public:
  static constexpr Index kBand = 96;

  RunScanner(const Search<T>& job, const Codes<T>& codes)
      : queries(job, codes, std::min(kBand, job.queries.rows), run_length(codes)),
        costs_(queries.costs),
        run_(run_length(codes)),
        scan_(tile_scanner(job)) {}

  // So many rows' codes stay in the second cache.
  static Index run_length(const Codes<T>& codes) {
    return std::clamp<Index>((1 << 15) / codes.words / 64 * 64, 64, kLongestCodeRun);
  }

  void operator()(Patch patch) {
    queries.start(patch.row, patch.height);
    // Each try in vain triples the runs that are left to the tiles before the next.
    for (Index first = patch.first, pause = 1; first < patch.end;) {
      queries.job.runner.checkpoint();
      const Index tried = std::min(first + run_, patch.end);
      const bool paid = filter({patch.row, patch.height, first, tried});
      first = paid ? tried : std::min(tried + pause * run_, patch.end);
      if (!paid) scan({patch.row, patch.height, tried, first});
      pause = paid ? ceil_div(pause, 3) : 3 * pause;
    }
    for (Index i = 0; i < patch.height; ++i) queries.settle(i);
  }

  CodedQueries<T> queries;

 private:
  void scan(Patch patch) {
    if (patch.first == patch.end) return;
    scan_(patch);
    queries.cycles += costs_.tiles(patch.height, patch.end - patch.first);
    for (Index i = 0; i < patch.height; ++i) queries.renew(patch.row - queries.first + i);
  }

  // Deals with one run of base rows, and returns whether codes are worth trying on the next.
  bool filter(Patch run) {
    Index barred = 0;
    while (barred < run.height &&
           queries.job.sink.bar(queries.first + barred) == -Interval<T>::kInfinity)
      ++barred;
    if (barred == run.height) return scan(run), true;
    const Index count = run.end - run.first;
    const double before = queries.cycles;
    for (Index i = 0; i < run.height; i += kCodeStrip) {
      if (queries.cycles - before > costs_.tiles(i + kCodeStrip / 2, count)) {
        return scan({queries.first + i, run.height - i, run.first, run.end}), false;
      }
      filter_strip(i, std::min(kCodeStrip, run.height - i), run.first, count);
    }
    return queries.cycles - before < costs_.tiles(run.height, count);
  }

  void filter_strip(Index top, Index height, Index first, Index count) {
    float reaches[kCodeStrip];
    Index waiting[kCodeStrip];
    for (Index i = 0; i < height; ++i) {
      reaches[i] = queries.reach(top + i);
      waiting[i] = queries.sizes[top + i];
    }
    code_kernels().select(queries.codes.gap, queries.coded(top, height, reaches),
                          queries.codes.packed(first, count), first,
                          queries.lists.band(top, height), &queries.sizes[top]);
    queries.cycles += costs_.scan * height * count;

    const double alone = costs_.tiles(1, count);
    const auto cost = [&](Index i) {
      return (queries.sizes[top + i] - waiting[i]) * queries.per_candidate;
    };
    double total = 0;
    for (Index i = 0; i < height; ++i) total += std::min(cost(i), alone);
    if (total > costs_.tiles(height, count)) {
      std::copy_n(waiting, height, &queries.sizes[top]);
      return scan({queries.first + top, height, first, first + count});
    }
    for (Index i = 0; i < height; ++i) {
      if (cost(i) > alone) {
        queries.sizes[top + i] = waiting[i];
        scan({queries.first + top + i, 1, first, first + count});
        continue;
      }
      queries.charge(top + i, cost(i));
      if (queries.sizes[top + i] >= queries.kBatch) queries.settle(top + i);
    }
  }

  const CodeCosts costs_;
  const Index run_;
  std::function<void(Patch)> scan_;
};

}  // namespace rs
