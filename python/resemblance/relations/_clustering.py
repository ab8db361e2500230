"""Clusters of a symmetric relation, and the correction that breaks thin bridges between them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _core
from .._inputs import Array, Integer, Real, labelled, plain, real_number, rounding_noise
from .._jobs import Job, running
from .._machine import require_memory
from .._storage import stored
from ..engine import BareMeasure
from ._hierarchy import chain_linkage, clusters_of, drops, linkage_of, merge_order, top_of_scale
from ._hints import gives_column, gives_matrix
from ._keys import extent, ordered_keys
from ._links import Edges, is_links, read_edges, refuse_level_past_threshold
from ._rows import clusters_of_rows, linkage_of_rows
from .square import NO_CHAIN, Relation, read_relation, refuse_beside_measure

if TYPE_CHECKING:
    import pandas as pd

_ASKER = "clustering"


@stored("relations.NeighborCounts")
class NeighborCounts(NamedTuple):
    """For each pair, how many other objects are at least as similar as the pair is.

    Attributes
    ----------
    either : ndarray or DataFrame
        To at least one of the two: Batyrshin's |V|.
    both : ndarray or DataFrame
        To both: his |W|.
    """

    either: Array | pd.DataFrame
    both: Array | pd.DataFrame


@gives_column
def clusters(
    S: Any,
    *,
    level: Real | str,
    measure: BareMeasure | None = None,
    kind: str | None = None,
    directed: bool | None = None,
    levels: Iterable[Any] | None = None,
    threads: Integer | None = None,
    progress: bool = False,
) -> Array | pd.Series:
    """The classes of the min-transitive closure of `S`, cut at `level`.

    Two objects share a cluster if a chain of similarities of at least `level` joins them, or one of
    distances of at most `level`. A link that misses `level` only by rounding reaches it.

    Parameters
    ----------
    S : array_like, table, sparse matrix or Pairs, shape (n, n)
        Symmetric, or one triangle. A pair that is missing on both sides of the diagonal joins
        nothing. Sparse matrices and `Pairs` take time and memory that follow their links. With
        `measure`, it holds rows, as in `resemblance.pairwise`.
    level : number or str
        The weakest similarity, or the greatest distance, that joins; one of any `levels`.
    measure : Measure, optional
        A symmetric one, by which to score the rows of `S`. No matrix and no pairs are held.
    kind : {"similarity", "distance"}, optional
        By default similarities, but a table whose diagonal lies under its other cells is refused.
        `Pairs` know their kind.
    directed : bool, optional
        As in `complete`. False suits a table of links that are each given once.
    levels, threads, progress
        As in `compose`.

    Returns
    -------
    ndarray or Series, shape (n,)
        Cluster numbers from 0, in order of first appearance.

    Examples
    --------
    >>> from resemblance import relations
    >>> relations.clusters([[0, 1, 4], [1, 0, 3], [4, 3, 0]], kind="distance", level=1)
    array([0, 0, 1])
    >>> from resemblance.measures import jaccard
    >>> relations.clusters([{"a", "b"}, {"c"}, {"a"}], measure=jaccard, level=0.5)
    array([0, 1, 0])
    """
    with running("clusters", threads, progress) as job:
        if measure is None:
            return _clusters_of_scores(S, level, kind, directed, levels, job)
        refuse_beside_measure(kind=kind, directed=directed, levels=levels)
        return clusters_of_rows(S, measure, level, job)


def _clusters_of_scores(
    S: Any, level: Any, kind: str | None, directed: bool | None, levels: Any, job: Job
) -> Any:
    if levels is None and is_links(S):
        edges = read_edges(S, kind, directed, _ASKER)
        refuse_level_past_threshold(S, level)
        return clusters_of(edges, level, job)
    table = _read_symmetric(S, kind, directed, levels, job)
    order, links = _chain(table, job)
    if table.levels:
        if (position := table.levels.position(level)) is None:
            raise ValueError(f"level is {plain(level)!r}, but the levels are {table.levels}")
        level = position
    kind = "distance" if table.distances else "similarity"
    return clusters_of(
        Edges(order[:-1], order[1:], links, len(order), table.labels, kind), level, job
    )


def linkage(
    S: Any,
    *,
    measure: BareMeasure | None = None,
    kind: str | None = None,
    directed: bool | None = None,
    levels: Iterable[Any] | None = None,
    threads: Integer | None = None,
    progress: bool = False,
) -> Array:
    """The whole hierarchy of `clusters`, as SciPy's single-linkage matrix.

    Distances are their own heights, and words for them count steps up from the first of `levels`.
    For similarities, heights are ``1 - S`` for values in [0, 1], steps down from the top of
    `levels` if those are given, and otherwise ``S.max() - S``. Groups that no link of a sparse
    matrix or of `Pairs` joins merge last: at a similarity of 0, or at a height of inf for
    distances and where some score is negative.

    Parameters
    ----------
    S : array_like, table, sparse matrix or Pairs, shape (n, n)
        Symmetric. Objects are numbered in the order of its rows. With `measure`, it holds rows,
        and `S.max()` stands for the best score of two different rows.
    measure, kind, directed
        As in `clusters`.
    levels, threads, progress
        As in `compose`.

    Returns
    -------
    ndarray, shape (n - 1, 4)
        For `scipy.cluster.hierarchy.dendrogram`, `fcluster` and the like.

    Examples
    --------
    >>> from scipy import sparse
    >>> from resemblance import relations
    >>> links = sparse.coo_array(([0.75, 0.5], ([0, 1], [1, 2])), shape=(3, 3))
    >>> relations.linkage(links).tolist()
    [[0.0, 1.0, 0.25, 2.0], [2.0, 3.0, 0.5, 3.0]]
    """
    with running("linkage", threads, progress) as job:
        if measure is None:
            return _linkage_of_scores(S, kind, directed, levels, job)
        refuse_beside_measure(kind=kind, directed=directed, levels=levels)
        return linkage_of_rows(S, measure, job)


def _linkage_of_scores(
    S: Any, kind: str | None, directed: bool | None, levels: Any, job: Job
) -> Array:
    if levels is None and is_links(S):
        return linkage_of(read_edges(S, kind, directed, _ASKER), job)
    table = _read_symmetric(S, kind, directed, levels, job)
    if len(table.values) < 2:
        return np.empty((0, 4))
    order, links = _chain(table, job)
    if table.has_gaps and (breaks := links == table.farthest).any():
        apart = np.zeros(table.values.shape, dtype=bool)
        apart[0, order[1 + breaks.argmax()]] = True
        table.refuse(apart, NO_CHAIN)
    heights = _distances(table, links) if table.distances else _drops(table, links, job)
    return chain_linkage(order, merge_order(links, table.distances), heights)


def _distances(table: Relation, links: Array) -> Array:
    """The heights of links that are distances."""
    levels = table.levels.values if table.levels else None
    if levels is not None and levels.dtype != object and (levels[1:] > levels[:-1]).all():
        links = levels[links.astype(np.intp)]
    heights = links.astype(np.float64)
    if (greatest := heights.max()) == np.inf:
        table.refuse(table.values == np.inf, "heights must be finite; use clusters, or fill it in")
    if heights.min() < -4 * rounding_noise(links.dtype) * max(greatest, 1):
        table.refuse(table.values == np.nanmin(table.values), "distances cannot be negative")
    return heights.clip(min=0)


def _drops(table: Relation, links: Array, job: Job) -> Array:
    """The heights of links that are similarities."""
    values = table.values
    least, top = (np.nanmin(values), np.nanmax(values)) if table.has_gaps else extent(values, job)
    if not math.isfinite(float(top) - float(least)):
        table.refuse(values == max(least, top, key=abs), "heights must be finite; rescale S")
    return drops(links, len(table.levels) - 1 if table.levels else top_of_scale(least, top))


def neighbor_counts(
    S: Any,
    *,
    kind: str | None = None,
    directed: bool | None = None,
    levels: Iterable[Any] | None = None,
    threads: Integer | None = None,
    progress: bool = False,
) -> NeighborCounts:
    """The sizes of each pair's sets of neighbours, V and W (Batyrshin, section 12.4).

    Parameters
    ----------
    S : array_like or table, shape (n, n)
        Symmetric.
    kind, directed
        As in `clusters`.
    levels, threads, progress
        As in `compose`.

    Returns
    -------
    NeighborCounts
        Two n x n tables with 0 on the diagonal.
    """
    with running("neighbors", threads, progress) as job:
        table = _read_symmetric(S, kind, directed, levels, job).refuse_gaps()
        counts = _core.relations.count_neighbors(_ranks(table)[1], job)
    return NeighborCounts(*(labelled(count, *table.axes) for count in counts))


@gives_matrix
def correct(
    S: Any,
    *,
    support: Real = 0.5,
    kind: str | None = None,
    directed: bool | None = None,
    levels: Iterable[Any] | None = None,
    threads: Integer | None = None,
    progress: bool = False,
) -> Array | pd.DataFrame:
    """`S` with its thin bridges weakened, to be given to `clusters`, `linkage` or `closure`.

    A pair keeps its similarity if ``|W| >= support * |V|`` (see `neighbor_counts`). Otherwise it
    drops to the highest level at which it does have that many common neighbours. Only order is
    used, so the clusters depend neither on a monotone rescaling nor on the objects' numbering.
    The scheme is Batyrshin's (eq. 26), and this correction is the library's own.

    Parameters
    ----------
    S : array_like or table, shape (n, n)
        Symmetric.
    support : float
        From 0, which changes nothing, to 1.
    kind, directed
        As in `clusters`.
    levels, threads, progress
        As in `compose`.

    Returns
    -------
    ndarray or DataFrame, shape (n, n)
        No pair is brought closer, and the diagonal is kept.
    """
    support = real_number(support, "support", least=0, most=1)
    with running("correct", threads, progress) as job:
        table = _read_symmetric(S, kind, directed, levels, job).refuse_gaps()
        distinct, ranks = _ranks(table)
        corrected = distinct[_core.relations.correct(ranks, support, job)]
    np.fill_diagonal(corrected, table.values.diagonal())
    return table.as_given(corrected)


def _read_symmetric(
    S: Any, kind: str | None, directed: bool | None, levels: Iterable[Any] | None, job: Job
) -> Relation:
    return read_relation(S, levels, job, kind=kind, directed=directed, symmetric_for=_ASKER)


def _chain(table: Relation, job: Job) -> tuple[Array, Array]:
    """An order in which every cluster is a run, and the link by which each next object joins."""
    (keys,), restore = ordered_keys([table.with_gaps_cut()], narrow=False)
    order, links = _core.relations.chain(keys, table.distances, job)
    return order, restore(links[1:])


def _ranks(table: Relation) -> tuple[Array, Array]:
    """The distinct values from far to close, and each cell's rank, with -1 on the diagonal."""
    values = table.values
    require_memory(32 * values.size, "ranking the cells of S", "use fewer objects")
    upper = np.triu(np.ones(values.shape, dtype=bool))
    distinct, inverse = np.unique(values[upper], return_inverse=True)
    if table.distances:
        distinct, inverse = distinct[::-1], len(distinct) - 1 - inverse
    ranks = np.empty(values.shape, dtype=np.int32)
    ranks[upper] = ranks.T[upper] = inverse
    np.fill_diagonal(ranks, -1)
    return distinct, ranks
