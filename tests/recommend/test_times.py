"""Logs with times and repeats."""

import datetime

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from resemblance.recommend import Ratings, kfold, split_by_time

MOMENTS = pd.to_datetime(["2024-02-01 09:30", "2024-01-13 18:00", "2024-03-31 12:00"])
PARIS = MOMENTS.tz_localize("Europe/Paris")


def timed(times):
    table = pd.DataFrame({"user": 1, "item": range(len(times)), "when": times})
    return Ratings(table, rating=None, time="When")


@pytest.fixture(scope="module")
def log():
    rng = np.random.default_rng(0)
    columns = {"user": 20, "item": 15, "rating": 50, "time": 40}
    table = pd.DataFrame({name: rng.integers(0, most, 600) for name, most in columns.items()})
    return table.assign(rating=table["rating"] / 10)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (MOMENTS.as_unit("s"), MOMENTS),
        (pd.Categorical(MOMENTS), MOMENTS),
        (MOMENTS.to_period("min"), MOMENTS),
        (MOMENTS.date, MOMENTS.normalize()),
        (MOMENTS - MOMENTS[0], MOMENTS - MOMENTS[0]),
        (PARIS, PARIS),
        (PARIS.astype(str), PARIS),
        (PARIS.strftime("%a, %d %b %Y %H:%M:%S %z"), PARIS),
        ([PARIS[0], PARIS[1].tz_convert("Asia/Tokyo"), str(PARIS[2])], PARIS),
        *(
            (MOMENTS.strftime(form), MOMENTS)
            for form in (
                " %Y-%m-%dT%H:%M ",
                "%Y/%m/%d %H:%M",
                "%d/%m/%Y %H:%M",
                "%m/%d/%Y %I:%M %p",
                "%d.%m.%Y %H:%M",
                "%B %d, %Y %H:%M",
            )
        ),
        (["1 Feb 2024 9:30", "2024-01-13 18:00", datetime.datetime(2024, 3, 31, 12)], MOMENTS),
        (["2024/01/02", "2024/02/01"], pd.to_datetime(["2024-01-02", "2024-02-01"])),
        ([2**62 + 1, 2**62], [2**62 + 1, 2**62]),
        ([" 900", "1000"], [900, 1000]),
        (pd.array([0.5, 2], "Float64"), [0.5, 2]),
    ],
)
def test_times_are_read_as_people_keep_them(given, expected):
    assert timed(given).to_frame()["time"].tolist() == list(expected)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["01/02/2024", "03/04/2024"], "row 0 is '01/02/2024', which is ambiguous"),
        (["13/02/2024", "02/13/2024", "01/02/2024"], "row 2 is '01/02/2024', which is ambiguous"),
        (["13/02/24"], "ambiguous"),
        (["2024-01-01 10:00", "2024-01-01 10:00Z"], "row 0 .* no time zone"),
        (["2024-01-01", "20240101T10+02"], "row 0 .* no time zone"),
        ([MOMENTS[0], PARIS[1]], "row 0 .* no time zone"),
        (["2024-01-01 10:00 CST"], "not one whole date"),
        (["10:30", "11:00"], "not one whole date"),
        (["2024-01-01", "today"], "row 1 is 'today'"),
        (["2024-01-01", 1704067200], "row 1 is 1704067200"),
        ([1704067200, 1604067200000], "others milliseconds"),
        ([True, False], "row 0 is True"),
        (["2024-01-01", " "], "'when' in row 1 is missing"),
        (["", None], "row 0 is missing"),
        ([None, None], "row 0 is missing"),
        ([1, np.nan], "row 1 is missing"),
        (np.array(["2024-01-01", "9999-12-31"], "M8[s]"), "row 1 is 9999"),
    ],
)
def test_unclear_times_are_refused(given, message):
    with pytest.raises(ValueError, match=message):
        timed(given)


@pytest.mark.parametrize("how", ["last", "mean", "sum", "count"])
def test_repeats_are_merged_as_pandas_does(log, how):
    pairs = log.sort_values("time", kind="stable").groupby(["user", "item"], as_index=False)
    ratings = Ratings(log, time="time", duplicates=how)
    expected = pairs.agg({"rating": how, "time": "max"})
    assert_frame_equal(ratings.to_frame(), expected, check_dtype=False)
    assert ratings.implicit == (how in ("sum", "count"))
    folds = pd.concat([test.to_frame() for _, test in kfold(ratings)])
    assert_frame_equal(folds.sort_values(["user", "item"], ignore_index=True), ratings.to_frame())


@pytest.mark.parametrize("time", [None, "time"])
def test_sums_do_not_depend_on_the_order_of_rows(log, time):
    first, second = (Ratings(rows, time=time, duplicates="sum") for rows in (log, log[::-1]))
    assert_frame_equal(first.to_frame(), second.to_frame(), check_exact=True)


@pytest.mark.parametrize("by", ["user", "all"])
def test_the_cut_is_the_moment_nearest_to_the_share(log, by):
    def late(times):
        cuts = [*np.unique(times)[1:], np.inf][::-1]
        return times >= min(cuts, key=lambda cut: abs((times >= cut).sum() - 0.23 * len(times)))

    is_late = log.groupby("user")["time"].transform(late) if by == "user" else late(log["time"])
    parts = split_by_time(Ratings(log, time="time", duplicates="sum"), test=0.23, by=by)
    for part, rows in zip(parts, (log[~is_late], log[is_late]), strict=True):
        expected = Ratings(rows, time="time", duplicates="sum")
        assert_frame_equal(part.to_frame(), expected.to_frame())


def test_splits_that_cannot_be_made(log):
    with pytest.raises(ValueError, match="no times"):
        split_by_time(Ratings(log, duplicates="count"))
    with pytest.raises(ValueError, match="one moment"):
        split_by_time(timed([5, 5, 5]), test=0.9)
    with pytest.raises(ValueError, match="below 1"):
        split_by_time(timed([1, 2]), test=1)
    with pytest.raises(ValueError, match="levels= or duplicates='sum'"):
        Ratings(log, duplicates="sum", levels=[1, 2])


@pytest.mark.parametrize("first", ["2024-02-01 13:28", "2024-02-01 00:05", "2024-02-01 12:00"])
@pytest.mark.parametrize("form", ["%m/%d/%Y %I:%M %p", "%d/%m/%Y %I:%M:%S %p", "%d.%m.%Y %I:%M%p"])
@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_a_clock_of_twelve_hours(first, form, case):
    moments = MOMENTS.insert(0, pd.Timestamp(first))
    assert timed(moments.strftime(form).map(case)).to_frame()["time"].tolist() == moments.tolist()


def test_rows_of_one_moment_are_sent_to_kfold():
    with pytest.raises(ValueError, match="together; use kfold"):
        split_by_time(timed([5, 5, 5]))
