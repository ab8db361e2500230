"""Local scores of case-based reasoning, and the best cases by their weighted mean.

A column is an array of floats, or of objects for text. A missing value is NaN (None in text), and
so is its local score.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "at_least",
    "at_most",
    "between",
    "contains",
    "equal",
    "gower",
    "has",
    "near",
    "related",
    "retrieve",
    "similar",
]

Array = NDArray[Any]


def at_least(v: Array, c: float, scale: float | None = None) -> Array:
    """min(1, v / c), or a linear fall over `scale`."""
    if scale is not None:
        return np.clip(1 - (c - v) / scale, 0, 1)
    return np.minimum(1, v / c) if c else np.where(np.isnan(v), v, 1)


def at_most(v: Array, c: float, scale: float | None = None) -> Array:
    """1 up to c and then c / v, or a linear fall over `scale`."""
    if scale is not None:
        return at_least(-v, -c, scale)
    return c / np.maximum(v, c) if c else np.where(np.isnan(v), v, v <= 0)


def between(v: Array, low: float, high: float, scale: float | None = None) -> Array:
    """The lower of `at_least` and `at_most`."""
    return np.minimum(at_least(v, low, scale), at_most(v, high, scale))


def near(v: Array, c: float, scale: float) -> Array:
    """max(0, 1 - |v - c| / scale)."""
    return np.maximum(0, 1 - np.abs(v - c) / scale)


def similar(v: Array, scores: Mapping[Any, float]) -> Array:
    """Each value's score, or 0 if it has none. Text matches whatever its case and outer spaces."""

    def key(value: Any) -> Any:
        return value.strip().casefold() if isinstance(value, str) else value

    table = {key(value): score for value, score in scores.items()} | {None: np.nan, "": np.nan}
    return np.array([table.get(key(value), 0) if value == value else np.nan for value in v], float)


def equal(v: Array, *wanted: Any) -> Array:
    """1 for any of the wanted values, else 0."""
    if v.dtype == object:
        return similar(v, dict.fromkeys(wanted, 1))
    return np.where(np.isnan(v), np.nan, np.isin(v, wanted))


def has(v: Sequence[Any], *tags: str) -> Array:
    """The share of `tags` in each collection of text, whatever its case and outer spaces."""
    wanted = {tag.strip().casefold() for tag in tags}
    held = [None if cell is None else {tag.strip().casefold() for tag in cell} for cell in v]
    return np.array([np.nan if own is None else len(own & wanted) / len(wanted) for own in held])


def contains(v: Array, text: str) -> Array:
    """1 for the cells that have the text in them, whatever its case and outer spaces."""
    part = text.strip().casefold()
    return np.array([np.nan if cell is None else part in cell.casefold() for cell in v], float)


def related(v: Array, value: Any, parents: Mapping[Any, Any]) -> Array:
    """Wu and Palmer's score, in a tree given by each node's parent. The root is None."""

    def ancestors(node: Any) -> set[Any]:
        return set() if node is None else {node} | ancestors(parents[node])

    own = ancestors(value)
    paths = {node: ancestors(node) for node in parents}
    return similar(v, {node: 2 * len(own & p) / (len(own) + len(p)) for node, p in paths.items()})


def gower(v: Array, value: Any) -> Array:
    """`near` over the range of a numeric column, and `equal` otherwise."""
    spread = 0 if v.dtype == object else np.nanmax(v) - np.nanmin(v)
    return near(v, value, spread) if spread else equal(v, value)


def retrieve(
    local: Sequence[Array],
    *,
    weights: Sequence[float] | None = None,
    kept: Array | None = None,
    k: int = 5,
    missing: str = "zero",
    then_by: Array | None = None,
) -> tuple[Array, Array]:
    """The positions and scores of the best k of the `kept` cases, with ties to 12 decimals."""
    weighted = list(zip([1] * len(local) if weights is None else weights, local, strict=True))
    total: Any = sum(w * ~np.isnan(s) if missing == "skip" else w for w, s in weighted)
    scores = sum(w * np.fmax(s, 0) for w, s in weighted) / np.where(total > 0, total, 1)
    rows = np.arange(len(scores)) if kept is None else np.flatnonzero(kept)
    keys = -scores[rows].round(12)
    if 0 < k < len(rows):
        contenders = keys <= np.partition(keys, k - 1)[k - 1]
        rows, keys = rows[contenders], keys[contenders]
    best = rows[np.lexsort([keys] if then_by is None else [then_by[rows], keys])[:k]]
    return best, scores[best]
