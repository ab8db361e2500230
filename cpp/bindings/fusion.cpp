#include <cstring>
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

// Floats and doubles are read where they are, with any strides.
py::array readable(const py::array& masses) {
  const bool floats =
      py::array_t<double, 0>::check_(masses) || py::array_t<float, 0>::check_(masses);
  return floats && masses.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_ ? masses
                                                                            : Doubles(masses);
}

// The batch axes from the innermost out, merged wherever one stride serves two.
std::vector<OuterAxis> batch_axes(const py::array& masses) {
  std::vector<OuterAxis> axes;
  for (Index axis = masses.ndim() - 2; axis-- > 0;) {
    const Index size = masses.shape(axis), stride = masses.strides(axis) / masses.itemsize();
    if (!axes.empty() && stride == axes.back().size * axes.back().stride) {
      axes.back().size *= size;
    } else if (size > 1) {
      axes.push_back({size, stride});
    }
  }
  return axes;
}

// Zeros that are likely to stay so are mapped afresh, and then cost nothing until they are written.
py::array zeros(const std::vector<py::ssize_t>& shape, const py::dtype& dtype, bool likely_stay) {
  const py::ssize_t bytes =
      std::reduce(shape.begin(), shape.end(), dtype.itemsize(), std::multiplies{});
  if (likely_stay && bytes > 1 << 20) {
    const auto mmap = py::module_::import("mmap");
    const auto pages = mmap.attr("mmap")(-1, bytes, py::arg("access") = mmap.attr("ACCESS_COPY"));
    return py::module_::import("numpy").attr("ndarray")(shape, dtype, pages);
  }
  if (bytes > 1 << 16) return py::module_::import("numpy").attr("zeros")(shape, dtype);
  py::array small(dtype, shape);
  std::memset(small.mutable_data(), 0, bytes);
  return small;
}

// Without batch axes, the ignorance and the conflict are floats.
py::object fuse_recording(const py::array& given, const Reliability& reliability, double noise,
                          FusionRule rule, bool single, bool vacuous_on_conflict, const Job& job,
                          const BintreeRecord* record) {
  const py::array masses = readable(given);
  const Index last = masses.ndim() - 1;
  require(last >= 1 && masses.shape(last) > 0, "expected hypotheses");
  const Index sources = masses.shape(last - 1), n = masses.shape(last), size = masses.itemsize();
  std::vector<py::ssize_t> shape(masses.shape(), masses.shape() + last);
  shape.back() = n;
  const auto dtype = single ? py::dtype::of<float>() : py::dtype::of<double>();
  py::array fused(dtype, shape);
  shape.pop_back();

  const std::vector<OuterAxis> axes = batch_axes(masses);
  FusionProblem problem{.rule = rule,
                        .rows = fused.size() / n,
                        .sources = sources,
                        .hypotheses = n,
                        .masses{.data = masses.data(),
                                .single = size == sizeof(float),
                                .row_stride = axes.empty() ? 0 : axes[0].stride,
                                .source_stride = masses.strides(last - 1) / size,
                                .hypothesis_stride = masses.strides(last) / size},
                        .noise = noise,
                        .vacuous_on_conflict = vacuous_on_conflict,
                        .results{fused.mutable_data(), nullptr, nullptr, single},
                        .record = record};
  if (reliability) {
    const bool shared = reliability->size() == sources;
    require(shared || reliability->size() == problem.rows * sources,
            "expected a reliability per source");
    problem.reliability = {reliability->data(), problem.rows, sources, shared ? 0 : sources};
  }
  const auto fuse_into = [&](void* ignorance, void* conflict) {
    problem.results.ignorance = ignorance, problem.results.conflict = conflict;
    const auto outer = std::span(axes).subspan(!axes.empty());
    return run(job, [&](Runner& runner) { return fuse(problem, runner, outer); });
  };
  const auto fuse_one = [&](auto ignorance, auto conflict) {
    const FusionOutcome outcome = fuse_into(&ignorance, &conflict);
    return fused_of(outcome, fused, py::float_(ignorance), py::float_(conflict));
  };
  if (shape.empty()) return single ? fuse_one(0.0f, 0.0f) : fuse_one(0.0, 0.0);
  py::array ignorance = zeros(shape, dtype, !reliability && rule != FusionRule::yager),
            conflict(dtype, shape);
  const FusionOutcome outcome = fuse_into(ignorance.mutable_data(), conflict.mutable_data());
  return fused_of(outcome, fused, ignorance, conflict);
}

py::object fuse_arrays(const py::array& masses, const Reliability& reliability, double noise,
                       FusionRule rule, bool single, bool vacuous_on_conflict, const Job& job) {
  return fuse_recording(masses, reliability, noise, rule, single, vacuous_on_conflict, job,
                        nullptr);
}

struct Bintree {
  py::object fused;
  Array<Index> order;
  Array<double> disagreement, left_weights, right_weights;
};

Bintree bintree(const py::array& masses, const Reliability& reliability, double noise,
                FusionRule rule, const Job& job) {
  require(masses.ndim() == 2, "expected one problem");
  const Index n = masses.shape(1);
  Bintree tree{{}, Array<Index>(n), Array<double>(n), Array<double>(n), Array<double>(n)};
  const BintreeRecord record{tree.order.mutable_data(), tree.disagreement.mutable_data(),
                             tree.left_weights.mutable_data(), tree.right_weights.mutable_data()};
  std::iota(record.order, record.order + n, 0);
  tree.fused = fuse_recording(masses, reliability, noise, rule, false, false, job, &record);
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
  module.def("fuse", fuse_arrays, "masses"_a, "reliability"_a, "noise"_a, "rule"_a, "single"_a,
             "vacuous_on_conflict"_a, "job"_a);
  module.def("bintree", bintree, "masses"_a, "reliability"_a, "noise"_a, "rule"_a, "job"_a);
}

}  // namespace rs::bindings
