"""The states of Python's and NumPy's own values."""

import datetime
import decimal
import fractions
import importlib
import pathlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._inputs import Array
from ._protocol import State


class Kind(NamedTuple):
    """How another library's classes, and their subclasses, are saved under `name`."""

    name: str
    # Each as "package.Class", with spaces between.
    classes: str
    to_state: Callable[[Any], State]
    from_state: Callable[..., Any]


def unsavable(what: str) -> TypeError:
    return TypeError(
        f"cannot save {what}; make tables pandas's, arrays plain ones, and labels and cells text, "
        "numbers, dates or tuples of those, or use pickle, which can name any class"
    )


def _late(module: str, name: str) -> Callable[..., Any]:
    """A constructor whose module is slow to import, which few files need."""
    return lambda *args, **named: getattr(importlib.import_module(module), name)(*args, **named)


def _as_text(name: str, classes: str, read: Any, write: Any = str) -> Kind:
    return Kind(name, classes, lambda value: {"text": write(value)}, lambda text: read(text))


def _as_items(cls: type) -> Kind:
    name = cls.__name__
    return Kind(name, f"builtins.{name}", lambda v: {"items": list(v)}, lambda items: cls(items))


def _by_attributes(name: str, classes: str, keys: str, make: Any) -> Kind:
    return Kind(name, classes, lambda v: {key: getattr(v, key) for key in keys.split()}, make)


def _zone_state(zone: Any) -> State:
    """zoneinfo, pytz and dateutil each keep a zone's name in their own way."""
    if (offset := zone.utcoffset(None)) is not None and not getattr(zone, "key", None):
        return {"offset": offset}
    path = getattr(zone, "_filename", "").rpartition("zoneinfo/")[2]
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None) or path:
        return {"name": name}
    raise unsavable(f"the time zone {zone!r}, which has no name")


def _zone(name: str | None = None, offset: Any = None) -> datetime.tzinfo:
    return datetime.timezone(offset) if name is None else _late("zoneinfo", "ZoneInfo")(name)


def _datetime_state(time: datetime.datetime) -> State:
    return {"text": time.isoformat(), "zone": time.tzinfo}


def _datetime(text: str, zone: Any) -> datetime.datetime:
    time = datetime.datetime.fromisoformat(text)
    return time if zone is None else time.astimezone(zone)


def _cells_state(array: Array) -> State:
    if array.dtype != object:
        raise unsavable(f"a {type(array).__name__} of {array.dtype}")
    return {"shape": array.shape, "cells": array.ravel().tolist()}


def _cells(shape: tuple[int, ...], cells: list[Any]) -> Array:
    return np.fromiter(cells, object, len(cells)).reshape(shape)


def _scalar_state(value: np.generic) -> State:
    if value.dtype.char in "gGV":
        raise unsavable(f"a {value.dtype}")
    return {"dtype": value.dtype.str, "bytes": np.asarray(value).tobytes().hex()}


def _scalar(dtype: str, bytes: str) -> Any:
    return np.frombuffer(bytearray.fromhex(bytes), dtype)[0]


KINDS = (
    _as_text("int", "builtins.int", lambda text: int(text, 16), hex),
    _as_text("float", "builtins.float", float, float.__repr__),
    _as_text("str", "builtins.str numpy.str_", str, str.__str__),
    _as_text("complex", "builtins.complex", complex),
    _as_text("bytes", "builtins.bytes", bytes.fromhex, bytes.hex),
    _as_text("decimal", "decimal.Decimal", decimal.Decimal),
    _as_text("fraction", "fractions.Fraction", fractions.Fraction),
    _as_text("uuid", "uuid.UUID", _late("uuid", "UUID")),
    _as_text("path", "pathlib.PurePath", pathlib.Path),
    _as_text("date", "datetime.date", datetime.date.fromisoformat),
    _as_text("time", "datetime.time", datetime.time.fromisoformat),
    _as_text("dtype", "numpy.dtype", np.dtype),
    *map(_as_items, (tuple, list, set, frozenset)),
    Kind(
        "dict",
        "builtins.dict",
        lambda value: {"keys": list(value), "values": list(value.values())},
        lambda keys, values: dict(zip(keys, values, strict=True)),
    ),
    _by_attributes(
        "range",
        "builtins.range",
        "start stop step",
        lambda start, stop, step: range(start, stop, step),
    ),
    _by_attributes(
        "duration", "datetime.timedelta", "days seconds microseconds", datetime.timedelta
    ),
    Kind("datetime", "datetime.datetime", _datetime_state, _datetime),
    Kind("zone", "datetime.tzinfo", _zone_state, _zone),
    Kind("scalar", "numpy.generic", _scalar_state, _scalar),
    Kind("cells", "numpy.ndarray", _cells_state, _cells),
    _by_attributes("masked", "numpy.MaskedArray", "data mask", _late("numpy.ma", "MaskedArray")),
)
