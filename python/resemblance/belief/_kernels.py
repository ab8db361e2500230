"""The compiled calls that may refuse a job, with the remedy for each."""

from .._core import belief as core
from .._core.belief import Combination, MassFunction, Metric, PastLimit, Rule
from .._inputs import Array
from .._jobs import Job
from .._machine import TooLargeError, require_memory
from ._probabilities import DSMP_EPSILON
from ._venn import Venn

_SMALLER_RULES = {
    **dict.fromkeys(["pcr5", "pcr5_plus", "pcr6_plus"], "'pcr6', 'pcr6_sequential' or "),
    **dict.fromkeys(["dubois_prade", "dsmh"], "'yager' or "),
    "cautious": "'average' or ",
    "pcr6": "'pcr6_sequential' or ",
}


def combination(
    rule: Rule, sources: list[MassFunction], allowed: bytes, named: list[Array], job: Job
) -> Combination:
    try:
        return core.combine(rule, sources, allowed, named, job)
    except (PastLimit, MemoryError) as limit:
        raise TooLargeError(
            f"rule={rule.name!r} is refused: {_reason(limit)}; use fewer focal sets, or "
            f"rule={_SMALLER_RULES.get(rule.name, '')}'mrc', which takes any number"
        ) from None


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
