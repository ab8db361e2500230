// A module that any CPU can load, and that refuses to if the CPU could not run the core.
#include <Python.h>

#include "base/cpu.hpp"

PyMODINIT_FUNC PyInit__cpu_guard() {
#ifdef __x86_64__
  if (rs::x86_level() < 2) {
    PyErr_SetString(PyExc_ImportError,
                    "resemblance needs a CPU with SSE4.2 and POPCNT (x86-64-v2), which this one "
                    "lacks; in a virtual machine, choose a newer CPU type, such as 'host'");
    return nullptr;
  }
#endif
  static PyModuleDef definition{
      PyModuleDef_HEAD_INIT, "_cpu_guard", nullptr, 0, nullptr, nullptr, nullptr, nullptr, nullptr};
  return PyModuleDef_Init(&definition);
}
