// What every binding file needs: arrays as views, and a way to run a job without the GIL.
#pragma once

#include <pybind11/native_enum.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <stdexcept>
#include <utility>
#include <vector>

#include "base/parallel.hpp"
#include "base/views.hpp"

namespace rs::bindings {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style>;

// Python validates values; bindings check only what memory safety needs.
inline void require(bool condition, const char* what) {
  if (!condition) throw std::invalid_argument(what);
}

template <class T>
Matrix<const T> view(const Array<T>& array) {
  require(array.ndim() == 2, "expected a matrix");
  return {array.data(), array.shape(0), array.shape(1), array.shape(1)};
}

template <class T>
Matrix<T> mutable_view(Array<T>& array) {
  require(array.ndim() == 2, "expected a matrix");
  return {array.mutable_data(), array.shape(0), array.shape(1), array.shape(1)};
}

template <class T>
Array<T> to_array(const std::vector<T>& values) {
  return Array<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

// A long call's `threads=` and `progress=`; see _jobs.py.
struct Job {
  int threads;        // 0 for the default number
  py::object report;  // None, or a function of the fraction done
};

// Gives up the GIL for as long as it lives.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil();

  // Lets Python handle signals and report progress, and throws what it raises.
  void poll(const Job& job, double fraction) const;

 private:
  PyThreadState* state_;
};

// Calls work(runner) without the GIL. The work must not touch Python objects.
template <class Work>
auto run(const Job& job, const Work& work) {
  const WithoutGil released;
  Runner runner(job.threads, [&](double fraction) { released.poll(job, fraction); });
  return work(runner);
}

void register_arrays(py::module_ module);
void register_belief(py::module_ module);
void register_cases(py::module_ module);
void register_formula(py::module_ module);
void register_engine(py::module_ module);
void register_fusion(py::module_ module);
void register_grids(py::module_ module);
void register_neuromatrix(py::module_ module);
void register_recommend(py::module_ module);
void register_relations(py::module_ module);
void register_short_route(py::module_ module);

}  // namespace rs::bindings
