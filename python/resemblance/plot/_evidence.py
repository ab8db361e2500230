"""Beliefs, and how they were reached."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._inputs import Integer, Labels, plain, whole_number
from .._machine import TooLargeError
from ..belief import Coarsening, CoarseningNode, Frame, Fusion, Mass, Masses
from ._drawing import LITERAL, MOST_LABELS, axes, label_ticks, require_type


def intervals(
    mass: Mass | Fusion,
    *,
    propositions: Iterable[Any] | None = None,
    row: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """A bar from belief to plausibility for each proposition, with its pignistic probability.

    Parameters
    ----------
    mass : Mass or Fusion
    propositions : list, optional
        Labels, tuples of labels or propositions. By default, each hypothesis.
    row : int or tuple of ints, optional
        The position of the problem to show, if a `Fusion` holds several.
    ax : Axes, optional
    """
    if isinstance(mass, Fusion):
        mass = _one_problem(mass, row)
    require_type(mass, "mass", Mass, "Frame.mass, belief.combine or belief.fuse")
    if isinstance(propositions, str):
        propositions = [propositions]
    stated = list(mass.frame if propositions is None else propositions)
    beliefs, plausibilities = ([bound(p) for p in stated] for bound in (mass.bel, mass.pl))
    betp, rows = mass.betp(), range(len(stated))
    ax = axes(ax)
    ax.hlines(rows, beliefs, plausibilities, lw=8, alpha=0.5, label="belief to plausibility")
    ax.plot([betp[p] for p in stated], rows, "ko", ms=5, label="pignistic probability")
    label_ticks(ax.yaxis, [p if isinstance(p, str) else mass.frame[p] for p in stated])
    ax.set(xlim=(-0.02, 1.02), ylim=(max(len(stated), 1) - 0.5, -0.5))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax


def _labels(fused: Fusion) -> list[Any]:
    return list(range(fused.masses.shape[-1]) if fused.hypotheses is None else fused.hypotheses)


def _one_problem(fused: Fusion, row: Any) -> Mass:
    at = () if row is None else row if isinstance(row, tuple) else (row,)
    shape = np.shape(fused.ignorance)
    if len(at) != len(shape) or any(
        whole_number(i, "row") >= n for i, n in zip(at, shape, strict=True)
    ):
        raise ValueError(f"row is {row}, but must pick one of the problems, of shape {shape}")
    frame = Frame(label if type(label) is int else str(label) for label in _labels(fused))
    masses = dict(zip(frame, np.asarray(fused.masses)[at], strict=True))
    return frame.mass({**masses, frame.all: np.asarray(fused.ignorance)[at]})


def belief_map(
    grid: Masses | Fusion, proposition: Any, *, ax: Axes | None = None, **style: Any
) -> Axes:
    """Maps of the belief in a proposition, of the mass of the whole frame, and of the conflict.

    Parameters
    ----------
    grid : Masses or Fusion
        With rows and columns of cells. If it has no conflict, that map is left out.
    proposition : label, tuple of labels or Proposition
    ax : Axes, optional
        It is divided among the maps, which are its `child_axes`.
    **style
        For `imshow`, such as ``origin="lower"``.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from resemblance import belief, plot
    >>> frame = belief.Frame(["free", "occupied"])
    >>> grid = frame.masses({"free": [[0.6, 0.0]], frame.all: [[0.4, 1.0]]})
    >>> ax = plot.belief_map(grid, "free", ax=Figure().add_subplot())
    """
    if isinstance(grid, Fusion):
        labels, ignorance = Labels(_labels(grid)), grid.ignorance
        named = proposition if isinstance(proposition, tuple) else (proposition,)
        chosen = {labels.position(label, "proposition", "the hypotheses") for label in named}
        beliefs = np.asarray(grid.masses)[..., sorted(chosen)].sum(axis=-1)
        beliefs = beliefs + np.asarray(ignorance) * (len(chosen) == len(labels.labels))
    else:
        require_type(grid, "grid", Masses, "Frame.masses, belief.combine or belief.fuse")
        beliefs, ignorance = grid.bel(proposition), grid[grid.frame.all]
    if beliefs.ndim != 2 or not beliefs.size:
        raise ValueError(f"grid has shape {beliefs.shape}, but a map needs rows and columns")
    maps = {f"belief in {proposition}": beliefs, "ignorance": ignorance}
    if grid.conflict is not None:
        maps["conflict"] = grid.conflict
    ax = axes(ax)
    ax.set_axis_off()
    style = {"cmap": "Blues", "vmin": 0, "vmax": 1, **style}
    for i, (title, values) in enumerate(maps.items()):
        panel = ax.inset_axes(((i + 0.03) / len(maps), 0.16, 0.94 / len(maps), 0.76))
        image = panel.imshow(values, **style)
        panel.set(xticks=[], yticks=[])
        panel.set_title(title, size="medium", **LITERAL)
    ax.figure.colorbar(image, ax.inset_axes((0.25, 0.07, 0.5, 0.04)), orientation="horizontal")
    return ax


def coarsening_tree(result: Coarsening, *, ax: Axes | None = None) -> Axes:
    """The tree of `belief.coarsening`: a weight on each branch and the fused mass at each leaf.

    A branch is as thick as the mass that passes along it.
    """
    require_type(result, "result", Coarsening, "belief.coarsening")
    if len(result.order) > MOST_LABELS:
        raise TooLargeError(
            f"result has {len(result.order):,} hypotheses, but a tree of more than {MOST_LABELS} "
            "cannot be read; see result.to_frame()"
        )
    canvas, height = axes(ax), (len(result.order) - 1).bit_length()
    size = "small" if len(result.order) <= MOST_LABELS // 2 else "xx-small"
    leaves: list[str] = []

    def draw(node: CoarseningNode, depth: int) -> float:
        """Draw what lies beyond `node`, and tell its row."""
        if not node.children:
            leaves.append(f"{node.mass:.3f}  {node.hypotheses[0]}")
            return len(leaves) - 1
        rows = [draw(child, depth + 1) for child in node.children]
        middle = sum(rows) / 2
        for child, row in zip(node.children, rows, strict=True):
            end = depth + 1 if child.children else height
            canvas.plot([depth, depth, end], [middle, row, row], "C0", lw=0.5 + 8 * child.mass)
            box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none"}
            weight = f"{child.weight:.3f}"
            canvas.text(depth + 0.5, row, weight, ha="center", va="center", size=size, bbox=box)
        return middle

    draw(result.root, 0)
    canvas.set(xlim=(-0.1, height), ylim=(len(leaves) - 0.5, -0.5), xticks=[], frame_on=False)
    canvas.set_title(f"{result.rule.upper()}: branch weights and fused masses")
    canvas.yaxis.tick_right()
    canvas.tick_params(length=0, pad=8)
    label_ticks(canvas.yaxis, leaves)
    return canvas


def rating(prediction: Any, *, row: Integer | None = None, ax: Axes | None = None) -> Axes:
    """The distribution of one predicted rating, with its mean, support and ignorance.

    Parameters
    ----------
    prediction : Prediction
        From a recommender's `predict`.
    row : int, optional
        The position of the pair to show, if there are several.
    ax : Axes, optional
    """
    from ..recommend import Prediction

    require_type(prediction, "prediction", Prediction, "a recommender's predict")
    if row is None and len(prediction) == 1:
        row = 0
    if row is None or whole_number(row, "row") >= len(prediction):
        raise ValueError(f"row is {row}, but must pick one of the {len(prediction)} pairs")
    levels, mean = prediction.levels, prediction.mean[row]
    width = 0.8 * min(levels[1:] - levels[:-1], default=1)
    ax = axes(ax)
    ax.bar(levels, prediction.probabilities[row], width)
    ax.axvline(mean, color="k", linestyle="--", label=f"mean {mean:.2f}")
    label_ticks(ax.xaxis, [f"{level:g}" for level in levels], levels)
    ax.set(xlabel="rating", ylabel="probability")
    ax.set_title(
        f"User {plain(prediction.users[row])}, item {plain(prediction.items[row])}\n"
        f"support {prediction.support[row]}, ignorance {prediction.ignorance[row]:.2f}",
        **LITERAL,
    )
    ax.legend(frameon=False)
    return ax
