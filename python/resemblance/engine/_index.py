"""Rows prepared once for many searches."""

from typing import Any

from .._jobs import quiet_job, running
from .._machine import TooLargeError, require_memory
from ._bare import BareMeasure
from ._bits import Bits
from ._results import Neighbors, Pairs
from ._search import Search
from ._setup import set_up
from .rows import Rows


class Index:
    """The rows `Y`, checked and packed once, for exact searches by `measure`.

    The index keeps a copy of the rows, so later changes to `Y` do not reach it. Its methods take
    the queries `X`, which may be a single row, and otherwise match the functions of the same
    name. Without `X`, the rows are searched against themselves. `dtype` is their default.
    """

    def __init__(
        self, Y: Any, *, measure: BareMeasure, dtype: Any = None, threads: int | None = None
    ) -> None:
        rows = Rows(Y, "Y")
        self.measure, self._dtype = measure, dtype
        setup = set_up(measure, rows, rows, dtype)
        entries = rows.data.data if rows.layout == "sparse" else rows.data
        remedy = "index a part of the rows at a time, or pass float32, Bits or sparse rows"
        require_memory(3 * entries.nbytes, "an Index of Y", remedy)
        try:
            rows.data = rows.data.copy()
            self._search = Search(rows, measure)
            self._search.prepare(setup, None, quiet_job(threads))
        except MemoryError:
            raise TooLargeError(f"an Index of Y does not fit in memory; {remedy}") from None

    def __getstate__(self) -> dict[str, Any]:
        rows = self._search.y
        given = Bits(rows.data, n_features=rows.width) if rows.layout == "bits" else rows.data
        labels = rows.index, rows.columns
        return {"rows": given, "labels": labels, "measure": self.measure, "dtype": self._dtype}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Stored rows may be damaged, so they are checked as new ones are.
        rows = Rows(state["rows"], "Y")
        rows.index, rows.columns = state["labels"]
        self.measure, self._dtype = state["measure"], state["dtype"]
        self._search = Search(rows, self.measure)

    def __len__(self) -> int:
        return self._search.y.count

    def __repr__(self) -> str:
        rows, name = self._search.y, getattr(self.measure, "name", "a measure")
        return f"<Index: {rows.count} rows of {rows.width} features ({rows.layout}), by {name}>"

    def _queries(self, X: Any) -> Rows | None:
        return None if X is None else Rows(X, "X", vector=self._search.y.width > 1)

    def _type(self, dtype: Any) -> Any:
        return self._dtype if dtype is None else dtype

    def nearest(
        self,
        X: Any = None,
        *,
        k: int = 10,
        dtype: Any = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> Neighbors:
        """The `k` best rows of the index for each query."""
        with running("nearest", threads, progress) as job:
            return self._search.nearest(self._queries(X), k, self._type(dtype), job)

    def pairs(
        self,
        X: Any = None,
        *,
        threshold: float,
        dtype: Any = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> Pairs:
        """Every pair of a query and a row of the index that scores `threshold` or better."""
        with running("pairs", threads, progress) as job:
            return self._search.pairs(self._queries(X), threshold, self._type(dtype), job)

    def pairwise(
        self,
        X: Any = None,
        *,
        dtype: Any = None,
        out: Any = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> Any:
        """The score of each query with each row of the index."""
        with running("pairwise", threads, progress) as job:
            return self._search.pairwise(self._queries(X), self._type(dtype), out, job)
