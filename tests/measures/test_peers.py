"""`scipy`, `vegan` and `rdkit` give that library's number, and text is no measure."""

import inspect
import itertools
import re

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import resemblance as rs
from measure_cases import assert_close, assert_searches_match_matrix, in_layout
from resemblance import measures as m
from resemblance.engine import names

LAYOUTS = ["float64", "float32", "sparse", "sparse32", "bits"]
rng = np.random.default_rng(0)
SETS = np.array(list(itertools.product([0.0, 1.0], repeat=5)))
SIGNED = rng.integers(-12, 13, (24, 5)) / 4 * (rng.random((24, 5)) < 0.7)
SIGNED[:4] = [np.zeros(5), np.full(5, 0.75), SIGNED[5], -SIGNED[5]]
ON_SETS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
OPTIONS = {"seuclidean": {"V": rng.random(5)}, "mahalanobis": {"VI": np.cov(rng.random((5, 9)))}}
SCIPY = [(name, OPTIONS.get(name, {})) for name in names.SPELLINGS["scipy"]]
SCIPY += [("minkowski", {"p": p}) for p in (0.5, 1, 3, np.inf)]
SCIPY += [
    # SciPy 1.13 gets yule wrong for weights that are not whole.
    (name, options | {"w": [4 if name == "yule" else 0.5, 2, 0, 1, 3]})
    for name, options in SCIPY
    if name not in (*OPTIONS, "jensenshannon")
]
CAO_OF_AN_EMPTY_SITE = np.mean(
    [np.log((n + 0.1) / 2) - (n * np.log(0.1) + 0.1 * np.log(n)) / (n + 0.1) for n in (3, 4)]
)
# The means over all pairs of bci.csv, of counts and with binary=TRUE, from vegan 2.6-4.
VEGAN = {
    "manhattan": (391.9127, 61.65959),
    "euclidean": (71.86249, 7.833596),
    "canberra": (0.6606104, 0.5056291),
    "clark": (0.7632209, 0.7101728),
    "bray": (0.4552788, 0.3399075),
    "kulczynski": (0.4530437, 0.3379827),
    "jaccard": (0.6212977, 0.5056291),
    "altGower": (3.229026, 0.5056291),
    "morisita": (0.282343,),
    "horn": (0.3273713, 0.3399075),
    "binomial": (47.86492, 42.73917),
    "cao": (1.143896,),
    "chord": (0.7723128, 0.8214693),
    "hellinger": (0.7005572, 0.8214693),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("name", "options"), SCIPY)
def test_scipy(name, options, layout):
    X = SETS if name in ON_SETS or layout == "bits" else SIGNED
    X = np.abs(X) if name == "jensenshannon" else X
    measure, given = m.scipy(name, **options), in_layout(X, layout)
    with np.errstate(all="ignore"):
        expected = cdist(X, X, name, **options)
    scores = rs.pairwise(given, measure=measure)
    assert_close(scores, expected)
    assert measure.lower_is_better and measure.properties["symmetric"]
    assert_searches_match_matrix(given, None, measure, k=len(X) - 1)


@pytest.mark.parametrize("name", ON_SETS)
def test_scipy_on_sets_refuses_counts(name):
    with pytest.raises(ValueError, match="0 and 1"):
        m.scipy(name)([3, 0, 1], [2, 1, 0])


def test_labelled_variances_are_matched():
    table = pd.DataFrame(SIGNED, columns=list("abcde"))
    scores = rs.pairwise(table, measure=m.scipy("seuclidean", V=table.var()[::-1]))
    assert_close(scores, cdist(SIGNED, SIGNED, "seuclidean", V=table.var()))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("name", "weights"),
    [(name, ()) for name in names.SPELLINGS["rdkit"] if name != "Tversky"]
    + [("Tversky", weights) for weights in [(0, 0), (1, 0), (0, 1), (0.3, 0.6)]],
)
def test_rdkit(name, weights, layout):
    structures = pytest.importorskip("rdkit.DataStructs")
    vectors = [structures.CreateFromBitString("".join(map(str, row))) for row in SETS.astype(int)]
    peer = getattr(structures, f"{name}Similarity")
    expected = np.array([[peer(x, y, *weights) for y in vectors] for x in vectors])
    measure = m.rdkit(name, **dict(zip("ab", weights, strict=False)))
    if expected.ndim == 3:
        assert_close(rs.pairwise(vectors, measure=measure.reversed()), expected[..., 1])
        expected = expected[..., 0]
    assert_close(rs.pairwise(in_layout(SETS, layout), measure=measure), expected)
    assert measure.properties.get("symmetric", False) == np.allclose(expected, expected.T)
    assert_searches_match_matrix(in_layout(SETS, layout), None, measure)


@pytest.mark.parametrize("layout", LAYOUTS[:4])
@pytest.mark.parametrize("name", names.SPELLINGS["vegan"])
def test_vegan(data, name, layout):
    counts = in_layout(pd.read_csv(data / "bci.csv", index_col=0).to_numpy(float), layout)
    for binary, mean in zip((False, True), VEGAN[name], strict=False):
        scores = rs.pairwise(counts, measure=m.vegan(name, binary=binary))
        assert scores.sum(dtype=float) / (50 * 49) == pytest.approx(mean, rel=3e-6)


