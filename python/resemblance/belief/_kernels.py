"""The compiled calls that may refuse a job, with the remedy for each."""

import numpy as np

from .._core import belief as core
from .._core import fusion
from .._core.belief import Combination, MassFunction, Metric, PastLimit, Rule
from .._inputs import Array
from .._jobs import Job
from .._machine import TooLargeError, require_memory
from ._bitsets import integers_of, rows_of
from ._probabilities import DSMP_EPSILON
from ._venn import Proposition, Venn

# These rules alone take `empty=`.
INTERSECTING = ("conjunctive", "dempster", "yager", "dubois_prade", "dsmh")
PROPORTIONAL = ("pcr5", "pcr6", "pcr5_plus", "pcr6_plus", "pcr6_sequential")
COARSENING = {"rc": fusion.Rule.rc, "mrc": fusion.Rule.mrc}
RULES = (*INTERSECTING, *PROPORTIONAL, *COARSENING, "disjunctive", "average", "cautious")
TAKING_THE_EMPTY_SET = {*INTERSECTING, "disjunctive", "average"}
COMPILED = dict(Rule.__members__)
_SMALLER_RULES = {
    **dict.fromkeys(["pcr5", "pcr5_plus", "pcr6_plus"], "'pcr6', 'pcr6_sequential' or "),
    **dict.fromkeys(["dubois_prade", "dsmh"], "'yager' or "),
    "cautious": "'average' or ",
    "pcr6": "'pcr6_sequential' or ",
}


def combined(
    frame: Venn, rule: str, sources: list[MassFunction], ruled_out: int, job: Job
) -> Combination:
    allowed = frame._bytes(frame.all._bits ^ ruled_out) if ruled_out else b""
    named = []
    if rule == "dsmh" and ruled_out and not frame.exclusive:
        named = [_named(frame, source.sets(), ruled_out) for source in sources]
    try:
        return core.combine(COMPILED[rule], sources, allowed, named, job)
    except (PastLimit, MemoryError) as limit:
        raise refusal(rule, limit) from None


def refusal(rule: str, limit: Exception) -> TooLargeError:
    return TooLargeError(
        f"rule={rule!r} is refused: {_reason(limit)}; use fewer focal sets, or "
        f"rule={_SMALLER_RULES.get(rule, '')}'mrc', which takes any number"
    )


def named_by(frame: Venn, bits: int) -> int:
    """The union of the hypotheses that a set names."""
    return frame._bits(Proposition(frame, bits).labels)


def _named(frame: Venn, sets: Array, ruled_out: int) -> Array:
    """For each set that nothing is left of, the union of the hypotheses that it names."""
    named = np.zeros_like(sets)
    emptied = ~(sets & ~rows_of([ruled_out], frame._words)).any(axis=1)
    unions = [named_by(frame, bits) for bits in integers_of(sets[emptied])]
    named[emptied] = rows_of(unions, frame._words)
    return named


def distance_matrix(
    metric: Metric, left: list[MassFunction], right: list[MassFunction], job: Job
) -> Array:
    """Without any on the `right`, those on the `left` are compared with one another."""
    try:
        return core.distances(metric, left, right, job)
    except (PastLimit, MemoryError) as limit:
        raise TooLargeError(
            f"metric={metric.name!r} is refused: {_reason(limit)}; compare the arrays that "
            "betp().of_regions gives instead"
        ) from None


def probability_rows(frame: Venn, sources: list[MassFunction]) -> Array:
    """What "rc" and "mrc" fuse: each source's DSmP probability of each hypothesis."""
    require_memory(24 * len(sources) * frame._size, "coarsening these masses", "pass fewer")
    rows = core.dsmp_rows(sources, DSMP_EPSILON)
    # DSmP would hand the whole frame's mass back in proportion, and so undo a discount.
    return frame._per_hypothesis(rows[:, :-1]) + rows[:, -1:] / len(frame)


def _reason(limit: Exception) -> str:
    return "the focal sets do not fit in memory" if isinstance(limit, MemoryError) else str(limit)
