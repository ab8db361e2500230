import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose, assert_array_equal

from resemblance import cases
from resemblance.reference import cases as reference


def assert_same(best, rows, scores):
    assert_array_equal(best.scores.index, rows)
    assert_allclose(best.scores, scores, rtol=0, atol=1e-14)


def floats(series):
    return series.to_numpy(float, na_value=np.nan)


def texts(series):
    return series.to_numpy(object, na_value=None)


def test_the_papers_example():
    base = cases.CaseBase(pd.DataFrame([(7, 5, 0), (5, 10, 5), (10, 1, 0)], columns=list("abc")))
    needs = {"a": 10, "b": 5, "c": 0}
    best = base.retrieve({n: cases.at_least(c) for n, c in needs.items()}, weights="requirement")
    assert_same(best, [0, 2, 1], [4 / 5, 11 / 15, 2 / 3])
    assert_allclose(best.local, [[0.7, 1, 1], [1, 0.2, 1], [0.5, 1, 1]])
    traditional = {name: cases.near(level, scale=10) for name, level in needs.items()}
    assert_same(base.retrieve(traditional, weights=needs), [2, 0, 1], [13 / 15, 4 / 5, 1 / 2])


@pytest.mark.parametrize("rows", [1, 7, 8, 9, 1023, 1025, 17_000])
@pytest.mark.parametrize("missing", ["zero", "skip"])
def test_every_encoding_equals_reference(isa, rng, rows, missing):
    table = pd.DataFrame(
        {
            "byte": rng.integers(1900, 2155, rows),
            "short": rng.integers(0, 256, rows),
            "long": rng.integers(0, 4_000_000_000, rows),
            "single": rng.integers(0, 400, rows) / 4,
            "double": rng.normal(size=rows),
            "few": rng.integers(0, 5, rows).astype(str),
            "many": rng.integers(0, 300, rows).astype(str),
        }
    )
    table = table.mask(rng.random(table.shape) < 0.1)
    query = {
        "byte": cases.near(2000, scale=90, hard=True),
        "short": cases.at_least(200),
        "long": cases.at_most(1e9),
        "single": cases.between(20, 30),
        "double": cases.between(-0.5, 0, scale=2),
        "few": cases.equal("3"),
        "many": cases.one_of(["1", "299", "7"]),
    }
    local = [
        reference.near(floats(table.byte), 2000, 90),
        reference.at_least(floats(table.short), 200),
        reference.at_most(floats(table.long), 1e9),
        reference.between(floats(table.single), 20, 30),
        reference.between(floats(table.double), -0.5, 0, 2),
        reference.equal(texts(table.few), "3"),
        reference.equal(texts(table.many), "1", "299", "7"),
    ]
    weights, kept = rng.random(7), abs(floats(table.byte) - 2000) <= 90
    base = cases.CaseBase(table)
    for k in (3, rows + 1):
        best = base.retrieve(query, weights=pd.Series(weights, query), k=k, missing=missing)
        found, scores = reference.retrieve(local, weights=weights, kept=kept, k=k, missing=missing)
        assert_same(best, found, scores)
        expected = np.transpose(local)[found]
        assert_allclose(best.local, expected if missing == "skip" else np.nan_to_num(expected))
        pd.testing.assert_frame_equal(best.cases, table.iloc[found])


