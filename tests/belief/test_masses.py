import contextlib
import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from resemblance import TooLargeError, belief
from resemblance.belief import Frame, Mass
from resemblance.reference import belief as reference

PETS = Frame(["cat", "act", "dog"])
FRAMES = [
    Frame(["only"]),
    PETS,
    Frame(["a|b", "a & b", " a", "=1+1", "mass", "", 7, "7", "é\n"]),
    Frame(range(130)),
    Frame(list("abcd"), overlaps="all"),
    Frame(list("abcde"), overlaps=[{"a", "b"}, ("b", "c", "d")]),
]


@pytest.mark.parametrize(("size", "count"), [(1, 2), (2, 5), (3, 19), (4, 167)])
def test_free_frames_have_the_known_number_of_propositions(size, count):
    frame = Frame(range(size), overlaps="all")
    found, grown = set(), {frame.empty, *map(frame.__getitem__, frame)}
    while grown != found:
        found = grown
        grown = {r for p in found for q in found for r in (p | q, p & q)}
    assert len(found) == len(set(map(repr, found))) == count


def test_propositions():
    cat, act, dog = map(PETS.__getitem__, PETS)
    assert cat != act and cat & act == PETS.empty
    assert cat | "dog" == PETS["dog", "cat"] == PETS[{"cat", dog}] == ~act
    assert cat < cat | dog <= PETS.all and PETS.all >= cat and not cat < cat
    assert (dog | cat).labels == ("cat", "dog") and len(PETS.all) == 3
    hybrid = FRAMES[-1]
    assert (hybrid["a"] & "b").regions == (("a", "b"),) and not hybrid["a"] & "c"
    assert (hybrid["b"] & "c" | "e").labels == ("b", "c", "e")
    with pytest.raises(ValueError, match="no complement"):
        ~hybrid["a"]
    with pytest.raises(ValueError, match="another frame"):
        cat | hybrid["a"]


def test_labels_of_any_container():
    assert Frame(np.arange(3)) == Frame({2, 0, 1}) == Frame(pd.Index([0, 1, 2])) == Frame(range(3))
    assert repr(Frame(np.array(["a", "b"]), overlaps=[("a", "b")])) == (
        "Frame(['a', 'b'], overlaps='all')"
    )


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (["abc"], TypeError, "list of strings"),
        ([[]], ValueError, "at least one"),
        ([["a", "a"]], ValueError, r"labels\[1\] repeats 'a'"),
        ([["a", 1.5]], TypeError, r"labels\[1\] is 1.5"),
        ([["a", "b"], ["a", "b"]], TypeError, "groups of labels"),
        ([["a", "b"], "free"], ValueError, "'all'"),
        ([["a", "b"], True], TypeError, "overlaps is True"),
        ([["a", "b"], [{"a", "c"}]], KeyError, "'c' is not among"),
        ([range(17), "all"], TooLargeError, "overlaps="),
        ([range(10**12)], TooLargeError, "belief.fuse"),
    ],
)
def test_bad_frames(arguments, error, message):
    with pytest.raises(error, match=message):
        Frame(*arguments)


@pytest.mark.parametrize(
    ("masses", "error", "message"),
    [
        ({"cat": 0.7, "dog": 0.7}, ValueError, "sum to 1.4"),
        ({"cat": 0.7}, ValueError, "give the rest to frame.all"),
        ({}, ValueError, "sum to 0"),
        ({"cat": 1, "dog": -0.1, "act": 0.1}, ValueError, r"masses\['dog'\] is -0.1"),
        ({"cat": 1, "dog": None}, ValueError, r"masses\['dog'\] is nan"),
        ({"cat": 10**400}, ValueError, "too large"),
        ({"cat": "1"}, TypeError, r"masses\['cat'\] is '1'"),
        ({"cat": [1]}, TypeError, "must be a number"),
        ({"Cat ": 1}, KeyError, "did you mean 'cat'"),
        ({"cat|dog": 1}, KeyError, "tuple"),
        ({PETS["cat"] & "dog": 1}, ValueError, "overlaps="),
        ({FRAMES[0].all: 1}, ValueError, "another frame"),
        ([0.5, 0.5], ValueError, "3 numbers"),
        (pd.DataFrame({"focal": ["cat"], "mass": [1]}), ValueError, "a Series of masses"),
        (pd.DataFrame({"cat": [2], "act": 0, "dog": 0, "mass": 1}), ValueError, "0 or 1"),
        (1.0, TypeError, "must map"),
    ],
)
def test_bad_masses(masses, error, message):
    with pytest.raises(error, match=message):
        PETS.mass(masses)


