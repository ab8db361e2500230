"""A criterion and its column, in the kernel's terms."""

import math
import sys
from typing import Any

import numpy as np

from .._core.cases import Fall, Rule
from .._inputs import Array, plain
from .._inputs.values import (
    DATE,
    DURATION,
    NUMBER,
    as_number,
    how_to_write,
    is_ambiguous_date,
    key_of,
)
from ._categories import Categories
from ._criteria import Criterion
from ._quantities import Quantities
from ._tags import Tags

Column = Quantities | Categories


def listed_rule(criterion: Criterion, column: Column) -> Rule:
    """The rule of a criterion that lists values with their scores."""
    if isinstance(column, Quantities) and criterion.scores == (1,):
        places = column.locate(criterion.values[0])
        return _rule(Fall.step, *_exact_range(column, places[0], places[-1]), criterion)
    categories = Categories.of(column)
    scores = {
        code: score
        for value, score in zip(criterion.values, criterion.scores or (), strict=True)
        for code in categories.matching(value)
    }
    return _coded_rule(criterion, categories, scores)


def text_rule(criterion: Criterion, column: Column) -> Rule:
    """The rule of `contains`."""
    if isinstance(column, Quantities):
        raise _refusal(criterion, column, f"it holds {column.kind}s; convert it with .astype(str)")
    return _coded_rule(criterion, column, dict.fromkeys(column.containing(criterion.values[0]), 1))


def _coded_rule(criterion: Criterion, categories: Categories, scores: dict[int, float]) -> Rule:
    if list(scores.values()) == [1]:
        (code,) = scores
        return _rule(Fall.step, categories.cells, categories.offset, code, code, criterion)
    lookup = np.zeros(len(categories.values) + 1)
    lookup[0] = math.nan
    lookup[list(scores)] = list(scores.values())
    # The ratio to 1 is the looked-up score itself, and any score above 0 is kept.
    kept = sys.float_info.min, 1
    return _rule(Fall.ratio, categories.cells, 0, 1, 1, criterion, lookup=lookup, kept=kept)


def tags_rule(criterion: Criterion, column: Tags) -> Rule:
    """The rule of `has`."""
    wanted, held = len(criterion.values), column.counts(criterion.values)
    # Negated, it keeps the cases that hold none of the tags.
    kept = 1 if criterion.negated else wanted, wanted
    return _rule(Fall.ratio, column.cells, 0, wanted, wanted, criterion, held, kept)


def axis_rule(criterion: Criterion, column: Column) -> Rule:
    """The rule of a criterion that measures numbers, dates or durations."""
    if isinstance(column, Categories):
        column = column.quantities(_kind_wanted(criterion, column))
    places = [column.locate(value) for value in criterion.values]
    low, high = _ends(criterion, column, places[0][0], places[-1][-1])
    if criterion.scale is not None:
        scale = as_number(criterion.scale, NUMBER if column.kind == NUMBER else DURATION)
        if math.isnan(scale):
            need = "a number" if column.kind == NUMBER else "a duration such as '30 days'"
            raise _refusal(criterion, column, f"the scale for {column.kind}s must be {need}")
        return _scaled_rule(criterion, column, low, high, column.place(scale))
    if criterion.hard:
        return _rule(Fall.step, *_exact_range(column, low, high), criterion)
    if column.kind == DATE:
        why = "dates have no true zero; add a scale, such as scale='365 days'"
        raise _refusal(criterion, column, why)
    if (lowest := min(low, column.least) if low > -math.inf else high) < 0:
        why = f"a ratio cannot score the negative value {column.shown(lowest)}; add a scale="
        raise _refusal(criterion, column, why)
    return _rule(Fall.ratio, column.cells, column.offset, low, high, criterion)


def ranks_in(order: tuple[Any, ...], categories: Categories) -> Array:
    """For each code, the position of its value among the levels, or NaN for a blank."""
    ranks = np.full(len(categories.values) + 1, math.nan)
    for rank, level in enumerate(order):
        ranks[list(categories.matching(level))] = rank
    if (unranked := np.isnan(ranks[1:])).any():
        raise ValueError(
            f"column {categories.name!r} holds {categories.shown(int(unranked.argmax()))!r}, "
            f"which is not in the order {list(order)}; give an order= with every level"
        )
    return ranks


