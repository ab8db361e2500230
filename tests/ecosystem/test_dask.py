import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

pytest.importorskip("dask.array")

import dask
import dask.array as da

import resemblance as rs
from resemblance import belief, relations
from resemblance import dask as rd
from resemblance import measures as m

ASM = m.fuzzy_asm(common=0.5, x_only=0.2, y_only=0.3)
CHUNKS = st.lists(st.integers(0, 4), min_size=1, max_size=11).map(tuple)
DTYPES = st.sampled_from(["?", "u1", ">i4", "f4", "f8"])


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def assert_same(lazy, expected):
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    assert_array_equal(lazy.compute(), expected, strict=True)


@settings(max_examples=30)
@given(
    CHUNKS,
    st.none() | CHUNKS,
    st.integers(0, 12),
    DTYPES,
    st.sampled_from([m.jaccard, m.manhattan, m.inclusion, ASM]),
)
def test_any_chunking_gives_the_single_machine_result(x_chunks, y_chunks, k, dtype, measure):
    rng = np.random.default_rng(k)

    def rows(chunks):
        X = rng.integers(0, 2, (sum(chunks), 4)).astype(dtype)
        return X, da.from_array(X, (chunks, 3))

    X, x = rows(x_chunks)
    Y, y = rows(y_chunks) if y_chunks else (None, None)
    assert_same(rd.pairwise(x, y, measure=measure), rs.pairwise(X, Y, measure=measure))
    lazy, expected = rd.nearest(x, y, measure=measure, k=k), rs.nearest(X, Y, measure=measure, k=k)
    assert_same(lazy.indices, expected.indices)
    assert_same(lazy.scores, expected.scores)


@pytest.mark.parametrize("k", [0, 3, 40])
@pytest.mark.parametrize(("measure", "threshold"), [(m.manhattan, 2), (ASM, 0.8), (m.pearson, 0.5)])
def test_nearest_under_a_threshold(rng, measure, threshold, k):
    X = rng.integers(0, 4, (30, 3))
    x = da.from_array(X, ((1, 12, 0, 17), -1))
    options = {"measure": measure, "k": k, "threshold": threshold}
    for lazy, whole in ((None, None), (x, X)):
        found, expected = rd.nearest(x, lazy, **options), rs.nearest(X, whole, **options)
        assert_same(found.indices, expected.indices)
        assert_same(found.scores, expected.scores)
    with pytest.raises(TypeError, match="threshold"):
        rd.nearest(x, measure=measure, threshold="high")


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("measure", [m.pearson, m.euclidean, m.cosine, ASM])
def test_repeated_real_rows_tie_across_chunks_and_nan_ranks_last(rng, measure, dtype):
    X = rng.random((12, 37)).astype(dtype)[rng.integers(0, 12, 90)]
    X[[3, 50]] = 1
    x = da.from_array(X, ((1, 40, 49), -1))
    for lazy, whole in ((None, None), (x, X)):
        found = rd.nearest(x, lazy, measure=measure, k=90).to_frame()
        expected = rs.nearest(X, whole, measure=measure, k=90).to_frame()
        pd.testing.assert_frame_equal(found, expected, check_exact=True)


@pytest.mark.parametrize(
    "layout",
    [
        np.ndarray.tolist,
        rs.Bits.from_dense,
        sparse.coo_array,
        lambda X: da.from_array(X, 7).map_blocks(sparse.csr_array),
    ],
)
def test_other_layouts(rng, layout, monkeypatch):
    monkeypatch.setattr("resemblance.dask._pairwise.BLOCK_ROWS", 8)
    X = rng.random((20, 13)) < 0.3
    assert_same(rd.pairwise(layout(X), X, measure=m.dice), rs.pairwise(X, measure=m.dice))
    assert_same(
        rd.nearest(layout(X), measure=m.dice).indices, rs.nearest(X, measure=m.dice).indices
    )


