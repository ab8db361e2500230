"""The answer to a query."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from ._catalogue import Catalogue


class Retrieval:
    """The best cases for one query, best first. `len` tells how many there are."""

    # Each table is made when it is first asked for.
    _scores = _cases = _local = None

    def __init__(self, catalogue: Catalogue, names: list[Any], found: Any) -> None:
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

    def __reduce__(self) -> tuple[Any, ...]:
        # The rest of the table stays behind.
        found = self._found
        own = SimpleNamespace(rows=np.arange(len(self)), scores=found.scores, locals=found.locals)
        return Retrieval, (Catalogue(self._catalogue.table.take(found.rows)), self._names, own)

    def __repr__(self) -> str:
        if not len(self):
            return "Retrieval of no cases"
        return f"Retrieval, with local scores\n{pd.concat([self.scores, self.local], axis=1)}"