def ordered_rule(criterion: Criterion, column: Column, order: tuple[Any, ...]) -> Rule:
    """The rule of a criterion that measures levels, given from lowest to highest."""
    categories = Categories.of(column)
    ranks = ranks_in(order, categories)
    keys = [key_of(level) for level in order]
    if any(key_of(value) not in keys for value in criterion.values):
        raise _refusal(criterion, column, f"its levels are {list(order)}")
    ends = [keys.index(key_of(value)) for value in criterion.values]
    low, high = _ends(criterion, column, ends[0], ends[-1])
    scale = as_number(criterion.scale or max(len(order) - 1, 1), NUMBER)
    if math.isnan(scale):
        raise _refusal(criterion, column, "the scale for levels must be a number")
    kept = (low - scale, high + scale) if criterion.name == "near" else None
    return _rule(Fall.linear, categories.cells, 0, low, high, criterion, ranks, kept, scale)


def _ends(criterion: Criterion, column: Column, first: float, last: float) -> tuple[float, float]:
    """The range that scores 1."""
    low = -math.inf if criterion.name == "at_most" else first
    high = math.inf if criterion.name == "at_least" else last
    if low > high or low == math.inf or high == -math.inf:
        raise _refusal(criterion, column, "no value lies in that range")
    return low, high


def _exact_range(column: Quantities, low: float, high: float) -> tuple[Array, float, float, float]:
    """Cells, their offset and a range, among which floats can tell every difference."""
    if column.remainders is None and float(low) == low and float(high) == high:
        return column.cells, column.offset, low, high
    below, above = column.distances_from(low), column.distances_from(high)
    outside = np.where(below < 0, below, np.where(above > 0, above, 0))
    return np.where(np.isnan(column.places()), np.nan, outside), 0, 0, 0


def _scaled_rule(
    criterion: Criterion, column: Quantities, low: float, high: float, scale: float
) -> Rule:
    cells, offset, low, high = _exact_range(column, low, high)
    noise = 0.0
    size = max(abs(low) if low > -math.inf else 0, abs(high) if high < math.inf else 0)
    if not column.is_whole or size % 1 or scale % 1:
        # 0.4 is 0.1 from 0.3, whatever rounding says.
        precision = np.float64 if column.is_whole else column.precision
        noise = min(float(np.finfo(precision).eps) * (size + scale), scale / 1024)
    kept = (low - scale - noise, high + scale + noise) if criterion.name == "near" else None
    return _rule(Fall.linear, cells, offset, low, high, criterion, None, kept, scale, noise)


def _rule(
    fall: Fall,
    cells: Array,
    offset: float,
    low: float,
    high: float,
    criterion: Criterion,
    lookup: Array | None = None,
    kept: tuple[float, float] | None = None,
    scale: float = 1,
    noise: float = 0,
) -> Rule:
    """A hard rule keeps the range that scores 1, unless `kept` is another."""
    least_kept, most_kept = kept or (low, high)
    hard, negated = criterion.hard, criterion.negated
    return Rule(
        cells, offset, lookup, fall, low, high, hard, least_kept, most_kept, scale, noise, negated
    )


def _refusal(criterion: Criterion, column: Column, why: str) -> ValueError:
    return ValueError(f"column {column.name!r} has the criterion {criterion}, but {why}")


def _kind_wanted(criterion: Criterion, column: Categories) -> str:
    """The axis on which to read a column that its dtype does not place."""
    value = criterion.values[0]
    for kind in (NUMBER, DATE, DURATION):
        if not math.isnan(as_number(value, kind, "UTC")):
            return kind
    if is_ambiguous_date(value):
        raise _refusal(criterion, column, how_to_write(value, DATE))
    raise ValueError(
        f"column {column.name!r} has no order in which to place {plain(value)!r}; pass "
        "order=[lowest, ..., highest], or write a date as YYYY-MM-DD"
    )
