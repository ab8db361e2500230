"""Composition, powers, closure, transitivity and entropy."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._inputs import Array, is_pandas, labelled, one_of, refuse_cells, whole_number
from .._jobs import ONE_THREAD, Job, part_of, quiet_job, running
from .._machine import require_memory
from ._cells import Scale, match_labels, read_cells, scale_of
from ._keys import as_keys, extent, ordered_keys, require_unit
from ._table import NO_CHAIN, Table, as_levels, read_table

# In the order of the kernels' TNorm.
_TNORMS = ("min", "product", "lukasiewicz")
_MIN, _PRODUCT, _LUKASIEWICZ, _BITS = range(4)
_ROUNDING_UNITS = 32
_FIRST_ROWS = 6
_WORTH_PACKING = 64


def complete(S: Any, *, levels: Iterable[Any] | None = None) -> Any:
    """The full square table that every function of one relation sees in `S`.

    Blank lines are dropped and the columns are put in the order of the rows, matching labels
    whatever their case, spaces or type. An empty cell takes its mirror's value. An empty diagonal
    takes the top level: the last of `levels`, 1 if all values lie in [0, 1], else the greatest.

    Parameters
    ----------
    S : array_like or DataFrame, shape (n, n)
        A relation, or one triangle of a symmetric one.
    levels : sequence, optional
        The scale in rising order, as numbers or words. Ordered categoricals bring their own.

    Returns
    -------
    ndarray or DataFrame
    """
    table = read_table(S, levels, quiet_job(None)).refuse_gaps()
    return table.dressed(table.values.copy())


def compose(
    A: Any,
    B: Any,
    *,
    tnorm: str = "min",
    levels: Iterable[Any] | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Any:
    """The composition ``C[i, j] = max over k of T(A[i, k], B[k, j])``.

    Parameters
    ----------
    A : array_like or DataFrame, shape (n, m)
    B : array_like or DataFrame, shape (m, p)
        The rows of a DataFrame are matched by label with the columns of a DataFrame `A`.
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
    if levels is None and tnorm == "min" and not progress and _small_keys(A, B):
        return _core.relations.compose(A, B, _MIN, False, quiet_job(threads))
    scale = scale_of(A, levels)
    norm = _tnorm(tnorm, scale)
    if is_pandas(A) and is_pandas(B) and A.shape[1] == len(B):
        order = match_labels(A.columns, B.index, "the columns of A", "the rows of B")
        B = B if isinstance(order, range) else B.iloc[order]
    a = read_cells(A, "A", scale)
    b = a if B is A else read_cells(B, "B", scale)
    if a.shape[1] != len(b):
        raise ValueError(
            f"A has shape {a.shape} and B has shape {b.shape}, but A needs a column per row of B"
        )
    a_axes, b_axes = (X.axes if is_pandas(X) else [None, None] for X in (A, B))
    with running("compose", threads, progress) as job:
        negative = _checked(a, "A", a_axes, norm, job)
        if b is not a:
            negative |= _checked(b, "B", b_axes, norm, job)
        product = _product(a, b, norm, negative, job)
    return labelled(as_levels(product, scale), a_axes[0], b_axes[1])


