"""Rows joined by their best links, for clustering without a matrix."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._inputs import Array
from .._jobs import Job
from .._machine import require_memory
from ._bare import BareMeasure
from ._search import packed, rounded, run
from ._setup import Setup
from .rows import Rows

# A row's neighbours, its links, its tree, and the linkage that is made of them.
_BYTES_PER_ROW = 500


class Forest(NamedTuple):
    """Link i joins the rows `first[i]` and `second[i]` of `rows`."""

    first: Array
    second: Array
    scores: Array
    rows: Rows


def spanning_forest(X: object, measure: BareMeasure, job: Job) -> Forest:
    """The best links that join all rows, as far as defined scores do."""
    rows = Rows(X, "S", measure)
    require_memory(_BYTES_PER_ROW * rows.count, "the linkage", "use clusters, or fewer rows")
    return run(_forest, measure, rows, rows, None, None, job, False)


def joined(
    X: object, measure: BareMeasure, threshold: Callable[[np.dtype[Any]], float], job: Job
) -> tuple[Array, Any]:
    """Each row's cluster, and the rows' labels. `threshold` is given the type of the scores."""
    rows = Rows(X, "S", measure)
    return run(_clusters, measure, rows, rows, None, None, job, False, threshold), rows.index


def _forest(setup: Setup, x: Rows, y: Rows, held: None, job: Job) -> Forest:
    _require_symmetry(setup)
    first, second, scores = packed(setup, x, y, held, job).spanning_forest(job)
    return Forest(first, second, rounded(scores) if setup.rounds else scores, x)


def _clusters(setup: Setup, x: Rows, y: Rows, held: None, job: Job, threshold: Any) -> Array:
    _require_symmetry(setup)
    return packed(setup, x, y, held, job).clusters(float(threshold(setup.result)), job)


def _require_symmetry(setup: Setup) -> None:
    if not setup.compiled.symmetric:
        raise ValueError(
            "clustering needs one score for each pair, but the measure is not known to be "
            "symmetric; call its .symmetrize()"
        )
