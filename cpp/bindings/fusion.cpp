#include <numeric>
#include <optional>

#include "belief/fuse.hpp"
#include "bindings/support.hpp"

namespace rs::bindings {
namespace {

using Reliability = std::optional<Array<double>>;

// Gives the outcome, masses, ignorance and conflict. Without batch axes, the last two are floats.
py::tuple fuse_recording(const Array<double>& masses, const Reliability& reliability, int rule,
                         const Job& job, const BintreeRecord* record) {
  require(masses.ndim() >= 2 && masses.shape(masses.ndim() - 1) > 0, "expected hypotheses");
  require(rule >= 0 && rule <= static_cast<int>(FusionRule::average), "unknown rule");
  const Index batch_axes = masses.ndim() - 2;
  const Index sources = masses.shape(batch_axes), n = masses.shape(batch_axes + 1);
  std::vector<py::ssize_t> shape(masses.shape(), masses.shape() + batch_axes + 1);
  shape.back() = n;
  Array<double> fused(shape);
  shape.pop_back();
  const Index rows = fused.size() / n;

  double ignorance = 0, conflict = 0;
  FusionProblem problem{
      static_cast<FusionRule>(rule), rows,       sources,   n,     masses.data(), {},
      fused.mutable_data(),          &ignorance, &conflict, record};
  if (reliability) {
    const bool shared = reliability->size() == sources;
    require(shared || reliability->size() == rows * sources, "expected a reliability per source");
    problem.reliability = {reliability->data(), rows, sources, shared ? 0 : sources};
  }
  const auto outcome = [&] {
    return static_cast<int>(run(job, [&](Runner& runner) { return fuse(problem, runner); }));
  };
  if (batch_axes == 0) {
    const int result = outcome();
    return py::make_tuple(result, fused, ignorance, conflict);
  }
  Array<double> ignorances(shape), conflicts(shape);
  problem.ignorance = ignorances.mutable_data();
  problem.conflict = conflicts.mutable_data();
  return py::make_tuple(outcome(), fused, ignorances, conflicts);
}

py::tuple fuse_arrays(const Array<double>& masses, const Reliability& reliability, int rule,
                      const Job& job) {
  return fuse_recording(masses, reliability, rule, job, nullptr);
}

py::tuple bintree(const Array<double>& masses, const Reliability& reliability, int rule,
                  const Job& job) {
  const Index n = view(masses).columns;
  Array<Index> order(n);
  Array<double> disagreement(n), weights({Index{2}, n});
  std::iota(order.mutable_data(), order.mutable_data() + n, 0);
  const BintreeRecord record{order.mutable_data(), disagreement.mutable_data(),
                             weights.mutable_data(), weights.mutable_data() + n};
  return py::make_tuple(fuse_recording(masses, reliability, rule, job, &record), order,
                        disagreement, weights);
}

}  // namespace

void register_fusion(py::module_ module) {
  module.attr("SUM_TOLERANCE") = kSumTolerance;
  module.def("fuse", fuse_arrays);
  module.def("bintree", bintree);
}

}  // namespace rs::bindings
