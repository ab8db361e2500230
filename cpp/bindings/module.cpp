#include "base/isa.hpp"
#include "bindings/support.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace rs;
  using namespace rs::bindings;

  module.attr("version") = RS_VERSION;
  module.attr("compiler") = __VERSION__;
  module.def("usable_cpus", usable_cpus);
  module.def("active_isa", [] { return static_cast<int>(active_isa()); });
  module.def("best_isa", [] { return static_cast<int>(best_isa()); });
  module.def("cap_isa", [](int cap) { cap_isa(static_cast<Isa>(cap)); });

  py::class_<Job>(module, "Job")
      .def(py::init<int, py::object>(), py::arg("threads") = 0, py::arg("report") = py::none())
      .def_readonly("threads", &Job::threads)
      .def_readonly("report", &Job::report);

  register_arrays(module.def_submodule("arrays"));
  register_belief(module.def_submodule("belief"));
  register_cases(module.def_submodule("cases"));
  register_formula(module.def_submodule("formula"));
  register_fusion(module.def_submodule("fusion"));
  register_neuromatrix(module.def_submodule("neuromatrix"));
  register_engine(module.def_submodule("engine"));
  register_recommend(module.def_submodule("recommend"));
  register_relations(module.def_submodule("relations"));
  register_short_route(module.def_submodule("short_route"));
}
