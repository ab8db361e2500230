#include "base/isa.hpp"
#include "bindings/csr.hpp"
#include "bindings/support.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace rs;
  using namespace rs::bindings;

  module.attr("version") = RS_VERSION;
  module.attr("compiler") = __VERSION__;
  module.def("default_threads", default_threads);
  module.def("cap_default_threads", cap_default_threads, py::arg("most"));

  py::native_enum<Isa>(module, "Isa", "enum.IntEnum")
      .value("baseline", Isa::baseline)
      .value("avx2", Isa::avx2)
      .value("avx512", Isa::avx512)
      .finalize();
  module.def("active_isa", active_isa);
  module.def("best_isa", best_isa);
  module.def("cap_isa", cap_isa, py::arg("cap"));

  py::class_<Job>(module, "Job")
      .def(py::init<int, py::object>(), py::arg("threads") = 0, py::arg("report") = py::none())
      .def_readonly("threads", &Job::threads)
      .def_readonly("report", &Job::report);
  register_csr(module);

  register_arrays(module.def_submodule("arrays"));
  register_belief(module.def_submodule("belief"));
  register_cases(module.def_submodule("cases"));
  register_formula(module.def_submodule("formula"));
  register_fusion(module.def_submodule("fusion"));
  register_grids(module.def_submodule("grids"));
  register_neuromatrix(module.def_submodule("neuromatrix"));
  register_engine(module.def_submodule("engine"));
  register_recommend(module.def_submodule("recommend"));
  register_relations(module.def_submodule("relations"));
  register_short_route(module.def_submodule("short_route"));
}
