"""A square table of similarities or distances, read from the way people keep it.

Shared by the packages that read such tables; not part of the public interface.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._inputs import Array, InputValueError, is_sparse, one_of, place, plain, rounding_noise
from .._jobs import Job, part_of
from .._machine import require_memory
from ._axes import aligned
from ._keys import as_keys
from ._links import KINDS, check_directed, is_links, read_graph
from .cells import OFFER_LEVELS, Cells, Levels, read_cells

NO_CHAIN = "no chain of known pairs joins these two; fill it in"


@dataclass(slots=True)
class Relation:
    """`values` are numbers, or positions among `levels`. NaN is left only where `has_gaps`."""

    values: Array
    labels: Any
    levels: Levels | None
    source: Cells
    distances: bool
    symmetric: bool = False
    has_gaps: bool = False

    @property
    def axes(self) -> tuple[Any, Any]:
        return self.labels, self.labels

    def as_given(self, values: Array) -> Any:
        """A matrix like `values` in the table's own levels and type, and with its labels."""
        return self.source.as_given(values, self.labels, self.labels)

    def cell(self, i: int, j: int) -> str:
        """`S['a', 'b'] is 3`."""
        return f"{place('S', (i, j), self.axes)} is {self._shown(i, j)}"

    def _shown(self, i: int, j: int) -> str:
        value = self.values[i, j]
        return repr(
            plain(self.levels.values[int(value)] if self.levels and value == value else value)
        )

    def refuse(self, bad: Array, why: str) -> None:
        """Raise a ValueError that names the first cell marked `bad`, if there is one."""
        if bad.any():
            at = divmod(int(bad.argmax()), len(bad))
            raise InputValueError(place("S", at, self.axes), f" is {self._shown(*at)}, but {why}")

    def refuse_gaps(self) -> "Relation":
        """The table, if every pair is known."""
        if self.has_gaps:
            why = "so is its mirror cell, and this needs every pair; fill one of them in"
            self.refuse(np.isnan(self.values), why)
        return self

    def refuse_triangle_of_zeros(self) -> None:
        """Zeros opposite a filled triangle may be cells that nobody filled in."""
        zero = self.levels.position(0) if self.levels else 0
        if self.symmetric or zero is None:
            return
        used = self.values != zero
        above, below = np.triu(used, 1), np.tril(used, -1)
        if above.any() != below.any():
            self.refuse(
                above | below,
                f"every cell {'below' if above.any() else 'above'} the diagonal is 0. If that "
                "triangle is unused, leave it empty (NaN) or pass np.maximum(S, S.T); if its "
                "zeros are meant, pass directed=True",
            )

    @property
    def farthest(self) -> float:
        """A value that no link can be weaker than."""
        return np.inf if self.distances else -np.inf

    def with_gaps_cut(self) -> Array:
        """The values, with `farthest` for each unknown pair so that paths go around it."""
        if not self.has_gaps:
            return self.values
        return np.where(np.isnan(self.values), self.farthest, self.values)

    def no_link(self) -> Any:
        """The value of a pair that nothing joins."""
        if self.distances:
            return len(self.levels) - 1 if self.levels else np.inf
        noise = rounding_noise(self.values.dtype) * abs(np.nanmax(self.values))
        return -np.inf if np.nanmin(self.values) < -min(noise, 1) else 0

    def even_out(self) -> bool:
        """Make the table symmetric if only rounding keeps it from being so, and say if it is."""
        if not self.symmetric and not self._uneven_cells().any():
            closer = np.minimum if self.distances else np.maximum
            self.values, self.symmetric = closer(self.values, self.values.T), True
        return self.symmetric

    def require_symmetry(self, asker: str) -> None:
        """`even_out`, or else refuse the table on behalf of `asker`."""
        if not self.even_out():
            uneven = self._uneven_cells()
            i, j = divmod(int(uneven.argmax()), len(uneven))
            had_gaps = np.isnan(self.source.values).any()
            self.refuse(
                uneven,
                f"{self.cell(j, i)}, and {asker} needs a symmetric relation; choose one, such as "
                "np.maximum(S, S.T), which also fills a triangle of zeros, or np.minimum(S, S.T)"
                + ", after S = relations.complete(S, directed=True)"
                * bool(had_gaps),
            )

    def _uneven_cells(self) -> Array:
        """The cells that differ from their mirrors by more than rounding."""
        values = self.values
        if values.dtype.kind != "f" or self.levels:
            return (values < values.T) | (values > values.T)
        require_memory(5 * values.nbytes, "comparing S with its transpose", "use fewer objects")
        sizes = np.where(np.isfinite(values), abs(values), 0)
        # Noise near 0 goes by the table's usual size. Its greatest may be a stand-in for infinity.
        used = np.append(sizes[sizes > 0], sizes.dtype.type(0))
        used.partition(len(used) // 2)
        usual = max(used[len(used) // 2], 0 if self.distances else sizes.diagonal().max())
        slack = np.maximum(sizes, sizes.T).clip(min=usual) * (4 * rounding_noise(values.dtype))
        with np.errstate(over="ignore", invalid="ignore"):
            return abs(values - values.T) > slack


def read_square(
    S: Any,
    levels: Iterable[Any] | None,
    kind: str | None,
    *,
    unite: bool | None = None,
    for_words: str = OFFER_LEVELS,
) -> Relation:
    """`S` with the same objects in the same order on both axes, and nothing filled in.

    Without a `kind` it holds similarities, and is refused if it looks like distances.
    """
    distances = kind not in (None, "similarity") and one_of(kind, "kind", KINDS) == "distance"
    cells = read_cells(S, "S", levels, for_words)
    values, labels = aligned(cells.values, *cells.axes, unite=unite)
    table = Relation(values, labels, cells.levels, cells, distances)
    if distances and is_sparse(S):
        _mark_absent_entries(table, S)
    elif kind is None and len(values) > 1 and _looks_like_distances(values) and not is_sparse(S):
        raise ValueError(
            "S looks like distances, as its diagonal lies under other cells; pass "
            "kind='distance', or kind='similarity' if greater values do mean more alike"
        )
    return table


def _mark_absent_entries(table: Relation, S: Any) -> None:
    """An entry that a sparse matrix lacks is no link, rather than a distance of 0."""
    absent = ~np.eye(len(table.values), dtype=bool)
    absent[S.tocoo().coords] = False
    if absent.any():
        table.values = np.where(absent, table.no_link(), table.values)


def _looks_like_distances(values: Array) -> bool:
    """Whether the diagonal is 0, or the least of every row, and some other cell is greater."""
    # The first row clears nearly every table of similarities.
    row, own = values[0], values.item(0)
    if own > row.item(row.argmin()) and abs(own) > row.item(row.argmax()) / 1000:
        return False
    diagonal = values.diagonal()
    known = diagonal == diagonal
    if not known.any():
        return False
    diagonal, greatest = diagonal[known], np.fmax.reduce(values, axis=None)
    if not greatest > diagonal.max():
        return False
    # A square root leaves much noise on a zero, and a huge cell may be a stand-in for infinity.
    is_zero = abs(diagonal) <= min(float(greatest), 100) / 1000
    is_least = diagonal <= np.fmin.reduce(values, axis=1)[known]
    return bool(is_zero.all() or (len(values) > 2 and is_least.all()))


def read_relation(
    S: Any,
    levels: Iterable[Any] | None,
    job: Job,
    *,
    kind: str | None = "similarity",
    directed: bool | None = None,
    judged: bool = False,
    symmetric_for: str | None = None,
) -> Relation:
    """`read_square`, with the empty cells filled as `relations.complete` describes.

    `judged` tables mirror their empty cells even if they are not symmetric, and their scale ends at
    their greatest value. `symmetric_for` names a job that refuses asymmetric tables.
    """
    if is_links(S):
        graph = read_graph(S, kind, directed, symmetric_for)
        table = read_square(graph.matrix, levels, "distance" if graph.distances else "similarity")
        table.labels = graph.labels
        if judged and table.values.size and not graph.matrix.diagonal().any():
            np.fill_diagonal(table.values, _own_cell(table, judged))
    else:
        check_directed(directed)
        table = read_square(S, levels, kind, unite=directed is not None)
    values = table.values
    if not values.flags.forc:
        require_memory(values.nbytes, "a contiguous copy of S", "use float32, or fewer objects")
    # A DataFrame's values lie column by column, and a symmetric matrix is its own transpose.
    stored = values.T if values.flags.f_contiguous else values
    if _core.relations.is_symmetric(as_keys(stored), part_of(job, 0, 0)):
        table.values, table.symmetric = stored, True
    elif values.dtype.kind == "f" and np.isnan(values.min()):
        _fill(table, directed, judged)
    if table.levels and not table.has_gaps:
        table.values = table.levels.narrowed(table.values)
    if table.distances and directed is None:
        table.refuse_triangle_of_zeros()
    if directed is not None and not directed:
        table.require_symmetry("directed=False")
    if symmetric_for and not table.symmetric:
        table.require_symmetry(symmetric_for)
    return table


def _fill(table: Relation, directed: bool | None, judged: bool) -> None:
    values = table.values
    require_memory(3 * values.nbytes, "filling the empty cells of S", "use fewer objects")
    empty = np.isnan(values)
    if empty.all():
        raise ValueError("every cell of S is empty; give at least one value")
    table.values = np.where(empty, table.no_link() if directed else values.T, values)
    if table.distances or not directed:
        own = _own_cell(table, judged)
        np.fill_diagonal(table.values, np.where(empty.diagonal(), own, values.diagonal()))
    table.has_gaps = bool(np.isnan(table.values.min()))
    table.symmetric = not (table.values < table.values.T).any()
    if table.levels and (word := table.levels.word_lost_in_reading(values)) and not directed:
        why = f"may have been {word!r}; read the file with keep_default_na=False"
        table.refuse(np.isnan(table.values), why)
    if directed is None:
        np.fill_diagonal(empty, False)
        if doubt := _doubt_about_mirroring(table, empty, judged):
            table.values = values
            table.refuse(empty, doubt)


def _own_cell(table: Relation, judged: bool) -> Any:
    """What an empty cell of the diagonal stands for."""
    if table.distances:
        return 0
    if table.levels:
        return len(table.levels) - 1
    least, greatest = np.nanmin(table.values), np.nanmax(table.values)
    return greatest if judged or least < -4 * rounding_noise(least.dtype) else max(greatest, 1)


def _doubt_about_mirroring(table: Relation, empty: Array, judged: bool) -> str | None:
    """Why the cells that are `empty` off the diagonal may not equal their mirrors, if so."""
    if not empty.any():
        return None
    if not (judged or table.even_out()):
        return (
            "S is not symmetric, so the mirror cell cannot stand in for it; fill it in, or pass "
            "directed=True if an empty cell is no link"
        )
    above, below = np.triu(~empty, 1), np.tril(~empty, -1)
    if above.any() and below.any() and not (above & below.T).any():
        return (
            "no pair is given both ways, and those given lie on both sides of the diagonal; pass "
            "directed=True if an empty cell is no link, or directed=False if it equals its mirror"
        )
    return None


def refuse_beside_measure(**options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise TypeError(f"{name}= describes a table of scores; with measure=, leave it out")
