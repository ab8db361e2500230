"""How one side's rows are checked and transformed into the operands of a plan."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, NoReturn, TypeAlias

import numpy as np

from .._core.arrays import Limits
from .._core.formula import OutOfRange
from .._inputs import (
    Array,
    InputValueError,
    canonical_csr,
    compressed,
    place,
    plain,
    rounding_noise,
    with_values,
)
from .._jobs import Job
from .._machine import require_memory
from ._bits import BINARY_REASON
from ._plan import Plan
from .formula import View
from .missing import Skip, has_gaps, skips
from .rows import FLOAT32, NARROW_TYPES, Rows
from .steps import Require, Rescale, Step, Take
from .transforms import Project

Stage: TypeAlias = Callable[[Any, Rows, Job], Any]
_FINITE = Require()
# The sizes of a row's largest value at which rescaling it can be left out.
_MODERATE = 2.0**-40, 2.0**40
# Rows of fewer features are widened, since boxes serve them better than narrow sums do.
_FEWEST_NARROW_FEATURES = 33
_LEAST_FLOAT16 = 2.0**-24
_KEYED_BINARY_REASON = (
    "sets hold only 0 and 1; use a measure of amounts, such as fuzzy_jaccard, or pass each row as "
    "the set of its keys"
)


class ExtremeValues(Exception):
    """Sums of these rows could overflow or vanish, unless the call is made with more care."""


class Recipe:
    """A list of stages, each of which takes the rows or what an earlier stage has made.

    It is worked out once for rows of `layout`, so that a call only runs through the list. The
    methods that build it return the slot that will hold their result.
    """

    def __init__(self, plan: Plan, layout: str, working: np.dtype[Any], is_careful: bool) -> None:
        self._plan, self._layout, self._working = plan, layout, working
        self._is_careful = is_careful
        self._stages: list[tuple[Stage, int]] = []
        self._slots: dict[Hashable, int] = {}
        self._rules: dict[View, list[Require]] = defaultdict(list)
        self._peaks: dict[View, list[tuple[float, float]]] = defaultdict(list)

        checks = [(self._as_run(view), rule) for view, rule in plan.checks]
        operands = [(self._as_run(view), packed) for view, packed in plan.operands]
        views = [view for view, _ in checks + operands]
        self._transformed = {view[:end] for view in views for end in range(len(view))}
        for view, rule in checks:
            self._rules[view].append(rule)
        for view, packed in operands:
            if not packed:
                self._peaks[view].append(plan.safe_peaks(working == FLOAT32))
        for view, rule in checks:
            if self._is_bits(view) and rule.least <= 0 and rule.greatest >= 1:
                continue
            if rule.binary:
                self._add(("binary", view), partial(_require_binary, view), self._values(view))
            else:
                self._floats(view)
        self._outputs = [self._operand(view, packed) for view, packed in operands]

    def operands(self, rows: Rows, job: Job) -> list[Any]:
        made = [rows.data]
        for stage, source in self._stages:
            made.append(stage(made[source], rows, job))
        return list(map(made.__getitem__, self._outputs))

    def _as_run(self, view: View) -> View:
        """Unless careful, a check of the rows' size takes the place of each rescaling."""
        steps: list[Step] = []
        for step in view:
            if isinstance(step, Rescale) and not self._is_careful:
                self._peaks[tuple(steps)].append(_MODERATE)
            else:
                steps.append(step)
        return tuple(steps)

    def _add(self, key: Hashable, stage: Stage, source: int) -> int:
        if key not in self._slots:
            self._stages.append((stage, source))
            self._slots[key] = len(self._stages)
        return self._slots[key]

    def _is_bits(self, view: View) -> bool:
        return self._layout == "bits" and _only_takes(view)

    def _is_sparse(self, view: View) -> bool:
        return self._plan.layout == "sparse" or (self._layout == "sparse" and not _projects(view))

    def _operand(self, view: View, packed: bool) -> int:
        if not packed:
            floats = self._floats(view)
            is_sparse = self._plan.layout == "sparse"
            return self._add(("csr", view), _compressed, floats) if is_sparse else floats
        if not self._is_bits(view):
            return self._add(("packed", view), _packed, self._values(view))
        return self._add(("packed", view), partial(_bit_columns, view), 0) if view else 0

    def _values(self, view: View) -> int:
        """The rows after `view`, of the input's own type until a step needs floats."""
        if view:
            before, step = view[:-1], view[-1]
            if skips(view):
                is_first = isinstance(step, Take | Skip)
                source = self._values(before) if is_first else self._floats(before)
                return self._add(("values", view), partial(_transformed, step), source)
            if self._is_sparse(before) and not step.keeps_zeros:
                raise ValueError(
                    "this measure transforms rows in a way that would fill in the zeros of sparse "
                    "input; pass a dense table (of a sparse matrix, its .toarray()) if it fits"
                )
            source = self._values(before) if isinstance(step, Take) else self._floats(before)
            return self._add(("values", view), partial(_transformed, step), source)
        if self._plan.layout == "sparse" and self._layout != "sparse":
            return self._add("sparse", _as_sparse, 0)
        if self._layout == "sparse" and self._plan.layout == "dense" and self._plan.skips:
            return self._add("dense", _as_dense, 0)
        return self._add("unpacked", _unpacked, 0) if self._layout == "bits" else 0

    def _floats(self, view: View) -> int:
        check = _Check(view, self._rules[view], self._peaks[view], self._working, self._is_careful)
        is_final = _only_takes(view) and view not in self._transformed
        may_stay = is_final and self._plan.layout == "dense" and not self._plan.skips
        return self._add(("floats", view), partial(check.floats, may_stay), self._values(view))


