#include <pybind11/native_enum.h>

#include <algorithm>

#include "bindings/support.hpp"
#include "engine/bounds.hpp"
#include "engine/evaluator.hpp"
#include "engine/rowwise.hpp"

namespace rs::bindings {
namespace {

using namespace py::literals;

Instruction make_instruction(Op op, int target, const std::vector<int>& arguments,
                             const std::vector<double>& parameters) {
  require(!arguments.empty() && arguments.size() <= 3 && parameters.size() <= 3,
          "expected one to three arguments, and at most three parameters");
  // The kernel loads three arguments, whether it needs them or not.
  Instruction instruction{op, target, {arguments[0], arguments[0], arguments[0]}, {}};
  std::ranges::copy(arguments, instruction.arguments);
  std::ranges::copy(parameters, instruction.parameters);
  return instruction;
}

Program make_program(int leaves, int registers, std::vector<double> constants,
                     std::vector<Instruction> instructions) {
  require(leaves >= 0 && !instructions.empty(), "the program is empty");
  const int inputs = leaves + static_cast<int>(constants.size());
  for (const auto& instruction : instructions) {
    const auto [lowest, highest] = std::ranges::minmax(instruction.arguments);
    require(lowest >= 0 && instruction.target >= inputs &&
                std::max(highest, instruction.target) < inputs + registers,
            "an instruction names a slot that the program lacks");
  }
  return {leaves, registers, std::move(constants), std::move(instructions)};
}

FoldSpec describe(FoldKind kind, double power) {
  return fold_kernels().of<double>().describe(kind, power);
}

// With `weighted_features`, the weights are theirs and then that of all others.
FoldCall make_fold_call(FoldKind kind, double power, int left, int right,
                        std::optional<int> squares, std::optional<Program> term,
                        std::vector<double> weights, std::vector<std::int32_t> weighted_features,
                        bool skips) {
  struct Owner {
    std::optional<Program> program;
    std::vector<double> values;
    std::vector<std::int32_t> features;
    TermProgram term{};
    FeatureWeights weights{};
  };
  const auto own = std::make_shared<Owner>(
      Owner{std::move(term), std::move(weights), std::move(weighted_features)});
  FoldSpec spec = describe(kind, power);
  require(own->program.has_value() == (kind == FoldKind::traced), "only a traced fold has a term");
  if (const auto& program = own->program) {
    own->term = {program->instructions.data(), program->constants.data(),
                 static_cast<int>(program->instructions.size()),
                 static_cast<int>(program->constants.size()), program->registers};
    require(program->leaves == 2 && own->term.constant_count + program->registers <= kMostTermSlots,
            "the term holds too many constants and intermediate values; split it into two sums");
    spec.term = &own->term;
    spec.traits.cost = 6 * (own->term.instruction_count + 1);
  }
  spec.skips = skips;
  spec.traits.shared_only |= skips && !spec.term;
  if (const Index count = std::ssize(own->values)) {
    const Index listed = std::ssize(own->features);
    require(spec.additive() && (listed == 0 || listed + 1 == count), "the weights do not fit");
    own->values.resize(count + Evaluator<float>::kVector);
    own->weights = {own->values.data(), listed ? own->features.data() : nullptr,
                    listed ? listed : count};
    spec.weights = &own->weights;
  }
  return {spec, left, right, squares.value_or(-1), own};
}

Plan make_plan(std::vector<FoldCall> folds, std::vector<FoldCall> totals, Program program,
               std::optional<Program> mirror, bool symmetric, bool lower_is_better,
               std::vector<Moments> moments) {
  Plan plan{std::move(folds), std::move(totals), std::move(program), std::move(mirror),
            symmetric,        lower_is_better,   std::move(moments)};
  const int leaves = plan.fold_outputs() + 2 * plan.total_outputs();
  require(plan.program.leaves == leaves && (!plan.mirror || plan.mirror->leaves == leaves),
          "expected a leaf for each output");
  for (const auto& fold : plan.folds) {
    require(fold.squares < plan.total_outputs(), "a fold names a total that the plan lacks");
  }
  for (const auto& sums : plan.moments) {
    const auto [lowest, highest] = std::ranges::minmax(sums.leaves);
    require(lowest >= 0 && highest < plan.fold_outputs(), "moments must be outputs of folds");
  }
  return plan;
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

// The most that sign * program can be, for each column of intervals of its leaves.
template <class T>
Array<T> best_keys(const Program& program, const Array<T>& least_array,
                   const Array<T>& greatest_array, T sign) {
  const auto least = view(least_array), greatest = view(greatest_array);
  require(least.rows == program.leaves && greatest.rows == least.rows &&
              greatest.columns == least.columns,
          "expected two ends for each leaf");
  Array<T> keys(least.columns);
  Bounds<T> bounds(program, sign, 1);
  for (Index i = 0; i < least.columns; ++i) {
    for (int leaf = 0; leaf < least.rows; ++leaf) {
      bounds.fix(leaf, {least[leaf][i], greatest[leaf][i]});
    }
    keys.mutable_data()[i] = bounds.best_key();
  }
  return keys;
}

void register_range_error(py::module_& module) {
  static const py::handle type = py::exception<OutOfRange>(module, "OutOfRange").release();
  py::register_local_exception_translator([](std::exception_ptr pointer) {
    try {
      if (pointer) std::rethrow_exception(pointer);
    } catch (const OutOfRange& thrown) {
      const Failure& failure = thrown.failure;
      const py::object error = type("a formula left its range");
      error.attr("row") = thrown.row;
      error.attr("column") = thrown.column;
      error.attr("value") = failure.value;
      error.attr("least") = failure.least;
      error.attr("greatest") = failure.greatest;
      py::set_error(type, error);
    }
  });
}

}  // namespace

void register_formula(py::module_ module) {
  py::native_enum<Op>(module, "Op", "enum.Enum")
      .value("copy", Op::copy)
      .value("add", Op::add)
      .value("subtract", Op::subtract)
      .value("multiply", Op::multiply)
      .value("divide", Op::divide)
      .value("minimum", Op::minimum)
      .value("maximum", Op::maximum)
      .value("power", Op::power)
      .value("sqrt", Op::sqrt)
      .value("exp", Op::exp)
      .value("log", Op::log)
      .value("abs", Op::abs)
      .value("gap", Op::gap)
      .value("less", Op::less)
      .value("equal", Op::equal)
      .value("where", Op::where)
      .value("root", Op::root)
      .value("fraction", Op::fraction)
      .value("fraction_root", Op::fraction_root)
      .value("whole_root", Op::whole_root)
      .value("ratio", Op::ratio)
      .value("ratio_of_totals", Op::ratio_of_totals)
      .value("rest", Op::rest)
      .value("rest_of_totals", Op::rest_of_totals)
      .value("ratio_top", Op::ratio_top)
      .value("ratio_bottom", Op::ratio_bottom)
      .value("cosine", Op::cosine)
      .value("resolve", Op::resolve)
      .value("clamp", Op::clamp)
      .value("checked", Op::checked)
      .value("single", Op::single)
      .finalize();
  py::native_enum<FoldKind>(module, "FoldKind", "enum.Enum")
      .value("dot", FoldKind::dot)
      .value("minimum", FoldKind::minimum)
      .value("gap", FoldKind::gap)
      .value("norm", FoldKind::norm)
      .value("vector_parts", FoldKind::vector_parts)
      .value("bounded_parts", FoldKind::bounded_parts)
      .value("fuzzy_parts", FoldKind::fuzzy_parts)
      .value("unequal", FoldKind::unequal)
      .value("capped_gap", FoldKind::capped_gap)
      .value("canberra", FoldKind::canberra)
      .value("jensen_shannon", FoldKind::jensen_shannon)
      .value("traced", FoldKind::traced)
      .finalize();
  module.def(
      "outputs", [](FoldKind kind, double power) { return describe(kind, power).outputs(); },
      "kind"_a, "power"_a);
  py::class_<FoldCall>(module, "FoldCall")
      .def(py::init(&make_fold_call), py::kw_only(), "kind"_a, "power"_a, "left"_a, "right"_a,
           "squares"_a, "term"_a, "weights"_a, "weighted_features"_a, "skips"_a);
  py::class_<Moments>(module, "Moments")
      .def(py::init<std::array<int, 6>, int, int, int>(), py::kw_only(), "leaves"_a, "left"_a,
           "right"_a, "weights"_a);
  py::class_<Instruction>(module, "Instruction")
      .def(py::init(&make_instruction), py::kw_only(), "op"_a, "target"_a, "arguments"_a,
           "parameters"_a);
  py::class_<Program>(module, "Program")
      .def(py::init(&make_program), py::kw_only(), "leaves"_a, "registers"_a, "constants"_a,
           "instructions"_a)
      .def("evaluate", evaluate<double>, "leaves"_a.noconvert(), "job"_a)
      .def("evaluate", evaluate<float>, "leaves"_a.noconvert(), "job"_a)
      .def("best_keys", best_keys<double>, "least"_a.noconvert(), "greatest"_a, "sign"_a)
      .def("best_keys", best_keys<float>, "least"_a.noconvert(), "greatest"_a, "sign"_a);
  py::class_<Plan>(module, "Plan")
      .def(py::init(&make_plan), py::kw_only(), "folds"_a, "totals"_a, "program"_a, "mirror"_a,
           "symmetric"_a, "lower_is_better"_a, "moments"_a)
      .def_readonly("symmetric", &Plan::symmetric);
  register_range_error(module);
}

}  // namespace rs::bindings
