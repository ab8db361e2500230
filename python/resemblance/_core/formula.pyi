from collections.abc import Sequence

from resemblance._core import Job
from resemblance._inputs import Array

class OutOfRange(Exception):
    """Its arguments are the row, the column, the value and the two ends of the range."""

class Program:
    def __init__(
        self,
        leaves: int,
        registers: int,
        constants: Sequence[float],
        instructions: Sequence[tuple[int, int, Sequence[int], Sequence[float]]],
        /,
    ) -> None: ...
    def evaluate(self, leaves: Array, job: Job, /) -> Array: ...

class Plan:
    def __init__(
        self,
        folds: Sequence[tuple[int, float, int, int, int]],
        totals: Sequence[tuple[int, float, int, int, int]],
        program: Program,
        mirror: Program | None,
        symmetric: bool,
        lower_is_better: bool,
        /,
    ) -> None: ...
