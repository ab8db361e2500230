import enum
from typing import Never, type_check_only

from resemblance._core import Job
from resemblance._inputs import Array

@type_check_only
class _Bound(type):
    """pybind11's metaclass."""

class Fall(enum.Enum):
    step = 0
    ratio = 1
    linear = 2
    __pybind11_native_enum__: object

class Rule(metaclass=_Bound):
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
    ) -> None: ...

class Retrieved(metaclass=_Bound):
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
    job: Job,
) -> list[Retrieved]:
    """The best cases for each list of rules."""
