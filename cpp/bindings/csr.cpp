#include "bindings/csr.hpp"

#include <algorithm>

namespace rs::bindings {

CheckedCsr::CheckedCsr(Array<Index> row_starts, Array<std::int32_t> entry_indices,
                       py::array entry_values, Index column_count)
    : starts(std::move(row_starts)),
      indices(std::move(entry_indices)),
      values(std::move(entry_values)),
      columns(column_count) {
  const Index* start = starts.data();
  const std::int32_t* index = indices.data();
  const Index entries = indices.size();
  require(rows() >= 0 && start[0] == 0 && start[rows()] == entries && entries == values.size() &&
              std::is_sorted(start, start + starts.size()) && columns >= 0 && columns <= INT32_MAX,
          "sparse rows are damaged: their starts do not fit their entries");

  // As unsigned numbers, negative indices are too large as well.
  std::uint32_t greatest = 0;
  Index falls = 0;
  for (Index i = 0; i < entries; ++i) greatest = greater<std::uint32_t>(greatest, index[i]);
  for (Index i = 1; i < entries; ++i) falls += index[i] <= index[i - 1];
  require(entries == 0 || greatest < columns, "sparse rows are damaged: an index is out of range");
  // Only the first entry of a row may be lower than the one before it.
  for (Index row = 1; row < rows(); ++row) {
    const Index first = start[row];
    if (0 < first && first < start[row + 1]) falls -= index[first] <= index[first - 1];
  }
  ascending = falls == 0;
}

void register_csr(py::module_ module) {
  py::class_<CheckedCsr>(module, "Csr")
      .def(py::init<Array<Index>, Array<std::int32_t>, py::array, Index>(), py::arg("starts"),
           py::arg("indices"), py::arg("values"), py::arg("columns"))
      .def_readonly("starts", &CheckedCsr::starts)
      .def_readonly("indices", &CheckedCsr::indices)
      .def_readonly("values", &CheckedCsr::values)
      .def_readonly("columns", &CheckedCsr::columns)
      .def_readonly("ascending", &CheckedCsr::ascending);
}

}  // namespace rs::bindings