@pytest.mark.parametrize("layout", LAYOUTS[:4])
@pytest.mark.parametrize(
    ("name", "both_empty", "one_empty"),
    [
        *[("manhattan", 0, 7), ("euclidean", 0, 5), ("altGower", np.nan, 3.5)],
        *[(name, np.nan, 1) for name in ("bray", "canberra", "clark", "jaccard")],
        *[(n, np.nan, np.nan) for n in ("kulczynski", "morisita", "horn", "chord", "hellinger")],
        *[("binomial", np.nan, 2 * np.log(2)), ("cao", np.nan, CAO_OF_AN_EMPTY_SITE)],
    ],
)
def test_vegan_on_empty_sites(name, both_empty, one_empty, layout):
    sites = in_layout(np.array([[0, 0, 0], [3, 4, 0.0]]), layout)
    expected = [[both_empty, one_empty], [one_empty, 0]]
    np.testing.assert_allclose(rs.pairwise(sites, measure=m.vegan(name)), expected, rtol=1e-5)


DISTANCES = [
    *(s for _, s in inspect.getmembers(m, lambda s: isinstance(s, m.Measure)) if s.lower_is_better),
    *(m.minkowski(2.5), m.hellinger(), m.normalized_minkowski(3)),
    *(m.mahalanobis(OPTIONS["mahalanobis"]["VI"]), m.spearman.complement()),
    *(m.scipy(name, **options) for name, options in SCIPY if name != "russellrao"),
    *(m.vegan(name) for name in VEGAN),
    *(m.vegan(name, binary=True) for name in VEGAN if name != "morisita"),
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("measure", DISTANCES, ids=lambda s: s.name)
def test_the_diagonal_is_exactly_zero(measure, layout):
    rows = np.random.default_rng(1).lognormal(0, 2, (40, 5)) * (SETS[[*range(32), *[31] * 8]])
    rows = np.ceil(rows * 1000) if "morisita" in measure.name else rows
    rows = np.sign(rows) if measure.domain == "0 and 1" or layout == "bits" else rows
    X, copy = in_layout(rows, layout), in_layout(rows.copy(), layout)
    for dtype in ("float32", "float64"):
        for scores in (
            np.diagonal(rs.pairwise(X, measure=measure, dtype=dtype)),
            np.diagonal(rs.pairwise(X, copy, measure=measure, dtype=dtype)),
            rs.paired(X, copy, measure=measure, dtype=dtype),
        ):
            # The first row is empty, and a constant one has no correlation.
            assert set(scores[1:][~np.isnan(scores[1:])]) == {0} or "morisita" in measure.name
            assert not (scores[1:] > 0).any()
            assert scores[0] == 0 or measure.name.startswith(("scipy", "vegan", "spearman"))
    assert measure.properties["symmetric"]


def test_names_match_whatever_their_case():
    assert m.scipy(" CityBlock") == m.vegan("MANHATTAN") == m.manhattan
    assert m.vegan("altgower").name == "vegan('altGower')"
    assert m.rdkit("tanimoto") == m.rdkit("TanimotoSimilarity")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: m.scipy("nearness"), ValueError, "one of 'braycurtis', 'canberra'"),
        (lambda: m.scipy("bray"), ValueError, r'use measures.vegan\("bray"\), or one of'),
        (lambda: m.rdkit(3), TypeError, "as text"),
        (lambda: m.scipy("seuclidean"), TypeError, "needs V="),
        (lambda: m.scipy("seuclidean", V=[1, 0]), ValueError, r"V\[1\] is 0"),
        (lambda: m.scipy("cosine", p=3), TypeError, "takes no p="),
        (lambda: m.scipy("minkowski", p=0), ValueError, "above 0"),
        (lambda: m.rdkit("Tversky", a=1), TypeError, "needs b="),
        (lambda: m.vegan("morisita", binary=True), ValueError, "use 'horn'"),
        (lambda: m.vegan("bray", binary="FALSE"), TypeError, "True or False"),
        (lambda: m.vegan("bray")([1, -1], [1, 1]), ValueError, "0 or more"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_every_call_that_an_error_names_works():
    for name in itertools.chain(names.OWN, *names.SPELLINGS.values()):
        for call in names.calls_for(name):
            call = call.replace("VI=...", "VI=[[1]]").replace("V=...", "V=[1]").replace("...", "1")
            assert isinstance(eval(call, {"measures": m}), m.Measure)


@pytest.mark.parametrize(
    "call",
    [
        lambda s: rs.pairwise(SETS, measure=s),
        lambda s: rs.nearest(pd.DataFrame(SETS), measure=s),
        lambda s: rs.pairs([{"a"}, {"b"}], measure=s, threshold=1),
        lambda s: rs.paired(SETS, SETS, measure=s),
        lambda s: rs.Index(SETS, measure=s),
        lambda s: m.check(s, SETS),
        lambda s: m.same_order(m.dice, s, SETS),
        lambda s: m.entropy(s, SETS),
        lambda s: m.aggregate([m.dice, s]),
        lambda s: rs.sklearn.NeighborsClassifier(measure=s).fit(SETS, SETS[:, 0]),
        lambda s: rs.sklearn.NeighborsRegressor(measure=s).fit(SETS, SETS[:, 0]),
        lambda s: rs.sklearn.NeighborsTransformer(measure=s).fit(SETS),
        lambda s: rs.dask.pairwise(SETS, measure=s),
        lambda s: rs.dask.nearest(SETS, measure=s),
        lambda s: rs.recommend.ItemNeighbors(measure=s),
        lambda s: rs.plot.surface(s),
    ],
)
def test_text_as_a_measure_names_the_call(call):
    with pytest.raises(TypeError, match=re.escape('pass measures.scipy("cityblock")')):
        call("Cityblock")
