"""Partial text, taxonomies, negation, lists of criteria, ties, and the advice in a result."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from resemblance import cases
from resemblance.cases import at_least, at_most, between, contains, equal, has, near, related
from resemblance.reference import cases as reference

CARS = pd.DataFrame(
    {
        "make": ["Audi", " skoda", "Opel", "Fiat", None],
        "fuel": ["Diesel", "Gas", "diesel", None, "Gas"],
        "price": [14_000, 9000, 16_000, np.inf, np.nan],
        "extras": ["Tow bar|Radio", "radio", "Roof", "", "Tow bar"],
    }
)
MAKES = {"vw group": ["audi", "skoda"], "psa": ["opel"]}
BASE = cases.CaseBase(CARS)


def local(column, criterion):
    best = BASE.retrieve({column: criterion}, missing="skip")
    return best.local[column].sort_index().to_numpy()


def passing(column, criterion):
    return sorted(BASE.retrieve({column: criterion}).scores.index)


def test_contains_is_plain_text_in_any_case():
    assert_array_equal(local("extras", contains(" W BAR")), [1, 0, 0, np.nan, 1])
    for text in ("r|r", "o", ".", "roof"):
        cells = CARS["extras"].astype(object).replace("", None).to_numpy()
        assert_array_equal(local("extras", contains(text)), reference.contains(cells, text))


def test_related_is_wu_and_palmers_score():
    assert_array_equal(local("make", related("AUDI", MAKES)), [1, 0.5, 0, 0, np.nan])
    assert passing("make", related("vw group", MAKES, hard=True)) == [0, 1]
    nested = {"german": [{"vw": {"audi": None, "cheap": {"skoda"}}}, "opel"], "italian": "fiat"}
    parents = {"german": None, "vw": "german", "audi": "vw", "cheap": "vw", "skoda": "cheap"}
    parents |= {"opel": "german", "italian": None, "fiat": "italian"}
    makes = CARS["make"].to_numpy(object, na_value=None)
    for value in parents:
        assert_allclose(
            local("make", related(value, nested)), reference.related(makes, value, parents)
        )


@pytest.mark.parametrize(
    ("column", "make"),
    [
        ("fuel", lambda hard: equal("gas", hard=hard)),
        ("make", lambda hard: cases.one_of(["audi", "opel"], hard=hard)),
        ("make", lambda hard: related("audi", MAKES, hard=hard)),
        ("make", lambda hard: contains("d", hard=hard)),
        ("fuel", lambda hard: at_least("gas", order=["diesel", "gas"], hard=hard)),
        ("price", lambda hard: at_most(14_000, hard=hard)),
        ("price", lambda hard: between(10_000, 14_000, scale=4000, hard=hard)),
        ("price", lambda hard: near(15_000, scale=2000, hard=hard)),
        ("extras", lambda hard: has("radio", sep="|", hard=hard)),
    ],
)
def test_negation_is_the_complement_among_filled_cells(isa, column, make):
    scores = local(column, make(False))
    assert_allclose(local(column, ~make(False)), 1 - scores)
    order = np.argsort(np.nan_to_num(scores - 1), kind="stable")
    assert_array_equal(BASE.retrieve({column: ~make(False)}).scores.index, order)
    both = passing(column, make(True)) + passing(column, ~make(True))
    assert sorted(both) == np.flatnonzero(~np.isnan(scores)).tolist()
    assert ~~make(True) == make(True)


def test_negated_tags_are_all_unwanted():
    unwanted = ~has("radio", "tow bar", sep="|", hard=True)
    assert passing("extras", unwanted) == [2]
    assert repr(unwanted) == "~has('radio', 'tow bar', sep='|', hard=True)"


@pytest.mark.parametrize(
    ("weights", "apart"),
    [(None, None), ({"price": 2, "fuel": 1}, [2, 2, 1]), ({"price": [0, 3], "fuel": 1}, [0, 3, 1])],
)
def test_a_list_is_as_criteria_on_copies_of_the_column(weights, apart):
    limit, wish = at_most(15_000, hard=True), at_most(12_000)
    found = BASE.retrieve({"price": [limit, wish], "fuel": "diesel"}, weights=weights)
    query = {"price": limit, "copy": wish, "fuel": "diesel"}
    expected = cases.CaseBase(CARS.assign(copy=CARS["price"])).retrieve(
        query, weights=apart and dict(zip(query, apart, strict=True))
    )
    assert found.scores.equals(expected.scores)
    assert list(found.local)[1:] == ["price: at_most(12000)", "fuel"]


def test_a_list_may_change_between_queries():
    limits = [at_most(15_000, hard=True)]
    assert passing("price", limits) == [0, 1]
    limits.append(at_least(10_000, hard=True))
    assert passing("price", limits) == [0]


@pytest.mark.parametrize("k", [3, 700])
def test_then_by_equals_reference(isa, rng, k):
    seats, price = rng.integers(1, 8, 40_000).astype(float), rng.integers(0, 9000, 40_000) / 4
    price[::3] = np.nan
    base = cases.CaseBase(pd.DataFrame({"seats": seats, "price": price}))
    rows, scores = reference.retrieve([reference.at_least(seats, 5)], k=k, then_by=price)
    for threads in (1, 3):
        (best,) = base.retrieve_many(
            [{"seats": at_least(5)}], k=k, then_by="Price", threads=threads
        )
        assert_array_equal(best.scores.index, rows)
        assert_array_equal(best.scores, scores)


@pytest.mark.parametrize(
    "cells",
    [
        ["1000", "-", "900", "80"],
        ["Zoe", " ", "ami", "3 Series"],
        ["2024-02-01", None, "15 Jan 2024", "2023-12-31"],
        pd.to_datetime(["2024-02-01", None, "2024-01-15", "2023-12-31"]),
        pd.array([2**62 + 2, None, 2**62 + 1, 2**62], "Int64"),
        pd.Categorical(["ideal", None, "good", "poor"], ["poor", "good", "ideal"], ordered=True),
    ],
)
def test_then_by_orders_values_by_their_meaning(cells):
    base = cases.CaseBase(pd.DataFrame({"all": "same", "v": cells}))
    assert list(base.retrieve({"all": "same"}, then_by=["all", "v"]).scores.index) == [3, 2, 0, 1]


def test_an_empty_result_says_what_to_relax():
    query = {
        "price": [at_most(15_000, hard=True), at_least(10_000, hard=True)],
        "fuel": equal("diesel", hard=True),
        "make": ~equal("audi", hard=True),
        "extras": contains("roof"),
    }
    best = BASE.retrieve(query)
    assert best.relax.to_dict() == {"price": 1, "fuel": 0, "make": 1}
    assert "Without the hard criteria on 'price', 1 would pass" in repr(best)
    assert repr(pickle.loads(pickle.dumps(best))) == repr(best)
    assert BASE.retrieve({"fuel": "gas"}).relax.empty
    hopeless = {"price": at_most(1, hard=True), "fuel": equal("coal", hard=True)}
    assert "' and '" in repr(BASE.retrieve(hopeless))


def test_relax_counts_all_blocks(isa, rng):
    table = pd.DataFrame(rng.integers(0, 50, (20_001, 2)), columns=["a", "b"])
    query = {"a": at_most(9, hard=True), "b": equal(3, hard=True)}
    expected = [(table["b"] == 3).sum(), (table["a"] <= 9).sum()]
    assert cases.CaseBase(table).retrieve(query, k=0).relax.tolist() == expected


@pytest.mark.parametrize(
    ("query", "note"),
    [
        ({"fuel": "deisel"}, "No case has 'deisel' in 'fuel'; did you mean 'Diesel'?"),
        ({"fuel": equal("deisel", hard=True)}, "did you mean 'Diesel'?"),
        ({"fuel": ~cases.one_of(["gas", "coal"])}, "No case has 'coal' in 'fuel'"),
        ({"extras": has("raido", "roof", sep="|")}, "did you mean 'Radio'?"),
        ({"extras": contains("rooof")}, "contains 'rooof'; did you mean 'Roof'?"),
    ],
)
def test_a_value_that_no_case_has_is_shown(query, note):
    assert repr(BASE.retrieve(query)).endswith(note)


def test_known_values_get_no_note():
    query = {"fuel": "GAS ", "make": related("vw group", MAKES), "extras": contains("bar")}
    assert "No case" not in repr(BASE.retrieve(query))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: contains(5), TypeError, "takes text"),
        (lambda: passing("price", contains("9")), ValueError, "holds numbers"),
        (lambda: related("adui", MAKES), KeyError, "did you mean 'audi'"),
        (lambda: related("vw", {"vw": ["VW", "audi"]}), ValueError, "'VW' in two places"),
        (lambda: related("audi", ["audi"]), TypeError, "must be a dict"),
        (lambda: passing("fuel", ["gas", "diesel"]), TypeError, "one_of"),
        (lambda: equal("gas") | equal("diesel"), TypeError, "use one_of"),
        (lambda: at_least(1) & at_most(2), TypeError, "list of criteria"),
        (lambda: contains(["a", "b"]), TypeError, "use a list of criteria"),
        (lambda: related("a", {"a": "vw", "b": "vw"}), ValueError, "each group to its members"),
        (lambda: BASE.retrieve({"fuel": "gas"}, then_by="-price"), TypeError, "negated column"),
        (lambda: BASE.retrieve({"fuel": "gas"}, then_by={"price": -1}), TypeError, "lowest first"),
        (lambda: passing("fuel", []), TypeError, "list of criteria"),
        (lambda: BASE.retrieve({"fuel": "gas"}, then_by="prize"), KeyError, "mean 'price'"),
        (
            lambda: BASE.retrieve({"fuel": "gas"}, weights={"fuel": [1, 2]}),
            ValueError,
            "one for each",
        ),
        (lambda: BASE.retrieve({"price": ~at_least(1)}, weights="requirement"), ValueError, "~at_"),
    ],
)
def test_bad_queries(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("cells", [["8 GB", "16 GB"], ["900", "1000", "ask"], ["01/02/2024"]])
def test_then_by_refuses_text_with_no_clear_order(cells):
    with pytest.raises(ValueError, match="no clear place"):
        cases.CaseBase(pd.DataFrame({"v": cells})).retrieve({"v": contains("0")}, then_by="v")


def test_an_empty_result_names_the_columns_to_relax_together():
    query = {
        "price": at_most(10, hard=True),
        "fuel": equal("diesel", hard=True),
        "make": equal("fiat", hard=True),
    }
    none = BASE.retrieve(query)
    advice = "Without the hard criteria on 'price' and 'make', 2 would pass"
    assert (
        repr(none) == repr(pickle.loads(pickle.dumps(none))) == f"Retrieval of no cases\n{advice}"
    )


def test_a_misspelt_member_of_a_taxonomy_is_told():
    best = BASE.retrieve({"make": related("audi", {"vw group": ["audi", "skodda", "porsche"]})})
    assert repr(best).count("No case has") == 1
    assert "No case has 'skodda' in 'make'; did you mean" in repr(best)


def test_a_suggested_word_has_no_punctuation_around_it():
    films = cases.CaseBase(pd.DataFrame({"title": ["Matrix, The (1999)"]}))
    assert "mean 'Matrix'?" in repr(films.retrieve({"title": contains("matirx")}))


def test_a_column_of_lists_takes_one_tag_as_an_example_and_breaks_no_ties():
    films = cases.CaseBase(pd.DataFrame({"tags": [np.array(["war"]), np.array(["war", "spy"])]}))
    query = films.like({"tags": "spy"})
    assert films.retrieve(query).scores.to_dict() == {1: 1.0, 0: 0.0}
    with pytest.raises(ValueError, match="then_by names 'tags'"):
        films.retrieve(query, then_by="tags")
    with pytest.raises(TypeError, match=r"holds \['war'\], but"):
        films.retrieve({"tags": "spy"})
