"""Measures on dense rows with gaps, which hold NaN."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def skip_missing(
    measure: Callable[[Array, Array], Any], X: Array, Y: Array, min_shared: int = 1, root: float = 0
) -> Array:
    """`measure` of each pair's shared features. A plain sum under that `root` is scaled up."""
    scores = np.full((len(X), len(Y)), np.nan)
    for i, j in np.ndindex(scores.shape):
        shared = ~np.isnan(X[i] + Y[j])
        if shared.sum() >= min_shared:
            scale = shared.mean() ** (-1 / root) if root else 1
            scores[i, j] = scale * measure(X[i, shared], Y[j, shared])
    return scores


def gower(X: Array, Y: Array, ranges: Array, weights: Array) -> Array:
    """A column whose range is 0 is compared by equality."""
    gaps = np.abs(X[:, None] - Y)
    with np.errstate(invalid="ignore", divide="ignore"):
        local = np.where(ranges > 0, np.maximum(1 - gaps / ranges, 0), gaps == 0)
        counted = weights * ~np.isnan(gaps)
        return np.nansum(local * counted, axis=2) / counted.sum(axis=2)
