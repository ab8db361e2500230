"""The combination of mass functions."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import _core
from .._inputs import Array, one_of
from .._jobs import Job, running
from .._machine import TooLargeError
from ._bitsets import integers_of, not_empty, rows_of
from ._frame import Frame, Proposition, Statement
from ._fuse import RULES as ARRAY_RULES
from ._mass import Mass, checked_masses, require_proper

# In the order of the compiled `Fallback`. These rules alone take `empty=`.
_INTERSECTING = ("conjunctive", "dempster", "yager", "dubois_prade", "dsmh")
# Whether shares go by the product of the masses, and whether supersets are struck out.
_PROPORTIONAL = {
    "pcr5": (True, False),
    "pcr6": (False, False),
    "pcr5_plus": (True, True),
    "pcr6_plus": (False, True),
}
RULES = (*_INTERSECTING, *_PROPORTIONAL, "pcr6_sequential", "rc", "mrc", "disjunctive", "average")
_TAKING_THE_EMPTY_SET = {*_INTERSECTING, "disjunctive", "average"}

# The array kernels subtract from 1 to find ignorance and conflict, which blurs smaller masses.
_LEAST_SUBTRACTED = 1e-4
# Past this many pairs of sets, joint PCR6 of probabilities is left to them all the same.
_MOST_PAIRS_AS_SETS = 1e6
# They take a reliability of 0 for an absent source, which a vacuous one is not.
_LEAST_RELIABILITY = 1e-150


def combine(
    masses: Iterable[Mass],
    *,
    rule: str,
    empty: Iterable[Statement] = (),
    threads: int | None = None,
    progress: bool = False,
) -> Mass:
    """Combine the mass functions of independent sources.

    Parameters
    ----------
    masses : list of Mass
        One or more, on the same frame.
    rule : str
        What becomes of the product of focal sets that do not intersect. "conjunctive" gives it to
        the empty set, "dempster" drops it and rescales, "yager" gives it to the whole frame, and
        "dubois_prade" and "dsmh" to the union. "pcr5", "pcr6", "pcr5_plus" and "pcr6_plus" hand it
        back to those sets, jointly over all sources, and "pcr6_sequential" two sources at a time.
        "rc" and "mrc" fuse the sources' DSmP probabilities down a tree. "disjunctive" gives every
        product to the union, and "average" takes the mean.
    empty : list of propositions
        What has been found impossible since the sources spoke. Their regions are removed from
        every focal set. For "conjunctive", "dempster", "yager", "dubois_prade" and "dsmh".
    threads : int, optional
        Threads for the PCR rules. The default is every usable CPU.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    Mass

    Raises
    ------
    ValueError
        If the frames differ, or Dempster's rule meets total conflict.
    TooLargeError
        If the combination is past a stated limit.

    Examples
    --------
    >>> frame = Frame(["a", "b"])
    >>> sources = [frame.mass({"a": 0.6, frame.all: 0.4}), frame.mass({"b": 0.5, frame.all: 0.5})]
    >>> combine(sources, rule="yager")
    Mass({'a' | 'b': 0.5, 'a': 0.3, 'b': 0.2})
    """
    rule = one_of(rule, "rule", RULES)
    sources = checked_masses(masses, "masses")
    if not sources:
        raise ValueError("masses is empty, but there must be at least one mass function")
    frame = sources[0].frame
    ruled_out = _ruled_out(frame, empty, rule)
    for i, mass in enumerate(sources):
        if mass._lost or (rule not in _TAKING_THE_EMPTY_SET and not mass._proper):
            require_proper(mass, f"masses[{i}]", f"rule={rule!r}")
    with running("combine", threads, progress) as job:
        if rule in ("rc", "mrc"):
            return _coarsened(sources, rule, job)
        if not ruled_out and (fused := _as_arrays(sources, rule, job)) is not None:
            return fused
        try:
            return _as_sets(sources, rule, ruled_out, job)
        except _core.belief.PastLimit as limit:
            raise TooLargeError(f"rule={rule!r} is refused: {limit}; {_remedy(rule)}") from None


def conflict(masses: Iterable[Mass], *, empty: Iterable[Statement] = ()) -> float:
    """The mass that the conjunctive rule gives the empty set: 0 for agreement, 1 for none."""
    return combine(masses, rule="yager", empty=empty).conflict or 0.0


def _remedy(rule: str) -> str:
    nearest = "'pcr6', 'pcr6_sequential' or " if rule in _PROPORTIONAL else ""
    if rule == "pcr6":
        nearest = "'pcr6_sequential' or "
    if rule in ("dubois_prade", "dsmh"):
        nearest = "'yager' or "
    return f"use fewer focal sets, or rule={nearest}'mrc', which takes any number"


def _ruled_out(frame: Frame, empty: Any, rule: str) -> int:
    if empty is None or (type(empty) is tuple and not empty):
        return 0
    single = isinstance(empty, str | Proposition) or not isinstance(empty, Iterable)
    bits = frame._bits(empty if single else list(empty))
    if bits and rule not in _INTERSECTING:
        raise ValueError(
            f"rule={rule!r} does not take empty=; use one of {', '.join(map(repr, _INTERSECTING))}"
        )
    if bits == frame.all._bits:
        raise ValueError("empty= covers the whole frame, but something must remain possible")
    return bits


def _as_sets(sources: list[Mass], rule: str, ruled_out: int, job: Job) -> Mass:
    frame, focals, core = sources[0].frame, [mass._focal for mass in sources], _core.belief
    if rule in _PROPORTIONAL:
        return Mass(frame, *core.redistribute(focals, frame._size, *_PROPORTIONAL[rule], job))
    if rule == "pcr6_sequential":
        return Mass(frame, core.redistribute_in_turn(focals, frame._size, job))
    if rule == "disjunctive":
        return Mass(frame, core.disjoin(focals, frame._size, job))
    if rule == "average":
        parts = [(sets, masses / len(focals)) for sets, masses in focals]
        return Mass(frame, core.collect(parts, frame._size, job))

    allowed = frame._row(frame.all._bits ^ ruled_out) if ruled_out else frame._whole
    named = []
    if rule == "dsmh" and ruled_out and not frame.exclusive:
        named = [_named(frame, sets, allowed) for sets, _ in focals]
    fallback = _INTERSECTING.index(rule)
    focal, clash = core.intersect_or(focals, frame._size, fallback, allowed, named, job)
    if not len(focal[1]):
        raise ValueError(
            f"the sources are in total conflict, where rule={rule!r} is undefined; use "
            f"rule={'dsmh' if ruled_out else 'pcr6'!r} or 'yager', or discount the sources"
        )
    lost = rule == "dubois_prade" and all(not not_empty(sets & allowed).all() for sets, _ in focals)
    return Mass(frame, focal, clash, lost and focal[1].sum() < 1)


def _named(frame: Frame, sets: Array, allowed: Array) -> Array:
    """For each set that nothing is left of, the union of the hypotheses that it names."""
    named = np.zeros_like(sets)
    emptied = ~not_empty(sets & allowed)
    unions = [frame._bits(Proposition(frame, bits).labels) for bits in integers_of(sets[emptied])]
    named[emptied] = rows_of(unions, frame._words)
    return named


def _stacked(sources: list[Mass]) -> Array | None:
    """Each source's `_row`, if all are probabilities, discounted or not."""
    if any(mass._row is None for mass in sources):
        return None
    return np.array([mass._row for mass in sources])


