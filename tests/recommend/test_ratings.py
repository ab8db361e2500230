import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from resemblance import TooLargeError
from resemblance.datasets import read_movielens
from resemblance.recommend import Ratings, _scale

CLEAN = "user,item,rating\nann,7,4\nbo,7,0\nbo,9,2.5\n"


def rows(ratings):
    return list(ratings.to_frame().itertuples(index=False, name=None))


def of(users, items, ratings, **options):
    return Ratings(pd.DataFrame({"user": users, "item": items, "rating": ratings}), **options)


def read(text):
    return Ratings(pd.read_csv(io.StringIO(text)))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        " User ,ITEM, Rating\nann ,7,4\n bo, 7, 0\nbo,9 ,2.5 \n",
        "user,item,rating\n,,\nbo,9,2.5\n ,, \nann,7,4\nbo,7,0\n,,\n",
        "note,rating,item,user\nx,4,7,ann\n,0,7,bo\n,2.5,9,bo\ntotal,,,\n",
    ],
)
def test_tables_as_people_keep_them_give_the_clean_ratings(text):
    ratings = read(text)
    assert rows(ratings) == [("ann", 7, 4), ("bo", 7, 0), ("bo", 9, 2.5)]
    assert ratings.items.dtype == np.int64


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        (CLEAN.replace(",", ";"), KeyError, "full of semicolons.*sep="),
        (CLEAN + "cy,7,\n", ValueError, "'rating' in row 3 is missing"),
        (CLEAN + ",7,3\n", ValueError, "'user' in row 3 is missing"),
        (CLEAN + ",,\ncy,,3\n", ValueError, "'item' in row 4 is missing"),
        (CLEAN + 'cy,7,"3,5"\n', ValueError, "row 3 is '3,5'.*decimal"),
        (CLEAN + "cy,7,inf\n", ValueError, "row 3 is inf"),
        (CLEAN + "ann ,7,1\n", ValueError, r"user 'ann' rated item 7 more than once \(4, 1\)"),
        ("user,item,rating\n", ValueError, "no ratings"),
        ("User,USER,item,rating\n1,1,1,1\n", ValueError, "include 'User' and 'USER'"),
    ],
)
def test_bad_tables_are_refused_with_the_place(text, error, message):
    with pytest.raises(error, match=message):
        read(text)


@pytest.mark.parametrize(("how", "kept"), [("last", 2), ("mean", 3)])
def test_repeated_pairs(how, kept):
    ratings = of([1, 2, 1, 1], [5, 5, 5, 5], [5, 1, 2, 2], duplicates=how)
    assert rows(ratings) == [(1, 5, kept), (2, 5, 1)]


@pytest.mark.parametrize("how", ["last", "mean"])
def test_reading_in_blocks_matches_pandas(how, rng, monkeypatch):
    monkeypatch.setattr(_scale, "_BLOCK", 37)
    table = pd.DataFrame(rng.integers(25, size=(900, 3)), columns=["user", "item", "rating"])
    table = table.astype({"user": str, "rating": float})
    ratings = Ratings(table.astype({"rating": str}), duplicates=how)
    expected = table.groupby(["user", "item"], as_index=False).agg(how)
    assert rows(ratings) == list(expected.itertuples(index=False, name=None))
    assert list(ratings.levels) == list(range(25))


def test_the_order_of_repeats_rounds_no_mean():
    first, second = (of(1, 1, v, duplicates="mean") for v in ([0.1, 0.2, 0.3], [0.3, 0.2, 0.1]))
    assert rows(first) == rows(second)


def test_ids_keep_their_type():
    assert list(of(["7", "007"], [2**63 + 1, 2**63], [1, 2]).users) == ["007", "7"]
    assert list(of([1, 2], [2**63 + 1, 2**63], [1, 2]).items) == [2**63, 2**63 + 1]
    assert list(of([(1, "b"), (1, "a")], [1, 1], [1, 2]).users) == [(1, "a"), (1, "b")]
    unordered = pd.Categorical(["b", "a"], categories=["z", "b", "a"])
    assert list(of(unordered, pd.array([3, 4], "Int16"), [1, 2]).users) == ["a", "b"]
    with pytest.raises(TypeError, match="mixes text, such as '7', with other values, such as 7"):
        of([7, "7"], [1, 1], [1, 2])


@pytest.mark.parametrize(
    ("seen", "levels"),
    [
        ([1, 2, 5, 4], [1, 2, 3, 4, 5]),
        ([0, 80, 20, 40], [0, 20, 40, 60, 80]),
        ([1, 2, 3, 99], [1, 2, 3, 99]),
        ([0.1 + 0.2, 0.3, 0.4], [0.3, 0.4]),
        ([3], [3]),
        ([0.1 + 0.2, 0.3], [0.3]),
        ([1, 2, 3, 1e9], [1, 2, 3, 1e9]),
        (np.linspace(-10, 10, 500), np.arange(-10, 11)),
    ],
)
def test_levels_follow_the_ratings(seen, levels):
    np.testing.assert_allclose(of(range(len(seen)), 0, seen).levels, levels, atol=1e-12)


