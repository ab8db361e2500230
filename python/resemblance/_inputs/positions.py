"""A choice of rows, given as a mask or as positions."""

from collections.abc import Iterator, Set
from typing import Any

import numpy as np

from .arrays import read_array
from .errors import Array, refuse_cells
from .labels import match_labels
from .tables import is_pandas


def chosen_rows(given: Any, name: str, count: int, labels: Any = None) -> Array:
    """A flag for each of `count` rows. A mask with labels is matched with the rows' `labels`."""
    given = list(given) if isinstance(given, Set | Iterator) else given
    values, axes = read_array(given, name, text=True)
    if values.ndim > 1 and values.dtype == bool:
        raise ValueError(f"{name} has shape {values.shape}, but a mask is flat")
    if values.dtype == bool:
        if values.shape != (count,):
            raise ValueError(
                f"{name} is a mask of {values.size} places, but needs one for each of the {count} "
                "positions, those of removed rows included"
            )
        if labels is not None and axes and axes[0] is not None:
            try:
                order = match_labels(labels, axes[0], "the rows' labels", f"the labels of {name}")
            except ValueError as error:
                remedy = "if the mask is in the order of the positions, pass its .to_numpy()"
                raise ValueError(f"{error}; {remedy}") from None
            values = values if order is None else values[order]
        return np.ascontiguousarray(values)
    flags = np.zeros(count, bool)
    if not values.size:
        return flags
    if values.dtype.kind not in "iu":
        raise TypeError(
            f"{name} holds {values.dtype}, but must hold booleans or whole positions, with no "
            "blanks; for labels, pass index.labels.isin(...)"
        )
    if (is_pandas(given, "Series") or is_pandas(given, "Index")) and _pass_for_positions(labels):
        raise ValueError(
            f"{name} is a pandas {type(given).__name__} of numbers, and so could hold the rows' "
            "labels or their positions; pass index.labels.isin(...) for labels, or its .to_numpy() "
            "for positions"
        )
    if values.min() < 0 or (greatest := values.max()) >= count:
        why = f"positions are at least 0 and below {count}"
        if values.min() == -1:
            why += "; to leave out the empty places of a search, pass indices[indices >= 0]"
        refuse_cells((values < 0) | (values >= count), values, name, why)
    if values.size == count > 2 and greatest <= 1:
        raise ValueError(
            f"{name} has a 0 or 1 for each row, and so could be a mask or positions; pass "
            "booleans, or each position once"
        )
    flags[values] = True
    return flags


def _pass_for_positions(labels: Any) -> bool:
    """Whether the labels are numbers, but not the rows' positions."""
    if labels is None or labels.dtype.kind not in "iuf":
        return False
    return bool(labels.hasnans or (labels != np.arange(len(labels))).any())
