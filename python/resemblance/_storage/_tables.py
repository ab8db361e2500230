"""The states of tables, their labels and columns, and sparse matrices.

Each is rebuilt by its library's public calls, which check it. Only then is the library imported.
"""

import importlib
import itertools
from typing import Any

import numpy as np

from .._inputs import Array, checked_sparse
from ._protocol import State, checked_array, require
from ._values import Kind


def _pandas() -> Any:
    return importlib.import_module("pandas")


def _column(labelled: Any) -> Any:
    """The values of an Index or a Series, with their type."""
    return labelled.to_numpy() if isinstance(labelled.dtype, np.dtype) else labelled.array


def _index_state(index: Any) -> State:
    if isinstance(index, _pandas().RangeIndex):
        return {"values": range(index.start, index.stop, index.step), "name": index.name}
    freq = getattr(index, "freqstr", None) if index.dtype.kind in "Mm" else None
    # A frequency that its text does not tell in full, as one with holidays, is dropped.
    if freq and (freq[0] == "<" or getattr(index.freq, "calendar", None)):
        freq = None
    return {"values": _column(index), "name": index.name, "freq": freq}


def _index(values: Any, name: Any, freq: str | None = None) -> Any:
    pd = _pandas()
    if isinstance(values, range):
        return pd.RangeIndex.from_range(values, name=name)
    index = pd.Index(values, values.dtype, copy=False, name=name, tupleize_cols=False)
    return index if freq is None else type(index)(index, freq=freq)


def _series(values: Any, index: Any, name: Any = None) -> Any:
    return _pandas().Series(values, index, values.dtype, name, copy=False)


def _table_state(table: Any) -> State:
    types = set(table.dtypes)
    is_matrix = (
        len(types) == 1 and isinstance(only := types.pop(), np.dtype) and only.kind in "biuf"
    )
    values = table.to_numpy() if is_matrix else [_column(column) for _, column in table.items()]
    return {"values": values, "index": table.index, "columns": table.columns}


def _table(values: Any, index: Any, columns: Any) -> Any:
    pd = _pandas()
    if isinstance(values, np.ndarray):
        return pd.DataFrame(values, index, columns, copy=False)
    rows = pd.RangeIndex(len(index))
    parts = {at: _series(column, rows) for at, column in enumerate(values)}
    table = pd.DataFrame(parts, rows, copy=False)
    table.index, table.columns = index, columns
    return table


def _nullable_state(array: Any) -> State:
    dtype = array.dtype.numpy_dtype
    return {"values": array.to_numpy(dtype, na_value=dtype.type(0)), "missing": array.isna()}


def _nullable(values: Array, missing: Array) -> Any:
    name = {"b": "BooleanArray", "f": "FloatingArray"}.get(values.dtype.kind, "IntegerArray")
    return getattr(_pandas().arrays, name)(values, missing)


def _text_state(array: Any) -> State:
    """As Arrow lays text out, so that a million labels open without a string being made."""
    missing = np.asarray(array.isna())
    if array.dtype.storage == "python":
        encoded = [text.encode(errors="surrogatepass") for text in array.to_numpy(na_value="")]
        starts, utf8 = np.cumsum([0, *map(len, encoded)]), b"".join(encoded)
    else:
        import pyarrow as pa

        whole = pa.chunked_array(array.__arrow_array__()).cast(pa.large_string()).combine_chunks()
        _, offsets, utf8 = whole.buffers()
        starts = np.frombuffer(offsets, np.int64)[whole.offset :][: len(whole) + 1]
    return {
        "utf8": np.frombuffer(utf8 or b"", np.uint8)[starts[0] : starts[-1]],
        "starts": starts - starts[0],
        "missing": np.flatnonzero(missing),
        "dtype": "string" if array.dtype.na_value is _pandas().NA else "str",
    }


def _text(utf8: Array, starts: Array, missing: Array, dtype: str) -> Any:
    pd, starts = _pandas(), checked_array(starts, "starts", np.int64, (None,))
    # Before pandas 3, "str" is no type of its own.
    kind = pd.Series([], dtype={"str": "str", "string": "string"}[dtype]).dtype
    if getattr(kind, "storage", "python") == "python":
        whole, spans = utf8.tobytes(), itertools.pairwise(starts.tolist())
        texts = [whole[start:stop].decode(errors="surrogatepass") for start, stop in spans]
        array = np.array(texts, object) if kind == np.dtype(object) else pd.array(texts, kind)
    else:
        import pyarrow as pa

        texts = pa.LargeStringArray.from_buffers(
            len(starts) - 1, *map(pa.py_buffer, (starts, utf8))
        )
        texts.validate(full=True)
        array = kind.__from_arrow__(texts)
    if len(missing):
        array[missing] = np.nan
    return array


