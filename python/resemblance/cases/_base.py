"""The case base, and the weighing of a query's criteria."""

import math
from collections.abc import Iterable, Mapping, Sized
from typing import Any

import pandas as pd

from .. import _core
from .._inputs import Integer, as_frame, is_blank, one_of, real_number, whole_number
from .._inputs.values import NUMBER, as_real, kind_of
from .._jobs import Job, part_of, running
from .._locking import growing
from .._machine import require_memory
from .._storage import stored
from ._adding import extended
from ._catalogue import Catalogue, Query, checked_table
from ._criteria import Criterion
from ._retrieval import Retrieval

# A rule may hold a number per case, so only so many queries are compiled at a time.
_QUERIES_PER_PASS = 64


@stored("cases.CaseBase")
class CaseBase:
    """A catalogue prepared for queries.

    Parameters
    ----------
    table : pandas, polars or Arrow table
        A row per case, with columns of any type. Later changes to it do not reach the base.

    Examples
    --------
    >>> import pandas as pd
    >>> from resemblance import cases
    >>> base = cases.CaseBase(pd.DataFrame({"price": [900, 400, 500]}, index=["a", "b", "c"]))
    >>> base.retrieve({"price": cases.at_most(450)}, k=2).scores.to_dict()
    {'b': 1.0, 'c': 0.9}
    """

    def __init__(self, table: Any) -> None:
        if (frame := as_frame(table, "table")) is None:
            raise TypeError(
                f"table must be a pandas, polars or Arrow table, not {type(table).__name__}; pass "
                "pandas.DataFrame(table)"
            )
        self._catalogue = Catalogue(checked_table(frame).copy())

    def _to_state(self) -> dict[str, Any]:
        catalogue = self._catalogue
        return {"table": catalogue.table, "orders": catalogue.orders}

    @classmethod
    def _from_state(cls, *, table: pd.DataFrame, orders: dict[Any, Any]) -> "CaseBase":
        base = cls.__new__(cls)
        base._catalogue = Catalogue(table, orders)
        return base

    @property
    def table(self) -> pd.DataFrame:
        """A copy of all the cases."""
        return self._catalogue.table.copy()

    def __len__(self) -> int:
        return self._catalogue.size

    def __repr__(self) -> str:
        return f"CaseBase({len(self):,} cases, columns={self._catalogue.names.labels})"

    def add(self, cases: Any) -> None:
        """Append cases to this base.

        Parameters
        ----------
        cases : table, Series, dict or list of dicts
            Columns that they lack are blank. Cases without labels of their own continue an integer
            index; a label that the base already has is an error.
        """
        with growing():
            self._catalogue = extended(self._catalogue, cases)

    def like(self, example: Any, *, columns: Iterable[Any] | None = None) -> dict[Any, Criterion]:
        """The query whose score is Gower's similarity to `example`.

        Numbers, dates and ordered categories get `near` with the column's range as the scale,
        cells of several values get `has`, and others get `equal`. Change or add criteria as in any
        query.

        Parameters
        ----------
        example : dict, Series or table of one row
            A value per column. Its blanks are left out.
        columns : list, optional
            The columns to compare. The default is all of the example's.
        """
        if (frame := as_frame(example, "example")) is not None:
            if len(frame) != 1:
                raise ValueError(f"example has {len(frame)} rows; pass one, such as example[:1]")
            example = {name: column.array[0] for name, column in checked_table(frame).items()}
        catalogue = self._catalogue
        values = catalogue.by_column(example, "example")
        if columns is not None:
            names = [columns] if isinstance(columns, str) else columns
            values = {
                name: values.get(name) for name in (catalogue.name_of(n, "columns") for n in names)
            }
        return {
            name: catalogue.gower(name, value)
            for name, value in values.items()
            if not (len(value) == 0 if pd.api.types.is_list_like(value) else is_blank(value))
        }

    def retrieve(
        self,
        query: Mapping[Any, Any],
        *,
        weights: Any = None,
        k: Integer = 5,
        missing: str = "zero",
        then_by: Any = None,
        threads: Integer | None = None,
        progress: bool = False,
    ) -> Retrieval:
        """Find the cases with the highest weighted mean of local scores.

        Parameters
        ----------
        query : dict
            A criterion per column, or a list of them. Plain text stands for `equal`.
        weights : dict or "requirement", optional
            A dict names every criterion that is not hard; a hard one that it omits only filters.
            A column's weight goes to each of its criteria, unless it is a list of one for each.
            "requirement" weighs each `at_least` by its level. The default is equal weights.
        k : int
            The most cases to return.
        missing : {"zero", "skip"}
            Whether a blank scores 0 or is left out of its case's mean. It fails a hard criterion.
        then_by : column, or list of columns, optional
            Breaks ties, lowest first and blanks last. Other ties keep the table's order.
        threads : int, optional
            The default is every usable CPU.
        progress : bool
            Whether to show a progress bar.

        Returns
        -------
        Retrieval
            Empty if no case meets the hard criteria; its `relax` then tells which to drop.
        """
        with running("retrieve", threads, progress) as job:
            return _answers(self._catalogue, [(query, weights)], k, missing, then_by, job)[0]

    def retrieve_many(
        self,
        queries: Iterable[Mapping[Any, Any]],
        *,
        weights: Any = None,
        k: Integer = 5,
        missing: str = "zero",
        then_by: Any = None,
        threads: Integer | None = None,
        progress: bool = False,
    ) -> list[Retrieval]:
        """`retrieve` for each query, dozens in one pass. `weights` may be a list, one for each."""
        if isinstance(queries, Mapping):
            raise TypeError("queries must be a list of queries; for one, use retrieve")
        queries = list(queries)
        each = weights if isinstance(weights, list) else [weights] * len(queries)
        if len(each) != len(queries):
            raise ValueError(
                f"weights is a list of {len(each)}, but must be a dict by column, or one dict for "
                f"each of the {len(queries)} queries"
            )
        catalogue, asked, answers = self._catalogue, list(zip(queries, each, strict=True)), []
        criteria = sum(len(query) for query in queries if isinstance(query, Sized))
        _require_room(min(whole_number(k, "k"), catalogue.size), len(queries), criteria)
        with running("retrieve", threads, progress) as job:
            for start in range(0, len(asked), _QUERIES_PER_PASS):
                stop = min(start + _QUERIES_PER_PASS, len(asked))
                part = part_of(job, start / len(asked), stop / len(asked))
                answers += _answers(catalogue, asked[start:stop], k, missing, then_by, part)
        return answers


