"""How Gower's measure reads a column: as places on an axis with a range, as ranks, or as labels."""

import decimal
import hashlib
import math
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .cells import is_blank, number_in
from .errors import Array, InputTypeError, InputValueError, place, plain
from .tables import column_values, plain_column
from .values import DATE, DURATION, NANOSECONDS, NUMBER, as_number, how_to_write, key_of, kind_of


class Scale(NamedTuple):
    """`least` and `spread` count as `as_number` does. Without a `kind`, a column holds labels."""

    kind: str | None = None
    least: float = 0
    spread: float = 0
    levels: tuple[Any, ...] = ()
    zone: Any = None


def scale_of(column: pd.Series, *, digits_are_numbers: bool = False) -> Scale:
    """Digits kept as text are labels, such as postcodes, unless numbers stand among them."""
    column = plain_column(column)
    dtype, zone = column.dtype, getattr(column.dtype, "tz", None)
    if isinstance(dtype, pd.CategoricalDtype):
        levels = tuple(dtype.categories.array) if dtype.ordered else ()
        ranks = column.cat.codes[column.notna()]
        return Scale(
            None, 0, int(ranks.max() - ranks.min()) if levels and len(ranks) else 0, levels
        )
    if dtype.kind in "biufMm":
        known: Any = column.dropna()
        if dtype.kind not in "Mm":
            known = column_values(known)
            known = known[np.isfinite(known)]
        cells = [known.min(), known.max()] if len(known) else []
        kind = {"M": DATE, "m": DURATION}.get(dtype.kind, NUMBER)
    else:
        cells = _distinct(column, "table", None)[1]
        of_text = NUMBER if digits_are_numbers else DATE
        kind = next(filter(None, (kind_of(c) for c in cells if not is_blank(c))), of_text)
    numbers = []
    for cell in cells:
        spelled = number_in(cell) if isinstance(cell, str) or is_blank(cell) else None
        if spelled is not None and math.isnan(spelled):
            continue
        number = as_number(cell, kind, zone)
        if math.isnan(number) or (spelled is not None and kind != NUMBER):
            return Scale()
        if math.isfinite(number):
            numbers.append(number)
    if not numbers:
        return Scale()
    least, most = min(numbers), max(numbers)
    # In decimals, so that 0.1 to 0.3 is 0.2.
    spread = decimal.Decimal(str(most)) - decimal.Decimal(str(least))
    return Scale(kind, least, float(spread) if kind == NUMBER else most - least, (), zone)


def _distinct(column: pd.Series, name: str, index: Any) -> tuple[Array, list[Any]]:
    """Each cell's position among the distinct ones, where -1 is a blank, and those."""
    try:
        found, distinct = pd.factorize(column)
    except TypeError:
        row = next(i for i, cell in enumerate(column) if not pd.api.types.is_hashable(cell))
        raise InputTypeError(
            place(name, [row, 0], [index, [column.name]]),
            f" is {column.iloc[row]!r:.60}, but must be one value; compare such a column as sets",
        ) from None
    return found, list(distinct)


def _code(value: Any) -> float:
    """A whole number that stands for a label in any process, far from all places and ranks."""
    kind = kind_of(value)
    number = as_number(value, kind, "UTC") if kind else math.nan
    text = str(key_of(value) if math.isnan(number) else number + 0)
    text = text.removesuffix(".0") if kind else text
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return float(2**52 + (int.from_bytes(digest) >> 12))


def as_numbers(column: pd.Series, scale: Scale | None, name: str, index: Any) -> Array:
    """Numbers as they are, times from the scale's least, levels as ranks, and labels as codes.

    Blanks are NaN. Without a scale, all that is no number is a label.
    """
    column, kind = plain_column(column), scale.kind if scale else NUMBER
    if kind == NUMBER and column.dtype.kind in "biuf":
        return column_values(column).astype(np.float64, copy=False)
    if scale and column.dtype.kind == {DATE: "M", DURATION: "m"}.get(kind or ""):
        times: Any = column.array
        tick = NANOSECONDS[times.unit]
        origin, rest = divmod(scale.least, tick)
        if (getattr(times, "tz", None) is None) == (scale.zone is None) and abs(origin) < 2**62:
            return np.where(times.isna(), np.nan, (times.asi8 - origin) * float(tick) - rest)
    ranks = {key_of(level): rank for rank, level in enumerate(scale.levels)} if scale else {}

    def number(code: int, cell: Any) -> float:
        if is_blank(cell):
            return math.nan
        if scale is None:
            return as_number(cell, NUMBER) if kind_of(cell) == NUMBER else _code(cell)
        if scale.kind is None:
            return ranks[key] if (key := key_of(cell)) in ranks else _code(cell)
        found = as_number(cell, scale.kind, scale.zone)
        if math.isnan(found) and not (isinstance(cell, str) and math.isnan(number_in(cell) or 0)):
            at = place(name, [np.argmax(positions == code), 0], [index, [column.name]])
            why = f"the measure's table holds {kind}s there; {how_to_write(cell, scale.kind)}"
            raise InputValueError(at, f" is {plain(cell)!r}, but {why}")
        return found if kind == NUMBER else found - scale.least

    positions, distinct = _distinct(column, name, index)
    return np.array([*starmap(number, enumerate(distinct)), math.nan], np.float64)[positions]
