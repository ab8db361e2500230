"""Learning 3p-ASM's weights from judged similarities."""

import math
from typing import Any

import numpy as np

from .._inputs import Array, match_labels, one_of, rounding_noise
from .._machine import require_memory
from ..engine import BareMeasure, pairwise
from ..engine.rows import Rows
from ..relations.square import read_square
from ._asm import ASM, FORMS

# Bounds on γ/α and β/α.
_LEAST_RATIO, _GREATEST_RATIO = 1e-9, 1e9


def _judgements(S: Any, x: Rows, kind: str | None) -> Array:
    """Similarities in the order of the rows of `x`, with NaN for those that are left out."""
    table = read_square(S, None, kind, for_words="replace words with numbers from 0 to 1")
    values, noise = table.values.astype(np.float64), 4 * rounding_noise(table.values.dtype)
    np.fill_diagonal(values, np.nan)
    why = "judgements run from 0 to 1; divide S by the top of its scale"
    table.refuse((values < -noise) | (values > 1 + noise), why)
    if x.index is not None and table.labels is not None:
        order = match_labels(x.index, table.labels, "the rows of X", "the labels of S")
        values = values if order is None else values[np.ix_(order, order)]
    elif len(values) != x.count:
        raise ValueError(f"S has shape {values.shape}, but X has {x.count} rows")
    upper, lower = (side[np.triu_indices(x.count, 1)] for side in (values, values.T))
    for name, own, opposite in (("upper", upper, lower), ("lower", lower, upper)):
        if x.count > 2 and (own == 0).all() and (opposite > 0).any():
            raise ValueError(
                f"the {name} triangle of S is all 0, which may mean that it was never filled in; "
                "set unknown cells to NaN, or pass S + S.T if the judgements are symmetric"
            )
    return (1 - values if table.distances else values).clip(0, 1)


def fit_asm(
    X: Any,
    S: Any,
    *,
    form: str = "fuzzy",
    difference: str = "bounded",
    kind: str | None = None,
    threads: int | None = None,
) -> ASM:
    """The 3p-ASM whose scores are closest, by least squares, to judged similarities.

    Parameters
    ----------
    X : rows, as for `pairwise`
    S : array_like or table, shape (rows, rows)
        ``S[i, j]``, from 0 to 1, is judged from row i to row j. NaN cells and the diagonal are
        left out. If both have labels, they are matched by them.
    form : {"fuzzy", "crisp", "vector"}
    difference : {"bounded", "complement"}
        For the fuzzy form.
    kind : {"similarity", "distance"}, optional
        By default similarities, but a table whose diagonal lies under its other cells is refused.
        Distances are fitted by the measure's complement, 1 minus its score.

    Returns
    -------
    ASM
        Its weights `common`, `x_only` and `y_only` sum to 1. Its `error`, the root mean square over
        the known cells, stands beside `symmetric_error` and `constant_error`, and all three print.
        A fit that does not beat the constant has learned nothing.
    """
    form, x = one_of(form, "form", FORMS), Rows(X, "X")
    require_memory(160 * x.count**2, "fitting every pair", "fit a sample of the rows")
    judged = _judgements(S, x, kind)
    common, x_only = (
        np.asarray(pairwise(X, measure=BareMeasure(part, "distance"), dtype=float, threads=threads))
        for part in ASM(form, 1, 1, 1, difference=difference).expression.args[:2]
    )
    # The weights change nothing for rows that share nothing, or that do not differ.
    used = ~np.isnan(judged) & (common > 0) & (x_only + x_only.T > 0)
    if not used.any():
        raise ValueError("S has no known cell for two rows that partly overlap, so nothing to fit")
    alone = np.stack([x_only[used], x_only.T[used]], axis=1) / common[used][:, None]
    target = judged[used]
    ratios, squares = _best_ratios(alone, target)
    ratio, symmetric_squares = _best_ratios(alone.sum(axis=1, keepdims=True), target)
    if symmetric_squares < squares:
        ratios, squares = ratio.repeat(2), symmetric_squares
    weights = np.array([1, *ratios])
    fitted = ASM(form, *(weights / weights.sum()).tolist(), difference=difference)

    known = ~np.isnan(judged)
    fixed = np.square((x_only + x_only.T == 0) - judged).sum(where=known & ~used)
    fitted.error = math.sqrt((fixed + squares) / known.sum())
    fitted.symmetric_error = math.sqrt((fixed + symmetric_squares) / known.sum())
    fitted.constant_error = float(judged.std(where=known))
    return fitted


def _best_ratios(alone: Array, target: Array) -> tuple[Array, float]:
    """The weights of the columns of `alone` for a `common` of 1, and their squared error."""
    from scipy import optimize

    def residuals(ratios: Array) -> Array:
        return 1 / (1 + alone @ ratios) - target

    def slopes(ratios: Array) -> Array:
        return -alone / np.square(1 + alone @ ratios)[:, None]

    # Multiplied out, the model is linear; that answer competes with a coarse scan as the start.
    linear = optimize.nnls(alone * np.square(target)[:, None], target * (1 - target))[0]
    starts = [
        np.minimum(linear, _GREATEST_RATIO),
        *(np.full_like(linear, 10.0**e) for e in range(-3, 4)),
    ]
    start = min(starts, key=lambda ratios: np.square(residuals(ratios)).sum())
    fit = optimize.least_squares(
        residuals, start, slopes, (0, _GREATEST_RATIO), x_scale="jac", ftol=1e-12, gtol=1e-12
    )
    ratios = np.where(fit.x < _LEAST_RATIO, 0, fit.x)
    return ratios, np.square(residuals(ratios)).sum()
