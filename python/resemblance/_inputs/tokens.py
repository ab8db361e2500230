"""Sets, token lists, dicts and Counters as sparse rows, with a key for each column."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from itertools import chain, count, repeat
from typing import Any, NamedTuple

import numpy as np

from .arrays import read_array
from .cells import is_blank
from .errors import Array, InputTypeError, InputValueError, place, plain
from .labels import Labels, unite_labels
from .sparse import Sparse
from .tables import is_instance


class Keys:
    """What each column stands for.

    Tokens match only exactly. The keys of plain dicts `are_labels`, and match as labels do.
    `n_features` is known only where the keys are the columns of a very wide matrix.
    """

    def __init__(
        self, names: list[Any], *, are_labels: bool = False, n_features: int | None = None
    ) -> None:
        self.names, self.are_labels, self.n_features = names, are_labels, n_features
        self._columns: dict[Hashable, int] = {}
        self._labels: Labels | None = None

    def columns_of(self, other: Keys) -> Array:
        """The column here of each of the other's keys, or -1."""
        if (done := len(self._columns)) < len(self.names):
            self._columns.update(zip(self.names[done:], count(done)))
        columns = np.fromiter(map(self._columns.get, other.names, repeat(-1)), np.int64)
        if self.are_labels and other.are_labels and (columns < 0).any():
            if (ours := self._labels) is None or len(ours.labels) != len(self.names):
                ours = self._labels = Labels(self.names)
            theirs = Labels(other.names)
            for at in np.flatnonzero(columns < 0):
                found = ours.matches(other.names[at])
                if len(found) == 1 and theirs.matches(self.names[found[0]]) == [at]:
                    columns[at] = found[0]
        return columns

    def extend(self, names: list[Any]) -> None:
        """Give new keys the next columns. Other threads may look keys up meanwhile."""
        labels, before = self._labels, len(self.names)
        self.names += names
        if labels and len(labels.labels) == before:
            labels.extend(names)

    def including(self, groups: Sequence[Sequence[Hashable] | None], name: str) -> Keys:
        """With a column for each key that a measure picks or weighs; None is all by position."""
        if not groups:
            return self
        # Sorted, so that the columns do not depend on the order in which the groups come.
        named = sorted({key for keys in groups for key in keys or ()}, key=repr)
        numbers = [key for key in named if isinstance(key, int)]
        if self.n_features is not None:
            fit = len(numbers) == len(named) and all(0 <= n < self.n_features for n in numbers)
            remedy = f"name columns from 0 to {self.n_features - 1}"
        else:
            fit = not (numbers and self.names and all(isinstance(k, str) for k in self.names))
            remedy = "name its keys"
        if None in groups or not fit:
            raise ValueError(
                f"the measure picks or weighs columns by positions that {name} does not have; "
                f"{remedy}, in a dict for weights"
            )
        absent = self.columns_of(Keys(named, are_labels=True)) < 0
        names = self.names + [named[at] for at in np.flatnonzero(absent)]
        return Keys(names, are_labels=self.are_labels, n_features=self.n_features)


class KeyedRows(NamedTuple):
    matrix: Sparse
    keys: Keys


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def is_text_list(row: Any) -> bool:
    """Whether this is a list, a tuple or a flat array of strings, and not empty."""
    if not (isinstance(row, list | tuple) or (type(row) is np.ndarray and row.ndim == 1)):
        return False
    return len(row) > 0 and _is_text(row[0]) and all(map(_is_text, row))


def holds_tokens(rows: list[Any]) -> bool:
    """Whether any row is a set or a dict, or the rows list nothing but strings and blanks."""
    kinds = set(map(type, rows))
    if any(issubclass(kind, Set | Mapping) for kind in kinds):
        return True
    if not all(issubclass(kind, list | tuple | np.ndarray) for kind in kinds):
        return False
    filled = (cell for cell in chain.from_iterable(rows) if _is_text(cell) or not is_blank(cell))
    if not _is_text(next(filled, None)):
        return False
    odd = {kind for kind in set(map(type, chain.from_iterable(rows))) if not issubclass(kind, str)}
    return not odd or all(is_blank(cell) for cell in chain.from_iterable(rows) if type(cell) in odd)


