"""Any library's table or column as pandas's, which is what the areas then work with."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from .errors import Array

if TYPE_CHECKING:
    import pandas as pd

_SEPARATORS = {";": "semicolons", "\t": "tabs", "|": "bars", ",": "commas"}
# A float64 tells apart the integers up to this size.
_EXACT_INTEGERS = 2**53


def is_instance(value: object, module: str, *kinds: str) -> bool:
    """Whether `value` is of one of those classes of a library, without importing it."""
    library = sys.modules.get(module)
    return library is not None and any(isinstance(value, getattr(library, k, ())) for k in kinds)


def is_pandas(value: object, kind: str = "DataFrame") -> bool:
    """Whether `value` is of that pandas class, without importing pandas."""
    return isinstance(value, getattr(sys.modules.get("pandas"), kind, ()))


def from_arrow(value: Any) -> Any:
    """An Arrow scalar as Python's value, and an Arrow array as a list. Iterating gives neither."""
    if is_instance(value, "pyarrow", "Scalar"):
        return value.as_py()
    return value.to_pylist() if is_instance(value, "pyarrow", "Array", "ChunkedArray") else value


def as_frame(data: Any, name: str) -> pd.DataFrame | None:
    """`data` as a pandas DataFrame, if it is a table with named columns. See `row_labels`."""
    if is_pandas(data):
        return data
    if isinstance(data, np.ndarray) and not (data.dtype.names and data.ndim == 1):
        return None
    if is_instance(data, "xarray", "DataArray", "Dataset"):
        return table if len(data.dims) <= 2 and is_pandas(table := data.to_pandas()) else None
    if not (isinstance(data, np.ndarray) or hasattr(type(data), "columns")):
        return None
    import pandas as pd

    if isinstance(data, np.ndarray):
        return pd.DataFrame(data)
    if is_instance(data, "pyarrow", "Table", "RecordBatch"):
        # Arrow's own conversion restores the index of a table that came from pandas.
        frame = data.to_pandas(types_mapper=pd.ArrowDtype)
        if isinstance(frame.index.dtype, pd.ArrowDtype):
            frame.index = pd.Index(plain_column(frame.index.to_series()), name=frame.index.name)
        columns = {at: plain_column(column).array for at, (_, column) in enumerate(frame.items())}
        return pd.DataFrame(columns, frame.index, copy=False).set_axis(frame.columns, axis=1)
    import narwhals.stable.v2 as nw

    table = nw.from_native(data, pass_through=True)
    if isinstance(table, nw.LazyFrame):
        raise TypeError(f"{name} is a lazy table; pass the result of its .collect() or .compute()")
    if not isinstance(table, nw.DataFrame):
        return None
    return pd.DataFrame({c.name: _from_narwhals(c) for c in table.iter_columns()}, copy=False)


def as_series(data: Any) -> pd.Series | None:
    """`data` as a pandas Series, if it is some library's column. See `row_labels`."""
    if is_pandas(data, "Series"):
        return data
    if is_instance(data, "xarray", "DataArray"):
        return data.to_pandas() if data.ndim == 1 else None
    is_arrow = is_instance(data, "pyarrow", "Array", "ChunkedArray")
    is_own = is_pandas(data, "Index") or is_instance(
        data, "pandas.api.extensions", "ExtensionArray"
    )
    if not (is_arrow or is_own or is_instance(data, "polars", "Series")):
        return None
    import pandas as pd

    if is_arrow:
        return plain_column(pd.Series(pd.arrays.ArrowExtensionArray(data)))
    if is_own:
        return pd.Series(data.to_flat_index() if is_pandas(data, "Index") else data)
    import narwhals.stable.v2 as nw

    return _from_narwhals(nw.from_native(data, series_only=True))


def row_labels(data: Any, converted: pd.DataFrame | pd.Series) -> pd.Index | None:
    """The index of what `as_frame` or `as_series` made of `data`, unless they had to number it."""
    index = converted.index
    numbered = is_pandas(index, "RangeIndex") and (index.start, index.step) == (0, 1)
    return None if numbered and converted is not data else index


