"""The combination of mass functions."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core import belief as core
from .._core import fusion
from .._inputs import Array, Integer, one_of
from .._jobs import Job, running
from ._bitsets import integers_of, rows_of
from ._kernels import combination, probability_rows
from ._mass import Mass, checked_masses, require_proper
from ._reading import read_masses
from ._venn import Proposition, Statement, Venn

# These rules alone take `empty=`.
_INTERSECTING = ("conjunctive", "dempster", "yager", "dubois_prade", "dsmh")
_PROPORTIONAL = ("pcr5", "pcr6", "pcr5_plus", "pcr6_plus", "pcr6_sequential")
_COARSENING = {"rc": fusion.Rule.rc, "mrc": fusion.Rule.mrc}
RULES = (*_INTERSECTING, *_PROPORTIONAL, *_COARSENING, "disjunctive", "average", "cautious")
_TAKING_THE_EMPTY_SET = {*_INTERSECTING, "disjunctive", "average"}
_COMPILED = dict(core.Rule.__members__)


def combine(
    masses: Iterable[Mass],
    *,
    rule: str,
    empty: Iterable[Statement] = (),
    threads: Integer | None = None,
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
        product to the union, and "average" takes the mean. "cautious" is for sources that are not
        independent, and needs an exclusive frame and some mass on the whole of it.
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
    >>> from resemblance.belief import Frame, combine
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
    if rule == "cautious":
        frame._require_exclusive("rule='cautious'", "use rule='average' for dependent sources")
    ruled_out = _ruled_out(frame, empty, rule)
    for i, mass in enumerate(sources):
        if not mass._proper and (mass._lost or rule not in _TAKING_THE_EMPTY_SET):
            require_proper(mass, f"masses[{i}]", f"rule={rule!r}")
    focals = [mass._focal for mass in sources]
    allowed = frame._bytes(frame.all._bits ^ ruled_out) if ruled_out else b""
    named = []
    if rule == "dsmh" and ruled_out and not frame.exclusive:
        named = [_named(frame, focal.sets(), ruled_out) for focal in focals]
    with running("combine", threads, progress) as job:
        if rule in _COARSENING:
            return Mass(frame, _coarsened(frame, focals, _COARSENING[rule], job))
        result = combination(_COMPILED[rule], focals, allowed, named, job)
    if not (focal := result.masses):
        raise ValueError(
            f"the sources are in total conflict, where rule={rule!r} is undefined; use "
            f"rule={'dsmh' if ruled_out else 'pcr6'!r} or 'yager', or discount the sources"
        )
    return Mass(frame, focal, result.conflict, result.lost)


def conflict(masses: Iterable[Mass], *, empty: Iterable[Statement] = ()) -> float:
    """The mass that the conjunctive rule gives the empty set: 0 for agreement, 1 for none."""
    return combine(masses, rule="yager", empty=empty).conflict or 0.0


def _ruled_out(frame: Venn, empty: Any, rule: str) -> int:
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


def _named(frame: Venn, sets: Array, ruled_out: int) -> Array:
    """For each set that nothing is left of, the union of the hypotheses that it names."""
    named = np.zeros_like(sets)
    emptied = ~(sets & ~rows_of([ruled_out], frame._words)).any(axis=1)
    unions = [frame._bits(Proposition(frame, bits).labels) for bits in integers_of(sets[emptied])]
    named[emptied] = rows_of(unions, frame._words)
    return named


def _coarsened(
    frame: Venn, sources: list[core.MassFunction], rule: fusion.Rule, job: Job
) -> core.MassFunction:
    P = probability_rows(frame, sources)
    return read_masses(
        frame,
        fusion.fuse(P, None, 0, rule, single=False, vacuous_on_conflict=False, job=job).masses,
    )
