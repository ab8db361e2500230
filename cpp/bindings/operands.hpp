// The engine's operands, borrowed from Python.
#pragma once

#include <algorithm>

#include "bindings/support.hpp"
#include "engine/plan.hpp"

namespace rs::bindings {

// The caller keeps `object` alive, so it must not be converted.
template <class T>
Array<T> borrowed(py::handle object) {
  require(Array<T>::check_(object), "expected a contiguous array of another type");
  return py::reinterpret_borrow<Array<T>>(object);
}

// From (starts, indices, values, columns).
template <class T>
Csr<T> sparse_operand(const py::tuple& parts) {
  const auto starts = borrowed<Index>(parts[0]);
  const auto indices = borrowed<std::int32_t>(parts[1]);
  const auto values = borrowed<T>(parts[2]);
  const Csr<T> rows{starts.data(), indices.data(), values.data(), starts.size() - 1,
                    parts[3].cast<Index>()};
  require(rows.rows >= 0 && rows.starts[0] == 0 && rows.starts[rows.rows] == indices.size() &&
              indices.size() == values.size(),
          "sparse rows are damaged");
  return rows;
}

template <class T>
Operands<T> operands(const py::list& list, Index rows) {
  Operands<T> result{rows, {}};
  result.list.reserve(list.size());
  for (const py::handle item : list) {
    if (py::isinstance<py::tuple>(item)) {
      result.list.emplace_back(sparse_operand<T>(py::reinterpret_borrow<py::tuple>(item)));
    } else if (Array<T>::check_(item)) {
      result.list.emplace_back(view(py::reinterpret_borrow<Array<T>>(item)));
    } else {
      result.list.emplace_back(view(borrowed<std::uint8_t>(item)));
    }
    require(
        std::visit([](const auto& operand) { return operand.rows; }, result.list.back()) == rows,
        "operands differ in rows");
  }
  return result;
}

template <class T>
void require_match(const Plan& plan, const Operands<T>& x, const Operands<T>& y) {
  const auto shape = [](const Operands<T>& side, int i) {
    const auto& operand = side.list.at(i);
    return std::pair(operand.index(), std::visit([](const auto& o) { return o.columns; }, operand));
  };
  for (const auto* calls : {&plan.folds, &plan.totals}) {
    for (const auto& [spec, left, right, squares] : *calls) {
      require(shape(x, left) == shape(y, right) && shape(x, right) == shape(y, left) &&
                  shape(x, left) == shape(x, right),
              "operands differ in layout or width");
    }
  }
}

}  // namespace rs::bindings
