"""How long and how hot the annealing runs, and the fewest vectors that leave little enough loss."""

import math
from dataclasses import dataclass

from .. import _core
from .._core.neuromatrix import Cooling, Plan
from .._inputs import Array
from .._jobs import Job
from .._machine import require_memory
from ._problem import Fit, Problem

MOST_VECTORS = 5000
# The work allowed for 14 objects, in nominal nanoseconds, and its power of growth with more.
# No clock is read, so results repeat.
_WORK, _GROWTH = 1.1e8, 0.8
# A swap ends with a greedy descent of about this many sweeps.
_DESCENT = 4
# With more sweeps than this to spend, every swap gets a cooling of its own.
_THOROUGH = 2000
# A scale of more levels than this is fine: its fits differ by many small amounts.
_FINE = 30


@dataclass(frozen=True)
class Search:
    """The settings of the search on one problem."""

    problem: Problem
    overshoot: bool
    effort: float
    seed: int
    job: Job

    def fit(self, k: int, start: Array | None = None) -> Fit:
        """The best `k` vectors found. A `start` is refined gently rather than melted."""
        steps, levels = self.problem.steps, len(self.problem.levels)
        n = len(steps)
        require_memory(n * (6 * n + 8 * k), "the search", "use fewer objects or vectors")
        plan = self._plan(k, refining=start is not None)
        start = steps[:0] if start is None else start
        vectors = _core.neuromatrix.search(
            steps, levels, self.overshoot, k, start, plan, self.seed, self.job
        )
        return self.problem.ranked(vectors, self.job, overshoot=self.overshoot)

    def _plan(self, k: int, *, refining: bool) -> Plan:
        """How to spend the work that `k` vectors are allowed; see cpp/neuromatrix/search.hpp."""
        n, levels = len(self.problem.steps), len(self.problem.levels)
        sweeps, fine = self.affordable_sweeps(k), levels > _FINE
        if not refining:
            # Many vectors have many more ways to get stuck, which small tables can afford to try.
            sweeps *= max(1, min((k / 6) ** (3 if fine else 2), 10 * (14 / n) ** _GROWTH))
        # An entry's cost grows with the objects that it touches and the steps that they span.
        unit = max(1, levels / 10)
        mild = {"hot": 0.6 * math.sqrt(unit), "cold": 0.35}
        melting = {"hot": unit * max(2, n / 14), "cold": unit * max(0.3, n / 500)}
        first_sweeps = int(min(max(sweeps / 40, 12), 50))
        first = Cooling(sweeps=first_sweeps, descents=8, **(mild if refining else melting))
        last, settling = Cooling(sweeps=30, descents=4, **mild), 0
        if sweeps > _THOROUGH:
            again, per_swap = Cooling(sweeps=6, descents=8, **mild), 6 + _DESCENT
            swaps = patience = int(min(sweeps / 4 / per_swap, k * max(16, 3 * k)))
            if fine:
                # Entries that hold each other in place drift to their levels only in a long,
                # warm cooling, which takes a third of the swaps' work.
                settling, swaps = swaps // 3 * per_swap, swaps - swaps // 3
                last = Cooling(sweeps=settling, descents=4, hot=unit / 2, cold=0.5)
        else:
            # A large table has few good fits, so a swap shows its worth at once.
            again, per_swap = Cooling(sweeps=0, descents=3, **mild), _DESCENT
            swaps = int(max(sweeps / 2 / per_swap, min(2 * k, 60)))
            patience = max(swaps // 5, 10)
        restarts = min(max(sweeps // (first_sweeps + swaps * per_swap + settling), 2), 8 * k)
        restarts = 2 * math.ceil(self.effort * (restarts // 2))
        coarse = self.overshoot and max(n, levels) < 20
        candidates = 0 if coarse else 2 if n <= 40 else 6
        return Plan(
            first=first,
            again=again,
            last=last,
            restarts=restarts,
            swaps=swaps,
            patience=patience,
            candidates=candidates,
        )

    def affordable_sweeps(self, k: int) -> float:
        """How many passes over all entries of `k` vectors an ordinary effort pays for."""
        n, levels = len(self.problem.steps), len(self.problem.levels)
        entry = 10 + 2 * min(levels, 30) + n * min(levels, 20) / 100
        return _WORK * (n / 14) ** _GROWTH / (n * k * entry)

    def reach(self, allowed_loss: int) -> Fit:
        """The fewest vectors found to leave at most `allowed_loss`, or else the best fit found."""
        n = len(self.problem.steps)
        too_few, fit = 0, self.fit(1)
        while fit.losses[-1] > allowed_loss:
            too_few = len(fit.vectors)
            if too_few >= min(MOST_VECTORS, n * n):
                return fit
            larger = self.fit(min(2 * too_few, MOST_VECTORS))
            if too_few >= n and larger.losses[-1] >= fit.losses[-1]:
                return fit
            fit = larger.cut(allowed_loss)
        while len(fit.vectors) - too_few > 1:
            smaller = self.fit((too_few + len(fit.vectors)) // 2)
            if smaller.losses[-1] <= allowed_loss:
                fit = smaller
            else:
                too_few = len(smaller.vectors)
        return fit
