#include <numeric>
#include <optional>

#include "belief/fuse.hpp"
#include "bindings/support.hpp"

namespace rs::bindings {
namespace {

// Arrays of any other type or layout are copied on the way in.
using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast |
                                        py::detail::npy_api::NPY_ARRAY_ALIGNED_>;
using Reliability = std::optional<Doubles>;

// A named tuple, since a bound class would add a quarter to the time of a small call.
PyStructSequence_Field fused_fields[] = {{"failure", "Why there is no result, or None."},
                                         {"masses", nullptr},
                                         {"ignorance", nullptr},
                                         {"conflict", nullptr},
                                         {nullptr, nullptr}};
PyStructSequence_Desc fused_description{"resemblance._core.fusion.Fused", nullptr, fused_fields, 4};
PyTypeObject* fused_type = nullptr;

py::object fused_of(FusionOutcome outcome, py::object masses, py::object ignorance,
                    py::object conflict) {
  py::object fields[] = {outcome == FusionOutcome::fused ? py::none() : py::cast(outcome),
                         std::move(masses), std::move(ignorance), std::move(conflict)};
  const auto fused = py::reinterpret_steal<py::object>(PyStructSequence_New(fused_type));
  if (!fused) throw py::error_already_set();
  for (int i = 0; i < 4; ++i) PyStructSequence_SetItem(fused.ptr(), i, fields[i].release().ptr());
  return fused;
}

// Without batch axes, the ignorance and the conflict are floats.
py::object fuse_recording(const Doubles& masses, const Reliability& reliability, double noise,
                          FusionRule rule, const Job& job, const BintreeRecord* record) {
  require(masses.ndim() >= 2 && masses.shape(masses.ndim() - 1) > 0, "expected hypotheses");
  const Index batch_axes = masses.ndim() - 2;
  const Index sources = masses.shape(batch_axes), n = masses.shape(batch_axes + 1);
  std::vector<py::ssize_t> shape(masses.shape(), masses.shape() + batch_axes + 1);
  shape.back() = n;
  Array<double> fused(shape);
  shape.pop_back();
  const Index rows = fused.size() / n;

  double ignorance = 0, conflict = 0;
  FusionProblem problem{.rule = rule,
                        .rows = rows,
                        .sources = sources,
                        .hypotheses = n,
                        .masses = masses.data(),
                        .noise = noise,
                        .fused = fused.mutable_data(),
                        .ignorance = &ignorance,
                        .conflict = &conflict,
                        .record = record};
  if (reliability) {
    const bool shared = reliability->size() == sources;
    require(shared || reliability->size() == rows * sources, "expected a reliability per source");
    problem.reliability = {reliability->data(), rows, sources, shared ? 0 : sources};
  }
  const auto work = [&](Runner& runner) { return fuse(problem, runner); };
  if (batch_axes == 0) {
    const FusionOutcome outcome = run(job, work);
    return fused_of(outcome, fused, py::float_(ignorance), py::float_(conflict));
  }
  Array<double> ignorances(shape), conflicts(shape);
  problem.ignorance = ignorances.mutable_data();
  problem.conflict = conflicts.mutable_data();
  return fused_of(run(job, work), fused, ignorances, conflicts);
}

py::object fuse_arrays(const Doubles& masses, const Reliability& reliability, double noise,
                       FusionRule rule, const Job& job) {
  return fuse_recording(masses, reliability, noise, rule, job, nullptr);
}

struct Bintree {
  py::object fused;
  Array<Index> order;
  Array<double> disagreement, left_weights, right_weights;
};

Bintree bintree(const Doubles& masses, const Reliability& reliability, double noise,
                FusionRule rule, const Job& job) {
  require(masses.ndim() == 2, "expected one problem");
  const Index n = masses.shape(1);
  Bintree tree{{}, Array<Index>(n), Array<double>(n), Array<double>(n), Array<double>(n)};
  const BintreeRecord record{tree.order.mutable_data(), tree.disagreement.mutable_data(),
                             tree.left_weights.mutable_data(), tree.right_weights.mutable_data()};
  std::iota(record.order, record.order + n, 0);
  tree.fused = fuse_recording(masses, reliability, noise, rule, job, &record);
  return tree;
}

}  // namespace

void register_fusion(py::module_ module) {
  using namespace py::literals;
  module.attr("SUM_TOLERANCE") = kSumTolerance;
  py::native_enum<FusionRule>(module, "Rule", "enum.Enum")
      .value("pcr6", FusionRule::pcr6)
      .value("pcr6_sequential", FusionRule::pcr6_sequential)
      .value("rc", FusionRule::rc)
      .value("mrc", FusionRule::mrc)
      .value("dempster", FusionRule::dempster)
      .value("yager", FusionRule::yager)
      .value("average", FusionRule::average)
      .finalize();
  // pybind11 asks a member for its value, which the enum module gives through two Python calls.
  const py::object value = py::module_::import("operator").attr("attrgetter")("_value_");
  module.attr("Rule").attr("value") = py::module_::import("builtins").attr("property")(value);
  py::native_enum<FusionOutcome>(module, "Outcome", "enum.Enum")
      .value("fused", FusionOutcome::fused)
      .value("total_conflict", FusionOutcome::total_conflict)
      .value("bad_input", FusionOutcome::bad_input)
      .finalize();
  fused_type = PyStructSequence_NewType(&fused_description);
  if (!fused_type) throw py::error_already_set();
  module.attr("Fused") = py::handle(reinterpret_cast<PyObject*>(fused_type));
  py::class_<Bintree>(module, "Bintree")
      .def_readonly("fused", &Bintree::fused)
      .def_readonly("order", &Bintree::order)
      .def_readonly("disagreement", &Bintree::disagreement)
      .def_readonly("left_weights", &Bintree::left_weights)
      .def_readonly("right_weights", &Bintree::right_weights);
  module.def("fuse", fuse_arrays, "masses"_a, "reliability"_a, "noise"_a, "rule"_a, "job"_a);
  module.def("bintree", bintree, "masses"_a, "reliability"_a, "noise"_a, "rule"_a, "job"_a);
}

}  // namespace rs::bindings
