"""Fusion by chunks of problems."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.base import compute

from .. import belief
from .._inputs import Array
from ._blocks import as_lazy, chunk_starts, placed


class LazyFusion(belief.Fusion):
    """A `Fusion` of Dask arrays."""

    def compute(self, **options: Any) -> belief.Fusion:
        """All three arrays from one pass. The options are those of `dask.compute`."""
        return belief.Fusion(*compute(self.masses, self.ignorance, self.conflict, **options))


def fuse(P: Any, *, rule: str, reliability: Any = None, threads: int | None = 1) -> LazyFusion:
    """`belief.fuse`, a chunk of problems at a time. Each problem is gathered into one block."""
    p = as_lazy(P, "P", "auto")
    if p.ndim < 2 or not p.shape[-1]:
        raise ValueError(
            f"P has shape {p.shape}, but must be (..., sources, hypotheses) with a hypothesis"
        )
    p = p.rechunk({-2: -1, -1: -1})
    call = partial(belief.fuse, rule=rule, threads=threads)
    call(np.empty((0, 1, 1), p.dtype))
    axes = tuple(range(p.ndim))
    trust: tuple[Any, Any] = None, None
    if reliability is not None:
        given = as_lazy(reliability, "reliability", "auto")
        try:
            trust = da.broadcast_to(given, p.shape[:-1]).rechunk(p.chunks[:-1]), axes[:-1]
        except ValueError:
            raise ValueError(
                f"reliability has shape {given.shape}, which does not broadcast to the "
                f"(..., sources) of P, {p.shape[:-1]}"
            ) from None
    fused = da.blockwise(
        partial(_fuse_block, call),
        (*axes[:-2], axes[-1]),
        *(p, axes, *trust),
        *(part for axis in axes[:-2] for part in (chunk_starts(p, axis), (axis,))),
        adjust_chunks={axes[-1]: p.shape[-1] + 2},
        align_arrays=False,
        meta=np.empty((0,) * (p.ndim - 1)),
        token="fuse",
    )
    return LazyFusion(fused[..., :-2], fused[..., -2], fused[..., -1])


def _fuse_block(call: Callable[..., Any], p: list[Array], trust: Any, *starts: Array) -> Array:
    origin = [start[0] for start in starts]
    with placed(P=origin, reliability=origin):
        fused = call(p[0], reliability=trust and trust[0])
    return np.concatenate([fused.masses, np.stack([fused.ignorance, fused.conflict], -1)], -1)
