from typing import Any, TypeAlias

from resemblance._core import Job
from resemblance._inputs import Array

SUM_TOLERANCE: float
_Fused: TypeAlias = tuple[int, Array, Any, Any]

def fuse(masses: Array, reliability: Array | None, rule: int, job: Job, /) -> _Fused:
    """Outcome (0 fused, 1 total conflict, 2 bad input), masses, ignorance and conflict.

    `reliability` has one value per source, or one per row and source.
    """

def bintree(
    masses: Array, reliability: Array | None, rule: int, job: Job, /
) -> tuple[_Fused, Array, Array, Array]:
    """`fuse` of one row, the leaves' order, the disagreements and each split's two weights."""