def _arrow_state(array: Any) -> State:
    import pyarrow as pa

    table, sink = pa.table({"values": array.__arrow_array__()}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    # As opaque bytes, whose checksum is never skipped.
    return {"stream": np.frombuffer(sink.getvalue(), "S1")}


def _arrow(stream: Array) -> Any:
    import pyarrow as pa

    column = pa.ipc.open_stream(pa.py_buffer(stream.view(np.uint8))).read_all()["values"]
    column.validate(full=True)
    return _pandas().arrays.ArrowExtensionArray(column)


def _in_zone(utc: Any, zone: Any) -> Any:
    return utc if zone is None else utc.tz_localize("UTC").tz_convert(zone)


def _sparse_state(matrix: Any) -> State:
    rows = matrix.tocsr()
    return {
        "values": rows.data,
        "indices": rows.indices,
        "starts": rows.indptr,
        "shape": rows.shape,
    }


def _sparse(values: Array, indices: Array, starts: Array, shape: tuple[int, ...]) -> Any:
    from scipy import sparse

    require(len(starts) and starts[-1] == len(values), "a sparse matrix has lost entries")
    return checked_sparse(sparse.csr_array((values, indices, starts), shape), "an array")


def _cube_state(cube: Any) -> State:
    coords = {
        name: (coord.dims, cube.indexes[name] if name in cube.dims else coord.values, coord.attrs)
        for name, coord in cube.coords.items()
        # The levels of a stacked dimension come with it.
        if name in cube.dims or name not in cube.indexes or cube.indexes[name].nlevels == 1
    }
    return {
        "data": cube.values,
        "dims": cube.dims,
        "coords": coords,
        "name": cube.name,
        "attrs": cube.attrs,
    }


def _cube(data: Array, dims: Any, coords: State, name: Any, attrs: State) -> Any:
    import xarray as xr

    cube = xr.DataArray(data, dims=dims, name=name, attrs=attrs)
    for key, coord in coords.items():
        if getattr(coord[1], "nlevels", 1) > 1:
            cube = cube.assign_coords(xr.Coordinates.from_pandas_multiindex(coord[1], key))
        else:
            cube = cube.assign_coords({key: coord})
    return cube


KINDS = (
    Kind("NA", "pandas.NAType", lambda _: {}, lambda: _pandas().NA),
    Kind("NaT", "pandas.NaTType", lambda _: {}, lambda: _pandas().NaT),
    Kind(
        "timestamp",
        "pandas.Timestamp",
        lambda time: {"utc": time.to_datetime64(), "zone": time.tz},
        lambda utc, zone: _in_zone(_pandas().Timestamp(utc), zone),
    ),
    Kind(
        "timedelta",
        "pandas.Timedelta",
        lambda span: {"value": span.to_timedelta64()},
        lambda value: _pandas().Timedelta(value),
    ),
    Kind(
        "period",
        "pandas.Period",
        lambda period: {"ordinal": period.ordinal, "freq": period.freqstr},
        lambda ordinal, freq: _pandas().Period(ordinal=ordinal, freq=freq),
    ),
    Kind(
        "interval",
        "pandas.Interval",
        lambda span: {"left": span.left, "right": span.right, "closed": span.closed},
        lambda left, right, closed: _pandas().Interval(left, right, closed),
    ),
    Kind(
        "timestamps",
        "pandas.DatetimeArray",
        lambda times: {"utc": times.to_numpy(f"M8[{times.unit}]"), "zone": times.tz},
        lambda utc, zone: _in_zone(_pandas().array(utc), zone),
    ),
    Kind(
        "periods",
        "pandas.PeriodArray",
        lambda periods: {"ordinals": periods.asi8, "freq": periods.freqstr},
        lambda ordinals, freq: _pandas().PeriodIndex.from_ordinals(ordinals, freq=freq).array,
    ),
    Kind(
        "intervals",
        "pandas.IntervalArray",
        lambda spans: {"left": spans.left, "right": spans.right, "closed": spans.closed},
        lambda left, right, closed: _pandas().arrays.IntervalArray.from_arrays(left, right, closed),
    ),
    Kind(
        "categorical",
        "pandas.Categorical",
        lambda array: {"codes": array.codes, "levels": array.categories, "ordered": array.ordered},
        lambda codes, levels, ordered: _pandas().Categorical.from_codes(codes, levels, ordered),
    ),
    Kind(
        "sparse column",
        "pandas.SparseArray",
        lambda array: {"values": array.to_dense(), "fill": array.fill_value},
        lambda values, fill: _pandas().arrays.SparseArray(values, fill_value=fill),
    ),
    Kind("nullable", "pandas.BaseMaskedArray", _nullable_state, _nullable),
    Kind("text", "pandas.StringArray pandas.ArrowStringArray", _text_state, _text),
    Kind("arrow", "pandas.ArrowExtensionArray", _arrow_state, _arrow),
    Kind("index", "pandas.Index", _index_state, _index),
    Kind(
        "multi-index",
        "pandas.MultiIndex",
        lambda index: {"levels": [*index.levels], "codes": [*index.codes], "names": [*index.names]},
        lambda levels, codes, names: _pandas().MultiIndex(levels, codes, names=names),
    ),
    Kind(
        "series",
        "pandas.Series",
        lambda series: {"values": _column(series), "index": series.index, "name": series.name},
        _series,
    ),
    Kind("table", "pandas.DataFrame", _table_state, _table),
    Kind("sparse", "scipy.sparray scipy.spmatrix", _sparse_state, _sparse),
    Kind("data array", "xarray.DataArray", _cube_state, _cube),
)
