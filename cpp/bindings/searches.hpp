// Searches into new or given NumPy arrays.
#pragma once

#include "base/matrix_sink.hpp"
#include "base/top_k.hpp"
#include "bindings/support.hpp"
#include "engine/base.hpp"

namespace rs::bindings {

// `start(work)` calls work(runner), with or without the GIL.
template <class T, class Start>
void fill_matrix(const Base<T>& base, const Operands<T>& queries, Extent extent, Array<T>& out,
                 const Start& start) {
  const auto scores = mutable_view(out);
  require(scores.rows == queries.rows && scores.columns == base.rows, "out has the wrong shape");
  MatrixSink<T> sink(scores);
  start([&](Runner& runner) { search(base, queries, extent, sink, runner); });
}

// A sink for each row's k best of `choices`, with the arrays that it fills.
template <class T>
struct Best {
  Best(const Plan& plan, Index rows, Index choices, Index k, bool own)
      : indices({rows, greater<Index>(0, lesser(k, choices - own))}),
        scores({rows, Index{indices.shape(1)}}),
        sink(mutable_view(scores), mutable_view(indices), plan.lower_is_better, own) {}

  py::tuple arrays() const { return py::make_tuple(indices, scores); }

  Array<Index> indices;
  Array<T> scores;
  TopK<T> sink;
};

template <class T, class Start>
py::tuple find_nearest(const Base<T>& base, const Operands<T>& queries, Extent extent, Index k,
                       const Start& start) {
  Best<T> best(base.plan, queries.rows, base.rows, k, extent == Extent::own_rows);
  start([&](Runner& runner) {
    search(base, queries, extent, best.sink, runner);
    runner.stage(1, 1);
    best.sink.finish(runner);
  });
  return best.arrays();
}

}  // namespace rs::bindings
