# Without pandas's stubs, mypy takes a DataFrame for Any.
# mypy: disable-error-code="overload-cannot-match"
"""The four ways to score two tables of rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, Unpack, overload

from numpy.typing import DTypeLike

from .._core.short_route import Doubles as ShortRoute
from .._inputs import Array, Integer, Real, labelled
from .._jobs import quiet_job
from . import _search
from ._bare import BareMeasure, short_route
from ._results import Neighbors, Pairs
from ._search import run
from .rows import Rows

if TYPE_CHECKING:
    import pandas as pd

    # Rows that cannot have labels. A list can, if it holds Series.
    Unlabelled: TypeAlias = Array | list[list[float]] | list[list[int]] | list[set[Any]]


class _Options(TypedDict, total=False):
    dtype: DTypeLike | None
    threads: Integer | None
    progress: bool


def _sides(X: Any, Y: Any, measure: BareMeasure) -> tuple[Rows, Rows]:
    if Y is None:
        return (x := Rows(X, "X", measure)), x
    y = Rows(Y, "Y", measure)
    return Rows(X, "X", measure, y.queries), y


def _route(X: Any, Y: Any, measure: BareMeasure, dtype: Any, threads: Any) -> ShortRoute | None:
    usual = dtype is None and (threads is None or (type(threads) is int and threads > 0))
    return short_route(measure, X, X if Y is None else Y) if usual else None


@overload
def pairwise(
    X: object,
    *,
    measure: BareMeasure,
    condensed: Literal[True],
    out: Array | None = None,
    **options: Unpack[_Options],
) -> Array: ...
@overload
def pairwise(
    X: Unlabelled,
    Y: Unlabelled | None = None,
    *,
    measure: BareMeasure,
    condensed: bool = False,
    out: Array | None = None,
    **options: Unpack[_Options],
) -> Array: ...
@overload
def pairwise(
    X: pd.DataFrame,
    Y: object = None,
    *,
    measure: BareMeasure,
    condensed: Literal[False] = False,
    out: Array | None = None,
    **options: Unpack[_Options],
) -> pd.DataFrame: ...
@overload
def pairwise(
    X: object,
    Y: object = None,
    *,
    measure: BareMeasure,
    condensed: bool = False,
    out: Array | None = None,
    **options: Unpack[_Options],
) -> Array | pd.DataFrame: ...
def pairwise(
    X: Any,
    Y: Any = None,
    *,
    measure: BareMeasure,
    condensed: bool = False,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    threads: Integer | None = None,
    progress: bool = False,
) -> Array | pd.DataFrame:
    """The matrix whose cell [i, j] is ``measure(X[i], Y[j])``.

    Parameters
    ----------
    X, Y : rows
        An array, a table of pandas, polars, Arrow or xarray, a SciPy sparse matrix, `Bits`, or a
        list or column of sets, token lists, dicts, arrays or RDKit vectors. Columns that have names
        are matched by them. Without `Y`, `X` is scored against itself; with it, `X` may be one row.
    measure : Measure
        From `resemblance.measures`.
    condensed : bool
        Give only the cells above the diagonal, row after row in a flat array, as SciPy's `pdist`
        does and its `linkage` takes. It needs a symmetric measure and no `Y`.
    dtype : float32 or float64, optional
        The scores' type. By default float32 if every input is, else float64.
    out : array, optional
        Where to write the scores; it may be memory-mapped.
    threads : int, optional
        By default, every CPU that this process may use. The result does not depend on it.
    progress : bool
        Show a progress bar.

    Returns
    -------
    array, or DataFrame if an input's rows have labels and it is not condensed

    Examples
    --------
    >>> import resemblance as rs
    >>> rs.pairwise([{"a", "b"}, {"b"}], measure=rs.measures.inclusion).tolist()
    [[1.0, 0.5], [1.0, 1.0]]
    """
    is_plain = not (progress or condensed) and out is None
    route = _route(X, Y, measure, dtype, threads) if is_plain else None
    if route and (scores := route.matrix(X, Y)) is not None:
        return scores
    x, y = _sides(X, None if Y is X and not condensed else Y, measure)
    dtype = dtype if out is None else _search.type_of_scores(out, dtype)
    action = _search.condensed if condensed else _search.pairwise
    return run(action, measure, x, y, None, dtype, quiet_job(threads), progress, out)


def nearest(
    X: Any,
    Y: Any = None,
    *,
    measure: BareMeasure,
    k: Integer = 10,
    threshold: Real | None = None,
    dtype: DTypeLike | None = None,
    threads: Integer | None = None,
    progress: bool = False,
) -> Neighbors:
    """For each row of `X`, the `k` rows of `Y` that it scores best with, found exactly.

    Ties go to the lower index and NaN ranks last. Without `Y`, no row is its own neighbour.

    Parameters
    ----------
    X, Y, measure, dtype, threads, progress
        As in `pairwise`.
    k : int
        With fewer than `k` rows to choose from, the result is narrower.
    threshold : float, optional
        Keep only matches that score this or better, as in `pairs`. Places that are left over hold
        the index -1 and the score NaN.

    Returns
    -------
    Neighbors

    Examples
    --------
    >>> import resemblance as rs
    >>> rs.nearest([[0], [1], [5]], measure=rs.measures.euclidean, k=1).indices.tolist()
    [[1], [0], [1]]
    """
    if not progress and threshold is None and type(k) is int and 0 <= k < 2**31:
        route = _route(X, Y, measure, dtype, threads)
        if route and (found := route.nearest(X, Y, k)):
            return Neighbors(*found, shape=(len(X), len(X if Y is None else Y)))
    x, y = _sides(X, Y, measure)
    job = quiet_job(threads)
    return run(_search.nearest, measure, x, y, None, dtype, job, progress, k, threshold)


def nearest_both_ways(
    X: object, Y: object, *, measure: BareMeasure, k: int, dtype: Any, threads: int | None
) -> list[Neighbors]:
    """`nearest` of `X` in `Y` and of `Y` in `X`, in one pass unless two are sooner done."""
    x, y, job = Rows(X, "X", measure), Rows(Y, "Y", measure), quiet_job(threads)
    found = run(_search.nearest_both_ways, measure, x, y, None, dtype, job, False, k)
    left = [(x, y), (y, x)][len(found) :]
    return found + [run(_search.nearest, measure, *two, None, dtype, job, False, k) for two in left]


def pairs(
    X: object,
    Y: object = None,
    *,
    measure: BareMeasure,
    threshold: Real,
    dtype: DTypeLike | None = None,
    threads: Integer | None = None,
    progress: bool = False,
) -> Pairs:
    """Every pair whose score is `threshold` or better.

    Without `Y`, no row pairs with itself, and a symmetric measure gives each pair once.

    Parameters
    ----------
    X, Y, measure, dtype, threads, progress
        As in `pairwise`.
    threshold : float
        It is first rounded to the scores' type.

    Returns
    -------
    Pairs

    Examples
    --------
    >>> import resemblance as rs
    >>> found = rs.pairs([[0], [1], [5]], measure=rs.measures.euclidean, threshold=4)
    >>> found.rows.tolist(), found.columns.tolist()
    ([0, 1], [1, 2])
    """
    x, y = _sides(X, Y, measure)
    return run(
        _search.pairs, measure, x, y, None, dtype, quiet_job(threads), progress, threshold, measure
    )


@overload
def paired(
    X: Unlabelled, Y: Unlabelled, *, measure: BareMeasure, **options: Unpack[_Options]
) -> Array: ...
@overload
def paired(
    X: pd.DataFrame, Y: object, *, measure: BareMeasure, **options: Unpack[_Options]
) -> pd.Series: ...
@overload
def paired(
    X: object, Y: object, *, measure: BareMeasure, **options: Unpack[_Options]
) -> Array | pd.Series: ...
def paired(
    X: Any,
    Y: Any,
    *,
    measure: BareMeasure,
    dtype: DTypeLike | None = None,
    threads: Integer | None = None,
    progress: bool = False,
) -> Array | pd.Series:
    """The score from each row of `X` to the row at the same position in `Y`.

    Parameters
    ----------
    X, Y, measure, dtype, threads, progress
        As in `pairwise`.

    Returns
    -------
    array, or Series if an input's rows have labels; it takes those of `X` first

    Examples
    --------
    >>> import resemblance as rs
    >>> rs.paired([[0, 0], [1, 1]], [[3, 4], [1, 1]], measure=rs.measures.euclidean).tolist()
    [5.0, 0.0]
    """
    job = quiet_job(threads)
    route = None if progress or Y is None else _route(X, Y, measure, dtype, threads)
    if route and (scores := route.paired(X, Y, job)) is not None:
        return scores
    x, y = Rows(X, "X", measure), Rows(Y, "Y", measure)
    scores = run(_search.paired, measure, x, y, None, dtype, job, progress)
    index = y.index if x.index is None else x.index
    return scores if index is None else labelled(scores, index).rename("score")
