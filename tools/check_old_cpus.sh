#!/usr/bin/env bash
# Checks that no AVX code can reach a CPU that lacks it. Needs `make test` and qemu-user.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-.venv/bin/python}
objects=${OBJECTS:-build/venv}/CMakeFiles

# The linker keeps one copy of a symbol that several objects define, and it might be this one.
for isa in avx2 avx512; do
  symbols=$(find "$objects/kernels_$isa.dir" -name '*.o' -exec nm -Cg --defined-only {} +)
  if grep -E '^[0-9a-f]+ [TW] ' <<<"$symbols" | grep -v "rs::$isa::"; then
    echo "The $isa kernels define the shared code above." >&2
    exit 1
  fi
done

refusal=$(qemu-x86_64 -cpu core2duo,check=off "$python" -c "import resemblance" 2>&1 || true)
grep "ImportError: .* SSE4.2" <<<"$refusal"

for pair in Nehalem:baseline Haswell,-abm:baseline Haswell:avx2; do
  # OpenBLAS has to choose its kernels for the emulated CPU too.
  emulated=(env -u OPENBLAS_CORETYPE qemu-x86_64 -cpu "${pair%:*},check=off" "$python")
  "${emulated[@]}" -c "import resemblance as rs; assert rs.info()['isa'] == '${pair#*:}', rs.info()"
  for example in quickstart sensor_fusion product_selection; do
    "${emulated[@]}" "examples/$example.py" >/dev/null
  done
  echo "${pair%:*} runs the ${pair#*:} kernels"
done
