"""Reading the pickles of version 0.1.0.

Their objects are first read as stand-ins, which only hold the old attributes. The whole is then
pickled again, with each stand-in as the object rebuilt from it, which reaches every container.
"""

import bz2
import contextlib
import dataclasses
import gzip
import importlib
import inspect
import io
import lzma
import pickle
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import resemblance as rs

from ._protocol import restored

# Today's classes open these.
_SAME_MODULES = {
    *("_storage", "_storage._protocol", "belief._frame", "engine.formula", "engine.steps"),
    *("measures._asm", "measures._measure", "measures._negations", "relations._clustering"),
}
_SAME_CLASSES = {"Verdict"}
# By the first bytes of what joblib and pandas write; no pickle starts with these.
_COMPRESSIONS = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma, b"x": zlib}


class _StandIn:
    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, list):
            self.arguments = tuple(state)
        else:
            vars(self).update(state[1] if isinstance(state, tuple) else state)

    def rebuilt(self) -> Any:
        if "_rebuilt" not in vars(self):
            if (name := type(self).__name__) not in _REBUILD:
                raise ValueError(f"cannot upgrade a {name}; save its results with version 0.1.0")
            self._rebuilt = _REBUILD[name](self)
        return self._rebuilt

    def __reduce__(self) -> Any:
        return self.rebuilt().__reduce__()


class _StandingIn:
    """Makes any unpickler give stand-ins."""

    def find_class(self, module: str, name: str) -> Any:
        package, _, inner = module.partition(".")
        if package != "resemblance" or inner in _SAME_MODULES or name in _SAME_CLASSES:
            return super().find_class(module, name)  # type: ignore[misc]
        return type(name, (_StandIn,), {})


def _reader(contents: bytes) -> Any:
    for start, compression in _COMPRESSIONS.items():
        if contents.startswith(start):
            contents = compression.decompress(contents)
    unpickler: Any = pickle.Unpickler
    arguments: list[Any] = [io.BytesIO(contents)]
    # joblib writes arrays between the pickle's instructions, so only its own unpickler reads them.
    if b"joblib.numpy_pickle" in contents:
        unpickler = importlib.import_module("joblib.numpy_pickle").NumpyUnpickler
        asks_order = "ensure_native_byte_order" in inspect.signature(unpickler).parameters
        arguments = ["", *arguments, *[True] * asks_order]
    return type("Reader", (_StandingIn, unpickler), {})(*arguments)


def upgraded(contents: bytes, name: str) -> Any:
    try:
        old = _reader(contents).load()
    except (MemoryError, ImportError):
        raise
    except Exception as error:  # Each library has its own errors for bad bytes.
        raise ValueError(f"{name} could not be read as a pickle: {error!r}") from error
    return pickle.loads(pickle.dumps(old, pickle.HIGHEST_PROTOCOL))


def _attributes(old: Any, names: str) -> dict[str, Any]:
    return {name: getattr(old, name) for name in names.split()}


def _as_it_was(name: str, attributes: str) -> Callable[[Any], Any]:
    return lambda old: restored(name, _attributes(old, attributes))


def _by_position(name: str, fields: str) -> Callable[[Any], Any]:
    return lambda old: restored(name, dict(zip(fields.split(), old.arguments, strict=True)))


def _bits(packed: Any, n_features: int, labelled: Any) -> Any:
    state = {"packed": packed, "n_features": n_features} | _attributes(labelled, "index columns")
    return restored("engine.Bits", state)


def _rows(index: Any) -> Any:
    """An index's rows as they were given."""
    rows = index._search.y
    if rows.layout == "bits":
        return _bits(rows.data, rows.width, rows)
    if rows.columns is None:
        return rows.data
    if rows.layout == "dense":
        return pd.DataFrame(rows.data, rows.index, rows.columns)
    table = pd.DataFrame.sparse.from_spmatrix(rows.data, rows.index, rows.columns)
    return table.fillna(0)


def _shape(old: Any) -> tuple[int, int] | None:
    """That of the full matrix, which only labels still tell."""
    labels = old.row_labels, old.column_labels
    return None if any(axis is None for axis in labels) else (len(labels[0]), len(labels[1]))


def _estimator(old: Any) -> Any:
    new = getattr(rs.sklearn, type(old).__name__)()
    new.set_params(**{name: getattr(old, name) for name in new.get_params() if name in vars(old)})
    if hasattr(old, "index_"):
        targets = old.classes_[old._codes] if hasattr(old, "classes_") else getattr(old, "_y", None)
        new.fit(_rows(old.index_), targets)
    for name in vars(old).keys() & {"feature_names_in_", "_metadata_request"}:
        setattr(new, name, getattr(old, name))
    return new


