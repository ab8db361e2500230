"""Neuromatrices. S and V hold whole levels from 1, and V has a column per vector."""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray


def liberal(V: NDArray[Any]) -> NDArray[Any]:
    """V ∘ Vᵀ."""
    P = np.minimum.outer(V[:, 0], V[:, 0])
    for vector in V.T[1:]:
        np.maximum(P, np.minimum.outer(vector, vector), out=P)
    return P


def conservative(V: NDArray[Any], groups: list[list[int]]) -> NDArray[Any]:
    """The liberal pattern on every combination of one column per group."""
    return liberal(np.column_stack([V[:, columns].min(axis=1) for columns in product(*groups)]))


def loss(S: NDArray[Any], V: NDArray[Any]) -> int:
    """The sum of |S - V ∘ Vᵀ| over the cells that are not NaN."""
    return int(np.nansum(np.abs(S - liberal(V).astype(np.int64))))


def ordered(S: NDArray[Any], V: NDArray[Any], k: int) -> NDArray[Any]:
    """The first k vectors of the paper's step 4."""
    chosen: list[int] = []
    for _ in range(k):
        left = [c for c in range(V.shape[1]) if c not in chosen]
        chosen.append(min(left, key=lambda c: loss(S, V[:, [*chosen, c]])))
    return V[:, chosen]


def heuristic(S: NDArray[Any], k: int) -> NDArray[Any]:
    """The paper's Algorithm 1, with the better of its two tuning passes."""
    V = np.maximum(_filled(S), 1)
    return min((ordered(S, _tuned(S, V, step), k) for step in (1, -1)), key=lambda W: loss(S, W))


def _residuals(S: NDArray[Any], V: NDArray[Any]) -> NDArray[Any]:
    return S - np.minimum(V[:, None], V).max(axis=2)


def _overshoot(R: NDArray[Any]) -> int:
    return int(-R[R < 0].sum())


def _column_key(hints: NDArray[Any]) -> tuple[float, ...]:
    falling = np.sort(hints[hints > 0])[::-1]
    return (
        (falling[-1], *(falling[-1] - falling), *[0] * (hints == 0).sum())
        if len(falling)
        else (np.inf,)
    )


def _filled(S: NDArray[Any]) -> NDArray[Any]:
    V, left = np.diag(S.max(axis=0)), list(range(len(S)))
    while left:
        H = np.where(_residuals(S, V) != 0, S, 0)
        c = min((_column_key(H[:, c]), c) for c in left)[1]
        left.remove(c)
        for i in np.argsort(H[:, c], kind="stable"):
            if H[i, c] and not V[i, c] and not V[c, i]:
                here, mirror = V.copy(), V.copy()
                here[i, c] = mirror[c, i] = H[i, c]
                keys = [
                    (_overshoot(_residuals(S, W)), -S[:, to].sum())
                    for W, to in ((here, c), (mirror, i))
                ]
                V = mirror if keys[1] < keys[0] else here
    return V


def _tuned(S: NDArray[Any], V: NDArray[Any], step: int) -> NDArray[Any]:
    V, before = V.copy(), _residuals(S, V)
    for entry in np.ndindex(V.shape):
        while 1 <= V[entry] + step <= S.max():
            V[entry] += step
            after = _residuals(S, V)
            if np.abs(after).sum() > np.abs(before).sum() or _overshoot(after) > _overshoot(before):
                V[entry] -= step
                break
            before = after
    return V


def least_set_cover(holds: NDArray[Any]) -> int:
    """The fewest rows of `holds` that between them have a True in every column."""
    choices = (np.arange(2 ** len(holds))[:, None] >> np.arange(len(holds))) & 1
    return int(choices[(choices @ holds).all(axis=1)].sum(axis=1).min())
