// What the search strategies share: cutting a search into tasks, and scoring a run of pairs.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "engine/base.hpp"
#include "engine/evaluator.hpp"
#include "engine/moments.hpp"

namespace rs {

// Queries [row, row + height) against base rows [first, end).
struct Patch {
  Index row, height, first, end;
};

// Bands of `height` queries, cut across at multiples of `width` until every thread has work.
struct Grid {
  Index height, width;
  double nanoseconds_per_pair;
  // Each band starts at the diagonal.
  bool triangle;
  Index tasks_per_worker = 16;
};

// Each thread makes one Worker, by make(), and calls it with each of its patches.
template <class T, class Make>
void for_each_patch(const Search<T>& job, Grid grid, const Make& make) {
  const Index rows = job.queries.rows, columns = job.base.rows;
  const Index bands = ceil_div(rows, grid.height), tiles = ceil_div(columns, grid.width);
  const double cost = grid.nanoseconds_per_pair * rows * columns;
  const int threads = job.runner.workers(bands * tiles, cost);
  const Index wanted = threads == 1 ? 1 : ceil_div(grid.tasks_per_worker * threads, bands);
  const Index span = ceil_div(tiles, wanted) * grid.width, cuts = ceil_div(columns, span);
  std::vector<std::optional<decltype(make())>> workers(threads);
  // Band by band within a cut, so that threads seldom meet in one row of the sink.
  job.runner.parallel_for(bands * cuts, threads == 1 ? 0 : cost, [&](Index task, int thread) {
    const Index row = task % bands * grid.height, first = task / bands * span;
    const Index diagonal = grid.triangle ? row / grid.width * grid.width : 0;
    const Patch patch{row, std::min(grid.height, rows - row), std::max(first, diagonal),
                      std::min(first + span, columns)};
    if (patch.first >= patch.end) return;
    if (!workers[thread]) workers[thread].emplace(make());
    (*workers[thread])(patch);
  });
}

// A worker that scores every pair of its patches by tiles, without mirror images.
template <class T>
std::function<void(Patch)> tile_scanner(const Search<T>& job);

// Folds the queries `x` from `row` on with `count` packed rows, whose totals are those from
// `first`.
template <class T>
void fold_packed(const Search<T>& job, const FoldCall& call, Matrix<const T> x, Index row,
                 const T* panels, const Columns<T>& totals, Index first, Index count, T* const* out,
                 Index out_stride) {
  const auto& kernels = fold_kernels().of<T>();
  if (call.squares < 0) return kernels.tile(call.spec, x, panels, count, out, out_stride);
  kernels.vector_parts(x, job.totals[call.squares] + row, panels, totals[call.squares] + first,
                       count, out, out_stride);
}

// Runs a program for one query against a run of base rows, whose folds the caller has given.
template <class T>
class Scorer {
 public:
  Scorer(const Search<T>& job, const Program& program, Index longest_run = kRun)
      : job_(job),
        longest_run_(std::min(longest_run, job.base.rows)),
        formula_(program, longest_run_),
        x_totals_(job.base.plan.fold_outputs()),
        totals_(job.base.plan.total_outputs()),
        destination_(job.sink.destination()),
        scratch_(totals_ + 1, longest_run_) {}

  void set_fold(int output, const T* values) { formula_.vary(output, values); }

  void score(Index row, Index first, Index count, T* out) {
    for (int t = 0; t < totals_; ++t) vary_total(t, job_.base.totals[t] + first);
    mend(count, [&](Index i) { return std::pair(row, first + i); });
    if (const Failure failure = run(row, count, out); failure.position >= 0) {
      throw OutOfRange{row, first + failure.position, failure};
    }
  }

  // Scores into the sink's own matrix if it has one, or else into `spare`. Returns where.
  const T* send(Index row, Index first, Index count, T* spare) {
    T* const out = destination_.data ? destination_[row] + first : spare;
    score(row, first, count, out);
    if (!destination_.data) job_.sink.take(row, first, out, count);
    return out;
  }
  void send(Index row, Index first, Index count) { send(row, first, count, spare()); }

  void send_listed(Index row, const std::int32_t* columns, Index count) {
    send_listed(row, columns, count, [&](int t) {
      for (Index i = 0; i < count; ++i) scratch_[t][i] = job_.base.totals[t][columns[i]];
      return scratch_[t];
    });
  }

  // totals_of(t) gives that total of each listed row.
  template <class Totals>
  void send_listed(Index row, const std::int32_t* columns, Index count, Totals totals_of) {
    for (int t = 0; t < totals_; ++t) vary_total(t, totals_of(t));
    mend(count, [&](Index i) { return std::pair<Index, Index>(row, columns[i]); });
    if (const Failure failure = run(row, count, spare()); failure.position >= 0) {
      throw OutOfRange{row, columns[failure.position], failure};
    }
    job_.sink.take_listed(row, columns, spare(), count);
  }

  // The key of an imagined base row whose totals are all zero; infinite if the formula fails.
  T key_with_empty_row(Index row) {
    for (int t = 0; t < totals_; ++t) formula_.fix(x_totals_ + totals_ + t, 0);
    if (run(row, 1, spare()).position >= 0) return Interval<T>::kInfinity;
    return *spare() == *spare() ? job_.sink.sign * *spare() : -Interval<T>::kInfinity;
  }

  T* spare() const { return scratch_[totals_]; }

 private:
  void vary_total(int t, const T* values) { formula_.vary(x_totals_ + totals_ + t, values); }

  template <class Pair>
  void mend(Index count, Pair pair) {
    const auto leaf = [&](int output) { return formula_.values(output); };
    mend_moments(job_.base.plan, job_.queries, job_.base.operands, count, leaf, pair);
  }

  Failure run(Index row, Index count, T* out) {
    for (int t = 0; t < totals_; ++t) formula_.fix(x_totals_ + t, job_.totals[t][row]);
    return formula_.run(count, out);
  }

  const Search<T>& job_;
  Index longest_run_;
  Evaluator<T> formula_;
  int x_totals_, totals_;
  Matrix<T> destination_;
  Columns<T> scratch_;
};

}  // namespace rs
