"""A table of cases with its encoded columns. It never changes: adding cases makes a new one."""

import contextlib
import datetime
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._core.cases import Rule, TieOrder
from .._inputs import Array, Labels, misreading, plain, plain_column, spelling_hint
from .._inputs.scales import Scale, scale_of
from .._inputs.values import NUMBER, as_number, key_of, kind_of
from ._categories import Categories, SeveralValuesError
from ._criteria import Criterion, as_criteria, equal, has, near
from ._quantities import as_quantities
from ._rules import Column, axis_rule, listed_rule, ordered_rule, tags_rule, text_rule
from ._tags import Tags
from ._ties import sort_keys

Query = dict[Any, list[Criterion]]
"""The criteria of each column, under its own name."""
_WORD = re.compile(r"\w(?:\S*\w)?")


def checked_table(table: pd.DataFrame) -> pd.DataFrame:
    """`table`, unless its columns cannot be those of a catalogue."""
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()][0]
        raise ValueError(f"the table has two columns named {repeated!r}; rename one")
    if fault := misreading(table):
        raise ValueError(fault)
    return table


class Catalogue:
    """Each column is encoded once, when a query first names it."""

    def __init__(self, table: pd.DataFrame, orders: dict[Any, Any] | None = None) -> None:
        self.table, self.size = table, len(table)
        self.names = Labels(table.columns)
        categorical = {
            name: dtype
            for name, dtype in table.dtypes.items()
            if isinstance(dtype, pd.CategoricalDtype)
        }
        # The levels of each categorical column, or None if they have no order.
        self.orders = {
            name: tuple(dtype.categories.array) if dtype.ordered else None
            for name, dtype in categorical.items()
        } | (orders or {})
        self._index = table.index
        self._encoded: dict[Any, Column] = {}
        self._scales: dict[tuple[Any, bool], Scale] = {}
        self._tags: dict[tuple[Any, str | None], Tags] = {}
        self._ties: tuple[list[Any], TieOrder] | None = None
        # What each spelling of a name had in its latest query, and its column, criteria and rules.
        self._latest: dict[Any, tuple[Any, Any, list[Criterion], list[Rule]]] = {}

    def grown_to(self, table: pd.DataFrame) -> "Catalogue":
        """The catalogue of a table that begins with this one's. Text is not encoded again."""
        grown = Catalogue(table, self.orders)
        for name, column in list(self._encoded.items()):
            if isinstance(column, Categories) and column.values:
                # A query on that column will report it.
                with contextlib.suppress(SeveralValuesError):
                    added = plain_column(table[name].iloc[self.size :])
                    grown._encoded[name] = Categories(added, column)
        return grown

    def labels(self, rows: Array) -> pd.Index:
        """The index of those cases."""
        if isinstance(self._index, pd.RangeIndex):
            # pandas picks from a range several times slower than from an array.
            self._index = pd.Index(self._index.to_numpy(), name=self._index.name, copy=False)
        return self._index[rows]

    def name_of(self, name: Any, asker: str) -> Any:
        """The column that `name` means."""
        try:
            return self.names.labels[self.names.position(name, asker, "the table's columns")]
        except KeyError as error:
            hint = "If those look wrong, check read_csv's sep= and skiprows="
            raise KeyError(f"{error.args[0]}. {hint}") from None

    def by_column(self, given: Any, asker: str) -> dict[Any, Any]:
        """`given` under the names of the columns that its keys mean."""
        entries = {}
        for name, entry in entries_of(given, asker):
            if (column := self.name_of(name, asker)) in entries:
                raise ValueError(f"{asker} names column {column!r} twice")
            entries[column] = entry
        return entries

    def column(self, name: Any) -> Column:
        if name not in self._encoded:
            series = plain_column(self.table[name])
            self._encoded[name] = as_quantities(series) or Categories(series)
        return self._encoded[name]

    def tags(self, name: Any, sep: str | None) -> Tags:
        if (name, sep) not in self._tags:
            self._tags[name, sep] = Tags(self.table[name], sep)
        return self._tags[name, sep]

    def tie_order(self, then_by: Any) -> TieOrder | None:
        """The cases in order of one column or of a list of them. The latest order is kept."""
        given = then_by if isinstance(then_by, list) else [then_by]
        if not (names := [self._tie_column(name) for name in given]):
            return None
        if (latest := self._ties) is None or latest[0] != names:
            keys = [key for n in names for key in sort_keys(self.column(n), self.orders.get(n))]
            latest = self._ties = names, TieOrder(np.lexsort(keys[::-1]).astype(np.int32))
        return latest[1]

    def _tie_column(self, given: Any) -> Any:
        is_name = pd.api.types.is_hashable(given)
        if not is_name or (str(given).startswith("-") and not self.names.matches(given)):
            raise TypeError(
                f"then_by has {given!r:.80}, but must name a column or a list of them; it puts the "
                "lowest first, so for the highest give the table a negated column"
            )
        if self._holds_several(name := self.name_of(given, "then_by")):
            raise ValueError(f"then_by names {name!r}, whose cells of several values have no order")
        return name

    def _holds_several(self, name: Any) -> bool:
        try:
            self.column(name)
        except SeveralValuesError:
            return True
        return False

    def compiled(self, given: Any) -> tuple[Query, list[Rule]]:
        """A query and its rules. What a column had last time is not compiled again."""
        query, rules = {}, []
        for spelling, entry in entries_of(given, "query"):
            latest = self._latest.get(spelling)
            if latest is None or latest[0] is not entry or isinstance(entry, list):
                name = self.name_of(spelling, "query")
                criteria = as_criteria(entry, name)
                latest = entry, name, criteria, [self.rule(name, each) for each in criteria]
                self._latest[spelling] = latest
            _, name, criteria, own = latest
            if name in query:
                raise ValueError(f"query names column {name!r} twice")
            query[name] = criteria
            rules += own
        if not query:
            raise ValueError("query is empty; give at least one column a criterion")
        return query, rules

    def unmatched(self, name: Any, criterion: Criterion) -> Iterator[str]:
        """A note on each text that the criterion asks for, and no case has."""
        is_tags = criterion.name == "has"
        column = self.tags(name, criterion.sep).members if is_tags else self.column(name)
        if not isinstance(column, Categories):
            return
        if criterion.name == "contains":
            if not column.containing(text := criterion.values[0]):
                words = {word for value in column.values for word in _WORD.findall(str(value))}
                yield f"No case's {name!r} contains {text!r}{spelling_hint(text, sorted(words))}"
        elif criterion.name == "related":
            # A taxonomy may well name more than the cases have, so only near misses are told.
            found = {code for value in criterion.values for code in column.matching(value)}
            others = [value for code, value in enumerate(column.values, 1) if code not in found]
            for text in criterion.values:
                if not column.matching(text) and (hint := spelling_hint(text, others)):
                    yield f"No case has {plain(text)!r} in {name!r}{hint}"
        elif criterion.name in ("equal", "one_of", "has", "similar"):
            # A table of similarities may well name more than the cases have.
            for text in criterion.values[: 1 if criterion.name == "similar" else None]:
                if isinstance(text, str) and not column.matching(text):
                    hint = spelling_hint(text, column.values)
                    yield f"No case has {plain(text)!r} in {name!r}{hint}"

    def rule(self, name: Any, criterion: Criterion) -> Rule:
        if criterion.name == "has":
            return tags_rule(criterion, self.tags(name, criterion.sep))
        column = self.column(name)
        if criterion.name == "contains":
            return text_rule(criterion, column)
        if criterion.scores is not None:
            return listed_rule(criterion, column)
        order = criterion.order
        if order is None and name in self.orders and kind_of(criterion.values[0]) is None:
            order = self.orders[name]
        return (
            axis_rule(criterion, column)
            if order is None
            else ordered_rule(criterion, column, order)
        )

    def gower(self, name: Any, value: Any) -> Criterion:
        """The criterion that scores the column as Gower's similarity to `value` does."""
        if not isinstance(value, str) and pd.api.types.is_list_like(value):
            return has(*value)
        if self._holds_several(name):
            return has(value)
        if name in self.orders:
            if not (order := self.orders[name]):
                return equal(value)
            # A later case may have spelled a level otherwise, and so have cost the column its type.
            seen = {key_of(cell) for cell in self.table[name].dropna().unique()}
            ranks = [rank for rank, level in enumerate(order) if key_of(level) in seen] or [0]
            return near(value, scale=max(ranks[-1] - ranks[0], 1), order=order)
        is_number = kind_of(value) == NUMBER
        if (name, is_number) not in self._scales:
            self._scales[name, is_number] = scale_of(self.table[name], digits_are_numbers=is_number)
        scale = self._scales[name, is_number]
        spread: Any = scale.spread
        if not (scale.kind and 0 < spread < math.inf) or math.isinf(as_number(value, NUMBER)):
            return equal(value)
        if isinstance(self.column(name), Categories) and math.isnan(as_number(value, scale.kind)):
            return equal(value)
        if scale.kind != NUMBER:
            # pandas's durations end at 292 years, and Python's have no nanoseconds.
            fits = spread < 2**63
            spread = (
                pd.Timedelta(spread) if fits else datetime.timedelta(microseconds=spread // 1000)
            )
        return near(value, scale=spread)


def entries_of(given: Any, asker: str) -> Any:
    """The (column, entry) pairs of a dict or a Series."""
    if isinstance(given, (dict, Mapping)):
        return given.items()
    if isinstance(given, pd.Series):
        # Its own `items` would widen narrow floats.
        return zip(given.index, given.array, strict=True)
    many = "; for several, use retrieve_many" if asker == "query" and type(given) is list else ""
    raise TypeError(f"{asker} must be a dict by column, not {given!r:.80}{many}")
