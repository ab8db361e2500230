"""Columns of numbers, dates or durations, encoded for the kernel."""

import math
import sys
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from .._inputs import Array, plain
from .._inputs.values import (
    DATE,
    DURATION,
    EXACT_INTEGERS,
    NANOSECONDS,
    NARROW_FLOATS,
    NUMBER,
    as_number,
    how_to_write,
    rounding_to,
    stored_type,
)
from ._encoding import extremes, in_coarsest_unit, narrowest, remainders, without_decimals


class Quantities:
    """Numbers, dates or durations, as places on an axis. A place is its cell plus `offset`.

    A number's place is the number times `power`, and a time's is its nanoseconds over `tick`. Both
    are chosen to make the places whole, so that their differences are exact.
    """

    def __init__(
        self, name: Any, kind: str, values: Array, blank: Array, tick: int = 1, zone: Any = None
    ) -> None:
        """`values` are numbers, or whole counts of `tick` nanoseconds."""
        self.name, self.kind, self.zone = name, kind, zone
        self.power, self.tick = 1.0, tick
        self.precision = values.dtype.type if values.dtype in NARROW_FLOATS else np.float64
        # The distinct places, once a criterion has listed values; see `Categories.of`.
        self.categories: Any = None
        if kind != NUMBER:
            values, self.tick = in_coarsest_unit(values, tick)
        places = values.astype(np.float64)
        places[blank] = np.nan
        self.is_whole = kind != NUMBER or values.dtype.kind in "biu"
        self.least, most = extremes(places)
        size = max(-self.least, most)
        if not self.is_whole and (decimals := without_decimals(places, size, self.precision)):
            (places, self.power), self.is_whole = decimals, True
            self.least, most = (round(end * self.power, 0) for end in (self.least, most))
        is_long = size >= EXACT_INTEGERS
        has_long_integers = is_long and values.dtype.kind != "f"
        self.remainders = remainders(values, places) if has_long_integers else None

        self.offset = 0.0
        limits = None if is_long or most < self.least else narrowest(most - self.least)
        if limits and self.is_whole:
            self.offset = self.least - limits.min - 1
            places -= self.offset
            places[blank] = limits.min
            self.cells = places.astype(limits.dtype)
        else:
            with np.errstate(over="ignore"):
                singles = places.astype(np.float32)
            self.cells = singles if np.all((singles == places) | blank) else places

    def places(self) -> Array:
        """Each case's place, or NaN."""
        places = self.cells.astype(np.float64) + self.offset
        if self.cells.dtype.kind == "i":
            places[self.cells == np.iinfo(self.cells.dtype).min] = np.nan
        return places

    def distances_from(self, place: float) -> Array:
        """Each case's place less `place`, with no digit lost where the two are close."""
        rest = place - int(float(place)) if isinstance(place, int) else 0
        rests = 0 if self.remainders is None else self.remainders
        with np.errstate(invalid="ignore"):
            return (self.places() - float(place)) + (rests - rest)

    def locate(self, value: Any) -> list[float]:
        """The places of a query's value, ascending. Only a narrow float can have several."""
        number = as_number(value, self.kind, self.zone)
        if math.isnan(number):
            raise ValueError(
                f"column {self.name!r} holds {self.kind}s, but the query has {plain(value)!r}; "
                f"{how_to_write(value, self.kind)}"
            )
        if self.precision is not np.float64:
            return [self._narrow_place(number)]
        if isinstance(value, NARROW_FLOATS):
            places = self.places()
            if (alike := places[rounding_to(value, places / self.power)]).size:
                return np.unique(alike).tolist()
        return [self.place(number)]

    def place(self, number: float) -> float:
        """A result of `as_number` in this axis's unit. It is whole only if it truly is."""
        if self.kind != NUMBER:
            whole, rest = divmod(number, self.tick)
            return whole if not rest else _beside(number / self.tick, number, self.tick)
        if self.power == 1:
            return number
        scaled = number * self.power
        if abs(scaled) >= EXACT_INTEGERS:
            overflows = math.isinf(scaled) and math.isfinite(number)
            return math.copysign(sys.float_info.max, number) if overflows else scaled
        # Halves too, since the two values around one must tie.
        if (nearest := round(2 * scaled) / 2) / self.power == number:
            return nearest
        return _beside(scaled, number, 1 / Fraction(self.power)) if scaled.is_integer() else scaled

    def _narrow_place(self, number: float) -> float:
        """A limit of 0.1 must admit the 0.1 of a single-precision column."""
        limits = np.finfo(self.precision)
        if not float(limits.smallest_subnormal) <= abs(number) <= float(limits.max):
            return self.place(number)
        rounded = float(self.precision(number))
        if not self.is_whole:
            return rounded
        whole = float(round(rounded * self.power))
        with np.errstate(over="ignore"):
            return whole if self.precision(whole / self.power) == rounded else self.place(number)

    def exact_places(self) -> Array:
        """`places`, as Python's numbers where a float would round them."""
        if self.remainders is None:
            return self.places()
        restored = np.frompyfunc(lambda at, rest: int(at) + int(rest) if rest else at, 2, 1)
        return restored(self.places(), np.nan_to_num(self.remainders))

    def shown(self, place: float) -> Any:
        """The value at a place, for a message."""
        if self.kind == NUMBER:
            number = place if self.power == 1 else place / self.power
            return number if number % 1 else int(number)
        return (pd.Timestamp if self.kind == DATE else pd.Timedelta)(int(place) * self.tick)


def _beside(rounded: float, number: float, unit: Any) -> float:
    """`rounded`, or the next float towards `number / unit` if rounding made it whole."""
    if not rounded.is_integer():
        return rounded
    return math.nextafter(rounded, math.inf if number > int(rounded) * unit else -math.inf)


def as_quantities(series: pd.Series) -> Quantities | None:
    """A column of one of pandas's own types, if that type measures and it has any value."""
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype) and dtype.categories.dtype in NARROW_FLOATS:
        # Only Quantities meet a query's 0.1 in single precision.
        return as_quantities(series.astype(dtype.categories.dtype))
    if dtype.kind not in "biufMm" or (blank := np.asarray(series.array.isna())).all():
        return None
    if dtype.kind in "Mm":
        kind, times = (
            (DATE, pd.DatetimeIndex(series))
            if dtype.kind == "M"
            else (DURATION, pd.TimedeltaIndex(series))
        )
        ticks, zone = np.where(blank, 0, times.asi8), getattr(times, "tz", None)
        return Quantities(series.name, kind, ticks, blank, NANOSECONDS[times.unit], zone)
    stored = stored_type(dtype).newbyteorder("=")
    values = series.to_numpy(stored, na_value=np.nan if dtype.kind == "f" else stored.type(0))
    return Quantities(series.name, NUMBER, values, blank | (values != values))
