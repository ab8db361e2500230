// The best matches of a search, in new NumPy arrays.
#pragma once

#include "base/top_k.hpp"
#include "bindings/support.hpp"
#include "engine/base.hpp"

namespace rs::bindings {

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

}  // namespace rs::bindings
