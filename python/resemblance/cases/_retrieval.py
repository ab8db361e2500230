"""The answer to a query."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from .._inputs import Array
from .._storage import refuse_old_pickle, stored
from ._catalogue import Catalogue


@stored("cases.Retrieval")
class Retrieval:
    """The best cases for one query, best first. `len` tells how many there are."""

    # Each table is made when it is first asked for.
    _scores = _cases = _local = None

    def __init__(self, catalogue: Catalogue, names: list[Any], found: Any, *old: Any) -> None:
        if old:
            refuse_old_pickle()
        self._catalogue, self._names, self._found = catalogue, names, found

    @property
    def scores(self) -> pd.Series:
        """Each case's weighted mean of its local scores, by the table's index."""
        if self._scores is None:
            labels = self._catalogue.labels(self._found.rows)
            self._scores = pd.Series(self._found.scores, labels, name="score", copy=False)
        return self._scores

    @property
    def cases(self) -> pd.DataFrame:
        """Their rows of the table."""
        if self._cases is None:
            self._cases = self._catalogue.table.take(self._found.rows)
        return self._cases

    @property
    def local(self) -> pd.DataFrame:
        """A score from 0 to 1 per criterion; NaN where a missing value was skipped."""
        if self._local is None:
            local = self._found.locals.reshape(-1, len(self._names))
            self._local = pd.DataFrame(local, self._catalogue.labels(self._found.rows), self._names)
        return self._local

    def __len__(self) -> int:
        return len(self._found.rows)

    def _to_state(self) -> dict[str, Any]:
        # The rest of the table stays behind.
        found = self._found
        return {
            "cases": self._catalogue.table.take(found.rows),
            "names": self._names,
            "scores": found.scores,
            "local": found.locals.reshape(-1, len(self._names)),
        }

    @classmethod
    def _from_state(
        cls, *, cases: pd.DataFrame, names: list[Any], scores: Array, local: Array
    ) -> "Retrieval":
        found = SimpleNamespace(rows=np.arange(len(cases)), scores=scores, locals=local)
        return cls(Catalogue(cases), names, found)

    def __repr__(self) -> str:
        if not len(self):
            return "Retrieval of no cases"
        return f"Retrieval, with local scores\n{pd.concat([self.scores, self.local], axis=1)}"
