// Paths through sparse relations: products, transitivity, and the best paths from single objects.
//
// A step is one pair of entries a[i, k] and b[k, j]. The entries of a row may be in any order.
#pragma once

#include <algorithm>
#include <atomic>
#include <numeric>
#include <queue>
#include <vector>

#include "base/parallel.hpp"
#include "kernels/relations/relations.hpp"

namespace rs::relations {

// Calls body(T), with T the t-norm as a function that rounds as the dense kernels do.
template <class T, class Body>
void with_tnorm(TNorm norm, const Body& body) {
  if constexpr (std::is_floating_point_v<T>) {
    if (norm == TNorm::product) return body([](T x, T y) { return x * y; });
    if (norm == TNorm::lukasiewicz) return body([](T x, T y) { return greater<T>(x + y - 1, 0); });
  }
  body([](T x, T y) { return lesser(x, y); });
}

// Gives the columns of one row of a product consecutive slots, in the order in which they are met.
// Marks only grow, so those of earlier rows need no clearing.
struct Slots {
  std::uint32_t* marks = nullptr;
  std::uint32_t first = 1, end = 1;

  void start_row(Index columns) {
    if (end > UINT32_MAX - columns) std::fill_n(marks, columns, 0), end = 1;
    first = end;
  }
  // Without a branch, since in a clustered graph nothing tells whether a column is new.
  RS_INLINE std::uint32_t of(std::int32_t column) {
    const std::uint32_t mark = marks[column], is_new = mark < first;
    const std::uint32_t slot = marks[column] = greater(mark, end & -is_new);
    end += is_new;
    return slot - first;
  }
};

// Gustavson's algorithm: a row of the product gathers the rows of b that the row of a names.
template <class T>
class SparseProduct {
 public:
  SparseProduct(Runner& runner, Csr<T> a, Csr<T> b)
      : a_(a), b_(b), entries_(a.starts[a.rows]), steps_before_(a.rows + 1) {
    const double links = 1.0 * entries_ / greater<Index>(a.rows, 1);
    runner.stage(0, 0);
    runner.parallel_ranges(a.rows, 2 + links, [&](Index i, Index end) {
      for (; i < end; ++i) {
        Index steps = 0;
        for (Index e = a.starts[i]; e < a.starts[i + 1]; ++e) {
          steps += b.starts[a.indices[e] + 1] - b.starts[a.indices[e]];
        }
        steps_before_[i + 1] = steps;
      }
    });
    std::partial_sum(steps_before_.begin(), steps_before_.end(), steps_before_.begin());
  }

  Index steps() const { return steps_before_.back(); }

  // About how many entries the product has, from the rows that take evenly spaced steps.
  double estimate(Runner& runner) const {
    constexpr Index kSamples = 128;
    std::vector<std::uint32_t> marks(b_.columns);
    Slots slots{marks.data()};
    double entries_per_step = 0;
    for (Index sample = 0; sample < kSamples && steps() > 0; ++sample) {
      runner.checkpoint();
      const Index i = row_of_step(steps() / kSamples * sample);
      entries_per_step += 1.0 * count_row(i, slots) / (steps_before_[i + 1] - steps_before_[i]);
    }
    return entries_per_step / kSamples * steps();
  }

  // Writes where each row of the product starts, and where the last one ends.
  void count(Runner& runner, Index* starts) const {
    runner.stage(0, 0.3);
    starts[0] = 0;
    each_row<std::uint32_t>(runner, [&](Index i, std::uint32_t* marks, Slots& slots) {
      slots.marks = marks;
      starts[i + 1] = count_row(i, slots);
    });
    std::partial_sum(starts, starts + a_.rows + 1, starts);
  }

