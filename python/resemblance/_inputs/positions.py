"""A choice of rows, given as a mask or as positions."""

from collections.abc import Set
from typing import Any

import numpy as np

from .arrays import read_array
from .errors import Array, refuse_cells
from .labels import match_labels


def chosen_rows(given: Any, name: str, count: int, labels: Any = None) -> Array:
    """A flag for each of `count` rows. A mask with labels is matched with the rows' `labels`."""
    given = list(given) if isinstance(given, Set) else given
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
            order = match_labels(labels, axes[0], "the rows' labels", f"the labels of {name}")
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
    if values.min() < 0 or (greatest := values.max()) >= count:
        why = f"positions are at least 0 and below {count}"
        refuse_cells((values < 0) | (values >= count), values, name, why)
    if values.size == count > 2 and greatest <= 1:
        raise ValueError(
            f"{name} has a 0 or 1 for each row, and so could be a mask or positions; pass "
            "booleans, or each position once"
        )
    flags[values] = True
    return flags
