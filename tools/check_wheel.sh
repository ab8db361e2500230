#!/usr/bin/env bash
# Builds the sdist, a wheel from that alone, repairs it to manylinux and tests it outside the checkout:
#   check_wheel.sh PYTHON [REQUIREMENT...]
set -euo pipefail
project=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d) && trap 'rm -rf "$work"' EXIT
"$1" -m venv "$work/venv" && shift
PATH=$work/venv/bin:$PATH
cd "$work"
pip install --quiet 'pip>=25.1' build auditwheel patchelf
python -m build --outdir dist "$project" >build.log || { cat build.log; exit 1; }
auditwheel repair --wheel-dir wheelhouse dist/*.whl 2>&1 | tail -n 1
pip install --quiet wheelhouse/*.whl "$@"
python "$project/examples/quickstart.py" ${RESEMBLANCE_MOVIELENS:+"$RESEMBLANCE_MOVIELENS"}
pip install --quiet --group "$project/pyproject.toml:test" "$@"
pytest -q -p no:cacheprovider "$project/tests"
