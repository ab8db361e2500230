"""A measure as the engine knows it: a formula and which way is better."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .._core.short_route import Doubles as ShortRoute
from .._jobs import ONE_THREAD
from .._storage import stored
from . import _search
from ._plan import Plan
from ._setup import Setup, remember
from .formula import Node, steps_in
from .missing import Skip
from .mixed import AnyValues
from .rows import FLOAT32, Rows
from .steps import Select, Weigh
from .transforms import Difference, Project

KINDS = ("similarity", "dissimilarity", "distance", "correlation", "score")
_BY_COLUMN = (Select, Weigh, Difference, Project)
_WIDEST_SHORT_ROUTE = 1 << 20


@stored("engine.BareMeasure")
class BareMeasure:
    """A formula of two rows, and its `kind`. `resemblance.measures` builds on it."""

    def __init__(self, expression: Node, kind: str) -> None:
        self.expression = expression
        self.kind = kind
        # With a step that picks or weighs columns, a plan depends on the columns' labels.
        self._column_steps = [s for s in steps_in(expression) if isinstance(s, _BY_COLUMN)]
        self._any_values = [s for s in steps_in(expression) if isinstance(s, AnyValues)]
        self._skips = any(isinstance(s, Skip) for s in steps_in(expression))
        self._plans: dict[Hashable, Plan] = {}
        self._setups: dict[Hashable, Setup] = {}
        self._routes: dict[Hashable, ShortRoute | None] = {}

    @property
    def lower_is_better(self) -> bool:
        """Whether the best score is the lowest, as for dissimilarities and distances."""
        return self.kind in ("dissimilarity", "distance")

    def _to_state(self) -> dict[str, Any]:
        return {"expression": self.expression, "kind": self.kind}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Opens the pickles of version 0.1.0."""
        vars(self).update(state)
        BareMeasure.__init__(self, self.expression, self.kind)

    def _plan(self, layout: str, width: int, labels: tuple[Hashable, ...] | None = None) -> Plan:
        key = layout, width, labels
        return self._plans.get(key) or remember(
            self._plans, key, Plan(self.expression, self.lower_is_better, *key)
        )

    def __call__(self, x: Any, y: Any) -> float:
        """The score from row `x` to row `y`."""
        if (route := short_route(self, x, y)) and (score := route.pair(x, y)) is not None:
            return score
        first, second = Rows(x, "x", self, "row"), Rows(y, "y", self, "row")
        for rows in (first, second):
            if rows.count != 1:
                raise ValueError(
                    f"{rows.name} has {rows.count} rows, but a measure is called on one pair; "
                    "see pairwise and paired"
                )
        result = _search.run(_search.paired, self, first, second, None, None, ONE_THREAD, False)[0]
        return result if result.dtype == FLOAT32 else float(result)


def short_route(measure: BareMeasure, x: Any, y: Any) -> ShortRoute | None:
    """The route that small NumPy arrays of these types and this width may try first."""
    if type(x) is not np.ndarray or type(y) is not np.ndarray or not x.shape:
        return None
    key = x.shape[-1], x.dtype, y.dtype
    try:
        return measure._routes[key]
    except AttributeError:
        return None  # It is no measure, as the general path will say.
    except KeyError:
        route, (width, *types) = None, key
    if width <= _WIDEST_SHORT_ROUTE and all(t.kind in "biuf" and t.isnative for t in types):
        route = measure._plan("vector", width).short_route(x.dtype == y.dtype == FLOAT32)
    return remember(measure._routes, key, route)
