"""`run`, which every call goes through, and the actions that it runs.

An action takes a setup, the queries `x` and the base rows `y`, which are one object when rows are
searched against themselves, the segments that hold an index's rows or None, a job, and its
own options.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from .._core import Csr
from .._core import engine as compiled
from .._core.formula import OutOfRange
from .._inputs import (
    Array,
    InputValueError,
    float_type,
    labelled,
    place,
    plain,
    real_number,
    whole_number,
)
from .._jobs import Job, part_of, running
from .._machine import TooLargeError, memory_limit, require_memory
from .._storage import Outdated
from ._operands import ExtremeValues
from ._results import Neighbors, Pairs
from ._segments import Joined, Segment
from ._setup import Setup, set_up
from .rows import Rows, aligned

if TYPE_CHECKING:
    from ._bare import BareMeasure

# The pickled indexes of version 0.1.0 name it.
Search = Outdated
Result = TypeVar("Result")
Held: TypeAlias = Segment | Joined | None

# A kept pair's share of the growing lists and of the result.
_BYTES_PER_PAIR = 64
_BEYOND_FLOAT32 = "a score is too large for float32; pass dtype='float64'"
_BLOCK_CELLS = 1 << 22
_INSTEAD_OF_A_MATRIX = "use nearest or pairs, which never hold it, or pass a memory-mapped out="


def run(
    action: Callable[..., Result],
    measure: BareMeasure,
    x: Rows,
    y: Rows,
    held: Held,
    dtype: Any,
    job: Job,
    progress: bool,
    *options: Any,
) -> Result:
    if progress:
        with running(action.__name__, job.threads or None, progress) as shown:
            return run(action, measure, x, y, held, dtype, shown, False, *options)
    try:
        if x is not y:
            x, y = aligned(x, y, measure)
        setup = set_up(measure, x, y, dtype)
        try:
            return action(setup, x, y, held, job, *options)
        except ExtremeValues:
            setup = setup.careful()
        return action(setup, x, y, held, job, *options)
    except OutOfRange as error:
        end = f"{error.greatest:g}]" if error.greatest < 1e30 else "inf)"
        raise InputValueError(
            f"the measure's formula reaches {error.value:g} for ",
            place(x.name, [error.row], [x.index]),
            " and ",
            place(y.name, [error.column], [y.index]),
            f", where it must stay in [{error.least:g}, {end}; correct the formula or its kind=, "
            "or the worst or maximum that it was rescaled by",
        ) from None
    except TooLargeError:
        raise
    except MemoryError:
        raise TooLargeError(
            f"memory ran out while scoring against {y.name}; take a part of the rows at a time"
        ) from None


def packed(setup: Setup, x: Rows, y: Rows, held: Held, job: Job) -> compiled.DoubleBase:
    """`y` packed for just these queries, unless an index holds it."""
    if held is None:
        return setup.pack(setup.compiled, setup.y.operands(y, job), y.count, x.count, job)
    return held.packed(setup, x, y, job)


def check(setup: Setup, x: Rows, y: Rows, held: None, job: Job) -> None:
    """Refuse rows that could not be packed."""
    setup.y.operands(y, job)


def pairwise(setup: Setup, x: Rows, y: Rows, held: Held, job: Job, out: Any) -> Any:
    if out is None:
        require_memory(
            x.count * y.count * setup.result.itemsize, "the full matrix", _INSTEAD_OF_A_MATRIX
        )
    else:
        _check_out(out, (x.count, y.count), x, y)
    in_place = not setup.rounds and (out is None or (out.dtype.isnative and out.flags.carray))
    is_own = x is y and (in_place or isinstance(held, Joined))
    queries = None if is_own else setup.x.operands(x, job)
    base = packed(setup, x, y, held, job)
    if in_place:
        out = base.matrix(queries, x.count, out, job)
    else:
        out = np.empty((x.count, y.count), setup.result) if out is None else out
        _fill_by_blocks(out, setup, base, queries, job)
    return labelled(out, x.index, y.index)


def condensed(setup: Setup, x: Rows, y: Rows, held: Held, job: Job, out: Any) -> Array:
    if x is not y:
        raise ValueError(
            "condensed=True scores one table against itself; leave out the second, or condensed="
        )
    if not setup.compiled.symmetric:
        raise ValueError(
            "condensed=True keeps one score for each pair, but the measure is not known to be "
            "symmetric; call its .symmetrize(), or leave out condensed="
        )
    size = x.count * (x.count - 1) // 2
    if out is None:
        require_memory(size * setup.result.itemsize, "the condensed matrix", _INSTEAD_OF_A_MATRIX)
        out = np.empty(size, setup.result)
    else:
        _check_out(out, (size,), x, y)
        if not (out.dtype.isnative and out.flags.carray):
            raise ValueError("a condensed out must be contiguous, aligned and in native byte order")
    packed(setup, x, y, held, job).condensed(out, job)
    if setup.rounds:
        _require_in_float32(out)
    return out


def nearest(
    setup: Setup, x: Rows, y: Rows, held: Held, job: Job, k: int, threshold: float | None = None
) -> Neighbors:
    k = min(whole_number(k, "k"), y.count)
    bar = None if threshold is None else _bar(threshold, setup)
    require_memory(x.count * k * 16, "the result", "lower k, or pass fewer rows")
    queries = None if x is y else setup.x.operands(x, job)
    indices, scores = packed(setup, x, y, held, job).nearest(queries, x.count, k, bar, job)
    scores = rounded(scores) if setup.rounds else scores
    return Neighbors(indices, scores, x.index, y.index, (x.count, y.count))


def nearest_both_ways(
    setup: Setup, x: Rows, y: Rows, held: Held, job: Job, k: int
) -> list[Neighbors]:
    """`nearest`, and then each base row's best queries, for as far as one pass gives them."""
    base = Segment(y).packed(setup, x, y, job)
    try:
        found = base.nearest_both_ways(setup.x.operands(x, job), x.count, k, job)
    except OutOfRange:
        found = ()  # It does not tell in which direction the formula failed.
    shapes = (x.count, y.count), (y.count, x.count)
    return [
        Neighbors(at, rounded(scores) if setup.rounds else scores, shape=shape)
        for (at, scores), shape in zip(found, shapes, strict=False)
    ]


