"""Gower's similarity of rows whose columns are of mixed types."""

from collections.abc import Iterable, Mapping
from typing import Any

from .._inputs import Labels, Real, plain
from ..engine import formula as f
from ..engine.missing import Skip
from ..engine.mixed import AnyValues, Stretch, table_of
from ..engine.steps import Select, Weigh
from ._laws import laws
from ._measure import Measure
from ._sums import rows

n_features = Measure("n_features", f.width(rows(AnyValues())[0]), "score", {}, None)
"""The number of features. With `skip_missing`, the number that both rows know."""


def gower(table: Any, weights: Iterable[Real] | Mapping[Any, Real] | None = None) -> Measure:
    """Gower's similarity, on mixed columns with blanks, by the ranges of `table`.

    It is the weighted mean of a score for each column that both rows know, and NaN without any.
    Numbers, dates, durations and the ranks of ordered categories score 1 - |x - y| / range, and 0
    beyond the range. All else scores 1 if equal; text is equal whatever its case and outer spaces.

    Parameters
    ----------
    table : table of pandas, polars or Arrow, array, or list of rows
        It settles the columns, their types and their ranges. Its rows are not kept.
    weights : list or dict, optional
        One for each column, or some columns' with the rest at 1. A weight of 0 leaves one out.

    Returns
    -------
    Measure
        It finds its columns by name, and passes over any others.

    Examples
    --------
    >>> import pandas as pd
    >>> from resemblance import measures as m
    >>> table = pd.DataFrame({"age": [10, 30], "coat": ["red", "grey"], "tame": [True, False]})
    >>> m.gower(table)({"age": 10, "coat": "red"}, {"age": 15, "coat": "red", "tame": True})
    0.875
    """
    from .._inputs.scales import scale_of

    frame = table_of(table, "table")[0]
    if frame.empty:
        raise ValueError(
            f"table has shape {frame.shape}, but needs rows and columns to give ranges"
        )
    names = tuple(map(plain, frame.columns))
    if frame.columns.has_duplicates:
        repeated = names[frame.columns.duplicated().argmax()]
        raise ValueError(f"table has two columns named {repeated!r}; rename one")
    shares = [1.0] * len(names)
    if weights is not None:
        # `weighted` checks them, and the step that it adds holds them.
        (step,) = (
            s for s in f.steps_in(n_features.weighted(weights).expression) if isinstance(s, Weigh)
        )
        if step.keys is None and len(step.weights) != len(names):
            raise ValueError(f"weights has {len(step.weights)} numbers for {len(names)} columns")
        labels = Labels(names)
        for key, weight in zip(
            names if step.keys is None else step.keys, step.weights, strict=True
        ):
            shares[labels.position(key, "weights", "the table's columns")] = weight
        if not any(shares):
            raise ValueError("weights must include one above 0")
    scales = {name: scale_of(frame.iloc[:, at]) for at, name in enumerate(names) if shares[at]}
    stretch = Stretch(
        tuple(float(scale.least) if scale.kind == "number" else 0 for scale in scales.values()),
        tuple(
            float(scale.spread if scale.kind else scale.spread or 1) for scale in scales.values()
        ),
    )
    view: f.View = AnyValues(tuple(scales.items())), Skip(), Select(tuple(scales)), stretch
    if len(set(counted := tuple(filter(None, shares)))) > 1:
        view += (Weigh(counted, tuple(scales)),)
    x, y = rows(*view)
    score = f.clamp(1 - f.fold("capped_gap", x, y) / f.width(x), 0, 1)
    return Measure("gower(...)", score, "similarity", laws("reflexive"), None)
