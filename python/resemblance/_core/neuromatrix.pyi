"""Tables and vectors are uint8 positions on the scale, with 255 for a missing pair."""

from resemblance._core import Job
from resemblance._inputs import Array

_Cooling = tuple[int, int, float, float]
_Plan = tuple[_Cooling, _Cooling, _Cooling, int, int, int, int]

def search(
    table: Array,
    levels: int,
    overshoot: bool,
    k: int,
    start: Array,
    plan: _Plan,
    seed: int,
    job: Job,
    /,
) -> Array: ...
def cover(table: Array, levels: int, limit: int, job: Job, /) -> Array: ...
def heuristic(table: Array, levels: int, job: Job, /) -> tuple[Array, Array]: ...
def rank(
    table: Array, levels: int, overshoot: bool, vectors: Array, count: int, job: Job, /
) -> tuple[Array, Array]:
    """The first `count` vectors of the greedy order, and the loss that each leaves."""
