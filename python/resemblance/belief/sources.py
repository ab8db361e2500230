"""The sources that `fuse` takes, as the arrays of its kernels."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NoReturn

import numpy as np

from .._core.fusion import SUM_TOLERANCE, Rule
from .._inputs import (
    ALL,
    Array,
    InputValueError,
    Labelled,
    Place,
    as_series,
    is_instance,
    match_labels,
    numeric_array,
    place,
    read_array,
    refuse_cells,
    rounding_noise,
    row_labels,
    unite_labels,
    whole_number,
)
from .._machine import require_memory
from ._mass import Mass
from ._masses import Masses
from ._venn import UNIONS, Proposition

RULES = dict(Rule.__members__)
_FLOAT = np.dtype(np.float64)
_FLOAT_NOISE = rounding_noise(_FLOAT)
_SMALL = 1 << 16
_WORKING_LINES = 7
_USE_COMBINE = "P holds mass functions; combine those with belief.combine"
_SETS = (*UNIONS, Proposition)


def read_sources(
    P: Any, reliability: Any, axis: Any = -2
) -> tuple[Array, Array | None, float, Any, int]:
    """The masses, the reliabilities, the noise that both may carry, P's labels, and the axis.

    The sources are moved from that axis, which is given as a negative one, to the last but one. The
    labels are None for a plain array. The kernels check the values.
    """
    masses, axes = P, None
    if type(P) is not np.ndarray or P.dtype.kind != "f":
        masses, axes = united_sources(P) or read_array(P, "P")
    if masses.ndim < 2 or masses.shape[-1] == 0:
        raise ValueError(
            f"P has shape {masses.shape}, but must be (..., sources, hypotheses) with at least one "
            "hypothesis"
        )
    if axes is not None and axes[-1] is not None and axes[-1].dtype == object:
        _refuse_unions(axes[-1])
    if type(axis) is not int or axis != -2:
        axis = _source_axis(axis, P, masses.ndim)
        masses, axes = np.moveaxis(masses, axis, -2), axes and _moved(axes, axis, -2)
    if not 0 < masses.size < _SMALL:
        rows, n = math.prod(masses.shape[:-2]), masses.shape[-1]
        copied = masses.size // max(rows, 1) if masses.dtype.char in "fd" else masses.size
        cells = rows * (n + 2) + _WORKING_LINES * n + copied
        require_memory(8 * cells, f"fusing P of shape {masses.shape}", "fuse fewer rows at a time")
    noise = (
        _FLOAT_NOISE if masses.dtype is _FLOAT else max(_FLOAT_NOISE, rounding_noise(masses.dtype))
    )
    if reliability is None:
        return masses, None, noise, axes, axis
    shape = masses.shape[:-1]
    if type(reliability) is not np.ndarray or reliability.dtype is not _FLOAT or axis != -2:
        reliability = _matched(_on_dimensions(reliability, P, axis), shape, axes, axis + 1)
        noise = max(noise, rounding_noise(reliability.dtype))
    if reliability.shape not in (shape, shape[-1:]):
        reliability = _broadcast(reliability, shape, axis + 1)
    return masses, reliability, noise, axes, axis


def _source_axis(axis: Any, P: Any, dimensions: int) -> int:
    if isinstance(axis, str) and axis in (dims := getattr(P, "dims", ())):
        axis = dims.index(axis)
    axis = whole_number(axis, "axis", least=-dimensions)
    if axis == -1 or axis >= dimensions - 1:
        raise ValueError(
            f"axis is {axis}, but P has {dimensions} axes, of which the last holds the hypotheses; "
            "move them there with numpy.moveaxis"
        )
    return axis % dimensions - dimensions


def _moved(items: Sequence[Any], source: int, destination: int) -> tuple[Any, ...]:
    """One item for each axis, after `numpy.moveaxis` from one negative axis to another."""
    others = list(items)
    item = others.pop(source)
    others.insert(len(items) + destination, item)
    return tuple(others)


def place_of_problem(row: Sequence[Any], axes: Any, axis: int) -> Place:
    """`P[2, 5]`, or `P[:, 2, 5]` where the sources do not come last."""
    found = place("P", row, axes)
    if axis == -2:
        return found
    position, labels = (*found.position, 0), (*(found.labels or [None] * len(row)), ALL)
    return Place("P", _moved(position, -1, axis + 1), _moved(labels, -1, axis + 1))


def stacked_rasters(parts: Any, axis: Any, dimension: Any = "source") -> tuple[Any, Any]:
    """A list, dict or Dataset of DataArrays as one, so that their dimensions keep their names.

    Keys name the sources, and so settle `axis`, which is returned too. All else is left as it is.
    """
    is_named = isinstance(parts, Mapping)
    rasters = list(parts.values()) if is_named else parts
    if not (isinstance(rasters, list | tuple) and rasters):
        return parts, axis
    if not all(
        is_instance(raster, "xarray", "DataArray") and raster.ndim > 1 for raster in rasters
    ):
        return parts, axis
    first = rasters[0]
    values, (_, *axes) = read_array(rasters, "P")
    dims = (dimension if dimension not in first.dims else "problem", *first.dims)
    coords = zip(dims, [list(parts) if is_named else None, *axes], strict=True)
    stack = type(first)(values, {dim: at for dim, at in coords if at is not None}, dims)
    return stack, 0 if is_named else axis


def united_sources(P: Any) -> Labelled | None:
    """The table of a mapping, or of nested lists, of sources that label their own hypotheses.

    A hypothesis that a source omits has mass 0. Any other `P` gives None.
    """
    if isinstance(P, Masses):
        raise TypeError(_USE_COMBINE)
    if isinstance(P, (list, tuple)):
        names, (shape, sources) = None, _flattened(P)
        kinds = set(map(type, sources))
        if Masses in kinds:
            raise TypeError(_USE_COMBINE)
        if kinds <= {list, tuple} or kinds == {np.ndarray}:
            return None
        if not (all(map(_has_labels, sources)) or _holds_mapping(sources)):
            return None
    elif isinstance(P, Mapping) and not is_instance(P, "xarray", "Dataset"):
        names, shape, sources = list(P), [len(P)], list(P.values())
    else:
        return None
    import pandas as pd

    if names is None:
        names = [getattr(source, "name", None) for source in sources]
        if len(shape) > 1 or None in names or len(set(names)) < len(names):
            names = list(range(shape[-1]))
    axes = [*[None] * (len(shape) - 1), pd.Index(names, tupleize_cols=False)]
    called = [str(place("P", at, axes)) for at in np.ndindex(*shape)]
    read = list(map(_read_source, sources, called))
    hypotheses, positions = unite_labels([labels for _, labels in read], "P")
    require_memory(8 * len(read) * len(hypotheses), "a table of P", "fuse fewer sources at a time")
    dtype = np.result_type(np.float32, *{values.dtype for values, _ in read})
    table = np.zeros((len(read), len(hypotheses)), dtype)
    for row, (values, labels), name in zip(table, read, called, strict=True):
        if len(set(labels)) < len(labels):
            raise ValueError(f"{name} names a hypothesis twice; give each one value")
        row[list(map(positions.get, labels))] = values
    axes.append(pd.Index(hypotheses, tupleize_cols=False))
    return Labelled(table.reshape(*shape, len(hypotheses)), tuple(axes))


def _is_list_of_parts(part: Any) -> bool:
    return isinstance(part, (list, tuple)) and not (
        part and isinstance(part[0], (float, int, np.generic))
    )


def _flattened(P: Any) -> tuple[list[int], list[Any]]:
    """The shape of nested lists, down to single sources, and what lies at that depth."""
    shape, parts = [len(P)], P
    while parts and all(map(_is_list_of_parts, parts)) and len(set(map(len, parts))) == 1:
        shape.append(len(parts[0]))
        parts = list(chain.from_iterable(parts))
    return shape, parts


def _holds_mapping(parts: Any) -> bool:
    return any(
        _holds_mapping(part) if _is_list_of_parts(part) else isinstance(part, Mapping)
        for part in parts
    )


def _has_labels(source: Any) -> bool:
    if isinstance(source, (list, np.ndarray)):
        return False
    column = as_series(source)
    return isinstance(source, Mapping) if column is None else row_labels(source, column) is not None


def _read_source(source: Any, name: str) -> tuple[Array, list[Any]]:
    if isinstance(source, Mass | Masses):
        raise TypeError(f"{name} is a mass function; combine those with belief.combine")
    if not _has_labels(source):
        raise TypeError(
            f"{name} is a {type(source).__name__}, but must map hypotheses to their probabilities "
            "like the other sources; or give P as one array"
        )
    if isinstance(source, Mapping):
        values, labels = numeric_array(list(source.values()), name), list(source)
    else:
        values, (labels,) = read_array(source, name)
    if values.ndim > 1:
        raise TypeError(
            f"{name} must give each hypothesis one number; give rasters as a list, with axis=0"
        )
    return values, list(labels)


def _refuse_unions(hypotheses: Any) -> None:
    if any(issubclass(kind, _SETS) for kind in set(map(type, hypotheses.to_numpy()))):
        union = next(label for label in hypotheses if isinstance(label, _SETS))
        raise ValueError(
            f"P gives mass to the set {union!r}, but fuse takes single hypotheses; make each "
            "source with frame.mass and use belief.combine, or name that hypothesis by a string"
        )


def _on_dimensions(reliability: Any, P: Any, axis: int) -> Any:
    """A DataArray with its dimensions where P has those of the same names."""
    if is_instance(P, "xarray", "DataArray"):
        reliability, _ = stacked_rasters(reliability, axis, P.dims[axis])
    if not all(is_instance(given, "xarray", "DataArray") for given in (reliability, P)):
        return reliability
    dims = P.dims[:-1]
    if set(reliability.dims) <= set(dims):
        return (
            reliability.reset_coords(drop=True)
            .expand_dims([d for d in dims if d not in reliability.dims])
            .transpose(*dims)
        )
    if reliability.ndim > 1:
        raise ValueError(
            f"reliability has the dimensions {reliability.dims}, which must be among {dims}, the "
            "(..., sources) of P; rename them"
        )
    return reliability


def _matched(reliability: Any, shape: tuple[int, ...], axes: Any, source_axis: int) -> Array:
    """Reliabilities with the sources last, in P's order along each axis that both label."""
    wanted: list[Any] = list(axes[:-1] if axes else [None] * len(shape))
    if isinstance(reliability, Mapping):
        if wanted[-1] is None:
            raise TypeError(
                "reliability names its sources, but P does not; give a list in the order of the "
                "sources, or give P as a pandas DataFrame that is indexed by them"
            )
        values, given = (
            numeric_array(list(reliability.values()), "reliability"),
            (list(reliability),),
        )
    else:
        values, given = read_array(reliability, "reliability")
    if values.ndim > 1 and len(given) > 1:
        lacking = max(len(shape) - values.ndim, 0)
        values = np.moveaxis(values[(None,) * lacking], source_axis, -1)
        given = _moved([*[None] * lacking, *given], source_axis, -1)
    if len(given) != values.ndim:
        raise TypeError("reliability must give each source one number, or P must be a DataArray")
    for axis in range(-min(len(given), len(wanted)), 0):
        if wanted[axis] is None or given[axis] is None or wanted[axis].equals(given[axis]):
            continue
        # Sources that share a name share its reliability.
        codes, distinct = wanted[axis].factorize(use_na_sentinel=False)
        what = "the sources" if axis == -1 else "the rows"
        order = match_labels(distinct, given[axis], f"{what} of P", f"{what} of reliability")
        values = values.take(codes if order is None else order[codes], axis)
    return values


