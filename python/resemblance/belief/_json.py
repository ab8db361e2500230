"""Mass functions as JSON, in the format that docs/belief.md describes."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.belief import MassFunction
from .._inputs import Array, real_number
from ._reading import checked_values, on_sets
from ._writing import named_regions

if TYPE_CHECKING:
    from ._mass import Frame, Mass

_FORMAT, _VERSION = "resemblance.mass", 2


def as_json(mass: Mass) -> str:
    frame, focal = mass.frame, mass._focal
    exponents = focal.exponents()
    document = {
        "format": _FORMAT,
        "version": _VERSION,
        "labels": frame.labels,
        "overlaps": frame._groups(),
        "sets": named_regions(frame, focal),
        "masses": focal.masses().tolist(),
        "exponents": None if exponents is None else exponents.tolist(),
        "total": focal.total() if mass._lost else 1,
        "conflict": mass.conflict,
    }
    return json.dumps(document)


def read_json(
    text: str | bytes, make_frame: type[Frame]
) -> tuple[Frame, MassFunction, float | None, bool]:
    """The arguments of `Mass`."""
    document = _document(text)
    try:
        frame = make_frame(document["labels"], document.get("overlaps"))
        sets = _sets(frame, document["sets"])
        total = real_number(document.get("total", 1), "total", least=0, most=1)
        exponents = _exponents(document.get("exponents"), len(sets))
        masses = checked_values(document["masses"], len(sets), None, total, exponents)
        if not (focal := on_sets(frame, sets, masses, exponents)):
            raise ValueError("no set has any mass")
        if (conflict := document.get("conflict")) is not None:
            conflict = real_number(conflict, "conflict", least=0, most=1)
    except MemoryError:
        raise
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise ValueError(f"text is not a sound mass function: {error.args[0]}") from None
    return frame, focal, conflict, total < 1


def _document(text: str | bytes) -> dict[str, Any]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"text is not valid JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise ValueError(f'text lacks "format": "{_FORMAT}", which Mass.to_json writes')
    if (version := document.get("version")) not in range(1, _VERSION + 1):
        raise ValueError(f"text has version {version!r}, but this release reads 1 to {_VERSION}")
    for field in ("labels", "sets", "masses"):
        if not isinstance(document.get(field), list):
            raise ValueError(f'"{field}" in text is {document.get(field)!r}, but must be a list')
    return document


def _exponents(given: Any, count: int) -> Array | None:
    if given is None:
        return None
    if not isinstance(given, list) or list(map(type, given)) != [int] * count or max(given) > 0:
        raise ValueError('"exponents" must hold a whole number, 0 or less, for each set')
    return np.array(given, np.int64)


def _sets(frame: Frame, sets: list[Any]) -> list[int]:
    overlaps = {group: region for region, group in enumerate(frame._overlaps, len(frame))}
    found = []
    for i, names in enumerate(sets):
        if not isinstance(names, list):
            raise ValueError(f"sets[{i}] is {names!r}, but must be a list of regions")
        bits = 0
        for name in names:
            if not isinstance(name, list):
                bits |= 1 << frame._position(name)
            elif (group := tuple(sorted(map(frame._position, name)))) in overlaps:
                bits |= 1 << overlaps[group]
            else:
                raise ValueError(f"sets[{i}] holds {name!r}, which is no allowed overlap")
        found.append(bits)
    return found
