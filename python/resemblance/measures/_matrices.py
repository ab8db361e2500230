"""The matrices that `projected`, `mahalanobis` and `soft_cosine` take."""

from typing import Any

import numpy as np

from .._inputs import Array, match_labels, read_array, refuse_cells, rounding_noise
from ..engine.transforms import Project


def read_matrix(matrix: Any, name: str) -> tuple[Array, Any, Any]:
    """The values, and the labels of the rows and of the columns."""
    values, axes = read_array(matrix, name)
    if values.ndim != 2 or not values.size:
        raise ValueError(
            f"{name} has shape {values.shape}, but must be a matrix with a row for each feature"
        )
    refuse_cells(~np.isfinite(values), values, name, "the matrix must be finite", axes)
    index, columns = axes
    return values, None if _is_numbered(index) else index, columns


def root_of(matrix: Any, name: str, *, inverse: bool = False) -> Project:
    """The projection after which x·y is x'My, for a symmetric matrix M or for its inverse."""
    values, index, columns = read_matrix(matrix, name)
    if values.shape[0] != values.shape[1]:
        raise ValueError(f"{name} has shape {values.shape}, but must be square")
    if index is not None and columns is not None:
        order = match_labels(columns, index, f"the columns of {name}", f"the rows of {name}")
        values = values if order is None else values[order]
    # On a unit diagonal, the features' units cost no digits.
    scale = np.sqrt(np.abs(values.diagonal()), dtype=np.float64)
    scale[scale == 0] = 1
    unit, noise = values / scale / scale[:, None], rounding_noise(values.dtype) or 1e-9
    why = f"it differs from its mirror image; pass ({name} + {name}.T) / 2, or fill in both halves"
    refuse_cells(np.abs(unit - unit.T) > 100 * noise, values, name, why)
    spreads, axes = np.linalg.eigh((unit + unit.T) / 2)
    if spreads[0] < -noise * spreads[-1]:
        raise ValueError(
            f"{name} is not positive semidefinite, so some rows would have a negative square; "
            "raise its diagonal, or clip its eigenvalues at 0"
        )
    if not inverse:
        return Project.by(axes * np.sqrt(spreads.clip(0)) * scale[:, None], columns)
    if spreads[0] <= len(spreads) * np.finfo(np.result_type(values, 1.0)).eps * spreads[-1]:
        raise ValueError(
            f"{name} is singular; drop the features that are constant or follow from others, or "
            "add a little to its diagonal"
        )
    return Project.by(axes / np.sqrt(spreads) / scale[:, None], columns)


def _is_numbered(index: Any) -> bool:
    """Whether these are the labels that pandas gives to rows that have none."""
    return type(index).__name__ == "RangeIndex"
