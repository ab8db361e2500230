"""Tables and vectors are uint8 positions on the scale, with 255 for a missing pair."""

from typing import Never

from resemblance._core import Bound, Job
from resemblance._inputs import Array

class Cooling(Bound):
    def __init__(self, sweeps: int, descents: int, hot: float, cold: float) -> None: ...

class Plan(Bound):
    """See cpp/neuromatrix/search.hpp."""

    def __init__(
        self,
        first: Cooling,
        again: Cooling,
        last: Cooling,
        restarts: int,
        swaps: int,
        patience: int,
        candidates: int,
    ) -> None: ...

class SetCover(Bound):
    def __init__(self, *args: Never, **kwargs: Never) -> None: ...
    @property
    def sets(self) -> list[int]:
        """Empty if no cover was found that beats the known one."""

    @property
    def least(self) -> int:
        """No cover has fewer sets."""

def search(
    table: Array,
    levels: int,
    overshoot: bool,
    k: int,
    start: Array,
    plan: Plan,
    seed: int,
    job: Job,
) -> Array: ...
def cover(table: Array, levels: int, limit: int, job: Job) -> Array: ...
def least_set_cover(holds: Array, known: int, least: int, work: int, job: Job) -> SetCover: ...
def heuristic(table: Array, levels: int, job: Job) -> tuple[Array, Array]: ...
def rank(
    table: Array, levels: int, overshoot: bool, vectors: Array, count: int, job: Job
) -> tuple[Array, Array]:
    """The first `count` vectors of the greedy order, and the loss that each leaves."""
