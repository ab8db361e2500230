from resemblance._core import Job
from resemblance._inputs import Array

def survey(rows: Array, job: Job, /) -> tuple[float, float, float]:
    """Least value, greatest value and least non-zero row peak; all NaN unless all is finite."""
