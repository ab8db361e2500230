"""The transitive closure, whole or from some objects."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._core.relations import TNorm
from .._inputs import (
    Array,
    Integer,
    Labels,
    Sparse,
    from_arrow,
    labelled,
    number_in,
    plain,
    whole_number,
    with_values,
)
from .._jobs import Job, running
from .._machine import require_memory
from ._hints import gives_matrix
from ._keys import ordered_keys, reversed_order
from ._links import Graph, is_links, read_graph
from ._products import MIN, checked_for, keys_for, named_tnorm
from ._sparse import best_paths, checked_links
from .cells import Levels
from .square import NO_CHAIN, Relation, read_relation

if TYPE_CHECKING:
    import pandas as pd

# The paths from one object of a dense table cost about as much as this many rows of its closure.
_ROWS_PER_SOURCE = 64


@gives_matrix
def closure(
    S: Any,
    *,
    sources: Iterable[Any] | None = None,
    tnorm: str = "min",
    kind: str | None = None,
    directed: bool | None = None,
    levels: Iterable[Any] | None = None,
    threads: Integer | None = None,
    progress: bool = False,
) -> Array | pd.DataFrame:
    """The least transitive relation that contains `S`: the strength of each pair's best path.

    A symmetric relation under the minimum takes O(n²) time, and all others O(n³). A directed
    relation stays directed. Paths go around a pair that is missing on both sides of the diagonal.
    For distances the closure is min-max: the least, over all paths, of a path's longest step.

    Parameters
    ----------
    S : array_like, table, sparse matrix or Pairs, shape (n, n)
    sources : sequence, optional
        Only these objects' rows: their labels, or their positions if no label is a number. For a
        sparse matrix or `Pairs`, each then takes time and memory that follow the links.
    kind : {"similarity", "distance"}, optional
        By default similarities. `Pairs` know their kind.
    directed
        As in `complete`.
    tnorm, levels, threads, progress
        As in `compose`.

    Returns
    -------
    ndarray or DataFrame, shape (n, n) or (sources, n)
        Dense, with 0 where no path leads, or inf for distances.

    Examples
    --------
    >>> from scipy import sparse
    >>> from resemblance import relations
    >>> trust = sparse.coo_array(([0.9, 0.5], ([0, 1], [1, 2])), shape=(4, 4))
    >>> relations.closure(trust, sources=[0]).tolist()
    [[0.0, 0.9, 0.5, 0.0]]
    """
    with running("closure", threads, progress) as job:
        if not is_links(S):
            kind = "similarity" if kind is None else kind
        elif sources is not None and levels is None:
            return _rows_of_graph(read_graph(S, kind, directed), sources, tnorm, job)
        table = read_relation(S, levels, job, kind=kind, directed=directed)
        norm = _tnorm_for(tnorm, table.levels, table.distances)
        rows = None if sources is None else _positions(sources, table.labels, len(table.values))
        require_memory(
            2 * table.values.nbytes, "the closure", "use float32, or clusters or linkage"
        )
        if table.symmetric and norm == MIN:
            closed = _close_symmetric(table, rows, directed, job)
        else:
            closed = _close_directed(table, rows, norm, job)
    if rows is None:
        return table.as_given(closed)
    return table.source.as_given(closed, _labels_at(table.labels, rows), table.labels)


def _tnorm_for(name: str, levels: Levels | None, distances: bool) -> TNorm:
    norm = named_tnorm(name, levels)
    if distances and norm != MIN:
        raise ValueError(
            f"tnorm is {name!r}, but distances have only the min-max closure; use tnorm='min'"
        )
    return norm


def _positions(sources: Any, labels: Any, count: int) -> Array:
    if isinstance(sources, str) or not isinstance(sources, Iterable):
        raise TypeError(f"sources must list objects, such as [{plain(sources)!r}]")
    known = Labels(() if labels is None else labels)
    # A whole number is a position only where it could not be a label.
    by_position = cache(lambda: all(number_in(label) is None for label in known.labels))
    positions = []
    for i, source in enumerate(from_arrow(sources)):
        if isinstance(source, bool | np.bool_):
            raise TypeError(f"sources[{i}] is {source}; for a mask, pass np.flatnonzero(mask)")
        found = known.matches(source)
        if labels is None or (not found and isinstance(source, int | np.integer) and by_position()):
            found = [whole_number(source, f"sources[{i}]", least=0)]
        if len(found) != 1:
            fault = "several objects have" if found else "no object has"
            raise KeyError(f"sources[{i}] is {plain(source)!r}, but {fault} that label in S")
        if found[0] >= count:
            raise ValueError(f"sources[{i}] is {plain(source)}, but S has only {count} objects")
        positions.append(found[0])
    return np.array(positions, np.int64)


def _labels_at(labels: Any, rows: Array) -> Any:
    return None if labels is None else labels[rows]


def _rows_of_graph(graph: Graph, sources: Any, tnorm: str, job: Job) -> Any:
    norm = _tnorm_for(tnorm, None, graph.distances)
    s = checked_links(graph.matrix, "S", None, norm, job)
    rows = _positions(sources, graph.labels, s.shape[0])
    if graph.distances:
        closeness = np.negative(s.data, dtype=None if s.dtype.kind == "f" else np.float64)
        closed = best_paths(with_values(s, closeness), -np.inf, norm, rows, job)
        np.negative(closed, out=closed)
        # An object that has no link to itself is at distance 0 from itself.
        loops = with_values(s, np.ones(len(s.data), bool)).diagonal()[rows]
        closed[np.flatnonzero(~loops), rows[~loops]] = 0
    else:
        closed = best_paths(s, 0, norm, rows, job)
    return labelled(closed, _labels_at(graph.labels, rows), graph.labels)


def _close_symmetric(table: Relation, rows: Array | None, directed: bool | None, job: Job) -> Array:
    (keys,), restore = ordered_keys([table.with_gaps_cut()], narrow=False)
    closed = restore(_core.relations.close_symmetric(keys, table.distances, job))
    if table.has_gaps:
        apart = np.isnan(table.values) & (closed == table.farthest)
        if directed is None:
            table.refuse(apart, f"{NO_CHAIN}, or pass directed=False if that is no link")
        closed[apart] = table.no_link()
    return closed if rows is None else closed[rows]


def _close_directed(table: Relation, rows: Array | None, norm: TNorm, job: Job) -> Array:
    values = np.where(np.isnan(table.values), 0, table.values) if table.has_gaps else table.values
    values = reversed_order(values) if table.distances else values
    values, negative = checked_for(values, "S", table.axes, norm, job)
    if rows is not None and len(rows) * _ROWS_PER_SOURCE < len(values):
        closed = best_paths(_every_cell(values), values.min(), norm, rows, job)
    else:
        (keys,), restore = keys_for([values], norm, job)
        closed = _core.relations.close_directed(keys, norm, negative, job)
        closed = restore(closed)
        if table.symmetric:
            # A path and its reverse are multiplied in different orders.
            closed = np.maximum(closed, closed.T)
        closed = closed if rows is None else closed[rows]
    closed = closed.astype(values.dtype, copy=False)
    return reversed_order(closed) if table.distances else closed


def _every_cell(values: Array) -> Sparse:
    """CSR rows in which zeros are stored too."""
    from scipy import sparse

    n = len(values)
    require_memory(24 * values.size, "the links of S", "pass it as a sparse matrix")
    cells = values.ravel().astype(np.float32) if values.dtype == np.float16 else values.ravel()
    starts = np.arange(n + 1, dtype=np.int32 if values.size < 2**31 else np.int64) * n
    return sparse.csr_array((cells, np.tile(np.arange(n, dtype=np.int32), n), starts), (n, n))