@pytest.mark.parametrize("missing", ["zero", "skip"])
def test_real_cars_with_dirt(data, rng, missing):
    cars = pd.read_csv(data / "cars-1k.csv")
    cars["listed"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 999), "D")
    cars["fuel"] = [rng.choice([f.upper(), f" {f.title()} ", f]) for f in cars.fuel]
    cars = cars.mask(rng.random(cars.shape) < 0.1)
    cars = cars.astype(
        {"price": "Int64", "miles": "Float64", "drive": "category", "fuel": "string"}
    )
    query = {
        "fuel": cases.equal("diesel"),
        "price": cases.at_most(12_000, hard=True),
        "year": cases.at_least(2012, scale=10),
        "miles": cases.near(80_000, scale=100_000),
        "drive": cases.similar("4wd", {("RWD", "4wd"): 0.4}),
        "listed": cases.at_least("2021-06-01", scale="200 days"),
    }
    days = floats((cars.listed - pd.Timestamp("2021-06-01")).dt.days)
    local = [
        reference.equal(texts(cars.fuel), "diesel"),
        reference.at_most(floats(cars.price), 12_000),
        reference.at_least(floats(cars.year), 2012, 10),
        reference.near(floats(cars.miles), 80_000, 100_000),
        reference.similar(texts(cars.drive), {"4wd": 1, "rwd": 0.4}),
        reference.at_least(days, 0, 200),
    ]
    base = cases.CaseBase(cars)
    best = base.retrieve(query, k=999, missing=missing)
    assert_same(best, *reference.retrieve(local, kept=local[1] == 1, k=999, missing=missing))
    assert best.cases.price.max() <= 12_000

    example = {"price": 5000, "year": 2010, "make": "Golf", "miles": None}
    local = [reference.gower(floats(cars[name]), example[name]) for name in ("price", "year")]
    local.append(reference.gower(texts(cars.make), "golf"))
    best = base.retrieve(base.like(example), k=50, missing=missing)
    assert_same(best, *reference.retrieve(local, k=50, missing=missing))


def test_hard_limits():
    base = cases.CaseBase(pd.DataFrame({"price": [101, 100, None, 50], "size": [9, 1, 9, 0]}))
    query = {"price": cases.at_most(100, hard=True), "size": cases.at_least(9)}
    assert_same(base.retrieve(query), [1, 3], [5 / 9, 1 / 2])
    assert_same(base.retrieve(query, weights={"size": 2}, missing="skip"), [1, 3], [1 / 9, 0])
    assert_same(base.retrieve({"price": query["price"]}, weights={}), [1, 3], 1)
    nothing = base.retrieve({"price": cases.at_most(1, hard=True)})
    assert (len(nothing), nothing.cases.shape, nothing.local.shape) == (0, (0, 2), (0, 1))
    assert (
        len(base.retrieve(query, k=0)) == len(cases.CaseBase(base.table[:0]).retrieve(query)) == 0
    )


def test_a_blank_moves_no_other_case(rng):
    table = pd.DataFrame(rng.integers(1, 99, (30, 2)), columns=["a", "b"], dtype=float)
    query = {"a": cases.near(40, scale=50), "b": cases.at_least(70)}
    before = cases.CaseBase(table).retrieve(query, k=30).scores
    row = table.a.idxmax()
    table.loc[row, "a"] = None
    after = cases.CaseBase(table).retrieve(query, k=30).scores
    pd.testing.assert_series_equal(before.drop(row), after.drop(row), check_exact=True)


def test_ties_keep_the_tables_order_despite_rounding(isa):
    table = pd.DataFrame([(3, 2, 1), (1, 2, 3), (2, 3, 1), (3, 1, 2)])
    best = cases.CaseBase(table).retrieve(dict.fromkeys(range(3), cases.at_least(10)))
    assert_same(best, range(4), 0.2)
    assert best.scores.is_monotonic_decreasing


def test_many_queries_on_any_threads(rng):
    values = rng.integers(0, 30_000, 70_000).astype(float)
    base = cases.CaseBase(pd.DataFrame({"v": values}))
    limits = range(0, 2000, 50)
    queries = [{"v": cases.at_most(limit, hard=limit % 100 == 0)} for limit in limits]
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda t: base.retrieve_many(queries, k=20, threads=t), [1, 3]))
    for limit, *answers in zip(limits, *runs, strict=True):
        kept = values <= limit if limit % 100 == 0 else None
        expected = reference.retrieve([reference.at_most(values, limit)], kept=kept, k=20)
        for best in answers:
            assert_same(best, *expected)
    assert base.retrieve_many([]) == []


