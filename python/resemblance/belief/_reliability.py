"""Reliabilities that are learned from rows whose truth is known."""

from typing import Any

import numpy as np

from .._inputs import Array, Integer, labelled, match_labels, one_of, read_array, refuse_cells
from .._jobs import running
from ._fuse import fuse
from .sources import RULES, read_sources, stacked_rasters

# The search keeps clear of 0, where a source is absent, and of 1, where it can veto the truth.
_MARGIN = 1e-6
# Steps for the slopes. Those of "mrc" must span the jumps that changes of its order make.
_STEP, _STEP_OVER_JUMPS = 1e-8, 1e-3


def fit_reliability(
    P: Any,
    truth: Any,
    *,
    rule: str = "dempster",
    threads: Integer | None = None,
    progress: bool = False,
) -> Any:
    """The reliability of each source that minimises the log-loss of the fused probabilities.

    Use rows that the sources were not trained on. The search is local.

    Parameters
    ----------
    P : array_like of shape (..., sources, hypotheses)
        As for `fuse`. A source whose cells in a row are all NaN is absent from that row.
    truth : array of shape (...)
        The position of each row's true hypothesis, from 0.
    rule : str
        Any rule of `fuse`.
    threads : int, optional
        The default is every usable CPU.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    ndarray or Series of shape (sources,)
        For ``fuse(P, rule=rule, reliability=...)``. A source that is better left out gets 0.

    Examples
    --------
    >>> from resemblance.belief import fit_reliability
    >>> always_sure = [[[1, 0]]] * 10
    >>> fit_reliability(always_sure, [0] * 9 + [1]).round(2)
    array([0.8])
    """
    from scipy.optimize import minimize

    rule = one_of(rule, "rule", RULES)
    P, axis = stacked_rasters(P, -2)
    masses, _, _, axes, _ = read_sources(P, None, axis)
    *shape, sources, hypotheses = masses.shape
    if not shape or not masses.size:
        raise ValueError(f"P has shape {masses.shape}, but must be (rows, sources, hypotheses)")
    if masses.dtype.char not in "fd":
        masses = masses.astype(np.float64)
    truths = _positions(truth, masses.shape, axes).ravel()
    truths += hypotheses * np.arange(len(truths))
    present = ~np.isnan(masses).all(axis=-1) if np.isnan(masses[..., 0]).any() else 1.0

    def log_loss(reliability: Array) -> float:
        trust = reliability * present
        fused = fuse(masses, rule=rule, reliability=trust, on_conflict="vacuous", threads=threads)
        chances = fused.masses.take(truths) + fused.ignorance.ravel() / hypotheses
        return -float(np.log(np.maximum(chances, 1e-300)).mean())

    def with_values(reliability: Array, at: Any, values: Any) -> Array:
        changed = reliability.copy()
        changed[at] = values
        return changed

    best, done = np.full(sources, min(0.5, 2 / sources)), 0.0
    with running("fit_reliability", threads, progress) as job:

        def advance(_: Array) -> None:
            nonlocal done
            done += (1 - done) / 10
            if job.report is not None:
                job.report(done)

        # Under most rules an absent source differs from a vacuous one, so each is tried left out.
        while len(used := np.flatnonzero(best)):
            found = minimize(
                lambda values: log_loss(with_values(best, used, values)),
                best[used],
                method="L-BFGS-B",
                bounds=[(_MARGIN, 1 - _MARGIN)] * len(used),
                callback=advance,
                options={"eps": _STEP_OVER_JUMPS if rule == "mrc" else _STEP, "ftol": 1e-8},
            )
            best[used] = found.x
            without = np.array([log_loss(with_values(best, source, 0)) for source in used])
            if without.min() >= found.fun:
                break
            useless = used[found.x <= _MARGIN]
            best[useless if len(useless) else used[without.argmin()]] = 0
    return labelled(best, axes and axes[-2])


def _positions(truth: Any, shape: tuple[int, ...], axes: Any) -> Array:
    values, labels = read_array(truth, "truth", text=True)
    if values.shape != shape[:-2]:
        raise ValueError(f"truth has shape {values.shape}, but the rows of P have {shape[:-2]}")
    why = f"must be a position from 0 to {shape[-1] - 1}; for labels, use Index.get_indexer"
    known = np.isin(values, np.arange(shape[-1])) if values.dtype.kind in "biuf" else False
    refuse_cells(~np.broadcast_to(known, values.shape), values, "truth", why, labels)
    for axis, (wanted, given) in enumerate(zip(axes or (), labels, strict=False)):
        if wanted is not None and given is not None:
            order = match_labels(wanted, given, "the rows of P", "the rows of truth")
            values = values if order is None else values.take(order, axis)
    return values.astype(np.intp)
