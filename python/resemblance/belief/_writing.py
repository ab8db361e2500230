"""Mass functions as dicts and tables."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.belief import MassFunction
from .._inputs import Array
from .._machine import require_memory
from ._bitsets import flags_of, sizes_of
from ._venn import Label, Venn

if TYPE_CHECKING:
    import pandas as pd

    from ._mass import Mass

_FLAGS_AT_ONCE = 1 << 22


def column_names(frame: Venn) -> list[Label]:
    overlaps = frame.regions[len(frame) :]
    return [*frame.labels, *(" & ".join(map(str, group)) for group in overlaps), "mass"]


def rows_of_sets(frame: Venn, focal: MassFunction) -> Array:
    if frame._words > 1:
        require_memory(16 * len(focal) * frame._words, "listing these sets", "use betp()")
    return focal.sets()


def named_regions(frame: Venn, focal: MassFunction) -> list[tuple[Any, ...]]:
    """For each focal set, its regions: a label for a hypothesis alone, a tuple for an overlap."""
    sets, named = rows_of_sets(frame, focal), list[tuple[Any, ...]]()
    names = np.fromiter([*frame.labels, *frame.regions[len(frame) :]], object)
    step = _FLAGS_AT_ONCE // len(names)
    for start in range(0, len(sets), step):
        rows = sets[start : start + step]
        flat = tuple(names[np.flatnonzero(flags_of(rows, len(names))) % len(names)].tolist())
        ends = np.cumsum(sizes_of(rows)).tolist()
        named += [flat[begin:end] for begin, end in zip([0, *ends], ends, strict=False)]
    return named


def as_dict(mass: Mass) -> dict[Any, float]:
    frame = mass.frame
    keys: list[Any]
    if frame.exclusive:
        keys = named_regions(frame, mass._rounded())
    else:
        keys = [p.labels if frame[p.labels] == p else p for p in mass]
    keys = [key[0] if isinstance(key, tuple) and len(key) == 1 else key for key in keys]
    return dict(zip(keys, mass.values(), strict=True))


def as_table(frame: Venn, focal: MassFunction) -> pd.DataFrame:
    import pandas as pd

    require_memory(len(focal) * frame._size, "this table", "use items() or to_dict()")
    table = pd.DataFrame(flags_of(focal.sets(), frame._size), copy=False)
    table[frame._size] = focal.masses()
    table.columns = column_names(frame)
    return table
