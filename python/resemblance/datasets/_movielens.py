"""GroupLens's MovieLens downloads."""

import csv
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._storage import stored

if TYPE_CHECKING:
    import pandas as pd

    from ..recommend import Ratings

_GENRES_100K = (
    "unknown|Action|Adventure|Animation|Children's|Comedy|Crime|Documentary|Drama|Fantasy|"
    "Film-Noir|Horror|Musical|Mystery|Romance|Sci-Fi|Thriller|War|Western"
)
_COLUMNS = {"user": "int64", "item": "int64", "rating": "float64", "timestamp": "int64"}


@stored("datasets.MovieLens")
@dataclass(frozen=True, eq=False, repr=False)
class MovieLens:
    """A MovieLens data set.

    Attributes
    ----------
    table : DataFrame
        The columns user, item, rating and, if read from a file, timestamp, in the order read.
    ratings : recommend.Ratings
    titles, genres : Series
        By item. Genres are tuples, and can be passed to `DSmT.fit` as `groups`.
    """

    table: "pd.DataFrame"
    ratings: "Ratings"
    titles: "pd.Series"
    genres: "pd.Series"

    def __repr__(self) -> str:
        return f"<MovieLens: {self.ratings!r} and {len(self.titles):,} titles>"


def read_movielens(folder: str | os.PathLike[str]) -> MovieLens:
    """Read an unpacked download from https://grouplens.org/datasets/movielens/.

    Parameters
    ----------
    folder : path
        Holds u.data and u.item (100K), ratings.dat and movies.dat (1M, or with tags.dat 10M), or
        ratings.csv and movies.csv (the later sets).
    """
    import pandas as pd

    from ..recommend import Ratings

    folder = Path(folder).expanduser()
    for (ratings, movies), (read_ratings, read_movies) in _LAYOUTS.items():
        if (folder / ratings).is_file():
            table = _parsed(read_ratings, folder / ratings)
            # 1M is in Latin-1 and 10M in UTF-8. Only 10M has tags, or half stars.
            if read_movies is _movies_dat and (
                (folder / "tags.dat").is_file() or (table["rating"] % 1).any()
            ):
                read_movies = partial(_movies_dat, encoding="utf-8")
            items, titles, genres = _parsed(read_movies, folder / movies)
            index = pd.Index(items, name="item")
            groups = [tuple(name for name in names if name != _NO_GENRE) for names in genres]
            return MovieLens(
                table,
                Ratings(table),
                pd.Series(list(titles), index, name="title"),
                pd.Series(groups, index, name="genres"),
            )
    raise FileNotFoundError(
        f"{folder} has no u.data, ratings.dat or ratings.csv; unpack a download from "
        "https://grouplens.org/datasets/movielens/ and give the folder that holds one of them"
    )


def _parsed(read: Callable[[Path], Any], path: Path) -> Any:
    try:
        return read(path)
    except (ValueError, KeyError) as error:
        raise ValueError(
            f"{path} is not as GroupLens writes it ({error}); read other files with "
            "pandas.read_csv and recommend.Ratings"
        ) from error


def _read(path: Path, **options: Any) -> "pd.DataFrame":
    import pandas as pd

    return pd.read_csv(path, **options)


def _ratings_100k(path: Path) -> "pd.DataFrame":
    return _read(path, sep="\t", names=list(_COLUMNS), dtype=_COLUMNS)


def _ratings_dat(path: Path) -> "pd.DataFrame":
    # The fast parser takes one character, so "::" is two separators around an empty column.
    return _read(path, sep=":", usecols=[0, 2, 4, 6], names=list(_COLUMNS), dtype=_COLUMNS)


def _ratings_csv(path: Path) -> "pd.DataFrame":
    names = ["userId", "movieId", "rating", "timestamp"]
    table = _read(path, usecols=names, dtype=dict(zip(names, _COLUMNS.values(), strict=True)))
    return table[names].set_axis(list(_COLUMNS), axis=1)


def _movies_100k(path: Path) -> tuple[Any, Any, Any]:
    table = _read(path, sep="|", header=None, encoding="latin-1", quoting=csv.QUOTE_NONE)
    names = _GENRES_100K.split("|")
    genres = [
        [name for name, flag in zip(names, flags, strict=True) if flag]
        for flags in table.iloc[:, 5:].to_numpy(int)
    ]
    return table[0], table[1], genres


def _movies_dat(path: Path, encoding: str = "latin-1") -> tuple[Any, Any, Any]:
    options = {"sep": "::", "engine": "python", "encoding": encoding, "quoting": csv.QUOTE_NONE}
    table = _read(path, header=None, keep_default_na=False, **options)
    return table[0], table[1], table[2].str.split("|")


def _movies_csv(path: Path) -> tuple[Any, Any, Any]:
    table = _read(path, dtype={"title": str, "genres": str}, keep_default_na=False)
    return table["movieId"], table["title"], table["genres"].str.split("|")


_NO_GENRE = "(no genres listed)"
_LAYOUTS = {
    ("u.data", "u.item"): (_ratings_100k, _movies_100k),
    ("ratings.dat", "movies.dat"): (_ratings_dat, _movies_dat),
    ("ratings.csv", "movies.csv"): (_ratings_csv, _movies_csv),
}
