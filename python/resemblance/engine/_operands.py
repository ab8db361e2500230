"""One side's rows, checked and transformed into the operands of a plan."""

import math
from typing import Any

import numpy as np

from .._core import arrays
from .._core.formula import OutOfRange
from .._inputs import Array, place, plain
from .._jobs import Job
from .._machine import require_memory
from ._plan import Plan
from .formula import View
from .rows import FLOAT32, Rows
from .steps import Require, Rescale, Take, with_entries

_FINITE = Require()


class NeedsDoubles(Exception):
    """Float32 sums of these rows would overflow or vanish."""


class Side:
    def __init__(self, rows: Rows, plan: Plan, dtype: np.dtype[Any], job: Job) -> None:
        self._rows, self._plan, self._dtype, self._job = rows, plan, dtype, job
        self._values: dict[View, Any] = {}
        self._surveys: dict[int, tuple[Any, tuple[float, float, float]]] = {}

    def operands(self) -> list[Any]:
        for view, rule in self._plan.checks:
            self._check(view, rule)
        return [
            self._packed(view) if packed else self._floats(view)
            for view, packed in self._plan.operands
        ]

    def _is_bits(self, view: View) -> bool:
        return self._rows.layout == "bits" and all(isinstance(step, Take) for step in view)

    def _packed(self, view: View) -> Array:
        if not self._is_bits(view):
            packed = np.packbits(self._view(view) != 0, axis=1)
        elif view:
            packed = self._rows.take_columns(self._positions(view))
        else:
            packed = self._rows.data
        return np.ascontiguousarray(packed)

    def _floats(self, view: View) -> Any:
        values = self._as_floats(view)
        self._check_size(view, *self._survey(values))
        if isinstance(values, np.ndarray):
            return values
        starts = np.ascontiguousarray(values.indptr, dtype=np.int64)
        indices = np.ascontiguousarray(values.indices, dtype=np.int32)
        return starts, indices, values.data, values.shape[1]

    def _view(self, view: View) -> Any:
        """The rows after `view`; of the input's own type until something needs floats."""
        if view not in self._values:
            self._values[view] = self._transformed(view) if view else self._in_layout()
        return self._values[view]

    def _in_layout(self) -> Any:
        rows = self._rows
        if self._plan.layout == "sparse" and rows.layout != "sparse":
            from scipy import sparse

            blocks = rows.blocks() if rows.layout == "bits" else [_sparse_ready(rows.data)]
            return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
        if rows.layout != "bits":
            return rows.data
        size = 2 * rows.count * rows.width * self._dtype.itemsize
        require_memory(size, f"unpacking {rows.name} for this measure", "pass sparse rows instead")
        return np.unpackbits(rows.data, axis=1, count=rows.width)

    def _as_floats(self, view: View) -> Any:
        values = self._view(view)
        entries = values if isinstance(values, np.ndarray) else values.data
        if entries.dtype != self._dtype or not entries.flags.c_contiguous:
            remedy = "work on a slice of it at a time"
            require_memory(
                entries.size * self._dtype.itemsize, f"a copy of {self._rows.name}", remedy
            )
            with np.errstate(over="ignore"):
                floats = np.ascontiguousarray(entries, dtype=self._dtype)
            values = self._values[view] = (
                floats if entries is values else with_entries(values, floats)
            )
        return values

    def _transformed(self, view: View) -> Any:
        before, step = view[:-1], view[-1]
        if isinstance(step, Take):
            return step.apply(self._view(before))
        self._check(before, _FINITE)
        values = self._as_floats(before)
        if isinstance(step, Rescale):
            least, greatest, least_peak = self._survey(values)
            if least_peak > 2.0**-40 and max(-least, greatest) < 2.0**40:
                return values
        try:
            if self._plan.layout == "sparse" and not step.keeps_zeros:
                raise ValueError(
                    "this measure transforms rows in a way that would fill in the zeros of sparse "
                    "input; pass dense rows, with .toarray(), if they fit"
                )
            with np.errstate(all="ignore"):
                return step.apply(values)
        except OutOfRange as error:
            raise ValueError(
                f"the measure's transform of {self._rows.name} takes a root or a logarithm of "
                f"{error.value:g}"
            ) from None

    def _survey(self, values: Any) -> tuple[float, float, float]:
        if id(values) not in self._surveys:
            if isinstance(values, np.ndarray):
                found = arrays.survey(values, self._job)
            else:
                found = _survey_sparse(values, self._job)
            # Holding the array keeps its id from being used again.
            self._surveys[id(values)] = values, found
        return self._surveys[id(values)][1]

    def _check(self, view: View, rule: Require) -> None:
        if self._is_bits(view) and rule.least <= 0 and rule.greatest >= 1:
            return
        if rule.binary:
            values = self._view(view)
            entries = values if isinstance(values, np.ndarray) else values.data
            if not (bad := (entries != 0) != entries).any():
                return
        else:
            values = self._as_floats(view)
            least, greatest, _ = self._survey(values)
            if least >= rule.least and greatest <= rule.greatest:
                return
            entries = values if isinstance(values, np.ndarray) else values.data
            bad = ~(np.isfinite(entries) & (entries >= rule.least) & (entries <= rule.greatest))
        self._refuse(view, int(np.argmax(bad)), rule.why)

    def _check_size(self, view: View, least: float, greatest: float, least_peak: float) -> None:
        single = self._dtype == FLOAT32
        lowest, highest = self._plan.safe_peaks(single)
        if least_peak >= lowest and -least <= highest and greatest <= highest:
            return
        if single:
            raise NeedsDoubles
        self._check(view, _FINITE)
        values = self._view(view)
        sizes = np.abs(values if isinstance(values, np.ndarray) else values.data)
        culprit = max(-least, greatest) if least_peak >= lowest else least_peak
        why = f"this measure needs each row's largest value between {lowest:.0e} and {highest:.0e}"
        self._refuse(view, int(np.argmax(sizes == culprit)), f"{why}; rescale the rows")

    def _positions(self, view: View) -> Array:
        positions = np.arange(self._rows.width)
        for step in view:
            positions = positions[list(step.positions)] if isinstance(step, Take) else positions
        return positions

    def _refuse(self, view: View, entry: int, why: str) -> None:
        rows, values = self._rows, self._view(view)
        if isinstance(values, np.ndarray):
            row, column = divmod(entry, values.shape[1])
            value = values[row, column]
        else:
            row = int(np.searchsorted(values.indptr, entry, side="right")) - 1
            column, value = values.indices[entry], values.data[entry]
        if any(isinstance(step, Take) for step in view):
            column = self._positions(view)[column]
        cell = place(rows.name, (row, column), (rows.index, rows.columns))
        changed = not all(isinstance(step, Take) or step.optional for step in view)
        verb = "is transformed to" if changed else "is"
        why = why if math.isfinite(value) else f"{_FINITE.why}; fill or drop it"
        raise ValueError(f"{cell} {verb} {plain(value)!r}, but {why}")


def _sparse_ready(dense: Array) -> Array:
    return dense.astype(np.float64) if dense.dtype.char == "e" else dense


def _survey_sparse(rows: Any, job: Job) -> tuple[float, float, float]:
    starts = rows.indptr[:-1][np.diff(rows.indptr) > 0]
    least, greatest, _ = arrays.survey(rows.data.reshape(1, -1), job)
    peaks = np.maximum.reduceat(rows.data if least >= 0 else np.abs(rows.data), starts)
    return least, greatest, float(peaks.min(initial=np.inf, where=peaks > 0))
