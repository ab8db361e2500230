"""Tables of every library, tokens, wide sparse rows and columns that are not read."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import resemblance as rs
from resemblance import measures as m

WORDS = [f"w{i}" for i in range(12)]


def polars(frame):
    return pytest.importorskip("polars").DataFrame(frame.to_dict("list"))


def arrow(frame):
    return pytest.importorskip("pyarrow").table(frame.to_dict("list"))


def xarray(frame):
    return pytest.importorskip("xarray").DataArray(frame)


def series_list(frame):
    return [row for _, row in frame.iterrows()]


def records(frame):
    return frame.to_dict("records")


CONTAINERS = [
    pd.DataFrame,
    pd.DataFrame.convert_dtypes,
    polars,
    arrow,
    xarray,
    series_list,
    records,
]


@pytest.mark.parametrize("first", CONTAINERS)
@pytest.mark.parametrize("second", CONTAINERS)
def test_columns_are_matched_by_name(rng, first, second):
    table = pd.DataFrame(rng.random((5, 3)), columns=["USA", "uk", "7"])
    X, Y = first(table[["7", "USA", "uk"]].set_axis(["7", " usa", "UK"], axis=1)), second(table)
    expected = cdist(table, table)
    assert_allclose(rs.pairwise(X, Y, measure=m.euclidean), expected, atol=1e-15)
    assert_array_equal(rs.paired(X, Y, measure=m.euclidean), 0)
    assert_array_equal(rs.Index(Y, measure=m.euclidean).nearest(X, k=1).indices.ravel(), range(5))
    weighted = m.euclidean.weighted({"uk": 4})
    assert_allclose(rs.pairwise(X, Y, measure=weighted), cdist(table, table, w=[1, 4, 1]))


def token_rows(B):
    return [[WORDS[j] for j in np.flatnonzero(row)] * 2 for row in B]


@pytest.mark.parametrize(
    "container",
    [
        list,
        lambda rows: [set(row) for row in rows],
        lambda rows: [Counter(set(row)) for row in rows],
        lambda rows: [dict.fromkeys(row, 1) if i % 2 else row for i, row in enumerate(rows)],
        lambda rows: pd.Series([np.array(row, object) for row in rows]),
        lambda rows: pytest.importorskip("polars").Series(rows),
        lambda rows: pytest.importorskip("pyarrow").array(rows),
    ],
)
@pytest.mark.parametrize("measure", [m.jaccard, m.tversky(x_only=0.9, y_only=0.1), m.cosine])
def test_tokens_score_as_their_table_does(rng, container, measure):
    X, Y = rng.random((6, 12)) < 0.4, rng.random((9, 12)) < 0.4
    X[0], Y[:, :3] = False, False
    x, y = container(token_rows(X)), container(token_rows(Y))
    expected = rs.pairwise(X, Y, measure=measure)
    index = pickle.loads(pickle.dumps(rs.Index(y, measure=measure)))
    for scores in (rs.pairwise(x, y, measure=measure), index.pairwise(x)):
        assert_allclose(scores, expected, rtol=1e-15)
    assert_allclose(rs.pairwise(y, measure=measure), rs.pairwise(Y, measure=measure), rtol=1e-15)


@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [
        ({"a", "b"}, {"b"}, 0.5),
        (["a", "b", "a"], ("b",), 0.5),
        ({"a"}, {"A"}, 0),
        ({1, 2}, {2, "1"}, 1 / 3),
        (set(), set(), 1),
        ([], {"a"}, 0),
        ({"a"}, [], 0),
        (Counter(a=2, b=1), {"a": 1}, 1 / 3),
        (Counter(a=1), Counter(A=1), 0),
        ({"USA": 2}, {"usa ": 1}, 0.5),
        ({"a": 1, "A": 3}, {"a": 1}, 0.25),
        (pd.Series({"a": 2, "b": 1}), Counter(a=1), 1 / 3),
    ],
)
def test_one_pair_of_keyed_rows(x, y, expected):
    assert m.fuzzy_jaccard(x, y) == expected


def test_unseen_tokens_count_and_need_no_new_packing():
    index = rs.Index(pd.Series([{"a", "b"}, {"c"}], ["p", "q"]), measure=m.jaccard)
    for size in (0, 1, 100):
        found = index.nearest({"a", *range(size)}, k=1).to_frame()
        assert found[["neighbor", "score"]].to_numpy().tolist() == [["p", 1 / (2 + size)]]
    assert len(index._snapshot.segments[0].bases) == 1
    assert index.nearest({"a", *range(5000)}, k=1).scores == 1 / 5002
    assert "2 rows of tokens" in repr(index)


def test_a_measure_may_name_tokens():
    index = rs.Index([{"a", "b"}], measure=m.jaccard.weighted({"a": 3, "rare": 10, "absent": 2}))
    assert index.pairwise([{"a"}, {"a", "rare"}, {"a", "new"}]).ravel().tolist() == [
        3 / 4,
        3 / 14,
        3 / 5,
    ]
    assert m.jaccard.on(["a", "z"])({"a", "b"}, {"a", "c"}) == 1


def test_a_dict_may_query_a_table():
    table = pd.DataFrame({"u": [1.0, 2], "v": [0, 5], "w": [3, 1]})
    scores = rs.pairwise({"W": 2, "u": 1}, table, measure=m.pearson)
    assert_allclose(scores, rs.pairwise([1, 0, 2], table, measure=m.pearson))


@pytest.mark.parametrize(
    ("X", "measure", "message", "remedied"),
    [
        ([{"a"}], m.simple_matching, "number of features", [[1]]),
        ([{"a": 1}], m.pearson, "number of features", [[1, 2]]),
        ([{"a"}], m.jaccard.weighted([2]), "by positions", None),
        ([{"a"}], m.jaccard.on([0]), "by positions", None),
        ({"a"}, m.jaccard, r"pass \[X\]", [{"a"}]),
        ({"a": [1, 2]}, m.cosine, r"DataFrame\(X\)", pd.DataFrame({"a": [1, 2]})),
        (pd.Series([{"a"}, None], ["p", "q"]), m.jaccard, r"X\['q'\] is None.*empty", [{"a"}, []]),
        ([["a"], ["b", None]], m.jaccard, r"X\[1\] holds None", [["a"], ["b"]]),
        ([{"a"}, "bc"], m.jaccard, r"X\[1\] is 'bc'", [{"a"}, ["bc"]]),
        (pd.Series(["a b"]), m.jaccard, r"str\.split", pd.Series(["a b"]).str.split()),
        ({"p": {"a"}}, m.jaccard, r"Series\(X\)", pd.Series({"p": {"a"}})),
        ("a b", m.jaccard, r"set\(text.split\(\)\)", [{"a", "b"}]),
        (np.ones((2, 4, 3)), m.jaccard, r"reshape\(-1, 3\).*reshape\(2, -1\)", np.ones((8, 3))),
        (rs.Index([{"a"}], measure=m.jaccard), m.jaccard, r"its own \.nearest", None),
        ([{1}, [1, 0]], m.jaccard, "ids as a set", [{1}, {1, 0}]),
        ([{"a": "one"}], m.cosine, r"X\[0, 'a'\] is 'one'", [{"a": 1}]),
        ([{"a": 1}, {"b": np.nan}], m.cosine, r"X\[1, 'b'\] is nan", None),
        ([Counter("aab")], m.jaccard, r"X\[0, 'a'\] is 2.*set of its keys", [set(Counter("aab"))]),
        ([[3, 70], [3]], m.jaccard, "Python set", [{3, 70}, {3}]),
        ([[3, 70], [3, 5]], m.jaccard, "for ids, pass each row as a Python set", [{3, 70}, {3, 5}]),
        ([[3, np.nan]], m.jaccard, "is nan, but scores need finite values; fill", [[1, 0]]),
        (pd.DataFrame({"u": ["a"], "v": ["b"]}), m.jaccard, "must hold numbers", None),
    ],
)
def test_refusals_and_their_remedies(X, measure, message, remedied):
    with pytest.raises((ValueError, TypeError), match=message):
        rs.pairwise(X, measure=measure)
    if remedied is not None:
        assert np.asarray(rs.pairwise(remedied, measure=measure))[0, 0] == 1


def test_keys_need_names_to_match():
    for X, Y in (([{"a"}], np.eye(2)), (np.eye(2), [{"a"}])):
        with pytest.raises(ValueError, match="no names"):
            rs.pairwise(X, Y, measure=m.jaccard)
    with pytest.raises(ValueError, match="the key 'z', which is not among the columns of Y"):
        rs.pairwise({"z"}, pd.DataFrame({"a": [1], "b": [0]}), measure=m.jaccard)


def test_a_bad_value_in_a_query_is_named_by_its_key():
    with pytest.raises(ValueError, match=r"X\[0, 'new'\] is -1"):
        rs.Index([{"a": 1}], measure=m.fuzzy_jaccard).nearest({"a": 1, "new": -1})


@pytest.mark.parametrize(
    "column",
    [
        lambda X: pd.Series(list(X)),
        lambda X: pytest.importorskip("polars").Series(X),
        lambda X: pytest.importorskip("polars").Series(list(X)),
        lambda X: pytest.importorskip("pyarrow").array(list(X)),
    ],
)
def test_a_column_of_embeddings(rng, column):
    X = rng.random((7, 4), np.float32)
    scores = np.asarray(rs.pairwise(column(X), measure=m.cosine))
    assert_array_equal(scores, rs.pairwise(X, measure=m.cosine), strict=True)


def test_a_series_of_embeddings_keeps_its_labels():
    found = rs.nearest(pd.Series([[1, 0], [0, 1], [2, 0]], list("pqr")), measure=m.cosine, k=1)
    assert found.to_frame()["neighbor"].tolist() == ["r", "p", "p"]


@pytest.mark.parametrize("width", [2**31, 2**32, 2**62])
def test_sparse_rows_of_any_width(width):
    X = sparse.csr_array(([1.0, 1, 1, 1], [0, width - 1, 0, 7], [0, 2, 3, 4]), shape=(3, width))
    first, others = (
        sparse.csr_array((X.data[a:b], X.indices[a:b], starts), (len(starts) - 1, width))
        for a, b, starts in ((0, 2, [0, 2]), (2, 4, [0, 1, 2]))
    )
    assert rs.pairwise(X, measure=m.jaccard)[0].tolist() == [1, 0.5, 0]
    assert rs.Index(others, measure=m.jaccard).pairwise(first).tolist() == [[0.5, 0]]
    assert rs.pairwise(first, others, measure=m.pearson)[0, 0] == pytest.approx(0.5**0.5)
    assert rs.pairwise(first, others, measure=m.simple_matching)[0, 0] == (width - 1) / width
    assert rs.pairwise(first, others, measure=m.jaccard.weighted({width - 1: 3}))[0, 0] == 0.25
    with pytest.raises(ValueError, match="same number of features"):
        rs.pairwise(X, sparse.csr_array((1, width + 1)), measure=m.jaccard)


def test_masked_cells_are_missing_wherever_they_are():
    M = np.ma.masked_equal([[1.0, 2], [3, 9]], 9)
    for call in (
        lambda: rs.pairwise([M[1]], M[:1], measure=m.euclidean),
        lambda: m.euclidean(M[0], M[1]),
        lambda: rs.Index(pd.Series(list(M)), measure=m.euclidean),
        lambda: rs.Bits.from_dense(M),
    ):
        with pytest.raises(ValueError, match="is nan.*fill or drop"):
            call()
    out = np.ma.masked_all((2, 2))
    with pytest.raises(TypeError, match=r"pass out\.data"):
        rs.pairwise(np.eye(2), measure=m.cosine, out=out)
    assert_array_equal(rs.pairwise(np.eye(2), measure=m.cosine, out=out.data), np.eye(2))


def test_sparse_booleans_beside_sparse_floats():
    dense = pd.DataFrame({"flag": [True, False, True], "size": [0, 2.5, 1]})
    frame = dense.astype({"flag": pd.SparseDtype(bool), "size": pd.SparseDtype(float, 0)})
    assert "sparse" in repr(rs.Index(frame, measure=m.euclidean))
    assert_allclose(rs.pairwise(frame, measure=m.euclidean), cdist(*[dense.astype(float)] * 2))


@pytest.mark.parametrize("container", [pd.DataFrame, polars, arrow, series_list, records])
def test_unread_columns_may_hold_anything(container):
    table = pd.DataFrame({"name": ["p", "q"], "x": [1.0, 4], "gap": [np.nan, 1]})
    X, measure = container(table), m.euclidean.on(["x"])
    assert np.asarray(rs.pairwise(X, measure=measure))[0, 1] == 3
    assert rs.Index(X, measure=measure).nearest(X, k=2).scores[0, 1] == 3
    with pytest.raises(TypeError, match=r"X\[0, 'name'\] is 'p', but .*number"):
        rs.pairwise(X, measure=m.euclidean.on(["name"]))


def test_unread_cells_of_one_pair_and_of_lists():
    table = pd.DataFrame({"name": ["p", "q"], "x": [1.0, 4]})
    assert m.euclidean.on(["x"])(table.iloc[0], table.iloc[1]) == 3
    assert rs.pairwise(table.to_numpy().tolist(), measure=m.euclidean.on([1]))[0, 1] == 3


def test_an_index_of_no_rows_takes_queries_of_any_width():
    index = rs.Index([], measure=m.jaccard)
    for X in ([[1, 0]], [[1, 0, 1]], [{"a"}]):
        assert index.nearest(X).indices.shape == (1, 0)
