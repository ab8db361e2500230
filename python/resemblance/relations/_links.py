"""Sparse matrices and `Pairs`, in which an absent entry is no link and a stored 0 is one."""

from typing import Any, NamedTuple

import numpy as np

from .._inputs import (
    Array,
    InputValueError,
    Sparse,
    checked_sparse,
    is_sparse,
    match_labels,
    one_of,
    per_entry,
    place,
    plain,
    real_number,
    rounding_noise,
)
from ..engine import Pairs

KINDS = ("similarity", "distance")
_DISTANCE_KINDS = ("distance", "dissimilarity")
_MOST_OBJECTS = 2**31 - 1


class Graph(NamedTuple):
    """A square CSR matrix without negative values, and the labels of its objects or None."""

    matrix: Sparse
    labels: Any
    distances: bool


class Edges(NamedTuple):
    """Undirected links among `objects` objects: edge e joins `first[e]` and `second[e]`.

    `kind` is a measure's kind. Any list that includes a best spanning forest has the same clusters.
    """

    first: Array
    second: Array
    weights: Array
    objects: int
    labels: Any
    kind: str

    @property
    def distances(self) -> bool:
        return self.kind in _DISTANCE_KINDS

    def both_ways(self) -> Sparse:
        from scipy import sparse

        apart = self.first != self.second
        ends = np.append(self.second[apart], self.first), np.append(self.first[apart], self.second)
        weights = np.append(self.weights[apart], self.weights)
        return sparse.csr_array((weights, ends), (self.objects, self.objects))


def is_links(data: object) -> bool:
    return type(data) is not np.ndarray and (is_sparse(data) or isinstance(data, Pairs))


def check_directed(directed: object) -> None:
    if directed is not None and not isinstance(directed, bool | np.bool_):
        raise TypeError(f"directed must be True, False or None, not {directed!r}")


def refuse_entries(bad: Array, matrix: Sparse, name: str, why: str) -> None:
    """Raise a ValueError that names the first entry marked `bad`, if there is one."""
    if bad.any():
        entry = int(bad.argmax())
        at = matrix.indptr.searchsorted(entry, side="right") - 1, matrix.indices[entry]
        raise InputValueError(place(name, at), f" is {plain(matrix.data[entry])!r}, but {why}")


def _refuse_pairs(data: Any, name: str) -> None:
    if isinstance(data, Pairs):
        raise TypeError(
            f"{name} is a Pairs, which may leave out each row's score with itself; pass "
            f"{name}.to_sparse(), and set its diagonal if that should count"
        )


def read_sparse(data: Any, name: str) -> Sparse:
    """CSR rows with repeats summed, as SciPy reads them, and zeros kept; copied only if need be."""
    from scipy import sparse

    _refuse_pairs(data, name)
    if data.ndim != 2 or max(data.shape) > _MOST_OBJECTS:
        raise ValueError(
            f"{name} has shape {data.shape}, but must be a matrix with sides under 2**31"
        )
    given = checked_sparse(data, name)
    matrix = sparse.csr_array(given)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    if matrix.dtype.kind in "iu" and matrix.nnz < given.nnz:
        # A sum that wraps around loses the type's whole range from the total.
        lost = given.data.sum(dtype=float) - matrix.data.sum(dtype=float)
        if abs(lost) > np.iinfo(matrix.dtype).max:
            raise ValueError(
                f"{name} repeats entries whose sum does not fit in {matrix.dtype}; build it from "
                "floats, or give each link once"
            )
    if not matrix.data.min(initial=0) >= 0:
        why = (
            "the links of a sparse relation are numbers from 0 up; remove the entry (from Pairs, "
            f"by a higher threshold), or pass {name}.toarray() if absent entries are zeros"
        )
        refuse_entries(~(matrix.data >= 0), matrix, name, why)
    return matrix


def _kind_of(S: Any, kind: str | None) -> str:
    """`Pairs` know their kind, and sparse matrices hold similarities unless told otherwise."""
    if kind is not None:
        one_of(kind, "kind", KINDS)
    elif isinstance(S, Pairs) and not S.kind:
        raise ValueError(
            "S does not tell its measure's kind, like all Pairs from 0.1.0; pass "
            "kind='similarity' or kind='distance'"
        )
    if not (isinstance(S, Pairs) and S.kind):
        return kind or "similarity"
    if kind is not None and (kind == "distance") != (S.kind in _DISTANCE_KINDS):
        raise ValueError(
            f"S holds the scores of a {S.kind}, but is read here as kind={kind!r}; leave out any "
            f"kind=, or find the pairs with a {kind}"
        )
    return str(S.kind)


