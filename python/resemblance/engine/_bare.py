"""A measure as the engine knows it: a formula and which way is better."""

from typing import Any

import numpy as np

from .._core.short_route import Doubles as ShortRoute
from .._jobs import ONE_THREAD
from ._paired import score_paired
from ._plan import Plan
from .formula import Node, steps_in
from .rows import FLOAT32, Rows
from .steps import Select, Weigh

KINDS = ("similarity", "dissimilarity", "distance", "correlation")
_MOST_PLANS = 64
_WIDEST = 1 << 20


class BareMeasure:
    """A formula of two rows, and its `kind`. `resemblance.measures` builds on it."""

    def __init__(self, expression: Node, kind: str) -> None:
        self.expression = expression
        self.kind = kind
        self._reads_labels = any(isinstance(s, Select | Weigh) for s in steps_in(expression))
        self._plans: dict[Any, Plan] = {}
        self._routes: dict[Any, ShortRoute | None] = {}

    @property
    def lower_is_better(self) -> bool:
        """Whether the best score is the lowest, as for dissimilarities and distances."""
        return self.kind in ("dissimilarity", "distance")

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_plans": {}, "_routes": {}}

    def _plan(self, layout: str, width: int, columns: Any = None) -> Plan:
        labels = tuple(columns.tolist()) if self._reads_labels and columns is not None else None
        key = layout, width, labels
        if (plan := self._plans.get(key)) is None:
            if len(self._plans) >= _MOST_PLANS:
                self._plans, self._routes = {}, {}
            plan = self._plans[key] = Plan(self.expression, self.lower_is_better, *key)
        return plan

    def __call__(self, x: Any, y: Any) -> float:
        """The score from row `x` to row `y`."""
        if (route := short_route(self, x, y)) and (score := route.pair(x, y)) is not None:
            return score
        first, second = Rows(x, "x", vector=True), Rows(y, "y", vector=True)
        for rows in (first, second):
            if rows.count != 1:
                raise ValueError(
                    f"{rows.name} has {rows.count} rows, but a measure is called on one pair; "
                    "see pairwise and paired"
                )
        result = score_paired(self, first, second, None, ONE_THREAD)[0]
        return result if result.dtype == FLOAT32 else float(result)


def short_route(measure: BareMeasure, x: Any, y: Any) -> ShortRoute | None:
    """The route that small NumPy arrays of these types and this width may try first."""
    if type(x) is not np.ndarray or type(y) is not np.ndarray or not x.shape:
        return None
    key = x.shape[-1], x.dtype, y.dtype
    try:
        return measure._routes[key]
    except AttributeError:
        return None
    except KeyError:
        route, (width, *types) = None, key
    if width <= _WIDEST and all(dtype.kind in "biuf" and dtype.isnative for dtype in types):
        route = measure._plan("vector", width).short_route(x.dtype == y.dtype == FLOAT32)
    measure._routes[key] = route
    return route
