"""Input as Dask arrays, and where a task's block lies in them."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import dask.array as da
import numpy as np
from dask.base import is_dask_collection

from .._inputs import Array, Place, is_instance, is_pandas, read_array, relocated

# Of input that is not chunked yet. A square block of float64 scores then takes 134 MB.
BLOCK_ROWS = 4096


def as_lazy(data: Any, name: str, chunks: Any, *, words: bool = False) -> Any:
    if isinstance(data, da.Array):
        if any(map(math.isnan, data.shape)):
            raise ValueError(
                f"{name} has chunks of unknown size; pass {name}.compute_chunk_sizes()"
            )
        return data
    if is_dask_collection(data):
        remedy = (
            "its .data"
            if is_instance(data, "xarray", "DataArray")
            else "its .to_dask_array(lengths=True)"
        )
    elif isinstance(data, list | tuple) and any(is_pandas(part, "Series") for part in data):
        remedy = f"numpy.asarray({name})"
    else:
        values, axes = read_array(data, name, text=words)
        if all(axis is None for axis in axes):
            return da.from_array(values, chunks)
        remedy = f"numpy.asarray({name})"
    raise TypeError(
        f"{name} is a {type(data).__name__} with labels, but Dask arrays have no labels to match "
        f"it by; put it in order and pass {remedy}"
    )


def chunk_starts(array: Any, axis: int) -> Any:
    """A one-element block for each chunk along `axis`, which tells a task where it works."""
    return da.from_array(np.cumsum((0, *array.chunks[axis][:-1])), chunks=1)


def placed(**origins: Sequence[int]) -> AbstractContextManager[None]:
    """Make an error about a block's `X[2, 5]` name that cell's place in the whole array."""
    return relocated(**{name: Place(name, tuple(start)) for name, start in origins.items()})


def unchanged(block: Array, axis: Any, keepdims: bool) -> Array:
    return block
