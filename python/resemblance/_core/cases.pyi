from typing import Any

from resemblance._core import Job
from resemblance._inputs import Array

def retrieve(
    queries: list[list[tuple[Any, float]]], rows: int, k: int, skip_missing: bool, job: Job, /
) -> list[tuple[Array, Array, Array]]:
    """For each list of (rule, weight): the best rows, their scores, and criteria x rows locals."""
