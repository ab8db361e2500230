"""Fusion of classified rasters, and of one problem with very many hypotheses."""

import numpy as np

from benchmarks.harness import THREADS, Case, close, workload
from benchmarks.released import released
from resemblance import belief
from resemblance.reference import fusion as reference

# By the number of classes: the cells, and the least ratio to numba.
RASTERS = {
    2: (4_000_000, {"dempster": 0.8, "pcr6": 3}),
    5: (4_000_000, {"dempster": 2, "pcr6": 4, "rc": 3, "mrc": 3}),
    20: (1_000_000, {"dempster": 0.8, "pcr6": 1.5, "rc": 3, "mrc": 3}),
}
CHECKED_CELLS = 1000


def classified(cells, classes):
    """Two classifiers' softmax outputs, which mostly agree."""
    rng = np.random.default_rng(0)
    truth = 3 * np.eye(classes, dtype=np.float32)[rng.integers(classes, size=cells)]
    P = np.exp(truth + 1.5 * rng.standard_normal((2, cells, classes), np.float32))
    return P / P.sum(axis=-1, keepdims=True)


def on_rasters(cells, classes, rule):
    P = classified(cells, classes)

    def ours():
        return belief.fuse(P, rule=rule, axis=0, dtype="float32", threads=THREADS).masses

    def agree(masses, other):
        if other is None:
            other, _ = reference.fuse(P[:, :CHECKED_CELLS].swapaxes(0, 1), rule=rule)
        close(1e-5)(masses[:CHECKED_CELLS], other[:CHECKED_CELLS])

    if rule in ("rc", "mrc"):
        by_cell = np.ascontiguousarray(P.swapaxes(0, 1))
        call = f"belief.fuse(P, rule={rule!r}, threads={THREADS}).masses"
        return Case(ours, agree, released(call, P=by_cell))
    from benchmarks import numba_fusion

    return Case(ours, agree, {"numba": lambda: numba_fusion.fuse_two(P, rule)})


for classes, (cells, targets) in RASTERS.items():
    for rule, target in targets.items():
        sizes = {
            size: {"cells": count, "classes": classes, "rule": rule}
            for size, count in (("tiny", 100), ("usual", cells), ("large", 4 * cells))
        }
        workload(f"fuse {rule}, raster of {classes} classes", target=target, **sizes)(on_rasters)


def on_one_problem(hypotheses, rule):
    P = np.random.default_rng(0).random((3, hypotheses))
    P /= P.sum(axis=1, keepdims=True)

    def agree(masses, other):
        other = reference.fuse(P, rule=rule)[0] if other is None else other
        # Of very many disagreements, a few lie where rounding to 12 decimals could go either way.
        assert np.isclose(masses, other, rtol=1e-6, atol=0).mean() > 0.999

    peers = released(f"belief.fuse(P, rule={rule!r}, threads=1).masses", P=P)
    return Case(lambda: belief.fuse(P, rule=rule, threads=THREADS).masses, agree, peers)


for rule in ("pcr6", "rc", "mrc"):
    sizes = {
        size: {"hypotheses": count, "rule": rule}
        for size, count in (("tiny", 100), ("usual", 1_000_000), ("large", 4_000_000))
    }
    workload(f"fuse {rule}, one wide problem", target=1.7, **sizes)(on_one_problem)
