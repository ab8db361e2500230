from collections.abc import Sequence

from resemblance._core import Bound, Csr, Job
from resemblance._inputs import Array

RANK: int
MOMENTS: int

class Side(Bound):
    """Item or user neighbours from `pick`, what their entries point to, and their weight."""

    def __init__(
        self, entries: Array, similarities: Array, residuals: Csr, factor: float
    ) -> None: ...

def sorted_entries(
    rows: Array, columns: Array, values: Array, height: int, by_value: bool, job: Job
) -> tuple[Array, Array, Array]:
    """The data, indices and indptr of a CSR array. Repeats keep their order, or go by value."""

def posteriors(
    residuals: Csr, columns: Array, prior: Array, noise: float, explain: bool, job: Job
) -> tuple[Array, Array, Array]:
    """Each row's moments and change of squared error, and if asked each entry's explained part."""

def pick(
    similarity: Array,
    ratings: Csr,
    rows: Array,
    lists: Array,
    own: Array,
    k: int,
    least: float,
    job: Job,
) -> tuple[Array, Array]:
    """Each query's k best neighbours, as entries of `ratings` and similarities."""

def testimony(
    items: Side,
    users: Side,
    baselines: Array,
    habits: Array,
    levels: Array,
    width: float,
    exponent: float,
    doubt: float,
    job: Job,
) -> tuple[Array, Array, Array]:
    """Soft ratings, reliabilities and numbers of both sides' neighbours, strongest first."""

def bell_sums(
    starts: Array, centres: Array, habits: Array, levels: Array, width: float, job: Job
) -> Array:
    """For each run of `centres`, the sum of the distributions around them."""

def distances(x_cells: Array, x_logs: Array, y_cells: Array, y_logs: Array, job: Job) -> Array:
    """Chan-Darwiche distances, summed over the columns, of rows whose cells name rows of logs."""

def best_items(
    weights: Sequence[Csr],
    votes: Sequence[Csr],
    trust: Array | None,
    fame: Array | None,
    excluded: Csr,
    candidates: Array,
    n: int,
    job: Job,
) -> tuple[Array, Array]:
    """The n best columns of each row of the summed `weights[i] @ votes[i]`, and their scores."""