def refuse_level_past_threshold(S: Any, level: Any) -> None:
    """`Pairs` lack the links past their threshold, so clusters there would come out split."""
    if not isinstance(S, Pairs) or S.threshold is None:
        return
    level = real_number(plain(level), "level")
    past = level - S.threshold if S.kind in _DISTANCE_KINDS else S.threshold - level
    if past > rounding_noise(S.scores.dtype) * abs(level):
        raise ValueError(
            f"level is {level:g}, but S holds only the pairs within threshold={S.threshold:g}; "
            f"find them with threshold={level:g}, or cluster the rows with measure="
        )


def _read_square(S: Any) -> tuple[Sparse, Any]:
    matrix = read_sparse(S.to_sparse() if isinstance(S, Pairs) else S, "S")
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"S has shape {matrix.shape}, but must be square, with the same objects on both axes"
        )
    if not isinstance(S, Pairs) or S.row_labels is None or S.column_labels is None:
        return matrix, None
    order = match_labels(S.row_labels, S.column_labels, "the rows of S", "the columns of S")
    return matrix if order is None else matrix[:, order].sorted_indices(), S.row_labels


def read_graph(S: Any, kind: str | None, directed: bool | None, asker: str | None = None) -> Graph:
    """`S` as it stands, or else as `read_edges` has it: for directed=False, or for an `asker`."""
    check_directed(directed)
    if asker or not (directed is None or directed):
        edges = read_edges(S, kind, directed, asker or "directed=False")
        return Graph(read_sparse(edges.both_ways(), "S"), edges.labels, edges.distances)
    return Graph(*_read_square(S), _kind_of(S, kind) in _DISTANCE_KINDS)


def read_similarities(S: Any, directed: bool | None) -> Sparse:
    """The matrix of `read_graph`, for calls in which the diagonal counts, so not for `Pairs`."""
    _refuse_pairs(S, "S")
    return read_graph(S, None, directed).matrix


def read_edges(S: Any, kind: str | None, directed: bool | None, asker: str) -> Edges:
    """The links of a symmetric `S`, each once. One triangle stands for both unless `directed`."""
    check_directed(directed)
    kind = _kind_of(S, kind)
    if isinstance(S, Pairs) and S.symmetric and S.shape:
        return Edges(S.rows, S.columns, S.scores, S.shape[0], S.row_labels, kind)
    matrix, labels = _read_square(S)
    rows = per_entry(matrix, np.arange(matrix.shape[0], dtype=np.int32))
    edges = Edges(rows, matrix.indices, matrix.data, matrix.shape[0], labels, kind)
    is_upper = rows <= matrix.indices
    is_triangle = is_upper.all() or (rows >= matrix.indices).all()
    mirrors = directed is not None and not directed
    if is_triangle and (mirrors or (directed is None and not isinstance(S, Pairs))):
        return edges
    transposed = matrix.T.tocsr()
    parts = "indptr", "indices", "data"
    if all(np.array_equal(getattr(matrix, part), getattr(transposed, part)) for part in parts):
        kept = is_upper
    else:
        kept = _one_of_each_pair(edges, matrix, mirrors, asker)
    return edges._replace(first=rows[kept], second=matrix.indices[kept], weights=matrix.data[kept])


def _one_of_each_pair(edges: Edges, matrix: Sparse, mirrors: bool, asker: str) -> Array:
    """A mask of the entries to keep. Of two that only rounding parts, that is the closer."""
    first, second, weights = edges[:3]
    pairs = np.minimum(first, second).astype(np.int64) * edges.objects + np.maximum(first, second)
    order = pairs.argsort(kind="stable")
    twice = np.flatnonzero(np.diff(pairs[order]) == 0)
    upper, lower = order[twice], order[twice + 1]
    a, b = weights[upper], weights[lower]
    uneven = np.zeros(len(weights), bool)
    uneven[upper] = a != b
    if weights.dtype.kind == "f":
        uneven[upper] = np.minimum(a, b) < np.maximum(a, b) * (1 - 4 * rounding_noise(a.dtype))
    needs = f"{asker} needs a symmetric relation"
    why = (
        f"its mirror entry differs, and {needs}; choose one, such as S.maximum(S.T), after "
        "to_sparse() for Pairs"
    )
    refuse_entries(uneven, matrix, "S", why)
    if not mirrors:
        alone = first != second
        alone[upper] = alone[lower] = False
        why = f"its mirror entry is absent, and {needs}; pass directed=False if links go both ways"
        refuse_entries(alone, matrix, "S", why)
    kept = np.ones(len(weights), bool)
    kept[np.where((a > b) == edges.distances, upper, lower)] = False
    return kept
