from collections.abc import Sequence

from resemblance._core import Bound, Csr, Job
from resemblance._inputs import Array

RANK: int
LINE: int
COMPARED_ROWS: int

class Side(Bound):
    """Item or user neighbours from `pick`, what their entries point to, and their weight."""

    def __init__(
        self, entries: Array, similarities: Array, residuals: Csr, factor: float
    ) -> None: ...

def sorted_entries(
    rows: Array, columns: Array, values: Array, height: int, by_value: bool, job: Job
) -> tuple[Array, Array, Array]:
    """The data, indices and indptr of a CSR array. Repeats keep their order, or go by value."""

def draw(
    ratings: Csr,
    features: Array,
    others: Array,
    pulls: Array,
    precision: Array,
    exposure: Array,
    sharpness: float,
    shape: float,
    seed: int,
    alike: bool,
    state: Array,
    totals: Array,
    job: Job,
) -> Array:
    """Draws each row's line of `state` anew and adds to `totals`. Gives the moments."""

def paired_dots(x: Array, rows: Array, y: Array, columns: Array, job: Job) -> Array:
    """The dot product of each `x[rows[i]]` and `y[columns[i]]`."""

def corated_similarities(
    rows: Csr, chosen: Array, transposed: Csr, shrinkage: float, job: Job
) -> Array:
    """The shrunk cosines, over co-rated entries, of `rows[chosen]` and each row of a base."""

def pick_corated(
    base: Csr,
    shrinkage: float,
    ratings: Csr,
    rows: Array,
    lists: Array,
    k: int,
    least: float,
    job: Job,
) -> tuple[Array, Array]:
    """As `pick`, by the shrunk cosines of the rows of `base`. Fastest in order of list."""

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
    widths: Array,
    exponent: float,
    doubt: float,
    job: Job,
) -> tuple[Array, Array, Array]:
    """Soft ratings, reliabilities and numbers of both sides' neighbours, strongest first."""

def bell_sums(
    starts: Array, centres: Array, habits: Array, levels: Array, widths: Array, job: Job
) -> Array:
    """For each run of `centres`, the sum of the distributions with about those means."""

def distances(x_cells: Array, x_logs: Array, y_cells: Array, y_logs: Array, job: Job) -> Array:
    """Chan-Darwiche distances, summed over the columns, of rows whose cells name rows of logs."""

def product(sparse: Csr, dense: Array, job: Job) -> Array:
    """`sparse @ dense`, in float32."""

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
