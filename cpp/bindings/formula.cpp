#include <algorithm>
#include <array>
#include <tuple>

#include "bindings/support.hpp"
#include "engine/evaluator.hpp"
#include "engine/rowwise.hpp"

namespace rs::bindings {
namespace {

using InstructionTuple = std::tuple<int, int, std::array<int, 3>, std::array<double, 3>>;
using CallTuple = std::tuple<int, double, int, int, int>;

Program make_program(int leaves, int registers, std::vector<double> constants,
                     const std::vector<InstructionTuple>& instructions) {
  Program program{leaves, registers, std::move(constants), {}};
  for (const auto& [op, target, a, p] : instructions) {
    program.instructions.push_back(
        {static_cast<Op>(op), target, {a[0], a[1], a[2]}, {p[0], p[1], p[2]}});
  }
  return program;
}

std::vector<FoldCall> make_calls(const std::vector<CallTuple>& tuples) {
  std::vector<FoldCall> calls;
  for (const auto& [kind, power, left, right, squares] : tuples) {
    calls.push_back({{static_cast<FoldKind>(kind), power}, left, right, squares});
  }
  return calls;
}

// The program on each column of `leaves`.
template <class T>
Array<T> evaluate(const Program& program, const Array<T>& array, const Job& job) {
  const auto leaves = view(array);
  require(leaves.rows == program.leaves, "expected a row for each leaf");
  Array<T> result(leaves.columns);
  T* const out = result.mutable_data();
  run(job, [&](Runner& runner) {
    runner.parallel_ranges(leaves.columns, 1, [&](Index begin, Index end) {
      const Columns<T> padded(leaves.rows, kRun);
      Evaluator<T> formula(program);
      for (Index first = begin; first < end; first += kRun) {
        const Index count = std::min(kRun, end - first);
        for (int leaf = 0; leaf < leaves.rows; ++leaf) {
          std::copy_n(leaves[leaf] + first, count, padded[leaf]);
          formula.vary(leaf, padded[leaf]);
        }
        if (const Failure failure = formula.run(count, out + first); failure.position >= 0) {
          throw OutOfRange{first + failure.position, 0, failure};
        }
      }
    });
  });
  return result;
}

}  // namespace

void register_formula(py::module_ module) {
  py::class_<Program>(module, "Program")
      .def(py::init(&make_program))
      .def("evaluate", evaluate<double>, py::arg().noconvert(), py::arg())
      .def("evaluate", evaluate<float>, py::arg().noconvert(), py::arg());
  py::class_<Plan>(module, "Plan")
      .def(py::init([](const std::vector<CallTuple>& folds, const std::vector<CallTuple>& totals,
                       Program program, std::optional<Program> mirror, bool symmetric, bool lower) {
        return Plan{make_calls(folds), make_calls(totals), std::move(program),
                    std::move(mirror), symmetric,          lower};
      }));

  const py::handle error = py::exception<OutOfRange>(module, "OutOfRange").release();
  static PyObject* const error_type = error.ptr();
  py::register_local_exception_translator([](std::exception_ptr pointer) {
    try {
      if (pointer) std::rethrow_exception(pointer);
    } catch (const OutOfRange& e) {
      const auto& [position, value, least, greatest] = e.failure;
      py::set_error(error_type, py::make_tuple(e.row, e.column, value, least, greatest));
    }
  });
}

}  // namespace rs::bindings
