"""How a class gives its state as plain data, for `save` and `pickle` alike."""

import dataclasses
import importlib
from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias, TypeVar

import numpy as np

from .._caching import cached_property
from .._core import Csr
from .._inputs import Array, checked_sparse, is_sparse

State: TypeAlias = dict[str, Any]
Class = TypeVar("Class", bound=type)

NAMES: dict[type, str] = {}
_CLASSES: dict[str, Any] = {}
# A name begins with the package whose import defines it. A file can have no other imported.
_AREAS = (
    *("belief", "cases", "datasets", "engine", "measures", "neuromatrix", "recommend"),
    *("relations", "sklearn"),
)


def stored(name: str) -> Callable[[Class], Class]:
    """Let `save` and `pickle` keep a class under `name`, "area.Name", which never changes.

    The class defines::

        def _to_state(self) -> dict[str, Any]
        @classmethod
        def _from_state(cls, *, one_key, another_key) -> Self

    Without `_from_state`, the state is passed to the constructor. A class may leave out both: the
    state of a dataclass or a named tuple is then its fields, and that of any other class is its
    attributes, without cached properties.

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
        if dataclasses.is_dataclass(cls) or not hasattr(cls, "__setstate__"):
            cls.__setstate__ = _open_old_pickle
        return cls

    return register


def _fields(cls: type) -> list[str]:
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls) if field.init]
    return getattr(cls, "_fields", [])


def _is_by_attributes(cls: type) -> bool:
    is_record = dataclasses.is_dataclass(cls) or hasattr(cls, "_fields")
    return not (is_record or hasattr(cls, "_to_state"))


def state_of(thing: Any, cls: Any) -> State:
    if hasattr(cls, "_to_state"):
        return cls._to_state(thing)
    if not _is_by_attributes(cls):
        return {name: getattr(thing, name) for name in _fields(cls)}
    return {
        name: value
        for name, value in dict(vars(thing)).items()
        if not isinstance(getattr(cls, name, None), cached_property)
    }


def from_state(name: str, state: State) -> Any:
    if name not in _CLASSES and (area := name.partition(".")[0]) in _AREAS:
        importlib.import_module(f"resemblance.{area}")
    if (cls := _CLASSES.get(name)) is None:
        raise ValueError(f"this version of resemblance has no {name!r}; try a newer one")
    if _is_by_attributes(cls):
        thing = object.__new__(cls)
        vars(thing).update(state)
        return thing
    try:
        return getattr(cls, "_from_state", cls)(**state)
    except MemoryError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise ValueError(f"the stored {cls.__name__} is damaged: {error}") from error


def restored(name: str, state: State) -> Any:
    """`from_state` for pickles, which name it. SciPy unpickles its matrices without a check."""
    for key, value in state.items():
        for part in value if type(value) is list and value and is_sparse(value[0]) else [value]:
            if is_sparse(part):
                checked_sparse(part, key)
    return from_state(name, state)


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


def _open_old_pickle(thing: Any, state: Any) -> None:
    """Only the pickles of version 0.1.0 call `__setstate__`. Records of the same fields open."""
    if not (isinstance(state, dict) and list(state) == _fields(type(thing))):
        refuse_old_pickle()
    vars(thing).update(state)


def refuse_old_pickle() -> NoReturn:
    import pickle

    raise pickle.UnpicklingError(
        "this pickle is from resemblance 0.1.0; open its file with rs.upgrade(path), and keep the "
        "result with rs.save"
    )


class Outdated:
    """Takes the name of a class that is gone, so that old pickles fail with a remedy."""

    def __new__(cls) -> "Outdated":
        refuse_old_pickle()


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


Csr._fields = "starts", "indices", "values", "columns"  # type: ignore[attr-defined]
stored("engine.Csr")(Csr)
