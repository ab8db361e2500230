"""The cells of a grid: their shape and labels, and planes of shape (count, ...) over them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._inputs import Array, match_labels
from .._machine import require_memory
from .._storage import stored
from ._venn import abridged


@stored("belief.CellLabels")
class CellLabels(NamedTuple):
    # The names of the axes, if they come from a DataArray.
    dims: tuple[Any, ...]
    # For each axis a pandas Index, or None.
    axes: tuple[Any, ...]


def cell_labels(data: Any, axes: Sequence[Any]) -> CellLabels | None:
    """The labels of the leading `axes` of `data`, if it has any."""
    dims = tuple(getattr(data, "dims", ()))[: len(axes)]
    return CellLabels(dims, tuple(axes)) if dims or any(a is not None for a in axes) else None


def labels_at(labels: CellLabels | None, index: Any) -> CellLabels | None:
    """The labels of the cells that slices and integers pick. Other indices leave none."""
    parts = list(index) if isinstance(index, tuple) else [index]
    basic = all(part is ... or isinstance(part, slice | int | np.integer) for part in parts)
    if labels is None or not basic or any(isinstance(part, bool) for part in parts):
        return None
    at = parts.index(...) if ... in parts else len(parts)
    parts[at : at + 1] = [slice(None)] * (len(labels.axes) - len(parts) + (at < len(parts)))
    kept = [axis for axis, part in enumerate(parts) if isinstance(part, slice)]
    return CellLabels(
        tuple(labels.dims[axis] for axis in kept if labels.dims),
        tuple(None if (own := labels.axes[axis]) is None else own[parts[axis]] for axis in kept),
    )


def matched(planes: Array, own: CellLabels | None, wanted: CellLabels | None, name: str) -> Array:
    """`planes` with their axes and cells in the order of `wanted`, where both have labels."""
    if own is None or wanted is None or own is wanted:
        return planes
    axes = list(own.axes)
    if own.dims and wanted.dims:
        if not set(own.dims) <= set(wanted.dims):
            raise ValueError(
                f"{name} has the dimensions {own.dims}, which must be among {wanted.dims}; rename "
                "them, or give arrays without labels"
            )
        places = [wanted.dims.index(dim) + 1 for dim in own.dims]
        planes = planes[..., *[None] * (len(wanted.dims) - len(own.dims))]
        planes = np.moveaxis(planes, range(1, len(places) + 1), places)
        axes = list(map(dict(zip(own.dims, own.axes, strict=True)).get, wanted.dims))
    for axis in range(-min(len(axes), len(wanted.axes)), 0):
        if axes[axis] is None or wanted.axes[axis] is None or axes[axis].equals(wanted.axes[axis]):
            continue
        order = match_labels(wanted.axes[axis], axes[axis], "the other cells", f"those of {name}")
        planes = planes if order is None else planes.take(order, axis)
    return planes


def cells_of(planes: Array, index: Any) -> Array:
    """The planes of the cells that a NumPy index picks, as a view if NumPy gives one."""
    # Alone, the index meets NumPy's own checks, whose messages then count the axes of the cells.
    np.broadcast_to(False, planes.shape[1:])[index]
    parts = index if isinstance(index, tuple) else (index,)
    return np.moveaxis(np.moveaxis(planes, 0, -1)[(*parts, slice(None))], -1, 0)


def falls_short(planes: Array) -> bool:
    """Whether any cell sums to less than 1."""
    return bool((planes.sum(axis=0, dtype=float) < 1 - 16 * np.finfo(planes.dtype).eps).any())


def common_shape(shapes: dict[str, tuple[int, ...]]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*set(shapes.values()))
    except ValueError:
        named = {shape: name for name, shape in shapes.items() if shape}
        listed = abridged(f"{shape} of {name}" for shape, name in named.items())
        raise ValueError(f"the shapes do not broadcast to one: {listed}") from None


def spread(planes: Array, shape: tuple[int, ...]) -> Array:
    """A view of `planes` whose cells are broadcast to `shape`."""
    if planes.shape[1:] == shape:
        return planes
    lacking = (None,) * (len(shape) + 1 - planes.ndim)
    return np.broadcast_to(planes[:, *lacking], (len(planes), *shape))


def new_planes(count: int, shape: tuple[int, ...], dtype: Any) -> Array:
    require_memory(
        count * math.prod(shape) * np.dtype(dtype).itemsize,
        f"an array of shape {shape} on {count:,} sets",
        "work on a block of cells at a time, or use rule='mrc', which reaches only the hypotheses",
    )
    return np.empty((count, *shape), dtype)
