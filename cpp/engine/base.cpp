#include "engine/base.hpp"

#include <algorithm>
#include <stdexcept>

namespace rs {
namespace {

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
bool packing_bits_pays(const Base<T>& base, Index queries) {
  // Transposing bits costs as much for one row as for 64.
  return (base.queries_seen += queries) > 2 * round_up(base.rows, 64) / base.rows;
}

template <class T>
void pack_bits(const Base<T>& base, Runner& runner) {
  runner.stage(0, 0);
  for (const auto& fold : base.plan.folds) {
    if (const auto* rows = std::get_if<BitRows>(&base.operands.list[fold.right])) {
      base.bit_columns[fold.right].get(*rows, runner);
    }
  }
  runner.stage(0, 1);
}

}  // namespace

template <class T>
Base<T>::Base(const Plan& base_plan, Operands<T> base_operands, Index most_queries, Runner& runner)
    : plan(base_plan),
      operands(std::move(base_operands)),
      rows(operands.rows),
      totals(row_totals(plan, operands, runner)),
      panels(operands.list.size()),
      postings(operands.sparse() ? operands.list.size() : 0),
      alone(operands.sparse() ? plan.fold_outputs() : 0, rows),
      bit_columns(operands.list.size()) {
  if (operands.sparse()) {
    for (const auto& fold : plan.folds) {
      if (!postings[fold.right]) postings[fold.right].emplace(operands.csr(fold.right), runner);
    }
    describe_sparse_rows(*this);
  } else if (most_queries == kAnyNumber) {
    pack_dense_rows(runner);
  }
}

template <class T>
void Base<T>::pack_dense_rows(Runner& runner) const {
  for (const auto& fold : plan.folds) {
    if (const auto* dense = operands.dense(fold.right)) panels[fold.right].get(*dense, runner);
  }
}

template <class T>
void search(const Base<T>& base, const Operands<T>& queries, Extent extent, Sink<T>& sink,
            Runner& runner, Sink<T>* reverse) {
  if (base.isa != active_isa()) throw std::logic_error("rows were packed for other kernels");
  if (base.rows == 0 || queries.rows == 0) return;
  std::optional<Columns<T>> totals;
  runner.stage(0, 0);
  if (extent == Extent::other_rows) totals = row_totals(base.plan, queries, runner);
  const Search<T> job{base,   queries, totals ? *totals : base.totals,       extent, sink,
                      runner, reverse, packing_bits_pays(base, queries.rows)};
  runner.stage(0, 1);
  if (queries.sparse()) {
    search_postings(job);
  } else if (reverse || !search_by_counts(job)) {
    if (job.packs_bits) pack_bits(base, runner);
    search_boxes(job, search_codes<T>);
  }
}

template struct Base<float>;
template struct Base<double>;
template void search(const Base<float>&, const Operands<float>&, Extent, Sink<float>&, Runner&,
                     Sink<float>*);
template void search(const Base<double>&, const Operands<double>&, Extent, Sink<double>&, Runner&,
                     Sink<double>*);

}  // namespace rs
