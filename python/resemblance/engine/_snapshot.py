"""What an index holds at one moment. A change makes a new snapshot, which shares the segments.

An add only checks its rows and lists them as a segment. The next search merges the newest segments
until each is much larger than all after it, so that there are few and a row is seldom packed again.
An index that then answers many queries unchanged becomes one segment.
A removed row is masked until its segment is merged, or has lost enough rows to be worth rewriting.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

from .._inputs import Array, with_values
from .._jobs import Job
from .._machine import TooLargeError, require_memory
from . import _search
from ._segments import Joined, Segment, merged
from ._stacking import able_to_hold, conformed, holding
from .rows import MOST_ROWS_OR_FEATURES, Rows, aligned

if TYPE_CHECKING:
    from ._bare import BareMeasure

# The table as a search sees it: its features, labels and number of positions; and its rows.
Target: TypeAlias = tuple[Rows, Segment | Joined]

_SIZE_RATIO = 8
_MOST_SEGMENTS = 1024
# Merging this many rows takes about as long as a query spends on further segments.
_ROWS_MERGED_PER_QUERY = 16
# Copying out, checking and packing a row takes about as long as scoring it this many times.
_COST_OF_GATHERING = 12
# A filter's rows are not copied unless the index has this many times as many.
_LEAST_NARROWING = 4


def copied(rows: Rows) -> Rows:
    """Rows that later changes to the caller's data do not reach."""
    remedy = "index a part of the rows at a time, or pass float32, Bits or sparse rows"
    require_memory(2 * rows.entries.nbytes, f"an Index of {rows.name}", remedy)
    rows = Rows(rows, rows.name)
    if rows.layout == "sparse":
        rows.data = matrix = with_values(rows.data, rows.entries.copy())
        matrix.indices, matrix.indptr = matrix.indices.copy(), matrix.indptr.copy()
    else:
        rows.data = rows.data.copy()
    return rows


def _labels_of(pieces: tuple[Any, ...]) -> Any:
    if len(pieces) < 2:
        return pieces[0] if pieces else None
    import pandas as pd

    first, *rest = (pd.RangeIndex(piece) if type(piece) is range else piece for piece in pieces)
    return first.append(rest)


