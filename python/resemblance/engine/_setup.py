"""What is settled once for a measure and a kind of input: layout, plan and precision."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from .._core import engine as compiled
from .._inputs import float_type
from ._operands import Recipe
from ._plan import Plan
from .formula import Node, Row, needs_width, walk
from .missing import needs_dense_rows
from .names import refuse_as_measure
from .rows import FLOAT32, FLOAT64, MOST_ROWS_OR_FEATURES, Rows
from .transforms import Project

if TYPE_CHECKING:
    from ._bare import BareMeasure

Kept = TypeVar("Kept")


def remember(cache: dict[Hashable, Kept], key: Hashable, value: Kept, most: int = 64) -> Kept:
    """Keep `value` in a cache that starts afresh when it is full."""
    if len(cache) >= most:
        cache.clear()
    cache[key] = value
    return value


class Setup:
    """`working` is the type of the sums, and `result` that of the scores that are returned."""

    def __init__(
        self,
        plan: Plan,
        layouts: tuple[str, str],
        working: np.dtype[Any],
        result: np.dtype[Any],
        *,
        is_careful: bool = False,
    ) -> None:
        self._plan, self._layouts = plan, layouts
        self._careful: Setup | None = None
        self.working, self.result, self.rounds = working, result, working != result
        self.compiled = plan.rounded if self.rounds else plan.exact
        self.pack = compiled.FloatBase if working == FLOAT32 else compiled.DoubleBase
        self.x, self.y = (Recipe(plan, layout, working, is_careful) for layout in layouts)
        # With the width and the labels, it tells apart the ways in which one table may be packed.
        self.packing = plan.layout, working.char, result.char, is_careful

    def careful(self) -> Setup:
        """For rows with extreme values: sums in float64, rescaled where the measure allows."""
        if self._careful is None:
            self._careful = Setup(self._plan, self._layouts, FLOAT64, self.result, is_careful=True)
        return self._careful


def set_up(measure: BareMeasure, x: Rows, y: Rows, dtype: Any) -> Setup:
    """The setup for rows that are aligned."""
    key = x.layout, y.layout, x.type_code, y.type_code, y.n_features, y.labels, dtype
    try:
        return measure._setups[key]
    except (KeyError, TypeError):
        pass  # `_new` refuses a dtype that cannot be a key.
    except AttributeError:
        refuse_as_measure(measure)
    return remember(measure._setups, key, _new(measure, x, y, dtype))


def _is_projected(formula: Node) -> bool:
    """Whether every sum is over rows that a matrix has filled in."""
    rows = (p for node in walk(formula) for p in node.params if type(p) is Row)
    return all(any(isinstance(step, Project) for step in row.view) for row in rows)


def _fit_floats(rows: Rows, plan: Plan, width: int) -> bool:
    """Whether the rows may be summed in float32: bytes only if every sum stays exact."""
    if rows.type_code in "bB" and rows.layout == "dense":
        ends = np.iinfo(rows.type_code)
        return plan.sums_exactly_in_floats(ends.min, ends.max, width)
    return rows.layout == "bits" or rows.type_code in "ef"


def _new(measure: BareMeasure, x: Rows, y: Rows, dtype: Any) -> Setup:
    # Keys stand for the features that occur, and a plan for labels knows of no others.
    is_open = y.keys and (y.n_features is None or y.labels is not None)
    if is_open and needs_width(measure.expression):
        hint = ", and skip what they lack with missing_values=0" * measure._skips
        raise ValueError(
            f"{getattr(measure, 'name', 'the measure')} needs the number of features, which "
            f"{y.name} does not give; pass a table with a column for each feature, or use a "
            f"measure that ignores what both rows lack, such as jaccard or cosine{hint}"
        )
    layouts = x.layout, y.layout
    layout = y.layout if x.layout == y.layout else "sparse" if "sparse" in layouts else "dense"
    if layout == "sparse" and _is_projected(measure.expression):
        layout = "dense"
    if measure._skips and (layout == "bits" or needs_dense_rows(measure.expression)):
        layout = "dense"
    width = y.n_features if y.labels is None else len(y.labels)
    width = MOST_ROWS_OR_FEATURES if width is None else width
    plan = measure._plan(layout, width, y.labels)
    default = FLOAT32 if x.type_code == y.type_code == "f" else FLOAT64
    result = default if dtype is None else float_type(dtype, "dtype")
    rows_fit = plan.counts_only or all(_fit_floats(rows, plan, width) for rows in (x, y))
    return Setup(plan, layouts, result if plan.fits_floats and rows_fit else FLOAT64, result)
