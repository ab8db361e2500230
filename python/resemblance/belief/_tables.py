"""Numbers by hypothesis: likelihoods, confusion matrices and losses."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._inputs import (
    Array,
    Labelled,
    as_frame,
    is_instance,
    match_labels,
    read_array,
    refuse_cells,
    row_labels,
)
from ._venn import Venn


def by_hypothesis(frame: Venn, data: Any, name: str) -> Labelled:
    """Values of shape (..., hypotheses) in the frame's order, and the labels of their axes."""
    labels: Any
    if isinstance(data, Mapping):
        values, (_, *axes) = read_array(list(data.values()), name)
        values, labels = np.moveaxis(values, 0, -1), list(data)
    else:
        values, given = read_array(data, name)
        *axes, labels = given or [None]
        if not names_hypotheses(frame, labels):
            labels = None
    if labels is not None:
        order = match_labels(frame.labels, labels, "the frame's labels", f"the labels of {name}")
        values = values if order is None else values[..., order]
    if values.shape[-1:] != (len(frame),):
        raise ValueError(
            f"{name} has shape {values.shape}, but its last axis must hold a number for each of "
            f"the {len(frame)} hypotheses"
        )
    return Labelled(values, (*axes, frame.labels))


def names_hypotheses(frame: Venn, labels: Any) -> bool:
    """Whether an axis has labels, beyond the numbers that pandas gives it by itself."""
    if is_instance(labels, "pandas", "RangeIndex"):
        return all(label in frame for label in labels)
    return labels is not None


def read_table(data: Any, name: str) -> Labelled:
    """A matrix. In a table without row labels, a first column of text holds them."""
    if (table := as_frame(data, name)) is not None and table.shape[1] > 1:
        labels = row_labels(data, table)
        unlabelled = labels is None or is_instance(labels, "pandas", "RangeIndex")
        if unlabelled and table.dtypes.iloc[0].kind not in "biuf":
            data = table.set_index(table.columns[0])
    read = read_array(data, name)
    if read.values.ndim != 2:
        raise ValueError(f"{name} has shape {read.values.shape}, but must be a table")
    return read


def read_losses(frame: Venn, loss: Any) -> tuple[list[Any], Array]:
    """The actions, and their losses in an array of shape (actions, hypotheses)."""
    if not isinstance(loss, Mapping):
        actions, losses = _losses_in_table(frame, loss)
    else:
        actions = list(loss)
        rows = [by_hypothesis(frame, row, f"loss[{act!r}]").values for act, row in loss.items()]
        if any(row.ndim > 1 for row in rows):
            raise ValueError("loss must give one number for each action and hypothesis")
        losses = np.array(rows)
    if not actions or len(set(actions)) < len(actions):
        raise ValueError(f"loss has the actions {actions}, but needs one or more, all distinct")
    why = "a loss must be a finite number"
    refuse_cells(~np.isfinite(losses), losses, "loss", why, (actions, frame.labels))
    return actions, losses.astype(np.float64)


def _losses_in_table(frame: Venn, loss: Any) -> tuple[list[Any], Array]:
    """The labels must show which axis holds the hypotheses, unless it makes no difference."""
    values, (rows, columns) = read_table(loss, "loss")
    readings, faults = [], []
    for table, actions, labels in ((values, rows, columns), (values.T, columns, rows)):
        if labels is None:
            continue
        try:
            order = match_labels(frame.labels, labels, "the frame's labels", "the labels of loss")
        except ValueError as fault:
            faults.append(f" ({fault})")
            continue
        named = list(range(len(table))) if actions is None else actions.tolist()
        readings.append((named, table if order is None else table[:, order]))
    if not readings:
        raise ValueError(
            "loss must be a dict such as {action: {hypothesis: loss}}, or a table with the "
            f"hypotheses as its row or column labels{faults[0] if faults else ''}"
        )
    first, last = (dict(zip(a, t.tolist(), strict=True)) for a, t in (readings[0], readings[-1]))
    if len(readings) > 1 and first != last:
        raise ValueError(
            "loss has the hypotheses on both axes, so either could be the actions; pass "
            "loss.to_dict('index') if the rows are, or loss.to_dict() if the columns are"
        )
    return readings[0]
