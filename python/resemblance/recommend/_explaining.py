"""The table that `explain` gives."""

import numpy as np
import pandas as pd

from .._inputs import (
    Array,
    plain,
)
from ._ratings import Ratings


def explanation(
    ratings: Ratings, is_user: Array, neighbors: Array, **columns: Array
) -> pd.DataFrame:
    """The table of `explain`, from the positions of item and user neighbours."""
    ids = [
        plain((ratings.users if user else ratings.items)[at])
        for user, at in zip(is_user, neighbors, strict=True)
    ]
    return pd.DataFrame({"kind": np.where(is_user, "user", "item"), "neighbor": ids, **columns})


def explained_votes(
    ratings: Ratings, shares: Array, rating: Array, similarity: Array
) -> pd.DataFrame:
    """The neighbours that have a share, largest first. Arrays hold items, then any users."""
    used = np.flatnonzero(shares)
    used = used[np.argsort(-shares[used], kind="stable")]
    is_user = used >= len(ratings.items)
    neighbors = used - is_user * len(ratings.items)
    columns = {"rating": rating[used], "similarity": similarity[used], "contribution": shares[used]}
    return explanation(ratings, is_user, neighbors, **columns)
