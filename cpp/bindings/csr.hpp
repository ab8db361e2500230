// Sparse rows as they cross from Python: checked once, when made or unpickled, and then trusted.
#pragma once

#include "bindings/support.hpp"

namespace rs::bindings {

// Python knows it as Csr; see _inputs/sparse.py.
struct CheckedCsr {
  CheckedCsr(Array<Index> row_starts, Array<std::int32_t> entry_indices, py::array entry_values,
             Index column_count);

  Index rows() const { return starts.size() - 1; }

  // For kernels that need no order within a row.
  template <class T>
  Csr<T> unordered_view() const {
    require(Array<T>::check_(values), "expected sparse values of another type");
    return {starts.data(), indices.data(), static_cast<const T*>(values.data()), rows(), columns};
  }

  template <class T>
  Csr<T> view() const {
    require(ascending, "sparse rows are damaged: their indices do not ascend");
    return unordered_view<T>();
  }

  Array<Index> starts;
  Array<std::int32_t> indices;
  py::array values;
  Index columns;
  bool ascending;  // Within every row, strictly.
};

void register_csr(py::module_ module);

}  // namespace rs::bindings
