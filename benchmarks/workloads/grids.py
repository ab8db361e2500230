"""Arrays of mass functions, and streams of them."""

import numpy as np

from benchmarks.harness import THREADS, Case, close, workload
from resemblance import belief
from resemblance.reference import grids as reference

# Sets as bits, in ascending order. Each list holds all its intersections.
SETS = {3: [1, 2, 3], 9: [1, 2, 3, 4, 8, 12, 16, 28, 31]}
CELLS = {"tiny": 100, "usual": 1_000_000, "large": 8_000_000}


def scans(cells, sets, count):
    """A frame, its sets, and `count` arrays (cells, sets) of float32."""
    frame = belief.Frame(range(SETS[sets][-1].bit_length()))
    unions = [tuple(i for i in frame if bits >> i & 1) for bits in SETS[sets]]
    arrays = np.random.default_rng(0).random((count, cells, sets), np.float32) + np.float32(0.01)
    return frame, unions, arrays / arrays.sum(axis=-1, keepdims=True)


def plain(array):
    return dict(zip(SETS[array.shape[1]], array.T, strict=True))


def stacked(grid):
    return np.stack([grid[bits] for bits in sorted(grid)], axis=-1)


def sizes(**options):
    return {size: {"cells": cells, **options} for size, cells in CELLS.items()}


def combination(cells, sets, rule):
    from benchmarks import numba_grids

    frame, unions, (a, b) = scans(cells, sets, 2)
    sources = [frame.masses(array, unions) for array in (a, b)]
    bits = SETS[sets]
    table = np.array([[bits.index(x & y) if x & y else -1 for y in bits] for x in bits])
    return Case(
        lambda: belief.combine(sources, rule=rule, threads=THREADS),
        close(1e-5),
        {"numba": lambda: numba_grids.combine_two(a, b, table, rule)},
        lambda: stacked(reference.combine(plain(a), plain(b), rule=rule)),
    )


def reading(cells, sets):
    frame, unions, (array,) = scans(cells, sets, 1)
    return Case(
        lambda: frame.masses(array, unions, threads=THREADS),
        close(1e-5),
        reference=lambda: array / array.sum(axis=-1, keepdims=True),
    )


def stream(cells, rule, decay):
    frame, unions, arrays = scans(cells, 3, 10)
    sources = [frame.masses(array, unions) for array in arrays]

    def ours():
        state = belief.Accumulator(frame, cells, rule=rule, decay=decay, threads=THREADS)
        for source in sources:
            state.update(source)
        return state.result()

    def expected():
        return stacked(reference.accumulate(map(plain, arrays), rule=rule, whole=3, decay=decay))

    return Case(
        ours, lambda a, b: close(1e-5)(np.stack([a[p] for p in unions], -1), b), {}, expected
    )


def cell_by_cell(cells, sets, rule):
    frame, unions, arrays = scans(cells // 10, sets, 3)
    sources = [frame.masses(array, unions) for array in arrays]

    def agree(fused, _):
        first = belief.combine([source.at[0] for source in sources], rule=rule)
        close(1e-5)(np.asarray(fused)[0], [first[p] for p in fused.sets])

    return Case(lambda: belief.combine(sources, rule=rule, threads=THREADS), agree)


for sets in SETS:
    for rule in ("dempster", "pcr6"):
        name = f"Masses {rule}, {sets} sets"
        workload(name, target=2.5, **sizes(sets=sets, rule=rule))(combination)
    workload(f"Masses from an array, {sets} sets", **sizes(sets=sets))(reading)
    workload(f"Masses pcr6 of three, {sets} sets", **sizes(sets=sets, rule="pcr6"))(cell_by_cell)
for rule, decay in (("dempster", 1), ("dempster", 0.9), ("pcr6", 0.9)):
    workload(f"Accumulator {rule}, decay {decay}", **sizes(rule=rule, decay=decay))(stream)
