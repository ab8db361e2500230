"""How well models predict and rank ratings that they have not seen."""

import copy
from collections.abc import Mapping
from typing import Any, Literal, TypedDict, Unpack, overload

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
    true_or_false,
    whole_number,
    with_values,
)
from .._jobs import quiet_job, running
from ._dsmt import DSmT
from ._histories import listed_items
from ._ids import chosen, positions
from ._model import Recommender
from ._prediction import Prediction, RatingPredictor
from ._rankings import METRICS as _OF_RANKINGS
from ._rankings import plain_lists, ranking_metrics
from ._ratings import Ratings
from ._reading import Where, check_ratings, numbers
from ._scale import RatingScale
from ._splits import kfold

_OF_PREDICTIONS = ("mae", "rmse", "ds_mae", "log_loss", "calibration_error", "coverage")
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


def _findable(wanted: pd.DataFrame, known: Ratings, items: Any, repeats: bool) -> pd.DataFrame:
    """The relevant rows that the options let a list hold."""
    if items is not None:
        codes, ids = pd.factorize(wanted["item"])
        if (wanted := wanted[chosen(items, ids, "items")[codes]]).empty:
            raise ValueError("no relevant rating in test is of one of the items; pass more items=")
    if repeats:
        return wanted
    users = positions(pd.Index(wanted["user"]), known.users, "the users of test")
    columns = positions(pd.Index(wanted["item"]), known.items, "the items of test")
    pattern = with_values(known._by_user, np.ones(len(known), bool))
    is_repeat = pattern[users, columns].ravel() & (users >= 0) & (columns >= 0)
    return wanted[~is_repeat]


class _Options(TypedDict, total=False):
    metrics: Any
    n: Integer
    relevant: Real | None
    items: Any
    repeats: bool
    threads: Integer | None
    progress: bool


@overload
def evaluate(
    model: Recommender[Any],
    test: Any,
    *,
    baseline: Literal[False] = False,
    **options: Unpack[_Options],
) -> pd.Series: ...
@overload
def evaluate(
    model: Recommender[Any], test: Any, *, baseline: Literal[True], **options: Unpack[_Options]
) -> pd.DataFrame: ...
def evaluate(
    model: Recommender[Any],
    test: Any,
    *,
    metrics: Any = None,
    n: Integer = 10,
    relevant: Real | None = None,
    items: Any = None,
    repeats: bool = False,
    baseline: bool = False,
    threads: Integer | None = None,
    progress: bool = False,
) -> pd.Series | pd.DataFrame:
    """Measure a fitted model on held-out ratings.

    Parameters
    ----------
    model : Recommender
    test : Ratings, or a table with the columns of the training table
    metrics : list of str, optional
        Of predictions: "mae", "rmse", "ds_mae", "log_loss" (natural, with probabilities of at
        least 1e-15), "calibration_error" (the mean gap in `calibration`) and "coverage" (the share
        with support). Of rankings: "ndcg", "recall", "precision", "hit_rate" and "map", averaged
        over the users who have a relevant test rating, and "catalogue_coverage", the share of the
        items that their lists hold. The default is all that the model can give.
    n : int
        The length of the rankings.
    relevant : float, optional
        The least relevant rating. The default is the top quarter of the scale, 4 of 1 to 5, and is
        refused if next to no test rating reaches it. Of implicit data, every row is relevant.
    items, repeats
        As in `recommend`. Test ratings that they keep out of the lists are not relevant.
    baseline : bool
        Whether to judge the most rated items too and, with `repeats`, each user's most frequent.
    threads : int, optional
    progress : bool

    Returns
    -------
    Series or DataFrame
        A value for each metric. With `baseline`, a column of them for the model, one for
        "popularity", and with `repeats` one for "buy again".

    Examples
    --------
    >>> from resemblance import datasets, recommend
    >>> train, test = next(recommend.kfold(datasets.simulate_films().ratings))
    >>> model = recommend.ItemNeighbors().fit(train)
    >>> recommend.evaluate(model, test, metrics=["ndcg"], baseline=True).columns.tolist()
    ['ItemNeighbors', 'popularity']
    """
    if not isinstance(model, Recommender):
        raise TypeError(f"model must be a fitted recommender, not {type(model).__name__}")
    known, own = model._fit.ratings, type(model).__name__
    names, n, scale = _metrics(metrics), whole_number(n, "n", least=1), known._scale
    repeats, baseline = true_or_false(repeats, "repeats"), true_or_false(baseline, "baseline")
    if baseline and set(names).isdisjoint(_OF_RANKINGS):
        raise ValueError("the baseline only ranks; add a metric such as 'ndcg', or leave it out")
    test = known._read_alike(test, timed=False)
    table = test.to_frame()
    found: dict[str, dict[str, float]] = {own: {}}
    if not set(names).isdisjoint(_OF_PREDICTIONS):
        if isinstance(model, RatingPredictor):
            truth = table["rating"].to_numpy()
            _check_truth(truth, scale, lambda _: "a rating in test")
            prediction = model.predict(
                table["user"], table["item"], threads=threads, progress=progress
            )
            found[own] = _prediction_metrics(prediction, truth, scale)
        elif metrics is not None:
            raise ValueError(f"{own} predicts no ratings; use 'ndcg' or 'recall'")
    if not set(names).isdisjoint(_OF_RANKINGS):
        items = None if items is None else listed_items(items, known, "items")
        liked = table[_relevant(test._by_user.data, scale, relevant)]
        if not (findable := _findable(liked, model.ratings, items, repeats)).empty:
            liked = findable
        elif not found[own]:
            # Errors of prediction on the training ratings are worth having, beside rankings of 0.
            raise ValueError(
                "the model already has every relevant rating in test, so its lists leave them "
                "out; test on ratings that fit and update have not seen, or pass repeats=True"
            )
        users = pd.Index(liked["user"].unique())
        top = model.recommend(
            users, n=n, items=items, repeats=repeats, threads=threads, progress=progress
        )
        lists = {own: top}
        if baseline:
            lists |= plain_lists(model.ratings, users, n, items, repeats, quiet_job(threads))
        size = len(known.items) if items is None else chosen(items, known.items, "items").sum()
        for name, top in lists.items():
            found[name] = found.get(name, {}) | ranking_metrics(top, liked, n, max(size, 1))
    results = pd.DataFrame(
        found, [name for name in dict.fromkeys(names) if name in found[own]], dtype=float
    )
    return results if baseline else results[own].rename(None)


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
