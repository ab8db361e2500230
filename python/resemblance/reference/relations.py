"""Fuzzy relations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

TNORMS: dict[str, Any] = {
    "min": np.minimum,
    "product": np.multiply,
    "lukasiewicz": lambda a, b: np.maximum(a + b - 1, 0),
}


def compose(A: NDArray[Any], B: NDArray[Any], tnorm: str = "min") -> NDArray[Any]:
    """C[i, j] = max over k of T(A[i, k], B[k, j]), a row and a cached block of B at a time."""
    step = max(1, 2**18 // max(B[:1].nbytes, 1))
    C = TNORMS[tnorm](A[:, :1], B[:1])
    for k in range(0, len(B), step):
        for a, c in zip(A[:, k : k + step, None], C, strict=True):
            np.maximum(c, TNORMS[tnorm](a, B[k : k + step]).max(axis=0), out=c)
    return C


def closure(S: NDArray[Any], tnorm: str = "min") -> NDArray[Any]:
    """Floyd-Warshall."""
    S = S.copy()
    for k in range(len(S)):
        np.maximum(S, TNORMS[tnorm](S[:, k, None], S[k]), out=S)
    return S


def compose_sparse(A: Any, B: Any, tnorm: str = "min") -> tuple[NDArray[Any], NDArray[Any]]:
    """The product of two sparse matrices as a dense one, and a mask of where two links meet."""
    stored = [np.zeros(M.shape, dtype=bool) for M in (A, B)]
    for mask, M in zip(stored, (A, B), strict=True):
        mask[M.tocoo().coords] = True
    return compose(A.toarray(), B.toarray(), tnorm), stored[0] @ stored[1]


def symmetric_closure(S: NDArray[Any]) -> NDArray[Any]:
    """The min-transitive closure of a symmetric relation, grown along Prim's spanning tree."""
    n = len(S)
    best, order, in_order = S[0].astype(float), np.zeros(n, dtype=int), np.empty(S.shape)
    unvisited = np.arange(n) > 0
    for p in range(1, n):
        order[p] = new = np.where(unvisited, best, -np.inf).argmax()
        in_order[p - 1, p - 1] = np.inf
        in_order[p, :p] = in_order[:p, p] = np.minimum(in_order[p - 1, :p], best[new])
        best, unvisited[new] = np.maximum(best, S[new]), False
    np.fill_diagonal(in_order, S.max(axis=1)[order])
    back = order.argsort()
    return in_order[back][:, back].astype(S.dtype)


def is_transitive(S: NDArray[Any], tnorm: str = "min") -> bool:
    """Whether S contains its own square."""
    return bool((compose(S, S, tnorm) <= (S if tnorm == "min" else S + 1e-12)).all())


def entropy(S: NDArray[Any]) -> float:
    """The mean of 1 - |2S - 1|."""
    return float(np.mean(1 - np.abs(2 * S - 1)))


def clusters(S: NDArray[Any], level: float) -> NDArray[Any]:
    """The classes of the closure's cut, numbered by first appearance."""
    joined = (symmetric_closure(S) >= level) | np.eye(len(S), dtype=bool)
    return np.unique(joined.argmax(axis=1), return_inverse=True)[1]


def _without_diagonal(S: NDArray[Any]) -> NDArray[Any]:
    return np.where(np.eye(len(S), dtype=bool), np.nan, S)


def neighbor_counts(S: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """|V| and |W| of every pair. The NaN diagonal keeps the pair itself out."""
    S = _without_diagonal(S)
    either, both = (
        np.array([(join(row, S) >= row[:, None]).sum(axis=1) for row in S])
        for join in (np.maximum, np.minimum)
    )
    return either, both


def correct(S: NDArray[Any], support: float = 0.5) -> NDArray[Any]:
    """Each pair capped at the level that its ceil(support |V|) best common neighbours reach."""
    needed = np.ceil(support * neighbor_counts(S)[0] - 1e-9).astype(int)
    others, caps = _without_diagonal(S), np.empty(S.shape)
    for x, row in enumerate(others):
        falling = -np.sort(-np.minimum(row, others), axis=1)
        caps[x] = falling[np.arange(len(S)), needed[x] - 1]
    return np.where(needed > 0, np.minimum(S, caps), S).astype(S.dtype)


def spanning_scores(S: NDArray[Any]) -> NDArray[Any]:
    """The similarities along a best spanning tree, highest first, by Prim's method."""
    is_outside, best, scores = np.arange(len(S)) > 0, S[0], []
    while is_outside.any():
        joining = np.flatnonzero(is_outside)[best[is_outside].argmax()]
        scores.append(best[joining])
        is_outside[joining], best = False, np.maximum(best, S[joining])
    return np.sort(scores)[::-1]
