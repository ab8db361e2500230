"""Similarities that follow from known attributes, by the paper's two patterns of thinking."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from .._inputs import Array, Integer, Labels, refuse_cells
from ..relations import compose
from ..relations.cells import read_cells

if TYPE_CHECKING:
    import pandas as pd


@overload
def liberal(
    attributes: Array | Sequence[Any],
    *,
    levels: Iterable[Any] | None = ...,
    threads: Integer | None = ...,
) -> Array: ...
@overload
def liberal(
    attributes: object, *, levels: Iterable[Any] | None = ..., threads: Integer | None = ...
) -> Array | pd.DataFrame: ...
def liberal(
    attributes: Any, *, levels: Iterable[Any] | None = None, threads: Integer | None = None
) -> Array | pd.DataFrame:
    """Similarities when sharing any one attribute is enough: ``V ∘ Vᵀ``.

    Parameters
    ----------
    attributes : array_like or table, shape (n, m)
        How strongly each object has each attribute.
    levels : sequence, optional
        The scale in rising order, as numbers or words.
    threads : int, optional
        At most this many threads; by default, the CPUs that this process may use.

    Returns
    -------
    ndarray or DataFrame, shape (n, n)
        On the scale of `attributes`. An object's own cell is its strongest attribute.
    """
    return _similarities(attributes, None, levels, threads)


@overload
def conservative(
    attributes: Array | Sequence[Any],
    *,
    groups: Iterable[Sequence[Any]],
    levels: Iterable[Any] | None = ...,
    threads: Integer | None = ...,
) -> Array: ...
@overload
def conservative(
    attributes: object,
    *,
    groups: Iterable[Sequence[Any]],
    levels: Iterable[Any] | None = ...,
    threads: Integer | None = ...,
) -> Array | pd.DataFrame: ...
def conservative(
    attributes: Any,
    *,
    groups: Iterable[Sequence[Any]],
    levels: Iterable[Any] | None = None,
    threads: Integer | None = None,
) -> Array | pd.DataFrame:
    """Similarities when objects must share an attribute of every group.

    This is `liberal` on all combinations of one attribute per group, such as "long and wide", each
    as strong as its weakest part.

    Parameters
    ----------
    attributes : array_like or table, shape (n, m)
        How strongly each object has each attribute.
    groups : sequence of sequences
        Column labels, or positions for an array: ``[("long", "short"), ("wide", "narrow")]``.
    levels, threads
        As in `liberal`.

    Returns
    -------
    ndarray or DataFrame, shape (n, n)
    """
    if not (groups := list(groups)):
        raise ValueError("groups is empty; give at least one group of columns")
    return _similarities(attributes, groups, levels, threads)


def _similarities(
    attributes: Any, groups: list[Any] | None, levels: Iterable[Any] | None, threads: Integer | None
) -> Array | pd.DataFrame:
    cells = read_cells(attributes, "attributes", levels)
    values, (objects, names) = cells.values, cells.axes
    refuse_cells(values != values, values, "attributes", "every cell needs a value", cells.axes)
    parts = [values]
    if groups:
        columns = Labels(range(values.shape[1]) if names is None else names)
        parts = [values[:, _positions(group, columns)] for group in groups]

    def shared(part: Array) -> Array:
        return compose(np.ascontiguousarray(part), part.T, threads=threads)

    # The minimum distributes over the maximum, so the combinations need not be listed.
    similarities = shared(parts[0])
    for part in parts[1:]:
        np.minimum(similarities, shared(part), out=similarities)
    return cells.as_given(similarities, objects, objects)


def _positions(group: Any, columns: Labels) -> list[int]:
    if isinstance(group, str) or not isinstance(group, Iterable) or not (names := list(group)):
        raise TypeError(
            f"each of groups must list columns, such as ('long', 'short'), not {group!r}"
        )
    return [columns.position(name, "groups", "the columns of attributes") for name in names]
