// The engine's operands, borrowed from Python.
#pragma once

#include <algorithm>

#include "bindings/csr.hpp"
#include "bindings/support.hpp"
#include "engine/plan.hpp"

namespace rs::bindings {

// The caller keeps `object` alive, so it must not be converted.
template <class T>
Array<T> borrowed(py::handle object) {
  require(Array<T>::check_(object), "expected a contiguous array of another type");
  return py::reinterpret_borrow<Array<T>>(object);
}

template <class T>
Operands<T> operands(const py::list& list, Index rows) {
  Operands<T> result{rows, {}};
  result.list.reserve(list.size());
  for (const py::handle item : list) {
    if (Array<T>::check_(item)) {
      result.list.emplace_back(view(py::reinterpret_borrow<Array<T>>(item)));
    } else if (py::isinstance<py::array>(item)) {
      result.list.emplace_back(view(borrowed<std::uint8_t>(item)));
    } else {
      result.list.emplace_back(item.cast<const CheckedCsr&>().view<T>());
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
  for (const auto& [leaves, left, right, weights] : plan.moments) {
    require(shape(x, left) == shape(y, right) && (x.dense(left) || x.sparse()) &&
                (weights < 0 || shape(x, weights) == shape(x, left)),
            "operands differ in layout or width");
    if (weights < 0 || !x.sparse()) continue;
    const auto* starts = x.csr(left).starts;
    require(std::equal(starts, starts + x.rows + 1, x.csr(weights).starts),
            "expected a weight for each entry");
  }
  for (const auto* calls : {&plan.folds, &plan.totals}) {
    for (const auto& [spec, left, right, squares, owner] : *calls) {
      require(shape(x, left) == shape(y, right) && shape(x, right) == shape(y, left) &&
                  shape(x, left) == shape(x, right),
              "operands differ in layout or width");
      const FeatureWeights* weights = spec.weights;
      require(
          !weights || (weights->features ? x.sparse() : weights->listed == shape(x, left).second),
          "expected a weight for each feature");
    }
  }
}

}  // namespace rs::bindings
