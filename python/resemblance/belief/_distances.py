"""Distances between mass functions."""

from collections.abc import Iterable

import numpy as np

from .. import _core
from .._inputs import Array, one_of
from .._jobs import ONE_THREAD, Job, running
from .._machine import TooLargeError, require_memory
from ._mass import Mass, checked_mass, checked_masses, require_proper

# In the order of the compiled `SetMetric`.
METRICS = ("interval", "jousselme")


def distance(mass: Mass, other: Mass, *, metric: str = "interval") -> float:
    """The distance, from 0 to 1, between two mass functions on one frame.

    Parameters
    ----------
    mass, other : Mass
    metric : {"interval", "jousselme"}
        "interval" compares the intervals [Bel, Pl] of all sets of regions. "jousselme" weighs the
        gaps between masses by the Jaccard index of their sets. For probabilities, both are the
        Euclidean distance divided by √2.
    """
    metric = one_of(metric, "metric", METRICS)
    checked_mass(other, "other", checked_mass(mass, "mass").frame)
    _require_comparable(mass, "mass", metric)
    _require_comparable(other, "other", metric)
    return float(_matrix([mass], [other], metric, ONE_THREAD)[0, 0])


def distances(
    masses: Iterable[Mass],
    others: Iterable[Mass] | None = None,
    *,
    metric: str = "interval",
    threads: int | None = None,
    progress: bool = False,
) -> Array:
    """The matrix whose [i, j] is `distance(masses[i], others[j], metric=metric)`.

    Parameters
    ----------
    masses, others : list of Mass
        All on one frame. Without `others`, `masses` are compared with one another.
    metric : {"interval", "jousselme"}
    threads : int, optional
        The default is every usable CPU.
    progress : bool
        Whether to show a progress bar.
    """
    metric = one_of(metric, "metric", METRICS)
    left = checked_masses(masses, "masses")
    frame = left[0].frame if left else None
    right = [] if others is None else checked_masses(others, "others", frame)
    for name, listed in (("masses", left), ("others", right)):
        for i, mass in enumerate(listed):
            if not mass._proper:
                _require_comparable(mass, f"{name}[{i}]", metric)
    shape = len(left), len(left if others is None else right)
    require_memory(8 * shape[0] * shape[1], "this matrix", "pass a part of the masses at a time")
    with running("distances", threads, progress) as job:
        return _matrix(left, right, metric, job) if all(shape) else np.zeros(shape)


def _require_comparable(mass: Mass, name: str, metric: str) -> None:
    if metric == "interval" or mass._lost:
        require_proper(mass, name, f"metric={metric!r}")


def _matrix(left: list[Mass], right: list[Mass], metric: str, job: Job) -> Array:
    both = left + right
    if all((row := mass._row) is not None and not row[-1] for mass in both):
        rows = np.array([mass._row for mass in both])
        return _core.belief.probability_distances(rows, len(left), job)
    focals, regions = [mass._focal for mass in both], left[0].frame._size
    try:
        return _core.belief.distances(
            focals[: len(left)], focals[len(left) :], regions, METRICS.index(metric), job
        )
    except _core.belief.PastLimit as limit:
        raise TooLargeError(
            f"metric={metric!r} is refused: {limit}; compare their betp() probabilities instead"
        ) from None
