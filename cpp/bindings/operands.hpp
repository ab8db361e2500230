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

// An array of plain uint8 holds packed bits, so rows of uint8 numbers come as void bytes.
inline std::optional<NarrowRows> narrow_rows(const py::array& array) {
  const char code = array.dtype().char_();
  if (code != 'b' && code != 'V' && code != 'e') return {};
  const Index size = code == 'e' ? 2 : 1;
  require(array.ndim() == 2 && array.itemsize() == size && array.flags() & py::array::c_style,
          "expected a contiguous matrix");
  const Narrow type = code == 'b' ? Narrow::int8 : code == 'V' ? Narrow::uint8 : Narrow::float16;
  return NarrowRows{static_cast<const std::uint8_t*>(array.data()), array.shape(0), array.shape(1),
                    array.shape(1) * size, type};
}

template <class T>
Operands<T> operands(const py::list& list, Index rows) {
  Operands<T> result{rows, {}};
  result.list.reserve(list.size());
  for (const py::handle item : list) {
    if (Array<T>::check_(item)) {
      result.list.emplace_back(view(py::reinterpret_borrow<Array<T>>(item)));
    } else if (!py::isinstance<py::array>(item)) {
      result.list.emplace_back(item.cast<const CheckedCsr&>().view<T>());
    } else if (const auto narrow = narrow_rows(py::reinterpret_borrow<py::array>(item))) {
      require(narrow->columns > 0, "expected some features");
      result.list.emplace_back(*narrow);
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
    const std::size_t layout = side.list.at(i).index();
    return std::pair(side.numbers(i) ? 0 : layout, side.columns(i));
  };
  for (const auto& [leaves, left, right, weights] : plan.moments) {
    require(shape(x, left) == shape(y, right) &&
                ((x.dense(left) && y.dense(right)) || x.sparse()) &&
                (weights < 0 || (shape(x, weights) == shape(x, left) && !x.narrow(weights))),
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
