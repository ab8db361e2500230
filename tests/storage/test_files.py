"""The file: its layout, damage to it, and saves that fail."""

import io
import json
import os
import pickle
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

import resemblance as rs
from resemblance._storage import _archive

BITS = rs.Bits.from_dense([[1, 0, 1], [0, 1, 1]])


@pytest.fixture
def path(tmp_path):
    rs.save(BITS, tmp_path / "bits.rs")
    return tmp_path / "bits.rs"


def test_other_programs_read_it_as_documented(path):
    with zipfile.ZipFile(path) as archive:
        assert archive.testzip() is None
        document = json.loads(archive.read("state.json"))
    state = {"packed": {"array": 0}, "n_features": 3, "index": None, "columns": None}
    assert document == {
        "format": "resemblance",
        "version": 1,
        "writer": rs.__version__,
        "root": {"object": 0},
        "objects": [{"type": "engine.Bits", "state": state}],
    }
    with np.load(path) as arrays:
        assert arrays["0"].tolist() == [[0b10100000], [0b01100000]]


def test_arrays_are_aligned_and_mapped_ones_are_not_copied(tmp_path):
    rs.save([np.ones(size, "u1") for size in (1, 77, 100_000)], tmp_path / "arrays")
    for mmap in (False, True):
        for array in rs.load(tmp_path / "arrays", mmap=mmap):
            assert array.ctypes.data % 64 == 0 and array.flags.writeable != mmap


def test_a_mapped_file_may_be_saved_over(path):
    mapped = rs.load(path, mmap=True)
    rs.save(mapped[1], path)
    assert len(rs.load(path)) == 1 and mapped.to_dense().tolist() == BITS.to_dense().tolist()


@pytest.mark.parametrize("mmap", [False, True])
def test_every_cut_and_every_altered_byte_is_noticed(path, mmap):
    whole = path.read_bytes()
    for at, byte in enumerate(whole):
        for damaged in (whole[:at], whole[:at] + bytes([byte ^ 1 << at % 8]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match="damaged"):
                rs.load(path, mmap=mmap)
    path.write_bytes(whole + b"\n")
    with pytest.raises(ValueError, match="damaged"):
        rs.load(path, mmap=mmap)


def test_a_newer_format_is_named(path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(_archive, "_VERSION", 2)
        rs.save(BITS, path)
    with pytest.raises(ValueError, match=r"version 2 of the format.*or newer"):
        rs.load(path)


def test_other_files_get_their_remedy(path):
    with pytest.raises(ValueError, match=r"rs\.load"):
        rs.upgrade(path)
    for protocol in (0, 5):
        path.write_bytes(pickle.dumps(BITS, protocol))
        with pytest.raises(ValueError, match=r"rs\.upgrade"):
            rs.load(path)
    with pytest.raises(FileNotFoundError):
        rs.load(path.with_name("absent"))
    with pytest.raises(TypeError, match="path comes second"):
        rs.save(path, BITS)
    with pytest.raises(TypeError, match="path of a file"):
        rs.save(BITS, io.BytesIO())
    with pytest.raises(ValueError, match="folder"):
        rs.save(BITS, path.parent)


@pytest.mark.parametrize("name", ["os.getcwd", "this.Bits", "resemblance.engine.Bits"])
def test_a_file_cannot_name_code(path, name):
    document = {"root": {"object": 0}, "objects": [{"type": name, "state": {}}]}
    _archive.write(str(path), document, [])
    with pytest.raises(ValueError, match="has no"):
        rs.load(path)
    assert "this" not in sys.modules


def test_an_array_of_pickles_is_refused(path, monkeypatch):
    monkeypatch.setattr(_archive, "_write_array", np.lib.format.write_array)
    _archive.write(str(path), {"root": {"array": 0}, "objects": []}, [np.array([len])])
    with pytest.raises(ValueError, match="Python objects"):
        rs.load(path)


@pytest.mark.parametrize("reaction", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "killed"])
def test_a_save_that_stops_midway_leaves_the_old_file(path, reaction):
    code = f"""if True:
        import resource, signal, sys, numpy as np, resemblance as rs
        signal.signal(signal.SIGXFSZ, signal.{reaction})
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        rs.save(np.ones(1 << 20), sys.argv[1])"""
    old = path.read_bytes()
    done = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True)
    assert path.read_bytes() == old
    if reaction == "SIG_DFL":
        assert done.returncode == -signal.SIGXFSZ
    else:
        assert f"File too large: '{path}'" in done.stderr and os.listdir(path.parent) == [path.name]


def test_a_save_keeps_links_and_permissions(path):
    path.chmod(0o640)
    (link := path.with_name("link")).symlink_to(path)
    rs.save(BITS[0], link)
    assert link.is_symlink() and len(rs.load(path)) == 1 and path.stat().st_mode & 0o777 == 0o640


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_save_keeps_the_owner(path):
    os.chown(path, 1234, 5678)
    rs.save(BITS, path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


def test_a_read_only_file_is_not_replaced(path, monkeypatch):
    path.chmod(0o444)
    if os.geteuid() == 0:  # Root may write to any file.
        monkeypatch.setattr(os, "access", lambda *_, **__: False)
    with pytest.raises(PermissionError):
        rs.save(BITS[0], path)
    assert len(rs.load(path)) == 2


def test_a_path_that_names_no_file_is_refused(tmp_path):
    with pytest.raises(ValueError, match="folder"):
        rs.save(BITS, f"{tmp_path}/models/")
    (loop := tmp_path / "loop").symlink_to(loop)
    with pytest.raises(OSError, match="symbolic links"):
        rs.save(BITS, loop)
    assert os.listdir(tmp_path) == ["loop"] and loop.is_symlink()


@pytest.mark.parametrize("compress", [0, "zlib", "gzip", "bz2", "xz"])
def test_upgrade_reads_what_joblib_wrote(path, compress):
    joblib = pytest.importorskip("joblib")
    joblib.dump([BITS, np.arange(3)], path, compress=compress)
    bits, numbers = rs.upgrade(path)
    assert bits.to_dense().tolist() == BITS.to_dense().tolist() and numbers.tolist() == [0, 1, 2]


@pytest.mark.parametrize("contents", [b"", b"{}", b"x,y", pickle.dumps(BITS)[:-9]])
def test_upgrade_names_a_file_that_it_cannot_read(path, contents):
    path.write_bytes(contents)
    with pytest.raises(ValueError, match=r"bits\.rs could not be read as a pickle"):
        rs.upgrade(path)


@pytest.mark.parametrize("labels", [[np.nan, "a"], [(np.nan, 1), ("a", 1)]])
def test_a_missing_label_still_matches_after_loading(path, labels):
    table = pd.DataFrame([[0, 0], [1, 2]], columns=pd.Index(labels))
    rs.save(rs.measures.manhattan.weighted(pd.Series([3, 1], table.columns)), path)
    assert rs.pairwise(table.iloc[:, ::-1], measure=rs.load(path)).iloc[0, 1] == 5
