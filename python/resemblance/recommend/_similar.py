"""The items or users whose ratings are most alike."""

import functools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from .. import measures
from .._inputs import Array, Integer, Sparse, one_of, plain, whole_number, with_values
from .._machine import require_memory
from ..engine import nearest, pairwise
from ._ids import chosen, is_one, listed, positions
from ._ratings import Ratings
from ._scale import RatingScale
from ._sparse import entries_of

_CELLS_AT_ONCE = 1 << 21


@functools.cache
def usual_measure() -> Any:
    """How alike two items are, from the rated one to the candidate."""
    return measures.vector_asm(common=0.5, x_only=0.475, y_only=0.025)


def opinions_of(rated: Sparse, scale: RatingScale, weights: Array | None = None) -> Sparse:
    """Each column as two, for its likes and its dislikes, so that only agreement is shared."""
    grades, disliked = scale.grades(rated.data), scale.dislikes(rated.data)
    # The lowest level is as firm an opinion as the highest.
    np.subtract(1 + 1 / len(scale.levels), grades, out=grades, where=disliked)
    if weights is not None:
        grades *= weights[rated.indices]
    parts = grades, 2 * rated.indices + disliked, rated.indptr
    return csr_array(parts, shape=(rated.shape[0], 2 * rated.shape[1]))


def as_taken(measure: Any, graded: Sparse) -> Any:
    """Rows as the measure takes them: as grades or else as sets, sparse or else dense."""
    # A row with a value other than 0 and 1 shows whether the measure is one of sets.
    lowest = np.argmin(graded.data) if graded.nnz else -1
    probe = [max(np.searchsorted(graded.indptr, lowest, side="right") - 1, 0)]
    for rows in (graded, with_values(graded, np.ones(graded.nnz))):
        if _takes(measure, rows[probe]):
            return rows
        if _takes(measure, rows[probe].toarray()):
            what = f"{measure!r} fills in the unrated cells, and so"
            require_memory(24 * np.prod(rows.shape), what, "use a measure that keeps zeros")
            return rows.toarray()
    return graded


def _takes(measure: Any, row: Any) -> bool:
    try:
        pairwise(row, measure=measure)
    except ValueError:
        return False
    return True


class Search(NamedTuple):
    """The options of `similar_items`. Without a measure, likes and dislikes are compared."""

    measure: Any
    n: Integer
    direction: str
    threads: Integer | None
    progress: bool


def most_similar(
    ratings: Ratings, name: str, wanted: Any, among: Any, search: Search
) -> pd.DataFrame:
    """The table of `similar_items` if `name` is "item", and else that of `similar_users`."""
    measure, n, direction, threads, progress = search
    rated, ids, scale = ratings._by_user, ratings.users, ratings._scale
    if name == "item":
        rated, ids = rated.T.tocsr(), ratings.items
    n, asked = whole_number(n, "n"), listed(wanted, ids, name)
    own = positions(asked, ids, name)
    if (own < 0).any():
        raise KeyError(f"{name} {plain(asked[np.argmin(own)])!r} has no ratings")
    if measure is None:
        measure, rows = usual_measure(), opinions_of(rated, scale)
    else:
        rows = as_taken(measure, with_values(rated, scale.grades(rated.data)))
    if one_of(direction, "direction", ["from", "to"]) == "to":
        measure = measure.reversed()
    allowed = np.arange(len(ids)) if among is None else np.flatnonzero(chosen(among, ids, "items"))
    others, scores = np.empty((len(own), 0), np.int64), np.empty((len(own), 0))
    if len(own) and len(allowed):
        base = rows if among is None else rows[allowed]
        found = nearest(
            rows[own], base, measure=measure, k=n + 1, threads=threads, progress=progress
        )
        others, scores = allowed[found.indices], found.scores
    ranks = np.cumsum(is_other := others != own[:, None], axis=1)
    kept = is_other & (ranks <= n)
    counts = np.diff(rated.indptr)[others[kept]]
    table = {} if is_one(wanted, ids) else {"query": asked.repeat(kept.sum(axis=1))}
    table |= {name: ids[others[kept]], "rank": ranks[kept], "score": scores[kept], "count": counts}
    table["mean"] = np.add.reduceat(rated.data, rated.indptr[:-1])[others[kept]] / counts
    table["shared"] = _shared(rated, own, others)[kept]
    return pd.DataFrame(table, copy=False)


def _shared(rated: Sparse, own: Array, others: Array) -> Array:
    """How many columns each row of `own` shares with each of its `others`. No row is empty."""
    shared, width = np.empty(others.shape, np.int64), rated.shape[1]
    cells = np.cumsum(np.diff(rated.indptr)[others].sum(axis=1) + width / 16) // _CELLS_AT_ONCE
    for part in np.split(np.arange(len(own)), np.flatnonzero(np.diff(cells)) + 1):
        marks, offsets = np.zeros(len(part) * width, bool), np.arange(len(part)) * width
        at, starts = entries_of(rated, own[part])
        marks[offsets.repeat(np.diff(starts)) + rated.indices[at]] = True
        at, starts = entries_of(rated, others[part].ravel())
        marked = marks[offsets.repeat(others.shape[1]).repeat(np.diff(starts)) + rated.indices[at]]
        shared[part] = np.add.reduceat(marked, starts[:-1], dtype=int).reshape(shared[part].shape)
    return shared
