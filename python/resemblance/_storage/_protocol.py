"""How a class gives its state as plain data, for `save` and `pickle` alike."""

import dataclasses
import importlib
from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias, TypeVar

import numpy as np

from .._inputs import Array

State: TypeAlias = dict[str, Any]
Class = TypeVar("Class", bound=type)

NAMES: dict[type, str] = {}
_CLASSES: dict[str, Any] = {}
# A name begins with the package whose import defines it. A file can have no other imported.
_AREAS = (
    *("belief", "cases", "datasets", "engine", "measures", "neuromatrix", "recommend"),
    *("relations", "sklearn"),
)


class DamagedError(ValueError):
    """What was stored is not what this library writes."""


def stored(name: str) -> Callable[[Class], Class]:
    """Let `save` and `pickle` keep a class under `name`, "area.Name", which never changes.

    The class defines::

        def _to_state(self) -> dict[str, Any]
        @classmethod
        def _from_state(cls, *, one_key, another_key) -> Self

    A dataclass or a named tuple may leave out either: its state is then its fields.

    A state is data that any machine can read, without caches. It may hold the values that
    docs/saving.md lists, which include arrays, tables, sparse matrices and other stored objects.
    Its keys are part of the format, so give a key that is added later a default.

    `_from_state` gets arrays that may be read-only, mapped from a file, and damaged. It avoids
    copying large ones, and checks all that memory safety needs, with `checked_array` and `require`.
    """

    def register(cls: Any) -> Any:
        assert name.partition(".")[0] in _AREAS, name
        NAMES[cls], _CLASSES[name] = name, cls
        cls.__reduce__ = _reduce
        if not (_fields(cls) is not None or hasattr(cls, "__setstate__")):
            cls.__setstate__ = refuse_old_pickle
        return cls

    return register


def _fields(cls: type) -> list[str] | None:
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls) if field.init]
    return getattr(cls, "_fields", None)


def state_of(thing: Any, cls: Any) -> State:
    if hasattr(cls, "_to_state"):
        return cls._to_state(thing)
    return {name: getattr(thing, name) for name in _fields(cls) or ()}


def restored(name: str, state: State) -> Any:
    """The object of that name and state. Pickles name this as `resemblance._storage.restored`."""
    if name not in _CLASSES and (area := name.partition(".")[0]) in _AREAS:
        importlib.import_module(f"resemblance.{area}")
    if (cls := _CLASSES.get(name)) is None:
        raise DamagedError(f"this version of resemblance has no {name!r}; try a newer one")
    try:
        return getattr(cls, "_from_state", cls)(**state)
    except MemoryError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise DamagedError(f"the stored {cls.__name__} is damaged: {error}") from error


restored.__module__ = __package__


def _attributes(thing: Any) -> State:
    found: Any = object.__getstate__(thing)
    return (found[0] or {}) | found[1] if isinstance(found, tuple) else found or {}


def _reduce(thing: Any) -> tuple[Any, ...]:
    cls = next(cls for cls in type(thing).__mro__ if cls in NAMES)
    parts = NAMES[cls], state_of(thing, cls)
    if cls is type(thing):
        return restored, parts
    known = _attributes(restored(*parts))
    added = {key: value for key, value in _attributes(thing).items() if key not in known}
    return restored_subclass, (type(thing), *parts, added)


def restored_subclass(cls: type, name: str, state: State, added: State) -> Any:
    """An instance of a user's subclass, with the attributes that it `added`."""
    thing: Any = object.__new__(cls)
    for key, value in (_attributes(restored(name, state)) | added).items():
        object.__setattr__(thing, key, value)
    return thing


def refuse_old_pickle(*ignored: Any) -> NoReturn:
    """Serves as `__setstate__`, which only the pickles of version 0.1.0 call."""
    import pickle

    raise pickle.UnpicklingError(
        "this pickle is from resemblance 0.1.0; open its file with rs.upgrade(path), and keep the "
        "result with rs.save"
    )


def require(condition: Any, fault: str) -> None:
    """Refuse a state unless `condition` holds."""
    if not condition:
        raise ValueError(fault)


def checked_array(
    value: Any, name: str, dtype: Any, shape: tuple[int | None, ...], *, below: int | None = None
) -> Array:
    """A stored array, in C order, if it has that type, or one of a list, and that shape.

    None in `shape` is any length. With `below`, it holds positions from 0 to just under that.
    """
    types = dtype if isinstance(dtype, list) else [dtype]
    require(isinstance(value, np.ndarray) and value.dtype in types, f"{name} has the wrong type")
    require(
        value.ndim == len(shape)
        and all(wanted in (None, size) for wanted, size in zip(shape, value.shape, strict=True)),
        f"{name} has the wrong shape",
    )
    if below is not None and value.size:
        require(value.min() >= 0 and value.max() < below, f"{name} is out of range")
    return np.require(value, requirements=("C", "A", "E"))
