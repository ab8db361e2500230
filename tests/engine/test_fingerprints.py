"""Bits from bytes, positions and FPS files, and RDKit's vectors."""

import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import resemblance as rs
from resemblance import measures as m

SMILES = ["CCO", "c1ccccc1O", "CC(=O)Oc1ccccc1C(=O)O", "CN1C=NC2=C1C(=O)N(C(=O)N2C)C", "C", "CCCCO"]


def test_either_bit_order_and_labels(rng):
    B = rng.random((3, 13)) < 0.5
    B[:, 8] = True
    little = np.packbits(B, axis=1, bitorder="little")
    with pytest.raises(ValueError, match=r"padding.*bitorder='little'"):
        rs.Bits(little, n_features=13)
    bits = rs.Bits(little, n_features=13, bitorder="little", labels=list("pqr"))
    assert_array_equal(bits.to_dense(), B)
    assert_array_equal(
        rs.Bits(list(map(bytes, little)), n_features=13, bitorder="little").to_dense(), B
    )
    assert rs.pairwise(bits[1:], B, measure=m.jaccard).loc["q", 1] == 1
    with pytest.raises(ValueError, match="2 names, but there are 3 rows"):
        rs.Bits(little, n_features=16, labels=["p", "q"])


def test_bits_from_indices():
    bits = rs.Bits.from_indices(pd.Series([[9, 3, 3], [], {0}], list("pqr")), n_features=10)
    assert np.argwhere(bits.to_dense()).tolist() == [[0, 3], [0, 9], [2, 0]]
    assert bits.index.tolist() == list("pqr")
    for bad in (10, -1, 1.5, True, "3"):
        with pytest.raises(ValueError, match=rf"indices\[1\] holds {bad!r}.*0 to 9"):
            rs.Bits.from_indices([[1], [2, bad]], n_features=10)
    with pytest.raises(TypeError, match=r"pass \[indices\]"):
        rs.Bits.from_indices([1, 2], n_features=10)


@pytest.mark.parametrize("name", ["a.fps", "a.fps.gz"])
@pytest.mark.parametrize(("header", "width"), [("#FPS1\r\n#num_bits=12\r\n", 12), ("", 16)])
def test_fps_files(tmp_path, name, header, width):
    text = f"{header}0300\tno. #1\textra\r\n0108\t007\r\n\r\n".encode()
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    bits = rs.Bits.from_fps(tmp_path / name)
    assert (bits.shape, bits.index.tolist()) == ((2, width), ["no. #1", "007"])
    assert np.argwhere(bits.to_dense()).tolist() == [[0, 0], [0, 1], [1, 0], [1, 11]]


@pytest.mark.parametrize("record", ["03\ta", "03zz\ta", "0300", "0310\ta"])
def test_a_bad_record_is_named_by_its_line(tmp_path, record):
    (tmp_path / "a.fps").write_text(f"#num_bits=12\n0100\tgood\n{record}\n")
    with pytest.raises(ValueError, match="line 3 of"):
        rs.Bits.from_fps(tmp_path / "a.fps")


def test_chebi_has_its_known_number_of_close_pairs(data):
    bits = rs.Bits.from_fps(data / "chebi_rdmaccs.fps")
    assert (bits.n_features, bits.index[0]) == (166, "CHEBI:776")
    assert len(rs.pairs(bits, measure=m.jaccard, threshold=0.7)) == 33_874


@pytest.mark.parametrize(
    ("method", "size"),
    [
        ("GetFingerprint", 2048),
        ("GetFingerprint", 45),
        ("GetSparseFingerprint", 2048),
        ("GetCountFingerprint", 2048),
        ("GetSparseCountFingerprint", 2048),
    ],
)
def test_rdkit_vectors_score_as_in_rdkit(method, size):
    pytest.importorskip("rdkit")
    from rdkit import Chem, DataStructs
    from rdkit.Chem import rdFingerprintGenerator

    make = getattr(rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=size), method)
    vectors = [make(Chem.MolFromSmiles(smiles)) for smiles in SMILES]
    measure = m.fuzzy_jaccard if "Count" in method else m.jaccard
    expected = np.array([DataStructs.BulkTanimotoSimilarity(v, vectors) for v in vectors])
    assert_allclose(rs.pairwise(pd.Series(vectors), measure=measure), expected)
    assert_allclose(rs.Index(vectors[3:], measure=measure).pairwise(vectors[2]), expected[2:3, 3:])
    assert measure(vectors[0], vectors[5]) == pytest.approx(expected[0, 5])


@pytest.mark.parametrize("ones", [[], [0, 127, 256, 16_768, 33_281, 2_200_000], range(0, 64, 2)])
def test_an_rdkit_vector_equals_its_own_bits(ones):
    DataStructs = pytest.importorskip("rdkit.DataStructs")
    width = max(ones, default=0) + 3
    own = rs.Bits.from_indices([ones], n_features=width)
    for kind in (DataStructs.ExplicitBitVect, DataStructs.SparseBitVect):
        vector = kind(width)
        vector.SetBitsFromList(list(ones))
        assert m.manhattan(vector, own) == 0
        with pytest.raises(ValueError, match=r"X\[1\] has the length 2,"):
            rs.pairwise([vector, kind(2)], measure=m.jaccard)
