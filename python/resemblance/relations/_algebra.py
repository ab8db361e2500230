"""Composition, powers and entropy."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from .. import _core
from .._core.relations import TNorm
from .._inputs import Array, Integer, is_sparse, whole_number
from .._jobs import Job, part_of, quiet_job, running
from ._hints import SparseLike, gives_matrix, keeps_sparse
from ._keys import as_keys, within_unit
from ._links import is_links, read_similarities
from ._products import checked_for, computable, named_tnorm, product_of
from ._sparse import checked_links, mixed_product, sparse_product
from .cells import read_factors
from .square import read_relation

if TYPE_CHECKING:
    import pandas as pd
    from scipy import sparse


@gives_matrix
def complete(
    S: Any,
    *,
    kind: str | None = None,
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
    kind : {"similarity", "distance"}, optional
        Whether greater values mean more alike, which is the default, or less. `Pairs` know theirs.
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
    if kind is None and not is_links(S):
        kind = "similarity"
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
    A: SparseLike,
    B: SparseLike,
    *,
    tnorm: str = ...,
    levels: None = ...,
    threads: Integer | None = ...,
    progress: bool = ...,
) -> sparse.csr_array: ...
@overload
def compose(
    A: object,
    B: object,
    *,
    tnorm: str = ...,
    levels: Iterable[Any] | None = ...,
    threads: Integer | None = ...,
    progress: bool = ...,
) -> Array | pd.DataFrame | pd.Series: ...
def compose(
    A: Any,
    B: Any,
    *,
    tnorm: str = "min",
    levels: Iterable[Any] | None = None,
    threads: Integer | None = None,
    progress: bool = False,
) -> Array | pd.DataFrame | pd.Series | sparse.csr_array:
    """The composition ``C[i, j] = max over k of T(A[i, k], B[k, j])``.

    Parameters
    ----------
    A : array_like, table or sparse matrix, shape (n, m) or (m,)
    B : array_like, table or sparse matrix, shape (m, p) or (m,)
        Its rows are matched with the columns of `A` by label, if both have labels. A vector, Series
        or dict on either side is a fuzzy set. In a sparse matrix an absent entry is no link.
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
    ndarray, DataFrame, Series or csr_array, shape (n, p)
        In the common dtype of `A` and `B`, and without the axis of a vector. It is sparse if both
        are and no `levels` are given. With m = 0, every cell is 0.

    Examples
    --------
    >>> from resemblance import relations
    >>> relations.compose([0.2, 0.9], [[1.0, 0.1], [0.3, 0.7]])
    array([0.3, 0.7])
    """
    if levels is None and tnorm == "min" and not progress and type(A) is type(B) is np.ndarray:
        # For small arrays, reading them would take several times as long as the product.
        product = _core.relations.compose_if_small(A, B, quiet_job(threads))
        if product is not None:
            return product
    left, right, order = read_factors(A, B, levels, any_factor=True)
    norm = named_tnorm(tnorm, left.levels)
    right_axes = right.relation_axes
    left_axes = right_axes if right is left else left.axes
    with running("compose", threads, progress) as job:
        multiply: Callable[..., Any]
        if is_links(left.values) or is_links(right.values):
            a = checked_links(left.values, "A", left_axes, norm, job)
            b = a if right is left else checked_links(right.values, "B", right_axes, norm, job)
            if is_sparse(a) and is_sparse(b):
                return sparse_product(a, b, norm, job)
            multiply = mixed_product
        else:
            a, negative = b, negative_b = checked_for(left.values, "A", left_axes, norm, job)
            if right is not left:
                b, negative_b = checked_for(right.values, "B", right_axes, norm, job)
            b = b if order is None else b[order]
            multiply = partial(product_of, negative=negative or negative_b)
        product = multiply(
            a if a.ndim == 2 else a[None], b if b.ndim == 2 else b[:, None], norm, job=job
        )
    if left.column_type is not None and not left.levels and left.column_type != right.column_type:
        left = left._replace(column_type=None)
    if a.ndim == b.ndim == 1:
        return left.as_given(product[0], None)[0]
    product = product[0] if a.ndim == 1 else product[:, 0] if b.ndim == 1 else product
    return left.as_given(product, *left_axes[:-1], *right_axes[1:])


@keeps_sparse
def power(
    S: Any,
    exponent: Integer,
    *,
    tnorm: str = "min",
    directed: bool | None = None,
    levels: Iterable[Any] | None = None,
    threads: Integer | None = None,
    progress: bool = False,
) -> Array | pd.DataFrame | sparse.csr_array:
    """`S` composed with itself: the strength of the best path of exactly `exponent` steps.

    Parameters
    ----------
    S : array_like, table or sparse matrix, shape (n, n)
    exponent : int
        At least 1. The cost grows with its logarithm.
    directed
        As in `complete`.
    tnorm, levels, threads, progress
        As in `compose`.

    Returns
    -------
    ndarray, DataFrame or csr_array, shape (n, n)
        Sparse if `S` is and no `levels` are given.
    """
    exponent = whole_number(exponent, "exponent", least=1)
    with running("power", threads, progress) as job:
        if levels is None and is_links(S):
            norm = named_tnorm(tnorm, None)
            links = checked_links(read_similarities(S, directed), "S", None, norm, job)
            return _raised(links, exponent, partial(sparse_product, norm=norm), job)
        table = read_relation(S, levels, job, directed=directed).refuse_gaps()
        norm = named_tnorm(tnorm, table.levels)
        s, negative = checked_for(table.values, "S", table.axes, norm, job)
        result = _raised(s, exponent, partial(product_of, norm=norm, negative=negative), job)
    return table.as_given(result)


def _raised(s: Any, exponent: int, multiply: Callable[..., Any], job: Job) -> Any:
    # Each binary digit after the first squares the result, and a 1 then adds one more step.
    digits = bin(exponent)[3:]
    squarings = [step for digit in digits for step in ([True, False] if digit == "1" else [True])]
    result = s if squarings else s.copy()
    for done, squaring in enumerate(squarings):
        step = part_of(job, done / len(squarings), (done + 1) / len(squarings))
        result = multiply(result, result if squaring else s, job=step)
    return result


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
