"""Distances between mass functions."""

from collections.abc import Iterable

import numpy as np

from .._core.belief import Metric
from .._inputs import Array, Integer, one_of
from .._jobs import ONE_THREAD, running
from .._machine import require_memory
from ._kernels import distance_matrix
from ._mass import Mass, checked_mass, checked_masses, require_proper

METRICS = dict(Metric.__members__)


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
    return float(distance_matrix(METRICS[metric], [mass._focal], [other._focal], ONE_THREAD)[0, 0])


def distances(
    masses: Iterable[Mass],
    others: Iterable[Mass] | None = None,
    *,
    metric: str = "interval",
    threads: Integer | None = None,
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
    if not all(shape):
        return np.zeros(shape)
    with running("distances", threads, progress) as job:
        return distance_matrix(
            METRICS[metric], [m._focal for m in left], [m._focal for m in right], job
        )


def _require_comparable(mass: Mass, name: str, metric: str) -> None:
    if metric == "interval" or mass._lost:
        require_proper(mass, name, f"metric={metric!r}")
