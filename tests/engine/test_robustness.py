"""Damaged state, Ctrl-C and tight memory."""

import os
import pickle
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from scipy import sparse

import resemblance as rs
from resemblance import measures as m


def run(code):
    code = "import numpy as np, resemblance as rs, resemblance.measures as m\n" + textwrap.dedent(
        code
    )
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def flipped(stored, array, at, bit):
    damaged = bytearray(stored)
    damaged[stored.index(array.tobytes()) + at] ^= 1 << bit
    return damaged


def test_a_flipped_bit_in_a_sparse_index_is_refused_or_harmless(rng):
    Y = sparse.csr_array(rng.random((5, 6)) * (rng.random((5, 6)) < 0.5))
    stored, refused = pickle.dumps(rs.Index(Y, measure=m.euclidean)), 0
    for array in (Y.indices, Y.indptr):
        for at in range(array.nbytes):
            for bit in (0, 7):
                try:
                    found = pickle.loads(flipped(stored, array, at, bit)).nearest(k=2)
                except ValueError as error:
                    assert "damaged" in str(error)
                    refused += 1
                else:
                    assert found.indices.max() < 5
    assert refused > Y.nnz


def test_a_flipped_padding_bit_is_refused(rng):
    bits = rs.Bits.from_dense(rng.random((9, 13)) < 0.5)
    for thing in (bits, rs.Index(bits, measure=m.jaccard)):
        with pytest.raises(ValueError, match="padding"):
            pickle.loads(flipped(pickle.dumps(thing), bits.packed, 1, 0))


def test_an_index_is_packed_once_however_many_widths_its_measure_meets(rng):
    measure = m.minkowski(3)
    index = rs.Index(rng.random((20, 4)), measure=measure)
    for width in range(5, 150):
        measure([1] * width, [2] * width)
        index.nearest(np.ones(4))
    assert len(index._snapshot.segments[0].bases) == 1


@pytest.mark.parametrize("threads", [1, 2])
def test_many_pairs_of_few_rows_come_in_order(rng, threads):
    X, Y = rng.random((3, 2)), rng.random((400_000, 2))
    found = rs.pairs(X, Y, measure=m.euclidean, threshold=0.9, threads=threads)
    scores = rs.pairwise(X, Y, measure=m.euclidean)
    np.testing.assert_array_equal([found.rows, found.columns], np.nonzero(scores <= 0.9))
    np.testing.assert_array_equal(found.scores, scores[scores <= 0.9])


@pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_AS")
def test_an_index_past_a_memory_cap_is_refused():
    code = """
    import resource
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    for rows in (700_000, 1_000_000, 1_500_000):
        try:
            rs.Index(np.zeros((rows, 128)), measure=m.euclidean)
        except rs.TooLargeError as error:
            print("part of the rows" in str(error))
    """
    assert run(code) == ["True"] * 3


def test_a_flipped_bit_in_a_stored_shape_is_refused_or_harmless():
    code = """
    import pickle, warnings
    from scipy import sparse
    warnings.simplefilter("ignore")
    B = np.random.default_rng(0).random((5, 9)) < 0.4
    for Y in (sparse.csr_array(B * 2.0), B, B * 1.5, [{"a": 1}, {"b": 2}]):
        index = rs.Index(Y, measure=m.fuzzy_jaccard)
        rebuild, (name, state) = index.__reduce__()
        for bit in range(0, 32, 3):
            for damage in ({"count": len(index) ^ 1 << bit}, {"keys": ([], False, 1 << bit)}):
                try:
                    assert rebuild(name, state | damage).nearest(Y, k=1).indices.max() < 5
                except ValueError:
                    pass
    print("survived")
    """
    assert run(code) == ["survived"]