class _Check:
    """All that the values after `view` must meet, which one compiled pass tests."""

    def __init__(
        self,
        view: View,
        rules: list[Require],
        peaks: list[tuple[float, float]],
        working: np.dtype[Any],
        is_careful: bool,
    ) -> None:
        self._view, self._working, self._is_careful = view, working, is_careful
        self._rules = [*rules, _FINITE]
        self._has_gaps = has_gaps(view)
        self._lowest = max((lowest for lowest, _ in peaks), default=0.0)
        self._highest = min((highest for _, highest in peaks), default=math.inf)
        self._least = max(-self._highest, *(rule.least for rule in self._rules))
        self._greatest = min(self._highest, *(rule.greatest for rule in self._rules))
        self._limits = Limits(least=self._least, greatest=self._greatest, least_peak=self._lowest)

    def floats(self, may_stay_narrow: bool, values: Any, rows: Rows, job: Job) -> Any:
        """The values in the working type or a narrow one, if they pass."""
        is_dense = type(values) is np.ndarray
        entries = values if is_dense else values.data
        if may_stay_narrow and is_dense and values.dtype in NARROW_TYPES and self._admits(values):
            # To the kernels, plain uint8 is packed bits.
            return np.ascontiguousarray(values).view("V1" if values.dtype == "B" else values.dtype)
        if entries.dtype != self._working or not entries.flags.c_contiguous:
            size = entries.size * self._working.itemsize
            require_memory(size, f"a copy of {rows.name}", "work on a slice of it at a time")
            with np.errstate(over="ignore"):
                entries = np.ascontiguousarray(entries, self._working)
            values = entries if is_dense else with_values(values, entries)
        limits = self._limits
        if self._has_gaps and is_dense:
            ends = [f.reduce(entries, axis=1, initial=np.nan) for f in (np.fmin, np.fmax)]
            if limits.admit(self._filled(np.stack(ends, axis=1)), job):
                return values
            if (mended := self._without_noise(filled := self._filled(values))) is None:
                self._explain(filled, rows)
            return self.floats(False, np.where(np.isnan(values), values, mended), rows, job)
        if (
            limits.admit(entries, job)
            if is_dense
            else limits.admit_sparse(values.indptr, entries, job)
        ):
            return values
        if (mended := self._without_noise(entries)) is None:
            self._explain(values, rows)
        if is_dense:
            return self.floats(False, mended, rows, job)
        values = with_values(values, mended)
        # Where cells are skipped, a stored 0 is a known one.
        return self.floats(
            False, values if skips(self._view) else canonical_csr(values, rows.name), rows, job
        )

    def _admits(self, values: Array) -> bool:
        """Whether narrow values pass, and are worth keeping as they are."""
        if values.shape[1] < _FEWEST_NARROW_FEATURES or not len(values):
            return False
        if values.dtype == "e":
            # NumPy compares float16 slowly, but numbers of one sign are ordered as their bits are.
            as_whole = values.view(np.int16), values.view(np.uint16)
            ends = [end.view("e") for bits in as_whole for end in (bits.min(), bits.max())]
        else:
            whole = np.iinfo(values.dtype)
            ends = [
                whole.min if whole.min >= self._least else values.min(),
                whole.max if whole.max <= self._greatest else values.max(),
            ]
        return self._lowest <= _LEAST_FLOAT16 and all(
            math.isfinite(end) and self._least <= end <= self._greatest for end in map(float, ends)
        )

    def _without_noise(self, entries: Array) -> Array | None:
        """The entries put back in range, if only rounding has pushed some out."""
        least = max(rule.least for rule in self._rules)
        greatest = min(rule.greatest for rule in self._rules)
        with np.errstate(all="ignore"):
            mended = entries.clip(least, greatest).astype(entries.dtype, copy=False)
            moved = abs(mended - entries).max(initial=0)
        noise = rounding_noise(entries.dtype) * min(abs(mended).max(initial=0), 1)
        return mended if 0 < moved <= noise else None

    def _filled(self, values: Array) -> Array:
        """With a value that breaks no rule in each gap."""
        least, greatest = max(r.least for r in self._rules), min(r.greatest for r in self._rules)
        return np.where(np.isnan(values), min(max(0, least), greatest), values)

    def _explain(self, values: Any, rows: Rows) -> NoReturn:
        entries = _entries(values)
        for rule in self._rules:
            good = np.isfinite(entries) & (entries >= rule.least) & (entries <= rule.greatest)
            if not good.all():
                _refuse(rows, self._view, values, ~good, rule.why)
        if not self._is_careful:
            raise ExtremeValues
        sizes = np.abs(entries)
        if not (bad := sizes > self._highest).any():
            peaks = abs(values).max(axis=1)
            peaks = peaks if entries is values else peaks.data
            bad = sizes == peaks[peaks > 0].min()
        why = (
            f"this measure needs each row's largest value between {self._lowest:.0e} and "
            f"{self._highest:.0e}; rescale the rows"
        )
        _refuse(rows, self._view, values, bad, why)


