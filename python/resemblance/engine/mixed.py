"""Tables whose columns hold any values, as rows of numbers."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._inputs import Array, Labels, as_frame, as_series, is_pandas, misreading, row_labels
from .._storage import stored
from .formula import Node, Row, walk
from .steps import Step

if TYPE_CHECKING:
    import pandas as pd

    from .._inputs.scales import Scale


@stored("engine.AnyValues")
@dataclass(frozen=True)
class AnyValues(Step):
    """Lets the reader take more than numbers: by these scales, or without any, as labels."""

    scales: tuple[tuple[Hashable, Scale], ...] = ()
    cellwise = True

    def _to_state(self) -> dict[str, Any]:
        return {"scales": [(key, scale._asdict()) for key, scale in self.scales]}

    @classmethod
    def _from_state(cls, *, scales: list[Any]) -> AnyValues:
        from .._inputs.scales import Scale

        return cls(tuple((key, Scale(**scale)) for key, scale in scales))


@stored("engine.Stretch")
@dataclass(frozen=True)
class Stretch(Step):
    """Each column from its `least` in units of its `spread`. With none, all gaps are 1 or more."""

    least: tuple[float, ...]
    spread: tuple[float, ...]
    cellwise = True

    def apply(self, rows: Array) -> Array:
        import pandas as pd

        spread = np.array(self.spread)
        stretched = (rows - np.array(self.least)) / np.where(spread > 0, spread, 1)
        flat = rows[:, spread == 0].astype(np.float64) + 0.0
        codes = pd.util.hash_array(flat.ravel()).reshape(flat.shape) >> np.uint64(12)
        stretched[:, spread == 0] = np.where(np.isnan(flat), np.nan, codes)
        return stretched


def table_of(given: Any, name: str, *, is_row: bool = False) -> tuple[pd.DataFrame, Any, bool]:
    """Rows of any values as a frame, the labels of its rows, and whether its columns have names."""
    import pandas as pd

    if (frame := as_frame(given, name)) is not None:
        if fault := misreading(frame):
            raise ValueError(f"{name} cannot be read: {fault}")
        return frame, row_labels(given, frame), True
    if (series := as_series(given)) is not None:
        given = series if row_labels(given, series) is not None else series.tolist()
    if isinstance(given, np.ma.MaskedArray):
        given = given.tolist()
    is_record = isinstance(given, Mapping | pd.Series)
    if not (is_record or isinstance(given, list | tuple | np.ndarray)):
        raise TypeError(
            f"{name} is a {type(given).__name__}, but must be a table or a list of rows"
        )
    if is_record or (len(given) and not pd.api.types.is_list_like(given[0])):
        if not is_row:
            raise ValueError(f"{name} is one row, but must be a list of rows; pass [{name}]")
        given = [given]
    named = len(given) > 0 and isinstance(given[0], Mapping | pd.Series)
    if not (named or isinstance(given, np.ndarray)) and len(set(map(len, given))) > 1:
        raise ValueError(f"{name} has rows of different lengths")
    frame = pd.DataFrame(given if isinstance(given, np.ndarray) else list(given)).infer_objects()
    has_labels = named and all(is_pandas(row, "Series") and row.name is not None for row in given)
    return frame, frame.index if has_labels else None, named


def parts_on_numbers(formula: Node) -> list[Node]:
    """The sums of the formula that take numbers only."""

    def takes_any(row: Any) -> bool:
        return type(row) is Row and any(isinstance(step, AnyValues) for step in row.view)

    return [n for n in walk(formula) if n.op == "sum" and not any(map(takes_any, n.params))]


def read_mixed(
    given: Any,
    name: str,
    steps: list[AnyValues],
    is_row: bool,
    read_as_numbers: Callable[[int, Any], set[int]],
) -> tuple[Array, Any, Any]:
    """The numbers, and the labels of rows and columns.

    `read_as_numbers(width, columns)` gives the columns that the rest of the measure reads.
    """
    from .._inputs.scales import as_numbers

    frame, index, is_named = table_of(given, name, is_row=is_row)
    scales = [scale for step in steps for scale in step.scales]
    wanted = list(dict.fromkeys(key for key, _ in scales))
    if wanted and not is_named:
        if len(steps) > 1 or (frame.shape[1] != len(wanted) and len(frame)):
            raise ValueError(
                f"{name} has {frame.shape[1]} columns without names, but the measure reads "
                f"{wanted!r:.200}; pass a table with those names"
            )
        frame = frame.reindex(columns=range(len(wanted))).set_axis(wanted, axis=1)
    labels = Labels(frame.columns)
    absent = [key for key in wanted if not labels.matches(key)]
    # A record may leave out its blanks, but a key of no column may be a misspelling.
    if absent and as_frame(given, name) is None and len(absent) + frame.shape[1] == len(wanted):
        frame = frame.reindex(columns=[*frame.columns, *absent])
        labels = Labels(frame.columns)
    by_position: dict[int, Scale | None] = {}
    for key, scale in scales:
        at = labels.position(key, "the measure", f"the columns of {name}")
        if by_position.setdefault(at, scale) != scale and scale.kind != "number":
            raise ValueError(f"the measure reads column {key!r} by the scales of two tables")
    columns = frame.columns if is_named or wanted else None
    plain = read_as_numbers(frame.shape[1], columns)
    rest = plain if all(step.scales for step in steps) else range(frame.shape[1])
    by_position = dict.fromkeys(rest) | by_position
    # Columns that nothing reads are left out, so that the two sides need not agree in those.
    kept = range(frame.shape[1]) if plain else sorted(by_position)
    values = np.zeros((len(frame), len(kept)))
    for to, at in enumerate(kept):
        if at not in by_position:
            continue
        column, own = frame.iloc[:, at], by_position[at]
        if at in plain and (own.kind != "number" if own else column.dtype.kind not in "biuf"):
            raise TypeError(
                f"column {column.name!r} of {name} holds no numbers, but a part of the measure "
                "needs them; give that part its own columns with .on([...])"
            )
        values[:, to] = as_numbers(column, own, name, index)
    return values, index, None if columns is None else columns[list(kept)]
