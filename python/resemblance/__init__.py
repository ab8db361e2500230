"""Compare things and fuse evidence."""

import importlib
from types import ModuleType

from . import _cpu_guard  # noqa: F401

# isort: split
from . import _core
from ._machine import TooLargeError, apply_caps, info
from ._storage import load, save, upgrade
from .engine import Bits, Index, Neighbors, Pairs, nearest, paired, pairs, pairwise

__version__ = _core.version
__all__ = [
    "Bits",
    "Index",
    "Neighbors",
    "Pairs",
    "TooLargeError",
    "info",
    "load",
    "nearest",
    "paired",
    "pairs",
    "pairwise",
    "save",
    "upgrade",
]

# Loaded on first use, so that importing the package needs NumPy alone.
_AREAS = {
    *("belief", "cases", "dask", "datasets", "measures", "neuromatrix", "plot", "recommend"),
    *("reference", "relations", "sklearn"),
}

apply_caps()


def __getattr__(name: str) -> ModuleType:
    if name in _AREAS:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
