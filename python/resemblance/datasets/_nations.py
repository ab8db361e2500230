"""Judged similarities of twelve nations."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_ROWS = {
    "Brazil": (7, 4, 4, 2, 4, 4, 3, 3, 1, 2, 4, 2),
    "Congo": (4, 7, 4, 4, 3, 4, 2, 2, 3, 2, 1, 3),
    "Cuba": (4, 4, 7, 4, 3, 3, 3, 2, 5, 4, 2, 4),
    "Egypt": (2, 4, 4, 7, 4, 5, 4, 3, 3, 3, 2, 3),
    "France": (4, 3, 3, 4, 7, 2, 3, 3, 3, 4, 5, 4),
    "India": (4, 4, 3, 5, 2, 7, 3, 4, 3, 4, 3, 3),
    "Israel": (3, 2, 3, 4, 3, 3, 7, 4, 2, 3, 5, 3),
    "Japan": (3, 2, 2, 3, 3, 4, 4, 7, 3, 4, 5, 3),
    "China": (1, 3, 5, 3, 3, 3, 2, 3, 7, 5, 2, 4),
    "USSR": (2, 2, 4, 3, 4, 4, 3, 4, 5, 7, 4, 6),
    "USA": (4, 1, 2, 2, 5, 3, 5, 5, 2, 4, 7, 3),
    "Yugoslavia": (2, 3, 4, 3, 4, 3, 3, 3, 4, 6, 3, 7),
}


def nations() -> "pd.DataFrame":
    """How alike 18 students found twelve nations, from 1 (least) to 7.

    The judgements are those of Wish (1971), as rounded and rescaled in Appendix 3 of Grobelny,
    Michalski and Weber, "Modeling human thinking about similarities by neuromatrices in the
    perspective of fuzzy logic".

    Returns
    -------
    pandas.DataFrame
        A symmetric 12 x 12 table of integers, labelled by nation.
    """
    import pandas as pd

    return pd.DataFrame(list(_ROWS.values()), index=list(_ROWS), columns=list(_ROWS))
