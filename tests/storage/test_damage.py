"""A mapped file whose large arrays are damaged gives answers or errors, and never a crash."""

import subprocess
import sys
from pathlib import Path

SCRIPT = """
import contextlib, sys, warnings, zipfile
import numpy as np
import resemblance as rs
from resemblance._storage import _archive
from stored import answers, objects

_archive._MOST_CHECKED_BYTES = 0
warnings.simplefilter("ignore")
rng, path, answered = np.random.default_rng(0), sys.argv[1], 0
for name, thing in objects.everything().items():
    print(name, file=sys.stderr)
    rs.save(thing, path)
    with open(path, "rb") as file, zipfile.ZipFile(file) as archive:
        ends = [_archive._start_of(file, m) + m.file_size for m in archive.infolist()[1:]]
        sizes = [m.file_size - 128 for m in archive.infolist()[1:]]
    whole = np.fromfile(path, np.uint8)
    for end, size in [(end, size) for end, size in zip(ends, sizes) if size] * int(sys.argv[2]):
        damaged = whole.copy()
        at = end - 1 - rng.integers(size, size=rng.choice([1, 4, size]))
        damaged[at] = rng.choice([0, 1, 127, 255, rng.integers(256)], len(at))
        damaged.tofile(path)
        with contextlib.suppress(Exception):
            answered += bool(answers.answers(rs.load(path, mmap=True)))
print(answered)
"""


def test_damage_to_any_array_of_any_object(tmp_path):
    command = [sys.executable, "-c", SCRIPT, tmp_path / "thing.rs", "1"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    assert int(done.stdout) > 50
