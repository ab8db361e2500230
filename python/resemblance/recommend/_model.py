"""What every recommender does with ids: top-N, newcomers, updates and explanations."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
import pandas as pd

from .._caching import cached_property
from .._inputs import (
    Integer,
    as_frame,
)
from .._jobs import Job, part_of, quiet_job, running
from .._locking import growing
from .._storage import stored
from ._histories import Histories, listed_items, newcomer_history, updated_histories
from ._ids import is_one, listed, positions
from ._ratings import Ratings
from ._similar import Search, most_similar
from ._top_n import Group, Ranker, TopN, excluded_pairs

# A newcomer may be compared with every known user.
_NEWCOMERS_AT_ONCE = 256


class Fit(Ranker, Protocol):
    """A model's learnt state."""

    def explain(self, user: int, item: int, newcomer: Histories | None) -> pd.DataFrame:
        """The neighbours behind one answer."""


State = TypeVar("State", bound=Fit)


@stored("recommend.Knowledge")
@dataclass(frozen=True, eq=False)
class Knowledge(Generic[State]):
    """A fit, and the rows that were added after it."""

    fit: State
    added: Ratings | None = None

    @cached_property
    def ratings(self) -> Ratings:
        return self.fit.ratings if self.added is None else self.fit.ratings._then(self.added)

    def groups(self, asked: pd.Index, name: str, job: Job) -> Iterator[Group]:
        """Those of the users whom the fit knows in full, and then those who have updates."""
        ratings, added = self.fit.ratings, self.added
        known = positions(asked, ratings.users, name)
        if added is None or not len(asked):
            yield Group(np.arange(len(asked)), known, None, job)
            return
        updated = positions(asked, added.users, name)
        order = np.argsort(updated, kind="stable")
        # The users without updates sort first.
        distinct, firsts = np.unique(updated[order], return_index=True)
        first = int(distinct[0] < 0)
        cuts = [0, *firsts[first::_NEWCOMERS_AT_ONCE].tolist(), len(asked)]
        for start, stop in itertools.pairwise(dict.fromkeys(cuts)):
            at, step = order[start:stop], part_of(job, start / len(asked), stop / len(asked))
            if updated[at[0]] < 0:
                yield Group(at, known[at], None, step)
            else:
                users, rows = np.unique(updated[at], return_inverse=True)
                yield Group(at, rows, updated_histories(ratings, added, users), step)


