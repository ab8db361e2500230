import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from resemblance import TooLargeError, belief
from resemblance.belief import Frame, Masses, _planning, combine

ROAD = Frame(["free", "occupied"])
ABC = Frame(["a", "b", "c", "d"])
HYBRID = Frame(["a", "b", "c"], overlaps=[{"a", "b"}, {"b", "c"}])
WIDE = Frame(range(70))
TEN = Frame(range(10))
SETS = {
    "unions": (ABC, [ABC.all, "a", ("a", "b"), ("b", "c"), "d", "c"]),
    "probabilities": (ABC, list(ABC)),
    "hybrid": (HYBRID, ["a", "c", HYBRID["a"] & "b", HYBRID["b"] & "c", ("a", "c"), HYBRID.all]),
    "singles": (TEN, [*TEN, TEN.all]),
    "wide": (WIDE, [0, 69, (0, 65), range(60, 70), WIDE.all]),
}


def assert_cells(sources, tolerance=1e-11, **options):
    fused = combine(sources, on_conflict="vacuous", **options)
    for cell in np.ndindex(fused.shape):
        own = [
            s.at[
                tuple(i % n for i, n in zip(cell[len(cell) - len(s.shape) :], s.shape, strict=True))
            ]
            if isinstance(s, Masses)
            else s
            for s in sources
        ]
        expected, found = combine(own, on_conflict="vacuous", **options), fused.at[cell]
        sets = list({*expected, *found})
        assert_allclose([found[p] for p in sets], [expected[p] for p in sets], 0, tolerance)
        assert found.conflict == pytest.approx(expected.conflict, abs=tolerance)
    return fused


@pytest.mark.parametrize("kind", SETS)
@pytest.mark.parametrize("rule", belief.RULES)
def test_every_cell_equals_combine(isa, random_grid, rule, kind):
    frame, sets = SETS[kind]
    if rule == "cautious" and not frame.exclusive:
        with pytest.raises(ValueError, match="cautious"):
            combine([random_grid(frame, sets, (2,))], rule=rule)
        return
    for count, (dtype, tolerance) in itertools.product((1, 2, 3), [(float, 1e-11), ("f4", 2e-6)]):
        dtype = np.dtype(dtype)
        sources = [random_grid(frame, sets, (19,), dtype, awkward=True) for _ in range(count)]
        if rule == "cautious":
            sources = [source.discount(0.9) for source in sources]
        assert assert_cells(sources, tolerance, rule=rule).dtype == dtype


@pytest.mark.parametrize("rule", ["conjunctive", "dempster", "yager", "dubois_prade", "dsmh"])
@pytest.mark.parametrize("kind", ["unions", "hybrid"])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_sets_found_empty(random_grid, rule, kind, count):
    frame, sets = SETS[kind]
    sources = [random_grid(frame, sets, (30,), awkward=True) for _ in range(count)]
    for empty in (["a"], [frame["a"] & "b", frame["b"] & "c"], ["a", "c"]):
        assert_cells(sources, rule=rule, empty=empty)


@pytest.mark.parametrize("rule", belief.RULES)
def test_shapes_broadcast_and_single_masses_mix_in(random_grid, rule):
    frame, sets = SETS["unions"]
    one = frame.mass({("a", "d"): 0.7, frame.all: 0.3})
    sources = [random_grid(frame, sets, (3, 1)), one, random_grid(frame, sets[:3], (8,)).at[::-2]]
    assert assert_cells(sources, rule=rule).shape == (3, 4)
    assert assert_cells([random_grid(frame, sets, ()), one], rule=rule).shape == ()
    assert combine([sources[0].at[:0], one], rule=rule).shape == (0, 1)


