"""What an object answers, as JSON data, by public calls alone."""

import dataclasses
from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import resemblance as rs
from resemblance import belief, cases, recommend
from resemblance import measures as m

DEGREES = np.array(
    [[0.75, 0.5, 0, 1], [0.5, 0.75, 0.25, 0], [0, 0.125, 1, 0.5], [1, 0, 0, 0.25], [0.5, 1, 1, 0]]
)
TABLE = pd.DataFrame(DEGREES, list("vwxyz"), list("abcd"))


def scores_of(measure):
    rows = TABLE > 0 if measure.domain == "0 and 1" else TABLE
    return rs.pairwise(rows, measure=measure).to_numpy().tolist()


def model_answers(model):
    if "fitted" not in repr(model):
        return repr(model)
    users, items = model.ratings.users[:3], model.ratings.items[:3]
    found = [model.ratings, model.recommend(users, n=3), model.explain(users[0], items[0])]
    found += [model.recommend_for({items[0]: model.ratings.levels[-1]}, n=3)]
    return found + ([model.predict(users, items)] if hasattr(model, "predict") else [])


def estimator_answers(estimator):
    call = getattr(estimator, "predict", None) or estimator.transform
    return estimator.get_params(), call(DEGREES[::-1] / 2)


def asked(thing):
    match thing:
        case m.Measure():
            return thing.name, thing.kind, thing.properties, thing.negation, scores_of(thing)
        case m.Negation():
            return thing.name, thing([1])
        case rs.Bits():
            return thing.to_dense(), thing.index, thing.columns
        case rs.Index():
            return len(thing), thing.nearest(k=2)
        case rs.Neighbors() | rs.Pairs() | belief.Coarsening() | recommend.Prediction():
            return thing.to_frame()
        case belief.Mass():
            return thing.frame, dict(thing), thing.conflict, thing.normalize().betp()
        case belief.Masses():
            return (
                thing.sets,
                np.asarray(thing),
                thing.conflict,
                belief.combine([thing] * 2, rule="pcr6").betp(),
            )
        case belief.Accumulator():
            return repr(thing), thing.result()
        case cases.CaseBase():
            return thing.table, thing.retrieve(thing.like(thing.table.iloc[0]))
        case cases.Retrieval():
            return thing.cases, thing.scores, thing.local
        case recommend.Ratings():
            return thing.to_frame(), thing.levels
        case recommend.Recommender():
            return model_answers(thing)
        case pd.DataFrame():
            return thing.index, thing.columns, thing.to_numpy(object)
        case pd.Series():
            return thing.index, thing.tolist()
        case pd.Index() | np.ndarray() | np.generic():
            return thing.tolist()
        case sparse.sparray():
            return thing.toarray()
        case Mapping():
            return list(thing.items())
        case _ if dataclasses.is_dataclass(thing):
            return [getattr(thing, field.name) for field in dataclasses.fields(thing)]
        case _ if hasattr(thing, "get_params"):
            return estimator_answers(thing)
        case belief.Frame() | belief.Proposition() | pd.Timestamp():
            return str(thing)
    assert thing is pd.NaT, f"no question is asked of {type(thing)}"


def answers(thing):
    """A flat list of numbers and texts."""
    if isinstance(thing, list | tuple):
        return [answer for part in thing for answer in answers(part)]
    return [thing] if isinstance(thing, str | int | float | None) else answers(asked(thing))


def assert_answers(thing, expected):
    near = partial(pytest.approx, rel=1e-5, abs=1e-9, nan_ok=True)
    assert answers(thing) == [near(x) if isinstance(x, float) else x for x in expected]
