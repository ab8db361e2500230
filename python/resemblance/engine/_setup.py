"""What a call settles before it scores: layout, plan and precision."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._core import formula as compiled
from .._inputs import place
from .._jobs import Job
from ._operands import Side
from ._plan import Plan
from .formula import steps_in
from .rows import FLOAT32, FLOAT64, Rows
from .steps import Select, Weigh

if TYPE_CHECKING:
    from ._bare import BareMeasure


class Setup(NamedTuple):
    plan: Plan
    # The type of the sums, and of the scores that are returned.
    working: np.dtype[Any]
    result: np.dtype[Any]

    @property
    def compiled(self) -> compiled.Plan:
        return self.plan.exact if self.working == self.result else self.plan.rounded

    def in_doubles(self) -> Setup:
        return self._replace(working=FLOAT64)

    def operands(self, rows: Rows, job: Job) -> list[Any]:
        return Side(rows, self.plan, self.working, Job(job.threads)).operands()


def result_type(dtype: Any, name: str = "dtype") -> np.dtype[Any]:
    if (chosen := np.dtype(dtype)) not in (FLOAT32, FLOAT64):
        raise TypeError(f"{name} is {chosen}, but scores are float32 or float64")
    return chosen


def _refuse_ambiguous_positions(measure: BareMeasure, x: Rows, y: Rows) -> None:
    if x.columns is None or y.columns is None or x.columns.equals(y.columns):
        return
    labels = set(y.columns)
    for step in steps_in(measure.expression) if labels == set(x.columns) else ():
        if isinstance(step, Select | Weigh) and (
            step.keys is None or any(isinstance(k, int) and k not in labels for k in step.keys)
        ):
            raise ValueError(
                f"the measure picks or weighs columns by position, but {x.name} and {y.name} have "
                "theirs in different orders; give it their names, or put both in one order"
            )


def set_up(measure: BareMeasure, x: Rows, y: Rows, dtype: Any) -> Setup:
    """Also aligns the features of `x` with those of `y`."""
    if not hasattr(measure, "_plans"):
        raise TypeError(
            f"measure is {measure!r}, but must be one from resemblance.measures, such as "
            "measures.cosine or measures.tversky(x_only=0.9, y_only=0.1)"
        )
    layout = y.layout
    if x is not y:
        if measure._reads_labels:
            _refuse_ambiguous_positions(measure, x, y)
        x.align_with(y) if y.count or y.width else y.align_with(x)
        if layout == "bits":
            x.pack_if_binary()
        if x.layout != y.layout:
            layout = "sparse" if "sparse" in (x.layout, y.layout) else "dense"
    plan = measure._plan(layout, y.width, x.columns if y.columns is None else y.columns)
    if dtype is None:
        result = FLOAT32 if x.single and y.single else FLOAT64
    else:
        result = result_type(dtype)
    fits_floats = plan.fits_floats and (
        plan.counts_only or all(r.single or r.layout == "bits" for r in (x, y))
    )
    return Setup(plan, result if fits_floats else FLOAT64, result)


def range_error(error: compiled.OutOfRange, x: Rows, y: Rows) -> ValueError:
    row, column, value, least, greatest = (
        error.row,
        error.column,
        error.value,
        error.least,
        error.greatest,
    )
    pair = f"{place(x.name, [row], [x.index])} and {place(y.name, [column], [y.index])}"
    allowed = f"[{least:g}, {greatest:g}]" if greatest < 1e30 else f"[{least:g}, inf)"
    return ValueError(
        f"the measure's formula reaches {value:g} for {pair}, where it must stay in {allowed}; "
        "correct the formula or its kind=, or the worst or maximum that it was rescaled by"
    )


def as_result(scores: Any, setup: Setup) -> Any:
    """Scores in the result's type, which they were rounded to already."""
    if setup.working != setup.result and np.isinf(scores).any():
        raise ValueError("a score is too large for float32; pass dtype='float64'")
    return scores.astype(setup.result, copy=False)