def test_known_values():
    sets = ["free", "occupied", ROAD.all]
    grids = [ROAD.masses([row], sets) for row in ([0.6, 0.1, 0.3], [0.2, 0.4, 0.4])]
    assert_allclose(combine(grids, rule="dempster"), [[21 / 37, 10 / 37, 6 / 37]])
    assert_allclose(belief.conflict(grids), [0.26])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_total_conflict_names_the_first_cell(isa, dtype):
    free = np.full((300, 400), 0.5, dtype)
    free[170, 3] = free[290, 0] = 1
    sources = [ROAD.masses({"free": free, "occupied": 1 - free}), ROAD.mass({"occupied": 1})]
    with pytest.raises(ValueError, match=r"total conflict in cell\[170, 3\].*on_conflict="):
        combine(sources, rule="dempster")
    fused = combine(sources, rule="dempster", on_conflict="vacuous")
    assert_array_equal(fused[ROAD.all], free == 1)
    assert_array_equal(fused.conflict, free)
    single = [sources[0].at[170, 3], sources[1]]
    with pytest.raises(ValueError, match="on_conflict="):
        combine(single, rule="dempster")
    forgiven = combine(single, rule="dempster", on_conflict="vacuous")
    assert (dict(forgiven), forgiven.conflict) == ({ROAD.all: 1}, 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_masses_that_underflow_on_the_way_still_win(isa, dtype):
    pro, con = (ROAD.masses(np.array([row], dtype)) for row in ([0.99, 0.01], [0.01, 0.99]))
    assert_allclose(combine([pro] * 300 + [con] * 301, rule="dempster"), con, 1e-5)
    faint = combine([pro.at[0]] * 300, rule="dempster")
    assert_allclose(combine([faint] + [con] * 301, rule="dempster"), con, 1e-4)


def test_sources_with_the_empty_set(random_grid):
    grids = [random_grid(ROAD, [ROAD.empty, "free", ROAD.all], (5,)) for _ in range(2)]
    for rule in ("conjunctive", "dempster", "yager", "dsmh", "disjunctive", "average"):
        assert_cells(grids, rule=rule)
    with pytest.raises(ValueError, match="normalize"):
        combine(grids, rule="pcr6")
    unused = ROAD.masses([[0, 0.5, 0.5]], [ROAD.empty, "free", "occupied"])
    for rule, count in itertools.product(("pcr6", "pcr5", "mrc"), (1, 2, 3)):
        assert_cells([unused] * count, rule=rule)


def test_cautious_names_a_dogmatic_cell():
    grid = ROAD.masses([[0.5, 0.5], [1, 0]], ["free", ROAD.all])
    with pytest.raises(ValueError, match=r"masses\[0\].at\[1\] gives nothing"):
        combine([grid, grid], rule="cautious")


@pytest.mark.parametrize("rule", ["dempster", "yager", "pcr6", "pcr5", "pcr6_sequential"])
def test_many_hypotheses_stay_linear(random_grid, rule):
    frame = Frame(range(300))
    sources = [random_grid(frame, [*frame, frame.all], (5,)) for _ in range(2)]
    assert_cells(sources, rule=rule)
    program = _planning.plan_combination(frame, rule, (sources[0]._sets,) * 2, 0, True).program
    assert program is None or len(program.steps) < 50 * len(frame)


@pytest.mark.parametrize("rule", ["dempster", "pcr6", "dubois_prade", "cautious"])
def test_too_many_sets_are_refused(rule):
    frame = Frame(range(40))
    sources = [frame.masses([[0.5, 0.5]], [~frame[i], frame.all]) for i in frame]
    with pytest.raises(TooLargeError, match="'mrc'"):
        combine(sources, rule=rule)
    assert combine(sources, rule="mrc").shape == (1,)


@pytest.mark.parametrize("rule", ["dempster", "pcr6", "pcr5"])
def test_threads_do_not_matter(random_grid, rule):
    frame, sets = SETS["unions"]
    sources = [random_grid(frame, sets, (9000,), np.float32, awkward=True) for _ in range(3)]
    options = {"rule": rule, "on_conflict": "vacuous"}
    assert_array_equal(*(combine(sources, threads=n, **options) for n in (1, 3)))


def test_shapes_that_do_not_broadcast(random_grid):
    with pytest.raises(ValueError, match=r"\(2,\) of masses\[0\], \(3,\) of masses\[1\]"):
        combine([random_grid(ROAD, list(ROAD), (n,)) for n in (2, 3)], rule="pcr6")
