"""Fusion by chunks of problems."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.base import compute, is_dask_collection
from numpy.typing import DTypeLike

from .. import belief
from .._inputs import Array, Integer
from ..belief.sources import read_sources
from ._blocks import as_lazy, chunk_starts, placed


class LazyFusion(belief.Fusion):
    """A `Fusion` of Dask arrays."""

    def compute(self, **options: Any) -> belief.Fusion:
        """All three arrays from one pass. The options are those of `dask.compute`."""
        masses, ignorance, conflict = compute(self.masses, self.ignorance, self.conflict, **options)
        return belief.Fusion(masses, ignorance, conflict, self.hypotheses)


def fuse(
    P: Any,
    *,
    rule: str,
    reliability: Any = None,
    axis: Integer | str = -2,
    dtype: DTypeLike = np.float64,
    on_conflict: str = "raise",
    threads: Integer | None = 1,
) -> LazyFusion:
    """`belief.fuse`, a chunk of problems at a time. Each problem is gathered into one block.

    Labelled input is matched as there, and the result's `hypotheses` keeps the last labels.
    """
    hypotheses = None
    if not (is_dask_collection(P) or isinstance(P, np.ndarray)):
        P, reliability, axis, hypotheses = _without_labels(P, reliability, axis)
    p = as_lazy(P, "P", "auto")
    if p.ndim < 2 or not p.shape[-1]:
        raise ValueError(
            f"P has shape {p.shape}, but must be (..., sources, hypotheses) with a hypothesis"
        )
    nothing = np.empty((*[0] * (p.ndim - 1), 1), p.dtype)
    *_, axis = read_sources(nothing, None, axis)
    call = partial(belief.fuse, rule=rule, dtype=dtype, on_conflict=on_conflict, threads=threads)
    call(np.empty((0, 1, 1), p.dtype))
    p = p.rechunk({axis: -1, -1: -1})
    axes = tuple(range(p.ndim))
    batch = [i for i in axes[:-1] if i != axes[axis]]
    trust: tuple[Any, Any] = None, None
    if reliability is not None:
        trust = _spread(as_lazy(reliability, "reliability", "auto"), p, axis), axes[:-1]
    fused = da.blockwise(
        partial(_fuse_block, call, axes[axis]),
        (*batch, axes[-1]),
        *(p, axes, *trust),
        *(part for i in batch for part in (chunk_starts(p, i), (i,))),
        adjust_chunks={axes[-1]: p.shape[-1] + 2},
        align_arrays=False,
        meta=np.empty((0,) * (p.ndim - 1), dtype),
        token="fuse",
    )
    return LazyFusion(fused[..., :-2], fused[..., -2], fused[..., -1], hypotheses)


def _without_labels(P: Any, reliability: Any, axis: Any) -> tuple[Array, Any, int, Any]:
    lazy = is_dask_collection(reliability)
    masses, trust, _, axes, axis = read_sources(P, None if lazy else reliability, axis)
    if trust is not None:
        reliability = np.moveaxis(trust, -1, axis + 1) if trust.ndim > 1 else trust
    return np.moveaxis(masses, -2, axis), reliability, axis, axes and axes[-1]


def _spread(given: Any, p: Any, axis: int) -> Any:
    """A reliability for each source of each problem, in the chunks of `p`."""
    along = given[(..., *[None] * (-2 - axis))] if given.ndim == 1 else given
    try:
        return da.broadcast_to(along, p.shape[:-1]).rechunk(p.chunks[:-1])
    except ValueError:
        raise ValueError(
            f"reliability has shape {given.shape}, which does not broadcast to the sources of P, "
            f"({p.shape[axis]},), or to all its axes but the last, {p.shape[:-1]}"
        ) from None


def _fuse_block(
    call: Callable[..., Any], axis: int, p: list[Array], trust: Any, *starts: Array
) -> Array:
    origin = [start[0] for start in starts]
    origin.insert(axis, 0)
    with placed(P=origin, reliability=origin):
        fused = call(p[0], reliability=trust and trust[0], axis=axis)
    totals = np.stack([fused.ignorance, fused.conflict], -1, dtype=fused.masses.dtype)
    return np.concatenate([fused.masses, totals], -1)
