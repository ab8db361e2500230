"""Arrays of mass functions, by enumeration.

A grid is a dict from sets of regions, written as the bits of an integer, to arrays of masses.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

Grid: TypeAlias = dict[int, Any]


def combine(first: Grid, second: Grid, *, rule: str) -> Grid:
    """Two grids by "dempster" or "pcr6"."""
    fused: Grid = defaultdict(int)
    for (left, a), (right, b) in itertools.product(first.items(), second.items()):
        if left & right:
            fused[left & right] = fused[left & right] + a * b
        elif rule == "pcr6":
            pooled = a * b / np.where(a + b > 0, a + b, 1)
            fused[left] = fused[left] + a * pooled
            fused[right] = fused[right] + b * pooled
    total = sum(fused.values())
    return {chosen: masses / total for chosen, masses in fused.items()}


def accumulate(scans: Iterable[Grid], *, rule: str, whole: int, decay: float = 1.0) -> Grid:
    """A vacuous state that is discounted and then combined with each scan in turn."""
    state: Grid = {whole: 1.0}
    for scan in scans:
        state = {chosen: decay * masses for chosen, masses in state.items()}
        state[whole] = state.get(whole, 0) + (1 - decay)
        state = combine(state, scan, rule=rule)
    return state