@settings(max_examples=25)
@given(CHUNKS, CHUNKS, DTYPES, st.sampled_from(["min", "product", "lukasiewicz"]))
def test_compose(rows, inner, dtype, tnorm):
    rng = np.random.default_rng(0)
    low, high = (-9, 3) if tnorm == "min" and dtype != "u1" else (0, 1)
    A = rng.uniform(low, high, (sum(rows), sum(inner))).astype(dtype)
    B = rng.uniform(low, high, (sum(inner), 5)).astype(dtype)
    lazy = rd.compose(da.from_array(A, (rows, inner)), da.from_array(B, 3), tnorm=tnorm)
    assert_same(lazy, relations.compose(A, B, tnorm=tnorm))


@pytest.mark.parametrize("levels", [["low", "medium", "high"], [3, 2, 1]])
def test_compose_follows_the_order_of_levels(rng, levels):
    A = rng.choice(levels, (6, 6), p=[0.5, 0.3, 0.2])
    a = da.from_array(A, 2)
    assert_same(
        rd.compose(a, A.astype(object), levels=levels), relations.compose(A, A, levels=levels)
    )


@pytest.mark.parametrize("rule", ["pcr6", "pcr6_sequential", "mrc", "dempster"])
@pytest.mark.parametrize("shape", [(), (0,), (9,), (3, 5)])
def test_fuse(rng, rule, shape):
    P = rng.dirichlet(np.ones(4), (*shape, 3))
    for reliability in (None, 0.5, [1, 0, 0.3], rng.random((*shape, 3))):
        lazy = rd.fuse(da.from_array(P, 3), rule=rule, reliability=reliability)
        found, expected = lazy.compute(), belief.fuse(P, rule=rule, reliability=reliability)
        for name in ("masses", "ignorance", "conflict"):
            assert_allclose(getattr(found, name), getattr(expected, name), 0, 1e-15)
    assert_allclose(lazy.probabilities.compute(), expected.probabilities)


@pytest.mark.parametrize("axis", [0, 1, -2])
def test_fuse_along_any_axis(rng, axis):
    P = rng.dirichlet(np.ones(2), (4, 4, 4))
    np.moveaxis(P, axis, 0)[:2, 3, 2] = np.eye(2)
    options = {"rule": "dempster", "axis": axis, "dtype": "float32", "on_conflict": "vacuous"}
    for reliability in (None, [1, 1, 0.3, 0], rng.random((4, 1, 4))):
        expected = belief.fuse(P, reliability=reliability, **options)
        for data in (da.from_array(P, 3), P.tolist()):
            lazy = rd.fuse(data, reliability=reliability, **options)
            found = lazy.compute()
            assert lazy.masses.dtype == found.masses.dtype == np.float32
            for name in ("masses", "ignorance", "conflict"):
                assert_allclose(getattr(found, name), getattr(expected, name), 0, 1e-7)
    with pytest.raises(ValueError, match=r"P\[(:, )?3, (:, )?2\] are in total conflict"):
        rd.fuse(da.from_array(P, 2), rule="dempster", axis=axis).compute()


def test_fuse_matches_labels():
    P = {"radar": {"a": 0.9, "b": 0.1}, "lidar": {"b": 0.8, "c": 0.2}}
    options = {"rule": "pcr6", "reliability": {"lidar": 0.5, "radar": 1}}
    found = rd.fuse(P, **options).compute()
    assert list(found.hypotheses) == ["a", "b", "c"]
    assert_allclose(found.masses, belief.fuse(P, **options).masses)


def test_nothing_is_read_until_computed():
    def unreadable(block):
        raise OSError("read")

    x = da.ones((6, 6), chunks=3).map_blocks(unreadable, meta=np.empty((0, 0)))
    for lazy in (
        rd.pairwise(x, measure=ASM),
        rd.nearest(x, measure=ASM),
        rd.compose(x, x),
        rd.fuse(x, rule="rc"),
    ):
        with pytest.raises(OSError, match="read"):
            lazy.compute()