def pairs(
    setup: Setup,
    x: Rows,
    y: Rows,
    held: Held,
    job: Job,
    threshold: float,
    measure: BareMeasure,
) -> Pairs:
    bar = _bar(threshold, setup)
    queries = None if x is y else setup.x.operands(x, job)
    base = packed(setup, x, y, held, job)
    most = x.count * y.count
    if most > _BLOCK_CELLS:
        most = memory_limit() // _BYTES_PER_PAIR
    if (found := base.pairs(queries, x.count, bar, most, job)) is None:
        raise TooLargeError(
            f"more than {most:,} pairs pass threshold={bar:g}, too many for memory; "
            "use a stricter threshold, or nearest"
        )
    rows, columns, scores = found
    scores = rounded(scores) if setup.rounds else scores
    shape, once = (x.count, y.count), x is y and setup.compiled.symmetric
    if once and isinstance(held, Joined) and held.own not in held.segments:
        # Under a filter, the pairs of two rows that pass it were found from both ends.
        kept = (rows < columns) | ~np.isin(rows, columns)
        rows, columns, scores = rows[kept], columns[kept], scores[kept]
    return Pairs(
        rows, columns, scores, x.index, y.index, shape, measure.kind, once, float(threshold)
    )


def paired(setup: Setup, x: Rows, y: Rows, held: None, job: Job) -> Array:
    if x.count != y.count:
        raise ValueError(f"{x.name} has {x.count} rows and {y.name} has {y.count}; they must match")
    scores = np.empty(x.count, setup.working)
    compiled.paired(setup.compiled, setup.x.operands(x, job), setup.y.operands(y, job), scores, job)
    return rounded(scores) if setup.rounds else scores


def _bar(threshold: float, setup: Setup) -> float:
    """The threshold, rounded as the scores will be."""
    if not (isinstance(threshold, float | np.floating) and abs(threshold) == np.inf):
        threshold = real_number(plain(threshold), "threshold")
    with np.errstate(over="ignore"):
        return float(setup.result.type(threshold))


def _require_in_float32(scores: Array) -> None:
    if any(np.isinf(end.reduce(scores, None, initial=0)) for end in (np.fmin, np.fmax)):
        raise ValueError(_BEYOND_FLOAT32)


def rounded(scores: Array) -> Array:
    """Float32 scores from the float64 array in which the program has rounded them."""
    try:
        with np.errstate(over="raise"):
            return scores.astype(np.float32)
    except FloatingPointError:
        raise ValueError(_BEYOND_FLOAT32) from None


def _fill_by_blocks(
    out: Array, setup: Setup, base: compiled.DoubleBase, queries: Any, job: Job
) -> None:
    """For a matrix that the kernels cannot write, being strided or of another type."""
    step = max(1, _BLOCK_CELLS // max(out.shape[1], 1) if queries is not None else len(out))
    for first in range(0, len(out), step):
        end = min(first + step, len(out))
        band = queries and [_band(operand, first, end) for operand in queries]
        try:
            block = base.matrix(
                band, end - first, None, part_of(job, first / len(out), end / len(out))
            )
        except OutOfRange as error:
            error.row += first
            raise
        out[first:end] = rounded(block) if setup.rounds else block


def _band(operand: Array | Csr, first: int, end: int) -> Array | Csr:
    if not isinstance(operand, Csr):
        return operand[first:end]
    starts = operand.starts[first : end + 1]
    entries = slice(starts[0], starts[-1])
    return Csr(
        starts - starts[0], operand.indices[entries], operand.values[entries], operand.columns
    )


def type_of_scores(out: Any, dtype: Any) -> np.dtype[Any]:
    """The type that `out` holds, with which `dtype` must agree."""
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
    if isinstance(out, np.ma.MaskedArray):
        raise TypeError("out is a masked array, whose mask would hide scores; pass out.data")
    own = float_type(out.dtype.newbyteorder("="), "the type of out")
    if dtype is not None and float_type(dtype, "dtype") != own:
        raise ValueError(f"out holds {own}, but dtype is {np.dtype(dtype)}")
    return own


def _check_out(out: Array, shape: tuple[int, ...], x: Rows, y: Rows) -> None:
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    for rows in (x, y):
        if np.shares_memory(out, rows.entries):
            raise ValueError(
                f"out overlaps {rows.name}, which it would overwrite; pass a new array"
            )