  // No value may be negative.
  void fill(Runner& runner, TNorm norm, const Index* starts, std::int32_t* indices,
            T* values) const {
    runner.stage(0.3, 1);
    with_tnorm<T>(norm, [&](auto link) {
      each_row<std::uint32_t>(runner, [&](Index i, std::uint32_t* marks, Slots& slots) {
        slots.marks = marks;
        if (starts[i + 1] - starts[i] == steps_before_[i + 1] - steps_before_[i]) {
          copy_row(i, link, indices + starts[i], values + starts[i]);
        } else {
          std::fill(values + starts[i], values + starts[i + 1], T{0});
          merge_row(i, link, slots, indices + starts[i], values + starts[i]);
        }
      });
    });
  }

  // For b = a: the first row in which the product exceeds a by more than `slack`, or else `rows`.
  Index first_raised_row(Runner& runner, TNorm norm, T slack) const {
    std::atomic<Index> first{a_.rows};
    runner.stage(0, 1);
    with_tnorm<T>(norm, [&](auto link) {
      each_row<T>(runner, [&](Index i, T* row, Slots&) {
        if (i > first.load(std::memory_order_relaxed)) return;
        for (Index e = a_.starts[i]; e < a_.starts[i + 1]; ++e) row[a_.indices[e]] = a_.values[e];
        bool raised = false;
        each_step<true>(i,
                        [&](std::int32_t j, T x, T y) { raised |= link(x, y) - slack > row[j]; });
        for (Index e = a_.starts[i]; e < a_.starts[i + 1]; ++e) row[a_.indices[e]] = 0;
        for (Index seen = first; raised && i < seen;) first.compare_exchange_weak(seen, i);
      });
    });
    return first;
  }

 private:
  // Long stretches of rows keep the threads off one another's fresh pages.
  static constexpr Index kTasksPerWorker = 16, kStepsPerCheck = 1 << 20;
  // How many entries of a ahead the rows of b are fetched.
  static constexpr Index kAhead = 8;

  Index row_of_step(Index step) const {
    const auto after = std::upper_bound(steps_before_.begin(), steps_before_.end(), step);
    return after - steps_before_.begin() - 1;
  }

  [[gnu::noinline]] Index count_row(Index i, Slots& kept) const {
    Slots slots = kept;
    slots.start_row(b_.columns);
    // Every mark of this row is its first, so no store waits for a load.
    each_step<false>(i, [&](std::int32_t j, T, T) {
      slots.end += slots.marks[j] < slots.first;
      slots.marks[j] = slots.first;
    });
    kept = slots;
    return slots.end - slots.first;
  }

  // For a row in which no two steps end in one column, as is usual in a large graph.
  template <class Link>
  [[gnu::noinline]] void copy_row(Index i, Link link, std::int32_t* __restrict columns,
                                  T* __restrict values) const {
    each_step<true>(i, [&](std::int32_t j, T x, T y) { *columns++ = j, *values++ = link(x, y); });
  }

  template <class Link>
  [[gnu::noinline]] void merge_row(Index i, Link link, Slots& kept, std::int32_t* columns,
                                   T* values) const {
    // A copy, which the stores cannot alias, stays in registers.
    Slots slots = kept;
    slots.start_row(b_.columns);
    each_step<true>(i, [&](std::int32_t j, T x, T y) {
      const std::uint32_t slot = slots.of(j);
      columns[slot] = j;
      values[slot] = greater(link(x, y), values[slot]);
    });
    kept = slots;
  }

  // Calls visit(j, a[i, k], b[k, j]) for each step of row i.
  template <bool UsesValues, class Visit>
  RS_INLINE void each_step(Index i, const Visit& visit) const {
    const Csr<T> b = b_;
    for (Index e = a_.starts[i]; e < a_.starts[i + 1]; ++e) {
      if (e + 2 * kAhead < entries_) {
        __builtin_prefetch(b.starts + a_.indices[e + 2 * kAhead]);
        const Index* const soon = b.starts + a_.indices[e + kAhead];
        __builtin_prefetch(b.indices + soon[0]);
        __builtin_prefetch(b.indices + soon[1]);
        if constexpr (UsesValues) {
          __builtin_prefetch(b.values + soon[0]);
          __builtin_prefetch(b.values + ((soon[0] + soon[1]) >> 1));
          __builtin_prefetch(b.values + soon[1]);
        }
      }
      const T x = a_.values[e];
      for (Index f = b.starts[a_.indices[e]], stop = b.starts[a_.indices[e] + 1]; f < stop; ++f) {
        visit(b.indices[f], x, b.values[f]);
      }
    }
  }