class Snapshot:
    """Merging replaces its attributes by equivalent ones; nothing else in it ever changes.

    Attributes
    ----------
    like : Rows
        The features, layout and type of all segments. Its `count` is that of the positions ever
        given, but it holds no rows.
    labels : tuple
        The labels of all positions, in pieces; or nothing.
    size : int
        The number of rows that are left.
    target : Target or None
        What searches use, once the segments are merged.
    """

    __slots__ = ("_filter", "labels", "like", "segments", "size", "target")

    def __init__(
        self, like: Rows, segments: tuple[Segment, ...], labels: tuple[Any, ...], size: int
    ) -> None:
        self.like, self.segments, self.labels, self.size = like, segments, labels, size
        self.target: Target | None = None
        self._filter: tuple[bytes, Joined] | None = None

    @classmethod
    def of(cls, segment: Segment, labels: Any, positions: int) -> Snapshot:
        like = holding(segment.rows, segment.rows.data[:0].copy())
        like.count = positions
        segments = (segment,) if segment.size else ()
        return cls(like, segments, () if labels is None else (labels,), segment.size)

    def adding(self, given: object, measure: BareMeasure, dtype: Any, job: Job) -> Snapshot:
        before = self.like if self.like.count or self.like.width else Rows([], "Y")
        rows, first = Rows(given, "rows", measure, before.queries), before.count
        if not rows.count:
            return self
        if first + rows.count > MOST_ROWS_OR_FEATURES:
            raise TooLargeError(
                f"an Index has at most {MOST_ROWS_OR_FEATURES:,} positions, those of removed rows "
                "included; build a new one"
            )
        rows, like = aligned(rows, before, measure)
        like = Rows(able_to_hold(like, rows), before.name)
        like.count = first + rows.count
        if like.columns is None and like.keys is None:
            like.columns = like.column_names = rows.columns
        rows = copied(conformed(rows, like))
        rows.labels, labels = like.labels, self._labels_with(rows)
        _search.run(_search.check, measure, rows, rows, None, dtype, job, False)

        segments = self.segments
        if like.layout != before.layout or like.data.dtype != before.data.dtype:
            segments = tuple(self._converted(segment, like) for segment in segments)
        grown = Snapshot(like, (*segments, Segment(rows, first)), labels, self.size + rows.count)
        if len(segments) >= _MOST_SEGMENTS:
            grown.settle()
        if like.keys and like.keys is before.keys:
            # Earlier snapshots share the keys. To them, the new ones are features that no row has.
            known = len(like.keys.names)
            like.keys.extend([name for at, name in rows.column_names.items() if at >= known])
            rows.column_names = like.column_names
        return grown

    def _labels_with(self, rows: Rows) -> tuple[Any, ...]:
        """Beside rows with labels, the label of a row without one is its position."""
        labels, first = self.labels, self.like.count
        if rows.index is not None:
            return (*(labels or [range(first)]), rows.index) if first else (rows.index,)
        if not (labels and first):
            return ()
        if type(last := labels[-1]) is not range and last.dtype.kind in "iuf":
            import pandas as pd

            if not last.equals(pd.RangeIndex(first - len(last), first)):
                raise ValueError(
                    "rows has no labels, and its positions would pass for the numbers that label "
                    "the rows of the index; pass a table with an index, or Bits with labels="
                )
        return (*labels, range(first, first + rows.count))

    @staticmethod
    def _converted(segment: Segment, like: Rows) -> Segment:
        converted = Segment(conformed(segment.rows, like), segment.first, segment.positions)
        return converted if segment.wanted is None else converted.keeping(segment.wanted)

    def without(self, flags: Array) -> Snapshot:
        segments = self._keeping(~flags)
        return Snapshot(self.like, segments, self.labels, sum(s.size for s in segments))

    def _keeping(self, flags: Array) -> tuple[Segment, ...]:
        if self.target is None:
            self.settle()
        kept = (segment.keeping(segment.own(flags)) for segment in self.segments)
        return tuple(segment for segment in kept if segment.size)

    def settle(self, *, as_one: bool = False) -> Target:
        segments, start, later = self.segments, len(self.segments), 0
        for at in reversed(range(len(segments))):
            if as_one or segments[at].size < _SIZE_RATIO * later:
                start = at
            later += segments[at].size
        settled = [
            merged([s], self.like) if _SIZE_RATIO * (s.rows.count - s.size) > s.size else s
            for s in segments[:start]
        ]
        settled += [merged(segments[start:], self.like)] if segments[start:] else []
        y = Rows(self.like, self.like.name)
        y.index = _labels_of(self.labels)
        table: Segment | Joined = Joined(settled)
        if len(settled) == 1 and (only := settled[0]).size == y.count:
            y.data, table = conformed(only.rows, y).data, only
        elif len(settled) == 1 and only.wanted is None:
            table = Joined(settled, own=only)
        self.segments, self.labels = tuple(settled), () if y.index is None else (y.index,)
        self.target = y, table
        return y, table

    def as_one(self) -> tuple[Rows, Segment | Joined, Segment | None]:
        """The target with all rows in one segment, as a search among themselves needs; and that."""
        y, table = self.target or self.settle(as_one=True)
        if isinstance(table, Joined) and table.segments and not table.own:
            y, table = self.settle(as_one=True)
        return y, table, table.own if isinstance(table, Joined) else table

    def serving(self, queries: int, table: Joined) -> Segment | Joined:
        """`table`, or its rows as one segment once that has cost less than searching several."""
        table.queries += queries
        if len(table.segments) > 1 and table.queries * _ROWS_MERGED_PER_QUERY > self.size:
            return self.settle(as_one=True)[1]
        return table

    def among(self, flags: Array, queries: int, own: Segment | None) -> Joined:
        """The flagged rows. They are copied out if that is sooner done than scoring the others."""
        if own:
            kept = Joined(self._keeping(flags), own)
            return Joined([own], own) if kept.size == own.size else kept.gathered(self.like)
        # A filter is often used many times, so the last is kept.
        key, last = flags.tobytes(), self._filter
        kept = last[1] if last and last[0] == key else Joined(self._keeping(flags))
        kept.queries += queries
        if kept.size * (_LEAST_NARROWING + _COST_OF_GATHERING / max(kept.queries, 1)) < self.size:
            kept = kept.gathered(self.like)
        self._filter = key, kept
        return kept
