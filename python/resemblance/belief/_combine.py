"""The combination of mass functions."""

from collections.abc import Iterable
from typing import Any, overload

import numpy as np

from .._core import belief as core
from .._core import fusion
from .._inputs import Array, Integer, one_of
from .._jobs import Job, running
from ._combine_grids import combine_grids, refuse_total_conflict, require_fit
from ._fuse import forgives_conflict
from ._kernels import COARSENING, INTERSECTING, RULES, combined, probability_rows
from ._mass import Mass, checked_masses
from ._masses import Masses
from ._reading import on_sets, read_masses
from ._venn import Proposition, Statement, Venn


@overload
def combine(  # type: ignore[overload-overlap]
    masses: Iterable[Mass],
    *,
    rule: str,
    empty: Iterable[Statement] = (),
    on_conflict: str = "raise",
    threads: Integer | None = None,
    progress: bool = False,
) -> Mass: ...
@overload
def combine(
    masses: Iterable[Mass | Masses],
    *,
    rule: str,
    empty: Iterable[Statement] = (),
    on_conflict: str = "raise",
    threads: Integer | None = None,
    progress: bool = False,
) -> Masses: ...
def combine(
    masses: Iterable[Mass | Masses],
    *,
    rule: str,
    empty: Iterable[Statement] = (),
    on_conflict: str = "raise",
    threads: Integer | None = None,
    progress: bool = False,
) -> Mass | Masses:
    """Combine the mass functions of independent sources.

    Parameters
    ----------
    masses : list of Mass or Masses
        One or more, on the same frame. Arrays of them broadcast, and are combined cell by cell.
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
    on_conflict : {"raise", "vacuous"}
        What total conflict gives under Dempster's rule: an error, or all the mass on what remains
        possible and a conflict of 1.
    threads : int, optional
        Threads for arrays and for the PCR rules. The default is every usable CPU.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    Mass or Masses
        `Masses` if any source is, in float32 if all those are.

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
    sources = checked_masses(masses, "masses", None, True)
    if not sources:
        raise ValueError("masses is empty, but there must be at least one mass function")
    frame = sources[0].frame
    ruled_out = _ruled_out(frame, empty, rule)
    vacuous = on_conflict != "raise" and forgives_conflict(on_conflict)
    for i, mass in enumerate(sources):
        if rule == "cautious" or not mass._proper:
            require_fit(mass, f"masses[{i}]", rule)
    with running("combine", threads, progress) as job:
        if Masses in map(type, sources):
            return combine_grids(sources, rule, ruled_out, vacuous, job)
        focals = [mass._focal for mass in sources]
        if rule in COARSENING:
            return Mass(frame, _coarsened(frame, focals, COARSENING[rule], job))
        result = combined(frame, rule, focals, ruled_out, job)
    if focal := result.masses:
        return Mass(frame, focal, result.conflict, result.lost)
    if not vacuous:
        refuse_total_conflict("the sources", (), rule, ruled_out)
    return Mass(frame, on_sets(frame, [frame.all._bits ^ ruled_out], np.ones(1)), 1.0)


@overload
def conflict(masses: Iterable[Mass], *, empty: Iterable[Statement] = ()) -> float: ...  # type: ignore[overload-overlap]
@overload
def conflict(masses: Iterable[Mass | Masses], *, empty: Iterable[Statement] = ()) -> Array: ...
def conflict(masses: Iterable[Mass | Masses], *, empty: Iterable[Statement] = ()) -> Any:
    """The mass that the conjunctive rule gives the empty set: 0 for agreement, 1 for none."""
    return combine(masses, rule="yager", empty=empty).conflict


def _ruled_out(frame: Venn, empty: Any, rule: str) -> int:
    if empty is None or (type(empty) is tuple and not empty):
        return 0
    single = isinstance(empty, str | Proposition) or not isinstance(empty, Iterable)
    bits = frame._bits(empty if single else list(empty))
    if bits and rule not in INTERSECTING:
        raise ValueError(
            f"rule={rule!r} does not take empty=; use one of {', '.join(map(repr, INTERSECTING))}"
        )
    if bits == frame.all._bits:
        raise ValueError("empty= covers the whole frame, but something must remain possible")
    return bits


def _coarsened(
    frame: Venn, sources: list[core.MassFunction], rule: fusion.Rule, job: Job
) -> core.MassFunction:
    P = probability_rows(frame, sources)
    return read_masses(
        frame,
        fusion.fuse(P, None, 0, rule, single=False, vacuous_on_conflict=False, job=job).masses,
    )
