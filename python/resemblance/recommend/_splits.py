"""Ratings parted into those to learn from and those to test on."""

from collections.abc import Iterator

import numpy as np

from .._inputs import Integer, Real, one_of, real_number, whole_number
from .._machine import require_memory
from ._ratings import Ratings, require_ratings


def kfold(
    ratings: Ratings, *, folds: Integer = 5, seed: Integer = 0
) -> Iterator[tuple[Ratings, Ratings]]:
    """Random (train, test) splits on one scale, which test each rating once."""
    count, folds = len(require_ratings(ratings)), whole_number(folds, "folds", least=2)
    if folds > count:
        raise ValueError(f"folds is {folds}, but there are only {count} ratings")
    fold_of = np.random.default_rng(whole_number(seed, "seed")).permutation(count) % folds
    return (
        (ratings._subset(fold_of != fold), ratings._subset(fold_of == fold))
        for fold in range(folds)
    )


def split_by_time(
    ratings: Ratings, *, test: Real = 0.2, by: str = "user"
) -> tuple[Ratings, Ratings]:
    """The earlier ratings and the later ones.

    The table's own rows are split, before repeats are merged, so an item that was bought again is
    in both parts. Rows of one moment, such as a basket's, stay together, and the first moment is
    always among the earlier.

    Parameters
    ----------
    ratings : Ratings
        Read with `time=`.
    test : float
        The share of the rows to test on. The cut is the one that comes nearest to it.
    by : {"user", "all"}
        Whether to take each user's latest rows, or to cut at one moment for everyone.

    Returns
    -------
    train, test : Ratings

    Examples
    --------
    >>> import pandas as pd
    >>> from resemblance import recommend
    >>> log = pd.DataFrame({"user": 1, "item": ["tea", "jam", "tea"], "day": [1, 2, 3]})
    >>> ratings = recommend.Ratings(log, time="day", duplicates="count")
    >>> train, test = recommend.split_by_time(ratings, test=0.3)
    >>> test.to_frame()
       user item  rating  time
    0     1  tea     1.0     3
    """
    log = require_ratings(ratings)._log
    share = real_number(test, "test", above=0, most=1)
    each = one_of(by, "by", ["user", "all"]) == "user"
    if log.times is None:
        raise ValueError("these ratings have no times; name their column, as in Ratings(time=...)")
    if share == 1:
        raise ValueError("test is 1, but must be below 1, to leave something to learn from")
    count = len(log.times)
    require_memory(130 * count, f"splitting {count:,} rows", "use a sample of users")
    starts = log.rated.indptr if each else np.array([0, count])
    order = np.argsort(log.times)
    if each:
        # Narrow integers get a radix sort.
        users = log.users().astype(np.min_scalar_type(len(starts)))
        order = order[np.argsort(users[order], kind="stable")]
    times = log.times[order]
    is_first = np.append(True, times[1:] != times[:-1])
    is_first[starts[:-1]] = True
    moments = np.flatnonzero(is_first)
    sizes = np.diff(moments, append=count)
    owners = np.searchsorted(starts, moments, side="right") - 1
    before = moments - starts[owners]
    is_late = (before > 0) & (before + sizes / 2 > (1 - share) * np.diff(starts)[owners])
    if not is_late.any():
        remedy = "raise test=, or pass by='all'" if each else "raise test="
        if not before.any():
            remedy = "pass by='all', or use kfold" if times.min() < times.max() else "use kfold"
        raise ValueError(
            f"test={share:g} leaves no later rows, as those of one moment stay together; {remedy}"
        )
    late = np.empty(count, bool)
    late[order] = np.repeat(is_late, sizes)
    return ratings._of_rows(~late), ratings._of_rows(late)
