"""A grid's cells and sets keep their meaning from call to call."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from resemblance import belief

FRAME = belief.Frame(["free", "occupied"])
SETS = ["free", "occupied", FRAME.all]


def test_a_grid_of_masses_is_not_taken_for_an_array():
    grid = FRAME.masses([[0.6, 0.1, 0.3]] * 2, SETS)
    for P in (grid, [grid, grid], {"a": grid}):
        with pytest.raises(TypeError, match=r"belief\.combine"):
            belief.fuse(P, rule="dempster")
    with pytest.raises(TypeError, match="already"):
        FRAME.masses(grid, SETS[::-1])
    with pytest.raises(TypeError, match="already"):
        belief.from_likelihoods(FRAME, FRAME.masses([[0.5, 0.5]]))


def test_a_stream_lists_its_sets_as_combine_does():
    scan, state = FRAME.masses([[0.6, 0.1, 0.3]], SETS), belief.Accumulator(FRAME, 1)
    state.update(scan)
    assert_allclose(np.asarray(state.result()), [[0.6, 0.1, 0.3]])


def test_slices_keep_the_labels_of_cells():
    table = pd.DataFrame([[0.9, 0.1], [0.2, 0.8]], ["p", "q"], FRAME.labels)
    sources = [FRAME.masses(table).at[:], FRAME.masses(table[::-1])]
    assert_allclose(belief.combine(sources, rule="dempster")["free"], [81 / 82, 1 / 17])


@pytest.mark.parametrize("window", [..., np.s_[:2, :2], np.s_[1:, ...], np.s_[1]])
def test_a_window_matches_its_dimensions_by_name(window, rng):
    xarray = pytest.importorskip("xarray")
    raster = xarray.DataArray(rng.dirichlet([1, 1], (3, 3)), dims=["y", "x", "class"])
    results = []
    for scan in (raster[window], raster[window].transpose("x", ..., "class")):
        state = belief.Accumulator(FRAME, (3, 3))
        state.update(FRAME.masses(raster))
        state.update(FRAME.masses(scan), at=window)
        results.append(state.result()["free"])
    assert_allclose(*results)


def test_several_codes_may_mean_no_vote():
    votes = np.float32([1, 255, -3.4028235e38])
    grid = belief.from_votes(
        belief.Frame([0, 1]), votes, confusion=[[9, 1], [1, 9]], absent=[255, -3.4028235e38]
    )
    assert_allclose(grid[1], [0.9, 0, 0])


def test_evidential_neighbors_go_by_labels():
    sklearn = pytest.importorskip("resemblance.sklearn")
    X = pd.DataFrame({"x": [0.0, 1, 3, 4]}, list("pqrs"))
    model = sklearn.EvidentialNeighbors(2, gamma=pd.Series({"b": 1, "a": 2})).fit(X, list("aabb"))
    assert model.gamma_.tolist() == [2, 1]
    forward, backward = model.predict_masses(X), model.predict_masses(X[::-1])
    assert_allclose(belief.combine([forward, backward], rule="average")["a"], forward["a"])
