"""How good top-N lists are, and the plain lists that a model has to beat."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import diags_array

from .._inputs import Array, compressed, with_values
from .._jobs import Job
from ._histories import Histories, known_histories
from ._ratings import Ratings
from ._top_n import Ballot, Group, TopN

METRICS = ("ndcg", "recall", "precision", "hit_rate", "map", "catalogue_coverage")


@dataclass(frozen=True)
class _Counting:
    """Ranks the most rated items first. For `own_first`, those that the user chose most often."""

    ratings: Ratings
    own_first: bool

    def users_at_once(self, count: int) -> int:
        return count

    def ballot(self, users: Array, newcomer: Histories | None, repeats: bool, job: Job) -> Ballot:
        if not self.own_first:
            return Ballot([], [])
        rated, _, counts, _ = known_histories(self.ratings).of(users)
        own = with_values(rated, np.ones(rated.nnz) if counts is None else counts)
        # Popularity only breaks ties.
        votes = diags_array(1 + 2.0**-50 * self.ratings._item_counts, format="csr")
        return Ballot([compressed(own, np.float64)], [compressed(votes)])


def plain_lists(
    ratings: Ratings, users: pd.Index, n: int, items: Any, repeats: bool, job: Job
) -> dict[str, pd.DataFrame]:
    """The lists of "popularity" and, with `repeats`, those of "buy again"."""
    lists, everyone = {}, np.arange(len(users))
    for name in ["popularity", "buy again"][: 1 + repeats]:
        top = TopN(_Counting(ratings, name == "buy again"), len(users), n, items, repeats, None)
        top.fill(Group(everyone, ratings.users.get_indexer(users), None, job), None)
        rows, table = top.table()
        lists[name] = pd.DataFrame({"user": users[rows], **table})
    return lists


def ranking_metrics(
    top: pd.DataFrame, relevant: pd.DataFrame, n: int, catalogue: int
) -> dict[str, float]:
    """The lists of `top`, judged by the users and items of `relevant`."""
    owners, users = pd.factorize(relevant["user"])
    wanted = np.bincount(owners)
    hits = top.merge(relevant[["user", "item"]]).sort_values("rank", kind="stable")
    owners, ranks = users.get_indexer(hits["user"]), hits["rank"].to_numpy()
    found = np.bincount(owners, minlength=len(users))
    so_far = hits.groupby("user", sort=False).cumcount().to_numpy() + 1
    within_reach = np.minimum(wanted, min(n, len(relevant)))
    ideal = np.cumsum(1 / np.log2(np.arange(within_reach.max()) + 2))
    values = (
        np.bincount(owners, 1 / np.log2(ranks + 1), len(users)) / ideal[within_reach - 1],
        found / wanted,
        found / float(n),
        found > 0,
        np.bincount(owners, so_far / ranks, len(users)) / within_reach,
        top["item"].nunique() / catalogue,
    )
    return dict(zip(METRICS, map(np.mean, values), strict=True))
