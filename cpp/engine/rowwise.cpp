#include "engine/rowwise.hpp"

#include <algorithm>

#include "engine/evaluator.hpp"
#include "engine/moments.hpp"
#include "engine/narrow.hpp"
#include "kernels/engine/sparse.hpp"

namespace rs {
namespace {

enum class Order { as_tiles, fastest };

// Writes the calls' outputs for rows [first, first + count) to out[output, ...] from `offset` on.
template <class T>
void fold_rows(const std::vector<FoldCall>& calls, const Operands<T>& a, const Operands<T>& b,
               Index first, Index count, Order order, const Columns<T>& out, int output,
               Index offset) {
  Scratch<T> widened[2];
  for (const FoldCall& call : calls) {
    const auto& [spec, left, right, squares, owner] = call;
    T* to[kMostOutputs];
    for (int o = 0; o < spec.outputs(); ++o) to[o] = out[output++] + offset;
    if (a.sparse()) {
      const auto merge = sparse_kernels().of<T>().merge;
      for (Index i = 0; i < count; ++i) {
        T sums[kMostOutputs];
        merge(spec, row_of(a.csr(left), first + i), row_of(b.csr(right), first + i), sums);
        for (int o = 0; o < spec.outputs(); ++o) to[o][i] = sums[o];
      }
    } else if (const auto fold = byte_fold(call, a, b)) {
      narrow_kernels().of<T>().rowwise(*fold, a.narrow(left)->band(first, count),
                                       b.narrow(right)->band(first, count), to[0]);
    } else if (a.numbers(left)) {
      const auto& kernels = fold_kernels().of<T>();
      (order == Order::as_tiles ? kernels.totals : kernels.rowwise)(
          spec, floats_of(a, left, first, count, widened[0]),
          floats_of(b, right, first, count, widened[1]), to);
    } else {
      bit_kernels().of<T>().rowwise(a.bits(left).band(first, count),
                                    b.bits(right).band(first, count), to[0]);
    }
  }
}

template <class T>
double nanoseconds_per_row(const std::vector<FoldCall>& calls, const Operands<T>& rows) {
  double cost = 1;
  for (const auto& call : calls) {
    if (rows.sparse()) {
      cost += 5 + 2.0 * rows.csr(call.left).starts[rows.rows] / std::max<Index>(rows.rows, 1);
    } else {
      const Index each = rows.numbers(call.left) ? sizeof(T) * (1 + call.spec.traits.cost / 8) : 1;
      cost += 0.03 * rows.columns(call.left) * each;
    }
  }
  return cost;
}

// Runs short enough for their rows to stay in cache from one fold to the next.
Index run_length(double nanoseconds_each) {
  return std::clamp(round_up(static_cast<Index>(10e3 / nanoseconds_each), 16), Index{16}, kRun);
}

}  // namespace

template <class T>
Columns<T> row_totals(const Plan& plan, const Operands<T>& rows, Runner& runner) {
  Columns<T> totals(plan.total_outputs(), rows.rows);
  if (plan.totals.empty()) return totals;
  const double cost = nanoseconds_per_row(plan.totals, rows);
  const Index run = run_length(cost);
  runner.parallel_ranges(ceil_div(rows.rows, run), run * cost, [&](Index begin, Index end) {
    for (Index first = begin * run; first < end * run; first += run) {
      fold_rows(plan.totals, rows, rows, first, std::min(run, rows.rows - first), Order::as_tiles,
                totals, 0, first);
    }
  });
  return totals;
}

template <class T>
void score_paired_run(const Plan& plan, const Operands<T>& x, const Operands<T>& y, Index first,
                      Index count, T* out) {
  const Columns<T> leaves(plan.program.leaves, count);
  const int x_totals = plan.fold_outputs(), y_totals = x_totals + plan.total_outputs();
  fold_rows(plan.folds, x, y, first, count, Order::fastest, leaves, 0, 0);
  fold_rows(plan.totals, x, x, first, count, Order::fastest, leaves, x_totals, 0);
  fold_rows(plan.totals, y, y, first, count, Order::fastest, leaves, y_totals, 0);
  mend_moments(
      plan, x, y, count, [&](int leaf) { return leaves[leaf]; },
      [&](Index i) { return std::pair(first + i, first + i); });
  Evaluator<T> formula(plan.program, count);
  for (int leaf = 0; leaf < plan.program.leaves; ++leaf) formula.vary(leaf, leaves[leaf]);
  if (const Failure failure = formula.run(count, out + first); failure.position >= 0) {
    throw OutOfRange{first + failure.position, first + failure.position, failure};
  }
}

template <class T>
void score_paired(const Plan& plan, const Operands<T>& x, const Operands<T>& y, T* out,
                  Runner& runner, const std::function<void(Index, Index)>& before_run) {
  const double cost = 2 * nanoseconds_per_row(plan.folds, x);
  const Index run = run_length(cost);
  runner.parallel_ranges(ceil_div(x.rows, run), run * cost, [&](Index begin, Index end) {
    for (Index first = begin * run; first < end * run; first += run) {
      const Index count = std::min(run, x.rows - first);
      if (before_run) before_run(first, count);
      score_paired_run(plan, x, y, first, count, out);
    }
  });
}

#define RS_INSTANTIATE(T)                                                                      \
  template Columns<T> row_totals(const Plan&, const Operands<T>&, Runner&);                    \
  template void score_paired_run(const Plan&, const Operands<T>&, const Operands<T>&, Index,   \
                                 Index, T*);                                                   \
  template void score_paired(const Plan&, const Operands<T>&, const Operands<T>&, T*, Runner&, \
                             const std::function<void(Index, Index)>&);
RS_INSTANTIATE(float)
RS_INSTANTIATE(double)

}  // namespace rs
