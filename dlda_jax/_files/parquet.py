"""Parquet tables, through the optional pyarrow."""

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
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        about = file.metadata
        source.check_shape(about.num_rows, about.num_columns, about.num_rows * about.num_columns)
        unpacked = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        source.check_size(unpacked, limits.MAX_BYTES, "bytes once unpacked")
        table = file.read(use_threads=False)
        while any(pyarrow.types.is_struct(field.type) for field in table.schema):
            table = table.flatten()
        table.validate(full=True)
        columns = [list(map(cell_text, column.to_pylist())) for column in table.columns]
        names = distinct_names(table.column_names)
    if not table.num_rows or not columns:
        raise source.error("there are no rows.")
    return Records(dict(zip(names, columns, strict=True)), range(1, table.num_rows + 1), "row")
