"""The answer to a query."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from .._caching import cached_property
from .._core.cases import Rule, count_kept
from .._inputs import Array
from .._jobs import ONE_THREAD
from .._storage import refuse_old_pickle, stored
from ._catalogue import Catalogue, Query


@stored("cases.Retrieval")
class Retrieval:
    """The best cases for one query, best first. `len` tells how many there are.

    Printed, it also tells which values of the query no case has, and if it is empty, what to relax.
    """

    def __init__(self, catalogue: Catalogue, query: Query, found: Any, *old: Any) -> None:
        if old:
            refuse_old_pickle()
        self._catalogue, self._query, self._found = catalogue, query, found

    @cached_property
    def scores(self) -> pd.Series:
        """Each case's weighted mean of its local scores, by the table's index."""
        labels = self._catalogue.labels(self._found.rows)
        return pd.Series(self._found.scores, labels, name="score", copy=False)

    @cached_property
    def cases(self) -> pd.DataFrame:
        """Their rows of the table."""
        return self._catalogue.table.take(self._found.rows)

    @cached_property
    def local(self) -> pd.DataFrame:
        """A score from 0 to 1 per criterion; NaN where a missing value was skipped.

        Where a column has several criteria, each is named as in "price: at_most(12000)".
        """
        local = self._found.locals.reshape(-1, len(self._names))
        return pd.DataFrame(local, self._catalogue.labels(self._found.rows), self._names)

    @cached_property
    def relax(self) -> pd.Series:
        """For each column with a hard criterion, how many cases pass without that column's."""
        catalogue = self._catalogue
        hard = [(name, catalogue.rule(name, c)) for name, c in self._criteria() if c.hard]
        names = list(dict.fromkeys(name for name, _ in hard))
        others = ([rule for own, rule in hard if own != name] for name in names)
        counts = [count_kept(rules, catalogue.size, ONE_THREAD) for rules in others]
        return pd.Series(counts, names, np.int64, "cases")

    def _criteria(self) -> list[tuple[Any, Any]]:
        return [(name, each) for name, criteria in self._query.items() for each in criteria]

    @cached_property
    def _names(self) -> list[Any]:
        return [n if len(self._query[n]) == 1 else f"{n}: {c}" for n, c in self._criteria()]

    @cached_property
    def _notes(self) -> list[str]:
        notes = [note for pair in self._criteria() for note in self._catalogue.unmatched(*pair)]
        if len(self) or self.relax.empty or self.relax.any() or not self._catalogue.size:
            return notes
        return [self._several_to_relax(), *notes]

    def _several_to_relax(self) -> str:
        """Each column in turn keeps its hard criteria, unless no case would be left."""
        catalogue, count = self._catalogue, self._catalogue.size
        kept: list[Rule] = []
        dropped = []
        for name in self.relax.index:
            rules = kept + [catalogue.rule(name, c) for c in self._query[name] if c.hard]
            if passing := count_kept(rules, catalogue.size, ONE_THREAD):
                kept, count = rules, passing
            else:
                dropped.append(repr(name))
        return f"Without the hard criteria on {' and '.join(dropped)}, {count:,} would pass"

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
            "relax": self.relax,
            "notes": self._notes,
        }

    @classmethod
    def _from_state(
        cls,
        *,
        cases: pd.DataFrame,
        names: list[Any],
        scores: Array,
        local: Array,
        relax: pd.Series | None = None,
        notes: list[str] | None = None,
    ) -> "Retrieval":
        found = SimpleNamespace(rows=np.arange(len(cases)), scores=scores, locals=local)
        best = cls(Catalogue(cases), {}, found)
        vars(best).update(_names=names, _notes=notes or [])
        if relax is not None:
            vars(best).update(relax=relax)
        return best

    def __repr__(self) -> str:
        if len(self):
            table = pd.concat([self.scores, self.local], axis=1)
            return "\n".join([f"Retrieval, with local scores\n{table}", *self._notes])
        counts = self.relax.sort_values(ascending=False, kind="stable")
        advice = [
            f"Without the hard criteria on {name!r}, {count:,} would pass"
            for name, count in counts[counts > 0].items()
        ]
        return "\n".join(["Retrieval of no cases", *advice, *self._notes])
