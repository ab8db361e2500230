import enum
from typing import Never

from resemblance._core import Bound, Job
from resemblance._inputs import Array

class Fall(enum.Enum):
    step = 0
    ratio = 1
    linear = 2
    __pybind11_native_enum__: object

class Rule(Bound):
    """Score 1 from `low` to `high`, and fall outside. See cpp/kernels/cases/cases.hpp."""

    def __init__(
        self,
        cells: Array,
        offset: float,
        lookup: Array | None,
        fall: Fall,
        low: float,
        high: float,
        hard: bool,
        least_kept: float,
        most_kept: float,
        scale: float,
        noise: float,
        negated: bool,
    ) -> None: ...

class TieOrder(Bound):
    """All the cases, in the order in which tied ones are listed."""

    def __init__(self, cases: Array) -> None: ...

class Retrieved(Bound):
    def __init__(self, *args: Never, **kwargs: Never) -> None: ...
    @property
    def rows(self) -> Array: ...
    @property
    def scores(self) -> Array: ...
    @property
    def locals(self) -> Array:
        """Rows x criteria, flat."""

def retrieve(
    rules: list[list[Rule]],
    weights: list[list[float]],
    rows: int,
    k: int,
    skip_missing: bool,
    ties: TieOrder | None,
    job: Job,
) -> list[Retrieved]:
    """The best cases for each list of rules."""

def count_kept(rules: list[Rule], rows: int, job: Job) -> int:
    """How many cases meet the hard rules."""