def test_different_measures_do_not_share_tasks(rng):
    x = da.from_array(rng.random((5, 3)), 2)
    measures = [ASM, ASM.reversed(), m.cosine]
    found = dask.compute(*(rd.pairwise(x, measure=measure) for measure in measures))
    assert_array_equal(found, [rs.pairwise(x.compute(), measure=measure) for measure in measures])


def test_errors_name_places_in_the_whole_array():
    good = np.full((9, 4), 0.25)
    bad = good.copy()
    bad[7, 3] = np.nan
    good, bad = da.from_array(good, 2), da.from_array(bad, 2)
    for lazy, place in (
        (rd.pairwise(good, bad, measure=ASM), r"Y\[7, 3\]"),
        (rd.nearest(bad, measure=ASM), r"X\[7, 3\]"),
        (rd.compose(good, bad.T), r"B\[3, 7\]"),
        (rd.fuse(bad[:, None], rule="pcr6"), r"P\[7, 0, 3\]"),
    ):
        with pytest.raises(ValueError, match=place):
            lazy.compute()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: rd.pairwise(x, measure="cosine"), "measure is 'cosine'"),
        (lambda x: rd.pairwise(x, x[:, :2], measure=ASM), "3 features and Y has 2"),
        (lambda x: rd.pairwise(x[x[:, 0] > 0], measure=ASM), "compute_chunk_sizes"),
        (lambda x: rd.pairwise(x, pd.DataFrame(np.eye(3)), measure=ASM), "to_numpy"),
        (lambda x: rd.pairwise([[1, 2], [1]], measure=ASM), "different lengths"),
        (lambda x: rd.fuse([{("a", "b"): 1}, {"b": 1}], rule="rc"), "belief.combine"),
        (lambda x: rd.fuse(x, rule="rc", reliability=pd.Series(1, list("abcd"))), "no labels"),
        (lambda x: rd.fuse(x, rule="rc", axis=1), "holds the hypotheses"),
        (lambda x: rd.fuse(x, rule="rc", on_conflict="skip"), "on_conflict is"),
        (lambda x: rd.nearest(x[0], measure=ASM), "table of rows"),
        (lambda x: rd.nearest(x, measure=ASM, k=-1), "k is -1"),
        (lambda x: rd.nearest(x, measure=ASM, threads=0), "threads is 0"),
        (lambda x: rd.compose(x, x), "a column per row"),
        (lambda x: rd.compose(x, x.T, tnorm="max"), "tnorm is 'max'"),
        (lambda x: rd.fuse(x, rule="pcr7"), "rule is 'pcr7'"),
        (lambda x: rd.fuse(x, rule="rc", reliability=[1, 1]), "does not broadcast"),
    ],
)
def test_bad_arguments_fail_at_once(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(da.ones((4, 3), chunks=2))


def test_rows_against_themselves_score_each_pair_once(rng, monkeypatch):
    scored, search = [], rd._nearest.nearest_both_ways

    def counted(x, y, **options):
        scored.append(len(x) * len(y))
        return search(x, y, **options)

    monkeypatch.setattr(rd._nearest, "nearest_both_ways", counted)
    X, asm = rng.random((900, 70)), m.fuzzy_asm(common=1, x_only=2, y_only=3)
    found = rd.nearest(da.from_array(X, (300, -1)), measure=asm).compute(scheduler="sync")
    np.testing.assert_array_equal(found.indices, rs.nearest(X, measure=asm).indices)
    assert sum(scored) == 3 * 300**2


def test_sparse_rows_wider_than_a_block():
    X = sparse.random_array((20, 4097), density=0.01, format="csr", random_state=0)
    for rows in (X, da.from_array(X, ((7, 0, 13), 1000), asarray=False)):
        assert_same(rd.pairwise(rows, measure=m.cosine), rs.pairwise(X, measure=m.cosine))
        assert_same(
            rd.nearest(rows, measure=m.cosine).indices, rs.nearest(X, measure=m.cosine).indices
        )


def test_tables_and_tokens_are_matched_by_name(rng, monkeypatch):
    monkeypatch.setattr("resemblance.dask._pairwise.BLOCK_ROWS", 4)
    table = pd.DataFrame(rng.random((10, 3)), list("abcdefghij"), list("uvw"))
    tags = [set(rng.choice(list("abcdefghijklmnop"), 3)) for _ in range(10)]
    for X, Y, measure in (
        (table.iloc[:, ::-1], table, m.euclidean.weighted({"u": 3})),
        (table.assign(note="text"), None, m.euclidean.on(["v"])),
        (tags, tags[:2], m.jaccard),
        (tags, None, m.inclusion.weighted({"a": 2})),
    ):
        assert_allclose(rd.pairwise(X, Y, measure=measure), rs.pairwise(X, Y, measure=measure))
        found, expected = (call(X, Y, measure=measure, k=2) for call in (rd.nearest, rs.nearest))
        pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())


