"""Made-up film ratings, for trying the recommenders without a download."""

import numpy as np

from .._inputs import Integer, whole_number
from .._machine import require_memory
from ._movielens import MovieLens

_GENRES = np.array(["Action", "Comedy", "Crime", "Drama", "Horror", "Romance", "Sci-Fi", "War"])


def simulate_films(
    *, users: Integer = 300, items: Integer = 200, per_user: Integer = 40, seed: Integer = 0
) -> MovieLens:
    """Simulated ratings from 1 to 5, in the form that `read_movielens` gives.

    Users have a taste for each genre, which sways both what they watch and how they rate it. A
    few films and users account for most ratings.

    Parameters
    ----------
    users, items : int
        Ids run from 1.
    per_user : int
        About how many ratings a user gives on average.
    seed : int
    """
    import pandas as pd

    from ..recommend import Ratings

    users, items = whole_number(users, "users", least=1), whole_number(items, "items", least=1)
    per_user = min(whole_number(per_user, "per_user", least=1), items)
    require_memory(100 * (users * per_user + items), "simulating", "ask for fewer ratings")
    rng = np.random.default_rng(whole_number(seed, "seed"))
    member = rng.random((items, len(_GENRES))) < 0.15
    member[np.arange(items), rng.integers(len(_GENRES), size=items)] = True
    traits = (member / np.sqrt(member.sum(axis=1, keepdims=True))).T
    quality, fame = rng.normal(0, 0.4, items), rng.normal(0, 1.2, items)
    counts = np.clip(per_user * rng.lognormal(-0.32, 0.8, users), 1, items).round().astype(int)

    watched, given = [], []
    for count in counts:
        liking = quality + np.einsum("g,gi->i", rng.normal(0, 0.5, len(_GENRES)), traits)
        chosen = np.argpartition(-(fame + liking + rng.gumbel(size=items)), count - 1)[:count]
        watched.append(chosen + 1)
        given.append(rng.normal(3.2, 0.4) + liking[chosen] + rng.normal(0, 0.7, count))
    table = pd.DataFrame(
        {
            "user": np.repeat(np.arange(1, users + 1), counts),
            "item": np.concatenate(watched),
            "rating": np.clip(np.concatenate(given).round(), 1, 5),
        },
        copy=False,
    )
    index = pd.RangeIndex(1, items + 1, name="item")
    return MovieLens(
        table,
        Ratings(table),
        pd.Series([f"Film {item}" for item in index], index, name="title"),
        pd.Series([tuple(_GENRES[row].tolist()) for row in member], index, name="genres"),
    )
