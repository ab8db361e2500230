"""Exceptions that carry the argument and the position that they are about."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def plain(value: Any) -> Any:
    """A NumPy scalar as the Python value that prints well in a message."""
    if isinstance(value, np.floating):
        return float(str(value))
    return value.item() if isinstance(value, np.generic) else value


# As a label of a Place, this stands for a whole axis.
ALL = slice(None)


@dataclass(frozen=True, slots=True)
class Place:
    """An argument, or a row or cell of it. It prints as `X[2, 'price']`."""

    argument: str
    position: tuple[int, ...] = ()
    # What is printed for each axis, where that is not the position.
    labels: tuple[Any, ...] = ()

    def __str__(self) -> str:
        keys = (
            i if label is None else label for i, label in zip_longest(self.position, self.labels)
        )
        shown = ", ".join(":" if isinstance(key, slice) else repr(plain(key)) for key in keys)
        return f"{self.argument}[{shown}]" if shown else self.argument

    def within(self, origin: "Place") -> "Place":
        """The same place in the larger argument where this one starts at `origin`."""
        starts = (*origin.position, *[0] * len(self.position))
        position = tuple(i + int(start) for i, start in zip(self.position, starts, strict=False))
        return Place(origin.argument, position, self.labels)


def place(name: str, position: Sequence[Any], axes: Sequence[Any] | None = None) -> Place:
    """The place at `position` of an argument whose `axes` each have labels, or are None."""
    labels = (
        None if axis is None else axis[i] for i, axis in zip(position, axes or (), strict=False)
    )
    return Place(name, tuple(map(int, position)), tuple(labels))


class InputError(Exception):
    """Bad input. The message is made of `parts`, each of which is text or a `Place`."""

    def __init__(self, *parts: str | Place) -> None:
        super().__init__("".join(map(str, parts)))
        self.parts = parts


class InputValueError(InputError, ValueError):
    pass


class InputTypeError(InputError, TypeError):
    pass


@contextmanager
def relocated(**origins: Place) -> Iterator[None]:
    """Put an inner call's complaints in terms of the caller's arguments.

    Under `relocated(Y=Place("X", (100,)))`, an error about `Y[2, 5]` is about `X[102, 5]`.
    """
    try:
        yield
    except InputError as error:
        error.parts = tuple(
            part.within(origins[part.argument])
            if isinstance(part, Place) and part.argument in origins
            else part
            for part in error.parts
        )
        error.args = ("".join(map(str, error.parts)),)
        raise


def refuse_cells(
    bad: Array, values: Array, name: str, why: str, axes: Sequence[Any] | None = None
) -> None:
    """Raise a ValueError that names the first cell marked `bad`, if there is one."""
    if bad.any():
        position = np.unravel_index(int(np.argmax(bad)), bad.shape)
        value = plain(values[position])
        raise InputValueError(place(name, position, axes), f" is {value!r}, but {why}")
