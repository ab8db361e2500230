"""The loops that a fusion engineer would write in Numba for two rasters of probabilities."""

import numba
import numpy as np


@numba.njit(parallel=True, fastmath=True, error_model="numpy")
def _dempster(a, b, fused):
    for cell in numba.prange(len(a)):
        survives = np.float32(0)
        for i in range(a.shape[1]):
            survives += a[cell, i] * b[cell, i]
        scale = np.float32(1) / survives
        for i in range(a.shape[1]):
            fused[cell, i] = a[cell, i] * b[cell, i] * scale


@numba.njit(parallel=True, fastmath=True, error_model="numpy")
def _pcr6(a, b, fused):
    tiny = np.float32(1e-30)
    for cell in numba.prange(len(a)):
        for i in range(a.shape[1]):
            x, y = a[cell, i], b[cell, i]
            share = np.float32(0)
            for j in range(a.shape[1]):
                share += x * x * b[cell, j] / (x + b[cell, j] + tiny)
                share += y * y * a[cell, j] / (y + a[cell, j] + tiny)
            fused[cell, i] = share


def fuse_two(P, rule):
    """The masses alone, with no checks and no conflict. NumPy allocates, as it is the quicker."""
    fused = np.empty_like(P[0])
    {"dempster": _dempster, "pcr6": _pcr6}[rule](P[0], P[1], fused)
    return fused
