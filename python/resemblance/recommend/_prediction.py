"""Models that predict a distribution over the rating levels."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, eye_array

from .._inputs import Array, Integer, compressed
from .._jobs import Job, running
from .._machine import require_memory
from .._storage import stored
from ._histories import Histories, newcomer_history
from ._ids import is_one, listed, positions
from ._model import Recommender
from ._ratings import Ratings, require_ratings
from ._scale import RatingScale
from ._top_n import Ballot, steps

# Neighbours that are held at once, and cells of soft ratings that are fused at once.
_NEIGHBORS_AT_ONCE = 1 << 24
CELLS_AT_ONCE = 1 << 19

Answer: TypeAlias = tuple[Array, Array, Array]
"""Probabilities, ignorance and support."""


@stored("recommend.Prediction")
@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """Predicted ratings, a row for each (user, item) asked for.

    Attributes
    ----------
    users, items : Index
    levels : ndarray of shape (levels,)
    probabilities : ndarray of shape (pairs, levels)
    ignorance : ndarray of shape (pairs,)
        The share of the answer that the neighbours left open, from 0 to 1.
    support : ndarray of shape (pairs,)
        How many neighbours were used. At 0 the row is a prior, and its ignorance is 1.
    """

    users: pd.Index
    items: pd.Index
    levels: Array
    probabilities: Array
    ignorance: Array
    support: Array
    _scale: RatingScale | None = None

    @property
    def mean(self) -> Array:
        """The expected ratings."""
        means = np.einsum("ij,j->i", self.probabilities, self.levels)
        return np.clip(means, self.levels[0], self.levels[-1])

    def to_frame(self) -> pd.DataFrame:
        """The columns user, item, mean, ignorance, support, and a probability for each level."""
        columns = {"user": self.users, "item": self.items, "mean": self.mean}
        columns |= {"ignorance": self.ignorance, "support": self.support}
        shares = zip(self.levels, self.probabilities.T, strict=True)
        return pd.DataFrame(columns | {f"p({level:.12g})": share for level, share in shares})

    def __len__(self) -> int:
        return len(self.support)

    def __repr__(self) -> str:
        return f"Prediction\n{self.to_frame().round(3)}"


class PredictingFit(ABC):
    """The learnt state of a model that ranks items by their predictions."""

    ratings: Ratings
    sources: int

    @abstractmethod
    def predictor(
        self, newcomer: Histories | None, job: Job
    ) -> Callable[[Array, Array, Job], Answer]:
        """The function that answers for the known users, or for the newcomer."""

    @abstractmethod
    def score(self, probabilities: Array, ignorance: Array) -> Array:
        """How predictions rank, from 0 to 1."""

    @abstractmethod
    def explain(self, user: int, item: int, newcomer: Histories | None) -> pd.DataFrame: ...

    def predict(self, users: Array, items: Array, newcomer: Histories | None, job: Job) -> Answer:
        count, levels = len(users), len(self.ratings.levels)
        require_memory(
            8 * count * (levels + 4), f"{count:,} predictions", "ask for fewer at a time"
        )
        answer = self.predictor(newcomer, job)
        probabilities, ignorance = np.empty((count, levels)), np.empty(count)
        support = np.empty(count, np.int64)
        for part, step in steps(count, _NEIGHBORS_AT_ONCE // self.sources, job):
            probabilities[part], ignorance[part], support[part] = answer(
                users[part], items[part], step
            )
        return probabilities, ignorance, support

    def users_at_once(self, count: int) -> int:
        cells = max(self.sources, len(self.ratings.levels))
        return _NEIGHBORS_AT_ONCE // 4 // cells // len(self.ratings.items)

    def ballot(self, users: Array, newcomer: Histories | None, repeats: bool, job: Job) -> Ballot:
        items = np.arange(len(self.ratings.items))
        probabilities, ignorance, support = self.predict(
            np.repeat(users, len(items)), np.tile(items, len(users)), newcomer, job
        )
        scores = self.score(probabilities, ignorance) * (support > 0)
        votes = csr_array(scores.reshape(len(users), len(items)))
        return Ballot([compressed(eye_array(len(users), format="csr"))], [compressed(votes)])


def require_varied(ratings: Ratings, model: object) -> None:
    """Refuse ratings that leave a model nothing to predict."""
    values, scale = require_ratings(ratings)._by_user.data, ratings._scale
    if scale.implicit or scale.reach(values.min(), values.max()):
        why = "they are amounts" if scale.implicit else f"every rating is {values[0]:g}"
        raise ValueError(
            f"{type(model).__name__} predicts ratings, but these leave it nothing to predict: "
            f"{why}; use ItemNeighbors or Blend, which rank items by who chose them"
        )


State = TypeVar("State", bound=PredictingFit)


class RatingPredictor(Recommender[State]):
    """A recommender that also predicts ratings."""

    def predict(
        self, users: Any, items: Any, *, threads: Integer | None = None, progress: bool = False
    ) -> Prediction:
        """A distribution for the rating of `items[i]` by `users[i]`.

        Parameters
        ----------
        users, items : id or list of ids
            Lists of one length; a single id goes with each of the other's. An unknown user or
            item gets the prior, with support 0 and ignorance 1.
        threads : int, optional
            The default is every usable CPU.
        progress : bool
            Whether to show a progress bar.
        """
        known = self._known
        fit = known.fit
        asked = listed(users, fit.ratings.users, "users")
        wanted = listed(items, fit.ratings.items, "items")
        if is_one(users, fit.ratings.users):
            asked = asked.repeat(len(wanted))
        elif is_one(items, fit.ratings.items):
            wanted = wanted.repeat(len(asked))
        if len(asked) != len(wanted):
            raise ValueError(
                f"users has {len(asked):,} ids and items has {len(wanted):,}; give one item for "
                "each user, or a single id for either"
            )
        columns = positions(wanted, fit.ratings.items, "items")
        with running("predict", threads, progress) as job:
            groups = [
                (at, fit.predict(rows, columns[at], newcomer, step))
                for at, rows, newcomer, step in known.groups(asked, "users", job)
            ]
        places, answers = zip(*groups, strict=True)
        probabilities, ignorance, support = answers[0]
        if known.added is not None:
            order = np.argsort(np.concatenate(places))
            probabilities, ignorance, support = (
                np.concatenate(parts)[order] for parts in zip(*answers, strict=True)
            )
        scale = fit.ratings._scale
        return Prediction(asked, wanted, scale.levels, probabilities, ignorance, support, scale)

    def predict_for(
        self, ratings: Any, items: Any, *, threads: Integer | None = None
    ) -> Prediction:
        """Like `predict`, for a newcomer with `ratings` as in `recommend_for`. The user is None."""
        fit = self._fit
        row = newcomer_history(ratings, fit.ratings, "ratings")
        wanted = listed(items, fit.ratings.items, "items")
        columns = positions(wanted, fit.ratings.items, "items")
        with running("predict", threads, False) as job:
            answer = fit.predict(np.zeros_like(columns), columns, row, job)
        return Prediction(
            pd.Index([None] * len(wanted)), wanted, fit.ratings.levels, *answer, fit.ratings._scale
        )
