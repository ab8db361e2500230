#!/usr/bin/env bash
# Cross-compiles for aarch64 and runs tests under qemu; arguments go to pytest.
# Needs Debian 12 with qemu-user and g++-aarch64-linux-gnu, and the tools of `make test`.
set -euo pipefail
cd "$(dirname "$0")/.."
python=$(realpath -s "${PYTHON:-.venv/bin/python}")
work=$PWD/build/aarch64 && root=$work/root && site=$work/site

if [ ! -x "$root/usr/bin/python3.11" ]; then
  # Debian's arm64 Python, unpacked into a folder; the machine's own packages are left alone.
  mkdir -p "$work"/apt/{lists,archives}/partial "$root" && touch "$work/apt/status"
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root
    -o Dir::State="$work/apt" -o Dir::State::status="$work/apt/status" -o Dir::Cache="$work/apt")
  "${apt[@]}" update
  "${apt[@]}" install --yes --download-only --no-install-recommends python3.11 libpython3.11-dev libstdc++6
  for package in "$work"/apt/archives/*.deb; do dpkg --extract "$package" "$root"; done
fi
"$python" -m pip install --quiet cmake ninja pybind11
[ -d "$site/numpy" ] || "$python" -m pip install --quiet --target "$site" --only-binary :all: \
  --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 --python-version 3.11 \
  narwhals numpy scipy pandas threadpoolctl tqdm pytest hypothesis

cat >"$work/python" <<WRAPPER
#!/bin/sh
exec qemu-aarch64 -cpu cortex-a72 -L "$root" "$root/usr/bin/python3.11" "\$@"
WRAPPER
chmod +x "$work/python"

PATH=$(dirname "$python"):$PATH
cp -r python/resemblance "$site"
cmake -S . -B "$work/objects" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DRESEMBLANCE_WERROR=ON \
  -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_CXX_FLAGS="-idirafter $root/usr/include" \
  -DPython_EXECUTABLE="$work/python" -DPython_INCLUDE_DIR="$root/usr/include/python3.11" \
  -Dpybind11_DIR="$("$python" -m pybind11 --cmakedir)" \
  -DCMAKE_LIBRARY_OUTPUT_DIRECTORY="$site/resemblance"
cmake --build "$work/objects" -- --quiet
env -u OPENBLAS_CORETYPE PYTHONPATH="$site" "$work/python" -m pytest -q "$@"