def read_tokens(
    rows: list[Any], name: str, index: Any, unread: Callable[[list[Any]], list[int]]
) -> KeyedRows:
    """A token that a row lists counts as 1, however often; a dict gives each key a value.

    `unread` tells which of the keys' columns the caller will not read, so need not hold numbers.
    """
    kinds = set(map(type, rows))
    mappings = {kind for kind in kinds if issubclass(kind, Mapping)}
    if not all(issubclass(kind, Set | Mapping) for kind in kinds):
        _require_text_in_lists(rows, name, index)
    if mappings and mappings != kinds:
        rows = [row if type(row) in mappings else dict.fromkeys(row, 1) for row in rows]
    starts = np.concatenate([[0], np.cumsum(np.fromiter(map(len, rows), np.int64))])
    numbering: dict[Any, int] = defaultdict(count().__next__)
    columns = np.fromiter(map(numbering.__getitem__, chain.from_iterable(rows)), np.int64)
    names = list(numbering)

    def row_of(entry: Any) -> int:
        return int(np.searchsorted(starts, entry, "right")) - 1

    if not all(issubclass(kind, str | int) for kind in set(map(type, names))):
        if any(is_instance(key, "pyarrow", "Scalar") for key in names):
            raise TypeError(f"{name} holds Arrow scalars; take tokens from a column's .to_pylist()")
        for column, key in enumerate(names):
            if not _is_text(key) and is_blank(key):
                at = place(name, [row_of(np.argmax(columns == column))], [index])
                raise InputValueError(at, f" holds {plain(key)!r}, which is no token; drop it")
    values = np.ones(len(columns), bool)
    if mappings:
        listed = list(chain.from_iterable(row.values() for row in rows))
        cells = np.fromiter(listed, object, len(listed))
        values = read_array(cells, name, text=True).values
        if values.dtype == object:
            cells[np.isin(columns, unread(names))] = 0
            try:
                values = read_array(cells, name).values
            except InputTypeError as error:
                (entry,) = error.parts[0].position  # type: ignore[union-attr]
                at = place(name, [row_of(entry), columns[entry]], [index, names])
                raise InputTypeError(at, f" is {listed[entry]!r}, but must be a number") from None
    # A Counter counts tokens, whereas a plain dict is a record.
    are_labels = mappings == kinds and not any(issubclass(kind, Counter) for kind in kinds)
    if are_labels:
        united, positions = unite_labels(rows, name)
        names, columns = united, np.fromiter(map(positions.get, names), np.int64)[columns]
    return KeyedRows(_csr(values, columns, starts, len(names)), Keys(names, are_labels=are_labels))


def _require_text_in_lists(rows: list[Any], name: str, index: Any) -> None:
    """A list of numbers beside sets could hold ids or amounts."""
    for at, row in enumerate(rows):
        if isinstance(row, Set | Mapping) or set(map(type, row)) <= {str, np.str_}:
            continue
        if not all(_is_text(cell) or is_blank(cell) for cell in row):
            why = f" is {row!r:.40} among tokens; pass ids as a set, and amounts as a dict"
            raise InputTypeError(place(name, [at], [index]), why)


def keyed_columns(starts: Array, indices: Array, values: Array, n_features: int) -> KeyedRows:
    """Compressed rows with more columns than the kernels can number, by those that occur."""
    used, columns = np.unique(indices, return_inverse=True)
    keys = Keys(used.tolist(), n_features=n_features)
    return KeyedRows(_csr(values, columns, starts, len(used)), keys)


def renumbered(matrix: Sparse, columns: Array, width: int) -> Sparse:
    """CSR rows whose column i has moved to columns[i]."""
    return _csr(matrix.data, columns[matrix.indices], matrix.indptr, width)


def _csr(values: Array, columns: Array, starts: Array, width: int) -> Sparse:
    from scipy import sparse

    return sparse.csr_array((values, columns, starts), (len(starts) - 1, width))
