"""Imports, threads, signals, fork and memory, each in a process of its own."""

import os
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import os, resource, signal, sys, threading, time
import numpy as np
import resemblance as rs
from resemblance import belief, measures as m, neuromatrix, relations
rng = np.random.default_rng(0)

def resident():
    with open("/proc/self/statm") as statm:
        return int(statm.read().split()[1]) * resource.getpagesize()

def every_area():
    import pandas as pd
    from scipy import sparse
    from resemblance import cases, recommend
    rng = np.random.default_rng(0)
    X, P = rng.random((300, 300)), rng.dirichlet(np.ones(5), (3000, 10))
    index, frame = rs.Index(X, measure=m.cosine), belief.Frame(range(8))
    masses = [belief.Mass.from_dense(frame, np.r_[0, rng.dirichlet(np.ones(255))]) for _ in "ab"]
    shop = cases.CaseBase(pd.DataFrame({"price": rng.random(300_000)}))
    n = np.arange(900)
    table = pd.DataFrame({"user": n // 30, "item": n % 47, "rating": rng.integers(1, 6, 900)})
    model = recommend.Evidential().fit(recommend.Ratings(table))
    return [
        lambda: index.nearest(X).scores,
        lambda: rs.pairs(X > 0.5, measure=m.jaccard, threshold=0.4).scores,
        lambda: rs.pairwise(sparse.csr_array(X[:60]), measure=m.euclidean),
        lambda: relations.closure(X),
        lambda: belief.fuse(P, rule="mrc").masses,
        lambda: belief.combine(masses, rule="pcr6").to_dense(),
        lambda: neuromatrix.decompose(np.rint(X[:6, :6] * 3), k=1).vectors,
        lambda: shop.retrieve({"price": cases.near(0.5, scale=1)}).scores,
        lambda: model.predict(table["user"], table["item"][::-1]).mean,
    ]
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's memory accounts")


def run(code, prelude=PRELUDE, **environment):
    script = prelude + textwrap.dedent(code)
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_importing_loads_numpy_alone():
    code = """
    import sys, numpy
    before = set(sys.modules)
    import resemblance
    from resemblance import belief, measures, neuromatrix, relations
    loaded = {name.split(".")[0] for name in set(sys.modules) - before}
    print(*loaded - sys.stdlib_module_names - {"numpy"})
    """
    assert run(code, prelude="") == ["resemblance"]


def test_the_instruction_set_can_be_capped():
    assert run("print(rs.info()['isa'])", RESEMBLANCE_ISA=" Baseline") == ["baseline"]
    with pytest.raises(AssertionError, match="use one of 'baseline', 'avx2', 'avx512'"):
        run("", RESEMBLANCE_ISA="sse9")


@linux_only
def test_threads_default_to_the_usable_cpus():
    code = "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); print(rs.info()['threads'])"
    assert run(code) == ["1"]


@pytest.mark.parametrize("cap", ["1", " 1,4"])
def test_threads_default_to_no_more_than_openmp_may_use(cap):
    assert run("print(rs.info()['threads'])", OMP_NUM_THREADS=cap) == ["1"]


@pytest.mark.parametrize(
    "call",
    [
        "rs.pairwise(X[:50], measure=m.cosine)",
        "rs.nearest(X, measure=m.cosine)",
        "rs.nearest(X, measure=m.cosine, progress=True)",
        "belief.fuse(np.full((99, 40, 40), 1 / 40), rule='pcr6')",
    ],
)
def test_a_daemon_thread_inside_a_call_lets_the_process_exit(call):
    code = f"""
    X, started = rng.random((30_000, 64)), threading.Event()
    def work():
        while True:
            started.set()
            {call}
    class SlowExit:
        def __del__(self, sleep=time.sleep):
            sleep(0.3)
    sys.modules["slow_exit"] = SlowExit()
    threading.Thread(target=work, daemon=True).start()
    started.wait()
    time.sleep(0.3)
    print("done")
    """
    assert run(code) == ["done"]


@pytest.mark.parametrize(
    ("setup", "call"),
    [
        (
            "X = rng.random((400_000, 64)); index = rs.Index(X, measure=m.cosine)",
            "index.nearest(X)",
        ),
        (
            "X = rs.Bits(rng.integers(0, 256, (2_000_000, 16), 'u1'), n_features=128)",
            "rs.nearest(X, measure=m.dice)",
        ),
        (
            "import scipy.sparse as s; X = s.csr_array(rng.random((500_000, 8)))",
            "rs.pairs(X, measure=m.euclidean, threshold=0)",
        ),
        ("X = rng.random((9000, 9000), 'f4')", "relations.closure(X, tnorm='product')"),
        ("X = rng.integers(0, 9, (3000, 3000))", "neuromatrix.decompose(X, k=200)"),
    ],
    ids=["dense", "bits", "sparse", "closure", "neuromatrix"],
)
def test_ctrl_c_stops_a_long_call_and_leaves_things_usable(setup, call):
    code = f"""
    {setup}
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        {call}
    except KeyboardInterrupt:
        print("stopped")
    if "index" in dir():
        assert index.nearest(X[5], k=1).indices == 5
    print(rs.nearest(np.eye(999), measure=m.cosine, k=1).indices[0, 0])
    """
    assert run(code) == ["stopped", "1"]


def test_a_child_forked_while_a_thread_builds_a_plan_can_build_its_own():
    code = """
    from resemblance.engine import _plan
    entered, original = threading.Event(), _plan.Plan._compile
    def slowly(*arguments, **options):
        _plan.Plan._compile = original
        entered.set()
        time.sleep(1)
        return original(*arguments, **options)
    _plan.Plan._compile = slowly
    threading.Thread(target=lambda: m.cosine([1, 2], [2, 1])).start()
    entered.wait()
    if (child := os.fork()) == 0:
        signal.alarm(20)
        os._exit(m.manhattan([1, 2], [2, 1]) != 2)
    print(os.waitpid(child, 0)[1])
    """
    assert run(code) == ["0"]


def test_calls_work_after_fork_and_from_many_threads():
    code = """
    from concurrent.futures import ThreadPoolExecutor
    calls = every_area()
    expected = [call() for call in calls]
    def agrees(i):
        return np.array_equal(calls[i % len(calls)](), expected[i % len(calls)])
    if (child := os.fork()) == 0:
        os._exit(not all(map(agrees, range(len(calls)))))
    with ThreadPoolExecutor(8) as pool:
        print(os.waitpid(child, 0)[1], all(pool.map(agrees, sorted(list(range(len(calls))) * 12))))
    """
    assert run(code) == ["0", "True"]


@linux_only
def test_repeated_calls_leak_nothing():
    code = """
    import gc
    def usage_after(call, rounds):
        for _ in range(rounds):
            call()
        gc.collect()
        return np.array([resident(), sys.getallocatedblocks()])
    growth = [-usage_after(call, 100) + usage_after(call, 1000) for call in every_area()]
    print(*np.max(growth, axis=0))
    """
    grown_bytes, grown_objects = map(int, run(code, MALLOC_MMAP_THRESHOLD_="65536"))
    assert grown_bytes < 1e6
    assert grown_objects < 700  # pandas keeps up to 500 dead references.


@linux_only
@pytest.mark.parametrize(
    ("shape", "call", "megabytes"),
    [
        ((100_000, 32), "rs.nearest(X, measure=m.cosine, k=5)", 60),
        # One packed copy is 80 MB, and the result 2 MB.
        ((500, 20_000), "rs.pairwise(X, measure=m.vector_asm(common=2, x_only=1, y_only=3))", 95),
    ],
)
def test_memory_is_a_packed_copy_and_the_result(shape, call, megabytes):
    code = f"""
    X = rng.random({shape})
    before = resident()
    {call}
    with open("/proc/self/status") as status:
        print(next(int(line.split()[1]) for line in status if "VmHWM" in line) * 1024 - before)
    """
    assert int(run(code)[0]) < megabytes * 1e6


@linux_only
def test_jobs_past_a_memory_cap_are_refused():
    code = """
    resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
    column = np.ones((40_000, 1))
    for call in (
        lambda: rs.pairwise(column, measure=m.cosine),
        lambda: rs.nearest(column, measure=m.cosine, k=30_000),
        lambda: m.check(m.cosine, column),
        lambda: relations.compose(column, column.T),
        lambda: relations.closure(np.broadcast_to(0.5, (40_000, 40_000))),
        lambda: belief.fuse(np.broadcast_to(0.25, (10**9, 2, 4)), rule="pcr6"),
        lambda: belief.Frame(range(40), overlaps="all"),
    ):
        try:
            call()
        except rs.TooLargeError:
            print("refused")
    """
    assert run(code, OPENBLAS_NUM_THREADS="1") == ["refused"] * 7


@pytest.mark.skipif(not os.environ.get("RESEMBLANCE_HUGE"), reason="RESEMBLANCE_HUGE allows 10 GB")
def test_results_with_more_than_2_to_the_31_cells():
    code = """
    x = rng.random((46_400, 1), "f4")
    out = rs.pairwise(x, measure=m.manhattan)
    print(out.size > 2**31, np.array_equal(out[-3:], np.abs(x[-3:] - x.T)))
    del out
    levels = (x * 255).astype("u1")
    out = relations.compose(levels, levels.T)
    print(np.array_equal(out[-3:], np.minimum(levels[-3:], levels.T)))
    """
    assert run(code) == ["True"] * 3