def _entries(values: Any) -> Array:
    return values if isinstance(values, np.ndarray) else values.data


def _only_takes(view: View) -> bool:
    return all(isinstance(step, Take) for step in view)


def _projects(view: View) -> bool:
    return any(isinstance(step, Project) for step in view)


def _taken(view: View, columns: Any) -> Any:
    """Where `columns` of the rows after `view` were in the input."""
    for step in reversed(view):
        columns = np.array(step.positions, np.intp)[columns] if isinstance(step, Take) else columns
    return columns


def _as_sparse(_: Array, rows: Rows, job: Job) -> Any:
    return rows.as_sparse()


def _as_dense(matrix: Any, rows: Rows, job: Job) -> Array:
    remedy = "if absent entries are unknown, pass missing_values=0, which keeps the rows sparse"
    require_memory(32 * rows.count * rows.width, f"{rows.name} with its known zeros", remedy)
    return matrix.toarray()


def _unpacked(packed: Array, rows: Rows, job: Job) -> Array:
    remedy = "pass sparse rows instead"
    require_memory(8 * rows.count * rows.width, f"unpacking {rows.name} for this measure", remedy)
    return np.unpackbits(packed, axis=1, count=rows.width)


def _bit_columns(view: View, _: Array, rows: Rows, job: Job) -> Array:
    return rows.take_columns(_taken(view, slice(None)))


def _packed(values: Array, rows: Rows, job: Job) -> Array:
    return np.ascontiguousarray(np.packbits(values != 0, axis=1))


def _compressed(values: Any, rows: Rows, job: Job) -> Any:
    return compressed(values)


def _transformed(step: Step, values: Any, rows: Rows, job: Job) -> Any:
    with np.errstate(all="ignore"):
        try:
            return step.run(values, job)
        except OutOfRange as error:
            raise ValueError(
                f"the measure's transform of {rows.name} takes a root or a logarithm of "
                f"{error.value:g}"
            ) from None


def _require_binary(view: View, values: Any, rows: Rows, job: Job) -> None:
    if has_gaps(view) and isinstance(values, np.ndarray):
        values = np.where(np.isnan(values), 0, values)
    entries = _entries(values)
    if (bad := (entries != 0) != entries).any():
        _refuse(rows, view, values, bad, _KEYED_BINARY_REASON if rows.keys else BINARY_REASON)


def _refuse(rows: Rows, view: View, values: Any, bad: Array, why: str) -> NoReturn:
    """Name the input's cell that gave the first `bad` entry, or one that is not even finite."""
    entries = _entries(values).ravel()
    entry = int(np.argmax(bad))
    if not (finite := np.isfinite(entries)).all():
        entry, why = int(np.argmin(finite)), f"{_FINITE.why}; fill or drop it"
        if np.isnan(entries[entry]) and _only_takes(view):
            why += ", or use the measure's .skip_missing()"
    if isinstance(values, np.ndarray):
        row, column = divmod(entry, values.shape[1])
    else:
        row, column = int(np.searchsorted(values.indptr, entry, "right")) - 1, values.indices[entry]
    at = (row,) if _projects(view) else (row, _taken(view, column))
    cell = place(rows.name, at, (rows.index, rows.column_names))
    is_changed = not all(isinstance(step, Take | Skip) or step.optional for step in view)
    verb = "is transformed to" if is_changed else "is"
    raise InputValueError(cell, f" {verb} {plain(entries[entry])!r}, but {why}")
