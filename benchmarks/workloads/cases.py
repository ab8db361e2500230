"""Product selection."""

import numpy as np

from benchmarks.harness import THREADS, Case, close, workload
from resemblance.reference import cases as reference

FUELS, BODIES = ["diesel", "gas", "hybrid"], ["van", "compact", "coupe", "suv"]
ROWS = {"tiny": {"rows": 1000}, "usual": {"rows": 1_000_000}, "large": {"rows": 10_000_000}}
FEWER_ROWS = {size: {"rows": options["rows"] // 10} for size, options in ROWS.items()}
K = 10


class Cars:
    """A catalogue as encoded columns, as a table, and as a base."""

    def __init__(self, rows):
        import pandas as pd

        from resemblance import cases

        rng = np.random.default_rng(0)
        self.columns = {
            "price": rng.uniform(500, 60_000, rows).round(2),
            "year": rng.integers(1990, 2025, rows).astype(float),
            "miles": rng.uniform(0, 300_000, rows),
            "seats": rng.integers(2, 9, rows).astype(float),
            "fuel": rng.integers(0, len(FUELS), rows, dtype=np.int8),
            "body": rng.integers(0, len(BODIES), rows, dtype=np.int8),
        }
        self.table = pd.DataFrame(self.columns).assign(
            fuel=np.array(FUELS, object)[self.columns["fuel"]],
            body=np.array(BODIES, object)[self.columns["body"]],
        )
        self.cases, self.base = cases, cases.CaseBase(self.table)

    def query(self, miles=80_000):
        cases = self.cases
        return {
            "price": cases.at_most(12_000),
            "year": cases.near(2018, scale=10),
            "miles": cases.near(miles, scale=100_000),
            "seats": cases.at_least(5),
            "fuel": cases.equal("diesel"),
            "body": cases.equal("van"),
        }

    def best(self, base=None):
        return (base or self.base).retrieve(self.query(), k=K, threads=THREADS).scores.to_numpy()

    def by_numpy(self):
        price, year, miles, seats, fuel, body = self.columns.values()
        total = np.minimum(1, 12_000 / price)
        total += np.maximum(0, 1 - np.abs(year - 2018) / 10)
        total += np.maximum(0, 1 - np.abs(miles - 80_000) / 100_000)
        total += np.minimum(1, seats / 5)
        total += fuel == 0
        total += body == 0
        return np.sort(total[np.argpartition(total, -K)[-K:]])[::-1] / 6

    def by_reference(self, wanted_miles=80_000):
        price, year, miles, seats, fuel, body = self.columns.values()
        local = [
            reference.at_most(price, 12_000),
            reference.near(year, 2018, 10),
            reference.near(miles, wanted_miles, 100_000),
            reference.at_least(seats, 5),
            reference.equal(fuel, 0),
            reference.equal(body, 0),
        ]
        return reference.retrieve(local, k=K)[1]


@workload("cases, top 10 by 6 criteria", target=3, **ROWS)
def one_query(rows):
    cars = Cars(rows)
    return Case(cars.best, close(1e-11), {"NumPy": cars.by_numpy}, cars.by_reference)


@workload("cases, 50 queries", **FEWER_ROWS)
def many_queries(rows):
    cars, wanted = Cars(rows), range(10_000, 260_000, 5000)

    def ours():
        answers = cars.base.retrieve_many(map(cars.query, wanted), k=K, threads=THREADS)
        return [best.scores.to_numpy() for best in answers]

    return Case(ours, close(1e-11), reference=lambda: [*map(cars.by_reference, wanted)])


@workload("cases, by example", **FEWER_ROWS)
def by_example(rows):
    cars = Cars(rows)
    example = cars.table.iloc[0]

    def plain():
        columns = [*cars.columns.values()]
        local = [reference.gower(v, v[0]) for v in columns[:4]]
        return reference.retrieve(local + [reference.equal(v, v[0]) for v in columns[4:]], k=K)[1]

    def ours():
        return cars.base.retrieve(cars.base.like(example), k=K, threads=THREADS).scores.to_numpy()

    return Case(ours, close(1e-11), reference=plain)


@workload("cases, build, add and first query", **FEWER_ROWS)
def build(rows):
    cars = Cars(rows)

    def ours():
        base = cars.cases.CaseBase(cars.table[:-10])
        base.add(cars.table[-10:])
        return cars.best(base)

    return Case(ours, lambda scores, _: close(1e-11)(scores, cars.by_reference()))


@workload("cases, top 10 by text and negation, then by price", **FEWER_ROWS)
def then_by(rows):
    cars = Cars(rows)
    query = {"body": cars.cases.contains("co"), "fuel": ~cars.cases.equal("gas")}
    price, fuel, body = (cars.columns[name] for name in ("price", "fuel", "body"))

    def ours():
        best = cars.base.retrieve(query, k=K, then_by="price", threads=THREADS)
        return price[best.scores.index]

    def by_numpy():
        scores = ((body == 1) | (body == 2)).view(np.int8) + (fuel != 1)
        return np.sort(np.partition(price[scores == scores.max()], K)[:K])

    return Case(ours, close(0), {"NumPy": by_numpy})


@workload("cases, which limit to relax", **FEWER_ROWS)
def relax(rows):
    cars = Cars(rows)
    at_most, at_least = cars.cases.at_most, cars.cases.at_least
    query = {"price": at_most(400, hard=True), "seats": at_least(5, hard=True)}
    price, seats = cars.columns["price"], cars.columns["seats"]
    return Case(
        lambda: cars.base.retrieve(query, threads=THREADS).relax.to_numpy(),
        np.testing.assert_array_equal,
        reference=lambda: [(seats >= 5).sum(), (price <= 400).sum()],
    )