def test_the_class_points_to_frame_mass():
    with pytest.raises(TypeError, match="frame.mass"):
        Mass(PETS, {"cat": 1})


def test_a_mass_is_a_mapping():
    mass = PETS.mass({"cat": 0.333, ("dog", "cat"): 0.111, ("cat", "dog"): 0.555, "act": 0})
    assert mass.to_dict() == pytest.approx({"cat": 1 / 3, ("cat", "dog"): 2 / 3})
    assert mass["act"] == 0 and "cat" in mass and "act" not in mass and "cow" not in mass
    assert list(mass.items()) == [(p, mass[p]) for p in mass] and len(mass.items()) == 2
    assert repr(mass) == "Mass({'cat' | 'dog': 0.666667, 'cat': 0.333333})"
    assert PETS.mass(pd.Series({"dog": 0.75, "cat": 0.25})) == PETS.mass([0.25, 0, 0.75])


@pytest.mark.parametrize("frame", FRAMES, ids=lambda frame: str(len(frame)))
def test_round_trips_lose_nothing(frame, make):
    sources = make.masses(frame, [5, 4], skew=20)
    found_empty = [p for p in sources[0] if p != frame.all][:1]
    for mass in (
        *sources,
        belief.combine(sources, rule="conjunctive"),
        belief.combine(sources, rule="dsmh", empty=found_empty),
        frame.mass(make.rng.dirichlet(np.ones(len(frame)))).discount(0.7),
    ):
        assert frame.mass(mass.to_dict()) == frame.mass(mass) == frame.mass(mass.to_frame()) == mass
        for copy in (Mass.from_json(mass.to_json()), pickle.loads(pickle.dumps(mass))):
            assert copy == mass and copy.conflict == mass.conflict
        assert frame.mass(pickle.loads(pickle.dumps(mass.to_dict()))) == mass
        if len(frame.all) < 20:
            assert Mass.from_dense(frame, mass.to_dense()) == mass


def test_json_keeps_a_result_that_lost_mass():
    lossy = belief.combine([PETS.mass({"cat": 0.4, "dog": 0.6})], rule="dubois_prade", empty="cat")
    assert Mass.from_json(lossy.to_json()).to_dict() == {"dog": 0.6}
    assert lossy.normalize().to_dict() == {"dog": 1}


def test_a_table_as_a_spreadsheet_saves_it():
    expected = PETS.mass({"cat": 0.25, ("cat", "dog"): 0.75})
    text = " Mass,DOG,cat,act\n.25,,1,\n,,,\n.75,1,1,0\n"
    assert PETS.mass(pd.read_csv(io.StringIO(text))) == expected
    numbered = Frame([3, 1]).mass({3: 0.5, (1, 3): 0.5})
    saved = pd.read_csv(io.StringIO(numbered.to_frame().to_csv(index=False)))
    assert numbered.frame.mass(saved) == numbered


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["a", "b", "all"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("a"), inner),
    max_leaves=6,
)


@given(st.data())
def test_damaged_json_gives_a_mass_function_or_an_error(data):
    text = Frame(["a", "b"], "all").mass({"a": 0.5, "b": 0.5}).to_json()
    document = json.loads(text)
    document[data.draw(st.sampled_from(list(document)))] = data.draw(JSON_VALUES)
    with contextlib.suppress(ValueError):
        assert 0 < sum(Mass.from_json(json.dumps(document)).values()) <= 1 + 1e-12
    with pytest.raises(ValueError, match="not valid JSON"):
        Mass.from_json(text[: data.draw(st.integers(0, len(text) - 1))])


def test_json_of_a_later_version_is_refused():
    text = PETS.mass({"cat": 1}).to_json().replace('"version": 2', '"version": 3')
    with pytest.raises(ValueError, match="version 3"):
        Mass.from_json(text)