def test_lazy_xarrays_are_matched_by_their_coordinates(rng):
    table = pd.DataFrame(rng.random((6, 3)), columns=list("uvw"))
    x = pytest.importorskip("xarray").DataArray(table).chunk(2)
    assert_array_equal(rd.pairwise(x[:, ::-1], x, measure=ASM), rs.pairwise(table, measure=ASM))


def test_masked_cells_are_not_used():
    M = np.ma.masked_equal([[1, 2], [3, 1]], 3)
    for rows in (M, da.from_array(M, 1)):
        with pytest.raises(ValueError, match=r"X\[1, 0\] is nan"):
            rd.pairwise(rows, measure=m.cosine).compute()
        with pytest.raises(ValueError, match=r"A\[1, 0\]"):
            rd.compose(rows, M.data, levels=[1, 2, 3]).compute()


@pytest.mark.parametrize("measure", [m.jaccard, m.inclusion, m.manhattan])
@pytest.mark.parametrize("others", [None, (0,), (5, 1, 7)])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_pairs_are_those_of_one_machine(rng, measure, others, layout):
    def rows(chunks):
        X = rng.integers(0, 2, (sum(chunks), 4)).astype("f4")
        return X, da.from_array(X, (chunks, 4)).map_blocks(layout)

    (X, x), (Y, y) = rows((4, 0, 9, 3)), rows(others) if others else (None, None)
    found = rd.pairs(x, y, measure=measure, threshold=1).compute()
    expected = rs.pairs(X, Y, measure=measure, threshold=1)
    for name, value in vars(expected).items():
        assert_array_equal(getattr(found, name), value, strict=True)


def test_pairs_keep_labels_and_check_their_options_at_once():
    tags = pd.Series([{"a"}, {"b"}, {"a", "b"}], ["x", "y", "z"])
    options = {"measure": m.jaccard, "threshold": 0.5}
    assert rd.pairs(tags, **options).to_frame().equals(rs.pairs(tags, **options).to_frame())
    with pytest.raises(TypeError, match="threshold"):
        rd.pairs(tags, measure=m.jaccard, threshold="high")


@pytest.mark.parametrize(("width", "spread"), [(2, 1), (10, 1), (64, 0), (64, 1000)])
def test_large_chunks_against_one_another_whether_or_not_they_skip(rng, width, spread):
    X = rng.normal(size=(50, width))[rng.integers(50, size=9000)]
    X = np.float32(X + spread * rng.standard_cauchy(X.shape) ** (1 + (spread > 1)))
    found = rd.nearest(da.from_array(X, (4500, -1)), measure=m.manhattan, k=3).compute()
    assert_array_equal(found.indices, rs.nearest(X, measure=m.manhattan, k=3).indices)
