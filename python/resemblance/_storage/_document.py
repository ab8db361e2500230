"""Any value that can be saved, as a JSON document and a list of arrays."""

import math
from typing import Any

import numpy as np

from .._inputs import Array
from . import _tables, _values
from ._protocol import NAMES, State, from_state, state_of

_KINDS = {kind.name: kind for kind in (*_values.KINDS, *_tables.KINDS)}
_KIND_OF_CLASS = {cls: kind for kind in _KINDS.values() for cls in kind.classes.split()}
_IN_JSON = {type(None), bool, str}
# Other readers of JSON would round larger integers.
_EXACT = 2**53


def _is_json(values: list[Any]) -> bool:
    """A quick way through long lists of labels."""
    types = set(map(type, values))
    return types <= _IN_JSON or (types == {int} and -_EXACT <= min(values) <= max(values) <= _EXACT)


def _named_state(value: Any) -> tuple[str, State]:
    cls = type(value)
    if cls in NAMES:
        return NAMES[cls], state_of(value, cls)
    for base in cls.__mro__:
        # By name, so that no library need be imported.
        if kind := _KIND_OF_CLASS.get(f"{base.__module__.partition('.')[0]}.{base.__name__}"):
            return kind.name, kind.to_state(value)
    raise _values.unsavable(f"a {cls.__module__}.{cls.__qualname__}")


class _Writer:
    def __init__(self) -> None:
        self.objects: list[Any] = []
        self.arrays: list[Array] = []
        # Each value is held, so that no other takes its id.
        self._written: dict[int, tuple[Any, Any]] = {}

    def encoded(self, value: Any) -> Any:
        cls = type(value)
        if cls in _IN_JSON or (cls is float and math.isfinite(value)):
            return value
        if cls is int and abs(value) <= _EXACT:
            return value
        if cls is list:
            return value if _is_json(value) else list(map(self.encoded, value))
        if cls is tuple:
            return {"tuple": self.encoded(list(value))}
        if id(value) not in self._written:
            self._written[id(value)] = value, self._reference(value)
        return self._written[id(value)][1]

    def _reference(self, value: Any) -> dict[str, int]:
        if type(value) in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            if value.dtype.char in "gGV":
                raise _values.unsavable(f"an array of {value.dtype}")
            self.arrays.append(value)
            return {"array": len(self.arrays) - 1}
        name, state = _named_state(value)
        state = {key: self.encoded(part) for key, part in state.items()}
        self.objects.append({"type": name, "state": state})
        return {"object": len(self.objects) - 1}


def as_document(value: Any) -> tuple[dict[str, Any], list[Array]]:
    writer = _Writer()
    root = writer.encoded(value)
    return {"root": root, "objects": writer.objects}, writer.arrays


def from_document(document: dict[str, Any], arrays: list[Array]) -> Any:
    objects: list[Any] = []

    def decoded(value: Any) -> Any:
        if type(value) is list:
            is_flat = set(map(type, value)).isdisjoint((list, dict))
            return value if is_flat else list(map(decoded, value))
        if type(value) is not dict:
            return value
        ((form, part),) = value.items()
        if form == "tuple":
            return tuple(decoded(part))
        return {"array": arrays, "object": objects}[form][part]

    for entry in document["objects"]:
        name, state = entry["type"], {key: decoded(part) for key, part in entry["state"].items()}
        objects.append(
            _KINDS[name].from_state(**state) if name in _KINDS else from_state(name, state)
        )
    return decoded(document["root"])
