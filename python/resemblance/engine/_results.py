"""What searches return."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from .._inputs import Array
from .._storage import stored

if TYPE_CHECKING:
    import pandas as pd
    from scipy import sparse


def _named(positions: Array, labels: Any) -> Any:
    return positions if labels is None else labels.to_flat_index().take(positions)


def _sparse(rows: Array, columns: Array, scores: Array, shape: Any) -> sparse.csr_array:
    from scipy import sparse

    # csgraph takes only 32-bit positions, which SciPy keeps if it is given them.
    return sparse.csr_array((scores, (rows.astype(np.int32), columns.astype(np.int32))), shape)


@stored("engine.Neighbors")
@dataclass(eq=False)
class Neighbors:
    """Each row's best matches, best first.

    Attributes
    ----------
    indices, scores : array of shape (rows, k)
        Positions in the base rows, and the scores from the query to them. A place that no row
        fills, as under a threshold, holds -1 and NaN.
    shape : (int, int)
        The numbers of queries and of base rows.
    """

    indices: Array
    scores: Array
    row_labels: Any = field(default=None, repr=False)
    column_labels: Any = field(default=None, repr=False)
    shape: tuple[int, int] | None = field(default=None, repr=False)

    def to_sparse(self) -> sparse.csr_array:
        """The scores at their places in the full matrix. A 0 stays stored, and NaN is left out.

        Returns
        -------
        scipy.sparse.csr_array

        Examples
        --------
        >>> import resemblance as rs
        >>> found = rs.nearest([[0], [1], [5]], measure=rs.measures.euclidean, k=1)
        >>> found.to_sparse().toarray().tolist()
        [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 4.0, 0.0]]
        """
        defined = ~np.isnan(self.scores)
        return _sparse(
            defined.nonzero()[0], self.indices[defined], self.scores[defined], self.shape
        )

    def to_frame(self) -> pd.DataFrame:
        """One line a match: `row`, `neighbor` (labels, if any came in), `rank` from 1, `score`."""
        import pandas as pd

        filled = self.indices >= 0
        rows, places = filled.nonzero()
        return pd.DataFrame(
            {
                "row": _named(rows, self.row_labels),
                "neighbor": _named(self.indices[filled], self.column_labels),
                "rank": places + 1,
                "score": self.scores[filled],
            }
        )


@stored("engine.Pairs")
@dataclass(eq=False)
class Pairs:
    """The pairs that pass a threshold, by row and then by column.

    Attributes
    ----------
    rows, columns, scores : array of shape (pairs,)
        Positions in the queries and in the base rows, and the scores.
    shape : (int, int)
        The numbers of queries and of base rows.
    kind : str
        The measure's kind, which tells whether the scores are similarities or distances.
    symmetric : bool
        Whether each pair stands for both directions, as when rows were searched against
        themselves by a symmetric measure.
    threshold : float
        The worst score that the search would keep.
    """

    rows: Array
    columns: Array
    scores: Array
    row_labels: Any = field(default=None, repr=False)
    column_labels: Any = field(default=None, repr=False)
    shape: tuple[int, int] | None = field(default=None, repr=False)
    kind: str | None = field(default=None, repr=False)
    symmetric: bool = field(default=False, repr=False)
    threshold: float | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.scores)

    def to_sparse(self) -> sparse.csr_array:
        """The scores at their places in the full matrix, both ways if they are `symmetric`.

        A score of 0 stays stored, so that `scipy.sparse.csgraph` takes it for a link.

        Returns
        -------
        scipy.sparse.csr_array

        Examples
        --------
        >>> import resemblance as rs
        >>> from scipy.sparse import csgraph
        >>> found = rs.pairs([[0], [0], [5]], measure=rs.measures.euclidean, threshold=1)
        >>> csgraph.connected_components(found.to_sparse())[1].tolist()
        [0, 0, 1]
        """
        rows, columns, scores = self.rows, self.columns, self.scores
        if self.symmetric:
            # In this order each row's columns ascend, so SciPy need not sort them.
            rows, columns = np.append(columns, rows), np.append(rows, columns)
            scores = np.tile(scores, 2)
        return _sparse(rows, columns, scores, self.shape)

    def to_frame(self) -> pd.DataFrame:
        """One line a pair: `row`, `column` (labels, if any came in) and `score`."""
        import pandas as pd

        return pd.DataFrame(
            {
                "row": _named(self.rows, self.row_labels),
                "column": _named(self.columns, self.column_labels),
                "score": self.scores,
            }
        )
