from resemblance._core import Job
from resemblance._inputs import Array

from .formula import Plan

class Doubles:
    def __init__(
        self,
        plan: Plan,
        least: float,
        greatest: float,
        least_peak: float,
        binary: bool,
        spread: bool,
        /,
    ) -> None: ...
    def pair(self, x: Array, y: Array, /) -> float | None: ...
    def paired(self, x: Array, y: Array, job: Job, /) -> Array | None: ...
    def matrix(self, x: Array, y: Array | None, /) -> Array | None: ...
    def nearest(self, x: Array, y: Array | None, k: int, /) -> tuple[Array, Array] | None: ...

Floats = Doubles
