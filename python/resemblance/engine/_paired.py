"""Row i with row i."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._core import engine as compiled
from .._core.formula import OutOfRange
from .._inputs import Array
from .._jobs import Job
from ._operands import NeedsDoubles
from ._setup import as_result, range_error, set_up
from .rows import Rows

if TYPE_CHECKING:
    from ._bare import BareMeasure


def score_paired(measure: BareMeasure, x: Rows, y: Rows, dtype: Any, job: Job) -> Array:
    if x.count != y.count:
        raise ValueError(f"{x.name} has {x.count} rows and {y.name} has {y.count}; they must match")
    setup = set_up(measure, x, y, dtype)
    try:
        left, right = setup.operands(x, job), setup.operands(y, job)
    except NeedsDoubles:
        setup = setup.in_doubles()
        left, right = setup.operands(x, job), setup.operands(y, job)
    scores = np.empty(x.count, setup.working)
    try:
        compiled.paired(setup.compiled, left, right, scores, job)
    except OutOfRange as error:
        raise range_error(error, x, y) from None
    return as_result(scores, setup)
