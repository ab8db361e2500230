#include "kernels/base/arrays.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <tuple>

#include "bindings/support.hpp"

namespace rs::bindings {
namespace {

template <class T>
std::tuple<double, double, double> survey(const Array<T>& array, const Job& job) {
  const auto rows = view(array);
  Survey all{INFINITY, -INFINITY, INFINITY, true};
  std::mutex mutex;
  run(job, [&](Runner& runner) {
    runner.parallel_ranges(rows.rows, 2 + rows.columns * 0.15, [&](Index begin, Index end) {
      const Survey part = array_kernels().of<T>().survey(rows.band(begin, end - begin));
      const std::lock_guard lock(mutex);
      all = {std::min(all.least, part.least), std::max(all.greatest, part.greatest),
             std::min(all.least_peak, part.least_peak), all.finite && part.finite};
    });
  });
  if (!all.finite) return {NAN, NAN, NAN};
  return {all.least, all.greatest, all.least_peak};
}

}  // namespace

void register_arrays(py::module_ module) {
  module.def("survey", survey<double>, py::arg().noconvert(), py::arg());
  module.def("survey", survey<float>, py::arg().noconvert(), py::arg());
}

}  // namespace rs::bindings
