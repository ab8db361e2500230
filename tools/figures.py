"""Render the manual's pictures into docs/images: python tools/figures.py [NAME ...]"""

import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

import resemblance as rs
from resemblance import belief, cases, datasets, measures, neuromatrix, plot, recommend

FOLDER = Path(__file__).parents[1] / "docs" / "images"


def dishes():
    """How much of one made-up dish is found in another."""
    table = {
        "bread": [1, 0, 0, 0, 0, 1],
        "pasta": [1, 1, 0, 0, 0, 0],
        "pancake": [1, 1, 1, 0, 0, 0],
        "cake": [1, 1, 1, 1, 1, 0],
        "custard": [0, 1, 1, 1, 0, 0],
        "brioche": [1, 1, 1, 1, 1, 1],
    }
    return rs.pairwise(pd.DataFrame(table).T, measure=measures.tversky(x_only=0.9, y_only=0.1))


def sightings():
    frame = belief.Frame(["cat", "dog", "fox", "hare"])
    return frame.mass({"cat": 0.4, "fox": 0.1, ("cat", "dog"): 0.3, frame.all: 0.2})


def scans():
    """Two scanners look at a pillar from opposite corners, and one of them sees a passer-by."""
    frame, (y, x) = belief.Frame(["free", "occupied"]), np.mgrid[:90, :60]
    pillar, walker = np.hypot(x - 36, y - 34) < 8, np.hypot(x - 22, y - 56) < 5
    grids = []
    for (row, column), seen in (((0, 0), pillar), ((89, 59), pillar | walker)):
        trust = np.clip(1.5 - np.hypot(x - column, y - row) / 55, 0, 0.9)
        grids.append(frame.masses({"free": ~seen, "occupied": seen}).discount(trust))
    return belief.combine(grids, rule="dempster")


def sensors():
    P = [[0.1, 0.2, 0.3, 0.3, 0.1], [0.4, 0, 0.1, 0.1, 0.4], [0, 0.1, 0.5, 0.4, 0]]
    table = pd.DataFrame(P, columns=["car", "van", "bus", "truck", "bicycle"])
    return belief.coarsening(table, rule="mrc")


def predicted():
    rng = np.random.default_rng(0)
    tastes = rng.normal(size=(80, 2)) @ rng.normal(size=(2, 40)) + rng.normal(3.4, 0.7, (80, 40))
    users, items = np.nonzero(rng.random(tastes.shape) < 0.5)
    table = pd.DataFrame({"user": users, "item": items})
    table["rating"] = tastes[users, items].round().clip(1, 5)
    unrated = np.setdiff1d(items, items[users == 0])[0]
    return recommend.Evidential().fit(recommend.Ratings(table)).predict(0, unrated)


def cars():
    table = pd.DataFrame(
        {
            "price": [9500, 14000, 11000, 12500, 17000],
            "year": [2015, 2019, 2009, 2018, 2021],
            "seats": [5, 7, 5, 4, 5],
            "fuel": ["gas", "diesel", "diesel", "diesel", "gas"],
        },
        index=["compact", "van", "wagon", "coupe", "sedan"],
    )
    query = {
        "price": cases.at_most(12_000),
        "year": cases.near(2018, scale=10),
        "seats": cases.at_least(5),
        "fuel": cases.equal("diesel"),
    }
    return cases.CaseBase(table).retrieve(query)


ARGUMENTS = {
    "asm_weights": lambda: [[0.9, 0.8, 0.6, 0.7, 0.0], [0.8, 0.2, 0.1, 0.3, 0.4]],
    "asymmetry": lambda: [dishes()],
    "belief_map": lambda: [scans(), "occupied"],
    "coarsening_tree": lambda: [sensors()],
    "dendrogram": lambda: [datasets.nations()],
    "heatmap": lambda: [dishes()],
    "intervals": lambda: [sightings()],
    "loadings": lambda: [neuromatrix.decompose(datasets.nations(), k=4)],
    "rating": lambda: [predicted()],
    "reasons": lambda: [cars()],
    "surface": lambda: [measures.jaccard],
}


def render(name):
    figure, full_colour = Figure(figsize=(5.4, 3.8), layout="constrained"), io.BytesIO()
    getattr(plot, name)(*ARGUMENTS[name](), ax=figure.add_subplot())
    figure.savefig(full_colour, format="png", dpi=100)
    image = Image.open(full_colour).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    image.save(FOLDER / f"{name}.png", optimize=True)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name in sys.argv[1:] or plot.__all__:
        render(name)