  // Calls body(i, cells, slots) for each row. A worker's cells, one a column, start as zeros.
  template <class Cell, class Body>
  void each_row(Runner& runner, const Body& body) const {
    struct alignas(64) Scratch {
      std::vector<Cell> cells;
      Slots slots{};
    };
    const double nanoseconds = 2.0 * steps();
    // A worker must have more to do than to clear its cells.
    const Index most = 1 + steps() / (1 + b_.columns / 4);
    const Index tasks = lesser(most, kTasksPerWorker * runner.workers(most, nanoseconds));
    std::vector<Scratch> scratches(runner.workers(tasks, nanoseconds));
    const auto first_row = [&](Index task) {
      return task == 0 ? 0 : task == tasks ? a_.rows : row_of_step(steps() / tasks * task);
    };
    runner.parallel_for(tasks, nanoseconds, [&](Index task, int worker) {
      Scratch& own = scratches[worker];
      own.cells.resize(b_.columns);
      for (Index i = first_row(task), end = first_row(task + 1); i < end; ++i) {
        if (steps_before_[i] / kStepsPerCheck != steps_before_[i + 1] / kStepsPerCheck) {
          runner.checkpoint();
        }
        body(i, own.cells.data(), own.slots);
      }
    });
  }

  Csr<T> a_, b_;
  Index entries_;
  std::vector<Index> steps_before_;
};

// The row `source` of the closure, with -inf where no path leads. No t-norm strengthens a path, so
// Dijkstra's algorithm applies.
template <class T, class Link>
void find_best_paths(Runner& runner, Csr<T> s, Link link, Index source, T* best) {
  std::fill_n(best, s.rows, kLowest<T>);
  std::vector<bool> settled(s.rows);
  std::priority_queue<std::pair<T, std::int32_t>> frontier;
  for (Index e = s.starts[source]; e < s.starts[source + 1]; ++e) {
    frontier.emplace(best[s.indices[e]] = s.values[e], s.indices[e]);
  }
  // Objects reached at no loss need no heap. Past a bottleneck, that is most of them.
  std::vector<std::int32_t> level;
  for (Index visits = 0; !frontier.empty();) {
    const T strength = frontier.top().first;
    level.assign(1, frontier.top().second);
    frontier.pop();
    for (std::size_t next = 0; next < level.size(); ++next) {
      if (next + 4 < level.size()) {
        const Index soon = s.starts[level[next + 4]];
        __builtin_prefetch(s.indices + soon);
        __builtin_prefetch(s.values + soon);
        __builtin_prefetch(s.values + s.starts[level[next + 4] + 1]);
      }
      const std::int32_t k = level[next];
      if (settled[k]) continue;
      settled[k] = true;
      if (++visits % 256 == 0) runner.checkpoint();
      for (Index e = s.starts[k]; e < s.starts[k + 1]; ++e) {
        const std::int32_t j = s.indices[e];
        const T through = lesser(link(strength, s.values[e]), strength);
        if (!(through > best[j])) continue;
        best[j] = through;
        __builtin_prefetch(s.starts + j);
        through == strength ? level.push_back(j) : frontier.push({through, j});
      }
    }
  }
}

template <class T>
void best_paths(Runner& runner, Csr<T> s, TNorm norm, const Index* sources, Matrix<T> out) {
  const double nanoseconds = out.rows * (50.0 * s.rows + 3.0 * s.starts[s.rows]);
  with_tnorm<T>(norm, [&](auto link) {
    runner.parallel_for(out.rows, nanoseconds, [&](Index row, int) {
      find_best_paths(runner, s, link, sources[row], out[row]);
    });
  });
}

}  // namespace rs::relations
