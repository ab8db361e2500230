"""Arrays of mass functions from arrays, tables and mappings of arrays."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

import numpy as np

from .._core.fusion import SUM_TOLERANCE
from .._core.grids import Step
from .._inputs import (
    Array,
    InputValueError,
    is_instance,
    place,
    read_array,
    refuse_cells,
    rounding_noise,
)
from .._jobs import Job
from ._cells import cell_labels, common_shape, new_planes, spread
from ._masses import Masses
from ._programs import FIRST_CONSTANT, SECOND_CONSTANT, Program, Writer
from ._venn import Proposition, Venn


def read_grid(frame: Any, masses: Any, sets: Any, job: Job) -> Masses:
    if isinstance(masses, Masses):
        raise TypeError("masses is a Masses already; to pick its masses, pass a mapping of them")
    if isinstance(masses, Mapping):
        if sets is not None:
            raise TypeError("masses is a mapping, whose keys are the sets; leave out sets=")
        keys = list(masses)
        parts, axes, masses = _read_mapping(masses)
    else:
        values, (*axes, labels) = _read_rows(masses)
        keys = _keys(frame, sets, labels, values.shape[-1])
        parts = [np.moveaxis(values, -1, 0)]
    if not keys:
        raise ValueError("masses has no sets, but the masses of each cell must sum to 1")
    given = tuple(map(frame._bits, keys))
    kinds = {part.dtype for part in parts if any(part.strides[1:])} or {parts[0].dtype}
    floats = [kind.itemsize for kind in kinds if kind.kind == "f"]
    dtype = np.float32 if floats and max(floats) <= 4 else np.float64
    noise = max(rounding_noise(part.dtype) for part in parts)
    distinct = tuple(dict.fromkeys(given))
    planes = new_planes(len(distinct), parts[0].shape[1:], dtype)
    inputs = [(part if part.dtype.char in "fd" else part.astype(dtype), None) for part in parts]
    constants = noise, SUM_TOLERANCE
    if _admission(given).run([*inputs], [(planes, None)], job, constants) is not None:
        _refuse(parts, noise, [*axes, keys])
    for key, bits in zip(keys, given, strict=True):
        impossible = not bits and isinstance(key, Proposition) and key is not frame.empty
        if impossible and planes[distinct.index(0)].any():
            raise ValueError(
                f"masses gives mass to a proposition that is empty on {frame!r}; allow the "
                "intersection with overlaps=, or use frame.empty if that is meant"
            )
    return Masses(frame, distinct, planes, labels=cell_labels(masses, axes))


@functools.lru_cache(maxsize=64)
def _admission(sets: tuple[int, ...]) -> Program:
    """Checks and rescales masses, and adds up those of equal sets."""
    writer = Writer([len(sets)])
    masses = [writer.step(Step.require_mass, mass, FIRST_CONSTANT) for mass in writer.inputs[0]]
    scale = writer.step(Step.require_one, writer.total(masses), SECOND_CONSTANT)
    terms = defaultdict(list)
    for bits, mass in zip(sets, masses, strict=True):
        terms[bits].append((mass, scale))
    return writer.finish(list(map(writer.products, terms.values())))


def _read_rows(masses: Any) -> tuple[Array, tuple[Any, ...]]:
    values, axes = read_array(masses, "masses")
    if values.ndim == 0:
        raise ValueError("masses is one number, but must have shape (..., sets)")
    return values, axes


def _read_mapping(masses: Mapping[Any, Any]) -> tuple[list[Array], list[Any], Any]:
    """A plane for each value, the labels by which they were matched, and a value that has those."""
    read = {key: read_array(value, f"masses[{key!r}]") for key, value in masses.items()}
    arrays = {key: part.values for key, part in read.items()}
    named = [
        key
        for key, part in read.items()
        if any(axis is not None for axis in part.axes) or hasattr(masses[key], "dims")
    ]
    axes: list[Any] = []
    if named:
        matched, (_, *axes) = read_array([masses[key] for key in named], "the values of masses")
        arrays.update(zip(named, matched, strict=True))
    shape = common_shape({f"masses[{key!r}]": array.shape for key, array in arrays.items()})
    parts = [spread(array[None], shape) for array in arrays.values()]
    first = masses[named[0]] if named and len(axes) == len(shape) else None
    return parts, [*[None] * (len(shape) - len(axes)), *axes], first


def _keys(frame: Venn, sets: Any, labels: Any, count: int) -> list[Any]:
    """What names the set of each column."""
    if sets is None:
        keys = list(frame.labels if labels is None else labels)
    elif isinstance(sets, str | set | frozenset) or not isinstance(sets, Iterable):
        raise TypeError(f"sets is {sets!r}, but must list a proposition for each mass, in order")
    else:
        keys = list(sets)
    if len(keys) != count:
        raise ValueError(
            f"masses has {count} numbers along its last axis, but there are {len(keys)} "
            f"{'hypotheses' if sets is None else 'sets'}; name the set of each number in sets="
        )
    if sets is None or labels is None or is_instance(labels, "pandas", "RangeIndex"):
        return keys
    wanted, named = list(map(frame._bits, keys)), [_named_by(frame, label) for label in labels]
    if all(bits in (None, own) for bits, own in zip(named, wanted, strict=True)):
        return keys
    # One label that names nothing, such as "unknown", can only stand for the set that is left.
    left = [key for key, bits in zip(keys, wanted, strict=True) if bits not in named]
    if len(left) != named.count(None) or len(left) > 1:
        raise ValueError(
            f"masses is labelled {list(labels)}, which disagrees with sets=; list the sets in "
            "that order, or leave out sets= to go by the labels"
        )
    return [left[0] if bits is None else label for label, bits in zip(labels, named, strict=True)]


def _named_by(frame: Venn, label: Any) -> int | None:
    try:
        return frame._bits(label)
    except KeyError:
        return None


def _refuse(parts: list[Array], noise: float, axes: list[Any]) -> NoReturn:
    values = np.moveaxis(np.concatenate(parts), 0, -1)
    bad = ~((values >= -noise) & (values <= 1 + SUM_TOLERANCE))
    why = "a mass must be from 0 to 1; give a cell without evidence 1 on frame.all and 0 elsewhere"
    refuse_cells(bad, values, "masses", why, axes)
    sums = values.sum(axis=-1, dtype=np.float64)
    errors = abs(sums - 1)
    cell = np.unravel_index(np.argmax(errors >= min(SUM_TOLERANCE, errors.max())), sums.shape)
    remedy = "give the rest to frame.all, or divide" if sums[cell] < 1 else "divide"
    raise InputValueError(
        place("masses", cell, axes), f" sums to {sums[cell]:.6g}, not 1; {remedy} by the sum"
    )