def test_labels_pickling_and_independence_of_the_table():
    table = pd.DataFrame({"Fuel ": ["gas", "diesel"]}, index=pd.Index(["x", "y"], name="sku"))
    base = cases.CaseBase(table)
    table.iloc[0, 0] = "diesel"
    query = pickle.loads(pickle.dumps({"fuel": cases.equal("DIESEL", hard=True)}))
    best = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(base)).retrieve(query)))
    assert (best.scores.to_dict(), best.scores.index.name) == ({"y": 1}, "sku")
    assert "2 cases" in repr(base)
    assert "Fuel" in repr(best)
    assert repr(query["fuel"]) == "equal('DIESEL', hard=True)"


def test_adding_equals_building_at_once(rng):
    table = pd.DataFrame({"n": np.arange(600) ** 2, "t": [f"t{i % 400}" for i in range(600)]})
    query = {"n": cases.near(90_000, scale=1e5), "t": cases.one_of(["T3", "t399"])}
    base = cases.CaseBase(table[:10])
    earlier = base.retrieve(query)
    base.add(table[10:300])
    base.add(table[300:599].reset_index(drop=True))
    base.add({"N": 599**2, "t": "t199"})
    expected = cases.CaseBase(table).retrieve(query, k=600)
    assert_same(base.retrieve(query, k=600), expected.scores.index, expected.scores)
    assert earlier.scores.index[0] == 3


def test_adding_keeps_orders_and_precision():
    grade = pd.Categorical(["low"], ["low", "mid", "top"], ordered=True)
    base = cases.CaseBase(pd.DataFrame({"grade": grade, "x": np.float32([0.1])}))
    base.add([{"grade": "TOP", "x": 0.1}, {"grade": None, "x": 0.2}])
    base.add({"grade": "mid"})
    assert_same(base.retrieve({"grade": cases.at_least("mid")}), [1, 3, 0, 2], [1, 1, 0.5, 0])
    assert_same(base.retrieve({"x": cases.at_most(0.1, hard=True)}), [0, 1], 1)
    with pytest.raises(KeyError, match="'colour'"):
        base.add({"colour": "red"})
    with pytest.raises(ValueError, match="labelled 2"):
        base.add(pd.DataFrame({"x": [1]}, index=[2]))
    assert len(base) == 4


@given(
    values=arrays.arrays(
        st.sampled_from(["?", "i1", "u2", "i4", "u4", "f2", "f4", "f8"]), st.integers(0, 20)
    ),
    wanted=st.integers(-1000, 1000),
    scale=st.floats(1e-300, 1e300),
    step=st.sampled_from([1, -1, 2]),
)
def test_any_numbers(values, wanted, scale, step):
    values = values[::step]
    base = cases.CaseBase(pd.DataFrame({"v": values}))
    with np.errstate(all="ignore"):
        v = values.astype(float)
        # A narrow float stands for a decimal near it, and a query's number is rounded like it.
        slack = 4 * float(np.finfo(values.dtype).eps) if values.dtype in ("f2", "f4") else 0
        pairs = [
            (cases.near(wanted, scale=scale), reference.near(v, wanted, scale)),
            (cases.at_most(abs(wanted)), reference.at_most(v, abs(wanted))),
            (cases.one_of([wanted, 0]), reference.equal(v, wanted, 0)),
        ]
    for criterion, local in pairs:
        scores = base.retrieve({"v": criterion}, k=20).scores.sort_index()
        assert_allclose(
            scores,
            np.nan_to_num(local),
            rtol=1e-11 + slack,
            atol=1e-15 + slack * 1000 / max(scale, 1e-3),
        )


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_added_dates_join_their_column(zone):
    days = pd.to_datetime(["2024-01-01"]).tz_localize(zone)
    base = cases.CaseBase(pd.DataFrame({"day": days}, index=["first"]))
    base.add({"day": "2024-02-01"})
    base.add({"day": None})
    best = base.retrieve({"day": cases.near("2024-02-01", scale="62 days")})
    assert best.scores.to_dict() == {1: 1, "first": 0.5, 2: 0}
    assert base.table.day.dtype.kind == "M"
    with pytest.raises(ValueError, match="'day'.*'01/02/2024'"):
        base.add({"day": "01/02/2024"})
