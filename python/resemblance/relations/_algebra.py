"""Composition, powers, closure, transitivity and entropy."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from .. import _core
from .._core.relations import TNorm
from .._inputs import Array, Integer, whole_number
from .._jobs import Job, part_of, quiet_job, running
from .._machine import require_memory
from ._hints import gives_matrix
from ._keys import as_keys, ordered_keys, reversed_order, within_unit
from ._products import MIN, checked_for, computable, named_tnorm, product_of
from .cells import read_factors
from .square import NO_CHAIN, Relation, read_relation

if TYPE_CHECKING:
    import pandas as pd

_ROUNDING_UNITS = 32
_FIRST_ROWS = 6


@gives_matrix
def complete(
    S: Any,
    *,
    kind: str = "similarity",
    directed: bool | None = None,
    levels: Iterable[Any] | None = None,
) -> Array | pd.DataFrame:
    """The full square table that every function of one relation sees in `S`.

    Blank lines are dropped and the columns are put in the order of the rows, matching labels
    whatever their case, outer spaces or type. An empty cell takes its mirror's value. An empty
    diagonal is 0 for distances. For similarities it takes the top level: the last of `levels`, 1 if
    all values lie in [0, 1], else the greatest.

    Parameters
    ----------
    S : array_like or table, shape (n, n)
        A relation, or one triangle of a symmetric one.
    kind : {"similarity", "distance"}
        Whether greater values mean more alike, or less.
    directed : bool, optional
        With True, an empty cell is no link: 0 or the first of `levels`, or -inf if some cell is
        negative; for distances, inf or the last of `levels`. With False it equals its mirror, and
        `S` must be symmetric. With either, the axes may name different objects, which are united.
        By default, a table whose empty cells could mean both is refused.
    levels : sequence, optional
        The scale in rising order, as numbers or words. Ordered categoricals bring their own.

    Returns
    -------
    ndarray or DataFrame

    Examples
    --------
    >>> from resemblance import relations
    >>> relations.complete([[None, 3], [None, None]], kind="distance")
    array([[0., 3.],
           [3., 0.]])
    """
    table = read_relation(S, levels, quiet_job(None), kind=kind, directed=directed).refuse_gaps()
    return table.as_given(table.values.copy())


@overload
def compose(
    A: Array | Sequence[Any],
    B: Array | Sequence[Any],
    *,
    tnorm: str = ...,
    levels: Iterable[Any] | None = ...,
    threads: Integer | None = ...,
    progress: bool = ...,
) -> Array: ...
@overload
def compose(
    A: object,
    B: object,
    *,
    tnorm: str = ...,
    levels: Iterable[Any] | None = ...,
    threads: Integer | None = ...,
    progress: bool = ...,
) -> Array | pd.DataFrame: ...
def compose(
    A: Any,
    B: Any,
    *,
    tnorm: str = "min",
    levels: Iterable[Any] | None = None,
    threads: Integer | None = None,
    progress: bool = False,
) -> Array | pd.DataFrame:
    """The composition ``C[i, j] = max over k of T(A[i, k], B[k, j])``.

    Parameters
    ----------
    A : array_like or table, shape (n, m)
    B : array_like or table, shape (m, p)
        Its rows are matched with the columns of `A` by label, if both have labels.
    tnorm : {"min", "product", "lukasiewicz"}
        T. The minimum takes any ordered values and is exact. The product and
        ``max(a + b - 1, 0)`` need values in [0, 1].
    levels : sequence, optional
        The scale in rising order, as numbers or words; for the minimum only.
    threads : int, optional
        At most this many threads; by default, the CPUs that this process may use.
    progress : bool
        Show a progress bar.

    Returns
    -------
    ndarray or DataFrame, shape (n, p)
        In the common dtype of `A` and `B`. With m = 0, every cell is 0.
    """
    if levels is None and tnorm == "min" and not progress and type(A) is type(B) is np.ndarray:
        # For small arrays, reading them would take several times as long as the product.
        product = _core.relations.compose_if_small(A, B, quiet_job(threads))
        if product is not None:
            return product
    left, right, order = read_factors(A, B, levels)
    norm = named_tnorm(tnorm, left.levels)
    (middle, columns) = right.relation_axes
    rows, inner = (middle, columns) if right is left else left.axes
    with running("compose", threads, progress) as job:
        a, negative = b, negative_b = checked_for(left.values, "A", (rows, inner), norm, job)
        if right is not left:
            b, negative_b = checked_for(right.values, "B", (middle, columns), norm, job)
        b = b if order is None else b[order]
        product = product_of(a, b, norm, negative or negative_b, job)
    if left.column_type is not None and not left.levels and left.column_type != right.column_type:
        left = left._replace(column_type=None)
    return left.as_given(product, rows, columns)


@gives_matrix
def power(
    S: Any,
    exponent: Integer,
    *,
    tnorm: str = "min",
    directed: bool | None = None,
    levels: Iterable[Any] | None = None,
    threads: Integer | None = None,
    progress: bool = False,
) -> Array | pd.DataFrame:
    """`S` composed with itself: the strength of the best path of exactly `exponent` steps.

    Parameters
    ----------
    S : array_like or table, shape (n, n)
    exponent : int
        At least 1. The cost grows with its logarithm.
    directed
        As in `complete`.
    tnorm, levels, threads, progress
        As in `compose`.

    Returns
    -------
    ndarray or DataFrame, shape (n, n)
    """
    # Each binary digit after the first squares the result, and a 1 then adds one more step.
    digits = bin(whole_number(exponent, "exponent", least=1))[3:]
    squarings = [step for digit in digits for step in ([True, False] if digit == "1" else [True])]
    with running("power", threads, progress) as job:
        table = read_relation(S, levels, job, directed=directed).refuse_gaps()
        norm = named_tnorm(tnorm, table.levels)
        s, negative = checked_for(table.values, "S", table.axes, norm, job)
        result = s if squarings else s.copy()
        for done, squaring in enumerate(squarings):
            step = part_of(job, done / len(squarings), (done + 1) / len(squarings))
            result = product_of(result, result if squaring else s, norm, negative, step)
    return table.as_given(result)


@gives_matrix
def closure(
    S: Any,
    *,
    tnorm: str = "min",
    kind: str = "similarity",
    directed: bool | None = None,
    levels: Iterable[Any] | None = None,
    threads: Integer | None = None,
    progress: bool = False,
) -> Array | pd.DataFrame:
    """The least transitive relation that contains `S`: the strength of each pair's best path.

    A symmetric relation under the minimum takes O(n²) time, and all others O(n³). A directed
    relation stays directed. Paths go around a pair that is missing on both sides of the diagonal.
    For distances the closure is min-max: the least, over all paths, of a path's longest step.

    Parameters
    ----------
    S : array_like or table, shape (n, n)
    kind, directed
        As in `complete`.
    tnorm, levels, threads, progress
        As in `compose`.

    Returns
    -------
    ndarray or DataFrame, shape (n, n)
    """
    with running("closure", threads, progress) as job:
        table = read_relation(S, levels, job, kind=kind, directed=directed)
        norm = named_tnorm(tnorm, table.levels)
        if table.distances and norm != MIN:
            raise ValueError(
                f"tnorm is {tnorm!r}, but distances have only the min-max closure; use tnorm='min'"
            )
        require_memory(
            2 * table.values.nbytes, "the closure", "use float32, or clusters or linkage"
        )
        if table.symmetric and norm == MIN:
            (keys,), restore = ordered_keys([table.with_gaps_cut()], narrow=False)
            closed = restore(_core.relations.close_symmetric(keys, table.distances, job))
            if table.has_gaps:
                apart = np.isnan(table.values) & (closed == table.farthest)
                if directed is None:
                    table.refuse(apart, f"{NO_CHAIN}, or pass directed=False if that is no link")
                closed[apart] = table.no_link()
        else:
            closed = _floyd_warshall(table, norm, job)
    return table.as_given(closed)


def _floyd_warshall(table: Relation, norm: TNorm, job: Job) -> Array:
    values = np.where(np.isnan(table.values), 0, table.values) if table.has_gaps else table.values
    values = reversed_order(values) if table.distances else values
    values, negative = checked_for(values, "S", table.axes, norm, job)
    (keys,), restore = ordered_keys([computable(values, norm)])
    closed = _core.relations.close_directed(keys, norm, negative, job)
    closed = restore(closed).astype(values.dtype, copy=False)
    if table.symmetric:
        # A path and its reverse are multiplied in different orders.
        closed = np.maximum(closed, closed.T)
    return reversed_order(closed) if table.distances else closed


def intransitive_triple(
    S: Any,
    *,
    tnorm: str = "min",
    directed: bool | None = None,
    levels: Iterable[Any] | None = None,
    threads: Integer | None = None,
    progress: bool = False,
) -> tuple[int, int, int] | None:
    """Positions (x, y, z) with ``S[x, z] < T(S[x, y], S[y, z])``, or None if `S` is transitive.

    The minimum is tested exactly. The other t-norms allow for rounding: 32 times the machine
    epsilon of the dtype. `x` is the first row that fails, and `z` its first failing column.

    Parameters
    ----------
    S : array_like or table, shape (n, n)
    directed
        As in `complete`.
    tnorm, levels, threads, progress
        As in `compose`.

    Returns
    -------
    tuple of three int, or None
        Positions count the objects in the order of the rows.
    """
    with running("transitivity", threads, progress) as job:
        table = read_relation(S, levels, job, directed=directed).refuse_gaps()
        norm = named_tnorm(tnorm, table.levels)
        s, negative = checked_for(table.values, "S", table.axes, norm, job)
        rounded = norm != MIN and s.dtype.kind == "f"
        slack = _ROUNDING_UNITS * np.finfo(s.dtype).eps if rounded else 0
        # Most relations fail within their first rows.
        for rows in (slice(0, _FIRST_ROWS), None):
            rows = rows or _later_suspects(table, norm, job)
            paths = product_of(
                s[rows], s, norm, negative, job if rows.start else part_of(job, 0, 0)
            )
            failing = (paths - slack if rounded else paths) > s[rows]
            if failing.any():
                x, z = divmod(int(failing.argmax()) + rows.start * len(s), len(s))
                # The sum has the order of Łukasiewicz's t-norm.
                link: np.ufunc = np.multiply if norm == TNorm.product else np.add
                link = link if rounded else np.minimum
                return x, int(link(s[x], s[:, z]).argmax()), z
    return None


def _later_suspects(table: Relation, norm: TNorm, job: Job) -> slice:
    """The rows after the first few that can be the first to fail."""
    if not (table.symmetric and norm == MIN and len(table.values) > 16 * _FIRST_ROWS):
        return slice(_FIRST_ROWS, None)
    # A row fails just if the closure raises it, and this closure is cheaper than a product.
    (keys,), _ = ordered_keys([table.values], narrow=False)
    raised = (_core.relations.close_symmetric(keys, False, job) != keys).any(axis=1)
    first = int(raised.argmax())
    return slice(first, first + int(raised[first]))


def is_transitive(
    S: Any,
    *,
    tnorm: str = "min",
    directed: bool | None = None,
    levels: Iterable[Any] | None = None,
    threads: Integer | None = None,
    progress: bool = False,
) -> bool:
    """Whether ``S[x, z] >= T(S[x, y], S[y, z])`` for all x, y and z.

    Takes what `intransitive_triple` takes, and allows for rounding as that does.
    """
    triple = intransitive_triple(
        S, tnorm=tnorm, directed=directed, levels=levels, threads=threads, progress=progress
    )
    return triple is None


def entropy(
    S: Any,
    *,
    directed: bool | None = None,
    levels: Iterable[Any] | None = None,
    threads: Integer | None = None,
) -> float:
    """How undecided a relation is: the mean of ``1 - |2 S - 1|`` over all cells.

    It is 0 for a crisp or empty relation and 1 where every cell is 0.5 (Batyrshin, eq. 24-25).

    Parameters
    ----------
    S : array_like or table, shape (n, n)
        Values in [0, 1], or on `levels`, which are spread evenly over [0, 1].
    directed
        As in `complete`.
    levels, threads
        As in `compose`.

    Returns
    -------
    float
    """
    job = quiet_job(threads)
    table = read_relation(S, levels, job, directed=directed).refuse_gaps()
    values = table.values / max(len(table.levels) - 1, 1) if table.levels else table.values
    values = within_unit(values, "S", table.axes, "the entropy", job)
    if values.dtype.kind != "f" or not values.size:
        return 0.0
    stored = values.T if values.flags.f_contiguous else values
    return (
        2 * _core.relations.fuzziness(as_keys(computable(stored, TNorm.product)), job) / values.size
    )
