"""A criterion and its column, in the kernel's terms."""

import math
import sys
from typing import Any, NamedTuple

import numpy as np

from .._inputs import Array, plain
from ._columns import Categories, Column, Quantities
from ._criteria import Criterion
from ._values import DATE, DURATION, NUMBER, as_number, key_of, kind_of

# Fall in cpp/kernels/cases/cases.hpp.
STEP, RATIO, LINEAR = range(3)


class Rule(NamedTuple):
    """Score 1 from `low` to `high`, and fall outside. See Criterion in the kernels."""

    cells: Array
    offset: float
    lookup: Array | None
    fall: int
    low: float
    high: float
    scale: float
    hard: bool
    least_kept: float
    most_kept: float


def listed_rule(criterion: Criterion, column: Categories) -> Rule:
    """The rule of a criterion that lists values with their scores."""
    scores = {
        code: score
        for value, score in zip(criterion.values, criterion.scores or (), strict=True)
        for code in column.matching(value)
    }
    if list(scores.values()) == [1]:
        return exact_rule(column, next(iter(scores)), criterion.hard)
    lookup = np.zeros(len(column.values) + 1)
    lookup[0] = math.nan
    lookup[list(scores)] = list(scores.values())
    # The ratio to 1 is the looked-up score itself.
    return Rule(column.cells, 0, lookup, RATIO, 1, 1, 1, criterion.hard, sys.float_info.min, 1)


def exact_rule(column: Column, at: float, hard: bool) -> Rule:
    """The rule that one number or code meets."""
    return Rule(column.cells, column.offset, None, STEP, at, at, 1, hard, at, at)


def axis_rule(criterion: Criterion, column: Column, order: Any) -> Rule:
    """The rule of a criterion that measures. `order` has the levels of ordered Categories."""
    scale = criterion.scale
    if isinstance(column, Quantities):
        kind, lookup, least = column.kind, None, column.least
        ends = [column.locate(value) for value in criterion.values]
    elif order is not None:
        ranks = {key_of(level): rank for rank, level in enumerate(order)}
        kind, lookup, least = NUMBER, column.ranks(ranks), 0
        ends = [ranks.get(key_of(value), math.nan) for value in criterion.values]
        scale = scale or max(len(order) - 1, 1)
    else:
        kind = _kind_wanted(criterion, column)
        lookup = column.all_numbers(kind)
        least = lookup[1:].min(initial=math.inf)
        ends = [as_number(value, kind) for value in criterion.values]

    def refuse(why: str) -> ValueError:
        return ValueError(f"column {column.name!r} has the criterion {criterion}, but {why}")

    if any(map(math.isnan, ends)):
        raise refuse(f"its levels are {list(order)}" if order is not None else f"needs {kind}s")
    low = -math.inf if criterion.name == "at_most" else ends[0]
    high = math.inf if criterion.name == "at_least" else ends[-1]
    if low > high or low == math.inf or high == -math.inf:
        raise refuse("no value lies in that range")
    if scale is not None:
        scale = as_number(scale, NUMBER if kind == NUMBER else DURATION)
        if math.isnan(scale):
            need = "a number" if kind == NUMBER else "a duration such as '30 days'"
            raise refuse(f"the scale for {kind}s must be {need}")

    fall, reach = STEP, 0.0
    if criterion.name == "near":
        # 0.4 is within 0.1 of 0.3, whatever rounding says.
        precision = getattr(column, "precision", float)
        fall, reach = LINEAR, scale + float(np.finfo(precision).eps) * (abs(low) + scale)
    elif not criterion.hard:
        fall = RATIO if scale is None else LINEAR
    if fall == RATIO:
        if kind == DATE:
            raise refuse("dates have no true zero; add a scale, such as scale='365 days'")
        lowest = min(*ends, least if low > -math.inf else 0)
        if lowest < 0:
            raise refuse(f"a ratio cannot score the negative value {lowest:g}; add a scale=")
    return Rule(
        column.cells,
        column.offset,
        lookup,
        fall,
        low,
        high,
        scale or 1,
        criterion.hard,
        low - reach,
        high + reach,
    )


def _kind_wanted(criterion: Criterion, column: Categories) -> str:
    """The axis on which to read a column that its dtype does not place."""
    value = criterion.values[0]
    for kind in (NUMBER, DATE, DURATION):
        if kind_of(value) == kind or not math.isnan(as_number(value, kind)):
            return kind
    raise ValueError(
        f"column {column.name!r} has no order in which to place {plain(value)!r}; pass "
        "order=[lowest, ..., highest], or write a date as YYYY-MM-DD"
    )
