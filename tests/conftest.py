import os
import signal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from resemblance import _core

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# A job started in the background ignores Ctrl-C, and so would its children; some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=[isa.name for isa in _core.Isa if isa <= _core.active_isa()])
def isa(request):
    """Runs the test once on each instruction set that this CPU has."""
    before = _core.active_isa()
    _core.cap_isa(_core.Isa[request.param])
    yield request.param
    _core.cap_isa(before)


@pytest.fixture
def rng():
    return np.random.default_rng(20270102)


def _folder(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets, which may not be shipped with the project."""
    return _folder("RESEMBLANCE_DATA")


@pytest.fixture(scope="session")
def movielens():
    """A folder with MovieLens 100K's u.data and u.item; tools/movielens_100k.py makes one."""
    return _folder("RESEMBLANCE_MOVIELENS")
