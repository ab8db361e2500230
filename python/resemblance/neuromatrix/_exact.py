"""Decompositions without loss, and the proof that they have the fewest vectors."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from .. import _core
from .._inputs import Array
from .._jobs import part_of
from .._machine import TooLargeError
from ._problem import MISSING, Fit, Problem
from ._search import MOST_VECTORS, Search

# Past these sizes no proof is attempted.
_MOST_CELLS = 300
_MOST_MAXIMAL_VECTORS = 10_000
# The set cover gives up after this many steps, which take about a nanosecond each.
_COVER_WORK = 10**9
# Fewer vectors are sought only while an ordinary effort pays for this many sweeps.
_FEWEST_SWEEPS = 100


def obstacle(problem: Problem) -> str | None:
    """Why no vectors reproduce the table, if that is so."""
    steps, cell = problem.steps, problem.table.cell
    for i, j in np.argwhere(steps != steps.T)[:1]:
        return f"{cell(i, j)} and {cell(j, i)}, but V ∘ Vᵀ is always symmetric"
    for i, j in np.argwhere((steps > steps.diagonal()[:, None]) & (steps != MISSING))[:1]:
        return f"{cell(i, j)} and {cell(i, i)}, but in V ∘ Vᵀ each object is closest to itself"
    return None


def exact(search: Search) -> tuple[Fit, bool]:
    """Vectors that leave no loss, and whether fewer are proven impossible."""
    search, problem = replace(search, overshoot=False), search.problem
    vectors = _core.neuromatrix.cover(problem.steps, len(problem.levels), MOST_VECTORS, search.job)
    if len(vectors) > MOST_VECTORS:
        raise TooLargeError(
            f"no exact decomposition of S with at most {MOST_VECTORS:,} vectors was found; "
            "give k a number, or explained="
        )
    fit = _needed(search, vectors if len(vectors) else np.zeros_like(problem.steps[:1]))
    least = _cells_apart(problem.steps, fit.vectors)
    if len(fit.vectors) > least and not problem.table.has_gaps:
        least = max(least, _antichain_bound(problem.steps))
    if len(fit.vectors) > least:
        fit, least = _least_cover(search, fit, least)
    fit = _shrunk(search, fit, least)
    return fit, len(fit.vectors) <= least


def _needed(search: Search, vectors: Array) -> Fit:
    """Exact vectors in order, without those that add nothing."""
    return search.problem.ranked(vectors, search.job, overshoot=False).cut(0)


def _shrunk(search: Search, fit: Fit, least: int) -> Fit:
    """Drops the least important vectors for as long as the search makes up for them."""
    step = math.ceil(len(fit.vectors) / 8)
    while step and len(fit.vectors) > least:
        k = max(len(fit.vectors) - step, least)
        if search.effort * search.affordable_sweeps(k) < _FEWEST_SWEEPS:
            break
        fewer = search.fit(k, fit.vectors[:k])
        if fewer.losses[-1] == 0:
            fit = _needed(search, fewer.vectors)
        else:
            step //= 2
    return fit


def _cells_apart(steps: Array, vectors: Array) -> int:
    """A lower bound: the size of a set of cells of which no vector can reproduce two."""
    wanted = np.where(steps == MISSING, 0, steps)
    chosen = np.empty((3, len(vectors)), dtype=np.intp)
    count = 0
    for vector in vectors[::-1]:
        # The highest cells of a vector are the most particular to it.
        top = np.argsort(~vector, kind="stable")[:24]
        fitted = np.minimum(vector[top, None], vector[top])
        reproduced = np.triu((fitted == wanted[np.ix_(top, top)]) & (fitted > 0))
        i, j = top[np.argwhere(reproduced).T]
        x, y, level = chosen[:, :count, None]
        room = np.minimum(
            np.minimum(steps[x, i], steps[x, j]), np.minimum(steps[y, i], steps[y, j])
        )
        apart = np.flatnonzero((room < np.minimum(level, wanted[i, j])).all(axis=0))
        if len(apart):
            # A cell that few objects can join conflicts with the most others.
            i, j = i[apart], j[apart]
            company = (np.minimum(steps[i], steps[j]) >= wanted[i, j][:, None]).sum(axis=1)
            best = company.argmin()
            chosen[:, count] = i[best], j[best], wanted[i[best], j[best]]
            count += 1
    return max(count, 1)


def _antichain_bound(steps: Array) -> int:
    """A lower bound, by Sperner's theorem.

    Take objects that have equally many neighbours at some level, but not the same ones. None is in
    all the vectors that another is in, and k vectors allow at most C(k, k/2) such objects.
    """
    most = 0
    for level in np.unique(steps.diagonal()):
        neighbors = steps >= level
        rows = zip(
            neighbors.sum(axis=1).tolist(), map(bytes, np.packbits(neighbors, axis=1)), strict=True
        )
        most = max(most, *Counter(size for size, _ in set(rows)).values())
    return next(k for k in range(most + 1) if math.comb(k, k // 2) >= most)


def _least_cover(search: Search, fit: Fit, least: int) -> tuple[Fit, int]:
    """`fit` and its bound `least`, as improved by a set cover of the cells by maximal vectors."""
    steps = search.problem.steps
    i, j = np.nonzero(np.triu((steps > 0) & (steps != MISSING)))
    if len(i) > _MOST_CELLS or (vectors := _maximal_vectors(steps)) is None:
        return fit, least
    cover = _core.neuromatrix.least_set_cover(
        holds=np.minimum(vectors[:, i], vectors[:, j]) == steps[i, j],
        known=len(fit.vectors),
        least=least,
        work=int(search.effort * _COVER_WORK),
        job=part_of(search.job, 0, 0),
    )
    return _needed(search, vectors[cover.sets]) if cover.sets else fit, cover.least


def _maximal_vectors(steps: Array) -> Array | None:
    """All vectors that overshoot nowhere and cannot be raised, unless there are too many.

    They are the maximal cliques of a graph whose node (i, t) says that entry i is at least t.
    """
    nodes = [(i, t) for i, row in enumerate(steps) for t in np.unique(row) if 0 < t < MISSING]
    objects, levels = np.array(nodes).T
    adjacent = np.minimum(levels[:, None], levels) <= steps[np.ix_(objects, objects)]
    np.fill_diagonal(adjacent, False)
    rows = np.packbits(adjacent, axis=1, bitorder="little")
    neighbors = [int.from_bytes(row.tobytes(), "little") for row in rows]
    search = _maximal_cliques(neighbors, [], (1 << len(nodes)) - 1, 0)
    cliques = list(islice(search, _MOST_MAXIMAL_VECTORS + 1))
    if len(cliques) > _MOST_MAXIMAL_VECTORS:
        return None
    vectors = np.zeros((len(cliques), len(steps)), dtype=np.uint8)
    owners, members = (
        np.repeat(range(len(cliques)), [len(c) for c in cliques]),
        np.concatenate(cliques),
    )
    np.maximum.at(vectors, (owners, objects[members]), levels[members].astype(np.uint8))
    return vectors


def _maximal_cliques(
    neighbors: list[int], clique: list[int], open_: int, closed: int
) -> Iterator[list[int]]:
    """Bron-Kerbosch with a pivot, on sets of nodes kept as bits."""
    if not open_ | closed:
        yield clique
        return
    pivot = max(_members(open_ | closed), key=lambda node: (open_ & neighbors[node]).bit_count())
    for node in _members(open_ & ~neighbors[pivot]):
        near = neighbors[node]
        yield from _maximal_cliques(neighbors, [*clique, node], open_ & near, closed & near)
        open_, closed = open_ ^ 1 << node, closed | 1 << node


def _members(nodes: int) -> Iterator[int]:
    while nodes:
        node = nodes.bit_length() - 1
        yield node
        nodes ^= 1 << node
