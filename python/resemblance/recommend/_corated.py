"""Similarity of residuals over co-rated entries, and the neighbours that it gives."""

import functools
from typing import Any, NamedTuple

import numpy as np

from .. import _core, measures
from .._caching import cached_property
from .._core import Csr
from .._inputs import Array, Sparse
from .._jobs import Job, part_of
from .._storage import stored
from ..engine import pairwise
from ._top_n import steps

_LEAST_SIMILARITY = 1e-12
# Similarities in all: computed when fitting, kept when first needed, and held for one step.
_AT_FIT, _KEPT, _BLOCK = 1 << 24, 1 << 27, 1 << 23
# What an entry costs when a row meets the whole base, in entries of the members of a list.
_SCATTER_COST = 0.5
_SAMPLED_ITEMS, _SAMPLED_USERS = 256, 4096
# The usual signal is that of film ratings.
USUAL_SIGNAL, _LEAST_SIGNAL = 0.008, 1e-4


class Neighbors(NamedTuple):
    """For each query, best first: entries of the ratings and similarities, then -1 and 0."""

    entries: Array
    similarities: Array


def pick(
    similarity: Array, ratings: Csr, rows: Array, lists: Array, *, own: Array, k: int, job: Job
) -> Neighbors:
    """The k best columns of `similarity[rows]` that `ratings[lists]` has, but for `own`."""
    return Neighbors(
        *_core.recommend.pick(similarity, ratings, rows, lists, own, k, _LEAST_SIMILARITY, job)
    )


def estimate_signal(by_item: Sparse, threads: int | None) -> float:
    """The mean squared true correlation of two items' residuals, among the best-known items.

    It is the mean product of the four residuals that two users give two items, to which noise
    adds nothing.
    """
    block = by_item[_busiest(np.diff(by_item.indptr), _SAMPLED_ITEMS)]
    raters = np.bincount(block.indices, minlength=block.shape[1])
    sample = block[:, _busiest(raters, _SAMPLED_USERS)].toarray().astype(np.float64)
    if not sample.any():
        return USUAL_SIGNAL
    sample /= abs(sample).max()
    variance = np.square(sample).sum() / np.count_nonzero(sample)
    products = _sum_over_fours(sample, threads) / variance**2
    count = _sum_over_fours((sample != 0).astype(np.float64), threads)
    # Each set of four is counted four times. Few of them leave the estimate near the usual one.
    prior = 4 / USUAL_SIGNAL**2
    signal = (products + prior * USUAL_SIGNAL) / (count + prior)
    return max(float(signal), _LEAST_SIGNAL)


@functools.cache
def _squared_dot() -> Any:
    # Of the kinds, only a distance has no upper bound.
    return measures.from_sums(lambda x, y: (x @ y) ** 2, kind="distance")


def _sum_over_fours(table: Array, threads: int | None) -> float:
    """The summed products of the four cells at which two rows cross two columns."""
    of_row_pairs = pairwise(table, measure=_squared_dot(), threads=threads)
    np.fill_diagonal(of_row_pairs, 0)
    # The square of a dot product also pairs each column with itself.
    squares = np.square(table)
    one_column = np.square(squares.sum(axis=0)).sum() - np.einsum("ij,ij", squares, squares)
    return float(of_row_pairs.sum() - one_column)


def _busiest(counts: Array, most: int) -> Array:
    return np.sort(np.argsort(-counts, kind="stable")[:most])


