"""Choosing among hypotheses."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.belief import Metric
from .._inputs import Array, one_of
from .._jobs import ALL_THREADS
from .._storage import stored
from ._kernels import distance_matrix
from ._tables import read_losses
from ._venn import Proposition, Venn, abridged

if TYPE_CHECKING:
    from ._evidence import Evidence
    from ._mass import Mass

_CRITERIA = ("betp", "dsmp", "bel", "pl", "interval")
# Scores that differ by a smaller part of the best one differ by rounding alone.
TIE = 1e-12


class _Scores(dict[Any, float]):
    """A dict that NumPy reads as its values, not as one object."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.fromiter(self.values(), dtype or float, len(self))


@stored("belief.Decision")
@dataclass(frozen=True, repr=False)
class Decision:
    """The result of `Mass.decide`.

    Attributes
    ----------
    best : tuple
        The best candidate, or all that tie for best, in the order given.
    scores : dict
        Each candidate's probability, belief, plausibility, distance or expected loss.
    """

    best: tuple[Any, ...]
    scores: dict[Any, float]

    def _to_state(self) -> dict[str, Any]:
        return {"best": self.best, "scores": dict(self.scores)}

    @classmethod
    def _from_state(cls, *, best: tuple[Any, ...], scores: dict[Any, float]) -> Decision:
        return cls(best, _Scores(scores))

    @property
    def tied(self) -> bool:
        """Whether several candidates are best."""
        return len(self.best) > 1

    def __repr__(self) -> str:
        chosen = abridged(map(repr, self.best), " tied with ")
        return f"Decision({chosen}, score={self.scores[self.best[0]]:.6g})"


def criterion(by: str, among: Any, loss: Any) -> str:
    by = one_of(by, "by", (*_CRITERIA, "worst"))
    if loss is None and by == "worst":
        raise ValueError("by='worst' needs loss=, such as {action: {hypothesis: loss}}")
    if loss is not None and by not in ("betp", "worst"):
        raise ValueError(f"by={by!r} does not take loss=; use 'betp' or 'worst'")
    if loss is not None and among is not None:
        raise ValueError("the actions of loss= are the candidates; leave out among=")
    return by


def expected_losses(evidence: Evidence[Any], by: str, loss: Any) -> tuple[list[Any], Array]:
    """The actions and their scores. A set costs the mean or the worst of its hypotheses' losses."""
    evidence.frame._require_exclusive("loss=", "weigh the losses by betp().of_regions")
    actions, losses = read_losses(evidence.frame, loss)
    proper = evidence.normalize()
    flags = proper._flags()
    sizes, weights = flags.sum(axis=1), np.empty((len(actions), len(flags)))
    for of_sets, of_hypotheses in zip(weights, losses, strict=True):
        spread = np.broadcast_to(of_hypotheses, flags.shape)
        if by == "worst":
            spread.max(axis=1, where=flags, initial=of_hypotheses.min(), out=of_sets)
        else:
            np.divide(spread.sum(axis=1, where=flags), np.maximum(sizes, 1), out=of_sets)
    return actions, proper._weighted(weights)


def decide(mass: Mass, by: str, among: Any, loss: Any) -> Decision:
    by, frame = criterion(by, among, loss), mass.frame
    if loss is not None:
        candidates, scores = expected_losses(mass, by, loss)
        merits = -scores
    elif frame.exclusive and among is None:
        candidates = list(frame.labels)
        scores, merits = _of_hypotheses(mass, by)
    else:
        distinct = distinct_candidates(frame, frame.labels if among is None else among)
        candidates = list(distinct.values())
        scores, merits = _of_propositions(mass, by, list(distinct))
    best = merits.max()
    ties = np.flatnonzero(best - merits <= TIE * abs(best))
    return Decision(
        tuple(candidates[i] for i in ties), _Scores(zip(candidates, scores.tolist(), strict=True))
    )


def distinct_candidates(frame: Venn, among: Any) -> dict[Proposition, Any]:
    """Each distinct proposition, and how it was given."""
    if isinstance(among, str | Proposition) or not isinstance(among, Iterable):
        raise TypeError(f"among is {among!r}, but must be a list of propositions or labels")
    distinct: dict[Proposition, Any] = {}
    for i, candidate in enumerate(among):
        if not (proposition := frame[candidate]):
            raise ValueError(f"among[{i}] is empty, but a candidate must be possible")
        distinct.setdefault(
            proposition, proposition if isinstance(candidate, list | set) else candidate
        )
    if not distinct:
        raise ValueError("among is empty, but there must be a candidate")
    return distinct


def _of_propositions(mass: Mass, by: str, candidates: list[Proposition]) -> tuple[Array, Array]:
    """The scores, and merits whose greatest is best."""
    if by != "interval":
        score = getattr(mass, by) if by in ("bel", "pl") else getattr(mass, by)().__getitem__
        scores = np.array(list(map(score, candidates)))
        return scores, scores
    if mass.frame.exclusive and all(len(candidate) == 1 for candidate in candidates):
        regions = [candidate._bits.bit_length() - 1 for candidate in candidates]
        scores, merits = _of_hypotheses(mass, by)
        return scores[regions], merits[regions]
    scores = _distances_to_certainty(mass, candidates)
    return scores, -scores


def _of_hypotheses(mass: Mass, by: str) -> tuple[Array, Array]:
    """The same for all exclusive hypotheses, from one pass over the focal sets."""
    if by == "interval":
        # The squared distance to a hypothesis is a constant less twice its closeness. Large sets
        # add so little to that closeness that the distances may round to one number.
        focal = mass.normalize()._focal
        closeness = focal.closeness()
        (least,) = _distances_to_certainty(mass, [mass.frame.labels[np.argmax(closeness)]])
        excess = np.ldexp(closeness.max() - closeness, 1 - focal.least_size())
        return np.hypot(least, np.sqrt(excess)), closeness
    if by == "bel":
        scores = mass._focal.singles()
    elif by == "pl":
        scores = np.minimum(mass._focal.plausibilities(), 1)
    else:
        scores = getattr(mass, by)().of_regions
    return scores, scores


def _distances_to_certainty(mass: Mass, candidates: list[Any]) -> Array:
    certainties = [mass.frame.mass({candidate: 1.0})._focal for candidate in candidates]
    return distance_matrix(Metric.interval, [mass.normalize()._focal], certainties, ALL_THREADS)[0]
