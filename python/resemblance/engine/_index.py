"""Rows prepared once for many searches."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from numpy.typing import DTypeLike

from .._inputs import Array, Integer, Real
from .._jobs import quiet_job
from .._machine import require_memory
from . import _search
from ._bare import BareMeasure
from ._results import Neighbors, Pairs
from .rows import Rows

if TYPE_CHECKING:
    import pandas as pd


class Index:
    """The rows `Y`, checked and packed once, for exact searches by `measure`.

    Its methods take the queries `X`, which may be a single row, and otherwise match the functions
    of the same name. Without `X`, the rows are searched against themselves.

    Parameters
    ----------
    Y : rows
        As in `pairwise`. They are copied, so later changes to `Y` do not reach the index.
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
        rows = Rows(Y, "Y", measure)
        remedy = "index a part of the rows at a time, or pass float32, Bits or sparse rows"
        require_memory(2 * rows.entries.nbytes, f"an Index of {rows.name}", remedy)
        rows.data = rows.data.copy()
        self.measure, self._dtype, self._rows = measure, dtype, rows
        self._bases: _search.Bases = {}
        self._run(_search.packed, None, None, threads, False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_bases": {}}

    def __len__(self) -> int:
        return self._rows.count

    def __repr__(self) -> str:
        rows, name = self._rows, getattr(self.measure, "name", "a measure")
        features = "tokens" if rows.n_features is None else f"{rows.n_features} features"
        return f"<Index: {rows.count} rows of {features} ({rows.layout}), by {name}>"

    def _run(
        self, action: Any, X: object, dtype: Any, threads: Any, progress: bool, *options: Any
    ) -> Any:
        y, measure = self._rows, self.measure
        x = y if X is None else Rows(X, "X", measure, y.queries)
        dtype = self._dtype if dtype is None else dtype
        job = quiet_job(threads)
        return _search.run(action, measure, x, y, self._bases, dtype, job, progress, *options)

    def nearest(
        self,
        X: object = None,
        *,
        k: Integer = 10,
        dtype: DTypeLike | None = None,
        threads: Integer | None = None,
        progress: bool = False,
    ) -> Neighbors:
        """The `k` best rows of the index for each query."""
        return self._run(_search.nearest, X, dtype, threads, progress, k)

    def pairs(
        self,
        X: object = None,
        *,
        threshold: Real,
        dtype: DTypeLike | None = None,
        threads: Integer | None = None,
        progress: bool = False,
    ) -> Pairs:
        """Every pair of a query and a row of the index that scores `threshold` or better."""
        return self._run(_search.pairs, X, dtype, threads, progress, threshold, self.measure)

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
        """The score of each query with each row of the index."""
        if out is not None:
            dtype = _search.type_of_scores(out, self._dtype if dtype is None else dtype)
        action = _search.condensed if condensed else _search.pairwise
        return self._run(action, X, dtype, threads, progress, out)
