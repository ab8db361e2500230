"""All that reads what a user hands over, and labels what goes back.

=========  =========================================================================================
`arrays`   `read_array` gives the values and the labels of any dense container
`tables`   `as_frame` and `as_series` give any library's table or column as pandas's, types kept
`labels`   the one rule by which labels match: `Labels`, `match_labels`, `unite_labels`
`cells`    the one notion of a blank cell, and numbers that are written as text
`values`   when two values are the same, and what number, date or duration each is (loads pandas)
`times`    a column of dates, durations or numbers that put rows in order (loads pandas)
`scales`   how Gower's measure reads a column (loads pandas)
`sparse`   SciPy's matrices, checked, and in the form that compiled calls take
`positions` a choice of rows, as a mask or as positions
`scalars`  single options
`errors`   exceptions that carry the argument and the position that they are about
=========  =========================================================================================

Importing this package loads NumPy alone.
"""

from .arrays import Labelled, labelled, numeric_array, read_array
from .cells import is_blank, number_in, numbers_in
from .errors import (
    ALL,
    Array,
    InputError,
    InputTypeError,
    InputValueError,
    Place,
    place,
    plain,
    refuse_cells,
    relocated,
)
from .labels import Labels, folded, match_labels, spelling_hint, unite_labels
from .scalars import (
    Integer,
    Real,
    float_type,
    one_of,
    real_number,
    rounding_noise,
    true_or_false,
    whole_number,
)
from .sparse import (
    Sparse,
    canonical_csr,
    checked_sparse,
    compressed,
    is_sparse,
    per_entry,
    with_values,
)
from .tables import (
    as_frame,
    as_series,
    column_values,
    from_arrow,
    is_instance,
    is_pandas,
    misreading,
    plain_column,
    row_labels,
    with_gaps,
)

__all__ = [
    "ALL",
    "Array",
    "InputError",
    "InputTypeError",
    "InputValueError",
    "Integer",
    "Labelled",
    "Labels",
    "Place",
    "Real",
    "Sparse",
    "as_frame",
    "as_series",
    "canonical_csr",
    "checked_sparse",
    "column_values",
    "compressed",
    "float_type",
    "folded",
    "from_arrow",
    "is_blank",
    "is_instance",
    "is_pandas",
    "is_sparse",
    "labelled",
    "match_labels",
    "misreading",
    "number_in",
    "numbers_in",
    "numeric_array",
    "one_of",
    "per_entry",
    "place",
    "plain",
    "plain_column",
    "read_array",
    "real_number",
    "refuse_cells",
    "relocated",
    "rounding_noise",
    "row_labels",
    "spelling_hint",
    "true_or_false",
    "unite_labels",
    "whole_number",
    "with_gaps",
    "with_values",
]
