"""Time resemblance, its reference and its peers side by side: python -m benchmarks --help"""

import argparse
import importlib
import importlib.metadata
import json
import os
import pkgutil
import platform
import re
from pathlib import Path

# Before NumPy loads: peers get as many threads as we do, and BLAS its best kernels.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[variable] = "2"

import resemblance as rs  # noqa: E402

from . import harness, report, workloads  # noqa: E402

PACKAGES = (
    *("numpy", "scipy", "pandas", "scikit-learn", "dask", "numba", "faiss-cpu", "numkong"),
    *("similaripy", "fastcluster", "evidencelib", "evtools-dst", "scikit-surprise", "gower"),
    *("SetSimilaritySearch", "sparse-dot-topn"),
    *("pykdtree", "quitefastmst", "python-graphblas", "implicit", "myfm"),
)


def machine():
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return {
        **rs.info(),
        "threads": harness.THREADS,
        "cpu": model[1] if model else platform.machine(),
        "system": platform.system(),
        "compiler": rs._core.compiler,
        "python": platform.python_version(),
        "packages": {
            d.name: d.version for d in importlib.metadata.distributions() if d.name in PACKAGES
        },
    }


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only jobs whose name matches")
    parser.add_argument("--sizes", nargs="+", choices=harness.SIZES, default=["usual"])
    parser.add_argument("--quick", action="store_true", help="tiny inputs, and the hot paths")
    parser.add_argument("--seconds", type=float, help="time spent repeating each call")
    parser.add_argument(
        "--against",
        choices=["all", "peers", "nothing"],
        default="all",
        help="'peers' times the reference only where there is no peer",
    )
    parser.add_argument("--output", type=Path, default=Path("benchmarks/results/latest"))
    return parser.parse_args()


def results(options):
    for module in pkgutil.iter_modules(workloads.__path__):
        importlib.import_module(f"{workloads.__name__}.{module.name}")
    seconds = options.seconds or (0.02 if options.quick else 0.5)
    for job in harness.WORKLOADS:
        if not re.search(options.pattern, job.name, re.IGNORECASE):
            continue
        sizes = harness.SIZES[: 1 + job.hot] if options.quick else options.sizes
        for size in (size for size in sizes if size in job.sizes):
            try:
                case = job.build(**job.sizes[size])
            except harness.Unavailable as reason:
                print(f"Skipped {job.name}: {reason}")
                continue
            times = harness.measure(case, seconds, options.against)
            target = job.target if size == "usual" else None
            yield {
                "name": job.name,
                "size": size,
                "input": job.sizes[size],
                "target": target,
            } | times


def save(done, output):
    output.parent.mkdir(parents=True, exist_ok=True)
    output.with_suffix(".md").write_text(report.table(done) + "\n", encoding="utf-8")
    record = json.dumps({"machine": machine(), "results": done}, indent=1)
    output.with_suffix(".json").write_text(record + "\n")


def main():
    options = arguments()
    print(report.HEADER)
    done = []
    try:
        for result in results(options):
            print(report.table_row(result), flush=True)
            done.append(result)
    finally:
        save(done, options.output)


main()
