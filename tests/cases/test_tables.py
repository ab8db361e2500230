"""Catalogues in every container, and as people write them."""

import datetime
import io
import multiprocessing
import threading

import numpy as np
import pandas as pd
import pytest

from resemblance import cases
from resemblance.cases import at_least, at_most, equal, near, one_of, similar

CARS = pd.DataFrame(
    {
        "price": [9500.5, 14000, None],
        "seats": [2, 5, 4],
        "fuel": ["Gas", None, "Diesel"],
        "listed": pd.to_datetime(["2024-01-15", "2024-01-05", None]),
    }
)
CONTAINERS = {
    "nullable": lambda table: table.convert_dtypes(),
    "arrow types": lambda table: arrow(table).to_pandas(types_mapper=pd.ArrowDtype),
    "arrow": lambda table: arrow(table),
    "polars": lambda table: pytest.importorskip("polars").from_arrow(arrow(table)),
}


def arrow(table):
    return pytest.importorskip("pyarrow").Table.from_pandas(table, preserve_index=False)


@pytest.mark.parametrize("for_base", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize("for_rest", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_gives_one_answer(for_base, for_rest):
    shuffled = CARS.iloc[:, ::-1].rename(columns=str.upper)
    plain = cases.CaseBase(pd.concat([CARS, CARS], ignore_index=True))
    base = cases.CaseBase(for_base(CARS))
    base.add(for_rest(shuffled))
    for row in range(3):
        example = for_rest(shuffled[row : row + 1])
        expected = plain.retrieve(plain.like(CARS.iloc[row]), k=6, missing="skip")
        best = base.retrieve(base.like(example), k=6, missing="skip")
        pd.testing.assert_series_equal(best.scores, expected.scores)
        pd.testing.assert_frame_equal(best.local, expected.local, check_like=True)


@pytest.mark.parametrize("container", ["arrow", "polars"])
def test_similarities_in_a_table_without_an_index(container):
    table = pd.DataFrame({"diesel": [0.4, 1], "fuel": ["gas", "diesel"], "gas": [1, 0.2]})
    criterion = similar("gas", CONTAINERS[container](table))
    assert cases.CaseBase(CARS).retrieve({"fuel": criterion}).scores.tolist() == [1, 0.4, 0]
    with pytest.raises(ValueError, match="one column of text"):
        similar("gas", CONTAINERS[container](table.drop(columns="fuel")))


@pytest.mark.parametrize("kind", ["date32", "date64", "zoned"])
def test_arrow_dates_are_queried_and_added_to(kind):
    pa = pytest.importorskip("pyarrow")
    days = pd.Series(pd.to_datetime(["2024-01-15", None]))
    if kind == "zoned":
        days = days.dt.tz_localize("Asia/Tokyo").astype(
            pd.ArrowDtype(pa.timestamp("s", "Asia/Tokyo"))
        )
    else:
        days = days.astype(pd.ArrowDtype(getattr(pa, kind)()))
    base = cases.CaseBase(pd.DataFrame({"day": days}))
    base.add([{"day": "5 Jan 2024"}, {"day": datetime.date(2024, 1, 10)}, {}])
    base.add(base.table[:1].reset_index(drop=True))
    assert base.table.day.dtype == days.dtype
    base.add({"day": "2024-01-12 12:00"})
    best = base.retrieve({"day": near("2024/01/15", scale="10 days", hard=True)})
    assert best.scores.to_dict() == {0: 1, 5: 1, 6: 0.75, 3: 0.5, 2: 0}


SPELLINGS = ["2024-01-15", "15 Jan 2024", "2024/01/15", "January 15, 2024", "15.01.2024"]
SPELLINGS += ["1/15/2024", "15-JAN-2024", " Mon 15 Jan 2024 00:00"]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_dates_as_people_write_them(spelling):
    for days in (CARS.listed, CARS.listed.dt.date, [SPELLINGS[1], "2024/01/05", " "]):
        base = cases.CaseBase(pd.DataFrame({"day": days}))
        base.add({"day": spelling})
        for criterion in (
            equal,
            at_least,
            lambda day, hard: one_of([day, "2020-02-02"], hard=hard),
        ):
            assert list(base.retrieve({"day": criterion(spelling, hard=True)}).scores.index) == [
                0,
                3,
            ]
        assert base.retrieve(base.like({"day": spelling})).scores.tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("criterion", [equal, lambda day: at_most(day, hard=True)])
@pytest.mark.parametrize("unclear", ["01/02/2024", "1.2.2024", "15/01/24"])
def test_ambiguous_dates_are_refused(unclear, criterion):
    for days in (CARS.listed, CARS.listed.dt.date, ["2024-01-02"]):
        with pytest.raises(ValueError, match="ambiguous"):
            cases.CaseBase(pd.DataFrame({"day": days})).retrieve({"day": criterion(unclear)})
    with pytest.raises(ValueError, match=f"'{unclear}', which is ambiguous.*to_datetime"):
        cases.CaseBase(pd.DataFrame({"day": [unclear]})).retrieve({"day": criterion("2024-02-01")})


@pytest.mark.parametrize("partial", ["Jan 2024", "2024-01", "15 Jan", "15 Jan 2024 10:00 CST"])
def test_no_part_of_a_date_is_made_up(partial):
    with pytest.raises(ValueError, match="YYYY-MM-DD"):
        cases.CaseBase(CARS).retrieve({"listed": at_least(partial, hard=True)})


def test_names_follow_the_label_rule():
    base = cases.CaseBase(pd.DataFrame({2: [1, 2], "7": [2, 1], "a": 1, "A": 2}))
    best = base.retrieve({"2": at_least(2), 7: at_least(2)}, weights={2: 3, " 7": 1})
    assert best.scores.to_dict() == {1: 7 / 8, 0: 5 / 8}
    assert base.retrieve({"A": equal(2)}).scores[0] == 1
    with pytest.raises(ValueError, match="'a' and 'A'"):
        base.retrieve({" a": equal(2)})
    with pytest.raises(ValueError, match="column 2 twice"):
        base.retrieve({2: equal(2), "2": equal(2)})


@pytest.mark.parametrize("sep", [",", ";", "\t"])
def test_the_guides_recipe(sep):
    file = io.BytesIO(CARS.to_csv(sep=sep, index=False).encode("utf-8-sig"))
    base = cases.CaseBase(pd.read_csv(file, sep=None, engine="python", encoding="utf-8-sig"))
    assert list(base.table) == list(CARS)
    assert list(base.retrieve({"price": at_most(10_000, hard=True)}).scores.index) == [0]


@pytest.mark.parametrize(
    ("text", "message", "remedy"),
    [
        ("price;fuel\n9;gas\n", "sep=';'", {"sep": ";"}),
        ("Our cars,\nprice,fuel\n9,gas\n", "skiprows=", {"skiprows": 1}),
        ("Our cars\nprice,seats,fuel\n9,2,gas\n", "skiprows=", {"skiprows": 1}),
    ],
)
def test_a_misread_table_says_so(text, message, remedy):
    with pytest.raises(ValueError, match=message):
        cases.CaseBase(pd.read_csv(io.StringIO(text)))
    base = cases.CaseBase(pd.read_csv(io.StringIO(text), **remedy))
    with pytest.raises(ValueError, match=message):
        base.add(pd.read_csv(io.StringIO(text)))
    assert base.retrieve({"fuel": "gas"}).scores[0] == 1


@pytest.mark.parametrize(
    ("wrong", "message", "right"),
    [
        (({"v": [1, 2]}, at_least(2)), "DataFrame", (pd.DataFrame({"v": [1, 2]}), at_least(2))),
        (([-1, 2], at_least(2)), "scale=", ([-1, 2], at_least(2, scale=1))),
        ((["a", "b"], at_least("b")), "order=", (["a", "b"], at_least("b", order=["a", "b"]))),
        (([1, 2], 2), r"equal\(", ([1, 2], equal(2))),
        (
            (["9", "1,000"], at_least(500)),
            "thousands=",
            (pd.read_csv(io.StringIO('v\n9\n"1,000"'), thousands=","), at_least(500)),
        ),
        (
            (["01/02/2024", "02/01/2024"], equal("2024-01-02")),
            "format=",
            (pd.to_datetime(["01/02/2024", "02/01/2024"], format="%d/%m/%Y"), equal("2024-01-02")),
        ),
        (
            (CARS.listed, at_most("2024-01-01")),
            "scale='365 days'",
            (CARS.listed, at_most("2024-01-01", scale="365 days")),
        ),
    ],
)
def test_remedies_work(wrong, message, right):
    def best_row(values, criterion):
        table = values if isinstance(values, dict | pd.DataFrame) else pd.DataFrame({"v": values})
        return cases.CaseBase(table).retrieve({"v": criterion}).scores.index[0]

    with pytest.raises((TypeError, ValueError), match=message):
        best_row(*wrong)
    assert best_row(*right) == 1


def test_a_dash_among_numbers_is_a_blank():
    base = cases.CaseBase(pd.DataFrame({"v": ["4", "-", "2"]}))
    assert base.retrieve({"v": at_most(2)}).scores.to_dict() == {2: 1, 0: 0.5, 1: 0}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_during_add_can_add():
    inside, forked = threading.Event(), threading.Event()

    class Slow(dict):
        def items(self):
            inside.set()
            forked.wait()
            return super().items()

    base = cases.CaseBase(pd.DataFrame({"v": np.arange(3)}))
    adder = threading.Thread(target=base.add, args=[Slow(v=3)])
    adder.start()
    inside.wait()
    child = multiprocessing.get_context("fork").Process(target=base.add, args=[{"v": 4}])
    child.start()
    forked.set()
    adder.join()
    child.join(30)
    child.kill()
    assert (child.exitcode, len(base)) == (0, 4)


@pytest.mark.parametrize(
    "values",
    [
        [1, 2],
        [True, False],
        pd.array([2**60, None], "Int64"),
        pd.array(["a", None], "string"),
        pd.Categorical([1, 2]),
        pd.arrays.SparseArray([1, 0]),
        pd.interval_range(0, 2),
        pd.period_range("2020", periods=2, freq="M"),
        pd.to_timedelta([1, 2], "h"),
    ],
)
def test_added_cases_keep_a_columns_type_and_their_blanks(values):
    table = pd.DataFrame({"v": values, "other": 1})
    base = cases.CaseBase(table)
    base.add({"v": table.v[0]})
    assert base.table.v.dtype == table.v.dtype
    base.add({"other": 2})
    best = base.retrieve({"v": equal(table.v[0])}, missing="skip")
    np.testing.assert_array_equal(best.local.v[[0, 2, 3]], [1, 1, np.nan])
