"""How a measure behaves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._inputs import Real, one_of, real_number
from ..engine import paired
from ..measures import Measure, crisp_asm, fuzzy_asm, vector_asm
from ._drawing import LITERAL, axes

_SURFACE_STEPS = 40
_FEATURES_A_STEP = 20
_WEIGHT_STEPS = 17
_FORMS = {"crisp": crisp_asm, "fuzzy": fuzzy_asm, "vector": vector_asm}
_RANGES = {"similarity": (0, 1), "dissimilarity": (0, 1), "correlation": (-1, 1)}


def surface(measure: Measure, *, x_share: Real = 0.5, ax: Axes | None = None) -> Axes:
    """A measure on sets, against the shares of features in both rows (a) and in neither (d).

    Parameters
    ----------
    measure : Measure
    x_share : float
        The part of the other features that x alone has, to the nearest 0.05; y has the rest.
    ax : Axes, optional
        Plain axes get filled contours, and those with ``projection="3d"`` a surface.
    """
    x_share = real_number(x_share, "x_share", least=0, most=1)
    a, d = np.indices((_SURFACE_STEPS + 1,) * 2).reshape(2, -1) * _FEATURES_A_STEP
    features = np.arange(n := _SURFACE_STEPS * _FEATURES_A_STEP)
    a, d = a[a + d <= n, None], d[a + d <= n, None]
    b = (n - a - d) // _FEATURES_A_STEP * round(x_share * _FEATURES_A_STEP)
    x = features < a + b
    scores = paired(x, (features < a) | (~x & (features < n - d)), measure=measure)
    known = np.isfinite(scores)
    points = a[known, 0] / n, d[known, 0] / n, scores[known]
    least, most = _RANGES.get(measure.kind, (points[2].min(initial=0), points[2].max(initial=0)))
    most += least == most
    ax = axes(ax)
    if hasattr(ax, "plot_trisurf"):
        drawn = ax.plot_trisurf(*points, cmap="viridis", vmin=least, vmax=most)
    else:
        drawn = ax.tricontourf(*points, levels=np.linspace(least, most, 21))
    ax.figure.colorbar(drawn, ax=ax, label=measure.kind, ticks=np.linspace(least, most, 5))
    ax.set(xlabel="a: share in both rows", ylabel="d: share in neither")
    ax.set_title(measure.name, **LITERAL)
    return ax


def asm_weights(
    x: Any, y: Any, *, form: str = "fuzzy", most: Real = 2, ax: Axes | None = None
) -> Axes:
    """3p-ASM from row `x` to row `y`, against the two ratios of its weights.

    Parameters
    ----------
    x, y : array_like
    form : {"fuzzy", "crisp", "vector"}
    most : float
        The greatest ratio shown. The measure is symmetric on the dashed diagonal.
    ax : Axes, optional
    """
    form = one_of(form, "form", _FORMS)
    # Closer together near 0, where the score changes fastest.
    ratios = real_number(most, "most", above=0) * np.linspace(0, 1, _WEIGHT_STEPS) ** 2
    scores = [
        [_FORMS[form](common=1, x_only=x_only, y_only=y_only)(x, y) for x_only in ratios]
        for y_only in ratios
    ]
    ax = axes(ax)
    drawn = ax.contourf(ratios, ratios, scores, levels=np.linspace(0, 1, 21))
    ax.figure.colorbar(drawn, ax=ax, label="S(x, y)", ticks=np.linspace(0, 1, 5))
    ax.plot(ratios, ratios, "w--", linewidth=1)
    ax.set(xlabel="x_only / common", ylabel="y_only / common", title=f"{form} 3p-ASM")
    return ax