@stored("recommend.Similarities")
class Similarities:
    """The similarities among the rows of a base, computed when asked for if too many to keep.

    That of two rows is the cosine over their n shared entries, times (n - 1) / (n - 1 + shrinkage).
    """

    def __init__(self, base: Csr, transposed: Csr, shrinkage: float, job: Job) -> None:
        self._base, self._transposed, self._shrinkage = base, transposed, shrinkage
        self._square: Array | None = None
        self.keep_all(job, _AT_FIT)

    def _to_state(self) -> dict[str, Any]:
        return {
            "base": self._base,
            "transposed": self._transposed,
            "shrinkage": self._shrinkage,
            "square": self._square if self._size**2 <= _AT_FIT else None,
        }

    @classmethod
    def _from_state(
        cls, *, base: Csr, transposed: Csr, shrinkage: float, square: Array | None
    ) -> "Similarities":
        own = cls.__new__(cls)
        own._base, own._transposed, own._shrinkage = base, transposed, shrinkage
        own._square = square
        return own

    @property
    def _size(self) -> int:
        return self._transposed.columns

    def to(self, rows: Csr, chosen: Array, job: Job) -> Array:
        """The similarity of each of `rows[chosen]` to each row of the base."""
        return _core.recommend.corated_similarities(
            rows, chosen, self._transposed, self._shrinkage, job
        )

    def keep_all(self, job: Job, most: int = _KEPT) -> None:
        """Compute all the similarities once, unless they are more than `most`."""
        if self._square is None and self._size**2 <= most:
            self._square = self.to(self._base, np.arange(self._size), job)

    def pick(self, rows: Array, ratings: Csr, lists: Array, k: int, job: Job) -> Neighbors:
        """The k rows most like each of `rows`, among those in the matching list of `ratings`."""
        if (square := self._square) is not None:
            return pick(square, ratings, rows, lists, own=rows, k=k, job=job)
        found = Neighbors(
            np.full((len(rows), k), -1, np.int32), np.zeros((len(rows), k), np.float32)
        )
        known = np.flatnonzero((rows >= 0) & (lists >= 0))
        rows, lists = rows[known], lists[known]
        by_lists = self._is_cheaper_by_lists(rows, ratings, lists)
        choose = self._pick_by_lists if by_lists else self._pick_by_rows
        order = np.argsort(lists if by_lists else rows)
        at = known[order]
        found.entries[at], found.similarities[at] = choose(
            rows[order], ratings, lists[order], k, job
        )
        return found

    def _is_cheaper_by_lists(self, rows: Array, ratings: Csr, lists: Array) -> bool:
        """Whether to compare with the members of each list, not each row with the whole base."""
        distinct, counts = np.unique(lists, return_counts=True)
        lengths = ratings.starts[distinct + 1] - ratings.starts[distinct]
        members = (np.ceil(counts / _core.recommend.COMPARED_ROWS) * lengths).sum()
        distinct, starts = np.unique(rows), self._base.starts
        entries = (starts[distinct + 1] - starts[distinct]).sum(dtype=np.float64)
        row_length, column_length = self._usual_lengths
        by_rows = entries * column_length + len(distinct) * self._size
        return bool(members * row_length < _SCATTER_COST * by_rows)

    @cached_property
    def _usual_lengths(self) -> list[float]:
        """The mean length of an entry's row, and of its column."""
        lengths = (np.diff(side.starts) for side in (self._base, self._transposed))
        return [np.square(n, dtype=np.float64).sum() / n.sum() for n in lengths]

    def _pick_by_lists(
        self, rows: Array, ratings: Csr, lists: Array, k: int, job: Job
    ) -> Neighbors:
        return Neighbors(
            *_core.recommend.pick_corated(
                self._base, self._shrinkage, ratings, rows, lists, k, _LEAST_SIMILARITY, job
            )
        )

    def _pick_by_rows(self, rows: Array, ratings: Csr, lists: Array, k: int, job: Job) -> Neighbors:
        entries, similarities = (
            np.empty((len(rows), k), np.int32),
            np.empty((len(rows), k), np.float32),
        )
        needed, starts = np.unique(rows, return_index=True)
        starts = np.append(starts, len(rows))
        for part, step in steps(len(needed), _BLOCK // self._size, job):
            block = self.to(self._base, needed[part], step)
            queries = slice(starts[part.start], starts[part.stop])
            own = rows[queries]
            entries[queries], similarities[queries] = pick(
                block,
                ratings,
                np.searchsorted(needed[part], own),
                lists[queries],
                own=own,
                k=k,
                job=part_of(step, 1, 1),
            )
        return Neighbors(entries, similarities)
