import ast
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from resemblance import cases
from resemblance.cases import at_least, equal, has, near, one_of, similar
from resemblance.reference import cases as reference

GENRES = [["Comedy", "Drama"], [" drama", "DRAMA"], None, [], ["War", "comedy "]]
HOLDERS = [list, tuple, set, frozenset, np.array, "arrow", "large arrow", "polars"]


def films(holder):
    if holder == "polars":
        return pytest.importorskip("polars").DataFrame({"genres": GENRES})
    if isinstance(holder, str):
        pa = pytest.importorskip("pyarrow")
        kind = (pa.list_ if holder == "arrow" else pa.large_list)(pa.string())
        return pd.DataFrame({"genres": pd.Series(GENRES, dtype=pd.ArrowDtype(kind))})
    return pd.DataFrame({"genres": [None if cell is None else holder(cell) for cell in GENRES]})


@pytest.mark.parametrize("holder", HOLDERS)
def test_has_scores_the_share_of_tags_held(holder):
    base = cases.CaseBase(films(holder))
    best = base.retrieve({"genres": has("comedy", "Drama", "DRAMA")}, missing="skip")
    assert_array_equal(best.local.sort_index()["genres"], [1, 0.5, np.nan, 0, 0.5])
    assert list(base.retrieve({"genres": has("comedy", "drama", hard=True)}).scores.index) == [0]
    assert base.retrieve(base.like(base.table[4:]), k=2).scores.to_dict() == {4: 1, 0: 0.5}
    base.add({"genres": ["Noir", "War"]})
    assert list(base.retrieve({"genres": has("war", hard=True)}).scores.index) == [4, 5]


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize(
    "criterion",
    [
        equal("Comedy"),
        one_of(["War"]),
        similar("War", {("War", "Drama"): 1}),
        at_least(1),
        near("War", scale=1, order=["War"]),
    ],
)
def test_other_criteria_refuse_cells_of_several_values(holder, criterion):
    with pytest.raises(TypeError, match="'genres' holds .* use has"):
        cases.CaseBase(films(holder)).retrieve({"genres": criterion})


def test_a_list_added_to_text_is_refused_by_the_next_query():
    base = cases.CaseBase(pd.DataFrame({"genres": ["War"]}))
    base.retrieve({"genres": "war"})
    base.add({"genres": ("War", "Drama")})
    with pytest.raises(TypeError, match="use has"):
        base.retrieve({"genres": "war"})
    assert base.retrieve({"genres": has("war")}).scores.tolist() == [1, 1]


@pytest.mark.parametrize("rows", [0, 1, 60_000])
@pytest.mark.parametrize("form", [list, "|".join])
def test_has_equals_reference(isa, rng, rows, form):
    drawn = zip(rng.integers(0, 40, (rows, 4)).tolist(), rng.integers(0, 5, rows), strict=True)
    cells = [[f"t{tag}" for tag in tags[:size]] or None for tags, size in drawn]
    base = cases.CaseBase(pd.DataFrame({"v": [cell and form(cell) for cell in cells]}))
    best = base.retrieve({"v": has("T1", "t20", "t3", sep="|")}, k=5000)
    found, scores = reference.retrieve([reference.has(cells, "t1", "t20", "t3")], k=5000)
    assert_array_equal(best.scores.index, found)
    assert_array_equal(best.scores, scores)


def test_tags_may_be_numbers():
    base = cases.CaseBase(pd.DataFrame({"sizes": [np.float32([7.1, 8]), [8], 7.1], "text": "7;8"}))
    assert base.retrieve({"sizes": has(7.1, "8")}).scores.tolist() == [1, 0.5, 0.5]
    assert base.retrieve({"text": has(8, sep=";")}).scores.tolist() == [1, 1, 1]


@pytest.mark.parametrize("sep", [None, ","])
def test_joined_text_needs_its_separator(sep):
    base = cases.CaseBase(pd.DataFrame({"genres": ["War", "Comedy | Drama", " "]}))
    with pytest.raises(ValueError, match=r"pass sep='\|'"):
        base.retrieve({"genres": has("drama", sep=sep)})
    assert base.retrieve({"genres": has("drama", sep="|")}).scores.to_dict() == {1: 1, 0: 0, 2: 0}


def test_lists_written_as_text_are_refused():
    text = pd.DataFrame({"genres": [["War", "Drama"]]}).to_csv(index=False)
    with pytest.raises(ValueError, match="converters={'genres': ast.literal_eval}"):
        cases.CaseBase(pd.read_csv(io.StringIO(text))).retrieve({"genres": has("war", sep=",")})
    table = pd.read_csv(io.StringIO(text), converters={"genres": ast.literal_eval})
    assert cases.CaseBase(table).retrieve({"genres": has("war")}).scores[0] == 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (has, "at least one"),
        (lambda: has(["a", "b"]), r"has\(\*tags\)"),
        (lambda: has("a|b", sep="|"), r"has\(\*\['a', 'b'\]"),
        (lambda: has("a", sep=""), "sep is ''"),
        (lambda: has(" "), "blank"),
    ],
)
def test_bad_tags(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


@pytest.mark.parametrize(("cell", "message"), [({"a": False}, "dicts"), ([["a"]], "flatten")])
def test_cells_that_are_no_tags(cell, message):
    with pytest.raises(TypeError, match=message):
        cases.CaseBase(pd.DataFrame({"v": [cell]})).retrieve({"v": has("a")})
