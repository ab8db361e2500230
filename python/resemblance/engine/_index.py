"""Rows prepared for many searches, to which rows can be added and from which removed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import DTypeLike

from .._core.formula import OutOfRange
from .._inputs import Array, InputValueError, Integer, Real, whole_number
from .._inputs.positions import chosen_rows
from .._inputs.tokens import Keys
from .._jobs import quiet_job
from .._locking import growing
from .._storage import checked_array, require, stored
from . import _search
from ._bare import BareMeasure
from ._results import Neighbors, Pairs
from ._segments import SCANS_IN_PLACE, Joined, Segment
from ._snapshot import Snapshot, copied
from ._stacking import conformed
from .rows import MOST_ROWS_OR_FEATURES, Rows

if TYPE_CHECKING:
    import pandas as pd


@stored("engine.Index")
class Index:
    """The rows `Y`, checked and packed, for exact searches by `measure`.

    Its searches take the queries `X`, which may be a single row, and otherwise match the functions
    of the same name. Without `X`, the rows are searched against themselves.

    A row keeps its position for life. A search sees the index as it was before or after a change
    by another thread, never between.

    Parameters
    ----------
    Y : rows
        As in `pairwise`, or `[]` to start empty. They are copied, so later changes to `Y` do not
        reach the index.
    measure : Measure
    dtype : float32 or float64, optional
        The default of the methods.
    threads : int, optional
        For packing the rows.

    Examples
    --------
    >>> import resemblance as rs
    >>> index = rs.Index([{"a", "b"}, {"c"}], measure=rs.measures.jaccard)
    >>> index.nearest({"c", "d"}, k=1).scores.tolist()
    [[0.5]]
    """

    def __init__(
        self,
        Y: object,
        *,
        measure: BareMeasure,
        dtype: DTypeLike | None = None,
        threads: Integer | None = None,
    ) -> None:
        rows = copied(Rows(Y, "Y", measure))
        segment = Segment(rows)
        # The columns that a measure picks may come with the first rows that are added.
        if rows.count or rows.width or not getattr(measure, "_column_steps", None):
            job = quiet_job(threads)
            _search.run(_search.packed, measure, rows, rows, segment, dtype, job, False)
        self._start(measure, dtype, Snapshot.of(segment, rows.index, rows.count))

    def _start(self, measure: BareMeasure, dtype: Any, snapshot: Snapshot) -> None:
        self.measure, self._dtype, self._snapshot = measure, dtype, snapshot

    def _to_state(self) -> dict[str, Any]:
        y, _, own = self._snapshot.as_one()
        keys = y.keys
        return {
            "measure": self.measure,
            "dtype": None if self._dtype is None else np.dtype(self._dtype),
            "values": (conformed(own.rows, y) if own else y).values,
            "columns": y.columns,
            "keys": keys and (list(keys.names), keys.are_labels, keys.n_features),
            "labels": y.index,
            "count": y.count,
            "positions": own.chosen()[1] if own and own.size < y.count else None,
        }

    @classmethod
    def _from_state(
        cls,
        *,
        measure: BareMeasure,
        values: Any,
        dtype: Any = None,
        columns: Any = None,
        keys: Any = None,
        labels: Any = None,
        count: int | None = None,
        positions: Array | None = None,
    ) -> Self:
        """Nothing is copied or packed here, so that a mapped index opens at once."""
        require(isinstance(measure, BareMeasure), "it has no measure")
        known = keys and Keys(list(keys[0]), are_labels=keys[1], n_features=keys[2])
        rows = Rows.restored(values, columns, known, measure)
        count = rows.count if count is None else whole_number(count, "count", least=rows.count)
        require(count <= MOST_ROWS_OR_FEATURES, "it has too many positions")
        require(labels is None or len(labels) == count, "it has not one label a position")
        if rows.count in range(1, count):
            positions = checked_array(positions, "positions", np.int32, (rows.count,), below=count)
            require((positions[1:] > positions[:-1]).all(), "its positions are out of order")
        segment = Segment(rows, 0, positions if rows.count < count else None)
        segment.scans = 0 if rows.entries.flags.writeable else SCANS_IN_PLACE
        index = cls.__new__(cls)
        index._start(measure, dtype, Snapshot.of(segment, labels, count))
        return index

    def __len__(self) -> int:
        return self._snapshot.size

    def __repr__(self) -> str:
        like, name = self._snapshot.like, getattr(self.measure, "name", "a measure")
        features = "tokens" if like.n_features is None else f"{like.n_features} features"
        return f"<Index: {len(self)} rows of {features} ({like.layout}), by {name}>"

    @property
    def labels(self) -> pd.Index | None:
        """The label of every position ever given, or None if no row came with one."""
        snapshot = self._snapshot
        return (snapshot.target or snapshot.settle())[0].index

    def add(self, rows: object, *, threads: Integer | None = None) -> range:
        """Append a copy of `rows`, in a time that does not grow with the index.

        If any is refused, the index stays as it was.

        Parameters
        ----------
        rows : rows
            Or a single row. They are matched with the index as queries are, and new tokens join it.
            They take its layout and type, unless those would lose a value: then the index widens.
        threads : int, optional

        Returns
        -------
        range
            The positions that the rows have taken.

        Examples
        --------
        >>> import resemblance as rs
        >>> index = rs.Index([{"a", "b"}], measure=rs.measures.jaccard)
        >>> index.add([{"c"}, {"c", "d"}])
        range(1, 3)
        >>> index.nearest({"d"}, k=1).indices.tolist()
        [[2]]
        """
        job = quiet_job(threads)
        # Only changes wait for one another. A search takes whichever snapshot is current.
        with growing():
            before = self._snapshot
            self._snapshot = after = before.adding(rows, self.measure, self._dtype, job)
        return range(before.like.count, after.like.count)

    def remove(self, positions: object) -> None:
        """Take rows out. The others keep their positions, and no position is given again.

        Parameters
        ----------
        positions : int, sequence of int, or mask
            A mask has a place for every position ever given. Rows that are gone are ignored.

        Examples
        --------
        >>> import resemblance as rs
        >>> index = rs.Index([[0, 0], [1, 0], [5, 0]], measure=rs.measures.euclidean)
        >>> index.remove([0])
        >>> len(index), index.nearest([0, 0]).indices.tolist()
        (2, [[1, 2]])
        """
        with growing():
            flags = chosen_rows(positions, "positions", self._snapshot.like.count, self.labels)
            self._snapshot = self._snapshot.without(flags)

    def _run(
        self,
        action: Any,
        X: object,
        among: object,
        dtype: Any,
        threads: Any,
        progress: bool,
        *options: Any,
    ) -> Any:
        snapshot, measure = self._snapshot, self.measure
        if X is None:
            y, held, own = snapshot.as_one()
            x = y
        else:
            y, held = snapshot.target or snapshot.settle()
            x, own = Rows(X, "X", measure, y.queries), None
            if type(held) is Joined and among is None:
                held = snapshot.serving(x.count, held)
        if among is not None:
            held = snapshot.among(chosen_rows(among, "among", y.count, y.index), x.count, own)
        dtype, job = self._dtype if dtype is None else dtype, quiet_job(threads)
        try:
            return _search.run(action, measure, x, y, held, dtype, job, progress, *options)
        except InputValueError as error:
            # Masked rows are scored too, and it may be one of those that broke the formula.
            if not (isinstance(error.__context__, OutOfRange) and isinstance(held, Joined)):
                raise
            held = held.gathered(snapshot.like)
        x = y if X is None else Rows(X, "X", measure, y.queries)
        return _search.run(action, measure, x, y, held, dtype, job, progress, *options)

    def nearest(
        self,
        X: object = None,
        *,
        k: Integer = 10,
        threshold: Real | None = None,
        among: object = None,
        dtype: DTypeLike | None = None,
        threads: Integer | None = None,
        progress: bool = False,
    ) -> Neighbors:
        """The `k` best rows of the index for each query.

        Parameters
        ----------
        X : rows, optional
            Without it, the result has a row for each position, and those of removed rows are empty.
        k, threshold, dtype, threads, progress
            As in `resemblance.nearest`.
        among : mask or positions, optional
            The rows that may be found. A mask has a place for every position ever given.

        Returns
        -------
        Neighbors

        Examples
        --------
        >>> import resemblance as rs
        >>> index = rs.Index([[0, 0], [1, 0], [5, 0]], measure=rs.measures.euclidean)
        >>> index.nearest([0, 0], k=2, among=[1, 2], threshold=3).indices.tolist()
        [[1, -1]]
        """
        return self._run(_search.nearest, X, among, dtype, threads, progress, k, threshold)

    def pairs(
        self,
        X: object = None,
        *,
        threshold: Real,
        among: object = None,
        dtype: DTypeLike | None = None,
        threads: Integer | None = None,
        progress: bool = False,
    ) -> Pairs:
        """Every pair of a query and a row of the index that scores `threshold` or better.

        Parameters
        ----------
        X, threshold, dtype, threads, progress
            As in `resemblance.pairs`.
        among : mask or positions, optional
            The rows that may be a pair's column. Without `X`, every row is still a query.

        Returns
        -------
        Pairs

        Examples
        --------
        >>> import resemblance as rs
        >>> index = rs.Index([[0, 0], [1, 0], [5, 0]], measure=rs.measures.euclidean)
        >>> index.pairs([0, 0], threshold=9, among=[False, True, True]).columns.tolist()
        [1, 2]
        """
        return self._run(_search.pairs, X, among, dtype, threads, progress, threshold, self.measure)

    def pairwise(
        self,
        X: object = None,
        *,
        condensed: bool = False,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        threads: Integer | None = None,
        progress: bool = False,
    ) -> Array | pd.DataFrame:
        """The score of each query with every position ever given. Removed rows score NaN."""
        if out is not None:
            dtype = _search.type_of_scores(out, self._dtype if dtype is None else dtype)
        action = _search.condensed if condensed else _search.pairwise
        return self._run(action, X, None, dtype, threads, progress, out)