def test_given_levels_are_enforced():
    assert list(of([1], [1], [2], levels=[3, 1, 2]).levels) == [1, 2, 3]
    with pytest.raises(ValueError, match=r"row 1 is 55, which is off the scale \(1, 2, 3, 4, 5\)"):
        of([1, 2], [1, 1], [5, 55], levels=range(1, 6))
    with pytest.raises(TooLargeError, match="may have 101"):
        of([1], [1], [2], levels=range(500))


def test_without_a_rating_column_every_row_counts_once():
    ratings = Ratings(pd.DataFrame({"u": [1, 2], "i": [3, 3]}), user="u", item="i", rating=None)
    assert rows(ratings) == [(1, 3, 1), (2, 3, 1)]


@pytest.mark.parametrize("kind", [sparse.coo_array, sparse.csr_matrix, sparse.csc_array])
def test_a_stored_zero_is_a_rating(kind):
    matrix = kind(sparse.coo_array(([3, 0, 1], ([4, 0, 0], [1, 2, 1])), shape=(6, 3)))
    assert rows(Ratings(matrix)) == [(0, 1, 1), (0, 2, 0), (4, 1, 3)]


def test_bad_sparse_matrices_are_refused():
    with pytest.raises(ValueError, match="user 0 rated item 1 more than once"):
        Ratings(sparse.csr_array(([1, 2], [1, 1], [0, 2]), shape=(1, 2)))
    with pytest.raises(ValueError, match=r"row \(0, 1\) is missing"):
        Ratings(sparse.csr_array([[1, np.nan]]))
    with pytest.raises(ValueError, match="must be < 2"):
        Ratings(sparse.csr_array(([1], [9], [0, 1]), shape=(1, 2)))
    with pytest.raises(TypeError, match="not BSR"):
        Ratings(sparse.bsr_array(np.eye(2)))
    with pytest.raises(TypeError, match="DataFrame"):
        Ratings(np.eye(2))


@given(
    st.dictionaries(st.tuples(st.integers(0, 5), st.integers(0, 5)), st.integers(0, 9), min_size=1),
    st.sampled_from(["u1", ">i4", "f2", ">f8", "O", "U3"]),
    st.sampled_from(["i1", ">u4", "f2", "f4", "O"]),
)
def test_any_dtype_gives_the_same_ratings(cells, rating_type, id_type):
    users, items = np.array(list(cells)).T
    values = np.array(list(cells.values())).astype(rating_type)
    ratings = of(users.astype(id_type), np.repeat(items, 2)[::2], values)
    assert rows(ratings) == sorted((*pair, value) for pair, value in cells.items())


def test_the_three_movielens_layouts_read_alike(tmp_path):
    flags = "|".join("0001010000000000000")
    layouts = {
        "100k": {
            "u.data": "5\t1\t3\t88\n",
            "u.item": f'1|Café: "A, B" (1995)|01-Jan-1995||url|{flags}\n',
        },
        "1m": {
            "ratings.dat": "5::1::3::88\n",
            "movies.dat": '1::Café: "A, B" (1995)::Animation|Comedy\n',
        },
        "csv": {
            "ratings.csv": "userId,movieId,rating,timestamp\n5,1,3.0,88\n",
            "movies.csv": 'movieId,title,genres\n1,"Café: ""A, B"" (1995)",Animation|Comedy\n',
        },
    }
    for name, files in layouts.items():
        (tmp_path / name).mkdir()
        for file, text in files.items():
            (tmp_path / name / file).write_text(text, "utf-8" if name == "csv" else "latin-1")
        films = read_movielens(tmp_path / name)
        assert films.table.to_numpy().tolist() == [[5, 1, 3, 88]]
        assert rows(films.ratings) == [(5, 1, 3)]
        assert films.titles[1] == 'Café: "A, B" (1995)'
        assert films.genres[1] == ("Animation", "Comedy")
    with pytest.raises(FileNotFoundError, match="has no u.data"):
        read_movielens(tmp_path)
    (tmp_path / "csv" / "ratings.csv").write_text("userId;movieId\n")
    with pytest.raises(ValueError, match="ratings.csv is not as GroupLens writes it"):
        read_movielens(tmp_path / "csv")


@pytest.mark.parametrize(
    ("beside", "rating", "encoding"),
    [("users.dat", 3, "latin-1"), ("tags.dat", 3, "utf-8"), ("README", 3.5, "utf-8")],
)
def test_the_release_sets_the_encoding(tmp_path, beside, rating, encoding):
    (tmp_path / beside).touch()
    (tmp_path / "ratings.dat").write_text(f"5::1::{rating}::88\n")
    (tmp_path / "movies.dat").write_text("1::Misérables, Les (1995)::Drama\n", encoding)
    assert read_movielens(tmp_path).titles[1] == "Misérables, Les (1995)"


def test_real_movielens(films, data):
    assert (len(films.ratings), len(films.ratings.users), len(films.titles)) == (100_000, 943, 1682)
    assert films.genres[1] == ("Animation", "Children's", "Comedy")
    latest = read_movielens(data / "ml-latest-small")
    assert len(latest.ratings) == 100_836
    assert list(latest.ratings.levels) == list(np.arange(1, 11) / 2)
