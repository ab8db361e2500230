"""The combination of arrays of mass functions."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from .._core import fusion, grids
from .._core.belief import PastLimit
from .._inputs import Array, InputValueError, Place, place
from .._jobs import Job
from ._bitsets import integers_of, rows_of
from ._cells import CellLabels, common_shape, falls_short, matched, new_planes, spread
from ._kernels import COARSENING, COMPILED, TAKING_THE_EMPTY_SET, refusal
from ._mass import Frame, Mass, require_proper
from ._masses import Masses
from ._planning import Sets, plan_combination
from ._probabilities import DSMP_EPSILON
from ._programs import Operand
from ._writing import rows_of_sets


def combine_grids(
    sources: Sequence[Mass | Masses], rule: str, ruled_out: int, vacuous: bool, job: Job
) -> Masses:
    frame = sources[0].frame
    known = [one._labels for one in sources if isinstance(one, Masses) and one._labels]
    labels = max(known, key=lambda own: len(own.axes), default=None)
    named = {f"masses[{i}]": source for i, source in enumerate(sources)}
    read = {name: as_operand(source, labels, name) for name, source in named.items()}
    shape = common_shape({name: planes.shape[1:] for name, (_, (planes, _)) in read.items()})
    dtype = np.result_type(*{one.dtype for one in sources if isinstance(one, Masses)})
    sets = tuple(own for own, _ in read.values())
    operands = [spread_operand(operand, shape) for _, operand in read.values()]
    plan = plan_combination(frame, rule, sets, ruled_out, vacuous)
    planes = new_planes(len(plan.sets), shape, dtype)
    if plan.program is None:
        conflict = combine_each_cell(frame, rule, sets, operands, plan.sets, planes, job)
        return Masses(frame, plan.sets, planes, conflict, labels=labels)
    conflicts = [np.empty((1, *shape), dtype)] if plan.finds_conflict else []
    cell = plan.program.run(operands, [(out, None) for out in (planes, *conflicts)], job)
    if cell is not None:
        refuse_total_conflict("the sources", cell, rule, ruled_out)
    conflict = conflicts[0][0, ...] if conflicts else None
    return Masses(frame, plan.sets, planes, conflict, plan.loses and falls_short(planes), labels)


def as_operand(source: Mass | Masses, labels: CellLabels | None, name: str) -> tuple[Sets, Operand]:
    if isinstance(source, Masses):
        return source._sets, (matched(source._planes, source._labels, labels, name), None)
    focal = source._focal
    sets = tuple(integers_of(rows_of_sets(source.frame, focal)))
    exponents = focal.exponents()
    return sets, (focal.masses(), None if exponents is None else exponents.astype(float))


def spread_operand(operand: Operand, shape: tuple[int, ...]) -> Operand:
    planes, exponents = operand
    return spread(planes, shape), None if exponents is None else spread(exponents, shape)


def require_fit(source: Mass | Masses, name: str, rule: str) -> None:
    """Refuse a source that the rule does not take."""
    if (source._lost or rule not in TAKING_THE_EMPTY_SET) and not source._proper:
        require_proper(source, name, f"rule={rule!r}")
    if rule != "cautious":
        return
    frame = source.frame
    frame._require_exclusive("rule='cautious'", "use rule='average' for dependent sources")
    if isinstance(source, Masses) and not (ignorance := source[frame.all]).all():
        cell = np.unravel_index(np.argmin(ignorance), source.shape)
        raise InputValueError(
            place(f"{name}.at", cell),
            " gives nothing to the whole frame, but rule='cautious' needs some mass there; "
            "discount it a little, as with discount(0.999)",
        )


def refuse_total_conflict(who: str, cell: tuple[int, ...], rule: str, ruled_out: int) -> NoReturn:
    raise InputValueError(
        f"{who} are in total conflict{' in ' if cell else ''}",
        Place("cell", cell) if cell else "",
        f", where rule={rule!r} is undefined; pass on_conflict='vacuous', use "
        f"rule={'dsmh' if ruled_out else 'pcr6'!r} or 'yager', or discount the sources",
    )


def combine_each_cell(
    frame: Frame,
    rule: str,
    sets: Sequence[Sets],
    operands: Sequence[Operand],
    reached: Sets,
    out: Array,
    job: Job,
) -> Array | None:
    """Fill `out`, which has a plane for each set `reached`, and give the conflict."""
    sources = [(own, _rounded(*operand)) for own, operand in zip(sets, operands, strict=True)]
    if rule in COARSENING:
        P = np.stack([_probabilities(Masses(frame, own, planes[...])) for own, planes in sources])
        P = np.moveaxis(P, (0, 1), (-2, -1))
        single = out.dtype == np.float32
        fused = fusion.fuse(P, None, 0, COARSENING[rule], single, False, job).masses
        planes = {frame._hypothesis(i): fused[..., i] for i in range(len(frame))}
        for i, bits in enumerate(reached):
            out[i] = planes.get(bits, 0)
        return None
    conflict = np.empty((1, *out.shape[1:]), out.dtype)
    *given, result = [
        (rows_of(own, frame._words), planes) for own, planes in (*sources, (reached, out))
    ]
    try:
        found = grids.combine_cells(COMPILED[rule], frame._size, given, result, conflict, job)
    except (PastLimit, MemoryError) as limit:
        raise refusal(rule, limit) from None
    joint = found or (not conflict.size and rule not in ("pcr6_sequential", "cautious"))
    return conflict[0, ...] if joint else None


def _rounded(planes: Array, exponents: Any) -> Array:
    return (
        planes if exponents is None else np.ldexp(planes, np.maximum(exponents, -2000).astype(int))
    )


def _probabilities(source: Masses) -> Array:
    """A plane for each hypothesis, as `combine` gives one mass function to the coarsening rules."""
    frame = source.frame
    regions = source._of_regions(DSMP_EPSILON, without=frame.all._bits)
    P = frame._per_hypothesis(regions.reshape(frame._size, -1).T).T
    return P.reshape(len(frame), *source.shape) + source[frame.all] / len(frame)
