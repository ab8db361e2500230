"""Every library's tables and columns give what pandas's do."""

import io

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from resemblance import recommend
from resemblance.recommend import DSmT, Evidential, ItemNeighbors, Ratings


@pytest.fixture(params=["nullable", "arrow types", "categories", "polars", "arrow"])
def convert(request):
    if request.param == "nullable":
        return pd.DataFrame.convert_dtypes
    if request.param == "categories":
        return lambda frame: frame.astype("category")
    pa = pytest.importorskip("pyarrow")
    if request.param == "arrow types":
        return lambda frame: frame.convert_dtypes(dtype_backend="pyarrow")
    if request.param == "polars":
        return pytest.importorskip("polars").from_pandas
    return lambda frame: pa.Table.from_pandas(frame, preserve_index=False)


@pytest.fixture(scope="module")
def named(table):
    return table.assign(user=table["user"].map("u{}".format))


def test_every_argument_takes_every_container(convert, named):
    groups = pd.DataFrame({"genre": ["a|b", "b", None] * 15, "item": range(45)})
    own = pd.DataFrame({"rating": [5, 2, 4], "item": [3, 9, 1]})
    pairs = named[::40].assign(item=7)

    def answers(convert):
        ratings = Ratings(convert(named[["rating", "item", "user"]].rename(columns=str.upper)))
        model = DSmT().fit(ratings, groups=convert(groups))
        asked = convert(pairs)
        prediction = model.predict(asked["user"], asked["item"])
        return [
            ratings.to_frame(),
            prediction.to_frame(),
            model.recommend(asked["user"], exclude=asked),
            model.recommend("u1", exclude=convert(own)["item"]),
            model.recommend_for(convert(own)),
            model.explain(convert(own), 5),
            recommend.calibration(prediction, asked["rating"]),
            recommend.evaluate(model, asked).to_frame(),
        ]

    for found, expected in zip(answers(convert), answers(lambda frame: frame), strict=True):
        assert found.to_numpy().tolist() == expected.to_numpy().tolist()


def test_tables_of_items_say_what_mappings_do(table):
    ratings, genres = Ratings(table), {item: "abc"[item % 3] for item in range(45)}
    frame = pd.DataFrame({"Genre": genres.values(), " Item": genres.keys()})
    by_dict, by_table = (DSmT().fit(ratings, groups=groups) for groups in (genres, frame))
    own = pd.DataFrame({"item": [3, 9], "stars": [5, 2]})
    assert_frame_equal(by_table.recommend_for(own), by_dict.recommend_for({3: 5, 9: 2}))
    with pytest.raises(ValueError, match=r"\['Genre', 'title'\] beside its items; keep just one"):
        DSmT().fit(ratings, groups=frame.assign(title="x"))


def test_missing_cells_are_named_in_every_container(convert, named):
    for column in named:
        table = named[:9].copy()
        table.loc[4, column] = None
        with pytest.raises(ValueError, match=f"'{column}' in row 4 is missing"):
            Ratings(convert(table))


def test_long_ids_beside_an_empty_row_are_not_rounded(convert):
    ids = pd.array([2**60 + 1, None, 2**60], "Int64")
    table = pd.DataFrame({"user": ids, "item": ids, "rating": [1, None, 2]})
    assert list(Ratings(convert(table)).users) == [2**60, 2**60 + 1]


def test_ids_match_exactly_but_for_outer_spaces(named):
    model = Evidential().fit(Ratings(named))
    users = np.array(["u1", " u1 ", "U1"], np.dtypes.StringDType())
    assert list(model.predict(users, 2).support > 0) == [True, True, False]
    with pytest.raises(ValueError, match=r"items\[1\] is .*no id"):
        model.predict("u1", np.ma.array([1, 2], mask=[False, True]))


@pytest.mark.parametrize(
    ("text", "message", "remedy"),
    [
        ("user;item;rating\n1;2;3\n", "sep=';'", {"sep": ";"}),
        ("Ratings,,\nuser,item,rating\n1,2,3\n", "skiprows=", {"skiprows": 1}),
        ('user,item,rating\n1,2,"3,0"\n', "decimal=','", {"decimal": ","}),
        ("user,item,rating\nNA,2,3\n", "keep_default_na=False", {"keep_default_na": False}),
    ],
)
def test_the_remedy_for_a_misread_file_works(text, message, remedy):
    with pytest.raises((KeyError, ValueError), match=message):
        Ratings(pd.read_csv(io.StringIO(text)))
    assert Ratings(pd.read_csv(io.StringIO(text), **remedy)).to_frame()["rating"].tolist() == [3]


def test_the_remedies_for_other_tables_work(table):
    wide = table.pivot(index="user", columns="item", values="rating").reset_index()
    with pytest.raises(KeyError, match="needs .melt"):
        Ratings(wide)
    with pytest.raises(ValueError, match="dropna"):
        Ratings(long := wide.melt("user", value_name="rating"))
    model = ItemNeighbors().fit(Ratings(long.dropna(), duplicates="last"))
    assert_frame_equal(model.ratings.to_frame(), table)
    # The test table is read as the training table was.
    twice, once = (
        recommend.evaluate(model, test, repeats=True) for test in (pd.concat([table, table]), table)
    )
    assert twice.equals(once)