class Recommender(ABC, Generic[State]):
    """The calls that all recommenders share. A fitted model may be used from many threads."""

    _knowledge: Knowledge[State] | None = None

    @abstractmethod
    def _options(self) -> dict[str, Any]:
        """The arguments of the constructor."""

    def _measure_of_likeness(self) -> Any:
        """The user's own measure for `similar_items`, if any."""
        return None

    @property
    def _state(self) -> State | None:
        return None if self._knowledge is None else self._knowledge.fit

    @_state.setter
    def _state(self, fit: State) -> None:
        self._knowledge = Knowledge(fit)

    @property
    def _known(self) -> Knowledge[State]:
        if self._knowledge is None:
            raise ValueError(f"this {type(self).__name__} is not fitted; call .fit(ratings) first")
        return self._knowledge

    @property
    def _fit(self) -> State:
        return self._known.fit

    @property
    def ratings(self) -> Ratings:
        """The ratings that the model was fitted to, and those of its updates."""
        return self._known.ratings

    def __repr__(self) -> str:
        options = ", ".join(
            f"{name}={getattr(value, 'name', None) or repr(value)}"
            for name, value in self._options().items()
        )
        fitted = "" if self._state is None else f" fitted to {self._fit.ratings!r}"
        return f"{type(self).__name__}({options}){fitted}"

    def update(self, ratings: Any) -> Self:
        """Add to the histories of known and new users, without refitting.

        Their recommendations and predictions follow at once. New items, and what the model has
        learnt from everyone, wait for `model.fit(model.ratings)`.

        Parameters
        ----------
        ratings : Ratings, or a table with the columns of the training table
            Repeats are merged as in the training ratings. If those allow none, a new rating
            replaces an older one.

        Returns
        -------
        The model itself.

        Examples
        --------
        >>> import pandas as pd
        >>> from resemblance import recommend
        >>> log = pd.DataFrame({"user": [1, 1, 2, 3], "item": ["tea", "jam", "ham", "ham"]})
        >>> model = recommend.ItemNeighbors().fit(recommend.Ratings(log, rating=None))
        >>> model = model.update(pd.DataFrame({"user": [4], "item": ["tea"]}))
        >>> model.recommend(4, n=1)["item"].tolist()
        ['jam']
        """
        if (table := as_frame(ratings, "ratings")) is not None and not len(table):
            return self
        with growing():
            known = self._known
            more = known.fit.ratings._as_update(ratings if table is None else table)
            added = more if known.added is None else known.added._then(more)
            self._knowledge = Knowledge(known.fit, added)
        return self

    def recommend(
        self,
        users: Any,
        *,
        n: Integer = 10,
        items: Any = None,
        repeats: bool = False,
        exclude: Any = None,
        threads: Integer | None = None,
        progress: bool = False,
    ) -> pd.DataFrame:
        """The n best items for each user.

        Parameters
        ----------
        users : id or list of ids
        n : int
            A user gets fewer items only when fewer are left.
        items : list of items, optional
            The only items to choose from, such as those in stock. Unknown ones are passed over.
        repeats : bool
            Whether to rank the items that the user already has, too.
        exclude : list of items, mapping from user to items, or table, optional
            Items to keep from everyone, or from some users; a table has the columns user and
            item. They are removed before the best n are taken.
        threads : int, optional
            The default is every usable CPU.
        progress : bool
            Whether to show a progress bar.

        Returns
        -------
        DataFrame
            The columns user, item, rank (from 1) and score. A score of 0 marks a fallback: no
            neighbour speaks for the item, which is listed because many rated it. An unknown user
            gets only those.
        """
        known = self._known
        fit = known.fit
        asked = listed(users, fit.ratings.users, "users")
        pairs = exclude if isinstance(exclude, Mapping | None) else as_frame(exclude, "exclude")
        top = TopN(fit, len(asked), n, items, repeats, exclude if pairs is None else None)
        unwanted = None if pairs is None else excluded_pairs(pairs, asked, fit.ratings)
        with running("recommend", threads, progress) as job:
            for group in known.groups(asked, "users", job):
                top.fill(group, unwanted)
        rows, table = top.table()
        return pd.DataFrame({"user": asked[rows], **table}, copy=False)

    def recommend_for(
        self,
        ratings: Any,
        *,
        n: Integer = 10,
        items: Any = None,
        repeats: bool = False,
        exclude: Any = None,
        threads: Integer | None = None,
    ) -> pd.DataFrame:
        """The n best items for a newcomer or a basket, without refitting.

        Parameters
        ----------
        ratings : list of liked items, mapping or Series from item to rating, or table
            A table has items, and perhaps ratings and times. Items that the model does not know
            are passed over. A rating beyond those seen counts as the nearest end of the scale,
            unless the `levels` were given.
        n, items, repeats, exclude, threads
            As in `recommend`; `exclude` is a list of items.

        Returns
        -------
        DataFrame
            The columns item, rank and score, as in `recommend`.
        """
        fit = self._fit
        newcomer = newcomer_history(ratings, fit.ratings, "ratings")
        top, first = TopN(fit, 1, n, items, repeats, exclude), np.zeros(1, np.int64)
        top.fill(Group(first, first, newcomer, quiet_job(threads)), None)
        return pd.DataFrame(top.table()[1], copy=False)

    def similar_items(
        self,
        item: Any,
        *,
        n: Integer = 10,
        items: Any = None,
        direction: str = "from",
        threads: Integer | None = None,
        progress: bool = False,
    ) -> pd.DataFrame:
        """The n items nearest to each of some, best first.

        Likes are compared with likes and dislikes with dislikes. A measure that was given to
        `ItemNeighbors` sees the ratings scaled up to 1, with the lowest a step above 0.

        Parameters
        ----------
        item : id or list of ids
        n, items, threads, progress
            As in `recommend`.
        direction : {"from", "to"}
            Rank by S(item, other) or by S(other, item).

        Returns
        -------
        DataFrame
            The columns item, rank, score, the `count` and `mean` of its ratings, and how many
            users are `shared` by the two. For a list, the column `query` comes first.

        Examples
        --------
        >>> import pandas as pd
        >>> from resemblance import recommend
        >>> log = pd.DataFrame({"user": [1, 1, 2, 2, 3], "item": ["tea", "jam"] * 2 + ["ham"]})
        >>> model = recommend.ItemNeighbors().fit(recommend.Ratings(log, rating=None))
        >>> model.similar_items(["tea", "jam"], n=1)[["query", "item", "shared"]]
          query item  shared
        0   tea  jam       2
        1   jam  tea       2
        """
        search = Search(self._measure_of_likeness(), n, direction, threads, progress)
        ratings = self._fit.ratings
        items = None if items is None else listed_items(items, ratings, "items")
        return most_similar(ratings, "item", item, items, search)

    def similar_users(
        self,
        user: Any,
        *,
        n: Integer = 10,
        direction: str = "from",
        threads: Integer | None = None,
        progress: bool = False,
    ) -> pd.DataFrame:
        """The n users nearest to each of some, and the items `shared`; see `similar_items`."""
        search = Search(self._measure_of_likeness(), n, direction, threads, progress)
        return most_similar(self.ratings, "user", user, None, search)

    def explain(self, user: Any, item: Any) -> pd.DataFrame:
        """The neighbours behind the answer for one user and item, strongest first.

        Parameters
        ----------
        user : id, or a newcomer's ratings as in `recommend_for`
        item : id

        Returns
        -------
        DataFrame
            A row a neighbour, and none for a fallback. Where `kind` is "item", `neighbor` is a
            similar item and `rating` is the user's rating of it; where it is "user", `neighbor`
            is a similar user and `rating` is their rating of the item. Then come `similarity`
            and the model's own columns.
        """
        known = self._known
        ratings = known.fit.ratings
        target = one_position(item, ratings.items, "item")
        if not is_one(user, ratings.users):
            return known.fit.explain(0, target, newcomer_history(user, ratings, "user"))
        (group,) = known.groups(listed(user, ratings.users, "user"), "user", quiet_job(None))
        return known.fit.explain(int(group.users[0]), target, group.newcomer)


def one_position(wanted: Any, ids: pd.Index, name: str) -> int:
    if not is_one(wanted, ids):
        raise TypeError(f"{name} must be one id, not {type(wanted).__name__}")
    return int(positions(listed(wanted, ids, name), ids, name)[0])
