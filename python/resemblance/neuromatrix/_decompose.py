"""The public call: its options, and the choice of method."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._inputs import Integer, Real, one_of, real_number, whole_number
from .._jobs import Job, running
from .._machine import TooLargeError
from ._exact import exact, obstacle
from ._problem import Fit, Problem, read_problem
from ._result import Decomposition, present
from ._search import MOST_VECTORS, Search

_MOST_HEURISTIC_OBJECTS = 500


def decompose(
    S: Any,
    *,
    k: Integer | str | None = None,
    explained: Real | None = None,
    importance: Real | None = None,
    kind: str | None = None,
    directed: bool | None = None,
    levels: Iterable[Any] | None = None,
    bins: Integer | None = None,
    method: str = "search",
    overshoot: bool = True,
    effort: Real = 1.0,
    seed: Integer = 0,
    threads: Integer | None = None,
    progress: bool = False,
) -> Decomposition:
    """Find vectors V, on the scale of `S`, whose max-min product ``V ∘ Vᵀ`` is close to `S`.

    The model is that of Grobelny, Michalski and Weber, "Modeling human thinking about similarities
    by neuromatrices in the perspective of fuzzy logic": two objects are as similar as the factor
    that they share most strongly.

    Parameters
    ----------
    S : array_like or table, shape (n, n)
        Similarities, symmetric or not. An empty cell takes its mirror's value, and an empty
        diagonal the top level. A pair that is missing on both sides counts for nothing.
    k : int or "exact", optional
        The number of vectors, or "exact" for no loss with as few as can be found.
    explained : float, optional
        Instead of `k`: the fewest vectors that remove this share of the loss that no vectors leave.
    importance : float, optional
        Instead of `k`: the fewest vectors whose cumulative importance, the paper's measure, reaches
        this fraction. A table scores much of it with no vectors at all.
    kind : {"similarity", "distance"}, optional
        By default similarities, but a table whose diagonal lies under its other cells is refused.
        For distances, the vectors hold distances from the factors, and their product is min-max.
    directed : bool, optional
        As in `relations.complete`.
    levels : sequence, optional
        The scale in rising order, as numbers or words. By default it runs from the least value to
        the greatest in the largest even steps that meet every value, or is the distinct values if
        that takes more than 255 levels.
    bins : int, optional
        Instead of `levels`: cut the range of `S` into equal bins, each known by its middle.
    method : {"search", "heuristic"}
        Simulated annealing, or the paper's Algorithm 1.
    overshoot : bool
        If false, the search never reconstructs a cell as more similar than it is.
    effort : float
        Multiplies the search's restarts, and so its time.
    seed : int
        The same seed gives the same vectors, on any number of threads.
    threads : int, optional
        At most this many threads; by default, the CPUs that this process may use.
    progress : bool
        Show a progress bar.

    Returns
    -------
    Decomposition

    Examples
    --------
    >>> from resemblance import datasets, neuromatrix
    >>> neuromatrix.decompose(datasets.nations(), explained=0.8)
    <Decomposition of 3 vectors for 12 objects: loss 69, 81.6% explained>
    """
    count, goal = _count_or_goal(k, explained, importance)
    heuristic = one_of(method, "method", ("search", "heuristic")) == "heuristic"
    if not isinstance(overshoot, bool | np.bool_):
        raise TypeError(f"overshoot must be True or False, not {overshoot!r}")
    if heuristic and not (overshoot and (count or goal)):
        asked = "k='exact'" if overshoot else "overshoot=False"
        raise ValueError(f"method='heuristic' cannot promise {asked}; use method='search'")
    effort = real_number(effort, "effort", above=0, most=1e6)
    seed = whole_number(seed, "seed") % 2**64

    with running("decompose", threads, progress) as job:
        problem = read_problem(S, kind, directed, levels, bins, job)
        search, proven = Search(problem, bool(overshoot), effort, seed, job), False
        if not problem.steps.size:
            fit = Fit(np.empty((count or 0, 0), np.uint8), np.zeros(count or 0, np.int64))
        elif heuristic:
            fit = _heuristic(problem, count, goal, job)
        elif count:
            fit = search.fit(count)
        elif goal:
            fit, proven = _reach(search, goal)
        elif reason := obstacle(problem):
            raise ValueError(f"no exact decomposition exists: {reason}; give k a number")
        else:
            fit, proven = exact(search)
    if goal and problem.steps.size:
        goal.require(problem, fit.losses[-1], "the best fit found reaches")
    return present(problem, fit, proven, threads)


class _Goal(NamedTuple):
    """The `share` that the option `name`, "explained" or "importance", asks for."""

    name: str
    share: float

    def _whole(self, problem: Problem) -> int:
        return problem.baseline_loss if self.name == "explained" else problem.worst_loss

    def allowed_loss(self, problem: Problem) -> int:
        # 1 - 0.8 is a shade under a fifth in binary.
        return math.floor((1 - self.share + 1e-12) * self._whole(problem))

    def require(self, problem: Problem, loss: int, finding: str) -> None:
        if loss > self.allowed_loss(problem):
            reached = math.floor((1 - loss / self._whole(problem)) * 1e4) / 1e4
            raise ValueError(
                f"{self.name} is {self.share}, but {finding} {reached}; ask for less, or give k"
            )


def _count_or_goal(k: Any, explained: Any, importance: Any) -> tuple[int | None, _Goal | None]:
    """The number of vectors or the goal that was asked for; neither means an exact fit."""
    if (k is not None) + (explained is not None) + (importance is not None) != 1:
        raise ValueError(
            "give one of k (a number, or 'exact'), explained (such as 0.8) and importance"
        )
    if k is None:
        name, share = ("explained", explained) if importance is None else ("importance", importance)
        return None, _Goal(name, real_number(share, name, least=0, above=0, most=1))
    if isinstance(k, str):
        one_of(k, "k", ("exact",))
        return None, None
    if whole_number(k, "k", least=1) > MOST_VECTORS:
        raise TooLargeError(f"k is {k}, but must be at most {MOST_VECTORS}")
    return int(k), None


def _reach(search: Search, goal: _Goal) -> tuple[Fit, bool]:
    """The fewest vectors found to reach the `goal`, and whether they are proven least."""
    problem = search.problem
    goal.require(problem, problem.unavoidable_loss, "the asymmetry of S allows")
    allowed_loss = goal.allowed_loss(problem)
    # The exact method is the better one where not a single step may be lost.
    if not allowed_loss and not obstacle(problem):
        return exact(search)
    fit = search.reach(allowed_loss)
    if fit.losses[-1] > allowed_loss and not obstacle(problem):
        fit = exact(search)[0].cut(allowed_loss)
    return fit, False


def _heuristic(problem: Problem, count: int | None, goal: _Goal | None, job: Job) -> Fit:
    """The better of Algorithm 1's two passes, cut to `count` vectors or at the `goal`."""
    n = len(problem.steps)
    if n > _MOST_HEURISTIC_OBJECTS:
        raise TooLargeError(
            f"S has {n} objects, but method='heuristic' takes at most "
            f"{_MOST_HEURISTIC_OBJECTS}; use method='search'"
        )
    if count and count > n:
        raise ValueError(f"k is {count}, but method='heuristic' finds only {n}, one per object")
    fits = []
    for vectors in _core.neuromatrix.heuristic(problem.steps, len(problem.levels), job):
        fit = problem.ranked(vectors, job, overshoot=True, count=count)
        fits.append(fit.cut(goal.allowed_loss(problem)) if goal else fit)
    return min(fits, key=lambda fit: (len(fit.losses), fit.losses[-1]))
