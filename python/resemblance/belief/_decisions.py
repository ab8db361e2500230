"""Choosing among hypotheses."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._inputs import Array, one_of
from ._bitsets import sizes_of
from ._distances import distance, distances
from ._frame import Proposition, abridged
from ._mass import Mass

_CRITERIA = ("betp", "dsmp", "bel", "pl", "interval")
# Scores that differ by a smaller part of the best one differ by rounding alone.
_TIE = 1e-12


class _Scores(dict[Any, float]):
    """A dict that NumPy reads as its values, not as one object."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.fromiter(self.values(), dtype or float, len(self))


@dataclass(frozen=True, repr=False)
class Decision:
    """The result of `Mass.decide`.

    Attributes
    ----------
    best : tuple
        The best candidate, or all that tie for best, in the order given.
    scores : dict
        Each candidate's probability, belief, plausibility or distance.
    """

    best: tuple[Any, ...]
    scores: dict[Any, float]

    @property
    def tied(self) -> bool:
        """Whether several candidates are best."""
        return len(self.best) > 1

    def __repr__(self) -> str:
        chosen = abridged(map(repr, self.best), " tied with ")
        return f"Decision({chosen}, score={self.scores[self.best[0]]:.6g})"


def decide(mass: Mass, by: str, among: Any) -> Decision:
    by = one_of(by, "by", _CRITERIA)
    frame = mass.frame
    if among is None and frame.exclusive:
        candidates, scores = list(frame.labels), _of_hypotheses(mass, by)
    else:
        candidates = _candidates(mass, frame.labels if among is None else among)
        scores = np.array(_of_candidates(mass, by, candidates))
    best = scores.min() if by == "interval" else scores.max()
    ties = np.flatnonzero(abs(scores - best) <= _TIE * best)
    return Decision(
        tuple(candidates[i] for i in ties), _Scores(zip(candidates, scores.tolist(), strict=True))
    )


def _candidates(mass: Mass, among: Any) -> list[Any]:
    if isinstance(among, str | Proposition) or not isinstance(among, Iterable):
        raise TypeError(f"among is {among!r}, but must be a list of propositions or labels")
    distinct: dict[Proposition, Any] = {}
    for i, candidate in enumerate(among):
        if not (proposition := mass.frame[candidate]):
            raise ValueError(f"among[{i}] is empty, but a candidate must be possible")
        distinct.setdefault(
            proposition, proposition if isinstance(candidate, list | set) else candidate
        )
    if not distinct:
        raise ValueError("among is empty, but there must be a candidate")
    return list(distinct.values())


def _of_candidates(mass: Mass, by: str, candidates: list[Any]) -> Any:
    if by == "interval":
        certainties = [mass.frame.mass({candidate: 1}) for candidate in candidates]
        return distances([mass.normalize()], certainties)[0]
    if by in ("bel", "pl"):
        return list(map(getattr(mass, by), candidates))
    return list(map(getattr(mass, by)().__getitem__, candidates))


def _of_hypotheses(mass: Mass, by: str) -> Array:
    """The scores of all exclusive hypotheses, from one pass over the focal sets."""
    if by in ("betp", "dsmp"):
        return getattr(mass, by)().of_regions
    if by == "bel":
        return mass._of_single_regions()
    if by == "interval":
        mass = mass.normalize()
    sets, masses = mass._focal
    sizes = sizes_of(sets)
    weighted = masses if by == "pl" else np.ldexp(masses, -sizes)
    held = _core.belief.share((sets, weighted * sizes), np.ones(len(mass.frame)))
    if by == "pl":
        return np.minimum(held, 1)
    # The squared distance to a hypothesis is a constant less twice what it holds.
    nearest = mass.frame.mass({mass.frame.labels[np.argmax(held)]: 1})
    return np.sqrt(distance(mass, nearest) ** 2 + 2 * (held.max() - held))
