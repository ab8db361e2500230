"""One of each public object. Run as `python -m stored.objects FOLDER`, it writes their fixtures.

0.1.0's pickles hold `measures`, `others` and `estimators`. They were written with NumPy 2.0 and
pandas 2.2, whose pickles later versions read.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import resemblance as rs
from resemblance import belief, cases, datasets, neuromatrix, recommend, relations
from resemblance import measures as m
from stored.answers import DEGREES, TABLE, answers

WEIGHTS = {"common": 0.5, "x_only": 0.2, "y_only": 0.3}


def measures():
    """Each with the rows that it is scored on."""
    catalogue = {name: getattr(m, name) for name in m.__all__}
    found = {name: value for name, value in catalogue.items() if isinstance(value, m.Measure)}
    found |= {
        "crisp_asm": m.crisp_asm(**WEIGHTS),
        "fuzzy_asm": m.fuzzy_asm(**WEIGHTS),
        "complement_asm": m.fuzzy_asm(**WEIGHTS, difference="complement"),
        "vector_asm": m.vector_asm(**WEIGHTS),
        "tversky": m.tversky(x_only=0.9, y_only=0.1),
        "bashon": m.bashon([["a", "b"], ["c", "d"]], **WEIGHTS),
        "de_baets": m.de_baets(1, 0.5, 3, 1),
        "minkowski": m.minkowski(3),
        "normalized_minkowski": m.normalized_minkowski(2, about="mean"),
        "hellinger": m.hellinger(2),
        "from_table": m.from_table(lambda a, b, c, d: a * d / (a * d + b * c)),
        "from_fuzzy_sums": m.from_fuzzy_sums(lambda c, x, y: x + y, kind="distance"),
        "wrongly_traced": m.from_fuzzy_sums(lambda c, x, y: np.maximum(0, 1 - 2 * x - y)),
        "from_vector_sums": m.from_vector_sums(lambda c, x, y: np.exp(-x - 2 * y)),
        "from_sums": m.from_sums(lambda x, y: x.map(np.sqrt).gaps(y, 2), kind="distance"),
        "complement": m.jaccard.complement(),
        "power": (m.jaccard.cosymmetrize("product") ** 0.5) & m.dice,
        "remapped": m.fuzzy_dice.remapped(np.sqrt),
        "to_similarity": m.euclidean.to_similarity(),
        "on": m.cosine.on(["c", "a"]),
        "weighted": m.euclidean.weighted([1, 2, 0, 0.5]),
        "weighted_by_name": m.fuzzy_jaccard.weighted({"b": 3}),
        "mapped": m.manhattan.mapped(lambda v: np.log(1 + v)),
        "normalized": m.manhattan.normalized(1, about="median"),
        "negated": m.fuzzy_jaccard.negated(negation=m.reversed_scale(0, 2)),
        "generated": m.fuzzy_dice.negated(negation=m.generated_negation(np.square, np.sqrt)),
        "symmetrized": m.inclusion.reversed().symmetrize("max"),
        "correlation": m.simple_matching.correlation(),
        "aggregate": m.aggregate([m.fuzzy_dice, m.vector_dice], weights=[1, 3]),
    }
    return found


def masses():
    animals = belief.Frame(["cat", "dog", "fox"])
    camera = animals.mass({"cat": 0.6, ("cat", "dog"): 0.3, animals.all: 0.1})
    weather = belief.Frame(["rain", "fog", "sun"], overlaps=[{"rain", "fog"}])
    sources = [camera, animals.mass({"dog": 0.5, animals.all: 0.5})]
    return {
        "mass": camera,
        "bayesian": belief.Frame(range(3)).mass([0.9, 0.05, 0.05]),
        "hybrid": weather.mass({weather["rain"] & weather["fog"]: 0.5, ("fog", "sun"): 0.5}),
        "fused": belief.combine(sources, rule="dempster"),
        "open": belief.combine(sources, rule="conjunctive"),
        "lossy": belief.combine(sources, rule="dubois_prade", empty=["cat", "dog"]),
    }


def others():
    mass = masses()["mass"]
    bits = rs.Bits.from_dense(TABLE > 0)
    cars = pd.DataFrame(
        {
            "price": [9500, 14000, 11000],
            "fuel": ["Gas", "Diesel", "Diesel"],
            "sold": pd.to_datetime(["2024-01-15", "2023-06-01", None]),
        }
    )
    base = cases.CaseBase(cars)
    base.add({"price": 8000, "fuel": "diesel"})
    films = datasets.simulate_films(users=16, items=12, per_user=6)
    evidential = recommend.Evidential().fit(films.ratings)
    P = [[0.1, 0.2, 0.7], [0.4, 0.5, 0.1]]
    return masses() | {
        "negation": m.reversed_scale(1, 5),
        "report": m.check(m.dice, DEGREES > 0),
        "verdict": m.same_order(m.jaccard, m.dice, DEGREES > 0),
        "bits": bits,
        "dense_index": rs.Index(TABLE, measure=m.cosine),
        "bit_index": rs.Index(bits, measure=m.jaccard),
        "sparse_index": rs.Index(sparse.csr_array(DEGREES), measure=m.euclidean, dtype="f4"),
        "neighbors": rs.nearest(TABLE, measure=m.cosine, k=2),
        "pairs": rs.pairs(TABLE, measure=m.cosine, threshold=0.5),
        "frame": mass.frame,
        "proposition": mass.frame["cat"] | mass.frame["fox"],
        "probabilities": mass.betp(),
        "decision": mass.decide("betp"),
        "fusion": belief.fuse(P, rule="pcr6"),
        "coarsening": belief.coarsening(P, rule="mrc"),
        "neighbor_counts": relations.neighbor_counts(datasets.nations()),
        "decomposition": neuromatrix.decompose(datasets.nations(), k=2),
        "case_base": base,
        "criterion": cases.at_most(12_000, hard=True),
        "retrieval": base.retrieve({"price": cases.at_most(10_000), "fuel": "diesel"}),
        "movielens": films,
        "ratings": films.ratings,
        "item_neighbors": recommend.ItemNeighbors().fit(films.ratings),
        "item_neighbors_by_asm": recommend.ItemNeighbors(measure=m.fuzzy_asm(**WEIGHTS)).fit(
            films.ratings
        ),
        "evidential": evidential,
        "dsmt": recommend.DSmT(k=5).fit(films.ratings, groups=films.genres),
        "unfitted": recommend.Evidential(k=7),
        "prediction": evidential.predict(1, [1, 2]),
    }


def estimators():
    from resemblance import sklearn as rsk

    return {
        "classifier": rsk.NeighborsClassifier(2, measure=m.cosine).fit(DEGREES, [0, 1, 0, 1, 1]),
        "regressor": rsk.NeighborsRegressor(2, measure=m.cosine).fit(DEGREES, [0, 1, 2, 3, 4]),
        "transformer": rsk.NeighborsTransformer(n_neighbors=2, measure=m.cosine).fit(DEGREES),
    }


def newer():
    """What 0.1.0 did not have."""
    from resemblance import sklearn as rsk

    road = belief.Frame(["free", "occupied"])
    shares = pd.DataFrame([[0.5, 0.25, 0.25], [0, 0.5, 0.5]], ["near", "far"])
    grid = road.masses(shares, ["free", "occupied", road.all])
    accumulator = belief.Accumulator(road, 2)
    accumulator.update(grid)
    films = datasets.simulate_films(users=16, items=12, per_user=6).table
    log = pd.concat([films, films[:5]]).assign(day=lambda table: np.arange(len(table)))
    ratings = recommend.Ratings(log, time="day", duplicates="mean")
    update = pd.DataFrame({"user": [1, 99], "item": [3, 4], "rating": [5, 1], "day": 500})
    grown = rs.Index(TABLE[:3], measure=m.manhattan)
    grown.add(TABLE[3:])
    grown.remove([1])
    return {
        "grown_index": grown,
        "token_index": rs.Index([{"a", "b"}, {"b"}, {"a", "b", ("c", 1)}], measure=m.inclusion),
        "gower": m.gower(TABLE, {"a": 2}),
        "skipping": m.pearson.skip_missing(2),
        "spearman": m.spearman.differenced(),
        "projected": m.cosine.projected(TABLE.T),
        "from_terms": m.from_terms(lambda x, y: np.sqrt(abs(x - y))),
        "fitted": m.fit_asm(DEGREES, rs.pairwise(DEGREES, measure=m.cosine)),
        "grid": belief.combine([grid, grid], rule="dempster"),
        "accumulator": accumulator,
        "decisions": grid.decide(),
        "node": belief.coarsening(DEGREES / DEGREES.sum(1, keepdims=True), rule="rc").root,
        "tags": ~cases.has("abs", "gps", sep="|"),
        "log": ratings,
        "updated": recommend.ItemNeighbors().fit(ratings).update(update),
        "blend": recommend.Blend().fit(ratings),
        "evidential_neighbors": rsk.EvidentialNeighbors(2).fit(DEGREES, list("ababb")),
    }


def everything():
    return others() | estimators() | newer() | {"measures": measures()}


def write(folder):
    """Adds the objects that the folder lacks. What a release wrote is never written again."""
    folder.mkdir(exist_ok=True)
    for name, thing in everything().items():
        if not (folder / f"{name}.rs").exists():
            rs.save({"thing": thing, "answers": json.dumps(answers(thing))}, folder / f"{name}.rs")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
