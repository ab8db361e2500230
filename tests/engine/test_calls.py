"""Types, labels, options and results of the calls."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import resemblance as rs
from measure_cases import assert_close, assert_searches_match_matrix
from resemblance import measures as m


@pytest.fixture
def table(rng):
    return pd.DataFrame(rng.random((4, 3)), index=list("pqrs"), columns=list("uvw"))


@pytest.mark.parametrize(
    ("x", "y", "dtype", "expected"),
    [
        ("f4", "f4", None, "f4"),
        ("f4", "f8", None, "f8"),
        ("?", "?", None, "f8"),
        ("i1", "f4", None, "f8"),
        ("f2", "f2", None, "f8"),
        ("f8", "f8", "f4", "f4"),
        ("f4", "f4", "f8", "f8"),
    ],
)
def test_the_type_of_the_scores(x, y, dtype, expected):
    X, Y, options = np.eye(3, dtype=x), np.eye(3, dtype=y), {"measure": m.cosine, "dtype": dtype}
    results = [
        rs.pairwise(X, Y, **options),
        rs.paired(X, Y, **options),
        rs.nearest(X, Y, **options).scores,
        rs.pairs(X, Y, threshold=0, **options).scores,
        rs.Index(Y, **options).nearest(X).scores,
    ]
    assert {result.dtype for result in results} == {np.dtype(expected)}


def test_float32_scores_of_float64_rows_are_ranked_as_returned(rng):
    assert_searches_match_matrix(1 + 1e-3 * rng.random((60, 4)), None, m.cosine, dtype=np.float32)


def test_labels_come_out_and_columns_are_aligned(table):
    shuffled = table.iloc[:2, ::-1]
    scores = rs.pairwise(shuffled, table, measure=m.euclidean)
    assert (scores.index.tolist(), scores.columns.tolist()) == (list("pq"), list("pqrs"))
    assert_close(scores, cdist(table[:2], table))
    found = rs.nearest(shuffled, table, measure=m.euclidean, k=1).to_frame()
    assert found.to_numpy().tolist() == [["p", "p", 1, 0], ["q", "q", 1, 0]]
    kept = rs.pairs(shuffled, table, measure=m.euclidean, threshold=0).to_frame()
    assert kept.to_numpy().tolist() == [["p", "p", 0], ["q", "q", 0]]
    assert rs.paired(shuffled, table[:2], measure=m.euclidean).to_dict() == {"p": 0, "q": 0}
    assert m.euclidean(table.loc["r"][::-1], table.loc["r"]) == 0


def test_labels_survive_bits_and_sparse_frames(table):
    present = table > 0.4
    expected = rs.pairwise(present, measure=m.jaccard)
    for same in (
        rs.Bits.from_dense(present),
        present.astype(pd.SparseDtype(float, 0)),
        present.astype("boolean"),
    ):
        pd.testing.assert_frame_equal(
            rs.pairwise(same, present.iloc[:, ::-1], measure=m.jaccard), expected
        )


def test_different_column_sets_are_refused(table):
    with pytest.raises(
        ValueError, match="'z' is among the columns of X but not among the columns of Y"
    ):
        rs.pairwise(table.rename(columns={"u": "z"}), table, measure=m.cosine)


@pytest.mark.parametrize("measure", [m.jaccard, m.cosine, m.pearson, m.euclidean])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array, rs.Bits.from_dense])
def test_empty_input(measure, layout):
    none, three = layout(np.ones((0, 4))), layout(np.ones((3, 4)))
    assert rs.pairwise(none, three, measure=measure).shape == (0, 3)
    assert rs.pairwise(three, [], measure=measure).shape == (3, 0)
    assert rs.paired(none, none, measure=measure).shape == (0,)
    assert rs.nearest(none, three, measure=measure).indices.shape == (0, 3)
    assert rs.nearest(three, none, measure=measure).indices.shape == (3, 0)
    assert rs.nearest(three, measure=measure, k=10).scores.shape == (3, 2)
    assert len(rs.pairs(none, measure=measure, threshold=0)) == 0
    featureless = rs.pairwise(layout(np.ones((2, 0))), measure=measure)
    expected = np.nan if measure is m.pearson else not measure.lower_is_better
    np.testing.assert_array_equal(featureless, np.full((2, 2), expected))


def test_a_constant_row_has_no_correlation_and_ranks_last():
    X = [[0.1, 0.1, 0.1], [1, 2, 3], [3, 2, 1], [1, 2, 4]]
    found = rs.nearest(X, measure=m.pearson, k=3)
    assert found.indices[:2].tolist() == [[1, 2, 3], [3, 2, 0]]
    assert np.isnan(found.scores[0]).all()
    assert 0 not in rs.pairs(X, measure=m.pearson, threshold=-1).rows


def test_out_may_be_mapped_or_strided(rng, tmp_path):
    X = rng.random((30, 5))
    mapped = np.lib.format.open_memmap(tmp_path / "out.npy", "w+", np.float32, (30, 30))
    for rows in (X, X.astype(np.float32), sparse.csr_array(X)):
        for out in (mapped, np.empty((30, 60))[:, ::2], np.empty((30, 30), ">f8", "F")):
            out[:] = -1
            assert rs.pairwise(rows, measure=m.manhattan, out=out) is out
            np.testing.assert_allclose(out, cdist(X, X, "cityblock"), atol=1e-6)


def test_inputs_may_be_read_only_and_are_not_changed(rng, tmp_path):
    np.save(tmp_path / "x.npy", X := rng.random((8, 5)))
    assert_close(
        rs.pairwise(np.load(tmp_path / "x.npy", mmap_mode="r"), measure=m.pearson), np.corrcoef(X)
    )
    messy = sparse.csr_array(([1.0, 0, 2, 3], [2, 1, 0, 0], [0, 4]), shape=(1, 3))
    assert m.manhattan(messy, [5, 0, 1]) == 0
    assert (messy.indices.tolist(), messy.data.tolist()) == ([2, 1, 0, 0], [1, 0, 2, 3])


def test_progress_shows_a_bar(capsys):
    rs.nearest(np.eye(5), measure=m.cosine, progress=True)
    assert "nearest: 100%" in capsys.readouterr().err


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array, rs.Bits.from_dense])
def test_an_index_answers_as_the_functions_do(rng, layout):
    Y, asm = (rng.random((700, 40)) < 0.3).astype(float), m.tversky(x_only=0.9, y_only=0.1)
    X, own = Y[:9].copy(), Y.copy()
    index = rs.Index(layout(own), measure=asm)
    own[:] = 0
    for same in (index, pickle.loads(pickle.dumps(index))):
        for queries in (X, sparse.csr_array(X), rs.Bits.from_dense(X)):
            np.testing.assert_array_equal(
                same.nearest(queries, k=4).indices, rs.nearest(X, Y, measure=asm, k=4).indices
            )
        np.testing.assert_array_equal(same.pairwise(X[0]), rs.pairwise(X[:1], Y, measure=asm))
        np.testing.assert_array_equal(
            same.pairs(threshold=0.7).columns, rs.pairs(Y, measure=asm, threshold=0.7).columns
        )
    assert "700 rows of 40 features" in repr(index)


def test_a_query_repacks_nothing(rng):
    B = rng.random((50, 40)) < 0.3
    index = rs.Index(rs.Bits.from_dense(B), measure=m.jaccard)
    for query in (B[7], B[7].astype(int), rs.Bits.from_dense(B)[7]):
        assert index.nearest(query, k=1).indices.tolist() == [[7]]
    assert len(index._snapshot.segments[0].bases) == 1


def test_bits_round_trip(rng):
    B = rng.random((5, 13)) < 0.5
    bits = pickle.loads(pickle.dumps(rs.Bits(np.packbits(B, axis=1), n_features=13)))
    np.testing.assert_array_equal(bits[1:].to_dense(), B[1:])
    assert repr(bits) == "<Bits: 5 rows of 13 features>"
