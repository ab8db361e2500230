"""The order in which `then_by` lists tied cases."""

import re
from typing import Any

import numpy as np

from .._inputs import Array
from .._inputs.values import DATE, NUMBER
from ._categories import Categories
from ._quantities import Quantities
from ._rules import Column, ranks_in

_WORD = re.compile(r"\W*[^\W\d]|\W*$")


def sort_keys(column: Column, order: tuple[Any, ...] | None) -> list[Array]:
    """Each case's keys, the weightiest first. A blank has NaN, which sorts last."""
    if order is not None:
        categories = Categories.of(column)
        return [ranks_in(order, categories)[categories.row_codes()]]
    if isinstance(column, Quantities):
        return [column.places()] + ([] if column.remainders is None else [column.remainders])
    for kind in (NUMBER, DATE):
        if column.misfit(kind) is None:
            return sort_keys(column.quantities(kind), None)
    # The alphabet would put "16 GB" before "8 GB". It suits names, of which few begin with digits.
    odd = [value for value in column.values if not (isinstance(value, str) and _WORD.match(value))]
    if 2 * len(odd) >= len(column.values) or not all(isinstance(value, str) for value in odd):
        raise ValueError(
            f"then_by names {column.name!r}, whose {odd[0]!r} has no clear place among "
            "the rest; convert it to numbers or dates, or to an ordered Categorical"
        )
    ranks = np.append(np.nan, np.argsort(np.argsort(np.array([*column.codes], object))))
    return [ranks[column.row_codes()]]
