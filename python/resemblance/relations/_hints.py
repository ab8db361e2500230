"""Return types for type checkers: arrays and lists give arrays; others may bring labels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeVar, overload

from .._inputs import Array

if TYPE_CHECKING:
    import pandas as pd
    from scipy import sparse

_Options = ParamSpec("_Options")
_Labelled_co = TypeVar("_Labelled_co", covariant=True)


class _KeepsLabels(Protocol[_Options, _Labelled_co]):
    @overload
    def __call__(
        self, S: Array | Sequence[Any], *args: _Options.args, **options: _Options.kwargs
    ) -> Array: ...
    @overload
    def __call__(
        self, S: object, *args: _Options.args, **options: _Options.kwargs
    ) -> Array | _Labelled_co: ...


class SparseLike(Protocol):
    def tocsr(self) -> Any: ...


class _KeepsSparse(Protocol[_Options]):
    @overload
    def __call__(
        self, S: Array | Sequence[Any], *args: _Options.args, **options: _Options.kwargs
    ) -> Array: ...
    @overload
    def __call__(
        self, S: SparseLike, *args: _Options.args, **options: _Options.kwargs
    ) -> sparse.csr_array: ...
    @overload
    def __call__(
        self, S: object, *args: _Options.args, **options: _Options.kwargs
    ) -> Array | pd.DataFrame: ...


def keeps_sparse(call: Callable[Concatenate[Any, _Options], Any]) -> _KeepsSparse[_Options]:
    return call  # type: ignore[return-value]


def gives_matrix(
    call: Callable[Concatenate[Any, _Options], Any],
) -> _KeepsLabels[_Options, pd.DataFrame]:
    return call  # type: ignore[return-value]


def gives_column(
    call: Callable[Concatenate[Any, _Options], Any],
) -> _KeepsLabels[_Options, pd.Series]:
    return call  # type: ignore[return-value]
