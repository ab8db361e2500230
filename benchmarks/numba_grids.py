"""The loops over a table of intersections that one would write in Numba for two grids of masses."""

import numba
import numpy as np


@numba.njit(parallel=True, fastmath=True, error_model="numpy")
def _dempster(a, b, table, fused):
    for cell in numba.prange(len(a)):
        for k in range(fused.shape[1]):
            fused[cell, k] = 0
        survives = np.float32(0)
        for i in range(a.shape[1]):
            for j in range(b.shape[1]):
                if table[i, j] >= 0:
                    product = a[cell, i] * b[cell, j]
                    fused[cell, table[i, j]] += product
                    survives += product
        scale = np.float32(1) / survives
        for k in range(fused.shape[1]):
            fused[cell, k] *= scale


@numba.njit(parallel=True, fastmath=True, error_model="numpy")
def _pcr6(a, b, table, fused):
    tiny = np.float32(1e-30)
    for cell in numba.prange(len(a)):
        for k in range(fused.shape[1]):
            fused[cell, k] = 0
        for i in range(a.shape[1]):
            for j in range(b.shape[1]):
                x, y = a[cell, i], b[cell, j]
                if table[i, j] >= 0:
                    fused[cell, table[i, j]] += x * y
                else:
                    pooled = x * y / (x + y + tiny)
                    fused[cell, i] += x * pooled
                    fused[cell, j] += y * pooled


def combine_two(a, b, table, rule):
    """`table` numbers the intersection of two sets, or is -1. There are no checks or conflicts."""
    fused = np.empty_like(a)
    {"dempster": _dempster, "pcr6": _pcr6}[rule](a, b, table, fused)
    return fused
