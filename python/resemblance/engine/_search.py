"""Queries against base rows, into each of the three sinks."""

from typing import Any

import numpy as np

from .._core import active_isa
from .._core import engine as compiled
from .._core.formula import OutOfRange
from .._inputs import Array, labelled, real_number, whole_number
from .._jobs import Job, part_of
from .._machine import TooLargeError, memory_limit, require_memory
from ._bare import BareMeasure
from ._operands import NeedsDoubles
from ._results import Neighbors, Pairs
from ._setup import Setup, as_result, range_error, result_type, set_up
from .rows import FLOAT32, Rows

# A kept pair's share of the growing lists and of the result.
_BYTES_PER_PAIR = 64
_BLOCK_CELLS = 1 << 22


class Search:
    """The base `y`, packed once for each layout and precision that its queries need.

    Queries of None are the base's own rows.
    """

    def __init__(self, y: Rows, measure: BareMeasure, *, one_query: bool = False) -> None:
        self.y, self.measure, self._one_query = y, measure, one_query
        self._packed: dict[Any, compiled.DoubleBase] = {}

    def prepare(
        self, setup: Setup, x: Rows | None, job: Job
    ) -> tuple[Setup, compiled.DoubleBase, list[Any] | None]:
        try:
            queries = None if x is None else setup.operands(x, job)
            key = setup.plan.layout, setup.working, setup.result, active_isa(), *setup.plan.operands
            if (base := self._packed.get(key)) is None:
                pack = compiled.FloatBase if setup.working == FLOAT32 else compiled.DoubleBase
                base = pack(
                    setup.compiled,
                    setup.operands(self.y, job),
                    self.y.count,
                    self._one_query,
                    Job(job.threads),
                )
                self._packed[key] = base
        except NeedsDoubles:
            return self.prepare(setup.in_doubles(), x, job)
        return setup, base, queries

    def pairwise(self, x: Rows | None, dtype: Any, out: Any, job: Job) -> Any:
        rows, y = x or self.y, self.y
        shape = rows.count, y.count
        if out is not None:
            dtype = _check_out(out, shape, dtype, rows, y)
        setup = set_up(self.measure, rows, y, dtype)
        if out is None:
            require_memory(
                shape[0] * shape[1] * setup.result.itemsize,
                "the full matrix",
                "use nearest or pairs, which never hold it, or pass a memory-mapped out=",
            )
            out = np.empty(shape, setup.result)
        setup, base, queries = self.prepare(setup, x, job)
        first = 0
        try:
            if out.dtype == setup.working and out.flags.carray:
                base.matrix(queries, out, job)
                return labelled(out, rows.index, y.index)
            # Through a block of the working type.
            queries = setup.operands(rows, job) if queries is None else queries
            step = max(1, _BLOCK_CELLS // max(y.count, 1))
            for first in range(0, rows.count, step):
                end = min(first + step, rows.count)
                block = np.empty((end - first, y.count), setup.working)
                part = part_of(job, first / rows.count, end / rows.count)
                base.matrix([_band(operand, first, end) for operand in queries], block, part)
                out[first:end] = as_result(block, setup)
        except OutOfRange as error:
            error.row += first
            raise range_error(error, rows, y) from None
        return labelled(out, rows.index, y.index)

    def nearest(self, x: Rows | None, k: int, dtype: Any, job: Job) -> Neighbors:
        rows = x or self.y
        k = min(whole_number(k, "k"), max(self.y.count - (x is None), 0))
        require_memory(rows.count * k * 16, f"a result with k={k}", "lower k, or pass fewer rows")
        setup, base, queries = self.prepare(set_up(self.measure, rows, self.y, dtype), x, job)
        try:
            indices, scores = base.nearest(queries, rows.count, k, job)
        except OutOfRange as error:
            raise range_error(error, rows, self.y) from None
        return Neighbors(indices, as_result(scores, setup), rows.index, self.y.index)

    def nearest_both_ways(self, x: Rows, k: int, dtype: Any, job: Job) -> list[Neighbors]:
        """Also each base row's best queries, from the same pass where the layout allows."""
        setup, base, queries = self.prepare(set_up(self.measure, x, self.y, dtype), x, job)
        try:
            found = base.nearest_both_ways(queries, x.count, k, job)
        except OutOfRange:
            found = None  # One of the two passes below names the pair.
        if found is None:
            back = Search(x, self.measure)
            return [self.nearest(x, k, dtype, job), back.nearest(self.y, k, dtype, job)]
        return [Neighbors(indices, as_result(scores, setup)) for indices, scores in found]

    def pairs(self, x: Rows | None, threshold: float, dtype: Any, job: Job) -> Pairs:
        rows = x or self.y
        if not (isinstance(threshold, float | np.floating) and abs(threshold) == np.inf):
            threshold = real_number(threshold, "threshold")
        setup, base, queries = self.prepare(set_up(self.measure, rows, self.y, dtype), x, job)
        with np.errstate(over="ignore"):
            rounded = float(setup.result.type(threshold))
        most = rows.count * self.y.count
        if most > _BLOCK_CELLS:
            most = memory_limit() // _BYTES_PER_PAIR
        try:
            found = base.pairs(queries, rows.count, rounded, most, job)
        except OutOfRange as error:
            raise range_error(error, rows, self.y) from None
        if found is None:
            raise TooLargeError(
                f"more than {most:,} pairs pass threshold={threshold:g}, too many for memory; "
                "use a stricter threshold, or nearest"
            )
        return Pairs(found[0], found[1], as_result(found[2], setup), rows.index, self.y.index)


def _band(operand: Any, first: int, end: int) -> Any:
    if isinstance(operand, np.ndarray):
        return operand[first:end]
    starts, indices, values, width = operand
    entries = slice(starts[first], starts[end])
    return starts[first : end + 1] - starts[first], indices[entries], values[entries], width


def _check_out(out: Array, shape: tuple[int, int], dtype: Any, *inputs: Rows) -> np.dtype[Any]:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    own = result_type(out.dtype.newbyteorder("="), "the type of out")
    if dtype is not None and result_type(dtype) != own:
        raise ValueError(f"out holds {own}, but dtype is {np.dtype(dtype)}")
    for rows in inputs:
        if np.shares_memory(out, rows.data.data if rows.layout == "sparse" else rows.data):
            raise ValueError(
                f"out overlaps {rows.name}, which it would overwrite; pass a new array"
            )
    return own
