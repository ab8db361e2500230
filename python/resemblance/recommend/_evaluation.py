"""How well models predict and rank ratings that they have not seen."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._inputs import (
    Array,
    Integer,
    Real,
    as_series,
    one_of,
    plain_column,
    read_array,
    real_number,
    whole_number,
)
from .._jobs import running
from ._dsmt import DSmT
from ._model import Recommender
from ._prediction import Prediction, RatingPredictor
from ._ratings import Ratings
from ._reading import Where, check_ratings, numbers
from ._scale import RatingScale
from ._splits import kfold

_OF_PREDICTIONS = ("mae", "rmse", "ds_mae", "log_loss", "calibration_error", "coverage")
_OF_RANKINGS = ("ndcg", "recall")
_LEAST_PROBABILITY = 1e-15
# By default, rankings are judged on at least this share of the test ratings, and on this many of
# them unless they are a tenth.
_LEAST_RELEVANT_SHARE, _LEAST_RELEVANT = 0.02, 20


def _check_truth(values: Array, scale: RatingScale, where: Where) -> None:
    """A true rating may lie between the levels that were given, as the mean of repeats does."""
    between = (scale.levels[0] < values) & (values < scale.levels[-1])
    check_ratings(np.where(between, scale.levels[0], values), scale, where)


def _truth(prediction: Prediction, truth: Any) -> tuple[Array, Array]:
    """The true ratings and the positions of their nearest levels."""
    if not isinstance(prediction, Prediction):
        raise TypeError(f"prediction must come from predict, not be a {type(prediction).__name__}")
    if np.shape(truth) != (len(prediction),):
        raise ValueError(
            f"truth has shape {np.shape(truth)}, but must have one rating for each of the "
            f"{len(prediction):,} predictions"
        )
    cells = as_series(truth)
    cells = (
        pd.Series(read_array(truth, "truth", text=True).values)
        if cells is None
        else plain_column(cells)
    )
    values = numbers(cells, "truth[{}]".format)
    scale = prediction._scale or RatingScale(prediction.levels, closed=True)
    _check_truth(values, scale, "truth[{}]".format)
    return values, scale.nearest(values)


def _expected_errors(prediction: Prediction, truth: Array) -> Array:
    return (prediction.probabilities * abs(truth[:, None] - prediction.levels)).sum(axis=1)


def ds_mae(prediction: Prediction, truth: Any) -> pd.Series:
    """For each level that `truth` has, the mean absolute error expected of the distributions.

    It rewards overconfidence, so read it beside the log-loss.
    """
    values, levels = _truth(prediction, truth)
    errors = pd.Series(_expected_errors(prediction, values), name="ds_mae")
    return errors.groupby(prediction.levels[levels]).mean().rename_axis("level")


def calibration(prediction: Prediction, truth: Any, *, bins: Integer = 10) -> pd.DataFrame:
    """How often levels came true, against the probabilities that they were given.

    Returns
    -------
    DataFrame
        For each of the equal `bins` of probability that is in use, the mean `predicted`
        probability, the share `observed`, and the `count`.
    """
    return _calibration(
        prediction, _truth(prediction, truth)[1], whole_number(bins, "bins", least=1)
    )


def _calibration(prediction: Prediction, levels: Array, bins: int) -> pd.DataFrame:
    predicted = prediction.probabilities.ravel()
    observed = (levels[:, None] == np.arange(len(prediction.levels))).ravel()
    table = pd.DataFrame({"predicted": predicted, "observed": observed})
    grouped = table.groupby(np.minimum(np.floor(predicted * bins), bins - 1) / bins)
    return grouped.mean().assign(count=grouped.size()).rename_axis("from")


def _prediction_metrics(
    prediction: Prediction, truth: Array, scale: RatingScale
) -> dict[str, float]:
    errors, levels = prediction.mean - truth, scale.nearest(truth)
    given = prediction.probabilities[np.arange(len(truth)), levels]
    table = _calibration(prediction, levels, 10)
    gaps = abs(table["predicted"] - table["observed"])
    # In tiny units, the squares of the errors themselves would underflow.
    largest = abs(errors).max() or 1.0
    values = (
        abs(errors).mean(),
        largest * np.sqrt(np.square(errors / largest).mean()),
        _expected_errors(prediction, truth).mean(),
        -np.log(np.maximum(given, _LEAST_PROBABILITY)).mean(),
        np.average(gaps, weights=table["count"]),
        (prediction.support > 0).mean(),
    )
    return dict(zip(_OF_PREDICTIONS, values, strict=True))


def _ranking_metrics(top: pd.DataFrame, relevant: pd.DataFrame, n: int) -> dict[str, float]:
    wanted = relevant.groupby("user").size().to_numpy()
    hits = top.merge(relevant, on=["user", "item"])
    owners = pd.Index(relevant["user"].unique()).get_indexer(hits["user"])
    gains = np.bincount(owners, 1 / np.log2(hits["rank"] + 1), len(wanted))
    ideal = np.cumsum(1 / np.log2(np.arange(min(n, wanted.max())) + 2))
    return {
        "ndcg": (gains / ideal[np.minimum(wanted, len(ideal)) - 1]).mean(),
        "recall": (np.bincount(owners, minlength=len(wanted)) / wanted).mean(),
    }


def _relevant(test: Array, scale: RatingScale, relevant: Real | None) -> Array:
    """Which test ratings a ranking should find."""
    if relevant is None and scale.implicit:
        return np.ones(len(test), bool)
    least = scale.top_quarter if relevant is None else real_number(relevant, "relevant")
    reached = scale.reach(test, least)
    count = np.count_nonzero(reached)
    enough = max(_LEAST_RELEVANT_SHARE * len(test), min(_LEAST_RELEVANT, len(test) / 10))
    if relevant is None and count < enough:
        raise ValueError(
            f"only {count:,} of the {len(test):,} test ratings reach {least:g}, the top quarter of "
            f"the scale ({scale}), which is too few to judge rankings by; pass the least rating "
            "that counts as relevant=, or, if the values are amounts, give Ratings implicit=True"
        )
    if not count:
        raise ValueError(f"no rating in test reaches {least:g}; pass a lower relevant=")
    return reached


def _metrics(metrics: Any) -> list[str]:
    every = _OF_PREDICTIONS + _OF_RANKINGS
    names = every if metrics is None else [metrics] if isinstance(metrics, str) else metrics
    return [one_of(name, "metrics", every) for name in names]


def evaluate(
    model: Recommender[Any],
    test: Any,
    *,
    metrics: Any = None,
    n: Integer = 10,
    relevant: Real | None = None,
    threads: Integer | None = None,
    progress: bool = False,
) -> pd.Series:
    """Measure a fitted model on held-out ratings.

    Parameters
    ----------
    model : Recommender
    test : Ratings, or a table with the columns of the training table
    metrics : list of str, optional
        Of predictions: "mae", "rmse", "ds_mae", "log_loss" (natural, with probabilities of at
        least 1e-15), "calibration_error" (the mean gap in `calibration`) and "coverage" (the share
        with support). Of rankings: "ndcg" and "recall", averaged over the users who have a
        relevant test rating. The default is all that the model can give.
    n : int
        The length of the rankings.
    relevant : float, optional
        The least relevant rating. The default is the top quarter of the scale, 4 of 1 to 5, and is
        refused if next to no test rating reaches it. Of implicit data, every row is relevant.
    threads : int, optional
    progress : bool

    Returns
    -------
    Series
        A value for each metric.
    """
    if not isinstance(model, Recommender):
        raise TypeError(f"model must be a fitted recommender, not {type(model).__name__}")
    names, n, scale = _metrics(metrics), whole_number(n, "n", least=1), model.ratings._scale
    test = model.ratings._read_alike(test, timed=False)
    table = test.to_frame()
    found: dict[str, float] = {}
    if not set(names).isdisjoint(_OF_PREDICTIONS):
        if isinstance(model, RatingPredictor):
            truth = table["rating"].to_numpy()
            _check_truth(truth, scale, lambda _: "a rating in test")
            prediction = model.predict(
                table["user"], table["item"], threads=threads, progress=progress
            )
            found |= _prediction_metrics(prediction, truth, scale)
        elif metrics is not None:
            raise ValueError(f"{type(model).__name__} predicts no ratings; use 'ndcg' or 'recall'")
    if not set(names).isdisjoint(_OF_RANKINGS):
        liked = table[_relevant(test._by_user.data, scale, relevant)]
        top = model.recommend(liked["user"].unique(), n=n, threads=threads, progress=progress)
        found |= _ranking_metrics(top, liked, n)
    return pd.Series({name: found[name] for name in names if name in found}, dtype=float)


def cross_validate(
    models: Any,
    ratings: Ratings,
    *,
    folds: Integer = 5,
    seed: Integer = 0,
    groups: Any = None,
    metrics: Any = None,
    n: Integer = 10,
    relevant: Real | None = None,
    threads: Integer | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Fit copies of models on each of `kfold`'s splits, and `evaluate` them.

    Parameters
    ----------
    models : Recommender, or a mapping from name to Recommender
    ratings : Ratings
    folds, seed
        As in `kfold`.
    groups : optional
        Passed to `DSmT.fit`.
    metrics, n, relevant, threads, progress
        As in `evaluate`.

    Returns
    -------
    DataFrame
        A row for each (model, fold) and a column a metric, which is empty for a model that
        predicts no ratings. `.groupby("model").mean()` sums it up.
    """
    named = models if isinstance(models, Mapping) else {type(models).__name__: models}
    if not named or not all(isinstance(model, Recommender) for model in named.values()):
        raise TypeError("models must be a recommender, or a mapping from names to recommenders")
    names, rows = _metrics(metrics), {}
    with running("cross-validate", threads, progress) as job:
        for fold, (train, test) in enumerate(kfold(ratings, folds=folds, seed=seed), 1):
            for name, model in named.items():
                options = {"groups": groups} if isinstance(model, DSmT) else {}
                fitted = copy.copy(model).fit(train, threads=threads, **options)
                predicts = isinstance(model, RatingPredictor)
                own = [metric for metric in names if predicts or metric in _OF_RANKINGS]
                rows[name, fold] = evaluate(
                    fitted, test, metrics=own or names, n=n, relevant=relevant, threads=threads
                )
                if job.report:
                    job.report(len(rows) / (folds * len(named)))
    index = pd.MultiIndex.from_product([named, range(1, folds + 1)], names=["model", "fold"])
    table = pd.DataFrame([rows[key] for key in index], index)
    return table[[name for name in dict.fromkeys(names) if name in table]]
