import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from resemblance import belief
from resemblance.belief import Accumulator, Frame, combine
from resemblance.reference import grids as reference

ROAD = Frame(["free", "occupied"])
SETS = ["free", "occupied", ROAD.all]
ABC = Frame(["a", "b", "c"])


def test_known_values():
    state = Accumulator(ROAD, decay=0.9)
    state.update(ROAD.mass({"free": 0.6, "occupied": 0.1, ROAD.all: 0.3}))
    state.update(ROAD.mass({"occupied": 0.8, ROAD.all: 0.2}))
    assert_allclose([state.result()[p] for p in SETS], [0.1901, 0.6796, 0.1303], atol=1e-4)


@pytest.mark.parametrize("rule", ["dempster", "pcr6"])
@pytest.mark.parametrize("decay", [1, 0.8, 0])
def test_against_the_reference(isa, random_grid, rule, decay):
    scans = [random_grid(ROAD, SETS, (20, 31)) for _ in range(5)]
    state = Accumulator(ROAD, (20, 31), rule=rule, decay=decay)
    for scan in scans:
        state.update(scan)
        state = pickle.loads(pickle.dumps(state))
    plain = [{p._bits: scan[p] for p in scan.sets} for scan in scans]
    expected = reference.accumulate(plain, rule=rule, whole=3, decay=decay)
    for p in scans[0].sets:
        assert_allclose(state.result()[p], expected[p._bits], 1e-12)


@pytest.mark.parametrize("rule", belief.RULES)
@pytest.mark.parametrize("decay", [1, 0.9])
def test_any_index_under_every_rule(random_grid, rule, decay):
    numbers = np.arange(12).reshape(3, 4)
    state = Accumulator(ABC, (3, 4), rule=rule, decay=decay)
    cells = [ABC.mass({ABC.all: 1})] * 12
    for at, sets in [
        ((1, 2), ["a"]),
        (np.s_[::2, 1:], [("a", "b"), "c"]),
        (([0, 2, 0, 1, 0], [1, 1, 1, 2, 1]), [("b", "c"), ("a", "c")]),
        (numbers % 5 == 0, ["b"]),
        (np.s_[..., [-1, 0]], ["a"]),
        (numbers < 0, ["a"]),
        (np.s_[:0], ["a"]),
        (None, ["c", "a"]),
    ]:
        covered = numbers if at is None else numbers[at]
        scan = random_grid(ABC, [*sets, ABC.all], covered.shape)
        state.update(scan, at)
        for number in np.unique(covered):
            cells[number] = cells[number].discount(decay)
        for reading, number in np.ndenumerate(covered):
            cells[number] = combine([cells[number], scan.at[reading]], rule=rule)
        result = state.result()
        for p in result.sets:
            assert_allclose(result[p].ravel(), [cell[p] for cell in cells], 0, 1e-11)
        assert_allclose(np.sum(result, axis=-1), 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("at", [None, [0, 1]])
def test_a_long_stream_equals_one_call(isa, dtype, at):
    rows = np.array([[0.9, 0, 0.1], [0.999, 0.001, 0]], dtype)
    scans = [ROAD.masses(rows, SETS)] * 400 + [ROAD.masses(rows[:, [1, 0, 2]], SETS)] * 401
    state = Accumulator(ROAD, 2)
    for scan in scans:
        state.update(scan, at)
    assert state.result().dtype == dtype
    assert_allclose(state.result()["free"], [1 / 11, 0.001], 1e-6)
    assert_allclose(state.result()["free"], combine(scans, rule="dempster")["free"], 1e-6)


def test_one_cell_keeps_its_faint_masses():
    state = Accumulator(ROAD)
    for _ in range(400):
        state.update(ROAD.mass({"free": 0.9, ROAD.all: 0.1}))
    assert state.result().condition("occupied")["occupied"] == 1


@pytest.mark.parametrize("at", [None, np.s_[1:], np.arange(5000)[::-1]])
def test_a_rejected_scan_changes_nothing(at):
    state, forgiving = (Accumulator(ABC, 5000, on_conflict=way) for way in ("raise", "vacuous"))
    scan = ABC.masses({"b": np.full(5000, 0.5)[at].ravel(), ("b", "c"): 0.5})
    for each in (state, forgiving):
        each.update(ABC.mass({"a": 1}), at=4321)
    before = state.result()
    with pytest.raises(ValueError, match=r"cell\[4321\].*on_conflict="):
        state.update(scan, at)
    with pytest.raises(ValueError, match="at="):
        state.update(scan.at[:7], at)
    with pytest.raises(IndexError):
        state.update(scan, [5000])
    assert state.result().sets == before.sets
    assert_array_equal(state.result(), before)
    forgiving.update(scan, at)
    assert dict(forgiving.result().at[4321]) == {ABC.all: 1}
    assert forgiving.result()["b"][1] == 0.5


@pytest.mark.parametrize(("rule", "decay"), [("dempster", 1), ("pcr6", 0.9), ("mrc", 0.9)])
def test_updates_allocate_nothing_of_the_size_of_the_grid(random_grid, rule, decay):
    shape = (1000, 1000)
    state = Accumulator(ROAD, shape, rule=rule, decay=decay)
    scan = random_grid(ROAD, SETS, shape, np.float32)
    state.update(scan.at[0], 0)
    tracemalloc.start()
    state.update(scan)
    state.update(ROAD.mass([0.5, 0.5]), np.s_[:100])
    state.update(scan.at[0, :3], ([1, 2, 1], [5, 6, 5]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000
