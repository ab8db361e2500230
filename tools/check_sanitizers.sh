#!/usr/bin/env bash
# Runs the tests on a build with GCC's sanitizers: check_sanitizers.sh address,undefined | thread
# Needs the test tools of `make test`. Further arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
sanitizers=$1 && shift
python=${PYTHON:-.venv/bin/python}
target=$PWD/build/sanitized-${sanitizers%%,*}
# Instrumented kernels are slow to compile. Those that this CPU cannot run go without, and so do
# all but its best for threads, which every instruction set uses alike.
unsanitized=$("$python" -c "
from resemblance._core import Isa, active_isa
best, threads = active_isa(), '$sanitizers' == 'thread'
print(*(isa.name for isa in Isa if isa > best or (threads and isa < best)), sep=',')")
"$python" -m pip install --quiet --no-deps --upgrade --target "$target/site" \
  -C build-dir="$target/objects" -C install.strip=false \
  -C cmake.define.RESEMBLANCE_SANITIZE="$sanitizers" \
  -C cmake.define.RESEMBLANCE_UNSANITIZED="$unsanitized" .

if [ "$sanitizers" = thread ]; then
  # These bring allocators of their own, which crash or race under ThreadSanitizer.
  for package in polars pyarrow; do
    echo "raise ModuleNotFoundError(name='$package')" >"$target/site/$package.py"
  done
fi

runtime=$(g++ -print-file-name="lib${sanitizers:0:1}san.so")
export PYTHONPATH=$target/site OPENBLAS_NUM_THREADS=1
# CPython keeps memory until exit; tests/test_process.py looks for leaks instead.
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 TSAN_OPTIONS=halt_on_error=1
# Those left out measure memory or start other processes. ThreadSanitizer needs fixed addresses.
setarch -R env LD_PRELOAD="$runtime $(g++ -print-file-name=libstdc++.so)" \
  "$python" -m pytest -q --capture=sys --ignore tests/test_process.py --ignore tests/test_manual.py \
  --ignore tests/ecosystem \
  --deselect tests/belief/test_operations.py::test_a_grid_needs_few_temporaries \
  --deselect tests/engine/test_index.py::test_a_mapped_index_answers_in_place_until_packing_pays \
  --deselect tests/engine/test_narrow.py::test_narrow_rows_are_not_copied \
  --deselect tests/engine/test_robustness.py::test_an_index_past_a_memory_cap_is_refused "$@"
