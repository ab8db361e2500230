"""Measures on tables of mixed columns."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import resemblance as rs
from resemblance import cases
from resemblance import dask as lazy
from resemblance import measures as m
from resemblance.reference import tables as reference
from resemblance.sklearn import NeighborsClassifier

WEIGHTS = {"price": 3, "coat": 0.5, "wait": 0}
RANGES = np.array([5, 5, 5, 5, 0, 0, 0, 0])


@pytest.fixture
def codes():
    random = np.random.default_rng(0)
    codes = random.integers(0, 6, (25, 8)).astype(float)
    codes[2:, 1:][random.random((23, 7)) < 0.2] = np.nan
    codes[0], codes[1] = 0, 5
    codes[:, 6] %= 2
    codes[:, 7] *= 0
    return codes


@pytest.fixture
def table(codes):
    def categories(at, levels, ordered):
        return pd.Categorical.from_codes(
            np.nan_to_num(codes[:, at], nan=-1).astype(int), levels, ordered
        )

    return pd.DataFrame(
        {
            "price": codes[:, 0] + 1e12,
            "sold": pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(codes[:, 1], "D"),
            "wait": pd.to_timedelta(codes[:, 2], "h"),
            "grade": categories(3, list("gfedcba"), True),
            "coat": categories(4, list("uvwxyz"), False).astype(object),
            "zone": categories(5, [10, 11, 12, 13, 14, 15], False),
            "tame": pd.array(codes[:, 6], "boolean"),
            "legs": pd.array(codes[:, 7] + 4, "Int64"),
        }
    )


def test_against_the_definition(table, codes):
    for weights, listed in ((None, [1] * 8), (WEIGHTS, [3, 1, 0, 1, 0.5, 1, 1, 1])):
        expected = reference.gower(codes, codes, RANGES, np.array(listed))
        assert_allclose(rs.pairwise(table, measure=m.gower(table, weights)), expected, atol=1e-12)
        assert m.gower(table, weights) == m.gower(table, listed)


def test_it_is_what_a_case_base_scores(table):
    table["noted"] = table["sold"].dt.strftime("%Y-%m-%d")
    table["postcode"] = table["zone"].astype("string")
    scores, base = rs.pairwise(table, measure=m.gower(table)), cases.CaseBase(table)
    for row in table.index:
        found = base.retrieve(base.like(table.loc[[row]]), k=len(table), missing="skip")
        assert_allclose(found.scores.sort_index(), scores.loc[row], atol=1e-12)


def test_new_rows():
    gower = m.gower(pd.DataFrame({"age": [10, 30], "coat": ["red", "grey"], "legs": 4}))
    assert gower([10, "red", None], [15, " RED", 4]) == 0.875
    assert gower({"coat": "teal", "legs": 3}, {"coat": "teal", "legs": 3}) == 1
    assert (
        gower({"age": 10, "coat": "teal", "legs": 4}, {"Age": 99, "coat": "pink", "legs": 4.1}) == 0
    )
    assert np.isnan(gower({"age": 10}, {"coat": "red"}))
    assert repr(gower).startswith("<gower(...): similarity 1 - Σmin(|")


def test_times_in_any_unit_zone_or_spelling():
    days = pd.DataFrame({"day": pd.to_datetime(["2024-01-01", "2024-01-05"], utc=True)})
    gower, day = m.gower(days), pd.Series(pd.to_datetime(["2024-01-02"], utc=True))
    for same in (day.dt.as_unit("s"), day.dt.tz_convert("Asia/Tokyo"), ["2 Jan 2024"]):
        scores = rs.pairwise(pd.DataFrame({"day": same}), days, measure=gower)
        assert_array_equal(scores, [[0.75, 0.25]])


def test_every_call_agrees(table):
    gower = pickle.loads(pickle.dumps(m.gower(table, WEIGHTS)))
    assert gower == m.gower(table, WEIGHTS)
    scores = rs.pairwise(table, measure=gower).to_numpy()
    other = table[table.columns[::-1]].assign(note="unread")
    assert_array_equal(rs.pairwise(other, table, measure=gower), scores)
    assert_array_equal(rs.pairwise(table.to_dict("records"), measure=gower), scores)
    assert_array_equal(lazy.pairwise(other, table, measure=gower).compute(), scores)
    assert_allclose(rs.paired(table, table[::-1], measure=gower), scores[:, ::-1].diagonal())
    assert gower(table.loc[3], table.loc[4]) == pytest.approx(scores[3, 4])
    index = pickle.loads(pickle.dumps(rs.Index(table, measure=gower.complement())))
    assert_allclose(index.pairwise(table.loc[3]), 1 - scores[3:4])
    model = NeighborsClassifier(1, measure=gower).fit(table, table.index % 3)
    assert_array_equal(model.predict(other), table.index % 3)
    assert m.check(gower, table)["reflexive"]
    assert rs.pairwise(table, measure=gower.skip_missing(7)).isna().any(axis=None)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_other_libraries(table, library):
    module = pytest.importorskip(library)
    table = table.drop(columns=["grade", "zone"])
    other = module.from_pandas(table) if library == "polars" else module.table(table)
    expected = rs.pairwise(table, measure=m.gower(table))
    assert_allclose(rs.pairwise(other, table, measure=m.gower(other)), expected)


def test_arrays_and_parts_on_numbers(table):
    X = np.array([[0.0, 1], [4, np.nan], [1, 3]])
    assert_allclose(rs.pairwise(X, measure=m.gower(X))[0], [1, 0, 0.375])
    parts = [m.gower(table), m.manhattan.on(["price"]).to_similarity()]
    expected = sum(rs.pairwise(table, measure=part) for part in parts) / 2
    assert_allclose(rs.pairwise(table, measure=m.aggregate(parts)), expected)
    with pytest.raises(TypeError, match=r"'sold' of X holds no numbers"):
        rs.pairwise(table, measure=parts[0] & m.manhattan.to_similarity())


def test_hamming_on_any_values(table, codes):
    expected = rs.pairwise(codes, measure=m.hamming.skip_missing())
    assert_array_equal(rs.pairwise(table, measure=m.hamming.skip_missing()), expected)
    assert m.hamming(list("karolin"), list("kathrin")) == 3 / 7
    assert m.hamming([1, "a", 2.5], np.array([1, 2, 2.5])) == 1 / 3
    assert rs.pairwise(np.array([["a", "b"], ["b", "b"]]), measure=m.hamming)[0, 1] == 0.5
    with pytest.raises(ValueError, match="skip_missing"):
        rs.pairwise(table, measure=m.hamming)


def test_refusals(table):
    gower = m.gower(table)
    with pytest.raises(TypeError, match=r"measures\.gower"):
        rs.pairwise(table, measure=m.euclidean)
    with pytest.raises(KeyError, match="did you mean 'prise'"):
        gower({"prise": 1}, table.loc[0])
    with pytest.raises(ValueError, match=r"X\[0, 'price'\] is 'dear'"):
        rs.pairwise(table.assign(price="dear"), measure=gower)
    with pytest.raises(KeyError, match="weights names 'colour'"):
        m.gower(table, {"colour": 2})
    with pytest.raises(TypeError, match="must be one value"):
        m.gower(pd.DataFrame({"tags": [["a"], ["b"]]}))


def test_levels_that_do_not_occur_are_outside_the_range():
    table = pd.DataFrame({"size": pd.Categorical(list("SML"), ["XS", *"SML", "XL"], ordered=True)})
    assert rs.pairwise(table, measure=m.gower(table)).iloc[0].tolist() == [1, 0.5, 0]
    base = cases.CaseBase(table)
    assert base.retrieve(base.like(table[:1])).scores.tolist() == [1, 0.5, 0]


def test_a_mark_for_missing_cells_is_not_left_in_the_range():
    table = pd.DataFrame({"a": [10, 20, 30], "b": [-99, 1, 2]})
    with pytest.raises(ValueError, match=r"replace\(-99, numpy.nan\)"):
        m.gower(table).skip_missing(missing_values=-99)
    table = table.replace(-99, np.nan)
    assert rs.pairwise(table, measure=m.gower(table)).iloc[1, 2] == 0.25


def test_shared_features_are_counted_in_mixed_columns():
    table = pd.DataFrame({"a": [1, np.nan], "b": ["x", "y"]})
    assert rs.pairwise(table, measure=m.n_features.skip_missing()).iloc[0].tolist() == [2, 1]