def _as_arrays(sources: list[Mass], rule: str, job: Job) -> Mass | None:
    """The result from the array kernels, if they take these sources and keep their digits."""
    if rule in _PROPORTIONAL and len(sources) == 2:
        rule = "pcr6"
    if rule not in ARRAY_RULES or (rows := _stacked(sources)) is None:
        return None
    P, ignorance, reliability = rows[:, :-1].copy(), rows[:, -1], None
    wide = rule == "pcr6" and P.size * P.shape[1] > _MOST_PAIRS_AS_SETS
    if ignorance.any():
        stated = P.sum(axis=1)
        least = ignorance.min(where=ignorance > 0, initial=1)
        if not ((stated.all() and least >= _LEAST_SUBTRACTED) or (wide and stated.any())):
            return None
        P[stated == 0] = P[np.argmax(stated)]
        P /= P.sum(axis=1, keepdims=True)
        reliability = np.where(ignorance > 0, np.clip(stated, _LEAST_RELIABILITY, 1), 1)
    fused = _core.fusion.fuse(P, reliability, 0, ARRAY_RULES[rule], job)
    masses, rest, clash = fused.masses, fused.ignorance, fused.conflict
    if fused.failure or (rule == "yager" and rest < _LEAST_SUBTRACTED):
        return None
    # Joint PCR6 finds the ignorance as a difference of terms no greater than the sources' own.
    subtracted = rule == "pcr6" and len(sources) > 2 and reliability is not None
    if subtracted and not wide and rest < _LEAST_SUBTRACTED * min(ignorance.sum(), 1):
        return None
    joint = rule in _INTERSECTING or rule in _PROPORTIONAL
    return Mass._from_row(
        sources[0].frame, np.append(masses, rest), float(clash) if joint else None
    )


def _coarsened(sources: list[Mass], rule: str, job: Job) -> Mass:
    frame, rows = sources[0].frame, _stacked(sources)
    if rows is None:
        rows = np.array([_without_ignorance(mass) for mass in sources])
    # DSmP would hand the whole frame's mass back in proportion, and so undo a discount.
    P = frame._per_hypothesis(rows[:, :-1]) + rows[:, -1:] / len(frame)
    return frame.mass(_core.fusion.fuse(P, None, 0, ARRAY_RULES[rule], job).masses)


def _without_ignorance(mass: Mass) -> Array:
    """What DSmP gives each region from all sets but the whole frame, and then that one's mass."""
    sets, masses = mass._focal
    others = len(sets) - int(np.array_equal(sets[-1], mass.frame._whole))
    weights = mass._of_single_regions() + 1e-3
    shared = _core.belief.share((sets[:others], masses[:others]), weights)
    return np.append(shared, masses[others:].sum())
