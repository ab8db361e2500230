"""Single values of a table or a query: when two are the same, and what number each is."""

import datetime
import decimal
import math
import numbers
import re
from typing import Any

import dateutil.parser
import numpy as np
import pandas as pd

from .cells import number_in
from .errors import Array, plain
from .labels import folded

NUMBER, DATE, DURATION = "number", "date", "duration"
NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
NARROW_FLOATS = (np.float16, np.float32)
# A float tells apart the integers below this size.
EXACT_INTEGERS = 2**53
_TRUTHS = {"false": 0.0, "true": 1.0}
_YEAR = re.compile(r"\b\d{4}")
_DATE_IN_DIGITS = re.compile(r"\s*\d\d?([-/.])\d\d?\1(\d\d){1,2}\b")


def key_of(value: Any) -> Any:
    """What `value` is matched by: text whatever its case and outer spaces, a number of any type."""
    if isinstance(value, str):
        return folded(value)
    if kind_of(value) == NUMBER and not math.isnan(number := as_number(value, NUMBER)):
        return number
    return value


def kind_of(value: Any) -> str | None:
    """NUMBER, DATE or DURATION, or None for text and all else."""
    if isinstance(value, (datetime.timedelta, np.timedelta64)):
        return DURATION
    if isinstance(value, (int, float, np.bool_, decimal.Decimal, numbers.Real)):
        return NUMBER
    return DATE if isinstance(value, (datetime.date, np.datetime64)) else None


def as_number(value: Any, kind: str, zone: Any = None) -> float:
    """`value` on the axis of that kind, or NaN if it has no place there.

    Times count nanoseconds, and are ints, as are the integers that a float would round. A narrow
    float stands for the decimal that it prints as. Text counts if it spells a plain number, true or
    false, a date or a duration with its unit.
    """
    is_text = isinstance(value, str)
    if not is_text and kind_of(value) != kind:
        return math.nan
    try:
        if kind == NUMBER:
            return _read_number(value) if is_text else _exact(value)
        if kind == DURATION and is_text and not math.isnan(as_number(value, NUMBER)):
            return math.nan
        time = pd.Timedelta(value) if kind == DURATION else as_time(value, zone)
    except (ValueError, OverflowError):
        return math.nan
    return math.nan if time is pd.NaT else int(time.to_numpy().view("i8")) * NANOSECONDS[time.unit]


def as_real(value: Any) -> Any:
    """A Decimal or a narrow float as the float that it stands for, and all else as it is."""
    return (
        as_number(value, NUMBER) if isinstance(value, (decimal.Decimal, *NARROW_FLOATS)) else value
    )


def _exact(value: Any) -> float:
    number = float(value)
    if isinstance(value, NARROW_FLOATS) and not number.is_integer():
        return plain(value)
    return int(value) if EXACT_INTEGERS <= abs(number) < math.inf else number


def _read_number(text: str) -> float:
    if (truth := _TRUTHS.get(text.strip().lower())) is not None:
        return truth
    if (number := number_in(text)) is None:
        return math.nan
    return int(decimal.Decimal(text)) if EXACT_INTEGERS <= abs(number) < math.inf else number


def rounding_to(value: Any, floats: Array) -> Array:
    """Which of `floats` a narrow float cannot be told from. Whole numbers are taken as exact."""
    with np.errstate(over="ignore"):
        return floats == value if value.is_integer() else floats.astype(value.dtype) == value


def stored_type(dtype: Any) -> Any:
    """The NumPy type behind a nullable or sparse one."""
    return getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype))


def own_time(value: Any) -> pd.Timestamp:
    """A date or text as a time, with the zone that it states, if any."""
    return pd.Timestamp(_read_date(value.strip()) if isinstance(value, str) else value)


def as_time(value: Any, zone: Any) -> pd.Timestamp:
    """A date or text as a time in `zone`. One with a zone of its own needs a `zone`."""
    time = own_time(value)
    if time.tz is None:
        return time.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    if zone is None:
        raise ValueError(f"{time} has a time zone, but its column has none")
    return time.tz_convert(zone)


def _read_date(text: str) -> datetime.datetime:
    """The date that `text` gives in full, and in only one way."""
    if not _YEAR.search(text):
        raise ValueError(f"{text!r} has no year of four digits")
    try:
        time = datetime.datetime.fromisoformat(text)
        # Only pandas keeps nanoseconds.
        return pd.Timestamp(text) if "." in text else time
    except ValueError:
        # The two readings differ if a part is missing, or if day and month could be swapped.
        first, second = (
            dateutil.parser.parse(text, default=default, dayfirst=dayfirst, tzinfos=_stated_offset)
            for default, dayfirst in (
                (datetime.datetime(2000, 1, 1), False),
                (datetime.datetime(2001, 3, 3), not _YEAR.match(text)),
            )
        )
    if first != second:
        raise ValueError(f"{text!r} is not one date")
    return first


def _stated_offset(zone_name: str | None, offset: int | None) -> int | None:
    if zone_name and offset is None:
        raise ValueError(f"{zone_name} could be several time zones")
    return offset


def is_written_date(text: str) -> bool:
    """Whether `text` spells a date, and is not just digits."""
    has_year = _YEAR.search(text) is not None
    return has_year and not math.isnan(as_number(text, DATE)) and number_in(text) is None


def is_ambiguous_date(value: Any) -> bool:
    """Whether `value` is text such as 01/02/2024."""
    in_digits = isinstance(value, str) and _DATE_IN_DIGITS.match(value) is not None
    return in_digits and math.isnan(as_number(value, DATE, "UTC"))


def how_to_write(value: Any, kind: str) -> str:
    """The remedy for a value that has no place on the axis of that kind."""
    if kind != DATE:
        example = "" if kind == NUMBER else " such as '30 days'"
        return f"give a {kind}{example}, or convert the column"
    if is_ambiguous_date(value):
        return "that is ambiguous, so write it as YYYY-MM-DD"
    return "write a date as YYYY-MM-DD, and add an offset such as +01:00 only for a zoned column"
