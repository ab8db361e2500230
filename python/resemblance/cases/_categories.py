"""Columns of text or of any other values, encoded for the kernel."""

import math
from collections import defaultdict
from collections.abc import Collection
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from .._inputs import Array, folded, is_blank, number_in, plain
from .._inputs.values import (
    DATE,
    DURATION,
    NARROW_FLOATS,
    NUMBER,
    as_number,
    how_to_write,
    is_ambiguous_date,
    is_written_date,
    key_of,
    kind_of,
    rounding_to,
)
from ._encoding import in_coarsest_unit, packed_codes
from ._quantities import Quantities

_CONVERSIONS = {
    NUMBER: "convert the column first, as with read_csv's thousands=, decimal= and na_values=",
    DATE: "convert the column with pandas.to_datetime and its format=, and utc=True for time zones",
    DURATION: "convert the column with pandas.to_timedelta",
}


class SeveralValuesError(TypeError):
    """A criterion that reads one value per cell met a cell of several."""


class Categories:
    """Values as codes from 1; 0 is a blank. A code is its cell plus `offset`."""

    def __init__(self, series: pd.Series, earlier: "Categories | None" = None) -> None:
        """Encode `series`, as the rows that follow those of `earlier`."""
        self.name = series.name
        self.codes: dict[Any, int] = dict(earlier.codes) if earlier else {}
        self.values: list[Any] = list(earlier.values) if earlier else []
        # Each of these is worked out when a query first needs it; the dicts are by kind.
        self._numbers: dict[str, list[float]] = {}
        self._by_number: dict[str, dict[float, list[int]]] = {}
        self._quantities: dict[str, Quantities] = {}
        self._not_text: tuple[dict[str, int], set[str]] | None = None
        try:
            found, distinct = pd.factorize(series)
        except TypeError:
            self._refuse_several(next(c for c in series if not pd.api.types.is_hashable(c)))
        # factorize marks a blank with -1, which picks the last entry.
        codes = np.array([*map(self._enrol, distinct.tolist()), 0])[found]
        if earlier:
            codes = np.concatenate([earlier.row_codes(), codes])
        self.cells, self.offset = packed_codes(codes, len(self.values))

    @staticmethod
    def of(column: "Quantities | Categories") -> "Categories":
        """The distinct values of any column, for criteria that list values."""
        if isinstance(column, Categories):
            return column
        if column.categories is None:
            column.categories = _Places(column)
        return column.categories

    def _enrol(self, value: Any) -> int:
        if isinstance(value, (tuple, frozenset)):
            self._refuse_several(value)
        if is_blank(value):
            return 0
        code = self.codes.setdefault(key_of(value), len(self.values) + 1)
        if code > len(self.values):
            self.values.append(value)
        return code

    def row_codes(self) -> Array:
        return self.cells + np.int64(self.offset)

    def shown(self, position: int) -> Any:
        """One of `values`, for a message."""
        return plain(self.values[position])

    def numbers(self, kind: str) -> list[float]:
        """Each value's `as_number`."""
        if kind not in self._numbers:
            self._numbers[kind] = [as_number(value, kind) for value in self.values]
        return self._numbers[kind]

    def misfit(self, kind: str) -> Any:
        """The first value with no place on the axis of that kind, or None. A dash is a blank."""
        if kind in self._quantities:
            return None
        pairs = zip(self.values, self.numbers(kind), strict=True)
        unplaced = (value for value, number in pairs if math.isnan(number))
        return next((value for value in unplaced if not math.isnan(number_in(value) or 0)), None)

    def quantities(self, kind: str) -> Quantities:
        """The column on the axis of that kind, where every value must have a place."""
        if kind not in self._quantities:
            if (misfit := self.misfit(kind)) is not None:
                self._refuse_misfit(misfit, kind)
            # As objects, since a float would round long integers.
            numbers, tick = np.array([math.nan, *self.numbers(kind)], object), 1
            blank = numbers != numbers
            numbers[blank] = 0
            if kind != NUMBER:
                numbers, tick = in_coarsest_unit(numbers, tick)
            if np.array_equal(floats := numbers.astype(np.float64), numbers):
                numbers = floats
            codes = self.row_codes()
            self._quantities[kind] = Quantities(self.name, kind, numbers[codes], blank[codes], tick)
        return self._quantities[kind]

    def matching(self, value: Any) -> Collection[int]:
        """The codes that equal `value`. A number or date and text that spells it are equal."""
        found = {self.codes.get(key_of(value), 0)}
        if isinstance(value, str):
            found.update(self._spelled_by(value))
            if found == {0} and is_ambiguous_date(value) and self._has_any(DATE):
                raise ValueError(
                    f"column {self.name!r} holds dates, but the query has {value!r}; "
                    f"{how_to_write(value, DATE)}"
                )
        elif kind := kind_of(value):
            found.update(self._codes_at(value, kind))
            if found == {0} and not self._has_any(kind) and (misfit := self.misfit(kind)):
                self._refuse_misfit(misfit, kind)
        return found - {0}

    def containing(self, text: str) -> list[int]:
        """The codes of the values that have `text` in them."""
        part = folded(text)
        return [
            code
            for key, code in self.codes.items()
            if part in (key if isinstance(key, str) else folded(str(self.values[code - 1])))
        ]

    def _has_any(self, kind: str) -> bool:
        return not all(map(math.isnan, self.numbers(kind)))

    def _spelled_by(self, text: str) -> list[int]:
        """The codes of the values that `text` spells. Texts in digits, as "7" and "007", differ."""
        if self._not_text is None:
            others = [(code, v) for code, v in enumerate(self.values, 1) if not isinstance(v, str)]
            self._not_text = (
                {key_of(str(value)): code for code, value in others},
                {kind for _, value in others if (kind := kind_of(value))},
            )
        by_printing, kinds = self._not_text
        codes = [by_printing.get(key_of(text), 0)]
        for kind in kinds:
            if not math.isnan(as_number(text, kind)):
                codes += [c for c in self._codes_at(text, kind) if kind_of(self.values[c - 1])]
        return codes + self._codes_at(text, DATE) if is_written_date(text) else codes

    def _codes_at(self, value: Any, kind: str) -> list[int]:
        """The codes at the place of `value` on the axis of that kind."""
        numbers = self.numbers(kind)
        if isinstance(value, NARROW_FLOATS):
            return (np.flatnonzero(rounding_to(value, np.array(numbers, float))) + 1).tolist()
        if kind not in self._by_number:
            codes = defaultdict(list)
            for code, (cell, number) in enumerate(zip(self.values, numbers, strict=True), 1):
                if not math.isnan(number):
                    codes[number].append(code)
                elif kind == DATE and is_ambiguous_date(cell):
                    self._refuse_misfit(cell, kind)
            self._by_number[kind] = codes
        return self._by_number[kind].get(as_number(value, kind), [])

    def _refuse_misfit(self, value: Any, kind: str) -> NoReturn:
        ambiguous = ", which is ambiguous" if kind == DATE and is_ambiguous_date(value) else ""
        raise ValueError(
            f"column {self.name!r} holds {value!r}{ambiguous}, but its criterion needs {kind}s; "
            f"{_CONVERSIONS[kind]}"
        )

    def _refuse_several(self, cell: Any) -> NoReturn:
        cell = cell.tolist() if isinstance(cell, np.ndarray) else cell
        raise SeveralValuesError(
            f"column {self.name!r} holds {cell!r:.80}, but its criterion reads one value per cell; "
            "use has(...) for cells of several values"
        ) from None


class _Places(Categories):
    """The distinct places of Quantities, which are asked for by the values that lie there."""

    def __init__(self, column: Quantities) -> None:
        places = column.exact_places()
        super().__init__(pd.Series(places, name=column.name, dtype=places.dtype))
        self._column = column

    def shown(self, position: int) -> Any:
        return self._column.shown(self.values[position])

    def matching(self, value: Any) -> Collection[int]:
        return [self.codes[place] for place in self._column.locate(value) if place in self.codes]