def _from_narwhals(column: Any) -> pd.Series:
    """Through NumPy, since `to_pandas` needs pyarrow and rounds integers that have nulls."""
    import narwhals.stable.v2 as nw
    import pandas as pd

    if column.dtype == nw.Int128:
        column = column.cast(nw.Int64)
    dtype = column.dtype
    if (dtype.is_integer() or dtype == nw.Boolean) and column.null_count():
        filled = column.fill_null(False if dtype == nw.Boolean else 0).to_numpy()
        masked = pd.arrays.BooleanArray if dtype == nw.Boolean else pd.arrays.IntegerArray
        values = masked(filled, column.is_null().to_numpy())
    elif dtype == nw.Enum:
        values = pd.Categorical(column.to_numpy(), dtype.categories, ordered=True)
    elif dtype == nw.Categorical:
        values = pd.Categorical(column.to_numpy())
    elif dtype == nw.Datetime and dtype.time_zone:
        moments = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
        values = pd.DatetimeIndex(moments, tz="UTC").tz_convert(dtype.time_zone)
    elif dtype == nw.Struct:
        values = column.to_list()
    elif (values := column.to_numpy()).ndim > 1:
        values = list(values)
    return pd.Series(values, name=column.name or None, copy=False)


def plain_column(column: pd.Series) -> pd.Series:
    """A column of an Arrow type in pandas's own type for the same values; others as they are."""
    import pandas as pd

    if not isinstance(column.dtype, pd.ArrowDtype):
        return column
    cells = column.array.__arrow_array__()
    if column.dtype.kind in "iub" and cells.null_count:
        nullable = pd.array(np.empty(0, column.dtype.numpy_dtype)).dtype
        values = nullable.__from_arrow__(cells)
    else:
        values = cells.to_pandas(date_as_object=False, types_mapper={}.get).array
    return pd.Series(values, column.index, name=column.name, copy=False)


def column_values(column: pd.Series) -> Array:
    """A column as a NumPy array of its plain type. Missing numbers become NaN."""
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy()
    column = plain_column(column)
    dtype = getattr(column.dtype, "numpy_dtype", None)
    if dtype is None or dtype.kind not in "biuf":
        return np.asarray(column)
    missing = column.isna().to_numpy()
    return with_gaps(column.to_numpy(dtype, na_value=dtype.type(0)), missing)


def with_gaps(values: Array, missing: Array) -> Array:
    """`values` with NaN where they are `missing`, in a type that rounds none of the others."""
    if not missing.any():
        return values
    dtype: Any = values.dtype if values.dtype.kind == "f" else object
    if values.dtype.kind in "biu":
        known = values[~missing]
        is_long = max(int(known.max(initial=0)), -int(known.min(initial=0))) > _EXACT_INTEGERS
        dtype = np.longdouble if is_long else np.float64
    values = values.astype(dtype)
    values[missing] = np.nan
    return values


def misreading(frame: pd.DataFrame) -> str:
    """How pandas has evidently misread the file of this table, and the remedy; or ""."""
    names = [name for name in (*frame.index.names, *frame.columns) if name is not None]
    if frame.columns.size > 1 or not names or not isinstance(names[0], str) or frame.index.empty:
        first_row = ""
    else:
        first_row = " ".join(map(str, [frame.index[0], *frame.iloc[0]]))
    for separator, called in _SEPARATORS.items():
        if len(names) == 1 and separator in first_row and separator in names[0]:
            return (
                f"the table has one column, {names[0]!r:.60}, full of {called}, so pandas has "
                f"misread its file; read it with sep={separator!r} (in polars, separator=)"
            )
    unnamed = [str(name).startswith("Unnamed: ") for name in names[1:]]
    # Under a title without separators, pandas takes all columns but the last for the index.
    index_took_columns = len(names) == 1 and first_row and frame.index.nlevels > 1
    if (unnamed and all(unnamed)) or index_took_columns:
        return (
            f"the table's header is just {names[0]!r:.60}, so pandas has taken a title for the "
            "header; pass over the lines above the header with skiprows="
        )
    return ""