def _report(old: Any) -> Any:
    rows = old._X.rebuilt() if isinstance(old._X, _StandIn) else old._X
    return rs.measures.check(old._measure, rows, negation=old._negation, threads=old._threads)


def _mass(old: Any) -> Any:
    if hasattr(old, "_focal"):
        sets, masses = old._focal
    else:
        sets = np.flatnonzero(old._row)
        masses = old._row[sets]
    state = {"sets": sets, "masses": masses, "exponents": None, "lost": bool(old._lost)}
    return restored("belief.Mass", state | _attributes(old, "frame conflict"))


def _fusion(old: Any) -> Any:
    return rs.belief.Fusion(**vars(old), hypotheses=getattr(old.masses, "index", None))


def _coarsening(old: Any) -> Any:
    return rs.belief.Coarsening(old.rule, old.masses, old.disagreement, old.order, *old._weights)


def _decomposition(old: Any) -> Any:
    # The share of the table that is explained needs the table, which was not kept.
    names = "vectors reconstruction loss losses importance members levels proven_least"
    unknown = np.full(len(old.losses), np.nan)
    return rs.neuromatrix.Decomposition(**_attributes(old, names), explained=unknown)


def _retrieval(old: Any) -> Any:
    cases, names, _, scores, local = old.arguments
    local = local.reshape(len(names), len(cases)).T
    state = {"cases": cases, "names": names, "scores": scores, "local": local}
    return restored("cases.Retrieval", state)


def _ratings(old: Any) -> Any:
    entries, names = (
        old._by_user.tocoo(),
        dict(zip(("user", "item", "rating"), old._names, strict=True)),
    )
    columns = old.users[entries.row], old.items[entries.col], entries.data
    table = pd.DataFrame({n: c for n, c in zip(old._names, columns, strict=True) if n is not None})
    new, scale = rs.recommend.Ratings(table, **names), old._scale
    if not np.array_equal(new.levels, scale.levels):
        # The levels were given, or means of repeated ratings lie between them.
        with contextlib.suppress(ValueError):
            return rs.recommend.Ratings(table, **names, levels=scale.levels)
        new._scale = dataclasses.replace(new._scale, **_attributes(scale, "levels continuous"))
    return new


def _refitted(old: Any, new: Any, **options: Any) -> Any:
    return new.fit(old._state.ratings.rebuilt(), **options) if hasattr(old, "_state") else new


def _item_neighbors(old: Any) -> Any:
    options = _attributes(old, "measure k user_neighbors")
    if old.measure == rs.measures.vector_asm(common=0.5, x_only=0.475, y_only=0.025):
        options["measure"] = None
    return _refitted(old, rs.recommend.ItemNeighbors(**options))


def _evidential(old: Any) -> Any:
    return _refitted(old, rs.recommend.Evidential(rule=old.rule, k=old.k))


def _dsmt(old: Any) -> Any:
    new = rs.recommend.DSmT(**_attributes(old, "rule k soft trust dispersion gamma top"))
    if not hasattr(old, "_state"):
        return new
    items, concepts = old._state.ratings.items, old._state.fill_in.concepts
    groups = [dict(zip(items, concept.tolil().rows, strict=True)) for concept in concepts]
    return _refitted(old, new, groups=groups or None)


_REBUILD: dict[str, Callable[[Any], Any]] = {
    "Bits": lambda old: _bits(old.packed, old.n_features, old),
    "Index": lambda old: rs.Index(_rows(old), measure=old.measure, dtype=old._dtype),
    "Neighbors": lambda old: rs.Neighbors(**vars(old), shape=_shape(old)),
    "Pairs": lambda old: rs.Pairs(**vars(old), shape=_shape(old)),
    "Report": _report,
    "NeighborsClassifier": _estimator,
    "NeighborsRegressor": _estimator,
    "NeighborsTransformer": _estimator,
    "Mass": _mass,
    "Probabilities": _as_it_was("belief.Probabilities", "frame of_regions"),
    "Decision": _as_it_was("belief.Decision", "best scores"),
    "Fusion": _fusion,
    "Coarsening": _coarsening,
    "CoarseningNode": _by_position("belief.CoarseningNode", "hypotheses weight mass children"),
    "Decomposition": _decomposition,
    "CaseBase": lambda old: restored("cases.CaseBase", _attributes(old._catalogue, "table orders")),
    "Criterion": _by_position("cases.Criterion", "name values hard scale order scores"),
    "Retrieval": _retrieval,
    "Ratings": _ratings,
    "ItemNeighbors": _item_neighbors,
    "Evidential": _evidential,
    "DSmT": _dsmt,
    "Prediction": lambda old: restored("recommend.Prediction", vars(old)),
    "MovieLens": lambda old: restored("datasets.MovieLens", vars(old)),
}
