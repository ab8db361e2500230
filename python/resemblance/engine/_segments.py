"""An index's rows as segments, each packed on its own, and several searched as one table."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from .._core import engine as compiled
from .._inputs import Array
from .._jobs import Job
from ._operands import ExtremeValues
from ._setup import Setup, remember
from ._stacking import conformed, stacked
from .rows import MOST_ROWS_OR_FEATURES, Rows

_MOST_BASES = 6
# Packing mapped rows takes about as long as this many scans of them.
SCANS_IN_PLACE = 8


class Segment:
    """Rows that never change, and the bases that were packed from them.

    Attributes
    ----------
    first, positions
        The rows stand at `positions`, which ascend, or without those from `first` on.
    wanted : array of bool, or None
        Which rows count, if not all do. `size` is their number.
    bases : dict
        By packing. None marks one for which the rows are too extreme.
    scans : int
        How many single queries are still to be answered from the rows in place.
    """

    __slots__ = ("bases", "first", "positions", "rows", "scans", "size", "wanted")

    def __init__(self, rows: Rows, first: int = 0, positions: Array | None = None) -> None:
        self.rows, self.first, self.positions = rows, first, positions
        self.wanted: Array | None = None
        self.size, self.scans = rows.count, 0
        self.bases: dict[Hashable, compiled.DoubleBase | None] = {}

    def keeping(self, flags: Array) -> Segment:
        """The same rows and bases, of which only the flagged count, if they did before."""
        wanted = flags if self.wanted is None else flags & self.wanted
        if (size := int(np.count_nonzero(wanted))) == self.size:
            return self
        kept = Segment(self.rows, self.first, self.positions)
        kept.wanted, kept.size, kept.bases, kept.scans = wanted, size, self.bases, self.scans
        return kept

    def own(self, flags: Array) -> Array:
        """Each row's flag, from a flag for each position."""
        if self.positions is None:
            return flags[self.first : self.first + self.rows.count]
        return flags.take(self.positions)

    def chosen(self) -> tuple[Array | None, Array]:
        """The numbers of the rows that count, unless all do; and their positions."""
        rows = None if self.wanted is None else self.wanted.nonzero()[0]
        if self.positions is not None:
            return rows, self.positions if rows is None else self.positions[rows]
        return rows, ((np.arange(self.size) if rows is None else rows) + self.first).astype("i4")

    def packed(self, setup: Setup, x: Rows, y: Rows, job: Job) -> compiled.DoubleBase:
        """The base for queries `x`, in a table whose features are those of `y`."""
        key: Any = setup.packing, y.width, y.labels
        bases = self.bases
        if (base := bases.get(key)) is not None and base.fits_kernels:
            return base
        if base is None and key in bases:
            raise ExtremeValues
        # Until packing has paid, mapped rows stay shared and the rows of a filter are only read.
        in_place = self.scans > 0 and x.count == 1 and setup.packing[0] != "sparse"
        base = bases.pop((key, "in place"), None)
        if not (in_place and base is not None and base.fits_kernels):
            try:
                operands = setup.y.operands(conformed(self.rows, y), job)
            except ExtremeValues:
                remember(bases, key, None, _MOST_BASES)
                raise
            most_queries = 1 if in_place else MOST_ROWS_OR_FEATURES
            base = setup.pack(setup.compiled, operands, self.rows.count, most_queries, job)
        self.scans -= in_place
        remember(bases, (key, "in place") if in_place else key, base, _MOST_BASES)
        return base


def merged(segments: Sequence[Segment], like: Rows) -> Segment:
    """One segment of the rows that count."""
    if len(segments) == 1 and segments[0].wanted is None:
        return segments[0]
    parts, first, last = [segment.rows for segment in segments], segments[0].first, segments[-1]
    is_whole = all(segment.positions is None and segment.wanted is None for segment in segments)
    if is_whole and last.first + last.size - first == sum(part.count for part in parts):
        return Segment(stacked(parts, [None] * len(parts), like), first)
    chosen, positions = zip(*(segment.chosen() for segment in segments), strict=True)
    return Segment(stacked(parts, chosen, like), 0, np.concatenate(positions))


class Joined:
    """Segments that feed one sink. The rows of `own` are the queries of a search without any."""

    def __init__(self, segments: Sequence[Segment], own: Segment | None = None) -> None:
        self.segments, self.own = segments, own
        self.size = sum(segment.size for segment in segments)
        self.queries = 0  # How many it has been asked.
        self._has_masks = any(segment.wanted is not None for segment in segments)
        self._last: tuple[Any, Any] = None, None

    def gathered(self, like: Rows) -> Joined:
        """The same rows with no masks, so that no others are scored."""
        if not self._has_masks:
            return self
        segment = merged(self.segments, like)
        segment.scans = 1
        return Joined([segment], self.own)

    def packed(self, setup: Setup, x: Rows, y: Rows, job: Job) -> compiled.DoubleBase:
        members = [*self.segments, self.own] if self.own else self.segments
        bases = [segment.packed(setup, x, y, job) for segment in members]
        made_of, table = self._last
        if made_of != (setup.compiled, bases):
            parts = [
                compiled.Part(base, segment.first, segment.positions, segment.wanted)
                for base, segment in zip(bases, members, strict=True)
            ]
            own = parts.pop() if self.own else None
            table = setup.pack(setup.compiled, parts, own, y.count)
            self._last = (setup.compiled, bases), table
        return table
