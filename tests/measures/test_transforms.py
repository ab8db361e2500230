"""`ranked`, `differenced` and `projected`, and the measures that are built on them."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import resemblance as rs
from measure_cases import assert_close, assert_searches_match_matrix, in_layout
from resemblance import _core
from resemblance import measures as m
from resemblance._jobs import ONE_THREAD
from resemblance.reference import measures as ref

LAYOUTS = ["float64", "float32", "sparse", "sparse32"]
rng = np.random.default_rng(0)
X = rng.integers(-8, 9, (61, 9)) / 4 * (rng.random((61, 9)) < 0.6)
X[1], X[50] = 0, X[2]
COVARIANCE = np.cov(rng.normal(size=(9, 30)))
NAMES = list("abcdefghi")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [0, 1, 7, 49, 97, 1000, 20_000])
def test_ranks(width, dtype):
    ramp = np.arange(width)
    rows = [rng.normal(size=width), rng.integers(-2, 3, width), ramp, -ramp, ramp * 0, ramp % 70]
    rows = np.array(rows, dtype)
    ranks = _core.arrays.ranks(np.arange(7) * width, rows, ONE_THREAD).reshape(rows.shape)
    np.testing.assert_array_equal(ranks, stats.rankdata(rows, axis=1))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_spearman(layout):
    expected = pd.DataFrame(X).T.corr("spearman")
    assert_close(rs.pairwise(in_layout(X, layout), measure=m.spearman), expected)
    assert m.spearman == m.pearson.ranked()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["manhattan", "cosine", "pearson"])
def test_differenced(name, layout):
    scores = rs.pairwise(in_layout(X, layout), measure=getattr(m, name).differenced())
    assert_close(scores, getattr(ref, name)(np.diff(X), np.diff(X)))


@pytest.mark.parametrize("layout", [*LAYOUTS, "bits"])
@pytest.mark.parametrize("width", [1, 5, 16, 37])
def test_projected(width, layout):
    rows = (X > 0) * 1.0 if layout == "bits" else X
    matrix, given = rng.normal(size=(9, width)), in_layout(rows, layout)
    new = ref.projected(rows, matrix)
    measure = m.euclidean.projected(matrix)
    assert_close(rs.pairwise(given, measure=measure), ref.euclidean(new, new))
    assert_searches_match_matrix(given, None, measure)
    mixed = rs.pairwise(given, measure=measure | m.euclidean)
    assert_close(mixed, np.maximum(ref.euclidean(new, new), ref.euclidean(rows, rows)))
    assert pickle.loads(pickle.dumps(measure)) == measure


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_row_is_projected_alike_in_any_batch_and_layout(layout):
    rows = rng.normal(size=(61, 9)).astype(np.float32) * (X != 0)
    index = rs.Index(rows.astype(float), measure=m.mahalanobis(COVARIANCE))
    for batch in (slice(None), slice(7, 8), slice(3, 14), slice(None, None, -1)):
        assert not index.nearest(in_layout(rows[batch], layout), k=1).scores.any()


def test_wide_sparse_rows_are_filled_in_only_after_the_matrix():
    rows = sparse.random_array((20, 50_000), density=1e-3, format="csr", random_state=0)
    matrix = rng.normal(size=(50_000, 3))
    new = ref.ranks(rows @ matrix)
    scores = rs.pairwise(rows, measure=m.manhattan.ranked().projected(matrix))
    assert_close(scores, ref.manhattan(new, new))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["mahalanobis", "soft_cosine"])
def test_quadratic_forms(name, layout):
    measure = getattr(m, name)(COVARIANCE)
    expected = getattr(ref, name)(X, X, COVARIANCE)
    assert_close(rs.pairwise(in_layout(X, layout), measure=measure), expected)
    report = m.check(measure, X)
    assert {law: report[law].holds for law in measure.properties} == measure.properties


def test_mahalanobis_ignores_units():
    units = 10.0 ** np.arange(-8, 10, 2)
    scores = rs.pairwise(X * units, measure=m.mahalanobis(COVARIANCE * units * units[:, None]))
    assert_close(scores, ref.mahalanobis(X, X, COVARIANCE))


def test_a_labelled_matrix_is_matched_by_name():
    table, labelled = pd.DataFrame(X, columns=NAMES), pd.DataFrame(COVARIANCE, NAMES, NAMES)
    shuffled = labelled.iloc[::-1, rng.permutation(9)].rename(index=str.upper)
    expected = ref.soft_cosine(X, X, COVARIANCE)
    measure = m.soft_cosine(shuffled)
    assert_close(rs.pairwise(table, table[NAMES[::-1]], measure=measure), expected)
    dicts = [{k: v for k, v in row.items() if v} for row in table.to_dict("records")]
    assert_close(rs.pairwise(dicts[:3], dicts, measure=measure), expected[:3])
    picked = m.dot.on(["c"]).projected(shuffled)
    assert_close(rs.pairwise(table, measure=picked), np.outer(*[X @ COVARIANCE[:, 2]] * 2))

    with pytest.raises(ValueError, match="'z' is among the rows' columns but not"):
        rs.pairwise(table.assign(z=1), measure=measure)
    for queries, base in (([{"z": 1}], dicts), (dicts, [{"z": 1}])):
        with pytest.raises(ValueError, match=r"'z'.*matrix has no row for that feature"):
            rs.pairwise(queries, base, measure=measure)


def test_positions_are_not_guessed():
    table = pd.DataFrame(X, columns=NAMES)
    for measure in (m.cosine.differenced(), m.mahalanobis(COVARIANCE)):
        with pytest.raises(ValueError, match="different orders"):
            rs.pairwise(table, table[NAMES[::-1]], measure=measure)
        with pytest.raises(ValueError, match="positions"):
            measure({"a": 1}, {"b": 2})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: m.dot.projected([1, 2]), "must be a matrix"),
        (lambda: m.dot.projected([[1, np.nan]]), r"matrix\[0, 1\] is nan"),
        (lambda: m.dot.projected(np.eye(2))(X[0], X[1]), "has 2 rows, but must have one for each"),
        (lambda: m.fuzzy_dice.projected([[1, 1, -1]])([1], [1]), "transformed to -1"),
        (lambda: m.mahalanobis([[1, 1], [1, 1]]), "singular"),
        (lambda: m.mahalanobis([[1, 0.5], [0, 1]]), "mirror image"),
        (lambda: m.soft_cosine([[1, 2], [2, 1]]), "not positive semidefinite"),
        (lambda: m.spearman.weighted([1, 2]), r"call .weighted\(\) before"),
        (lambda: rs.pairwise(sparse.csr_array(X), measure=m.dot.ranked()), "toarray"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_guide_shows_the_order_of_transforms(capsys):
    guide = (Path(__file__).parents[2] / "docs/measures.md").read_text(encoding="utf-8")
    code = re.search(r"## The order of transforms.*?```python\n(.*?)```", guide, re.DOTALL)[1]
    exec(code, {"m": m})
    assert capsys.readouterr().out.split() == re.findall(r"# (\S+)", code) == ["1.0", "2.0"]
