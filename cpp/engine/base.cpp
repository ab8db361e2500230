#include "engine/base.hpp"

#include <algorithm>
#include <stdexcept>

namespace rs {
namespace {

template <class T>
bool packing_pays(const Operands<T>& rows, const FoldCall& fold, Index queries) {
  if (rows.sparse()) return true;
  if (rows.dense(fold.right)) return queries > 1 || fold.squares >= 0;
  // Transposing bits costs as much for one row as for 64.
  return queries * rows.rows > 2 * round_up(rows.rows, 64);
}

template <class T>
void pack(Base<T>& base, int operand, Runner& runner) {
  auto& packed = base.packed[operand];
  if (packed.index() != 0) return;
  if (base.operands.sparse()) {
    packed.template emplace<Postings<T>>(base.operands.csr(operand), runner);
  } else if (const auto* dense = base.operands.dense(operand)) {
    packed.template emplace<Panels<T>>(dense->rows, dense->columns)
        .fill(runner, [&](Index first, Matrix<T> panel) {
          array_kernels().of<T>().transpose(dense->band(first, panel.columns), panel.data,
                                            panel.stride);
        });
  } else {
    packed.template emplace<BitColumns>(base.operands.bits(operand), runner);
  }
}

template <class T>
void describe_sparse_rows(Base<T>& base) {
  const Plan& plan = base.plan;
  const auto merge = sparse_kernels().of<T>().merge;
  base.alone_ranges.resize(plan.fold_outputs());
  base.total_ranges.resize(plan.total_outputs());
  for (Index row = 0; row < base.rows; ++row) {
    const bool empty = std::ranges::all_of(base.operands.list, [&](const auto& operand) {
      return row_of(std::get<Csr<T>>(operand), row).size == 0;
    });
    base.has_empty_rows |= empty;
    int output = 0;
    for (const auto& [spec, left, right, squares, owner] : plan.folds) {
      T sums[kMostOutputs]{};
      if (!spec.shared_only()) merge(spec, {}, row_of(base.operands.csr(right), row), sums);
      for (int o = 0; o < spec.outputs(); ++o, ++output) {
        base.alone[output][row] = sums[o];
        if (!empty) base.alone_ranges[output].include(sums[o]);
      }
    }
    for (std::size_t t = 0; t < base.total_ranges.size() && !empty; ++t) {
      base.total_ranges[t].include(base.totals[t][row]);
    }
  }
}

template <class T>
void list_distinct_sizes(Base<T>& base) {
  const Plan& plan = base.plan;
  if (base.packed.size() != 1 || !std::holds_alternative<BitColumns>(base.packed[0]) ||
      plan.folds.size() != 1 || plan.totals.size() != 1 || base.rows < 4 * kBitBlock) {
    return;
  }
  std::vector<bool> occurs(base.operands.bits(0).columns * 8 + 1);
  for (Index row = 0; row < base.rows; ++row)
    occurs[static_cast<Index>(base.totals[0][row])] = true;
  for (std::size_t size = 0; size < occurs.size(); ++size) {
    if (occurs[size]) base.distinct_sizes.push_back(static_cast<T>(size));
  }
}

}  // namespace

template <class T>
Base<T>::Base(const Plan& base_plan, Operands<T> base_operands, Index most_queries, Runner& runner)
    : plan(base_plan),
      operands(std::move(base_operands)),
      rows(operands.rows),
      totals(row_totals(plan, operands, runner)),
      packed(operands.list.size()),
      alone(operands.sparse() ? plan.fold_outputs() : 0, rows) {
  for (const auto& fold : plan.folds) {
    if (packing_pays(operands, fold, most_queries)) pack(*this, fold.right, runner);
  }
  operands.sparse() ? describe_sparse_rows(*this) : list_distinct_sizes(*this);
}

template <class T>
void search(const Base<T>& base, const Operands<T>& queries, Extent extent, Sink<T>& sink,
            Runner& runner, Sink<T>* reverse) {
  if (base.isa != active_isa()) throw std::logic_error("rows were packed for other kernels");
  if (base.rows == 0 || queries.rows == 0) return;
  std::optional<Columns<T>> totals;
  runner.stage(0, 0);
  if (extent == Extent::other_rows) totals = row_totals(base.plan, queries, runner);
  const Search<T> job{base, queries, totals ? *totals : base.totals, extent, sink, runner, reverse};
  runner.stage(0, 1);
  if (queries.sparse()) {
    search_postings(job);
  } else if (reverse || !search_by_counts(job)) {
    search_tiles(job);
  }
}

template struct Base<float>;
template struct Base<double>;
template void search(const Base<float>&, const Operands<float>&, Extent, Sink<float>&, Runner&,
                     Sink<float>*);
template void search(const Base<double>&, const Operands<double>&, Extent, Sink<double>&, Runner&,
                     Sink<double>*);

}  // namespace rs
