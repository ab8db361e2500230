import enum
from typing import Any, Final, Never, final

from _typeshed import structseq

from resemblance._core import Bound, Job
from resemblance._inputs import Array

SUM_TOLERANCE: float

class Rule(enum.Enum):
    pcr6 = 0
    pcr6_sequential = 1
    rc = 2
    mrc = 3
    dempster = 4
    yager = 5
    average = 6
    __pybind11_native_enum__: object

class Outcome(enum.Enum):
    fused = 0
    total_conflict = 1
    bad_input = 2
    __pybind11_native_enum__: object

@final
class Fused(structseq[Any], tuple[Outcome | None, Array, Any, Any]):
    __match_args__: Final = ("failure", "masses", "ignorance", "conflict")
    @property
    def failure(self) -> Outcome | None: ...
    @property
    def masses(self) -> Array: ...
    @property
    def ignorance(self) -> Any: ...
    @property
    def conflict(self) -> Any: ...

class Bintree(Bound):
    def __init__(self, *args: Never, **kwargs: Never) -> None: ...
    @property
    def fused(self) -> Fused: ...
    @property
    def order(self) -> Array: ...
    @property
    def disagreement(self) -> Array: ...
    @property
    def left_weights(self) -> Array: ...
    @property
    def right_weights(self) -> Array: ...

def fuse(
    masses: Array,
    reliability: Array | None,
    noise: float,
    rule: Rule,
    single: bool,
    vacuous_on_conflict: bool,
    job: Job,
) -> Fused:
    """`reliability` has a value per source, or per row and source. `single` asks for float32."""

def bintree(
    masses: Array, reliability: Array | None, noise: float, rule: Rule, job: Job
) -> Bintree:
    """`fuse` of one row, with the leaves' order, the disagreements and each split's weights."""
