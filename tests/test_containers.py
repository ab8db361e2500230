"""Every public call that takes a table gives one answer, whichever library holds the table.

A call gets `given`, which puts a DataFrame in the container under test. Containers with names get
their columns in another order each time, so only matching by name can give the right answer.
"""

import itertools

import numpy as np
import pandas as pd
import pytest

import resemblance as rs
from resemblance import belief, cases, neuromatrix, recommend, relations
from resemblance import measures as m

pyarrow = pytest.importorskip("pyarrow")
polars = pytest.importorskip("polars")
pyplot = pytest.importorskip("matplotlib.pyplot")
rd, rsk, plot = (pytest.importorskip(f"resemblance.{name}") for name in ("dask", "sklearn", "plot"))

NAMES = list("abcde")
RNG = np.random.default_rng(0)
X, Y = (pd.DataFrame(RNG.integers(1, 16, (5, 5)) / 16, columns=NAMES) for _ in "XY")
SETS = X > 0.4
P = X.div(X.sum(axis=1), axis=0)
DIRECTED = X.set_axis(NAMES).mask(np.eye(5, dtype=bool), 1.0)
SYMMETRIC = np.minimum(DIRECTED, DIRECTED.T)
FRAME = belief.Frame(NAMES)
MASSES = FRAME.mass({"a": 0.5, ("b", "c"): 0.25, FRAME.all: 0.25}).to_frame()
CARS = pd.DataFrame({"price": [9500, 14000, 11000], "fuel": ["Gas", "Diesel", "Diesel"]})
QUERY = {"price": cases.at_most(10_000), "fuel": "diesel"}
LOG = pd.DataFrame(
    [(f"u{u}", i, 1 + (u * i) % 5) for u in range(8) for i in range(8) if (u + i) % 3],
    columns=["user", "item", "rating"],
)
DATED = LOG.assign(day=pd.to_datetime(LOG["rating"], unit="D", utc=True), item=LOG["item"] // 2)
CLASSES = [0, 1, 0, 1, 1]

CONTAINERS = {
    "array": pd.DataFrame.to_numpy,
    "plain": pd.DataFrame,
    "nullable": pd.DataFrame.convert_dtypes,
    "arrow types": lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    "polars": lambda table: polars.DataFrame(table.to_dict("list")),
    "arrow": lambda table: pyarrow.table(table.to_dict("list")),
}


def giver(container):
    turns = itertools.count(1)

    def given(table):
        if container != "array":
            table = table[np.roll(table.columns, next(turns))]
        if container in ("polars", "arrow") and not isinstance(table.index, pd.RangeIndex):
            table = table.rename_axis("name").reset_index()
        return CONTAINERS[container](table)

    return given


def by_name(result):
    """The values, in the order of NAMES along each axis that they label."""
    for axis, labels in enumerate(getattr(result, "axes", ())):
        if set(labels) == set(NAMES):
            result = result.reindex(NAMES, axis=axis)
    return np.asarray(result, float)


def drawn(draw, table):
    axes = draw(table)
    shown = np.sort(axes.images[0].get_array(), axis=None) if axes.images else axes.get_ylim()
    pyplot.close(axes.figure)
    return shown


def added(given):
    base = cases.CaseBase(given(CARS))
    base.add(given(CARS.assign(price=[1, 2, 3])))
    return base.retrieve(QUERY, k=6).scores


def grown(first, more):
    index = rs.Index(first, measure=ASM)
    index.add(more)
    return index


def fitted(given, model=recommend.Evidential):
    return model().fit(recommend.Ratings(given(LOG)))


def estimated(name, given, method="predict"):
    estimator = getattr(rsk, name)(n_neighbors=2, measure=m.cosine)
    return getattr(estimator.fit(given(X), CLASSES), method)(given(Y))


ASM = m.fuzzy_asm(common=0.5, x_only=0.2, y_only=0.3)
JUDGED = rs.pairwise(X.to_numpy(), measure=ASM)
CALLS = {
    "pairwise": lambda given: rs.pairwise(given(X), given(Y), measure=ASM),
    "nearest": lambda given: rs.nearest(given(X), given(Y), measure=ASM, k=2).indices,
    "pairs": lambda given: rs.pairs(given(X), given(Y), measure=ASM, threshold=0.7).scores,
    "paired": lambda given: rs.paired(given(X), given(Y), measure=ASM),
    "measure": lambda given: ASM(given(X[:1]), given(Y[:1])),
    "Index.nearest": lambda given: rs.Index(given(Y), measure=ASM).nearest(given(X)).indices,
    "Index.add": lambda given: grown(given(X), given(Y)).pairwise(given(X)),
    "Index.pairwise": lambda given: rs.Index(given(Y), measure=ASM).pairwise(given(X)),
    "Index.pairs": lambda given: (
        rs.Index(given(Y), measure=ASM).pairs(given(X), threshold=0).scores
    ),
    "Bits": lambda given: rs.pairwise(rs.Bits.from_dense(given(SETS)), given(SETS), measure=m.dice),
    "check": lambda given: [law.holds is True for law in m.check(ASM, given(X)).values()],
    "same_order": lambda given: m.same_order(m.jaccard, m.dice, given(SETS)).holds,
    "measures.entropy": lambda given: m.entropy(m.fuzzy_jaccard, given(X)),
    "fit_asm": lambda given: round(m.fit_asm(given(X), JUDGED).x_only, 6),
    "fuse": lambda given: belief.fuse(given(P), rule="pcr6").masses,
    "fuse of a batch": lambda given: belief.fuse([given(P), given(P)], rule="dempster").masses,
    "coarsening": lambda given: belief.coarsening(given(P), rule="mrc").masses,
    "compose": lambda given: relations.compose(given(X), given(DIRECTED)),
    "power": lambda given: relations.power(given(DIRECTED), 2),
    "closure": lambda given: relations.closure(given(DIRECTED)),
    "complete": lambda given: relations.complete(given(DIRECTED)),
    "relations.entropy": lambda given: relations.entropy(given(DIRECTED)),
    "is_transitive": lambda given: relations.is_transitive(given(DIRECTED)),
    "intransitive_triple": lambda given: relations.intransitive_triple(given(DIRECTED)),
    "clusters": lambda given: relations.clusters(given(SYMMETRIC), level=0.55),
    "linkage": lambda given: relations.linkage(given(SYMMETRIC)),
    "correct": lambda given: relations.correct(given(SYMMETRIC)),
    "neighbor_counts": lambda given: relations.neighbor_counts(given(SYMMETRIC))[0],
    "decompose": lambda given: neuromatrix.decompose(given(SYMMETRIC), k=2).vectors,
    "liberal": lambda given: neuromatrix.liberal(given(X)),
    "NeighborsClassifier": lambda given: estimated("NeighborsClassifier", given),
    "NeighborsRegressor": lambda given: estimated("NeighborsRegressor", given),
    "NeighborsTransformer": lambda g: estimated("NeighborsTransformer", g, "transform").toarray(),
    "dask.pairwise": lambda given: rd.pairwise(given(X), given(Y), measure=ASM).compute(),
    "dask.nearest": lambda given: rd.nearest(given(X), given(Y), measure=ASM).compute().indices,
    "dask.pairs": lambda given: (
        rd.pairs(given(X), given(Y), measure=ASM, threshold=0.7).compute().scores
    ),
    "dask.compose": lambda given: np.sort(rd.compose(given(X), given(DIRECTED)).compute()),
    "heatmap": lambda given: drawn(plot.heatmap, given(DIRECTED)),
    "asymmetry": lambda given: drawn(plot.asymmetry, given(DIRECTED)),
    "dendrogram": lambda given: drawn(plot.dendrogram, given(SYMMETRIC)),
}
# These read columns by their names, which an array lacks.
CALLS_BY_NAME = {
    "on": lambda given: rs.pairwise(given(X), given(Y), measure=m.euclidean.on(["c", "a"])),
    "weighted": lambda given: rs.pairwise(given(X), given(Y), measure=ASM.weighted({"b": 3})),
    "conservative": lambda given: neuromatrix.conservative(given(X), groups=[NAMES[:2], NAMES[2:]]),
    "Frame.mass": lambda given: FRAME.mass(given(MASSES)).to_dense(),
    "CaseBase": lambda given: cases.CaseBase(given(CARS)).retrieve(QUERY).scores,
    "CaseBase.add": added,
    "CaseBase.like": lambda g: (
        (base := cases.CaseBase(CARS)).retrieve(base.like(g(CARS[:1]))).scores
    ),
    "Ratings": lambda given: recommend.Ratings(given(LOG)).to_sparse().toarray(),
    "split_by_time": lambda given: (
        recommend.split_by_time(recommend.Ratings(given(DATED), time="day", duplicates="sum"))[1]
        .to_sparse()
        .toarray()
    ),
    "update": lambda g: fitted(g).update(g(LOG[:3].assign(user="u9"))).predict("u9", [5, 6]).mean,
    "predict": lambda given: fitted(given).predict("u1", [2, 5]).mean,
    "recommend": lambda given: fitted(given, recommend.ItemNeighbors).recommend("u1")["score"],
    "recommend_for": lambda g: fitted(g).recommend_for(g(LOG[:3][["item", "rating"]]))["score"],
    "evaluate": lambda given: recommend.evaluate(fitted(given), given(LOG), metrics=["rmse"]),
}


@pytest.mark.parametrize(
    ("name", "container"),
    [
        *itertools.product(CALLS, CONTAINERS),
        *itertools.product(CALLS_BY_NAME, list(CONTAINERS)[1:]),
    ],
)
def test_every_container_gives_one_answer(name, container):
    call = (CALLS | CALLS_BY_NAME)[name]
    expected = by_name(call(pd.DataFrame))
    assert expected.size
    np.testing.assert_allclose(by_name(call(giver(container))), expected, rtol=1e-12, atol=1e-15)
