"""Similarity of residuals over co-rated entries, and the neighbours that it gives."""

import functools
from typing import Any, NamedTuple

import numpy as np

from .. import _core, measures
from .._caching import cached_property
from .._core import Csr
from .._inputs import Array, Sparse, compressed
from .._jobs import Job, part_of
from .._storage import stored
from ..engine import Index, pairwise
from ..engine.formula import Node
from ._model import steps

_LEAST_SIMILARITY = 1e-12
# Similarities in all: computed when fitting, kept when first needed, and held for one step.
_AT_FIT, _KEPT, _BLOCK = 1 << 24, 1 << 27, 1 << 23
# What an entry costs when a row meets the whole base, in entries of the members of a list.
_SCATTER_COST = 2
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


@functools.lru_cache(maxsize=4)
def corated(shrinkage: float) -> Any:
    """The cosine over the n shared entries, times (n - 1) / (n - 1 + shrinkage)."""
    others = Node("maximum", measures.n_features.expression - 1, 0)
    score = measures.cosine.expression * others / (others + shrinkage)
    shrunk = measures.Measure("shrunk_cosine", score, "correlation", {}, None)
    return shrunk.skip_missing(min_shared=0, missing_values=0)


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
    """The similarities among the rows of a base, computed in blocks if too many to keep."""

    def __init__(self, base: Sparse, shrinkage: float, job: Job) -> None:
        self._base, self._shrinkage = base, shrinkage
        self._square: Array | None = None
        if base.shape[0] ** 2 <= _AT_FIT:
            self._square = pairwise(base, measure=corated(shrinkage), threads=job.threads or None)

    def _to_state(self) -> dict[str, Any]:
        square = self._square if self._base.shape[0] ** 2 <= _AT_FIT else None
        return {"base": self._base, "shrinkage": self._shrinkage, "square": square}

    @classmethod
    def _from_state(cls, *, base: Sparse, shrinkage: float, square: Array | None) -> "Similarities":
        own = cls.__new__(cls)
        own._base, own._shrinkage, own._square = base, shrinkage, square
        return own

    @cached_property
    def _index(self) -> Index:
        return Index(self._base, measure=corated(self._shrinkage), threads=1)

    def to(self, rows: Sparse, job: Job) -> Array:
        """The similarity of each of `rows` to each row of the base."""
        return self._index.pairwise(rows, threads=job.threads or None)

    @property
    def could_keep_all(self) -> bool:
        """Whether the similarities are not yet kept, and the memory for them is modest."""
        return self._square is None and self._base.shape[0] ** 2 <= _KEPT

    def keep_all(self, job: Job) -> None:
        size = self._base.shape[0]
        square = np.empty((size, size), np.float32)
        for part, step in steps(size, _BLOCK // size, job):
            square[part] = self.to(self._base[part], step)
        self._square = square
        self.drop_index()

    def drop_index(self) -> None:
        """Free the index, which is built again when next needed."""
        vars(self).pop("_index", None)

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
        distinct, starts = np.unique(rows), self._base.indptr
        entries = (starts[distinct + 1] - starts[distinct]).sum(dtype=np.float64)
        row_length, column_length = self._usual_lengths
        by_rows = entries * column_length + len(distinct) * self._base.shape[0]
        return bool(members * row_length < _SCATTER_COST * by_rows)

    @cached_property
    def _usual_lengths(self) -> tuple[float, float]:
        """The mean length of an entry's row, and of its column."""
        base = self._base
        rows, columns = (
            np.square(lengths, dtype=np.float64).sum() / base.nnz
            for lengths in (np.diff(base.indptr), np.bincount(base.indices))
        )
        return rows, columns

    @cached_property
    def _compressed(self) -> Csr:
        return compressed(self._base)

    def _pick_by_lists(
        self, rows: Array, ratings: Csr, lists: Array, k: int, job: Job
    ) -> Neighbors:
        return Neighbors(
            *_core.recommend.pick_corated(
                self._compressed, self._shrinkage, ratings, rows, lists, k, _LEAST_SIMILARITY, job
            )
        )

    def _pick_by_rows(self, rows: Array, ratings: Csr, lists: Array, k: int, job: Job) -> Neighbors:
        entries, similarities = (
            np.empty((len(rows), k), np.int32),
            np.empty((len(rows), k), np.float32),
        )
        needed, starts = np.unique(rows, return_index=True)
        starts = np.append(starts, len(rows))
        for part, step in steps(len(needed), _BLOCK // self._base.shape[0], job):
            block = self.to(self._base[needed[part]], step)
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