@pytest.mark.parametrize("dtype", ["f2", ">f4", ">f8", "g", object])
def test_arrays_of_any_layout(dtype):
    values = np.array([0.25, 9, 0, 9, 0.75, 9, 0, 9], dtype)[::2]
    values.flags.writeable = False
    assert Frame(range(4)).mass(values).to_dict() == {0: 0.25, 2: 0.75}
    assert Mass.from_dense(Frame(range(2)), values).to_dict() == {(): 0.25, 1: 0.75}


@pytest.mark.parametrize("frame", FRAMES, ids=lambda frame: str(len(frame)))
def test_transforms_match_the_reference(frame, make):
    for mass in make.masses(frame, [1, 6, 20]):
        plain, regions = make.plain(mass), len(frame.all)
        for p in [frame.empty, frame.all, *make.masses(frame, [5])[0], *mass]:
            for name in ("bel", "pl", "commonality"):
                assert getattr(mass, name)(p) == pytest.approx(
                    getattr(reference, name)(plain, p._bits)
                )
            assert mass.bel(p) - 1e-12 <= mass.dsmp()[p] <= mass.pl(p) + 1e-12
        np.testing.assert_allclose(mass.betp().of_regions, reference.probabilities(plain, regions))
        for epsilon in (0, 5e-324, 1e-3, 5):
            expected = reference.probabilities(plain, regions, epsilon)
            np.testing.assert_allclose(mass.dsmp(epsilon).of_regions, expected, atol=1e-300)
        np.testing.assert_allclose(mass.dsmp(1e308).of_regions, mass.betp().of_regions)
        assert list(mass.betp()) == list(frame.labels)


def test_discounting_and_conditioning():
    mass = PETS.mass({"cat": 0.5, ("act", "dog"): 0.5})
    assert mass.discount(reliability=0.5).to_dict() == {
        "cat": 0.25,
        ("act", "dog"): 0.25,
        ("cat", "act", "dog"): 0.5,
    }
    assert mass.discount(1) == mass and mass.discount(0) == PETS.mass({PETS.all: 1})
    assert mass.discount(0.5).discount(0.5) == mass.discount(0.25)
    assert mass.condition(("cat", "dog")).to_dict() == {"cat": 0.5, "dog": 0.5}
    assert mass.condition("dog").to_dict() == {"dog": 1}
    with pytest.raises(ValueError, match="plausibility is 0"):
        PETS.mass({"cat": 1}).condition("dog")
    with pytest.raises(ValueError, match="reliability is 1.1"):
        mass.discount(1.1)


def test_probabilities_leave_out_the_empty_set():
    assert dict(PETS.mass({(): 0.5, "cat": 0.5}).betp()) == {"cat": 1, "act": 0, "dog": 0}
    with pytest.raises(ValueError, match="total conflict"):
        PETS.mass({PETS.empty: 1}).betp()


WEIGHTS = st.sampled_from([5e-324, 1e-310, 1e-160, 1e-17, 1e-9, 0.3, 1.0])
SOURCE = st.dictionaries(
    st.frozensets(st.integers(0, 3), min_size=1), WEIGHTS, min_size=1, max_size=4
)


@given(st.lists(SOURCE, min_size=1, max_size=7))
def test_extreme_masses_give_a_mass_function_under_every_rule(weights):
    frame = Frame(range(4))
    sources = [frame.mass({a: w / sum(s.values()) for a, w in s.items()}) for s in weights]
    possible = any(all(mass.pl(i) for mass in sources) for i in frame)
    for rule in belief.RULES:
        if rule == "dempster" and not possible:
            continue
        given = [mass.discount(0.99) for mass in sources] if rule == "cautious" else sources
        result = belief.combine(given, rule=rule)
        assert min(result.values()) > 0 and sum(result.values()) == pytest.approx(1, abs=1e-12)
        if rule != "conjunctive":
            assert sum(result.dsmp(0).values()) == pytest.approx(1, abs=1e-12)
            assert 0 <= belief.distance(result, sources[0]) <= 1
            assert result.decide("interval").best


def test_a_label_or_range_stands_for_a_proposition_on_either_side():
    frame = belief.Frame(range(4))
    both = frame[range(2)]
    assert both == frame[0, 1]
    assert both >= 0 and both > 1 and both >= (0, 1)
    assert not (both > (0, 1) or both >= 2)