def _broadcast(reliability: Array, shape: tuple[int, ...], source_axis: int) -> Array:
    try:
        return np.broadcast_to(reliability, shape if reliability.ndim > 1 else shape[-1:])
    except ValueError:
        own = _moved(reliability.shape, -1, source_axis if reliability.ndim > 1 else -1)
        raise ValueError(
            f"reliability has shape {own}, which does not broadcast to the sources of P, "
            f"{shape[-1:]}, or to all its axes but the last, {_moved(shape, -1, source_axis)}"
        ) from None


def refuse_sources(
    masses: Array, reliability: Array | None, noise: float, axes: Any, axis: int
) -> NoReturn:
    """Name the value that made the kernel give up, with the sources back on their own axis."""
    masses, axes = np.moveaxis(masses, -2, axis), axes and _moved(axes, -2, axis)
    present: Any = np.True_
    if reliability is not None:
        if reliability.ndim == 1:
            labels = axes and [axes[axis]]
            present = reliability.reshape(-1, *[1] * (-2 - axis)) > 0
        else:
            reliability, labels = np.moveaxis(reliability, -1, axis + 1), axes and axes[:-1]
            present = reliability > 0
        outside = ~((reliability >= -noise) & (reliability <= 1 + noise))
        refuse_cells(outside, reliability, "reliability", "must be from 0 to 1", labels)
    read = present[..., None]
    why = "masses must be finite; give a missing source a reliability of 0"
    refuse_cells(~np.isfinite(masses) & read, masses, "P", why, axes)
    refuse_cells((masses < -noise) & read, masses, "P", "masses cannot be negative", axes)
    with np.errstate(over="ignore", invalid="ignore"):
        sums = masses.sum(axis=-1, dtype=_FLOAT)
    errors = np.where(present, abs(sums - 1), 0)
    first = np.argmax(errors >= min(SUM_TOLERANCE, errors.max()))
    source = np.unravel_index(first, sums.shape)
    raise InputValueError(
        place("P", source, axes),
        f" sums to {sums[source]:.6g}, but each source must sum to 1 over the last axis; divide it "
        "by its sum, or give it a reliability of 0",
    )
