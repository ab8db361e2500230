"""Saving and loading. docs/saving.md describes the format.

    object <-> state <-> a JSON document and arrays <-> a file
        protocol    _document, _values, _tables    _archive

A class joins with `@stored("area.Name")`; see `stored`. Importing this package loads NumPy alone.
"""

from ._calls import load, save, upgrade
from ._protocol import Outdated, checked_array, refuse_old_pickle, require, restored, stored

__all__ = [
    "Outdated",
    "checked_array",
    "load",
    "refuse_old_pickle",
    "require",
    "restored",
    "save",
    "stored",
    "upgrade",
]
