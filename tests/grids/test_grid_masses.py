import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from resemblance.belief import Accumulator, Frame, Mass, combine

ROAD = Frame(["free", "occupied"])
SETS = ["free", "occupied", ROAD.all]
A = np.array([[0.6, 0.1, 0.3], [0.0, 0.25, 0.75]])


@pytest.mark.parametrize("overlaps", [None, [{"a", "b"}]])
def test_queries_equal_those_of_each_cell(random_grid, rng, overlaps):
    frame = Frame(["a", "b", "c"], overlaps)
    sets = ["c", frame.all, "a", ("a", "b"), frame["a"] & "b" if overlaps else "b"]
    grid, trust = random_grid(frame, sets, (4, 5), awkward=True), rng.random(5)
    for cell in np.ndindex(grid.shape):
        mass = grid.at[cell]
        assert isinstance(mass, Mass)
        for p in [*sets, "b", ("b", "c")]:
            for query in ("__getitem__", "bel", "pl", "commonality"):
                assert getattr(grid, query)(p)[cell] == pytest.approx(getattr(mass, query)(p))
            assert grid.discount(trust)[p][cell] == pytest.approx(mass.discount(trust[cell[1]])[p])
        assert_allclose(grid.betp()[cell], mass.betp(), 1e-12)
        for epsilon in (0, 1e-3, 1e308):
            assert_allclose(grid.dsmp(epsilon)[cell], mass.dsmp(epsilon), 1e-12, 1e-200)


def test_every_container_gives_the_same(isa):
    table = pd.DataFrame(A, columns=["free", "occupied", "unknown"])
    for grid in (
        ROAD.masses(A, SETS),
        ROAD.masses(A.tolist(), SETS),
        ROAD.masses(np.asfortranarray(A), SETS),
        ROAD.masses(A * 1.0005, SETS),
        ROAD.masses(dict(zip(SETS, A.T, strict=True))),
        ROAD.masses(np.c_[A[:, :2], A[:, 2:] / 2, A[:, 2:] / 2], [*SETS, ("free", "occupied")]),
        ROAD.masses(table, SETS),
        ROAD.masses(table.iloc[:, ::-1], SETS),
        ROAD.masses(pd.DataFrame(A, columns=pd.Index(SETS, dtype=object))),
        pickle.loads(pickle.dumps(ROAD.masses(A, SETS))),
    ):
        assert_allclose(np.stack([grid[p] for p in SETS], axis=-1), A)
    assert_array_equal(ROAD.masses(A, SETS), A)
    assert_array_equal(ROAD.masses(np.eye(2, dtype=int))["free"], [1, 0])


def test_float32_is_kept_and_nothing_is_shared():
    values = A.astype(np.float32)
    grid = ROAD.masses(values, SETS)
    mixed = ROAD.masses({"free": values[:, 0] * 0 + 0.5, ROAD.all: 0.5})
    for result in (grid, mixed, grid.discount(0.5), grid.betp(), grid.dsmp(), grid.pl("free")):
        assert result.dtype == np.float32
    values[:] = 0
    assert_allclose(grid, A, 1e-6)
    with pytest.raises(ValueError, match="read-only"):
        grid["free"][0] = 1


@pytest.mark.parametrize(
    "index", [1, (..., 2), (slice(1, None), None), ([0, 2], slice(None), [1, 3]), np.eye(3, 4) > 0]
)
def test_any_index(random_grid, index):
    grid = combine([random_grid(ROAD, SETS, (3, 4, 5))] * 2, rule="pcr6")
    assert_array_equal(grid.at[index]["free"], grid["free"][index])
    assert_array_equal(grid.at[index].conflict, grid.conflict[index])


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.nan, r"masses\[700, 'occupied'\] is nan"),
        (np.inf, "is inf"),
        (-0.1, "is -0.1"),
        (0.5, r"masses\[700\] sums to 1.4"),
    ],
)
def test_bad_cells_are_named(isa, value, message):
    values = np.tile(A[0], (1001, 1))
    values[700, 1] = value
    with pytest.raises(ValueError, match=message):
        ROAD.masses(values, SETS)


def test_bad_sets():
    with pytest.raises(ValueError, match="sets="):
        ROAD.masses(A)
    with pytest.raises(TypeError, match="in order"):
        ROAD.masses(A, set(SETS))
    with pytest.raises(ValueError, match="disagrees"):
        ROAD.masses(pd.DataFrame(A, columns=["x", "free", "y"]), SETS)
    with pytest.raises(ValueError, match="overlaps="):
        ROAD.masses(A, ["free", "occupied", ROAD["free"] & "occupied"])


def test_cells_are_matched_by_their_labels(rng):
    xr = pytest.importorskip("xarray")
    coords = {"y": [1, 2, 3], "x": [4, 5, 6], "class": list(ROAD)}
    data = xr.DataArray(rng.dirichlet([1, 1], (3, 3)), coords)
    turned = data.transpose("x", "y", "class")[::-1, :, ::-1]
    grid, expected = ROAD.masses(data), combine([ROAD.masses(data.values)] * 2, rule="dempster")
    for other in (ROAD.masses(turned), ROAD.masses(turned.to_dataset("class"))):
        assert_allclose(combine([grid, other], rule="dempster"), expected)
        state = Accumulator(ROAD, (3, 3))
        state.update(grid)
        state.update(other)
        assert_allclose(state.result()["free"], expected["free"])
    trust = xr.DataArray([0, 0.5, 1], {"y": [3, 2, 1]})
    assert_allclose(grid.discount(trust), grid.discount([[1], [0.5], [0]]))
