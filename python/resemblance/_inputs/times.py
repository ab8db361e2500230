"""A column of times as people keep them, put on one axis."""

import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from .cells import is_blank, numbers_in
from .errors import Array, plain
from .values import DATE, is_ambiguous_date, kind_of, own_time

NUMBERS, DURATIONS = "numbers", "durations"
DATES, ZONED_DATES = "dates without a time zone", "dates with a time zone"
_OFFSET = r"[:T]\d\d[\d.]*\s*(?:[AaPp][Mm])?\s*(?:Z|UTC|GMT|[+-]\d\d:?\d*)(?:\s|$)"
_TWELVE_HOURS = re.compile(r"\d\d?((?::\d\d){1,2}\s*)[AaPp][Mm]")
_CONVERT = "convert the column with pandas.to_datetime and its format="


def read_times(cells: pd.Series, where: Callable[[int], str]) -> tuple[Array, str]:
    """Times as numbers that keep their order, and which of the four kinds they are.

    Dates and durations count nanoseconds. Numbers stay as they are, since their unit is unknown.
    """
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.start_time
    if cells.dtype.kind not in "iufmM":
        cells = _parsed(cells, where)
    if (missing := cells.isna().to_numpy()).any():
        raise ValueError(f"{where(int(np.argmax(missing)))} is missing; fill it in or drop the row")
    if cells.dtype.kind in "iuf":
        numbers = cells.to_numpy(np.float64 if cells.dtype.kind == "f" else np.int64)
        _refuse_two_units(numbers, where)
        return numbers, NUMBERS
    try:
        ticks = cells.dt.as_unit("ns").array.asi8
    except (pd.errors.OutOfBoundsDatetime, pd.errors.OutOfBoundsTimedelta):
        at = int(np.argmax(abs(cells.array.asi8)))
        raise ValueError(
            f"{where(at)} is {cells.iloc[at]}, but times must lie within 292 years of 1970; "
            "correct it or drop the row"
        ) from None
    if cells.dtype.kind == "m":
        return ticks, DURATIONS
    return ticks, DATES if cells.dt.tz is None else ZONED_DATES


def times_as_given(times: Array, kind: str) -> Any:
    """The inverse of `read_times`. Dates that had a time zone are in UTC."""
    if kind == NUMBERS:
        return times.copy()
    if kind == DURATIONS:
        return pd.to_timedelta(times, unit="ns")
    return pd.to_datetime(times, unit="ns", utc=kind == ZONED_DATES)


def _refuse_two_units(numbers: Array, where: Callable[[int], str]) -> None:
    """Seconds since 1970 beside milliseconds would put all of the former first."""
    least, most = (float(numbers.min()), float(numbers.max())) if len(numbers) else (0, 0)
    if 1e8 < least < most / 100 and not ((numbers > 10 * least) & (numbers < most / 10)).any():
        raise ValueError(
            f"{where(int(numbers.argmin()))} is {least:.0f} but {where(int(numbers.argmax()))} is "
            f"{most:.0f}, as if some times were seconds and others milliseconds; give all in one "
            "unit, or if they already are, pass their .rank()"
        )


def _parsed(cells: pd.Series, where: Callable[[int], str]) -> pd.Series:
    """Text or objects as numbers, dates or durations. Each distinct value is read once."""
    codes, distinct = pd.factorize(cells)
    distinct = pd.Index(np.asarray(distinct)).infer_objects()

    def describe(at: int) -> str:
        return f"{where(int(np.argmax(codes == at)))} is {plain(distinct[at])!r}"

    times = distinct
    if distinct.dtype.kind not in "iufmM":
        is_text = distinct.inferred_type == "string"
        values = distinct.str.strip() if is_text else distinct
        if (times := _as_numbers(values)) is None:
            read = _in_one_format(values) if is_text else None
            times, zoned = read or _one_by_one(values, describe)
            if not zoned.any():
                times = times.tz_localize(None)
            elif (naive := ~zoned & times.notna()).any():
                raise ValueError(
                    f"{describe(int(np.argmax(naive)))}, which has no time zone, but "
                    f"{describe(int(np.argmax(zoned)))}; give all of them a zone, or none"
                )
    return pd.Series(times.array.take(codes, allow_fill=True))


def _as_numbers(values: pd.Index) -> pd.Index | None:
    if values.dtype == bool or numbers_in(values[:2])[1].any():
        return None
    try:
        return pd.to_numeric(values)
    except (TypeError, ValueError):
        return None


def _in_one_format(texts: pd.Index) -> tuple[pd.DatetimeIndex, Array] | None:
    """The times, and which have a zone, if they can all be read in just one way."""
    filled = texts[texts != ""]
    # pandas sees no format where the hour on a clock of twelve is not that of the day.
    sample = _TWELVE_HOURS.sub(r"01\1AM", filled[0])
    with warnings.catch_warnings(action="ignore"):
        guesses = {guess_datetime_format(sample, dayfirst=first) for first in (False, True)}
    whole = {form for form in guesses if form and "%Y" in form and "%d" in form}
    # pandas 2 takes the name of a zone, such as CST, for text to pass over.
    whole = {form for form in whole if not re.search("[A-Z]{2}", re.sub("%.", " ", form))}
    # No one writes the day between the year and the month.
    spelled = [form for form in whole if not form.startswith("%Y") or form.find("%d") > 4]
    # pandas reads "now" and "today" in every format.
    if filled.isin(["now", "today"]).any():
        return None
    for forms in (["ISO8601"], spelled):
        tried = (pd.to_datetime(texts, format=form, utc=True, errors="coerce") for form in forms)
        fitting = [times for times in tried if times.notna().sum() == len(filled)]
        if fitting and fitting[0].equals(fitting[-1]):
            return fitting[0], np.asarray(texts.str.contains(_OFFSET), bool)
    return None


def _one_by_one(values: pd.Index, describe: Callable[[int], str]) -> tuple[pd.DatetimeIndex, Array]:
    times = []
    for at, value in enumerate(values):
        try:
            if not (is_blank(value) or isinstance(value, str) or kind_of(value) == DATE):
                raise ValueError
            times.append(pd.NaT if is_blank(value) else own_time(value))
        except (ValueError, OverflowError):
            why = (
                "is ambiguous"
                if is_ambiguous_date(value)
                else "is not one whole date with a year of four digits"
            )
            raise ValueError(f"{describe(at)}, which {why}; {_CONVERT}") from None
    return pd.to_datetime(times, utc=True), np.array([time.tz is not None for time in times])