def _answers(
    catalogue: Catalogue, asked: list[tuple[Any, Any]], k: Any, missing: str, then_by: Any, job: Job
) -> list[Retrieval]:
    """The answer to each query with its weights, in one pass."""
    k = min(whole_number(k, "k"), catalogue.size)
    skip = one_of(missing, "missing", ("zero", "skip")) == "skip"
    queries, rules, shares = [], [], []
    for given, weights in asked:
        query, own = catalogue.compiled(given)
        queries.append(query)
        rules.append(own)
        shares.append([1.0] * len(own) if weights is None else _shares(catalogue, query, weights))
    _require_room(k, len(rules), sum(map(len, rules)))
    ties = None if then_by is None else catalogue.tie_order(then_by)
    found = _core.cases.retrieve(rules, shares, catalogue.size, k, skip, ties, job)
    return [*map(Retrieval, [catalogue] * len(found), queries, found)]


def _require_room(k: int, queries: int, criteria: int) -> None:
    needed = 8 * k * (criteria + 4 * queries)
    require_memory(needed, "the answer", "lower k, or send fewer queries at a time")


def _required_level(name: Any, criterion: Criterion) -> Any:
    is_plain = criterion.name == "at_least" and not (criterion.order or criterion.negated)
    if not is_plain or kind_of(criterion.values[0]) != NUMBER:
        raise ValueError(
            f"weights='requirement' needs at_least with a number on every column, but "
            f"{name!r} has {criterion}; give a dict of weights"
        )
    return criterion.values[0]


def _shares(catalogue: Catalogue, query: Query, weights: Any) -> list[float]:
    """The weight of each of the query's criteria."""
    if isinstance(weights, str):
        one_of(weights, "weights", ["requirement"])
        given = {name: [_required_level(name, c) for c in own] for name, own in query.items()}
    else:
        given = catalogue.by_column(weights, "weights")
    for name in given:
        if name not in query:
            raise KeyError(f"weights names {name!r}, but the query has only {list(query)}")
    shares, soft = [], []
    for name, criteria in query.items():
        if not all(criterion.hard for criterion in criteria):
            if name not in given:
                raise KeyError(
                    f"weights has no entry for {name!r}; only hard criteria may be left out"
                )
            soft.append(name)
        weight = given.get(name, 0)
        each = weight if isinstance(weight, list | tuple) else [weight] * len(criteria)
        if len(each) != len(criteria):
            raise ValueError(
                f"weights[{name!r}] is {weight!r}, but must be one number, or one for each of the "
                f"column's {len(criteria)} criteria"
            )
        shares += [real_number(as_real(share), f"weights[{name!r}]", least=0) for share in each]
    if soft and not any(shares) and not isinstance(weights, str):
        raise ValueError(f"weights are all 0; give {soft[0]!r} or another criterion a positive one")
    # A power of two changes no ratio, and keeps the sum finite.
    exponent = math.frexp(max(shares))[1]
    return [math.ldexp(share, -exponent) for share in shares]