def power(
    S: Any,
    exponent: int,
    *,
    tnorm: str = "min",
    levels: Iterable[Any] | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Any:
    """`S` composed with itself: the strength of the best path of exactly `exponent` steps.

    Parameters
    ----------
    S : array_like or DataFrame, shape (n, n)
    exponent : int
        At least 1. The cost grows with its logarithm.
    tnorm, levels, threads, progress
        As in `compose`.

    Returns
    -------
    ndarray or DataFrame, shape (n, n)
    """
    digits = bin(whole_number(exponent, "exponent", least=1))[3:]
    squarings = [step == "s" for step in digits.replace("0", "s").replace("1", "sm")]
    with running("power", threads, progress) as job:
        table = read_table(S, levels, job).refuse_gaps()
        norm = _tnorm(tnorm, table.scale)
        negative = _checked(table.values, "S", table.axes, norm, job)
        result = table.values if squarings else table.values.copy()
        for done, squaring in enumerate(squarings):
            step = part_of(job, done / len(squarings), (done + 1) / len(squarings))
            result = _product(result, result if squaring else table.values, norm, negative, step)
    return table.dressed(result)


def closure(
    S: Any,
    *,
    tnorm: str = "min",
    levels: Iterable[Any] | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Any:
    """The least transitive relation that contains `S`: the strength of each pair's best path.

    A symmetric relation under the minimum takes O(n²) time, and all others O(n³). A directed
    relation stays directed. Paths go around a pair that is missing on both sides of the diagonal.

    Parameters
    ----------
    S : array_like or DataFrame, shape (n, n)
    tnorm, levels, threads, progress
        As in `compose`.

    Returns
    -------
    ndarray or DataFrame, shape (n, n)
    """
    with running("closure", threads, progress) as job:
        table = read_table(S, levels, job)
        norm, values = _tnorm(tnorm, table.scale), table.values
        require_memory(2 * values.nbytes, "the closure", "use float32, or clusters or linkage")
        if table.has_gaps:
            values = np.where(np.isnan(values), -np.inf if norm == _MIN else 0, values)
        if table.symmetric and norm == _MIN:
            (keys,), restore = ordered_keys([values], narrow=False)
            closed = restore(_core.relations.close_symmetric(keys, job))
            if table.has_gaps:
                unknown = np.isnan(table.values) & (closed == -np.inf)
                refuse_cells(unknown, table.values, "S", NO_CHAIN, table.axes)
        else:
            negative = _checked(values, "S", table.axes, norm, job)
            (keys,), restore = ordered_keys([_computable(values, norm)])
            closed = _core.relations.close_directed(keys, norm, negative, job)
            closed = restore(closed).astype(values.dtype, copy=False)
            if table.symmetric:
                # A path and its reverse are multiplied in different orders.
                closed = np.maximum(closed, closed.T)
    return table.dressed(closed)


def intransitive_triple(
    S: Any,
    *,
    tnorm: str = "min",
    levels: Iterable[Any] | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> tuple[int, int, int] | None:
    """Positions (x, y, z) with ``S[x, z] < T(S[x, y], S[y, z])``, or None if `S` is transitive.

    The minimum is tested exactly. The other t-norms allow for rounding: 32 times the machine
    epsilon of the dtype. `x` is the first row that fails, and `z` its first failing column.

    Parameters
    ----------
    S : array_like or DataFrame, shape (n, n)
    tnorm, levels, threads, progress
        As in `compose`.

    Returns
    -------
    tuple of three int, or None
        Positions count the objects in the order of the rows.
    """
    with running("transitivity", threads, progress) as job:
        table = read_table(S, levels, job).refuse_gaps()
        norm = _tnorm(tnorm, table.scale)
        negative = _checked(table.values, "S", table.axes, norm, job)
        s = table.values
        rounded = norm != _MIN and s.dtype.kind == "f"
        slack = _ROUNDING_UNITS * np.finfo(s.dtype).eps if rounded else 0
        # Most relations fail within their first rows.
        for rows in (slice(0, _FIRST_ROWS), None):
            rows = rows or _later_suspects(table, norm, job)
            paths = _product(s[rows], s, norm, negative, job if rows.start else part_of(job, 0, 0))
            failing = (paths - slack if rounded else paths) > s[rows]
            if failing.any():
                x, z = divmod(int(failing.argmax()) + rows.start * len(s), len(s))
                link = np.minimum if not rounded else np.multiply if norm == _PRODUCT else np.add
                return x, int(link(s[x], s[:, z]).argmax()), z
    return None


def _later_suspects(table: Table, norm: int, job: Job) -> slice:
    """The rows after the first few that can be the first to fail."""
    if not (table.symmetric and norm == _MIN and len(table.values) > 16 * _FIRST_ROWS):
        return slice(_FIRST_ROWS, None)
    # A row fails just if the closure raises it, and this closure is cheaper than a product.
    (keys,), _ = ordered_keys([table.values], narrow=False)
    raised = (_core.relations.close_symmetric(keys, job) != keys).any(axis=1)
    first = int(raised.argmax())
    return slice(first, first + int(raised[first]))


def is_transitive(
    S: Any,
    *,
    tnorm: str = "min",
    levels: Iterable[Any] | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> bool:
    """Whether ``S[x, z] >= T(S[x, y], S[y, z])`` for all x, y and z.

    Takes what `intransitive_triple` takes, and allows for rounding as that does.
    """
    triple = intransitive_triple(S, tnorm=tnorm, levels=levels, threads=threads, progress=progress)
    return triple is None


def entropy(S: Any, *, levels: Iterable[Any] | None = None, threads: int | None = None) -> float:
    """How undecided a relation is: the mean of ``1 - |2 S - 1|`` over all cells.

    It is 0 for a crisp or empty relation and 1 where every cell is 0.5 (Batyrshin, eq. 24-25).

    Parameters
    ----------
    S : array_like or DataFrame, shape (n, n)
        Values in [0, 1], or on `levels`, which are spread evenly over [0, 1].
    levels, threads
        As in `compose`.

    Returns
    -------
    float
    """
    job = quiet_job(threads)
    table = read_table(S, levels, job).refuse_gaps()
    values = table.values / max(len(table.scale) - 1, 1) if table.scale else table.values
    require_unit(values, "S", table.axes, "the entropy", job)
    if values.dtype.kind != "f" or not values.size:
        return 0.0
    stored = values.T if values.flags.f_contiguous else values
    return 2 * _core.relations.fuzziness(as_keys(_computable(stored, _PRODUCT)), job) / values.size


def _small_keys(A: Any, B: Any) -> bool:
    """Whether the kernels take both as they are, and the general checks would outlast the work."""
    if not (type(A) is type(B) is np.ndarray and A.ndim == B.ndim == 2 and A.dtype is B.dtype):
        return False
    if not (0 < A.size <= 1024 and 0 < B.size <= 1024 and A.shape[1] == len(B)):
        return False
    if not (A.dtype.isnative and A.flags.carray and B.flags.carray):
        return False
    survey, job = _core.arrays.survey, ONE_THREAD
    return A.dtype.kind == "u" or (
        A.dtype.char in "fd" and survey(A, job)[0] >= 0 <= survey(B, job)[0]
    )


def _tnorm(name: str, scale: Scale | None) -> int:
    norm = _TNORMS.index(one_of(name, "tnorm", _TNORMS))
    if scale is not None and norm != _MIN:
        raise ValueError(f"tnorm is {name!r}, but levels have only an order; use tnorm='min'")
    return norm


def _checked(values: Array, name: str, axes: Sequence[Any], norm: int, job: Job) -> bool:
    """Refuse what the t-norm cannot take, and say whether any float is negative."""
    if norm == _MIN and values.dtype.kind != "f":
        return False
    least, greatest = extent(values, job)
    if least != least:
        why = "every cell needs a value; relations.complete fills in a triangle or a diagonal"
        refuse_cells(np.isnan(values), values, name, why, axes)
    if norm != _MIN and (least < 0 or greatest > 1):
        require_unit(values, name, axes, f"tnorm={_TNORMS[norm]!r}", job)
    return bool(least < 0)


def _computable(values: Array, norm: int) -> Array:
    """Extended floats can be ordered as they are, but arithmetic is done in float64."""
    return values.astype(np.float64) if norm != _MIN and values.itemsize > 8 else values


def _product(a: Array, b: Array, norm: int, negative: bool, job: Job) -> Array:
    dtype = np.promote_types(a.dtype, b.dtype)
    if dtype.kind == "f" and "f" not in (a.dtype.kind, b.dtype.kind):
        # A minimum with a signed value fits that type, where NumPy's float would round it.
        dtype, top = np.dtype(np.int64), np.uint64(2**63 - 1)
        a, b = (np.minimum(m, top) if m.dtype.kind == "u" else m for m in (a, b))
    shape = len(a), b.shape[1]
    needed = (shape[0] * shape[1] + a.size + 2 * b.size) * dtype.itemsize
    require_memory(needed, "the composition", "compose a band of rows at a time")
    if not (a.size and b.size):
        return np.zeros(shape, dtype)
    if a.dtype != b.dtype:
        # A cast to floats can only bring in negative values from signed integers.
        negative = negative or "i" in (a.dtype.kind, b.dtype.kind)
        a, b = a.astype(dtype, copy=False), b.astype(dtype, copy=False)
    if not (a.flags.c_contiguous or b.flags.c_contiguous) and a.flags.f_contiguous:
        return _product(b.T, a.T, norm, negative, job).T
    if dtype.kind == "b" and shape[1] > _WORTH_PACKING:
        masks, bits = np.negative(a, dtype=np.uint8, order="C"), np.packbits(b, axis=1)
        packed = _core.relations.compose(masks, bits, _BITS, False, job)
        return np.unpackbits(packed, axis=1, count=shape[1]).view(bool)
    keys, restore = ordered_keys([_computable(m, norm) for m in ([a] if b is a else [a, b])])
    negative = negative and norm == _MIN
    found = _core.relations.compose(keys[0], keys[-1], norm, negative, job)
    return restore(found).astype(dtype, copy=False)
