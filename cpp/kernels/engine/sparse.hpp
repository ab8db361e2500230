// Folds of sparse rows, which visit only the features that two rows share.
#pragma once

#include "base/isa.hpp"
#include "kernels/engine/folds.hpp"

namespace rs {

template <class T>
struct SparseRow {
  const std::int32_t* indices;
  const T* values;
  Index size;
};

template <class T>
RS_INLINE SparseRow<T> row_of(const Csr<T>& rows, Index i) {
  const Index start = rows.starts[i];
  return {rows.indices + start, rows.values + start, rows.starts[i + 1] - start};
}

// One feature of a query: its value, and the base rows that have the feature, with theirs,
// which are null if every one is 1.
template <class T>
struct Posting {
  T value;
  SparseRow<T> rows;
};

template <class T>
struct SparseKernelsOf {
  // The fold of two rows, feature by feature, into out[output].
  void (*merge)(FoldSpec, SparseRow<T> a, SparseRow<T> b, T* out);
  // Adds to shared[output][row] what the shared features give: the fold itself if it is
  // shared_only, and otherwise what they take away from the two rows' folds with an empty row.
  void (*scatter)(FoldSpec, const Posting<T>* postings, const std::int32_t* features, Index count,
                  T* const* shared);
  // Turns those amounts into the fold, given x_alone[output] and y_alone[output][i], the folds with
  // an empty row. Lists the positions at which that cancels, to be merged instead.
  Index (*complete)(FoldSpec, const T* x_alone, const T* const* y_alone, T* const* shared,
                    Index count, std::int32_t* cancelled);
};

using SparseKernels = FloatKernels<SparseKernelsOf>;

RS_KERNEL_TABLE(SparseKernels, sparse_kernels)

}  // namespace rs
