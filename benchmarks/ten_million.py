"""Time and peak memory of the recommenders on 10 million ratings: python -m benchmarks.ten_million

Each model runs in a process of its own, whose peak includes the table. Linux only.
"""

import multiprocessing
import re
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from resemblance import datasets, recommend

from .harness import THREADS

USERS, ITEMS, PER_USER, QUERIES = 70_000, 10_000, 143, 100_000


def run(name, path):
    table, rng = pd.read_pickle(path), np.random.default_rng(0)
    users, items = (rng.choice(table[column].unique(), QUERIES) for column in ("user", "item"))
    started = time.perf_counter()
    model = getattr(recommend, name)().fit(recommend.Ratings(table), threads=THREADS, progress=True)
    fitted = time.perf_counter()
    if name == "Evidential":
        model.predict(users, items, threads=THREADS, progress=True)
    else:
        model.recommend(users, threads=THREADS, progress=True)
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    print(
        f"{name}: {len(table):,} ratings fitted in {fitted - started:.0f} s, {QUERIES:,} queries "
        f"in {time.perf_counter() - fitted:.0f} s, peak {peak / 1e9:.2f} GB"
    )


if __name__ == "__main__":
    with tempfile.NamedTemporaryFile() as file:
        datasets.simulate_films(users=USERS, items=ITEMS, per_user=PER_USER).table.to_pickle(
            file.name
        )
        for name in ("Evidential", "ItemNeighbors", "Blend"):
            process = multiprocessing.get_context("spawn").Process(
                target=run, args=(name, file.name)
            )
            process.start()
            process.join()
