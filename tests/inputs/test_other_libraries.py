"""Values that other libraries hand out one at a time, and tables in less usual forms."""

import collections
import decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import resemblance as rs
from resemblance import belief, cases, neuromatrix, recommend, relations
from resemblance import measures as m


def test_arrow_scalars_and_arrays_are_their_values():
    pa = pytest.importorskip("pyarrow")
    cars = pa.table({"fuel": ["gas", "diesel"], "price": [10, 20], "tags": [["a"], ["a", "b"]]})
    base = cases.CaseBase(cars)
    for query in (
        {"fuel": cases.one_of(cars["fuel"][:1], hard=True)},
        {"fuel": cases.equal(cars["fuel"][0], hard=True)},
        {"price": cases.at_most(cars["price"][0], hard=True)},
        {"fuel": cases.at_most("gas", order=cars["fuel"], hard=True)},
    ):
        assert base.retrieve(query).scores.to_dict() == {0: 1}
    assert base.retrieve({"tags": cases.has(*pa.array(["b"]))}).scores.tolist() == [1, 0]
    assert rs.pairwise(cars["tags"][0], cars["tags"], measure=m.jaccard).tolist() == [[1, 0.5]]
    with pytest.raises(TypeError, match="to_pylist"):
        rs.pairwise([set(cars["fuel"])], measure=m.jaccard)
    assert belief.Frame(cars["fuel"]).labels == ("gas", "diesel")
    assert relations.closure([["diesel"]], levels=cars["fuel"])[0, 0] == "diesel"
    log = pd.DataFrame({"user": [1, 1, 2, 2, 2], "item": [1, 2, 1, 3, 4], "rating": 5})
    model = recommend.ItemNeighbors().fit(recommend.Ratings(log))
    assert model.recommend(1, exclude=set(pa.array([3])))["item"].tolist() == [4]


def test_named_tuples_are_matched_by_name():
    table = pd.DataFrame({"x": [1.0, 2], "y": [5.0, 7]})
    rows = list(table[["y", "x"]].itertuples(index=False))
    assert rs.paired(rows, table, measure=m.euclidean).tolist() == [0, 0]
    assert m.euclidean(rows[0], table.iloc[0]) == 0
    source = collections.namedtuple("Source", "b a")(0.9, 0.1)
    fused = belief.fuse([pd.Series({"a": 0.6, "b": 0.4}), source], rule="dempster")
    assert fused.masses["a"] == pytest.approx(1 / 7)


def test_a_polars_pivot_on_numeric_ids():
    pl = pytest.importorskip("polars")
    links = pl.DataFrame({"from": [1, 2, 3], "to": [2, 3, 2], "degree": [0.9, 0.5, 0.2]})
    closed = relations.closure(links.pivot(on="to", index="from", values="degree"), directed=True)
    assert_array_equal(closed, [[0, 0.9, 0.5], [0, 0.2, 0.5], [0, 0.2, 0.2]])


def test_rasters_keep_their_dimensions_in_a_list_a_dict_or_a_dataset(rng):
    xr = pytest.importorskip("xarray")
    coords = {"s": ["A", "B"], "y": [0, 1], "x": [0, 1], "c": list("uvw")}
    P = xr.DataArray(rng.dirichlet(np.ones(3), (2, 2, 2)), coords)
    trust = xr.DataArray(rng.random((2, 2, 2)), {dim: coords[dim] for dim in "syx"})
    expected = belief.fuse(P.values, rule="pcr6", axis=0, reliability=trust.values).masses
    by_source = {"B": trust[1].T, "A": trust[0].T}
    for sources, reliability in (
        ([P[0], P[1].T], [trust[0].T, trust[1]]),
        ({"A": P[0], "B": P[1]}, by_source),
        (P.to_dataset("s"), by_source),
        (P, trust.T),
    ):
        fused = belief.fuse(sources, rule="pcr6", axis=0, reliability=reliability).masses
        assert fused.dims == ("y", "x", "c")
        assert_allclose(fused, expected)
    with pytest.raises(ValueError, match="rename them"):
        belief.fuse([P[0], P[1]], rule="pcr6", axis=0, reliability=trust.T)


def test_rdkit_vectors_are_no_lists_of_positions():
    vector = pytest.importorskip("rdkit.DataStructs").CreateFromBitString("0011")
    with pytest.raises(TypeError, match="GetOnBits"):
        rs.Bits.from_indices([vector], n_features=4)
    assert rs.Bits.from_indices([vector.GetOnBits()], n_features=4).packed.tolist() == [[0b110000]]


@pytest.mark.parametrize("threshold", [np.float32(0.3), decimal.Decimal("0.3")])
def test_a_threshold_is_the_number_that_it_prints_as(threshold):
    assert len(rs.pairs([[1] * 3 + [0] * 7, [1] * 10], measure=m.jaccard, threshold=threshold)) == 1


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
def test_rounding_below_zero_is_zero_to_a_measure(layout):
    noisy, clean = (layout([[1, 0.5], [0.5, last]]) for last in (0.3 - 0.1 - 0.2, 0))
    scores = (rs.pairwise(rows, measure=m.fuzzy_jaccard) for rows in (noisy, clean))
    assert_array_equal(*scores)


def test_a_table_of_distances_is_no_table_of_similar_values():
    distances = pd.DataFrame([[0, 0.2], [0.2, 0]], ["a", "b"], ["a", "b"])
    with pytest.raises(ValueError, match="1 - table"):
        cases.similar("a", distances)
    assert cases.similar("a", 1 - distances).scores == (1, 0.8)


def test_six_decimals_keep_a_neuromatrix_on_its_scale(rng):
    S = rng.integers(0, 80, (8, 8))
    S = np.maximum(S, S.T) + 80 * np.eye(8, dtype=int)
    whole, rounded = (neuromatrix.decompose(table, k=2) for table in (S, (S / 170).round(6)))
    assert rounded.loss == whole.loss


def test_a_masked_truth_is_named():
    log = pd.DataFrame({"user": [1, 1, 2, 2], "item": [1, 2, 1, 2], "rating": [1, 5, 2, 4]})
    prediction = recommend.Evidential().fit(recommend.Ratings(log)).predict(1, [1, 2])
    with pytest.raises(ValueError, match=r"truth\[1\] is missing"):
        recommend.ds_mae(prediction, np.ma.array([1, 5], mask=[0, 1]))
