#include <chrono>
#include <thread>

#include "bindings/support.hpp"

namespace rs::bindings {
namespace {

// Before Python 3.14, a daemon thread that asks for the GIL while the interpreter exits is ended by
// unwinding its stack, which aborts the process from inside C++. Such a thread waits here instead,
// as it does in later Pythons.
struct WaitIfEnded {
  bool returned = false;
  ~WaitIfEnded() {
    while (!returned) std::this_thread::sleep_for(std::chrono::hours(1));
  }
};

// Not inlined, since a noexcept caller could skip the guard's destructor.
[[gnu::noinline]] void take_gil(PyThreadState* state) {
  WaitIfEnded guard;
  PyEval_RestoreThread(state);
  guard.returned = true;
}

// Python code may give up the GIL and ask for it again. False means that it raised.
bool run_handlers(PyObject* report, double fraction) {
  WaitIfEnded guard;
  bool fine = PyErr_CheckSignals() == 0;
  if (fine && report != Py_None) {
    PyObject* result = PyObject_CallFunction(report, "d", fraction);
    fine = result != nullptr;
    Py_XDECREF(result);
  }
  guard.returned = true;
  return fine;
}

}  // namespace

WithoutGil::WithoutGil() : state_(PyEval_SaveThread()) {}

WithoutGil::~WithoutGil() { take_gil(state_); }

void WithoutGil::poll(const Job& job, double fraction) const {
  take_gil(state_);
  std::exception_ptr raised;
  if (!run_handlers(job.report.ptr(), fraction)) {
    raised = std::make_exception_ptr(py::error_already_set());
  }
  PyEval_SaveThread();
  if (raised) std::rethrow_exception(raised);
}

}  // namespace rs::bindings
