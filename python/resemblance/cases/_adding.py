"""New cases joined to a table, so that no value changes its meaning."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._inputs import as_frame, is_blank, plain, plain_column
from .._inputs.values import (
    DATE,
    EXACT_INTEGERS,
    NARROW_FLOATS,
    NUMBER,
    as_number,
    as_time,
    how_to_write,
    kind_of,
    stored_type,
)
from ._catalogue import Catalogue, checked_table


def extended(catalogue: Catalogue, cases: Any) -> Catalogue:
    """`catalogue` followed by `cases`."""
    old, new = catalogue.table, _as_table(catalogue, cases)
    if len(new) == 0:
        return catalogue
    new = new.set_axis(_fresh_labels(old.index, new.index))
    columns = {}
    for at, (name, values) in enumerate(old.items()):
        parts = _joinable(values, new[name] if name in new else pd.Series(None, new.index, object))
        columns[at] = pd.concat([part for part in parts if len(part)], ignore_index=True)
    table = pd.DataFrame(columns, copy=False)
    table.index, table.columns = old.index.append(new.index) if len(old) else new.index, old.columns
    return catalogue.grown_to(table)


def _as_table(catalogue: Catalogue, cases: Any) -> pd.DataFrame:
    """`cases` under the catalogue's column names."""
    if (table := as_frame(cases, "cases")) is not None:
        names = catalogue.by_column(dict.fromkeys(checked_table(table).columns), "cases")
        return table.set_axis(list(names), axis=1)
    is_series = isinstance(cases, pd.Series)
    records = [cases] if is_series or isinstance(cases, Mapping) else cases
    if not isinstance(records, list) or not all(
        isinstance(r, Mapping | pd.Series) for r in records
    ):
        raise TypeError(
            f"cases must be a table, a Series, a dict or a list of dicts, not {cases!r:.80}"
        )
    rows = [catalogue.by_column(record, "a new case") for record in records]
    index = [cases.name] if is_series and cases.name is not None else pd.RangeIndex(len(rows))
    # As objects, since pandas would round long integers and widen narrow floats.
    return pd.DataFrame(rows, index, dtype=object)


def _fresh_labels(old: pd.Index, new: pd.Index) -> pd.Index:
    if isinstance(new, pd.RangeIndex) and (new.start, new.step) == (0, 1):
        start = int(old.max()) + 1 if len(old) and old.dtype.kind in "iu" else len(old)
        new = pd.RangeIndex(start, start + len(new))
    if new.nlevels != old.nlevels:
        return new
    if (taken := new.isin(old)).any():
        raise ValueError(
            f"the base already has a case labelled {plain(new[taken][0])!r}; give the new cases an "
            "index of their own"
        )
    return new.set_names(old.names)


def _joinable(old: pd.Series, new: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Two parts of a column, in the old one's dtype if that holds them, and else in a wider one."""
    if old.empty and old.dtype == object:
        return old, _inferred(_as_numbers(new) if new.dtype == object else new)
    if old.dtype == new.dtype:
        return old, new
    if new.isna().all():
        # Blanks say nothing about the dtype, so pandas picks the nearest that has room for them.
        whole = old.reset_index(drop=True).reindex(range(len(old) + len(new)))
        if whole.dtype != old.dtype and _holds_long_integers(old):
            return _as_objects(old), _as_objects(new)
        return whole, new.iloc[:0]
    if isinstance(old.dtype, pd.ArrowDtype):
        widened, new = _joinable(plain_column(old), new)
        if (in_arrow := _in_arrow(new, old.dtype)) is not None:
            return old, in_arrow
        return widened, new
    new = plain_column(new)
    if isinstance(old.dtype, pd.CategoricalDtype):
        if new.dropna().isin(old.dtype.categories).all():
            return old, new.astype(object).astype(old.dtype)
        if old.dtype.categories.dtype in NARROW_FLOATS:
            return _joinable(old.astype(old.dtype.categories.dtype), new)
    if old.dtype.kind == "M":
        return old, _as_dates(new, old)
    if old.dtype == object:
        return old, _as_objects(new)
    if isinstance(old.dtype, pd.StringDtype) and pd.api.types.infer_dtype(new) == "string":
        return old, new.astype(old.dtype)
    new = _inferred(_as_numbers(new))
    if old.dtype.kind not in "iuf":
        return old, new
    may_round = old.dtype.kind != new.dtype.kind and any(map(_holds_long_integers, (old, new)))
    if may_round or new.dtype.kind not in "iuf":
        return _as_objects(old), _as_objects(new)
    if old.dtype.kind == "f":
        _require_room(new, old)
        # Widening would move every single-precision value off its decimal.
        return old, new.astype(old.dtype)
    return old, new


def _in_arrow(values: pd.Series, dtype: Any) -> pd.Series | None:
    """`values` in that Arrow type, if it changes none of them."""
    try:
        cast = values.astype(dtype)
        back = plain_column(cast)
        return cast if ((back == values) | (back.isna() & values.isna())).all() else None
    except (TypeError, ValueError, NotImplementedError, OverflowError):
        return None


def _as_numbers(values: pd.Series) -> pd.Series:
    """Numbers of other types as the floats or long integers that they stand for."""
    if values.dtype.kind not in "fO" or values.dtype in (np.float64, "str"):
        return values

    def read(value: Any) -> Any:
        is_other = kind_of(value) == NUMBER and not isinstance(value, int | np.integer | np.bool_)
        return None if is_blank(value) else as_number(value, NUMBER) if is_other else value

    return pd.Series([*map(read, values.array)], values.index, object)


def _inferred(values: pd.Series) -> pd.Series:
    """Objects in the dtype that pandas would give them, if it rounds none."""
    if values.dtype != object:
        return values
    inferred = pd.Series(values.tolist(), values.index)
    if inferred.dtype.kind == "f" and (inferred.abs() >= EXACT_INTEGERS).any():
        return values if any(isinstance(value, int | np.integer) for value in values) else inferred
    return inferred


def _as_objects(values: pd.Series) -> pd.Series:
    """`values.astype(object)`, but narrow floats stay narrow."""
    if stored_type(values.dtype) in NARROW_FLOATS:
        return pd.Series(list(values.array), values.index, object)
    return values.astype(object)


def _holds_long_integers(values: pd.Series) -> bool:
    if values.dtype.kind not in "iu" or not values.count():
        return False
    return max(-int(values.min()), int(values.max())) >= EXACT_INTEGERS


def _require_room(new: pd.Series, old: pd.Series) -> None:
    sizes = np.abs(new.to_numpy(np.float64, na_value=np.nan))
    if (beyond := (sizes > float(np.finfo(stored_type(old.dtype)).max)) & (sizes < math.inf)).any():
        raise ValueError(
            f"column {old.name!r} holds {old.dtype}, which has no room for a new case's "
            f"{plain(new[beyond].iloc[0])!r}; make the base from a float64 column"
        )


def _as_dates(new: pd.Series, old: pd.Series) -> pd.Series:
    """`new` as times in the zone of `old`."""
    zone = getattr(old.dtype, "tz", None)
    found, distinct = pd.factorize(new)
    for value in distinct:
        if not is_blank(value) and math.isnan(as_number(value, DATE, zone)):
            raise ValueError(
                f"column {old.name!r} holds dates, but a new case has {plain(value)!r}; "
                f"{how_to_write(value, DATE)}"
            )
    times = [pd.NaT if is_blank(value) else as_time(value, zone) for value in distinct]
    # factorize marks a blank with -1, which picks the last entry.
    return pd.Series(pd.DatetimeIndex([*times, pd.NaT], tz=zone)[found], new.index)
