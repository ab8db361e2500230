"""Fusion of probability arrays."""

import numpy as np

from benchmarks.harness import THREADS, Case, close, data_folder, workload
from resemblance import belief
from resemblance.reference import fusion as reference

# Shapes at the tiny, usual and large size.
INPUTS = {
    "wide": [(2, 5), (2, 500), (2, 5000)],
    "deep": [(10, 20), (1000, 20), (10_000, 20)],
    "batch": [(20, 10, 5), (20_000, 10, 5), (200_000, 10, 5)],
}
TARGETS = {
    "wide": {"pcr6": 20, "rc": 10, "mrc": 10},
    "deep": {"pcr6": 5, "pcr6_sequential": 30, "rc": 10, "mrc": 10},
    "batch": {"pcr6": 25, "pcr6_sequential": 15, "rc": 10, "mrc": 10},
}
RULES = ["pcr6", "pcr6_sequential", "rc", "mrc", "dempster", "yager", "average"]
MOST_REFERENCE_CELLS = 4_000_000


def sources(shape):
    P = np.random.default_rng(0).random(shape)
    return P / P.sum(axis=-1, keepdims=True)


def sizes(shapes, **options):
    names = ("tiny", "usual", "large")
    return {name: {"shape": shape, **options} for name, shape in zip(names, shapes, strict=False)}


def fusion(P, rule, reliability=None):
    def ours():
        return belief.fuse(P, rule=rule, reliability=reliability, threads=THREADS).masses

    def plain(rows=slice(None)):
        trust = None if reliability is None else reliability[rows]
        return reference.fuse(np.asarray(P)[rows], rule=rule, reliability=trust)[0]

    agree = close(1e-9)
    if rule == "pcr6" and P.size > MOST_REFERENCE_CELLS:
        return Case(ours, lambda masses, _: agree(masses[:1000], plain(slice(1000))))
    # Of two sources, NumPy is quickest with the table of all pairs.
    pairs = rule == "pcr6" and P.shape[-2] == 2
    return Case(
        ours, agree, {"NumPy": (lambda: reference.pcr6_of_two(*P)) if pairs else plain}, plain
    )


def on_array(shape, rule):
    return fusion(sources(shape), rule)


def on_padded(shape, rule):
    """A recommender's neighbours: discounted, and absent after each row's last one."""
    rng = np.random.default_rng(1)
    present = np.arange(shape[1]) < rng.integers(0, shape[1] + 1, (shape[0], 1))
    return fusion(sources(shape), rule, rng.random(shape[:2]) * present)


for name, shapes in INPUTS.items():
    for rule in RULES:
        target = TARGETS[name].get(rule)
        options = sizes(shapes, rule=rule)
        workload(f"fuse {rule}, {name}", target=target, hot=target is not None, **options)(on_array)
for rule in ("pcr6", "pcr6_sequential", "mrc"):
    padded = sizes([(20, 20, 5), (5000, 20, 5), (50_000, 20, 5)], rule=rule)
    workload(f"fuse {rule}, padded", **padded)(on_padded)


@workload("fuse pcr6_sequential, float32", **sizes(INPUTS["batch"]))
def on_floats(shape):
    return fusion(sources(shape).astype(np.float32), "pcr6_sequential")


@workload("fuse pcr6, DataFrame", **sizes(INPUTS["deep"]))
def on_table(shape):
    import pandas as pd

    return fusion(pd.DataFrame(sources(shape)), "pcr6")


@workload("fuse pcr6, occupancy sensors", usual={})
def on_sensors():
    path = data_folder() / "occupancy_sensor_probs.csv"
    occupied = np.loadtxt(path, delimiter=",", skiprows=1)[:, :4]
    return fusion(np.stack([1 - occupied, occupied], axis=-1), "pcr6")


@workload("coarsening tree", **sizes(INPUTS["wide"]))
def tree(shape):
    P = sources(shape)
    return Case(
        lambda: belief.coarsening(P, rule="mrc").masses,
        close(1e-9),
        reference=lambda: reference.fuse(P, rule="mrc")[0],
    )