def test_numpy_reads_values_and_never_keys():
    frame = Frame(range(3))
    mass = frame.mass([0.05, 0.9, 0.05])
    for mapping in (mass, mass.betp(), mass.dsmp(), mass.decide("pl").scores):
        assert np.argmax(mapping) == 1 and np.max(mapping) == pytest.approx(0.9)
    assert np.argmax(frame.mass([0, 0.1, 0.9])) == 2
    assert pd.Series(PETS.mass({"dog": 1}).betp()).idxmax() == "dog"
    vague = mass.discount(0.5)
    with pytest.raises(TypeError, match="betp"):
        np.argmax(vague)
    assert pd.Series([mass, vague])[1] is np.array([mass, vague], object)[1] is vague


@pytest.mark.parametrize(("dtype", "noise"), [(np.float64, 2e-16), (np.float32, 2e-7)])
def test_rounding_noise_is_not_refused(dtype, noise):
    values = np.array([1 + noise, -noise, 0], dtype)
    clean = PETS.mass({"cat": 1})
    for masses in (values, dict(zip(PETS, values, strict=True)), pd.Series(values, list(PETS))):
        assert PETS.mass(masses).to_dict() == pytest.approx({"cat": 1})
    assert clean.discount(values[0]) == clean and clean.discount(values[1])[PETS.all] == 1
    assert PETS.mass(np.full(3, 0.333, dtype))["cat"] == pytest.approx(1 / 3)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_a_table_of_any_library(library):
    module = pytest.importorskip(library)
    mass = Frame([3, 1]).mass({3: 0.25, (1, 3): 0.75})
    columns = {str(name): list(column) for name, column in mass.to_frame().iloc[:, ::-1].items()}
    assert (
        mass.frame.mass((module.table if library == "pyarrow" else module.DataFrame)(columns))
        == mass
    )


def test_a_data_array_is_read_by_its_exact_coordinates():
    xr = pytest.importorskip("xarray")
    masses = xr.DataArray([0.75, 0.25, 0], {"pet": ["dog", "cat", "act"]})
    assert PETS.mass(masses) == PETS.mass([0.25, 0, 0.75])
    with pytest.raises(KeyError, match="did you mean 'dog'"):
        PETS.mass(masses.assign_coords(pet=["Dog", "cat", "act"]))


def test_a_masked_mass_is_missing():
    with pytest.raises(ValueError, match=r"masses\[1\] is nan"):
        PETS.mass(np.ma.array([0.5, 0.5, 0], mask=[0, 1, 0]))


def test_the_remedies_for_an_improper_mass_work():
    cat, dog = PETS.mass({"cat": 1}), PETS.mass({"dog": 1})
    with pytest.raises(ValueError, match="'pcr6' or 'yager', or discount"):
        belief.combine([cat, dog], rule="dempster")
    softened = [cat.discount(0.9), dog.discount(0.9)]
    for sources, rule in [([cat, dog], "pcr6"), ([cat, dog], "yager"), (softened, "dempster")]:
        assert belief.combine(sources, rule=rule).decide().best[0] == "cat"
    open_world = belief.combine(softened, rule="conjunctive")
    with pytest.raises(ValueError, match=r"call its normalize\(\)"):
        belief.combine([open_world, cat], rule="pcr6")
    assert belief.combine([open_world.normalize(), cat], rule="pcr6").decide().best == ("cat",)


def test_a_series_of_whole_labels_discounts_by_hypothesis_unless_it_could_be_by_cell():
    frame, trust = belief.Frame([0, 1]), pd.Series([0.5, 1.0])
    grid = frame.masses([[0.3, 0.7], [0.6, 0.4], [1, 0]])
    assert grid.discount(trust).at[1].bel(1) == pytest.approx(grid.at[1].discount(trust).bel(1))
    with pytest.raises(ValueError, match="to_dict"):
        grid.at[:2].discount(trust)


def test_decisions_keep_long_whole_labels():
    labels = [-1, 2**63 + 1]
    assert belief.Frame(labels).masses([[0.9, 0.1], [0.2, 0.8]]).decide().best.tolist() == labels
