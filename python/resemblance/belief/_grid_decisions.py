"""Choosing among hypotheses in every cell of an array."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._inputs import Array
from .._machine import require_memory
from .._storage import stored
from ._bitsets import flags_of, rows_of
from ._decisions import TIE, criterion, distinct_candidates, expected_losses
from ._venn import Proposition, abridged

if TYPE_CHECKING:
    from ._masses import Masses


class _Scores(dict[Any, Array]):
    """A dict that NumPy reads as an array of shape (..., candidates)."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.stack(list(self.values()), -1, dtype=dtype)


@stored("belief.Decisions")
@dataclass(frozen=True, repr=False, eq=False)
class Decisions:
    """The result of `Masses.decide`. Its arrays have the shape of the cells.

    Attributes
    ----------
    positions : array of int
        Where each cell's best candidate is among `scores`; of several that tie, the first.
    tied : array of bool
        Whether several candidates are best.
    scores : dict of arrays
        Each candidate's probability, belief, plausibility, distance or expected loss. NumPy reads
        it as an array of shape (..., candidates).
    """

    positions: Array
    tied: Array
    scores: dict[Any, Array]

    def _to_state(self) -> dict[str, Any]:
        return {"positions": self.positions, "tied": self.tied, "scores": dict(self.scores)}

    @classmethod
    def _from_state(cls, *, positions: Array, tied: Array, scores: dict[Any, Array]) -> Decisions:
        return cls(positions, tied, _Scores(scores))

    @property
    def best(self) -> Array:
        """The candidates at `positions`."""
        named = list(self.scores)
        plain = set(map(type, named)) in ({str}, {int}) and np.array(named).dtype.kind != "f"
        return (np.array(named) if plain else np.fromiter(named, object))[self.positions, ...]

    def __repr__(self) -> str:
        return f"Decisions(shape={self.tied.shape}, among=[{abridged(map(repr, self.scores))}])"


def decide_cells(masses: Masses, by: str, among: Any, loss: Any) -> Decisions:
    by, frame = criterion(by, among, loss), masses.frame
    if loss is not None:
        candidates, scores = expected_losses(masses, by, loss)
        merits = scores
    else:
        distinct = distinct_candidates(frame, frame.labels if among is None else among)
        candidates = list(distinct.values())
        scores, merits = _scores(masses, by, list(distinct))
    # Rounding sets float32 scores this far apart.
    tie = TIE if masses.dtype == np.float64 else 4e-7
    best = merits.max(axis=0) if loss is None else merits.min(axis=0)
    good = merits >= best - tie * abs(best) if loss is None else merits <= best + tie * abs(best)
    # A plane at a time, since argmax along the first axis would transpose them all.
    narrow = np.min_scalar_type(len(good))
    positions, found, tied = (np.zeros(masses.shape, kind) for kind in (narrow, bool, bool))
    for plane in good:
        tied |= found & plane
        found |= plane
        positions += ~found
    return Decisions(positions.astype(np.intp), tied, _Scores(zip(candidates, scores, strict=True)))


def _scores(masses: Masses, by: str, candidates: list[Proposition]) -> tuple[Array, Array]:
    """A plane of scores for each candidate, and of merits whose greatest is best."""
    frame, sets = masses.frame, [candidate._bits for candidate in candidates]
    if by == "interval":
        return _interval_distances(masses.normalize(), sets)
    if by == "bel":
        weights = [[held != 0 and not held & ~bits for held in masses._sets] for bits in sets]
    elif by == "pl":
        weights = [[held & bits != 0 for held in masses._sets] for bits in sets]
    elif by == "betp":
        masses = masses.normalize()
        sizes = [max(held.bit_count(), 1) for held in masses._sets]
        shared = [[(held & bits).bit_count() for held in masses._sets] for bits in sets]
        weights = np.divide(shared, sizes).tolist()
    else:
        flags = flags_of(rows_of(sets, frame._words), frame._size).astype(masses.dtype)
        scores = np.tensordot(flags, masses._dsmp_of_regions(), 1)
        return np.minimum(scores, 1, out=scores), scores
    scores = masses._weighted(np.array(weights))
    return np.minimum(scores, 1, out=scores), scores


def _interval_distances(masses: Masses, candidates: list[int]) -> tuple[Array, Array]:
    sets = list(dict.fromkeys([*masses._sets, *candidates]))
    require_memory(64 * len(sets) ** 2, "the interval distance on these sets", "decide by 'betp'")
    frame, own = masses.frame, len(masses._sets)
    flags = flags_of(rows_of(sets, frame._words), frame._size).astype(np.float64)
    common, sizes = flags @ flags.T, flags.sum(axis=1)
    form = np.exp2(common - sizes - sizes[:, None]) * np.where(common > 0, 4 / 3, 2 / 3)
    # The distance is Euclidean between images under a root of its quadratic form.
    values, vectors = np.linalg.eigh(form)
    root = (vectors * np.sqrt(np.maximum(values, 0))).T
    images, chosen = masses._weighted(root[:, :own]), list(map(sets.index, candidates))
    scores, gaps = np.empty((len(chosen), *masses.shape), masses.dtype), np.empty_like(images)
    for i, certainty in enumerate(root.T[chosen].astype(masses.dtype)):
        np.subtract(images.T, certainty, out=gaps.T)
        np.einsum("i...,i...->...", gaps, gaps, out=scores[i, ...])
    # Distances to large sets round to one number, so merits leave out what all candidates share.
    closeness, alone = form[chosen, :own], form[chosen, chosen]
    weights = 2 * (closeness - closeness.min(axis=0)) - (alone - alone.min())[:, None]
    merits = masses._weighted(weights / (abs(weights).max() or 1))
    return np.sqrt(scores, out=scores), merits
