"""The released version as a peer. It runs in a process of its own, beside this version."""

import os
import pickle
import subprocess
import sys
import weakref

SERVER = """
import pickle, sys
from resemblance import *
from resemblance import belief, measures, relations
source, variables = pickle.load(sys.stdin.buffer)
code = compile(source, "call", "eval")
for wanted in iter(lambda: sys.stdin.buffer.read(1), b""):
    answer = eval(code, globals(), variables)
    pickle.dump(answer if wanted == b"y" else None, sys.stdout.buffer)
    sys.stdout.flush()
    del answer
"""


def released(source, **variables):
    """Peers that evaluate `source` with 0.1.0, if RESEMBLANCE_RELEASED names its folder.

    Only the first call brings the answer over, so the later ones are timed without that.
    """
    if not (folder := os.environ.get("RESEMBLANCE_RELEASED")):
        return {}
    server = subprocess.Popen(
        [sys.executable, "-c", SERVER],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": folder},
    )
    pickle.dump((source, variables), server.stdin)
    wanted = iter([b"y"])

    def call():
        server.stdin.write(next(wanted, b"n"))
        server.stdin.flush()
        return pickle.load(server.stdout)

    weakref.finalize(call, server.communicate)
    return {"0.1.0": call}
