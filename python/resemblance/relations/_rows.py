"""Clusters straight from rows and a measure, in memory that follows the rows."""

from typing import Any

import numpy as np

from .. import _core
from .._inputs import Array, InputValueError, place
from .._jobs import Job
from ..engine import BareMeasure, joining
from ._hierarchy import as_clusters, linkage_of, threshold_of
from ._links import Edges


def clusters_of_rows(X: Any, measure: BareMeasure, level: Any, job: Job) -> Any:
    def threshold(dtype: np.dtype[Any]) -> float:
        none = np.empty(0, dtype)
        return threshold_of(level, Edges(none, none, none, 0, None, measure.kind))

    return as_clusters(*joining.joined(X, measure, threshold, job))


def linkage_of_rows(X: Any, measure: BareMeasure, job: Job) -> Array:
    first, second, scores, rows = joining.spanning_forest(X, measure, job)
    if len(scores) < rows.count - 1:
        apart = _core.relations.components(first, second, rows.count, job).argmax()
        raise InputValueError(
            "no chain of finite scores joins ",
            place("S", [0], [rows.index]),
            " and ",
            place("S", [apart], [rows.index]),
            ", so they have no height; use clusters, or leave out the rows that cannot be compared",
        )
    return linkage_of(Edges(first, second, scores, rows.count, rows.index, measure.kind), job)
