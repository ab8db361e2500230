"""Saving and loading."""

import os
import pickle
import tempfile

import numpy as np

import resemblance as rs
from benchmarks.harness import THREADS, Case, close, workload
from resemblance import measures

ROWS = {"tiny": {"rows": 1000}, "usual": {"rows": 200_000}, "large": {"rows": 1_000_000}}


class Fingerprints:
    """An index with text labels, and the files that hold it."""

    def __init__(self, rows):
        words = np.random.default_rng(0).integers(0, 256, (3, rows, 256), np.uint8)
        labels = [f"CHEMBL{row}" for row in range(rows)]
        bits = rs.Bits(np.bitwise_and.reduce(words), n_features=2048, labels=labels)
        self.index, self.query = rs.Index(bits, measure=measures.jaccard), bits[0]
        self.folder = tempfile.TemporaryDirectory()
        self.saved, self.pickled = self.save(), self.dump()

    def save(self):
        rs.save(self.index, path := f"{self.folder.name}/index.rs")
        return path

    def dump(self):
        with open(path := f"{self.folder.name}/index.pickle", "wb") as file:
            pickle.dump(self.index, file, pickle.HIGHEST_PROTOCOL)
            file.flush()
            os.fsync(file.fileno())
        return path

    def unpickled(self):
        with open(self.pickled, "rb") as file:
            return pickle.load(file)

    def answer(self, index):
        return index.nearest(self.query, threads=THREADS).scores


@workload("save an index of fingerprints", **ROWS)
def save(rows):
    own = Fingerprints(rows)

    def agree(path, _):
        close(0)(own.answer(rs.load(path)), own.answer(own.unpickled()))

    return Case(own.save, agree, {"pickle and fsync": own.dump})


def loading(rows, mmap):
    own = Fingerprints(rows)
    peers = {"pickle": lambda: own.answer(own.unpickled())}
    return Case(lambda: own.answer(rs.load(own.saved, mmap=mmap)), close(0), peers)


@workload("load an index of fingerprints, and a first query", **ROWS)
def load(rows):
    return loading(rows, mmap=False)


@workload("map an index of fingerprints, and a first query", **ROWS)
def map_(rows):
    return loading(rows, mmap=True)
