"""The paper's soft ratings, and its guesses at unrated items from the groups that they are in."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from .._inputs import Array, Sparse, is_blank, with_values
from .._jobs import ALL_THREADS, Job
from .._machine import require_memory
from .._storage import stored
from ..belief import Frame, fuse
from ._ids import listed, positions
from ._prediction import CELLS_AT_ONCE
from ._ratings import Ratings
from ._reading import by_item
from ._top_n import steps

EPSILON = 1e-3


def soft_ratings(count: int, trust: float, dispersion: float, overlaps: bool) -> Array:
    """Row l is the DSmP of a rating on level l, with each overlap split between its two levels."""
    frame = Frame(range(count), [(i, i + 1) for i in range(count - 1)] if overlaps else None)
    table = np.zeros((count, count))
    for level in range(count):
        beside = [other for other in (level - 1, level + 1) if 0 <= other < count]
        spread = trust * dispersion
        shared = spread / 3 if overlaps and beside else 0.0
        masses = [
            (frame[level], trust - spread),
            (frame[level, *beside], spread - shared),
            (frame.all, 1 - trust),
            *((frame[level] & other, shared / len(beside)) for other in beside if shared),
        ]
        totals = dict.fromkeys((proposition for proposition, _ in masses), 0.0)
        for proposition, mass in masses:
            totals[proposition] += mass
        probability = frame.mass(totals).dsmp(epsilon=EPSILON)
        table[level] = [probability[other] for other in range(count)]
        for low in range(count - 1) if overlaps else ():
            table[level, low : low + 2] -= probability[frame[low] & (low + 1)] / 2
    return table


def memberships(groups: Any, ratings: Ratings) -> list[Sparse]:
    """For each concept, an items x groups matrix of ones."""
    if groups is None:
        return []
    concepts = groups if isinstance(groups, list | tuple) else [groups]
    return [_membership(concept, ratings) for concept in concepts]


def _membership(concept: Any, ratings: Ratings) -> Sparse:
    items = ratings.items
    keys, cells = by_item(concept, "groups", ratings._names.item)
    codes = positions(listed(keys, items, "groups"), items, "the items of groups")
    if len(codes) and (codes < 0).all():
        raise ValueError("groups names none of the rated items; its keys must be their ids")
    numbers: dict[Any, int] = {}
    pairs = {
        (code, numbers.setdefault(name, len(numbers)))
        for code, value in zip(codes.tolist(), cells, strict=True)
        for name in _names(value)
        if code >= 0
    }
    rows, columns = np.array(sorted(pairs), np.int32).reshape(-1, 2).T
    ones = np.ones(len(pairs), np.int32)
    return coo_array((ones, (rows, columns)), shape=(len(items), len(numbers))).tocsr()


def _names(groups: Any) -> list[Any]:
    """An item's groups. One text may hold several between bars, as GroupLens writes them."""
    if isinstance(groups, str):
        groups = groups.split("|")
    elif not isinstance(groups, Iterable):
        groups = [groups]
    names = [name.strip().casefold() if isinstance(name, str) else name for name in groups]
    return [name for name in names if not is_blank(name)]


@stored("recommend.FillIn")
class FillIn:
    """What a user would say of an item, going by the groups that the two share.

    Whoever rated an item is interested in all its groups, so each of them holds the same
    preference: the fusion of all the item's ratings. A guess therefore depends only on the item
    and on how many groups are shared in each concept.
    """

    def __init__(
        self, raters: Sparse, soft: Array, concepts: list[Sparse], rule: str, job: Job
    ) -> None:
        """`raters`, items x users, holds the positions of the levels."""
        self.concepts, self.rule, self.levels = concepts, rule, len(soft)
        self.tables: list[Array] = []
        if not concepts:
            return
        preferences = self._preferences(raters, soft, job)
        for concept in concepts:
            # Row c of an item's table is its preference fused c times.
            sizes = np.diff(concept.indptr)
            require_memory(
                24.0 * len(sizes) * (int(sizes.max()) + 1) * self.levels,
                f"filling in from up to {sizes.max():,} groups an item",
                "keep fewer groups",
            )
            table = np.zeros((len(sizes), sizes.max() + 1, self.levels))
            for count in range(1, table.shape[1]):
                copies = np.repeat(preferences[sizes >= count, None], count, axis=1)
                table[sizes >= count, count] = self._fuse(copies, None, job)
            self.tables.append(table)

    def _fuse(self, sources: Array, present: Array | None, job: Job) -> Array:
        return fuse(
            sources, rule=self.rule, reliability=present, threads=job.threads or None
        ).probabilities

    def _preferences(self, raters: Sparse, soft: Array, job: Job) -> Array:
        counts = np.diff(raters.indptr)
        preferences = np.empty((len(counts), self.levels))
        # Items with about as many ratings are padded to one length.
        sizes = np.ceil(np.log2(counts)).astype(int)
        for size in np.unique(sizes):
            alike = np.flatnonzero(sizes == size)
            slots = np.arange(counts[alike].max())
            at_once = CELLS_AT_ONCE // (len(slots) * self.levels)
            for part, _ in steps(len(alike), at_once, Job(job.threads)):
                items = alike[part, None]
                present = slots < counts[items]
                levels = raters.data[raters.indptr[items] + slots * present]
                preferences[alike[part]] = self._fuse(soft[levels], present, job)
        return preferences

    def shared(self, rated: Sparse) -> Array:
        """For each concept, how many groups each user shares with each item."""
        pattern = with_values(rated, np.ones(rated.nnz, np.int32))
        most = max((table.shape[1] for table in self.tables), default=0)
        counts = np.empty((len(self.concepts), *rated.shape), np.min_scalar_type(most))
        for concept, out in zip(self.concepts, counts, strict=True):
            interests = pattern @ concept
            for part, _ in steps(len(out), CELLS_AT_ONCE // max(concept.shape), ALL_THREADS):
                out[part] = (concept @ interests[part].sign().toarray().T).T
        return counts

    def guesses(self, items: Array, shared: Array, job: Job) -> tuple[Array, Array, Array]:
        """The distinct guesses, which of them say anything, and each pair's guess among them.

        `shared` is (concepts, pairs). A guess that says nothing is flat.
        """
        cases, first = _distinct(items, shared)
        counts = shared[:, first]
        sources = np.zeros((len(first), len(self.tables), self.levels))
        for i, table in enumerate(self.tables):
            sources[:, i] = table[items[first], counts[i]]
        return self._fuse(sources, counts.T > 0, job), counts.sum(axis=0) > 0, cases


def _distinct(items: Array, shared: Array) -> tuple[Array, Array]:
    """A number for each distinct item with its counts, and a pair that has each number."""
    cases = items
    for counts in shared:
        cases, _ = pd.factorize(cases * (int(counts.max(initial=0)) + 1) + counts)
    if not len(shared):
        cases = np.zeros_like(items)
    example = np.empty(cases.max(initial=-1) + 1, np.int64)
    example[cases] = np.arange(len(cases))
    return cases, example
