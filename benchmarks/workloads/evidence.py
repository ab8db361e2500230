"""Evidence from data, and what grids of it are asked."""

import functools

import numpy as np

from resemblance import belief

from ..harness import THREADS, Case, close, workload

CELLS = {"tiny": {"cells": 10}, "usual": {"cells": 100_000}, "large": {"cells": 1_000_000}}
FRAME, COARSE = belief.Frame(["car", "truck", "person"]), belief.Frame(["vehicle", "person"])
PARTS = {"vehicle": ("car", "truck")}
LOSS = {"stop": [1, 1, 0], "go": [0, 2, 10]}


def on_a_grid(call, cells):
    """The answer is checked against that of the first cell's own `Mass`."""
    values = np.random.default_rng(0).dirichlet(np.ones(5), cells).astype(np.float32)
    grid = FRAME.masses(values, [*FRAME, PARTS["vehicle"], FRAME.all])
    expected = call(grid.at[0])

    def check(ours, _):
        if isinstance(ours, belief.Masses):
            close(1e-6)(ours.at[0].to_dense(), expected.to_dense())
        elif isinstance(ours, belief.Decisions):
            close(1e-5)(np.asarray(ours.scores)[0], np.asarray(expected.scores))
        else:
            close(1e-6)(ours[0], expected)

    return Case(lambda: call(grid), check)


for name, call in {
    "coarsen and refine": lambda m: m.coarsen(COARSE, PARTS).refine(FRAME, PARTS),
    "contextual discount": lambda m: m.discount({"car": 0.5, "person": 0.9}),
    "decide": lambda m: m.decide(),
    "decide by loss": lambda m: m.decide("worst", loss=LOSS),
    "nonspecificity": lambda m: m.nonspecificity(),
    "ambiguity": lambda m: m.ambiguity(),
}.items():
    workload(f"Masses, {name}", **CELLS)(functools.partial(on_a_grid, call))


@workload("from_likelihoods", **CELLS)
def likelihoods(cells):
    L = np.random.default_rng(0).random((cells, 3))
    expected = L[:, 0] / (1 - (1 - L).prod(axis=1))
    return Case(
        lambda: belief.from_likelihoods(FRAME, L),
        lambda ours, _: close(1e-9)(ours.pl("car"), expected),
    )


@workload("from_votes", **CELLS)
def votes(cells):
    frame, voted = belief.Frame(range(5)), np.random.default_rng(0).integers(5, size=cells)
    return Case(
        lambda: belief.from_votes(frame, voted, confusion=1 + 5 * np.eye(5)),
        lambda ours, _: close(1e-12)(ours[0], 0.6 * (voted == 0)),
    )


@workload("fit_reliability", tiny={"rows": 500}, usual={"rows": 10_000}, large={"rows": 100_000})
def reliabilities(rows):
    rng = np.random.default_rng(0)
    truth, P = rng.integers(5, size=rows), rng.dirichlet(np.ones(5), (rows, 4))
    P[:, 1:] = 0.8 * P[:, 1:] + 0.2 * np.eye(5)[truth, None]
    return Case(
        lambda: belief.fit_reliability(P, truth, threads=THREADS),
        lambda ours, _: np.testing.assert_array_less(ours[0], ours[1:]),
    )


@workload("EvidentialNeighbors", tiny={"rows": 50}, usual={"rows": 5000}, large={"rows": 16_000})
def neighbours(rows):
    from resemblance.sklearn import EvidentialNeighbors

    y = np.arange(rows) % 4
    X = np.random.default_rng(0).normal(size=(rows, 20)) + 9 * y[:, None]
    return Case(
        lambda: EvidentialNeighbors(threads=THREADS).fit(X, y).predict_masses(X),
        lambda ours, _: np.testing.assert_array_equal(ours.decide().best, y),
    )
