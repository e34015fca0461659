"""Parquet tables, through the optional pyarrow."""

import re
from typing import Any

from . import limits
from .cells import cell_text
from .records import Records, distinct_names
from .source import Source


def read_parquet(source: Source) -> Records:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise source.error("reading Parquet needs one more package: pip install pyarrow") from None

    data = source.data
    with source.reading_as("Parquet"):
        file = pyarrow.parquet.ParquetFile(
            pyarrow.BufferReader(data), coerce_int96_timestamp_unit="us"
        )
        about = file.metadata
        source.check_shape(about.num_rows, about.num_columns, about.num_rows * about.num_columns)
        unpacked = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        source.check_size(unpacked, limits.MAX_BYTES, "bytes once unpacked")
        table = _with_index(file.read(use_threads=False))
        while any(pyarrow.types.is_struct(field.type) for field in table.schema):
            table = table.flatten()
        table.validate(full=True)
        described = (table.schema.pandas_metadata or {}).get("columns", [])
        types = {about["field_name"]: about["numpy_type"] for about in described}
        pairs = zip(table.column_names, table.columns, strict=True)
        columns = [list(map(cell_text, _values(c, types.get(name, "")))) for name, c in pairs]
        names = distinct_names(table.column_names)
    if not table.num_rows or not columns:
        raise source.error("there are no rows.")
    return Records(dict(zip(names, columns, strict=True)), range(1, table.num_rows + 1), "row")


def _with_index(table: Any) -> Any:
    """pandas stores an index of evenly spaced numbers as a description, and not as a column."""
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"] is not None:
            numbers = range(index["start"], index["stop"], index["step"])
            if len(numbers) == table.num_rows:
                table = table.add_column(0, str(index["name"]), [list(map(str, numbers))])
    return table


def _values(column: Any, pandas_type: str) -> list[Any]:
    """Python has no nanoseconds, and would show a short float with digits that it never had."""
    if period := re.fullmatch(r"period\[(.*)\]", pandas_type):
        from pandas import Period

        return [n if n is None else Period(ordinal=n, freq=period[1]) for n in column.to_pylist()]
    if getattr(column.type, "unit", None) == "ns":
        return [
            text and re.sub(r"( 00:00:00)?\.0{9}$|\.0{9}", "", text)
            for text in column.cast("string").to_pylist()
        ]
    return (column.cast("string").cast("double") if column.type == "float" else column).to_pylist()
