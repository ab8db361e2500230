"""Whether a relation is transitive, and where it is not."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import _core
from .._core.relations import TNorm
from .._inputs import (
    Array,
    Integer,
    Sparse,
)
from .._jobs import Job, part_of, running
from ._keys import ordered_keys
from ._links import is_links, read_similarities
from ._products import MIN, checked_for, named_tnorm, product_of
from ._sparse import checked_links, first_failing_row, sparse_product
from .square import Relation, read_relation

_ROUNDING_UNITS = 32
_FIRST_ROWS = 6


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
    S : array_like, table or sparse matrix, shape (n, n)
        An entry that a sparse matrix lacks counts as 0, on the diagonal too.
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
        if levels is None and is_links(S):
            norm = named_tnorm(tnorm, None)
            links = checked_links(read_similarities(S, directed), "S", None, norm, job)
            x = first_failing_row(links, norm, _slack(links.dtype, norm), job)
            if x is not None:
                return None if x == links.shape[0] else _triple_of_links(links, x, norm, job)
        table = read_relation(S, levels, job, directed=directed).refuse_gaps()
        norm = named_tnorm(tnorm, table.levels)
        s, negative = checked_for(table.values, "S", table.axes, norm, job)
        slack = _slack(s.dtype, norm)
        # Most relations fail within their first rows.
        for rows in (slice(0, _FIRST_ROWS), None):
            rows = rows or _later_suspects(table, norm, job)
            paths = product_of(
                s[rows], s, norm, negative, job if rows.start else part_of(job, 0, 0)
            )
            if (failing := (paths - slack if slack else paths) > s[rows]).any():
                x, z = divmod(int(failing.argmax()) + rows.start * len(s), len(s))
                return x, _best_middle(s[x], s[:, z], norm), z
    return None


def _slack(dtype: np.dtype[Any], norm: TNorm) -> Any:
    return _ROUNDING_UNITS * np.finfo(dtype).eps if norm != MIN and dtype.kind == "f" else 0


def _best_middle(row: Array, column: Array, norm: TNorm) -> int:
    # The sum has the order of Łukasiewicz's t-norm.
    link: np.ufunc = np.multiply if norm == TNorm.product else np.add
    link = link if _slack(row.dtype, norm) else np.minimum
    return int(link(row, column).argmax())


def _triple_of_links(s: Sparse, x: int, norm: TNorm, job: Job) -> tuple[int, int, int]:
    row, slack = s[x : x + 1], _slack(s.dtype, norm)
    paths, direct = sparse_product(row, s, norm, part_of(job, 1, 1)).toarray()[0], row.toarray()[0]
    z = int(((paths - slack if slack else paths) > direct).argmax())
    return x, _best_middle(direct, s[:, z : z + 1].toarray()[:, 0], norm), z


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
