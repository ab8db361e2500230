"""What `Mass` and `Masses` do alike."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import resemblance as rs
from resemblance import belief
from resemblance.belief import Frame, combine

TWO = Frame(["a", "b"])
FINE, COARSE = Frame(["car", "person", "truck"]), Frame(["person", "vehicle"])
PARTS = {"vehicle": ("car", "truck")}
LOSS = {"stop": {"a": 0, "b": 1}, "go": {"b": 0, "a": 10}}
VAGUE = TWO.mass({"a": 0.6, TWO.all: 0.4})


def grid_on(frame, make, shape=(3, 4), dtype=np.float64):
    sets = list(make.masses(frame, [7])[0])
    values = make.rng.dirichlet(np.ones(len(sets)), shape).astype(dtype)
    return frame.masses(values, sets)


def assert_cells(grid, result, of_cell):
    assert result.dtype == grid.dtype
    for at in np.ndindex(grid.shape):
        assert dict(result.at[at]) == pytest.approx(dict(of_cell(grid.at[at])), rel=1e-5)


def test_a_coarse_classifier_is_fused_with_a_fine_one():
    coarse = COARSE.mass({"vehicle": 0.9, "person": 0.1})
    fine = FINE.mass({"car": 0.6, "truck": 0.3, "person": 0.1})
    fused = combine([fine, coarse.refine(FINE, PARTS)], rule="dempster")
    assert_allclose(fused, [0.6585, 0.0122, 0.3293], atol=5e-5)
    assert coarse.refine(FINE, PARTS).coarsen(COARSE, PARTS) == coarse


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [6, 150])
def test_sets_go_to_the_hypotheses_that_they_touch(make, width, dtype):
    fine, coarse = Frame(range(width)), Frame(list("xyz"))
    parts = {label: tuple(range(i, width, 3)) for i, label in enumerate(coarse)}
    grid = grid_on(fine, make, dtype=dtype)
    coarsened = grid.coarsen(coarse, parts)
    assert_cells(grid, coarsened, lambda cell: cell.coarsen(coarse, parts))
    refined = coarsened.refine(fine, parts)
    assert_cells(coarsened, refined, lambda cell: cell.refine(fine, parts))
    for labels in ("x", "y", "z", "xy", "xz", "yz"):
        members = [i for label in labels for i in parts[label]]
        for same in (grid, refined):
            assert_allclose(coarsened.bel(list(labels)), same.bel(members), 1e-5)


def test_faint_masses_survive_a_change_of_frame():
    sure = combine([COARSE.mass([0.99, 0.01])] * 200, rule="dempster").refine(FINE, PARTS)
    assert sure.condition("car")["car"] == 1


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"vehicle": "car"}, "'truck' is a part of nothing"),
        ({"vehicle": FINE.labels}, "'person' is a part of both"),
        ({"vehicle": FINE.labels, "person": ()}, "'person' has no part"),
        ({"vehicle": ("car", "lorry")}, "'lorry' is not among"),
        (["car"], "must map"),
    ],
)
def test_parts_must_divide_the_fine_frame(parts, message):
    with pytest.raises((ValueError, KeyError, TypeError), match=message):
        COARSE.mass([0.5, 0.5]).refine(FINE, parts)


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_contextual_discount_of_mercier(kind):
    trust, expected = kind({"b": 1, "a": 0.5}), {"a": 0.6, "b": 0.2, ("a", "b"): 0.2}
    assert TWO.mass([0.6, 0.4]).discount(trust).to_dict() == pytest.approx(expected)
    assert TWO.masses([[0.6, 0.4]] * 2).discount(trust).at[1].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("frame", [Frame(range(5)), Frame(range(90)), Frame(range(4), "all")])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_contextual_discount_is_disjunctive(make, frame, dtype):
    trust, grid = {0: 0.3, 1: 0, 2: 1, 3: 0.9}, grid_on(frame, make, dtype=dtype)
    doubts = [frame.mass({frame.empty: kept, label: 1 - kept}) for label, kept in trust.items()]
    assert_cells(grid, grid.discount(trust), lambda m: combine([m, *doubts], rule="disjunctive"))
    assert_cells(grid, grid.discount(trust), lambda m: m.discount(trust))
    by_column = grid.discount({0: [1, 0.3, 0, 1]})
    assert_cells(grid.at[:, 1], by_column.at[:, 1], lambda m: m.discount({0: 0.3}))


def test_contextual_discount_refuses_at_once():
    frame = Frame(range(40))
    with pytest.raises(rs.TooLargeError, match="fewer labels"):
        frame.mass({0: 1}).discount(dict.fromkeys(frame, 0.5))
    with pytest.raises(ValueError, match=r"reliability\['a'\] is 1.5"):
        VAGUE.discount({"a": 1.5})


@pytest.mark.parametrize(
    "loss",
    [
        LOSS,
        pd.DataFrame(LOSS),
        pd.DataFrame(LOSS).T,
        pd.DataFrame({"action": ["stop", "go"], " B": [1, 0], "a": [0, 10]}),
    ],
)
def test_expected_losses(loss):
    assert VAGUE.decide("betp", loss=loss).scores == pytest.approx({"stop": 0.2, "go": 8})
    assert VAGUE.decide("worst", loss=loss).scores == pytest.approx({"stop": 0.4, "go": 10})
    assert VAGUE.decide(loss=loss).best == ("stop",)


def test_a_square_loss_table_is_read_only_if_its_sides_do_not_matter():
    table = pd.DataFrame([[0, 1], [1, 0]], TWO.labels, TWO.labels)
    assert VAGUE.decide(loss=table).best == ("a",)
    with pytest.raises(ValueError, match="both axes"):
        VAGUE.decide(loss=table * [1, 5])
    assert VAGUE.decide(loss=(table * [1, 5]).to_dict("index")).best == ("b",)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "worst"}, "needs loss="),
        ({"by": "pl", "loss": LOSS}, "does not take loss="),
        ({"among": ["a"], "loss": LOSS}, "leave out among="),
        ({"loss": {"go": {"a": 1}}}, "'b' is among the frame's labels"),
        ({"loss": {"go": {"a": 1, "b": None}}}, r"loss\['go', 'b'\] is nan"),
        ({"loss": np.eye(2)}, "must be a dict"),
        ({"loss": {}}, "one or more"),
    ],
)
def test_bad_losses(options, message):
    with pytest.raises(ValueError, match=message):
        VAGUE.decide(**options)


@pytest.mark.parametrize("frame", [Frame(range(4)), Frame(range(70)), Frame(range(3), "all")])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(), (0,), (3, 4)])
def test_every_cell_decides_as_its_mass_does(make, frame, dtype, shape):
    grid = grid_on(frame, make, shape, dtype)
    calls = [
        {"by": by, "among": among}
        for by in ("betp", "dsmp", "bel", "pl", "interval")
        for among in (None, [2, (0, 1), 1])
    ]
    if frame.exclusive:
        loss = {action: make.rng.normal(size=len(frame)) for action in ("p", 7, None)}
        calls += [{"by": by, "loss": loss} for by in ("betp", "worst")]
    for options in calls:
        found = grid.decide(**options)
        scores = np.asarray(found.scores)
        assert scores.dtype == dtype and found.best.shape == found.tied.shape == shape
        for at in np.ndindex(shape):
            expected = grid.at[at].decide(**options)
            assert_allclose(scores[at], expected.scores, 1e-5, 1e-6)
            assert found.best[at] == expected.best[0] and found.tied[at] == expected.tied
    for name in ("nonspecificity", "ambiguity"):
        values = getattr(grid, name)()
        assert values.dtype == dtype
        for at in np.ndindex(shape):
            assert values[at] == pytest.approx(getattr(grid.at[at], name)(), abs=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ties_go_to_the_first(dtype):
    frame = Frame(list("abc"))
    grid = frame.masses(np.array([[0.3, 0.1, 0.4, 0.2]], dtype), ["b", "c", ("a", "c"), "a"])
    found = grid.decide("bel", among=["a", "b", "c"]), grid.decide("betp", among=["b", "c"])
    assert_array_equal(
        [[d.best, d.tied == tied] for d, tied in zip(found, [0, 1], strict=True)],
        [[["b"], [True]]] * 2,
    )


def test_measures_of_uncertainty():
    assert (VAGUE.nonspecificity(), VAGUE.ambiguity()) == pytest.approx((0.4, 0.7219), abs=5e-5)
    frame = Frame(range(128))
    blank, sure = frame.mass({frame.all: 1}), frame.mass({5: 1})
    assert (blank.nonspecificity(), blank.ambiguity()) == (7, 7)
    assert (sure.nonspecificity(), sure.ambiguity()) == (0, 0)


def test_a_grid_needs_few_temporaries(rng):
    grid = TWO.masses(rng.dirichlet([1, 1, 1], 100_000).astype("f4"), ["a", "b", TWO.all])
    for call, planes in [(grid.nonspecificity, 1), (grid.decide, 8), (grid.ambiguity, 5)]:
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < (planes + 0.5) * 400_000


@pytest.mark.parametrize("rule", ["rc", "mrc"])
def test_the_tree_of_mass_functions_is_that_of_combine(make, rule):
    sources = make.masses(Frame(list("abcde")), [4, 5, 3])
    assert_allclose(belief.coarsening(sources, rule=rule).masses, combine(sources, rule=rule))
    named, trust = dict(zip("xyz", sources, strict=True)), {"z": 0.5, "x": 1, "y": 1}
    sources[2] = sources[2].discount(0.5)
    tree = belief.coarsening(named, rule=rule, reliability=trust)
    assert sorted(tree.order) == list("abcde")
    assert_allclose(tree.masses, combine(sources, rule=rule), atol=0.01)
