"""Excel workbooks."""

import io
import re
import warnings
from contextlib import closing
from typing import Any

from .._wording import listed, quoted
from . import limits
from .cells import cell_text
from .grid import Grid, to_records
from .header import Row, n_filled
from .records import Records, match_column
from .source import Source

_FORMULA_WITHOUT_VALUE = re.compile(rb"</f>(?:<v ?/>|<v></v>|</c>)")
_ESCAPED_CONTROL = re.compile(r"_x00[01][0-9A-F]_")


def read_workbook(source: Source, *, for_texts: bool) -> Records:
    with source.open_zip() as archive, source.reading_as("xlsx"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # openpyxl warns of styles and extensions that it drops
        name, rows = _choose_sheet(source)
        sheets = (part for part in archive.namelist() if part.startswith("xl/worksheets/"))
        if any(_FORMULA_WITHOUT_VALUE.search(archive.read(part)) for part in sheets):
            rows = _fill_in_formulas(source, name, rows)
    width = max(map(len, rows), default=0)
    source.check_shape(len(rows), width, len(rows) * width)
    # Inside a yes/no table, an empty row is a record with no ticks or no answers.
    filled = [index for index, row in enumerate(rows) if row]
    inside = range(filled[0], filled[-1]) if filled and not for_texts else range(0)
    rows = [
        row + [""] * (width - len(row)) if row or index in inside else row
        for index, row in enumerate(rows)
    ]
    return to_records(source, Grid(rows, list(range(1, len(rows) + 1)), "row"))


def _open(source: Source, *, values: bool) -> "closing[Any]":
    import openpyxl

    return closing(
        openpyxl.load_workbook(io.BytesIO(source.data), read_only=True, data_only=values)
    )


def _choose_sheet(source: Source) -> tuple[str, list[Row]]:
    flag, wanted = source.flag("sheet"), source.options.sheet
    with _open(source, values=True) as book:
        names = [sheet.title for sheet in book.worksheets]
        if wanted is not None:
            name = match_column(names, wanted)
            if name is None:
                raise source.error(f"no sheet {quoted(wanted)}. The sheets are {listed(names)}.")
            return name, _rows(source, book[name])
        visible = [name for name in names if book[name].sheet_state == "visible"]
        sheets = {name: _rows(source, book[name]) for name in visible or names}
    sizes = {name: sum(map(n_filled, rows)) for name, rows in sheets.items()}
    # The first sheet, unless it is a small cover or a page of notes.
    name = next(name for name, size in sizes.items() if 2 * size >= max(sizes.values()))
    if others := [other for other, size in sizes.items() if size and other != name]:
        source.note(f"read the sheet {quoted(name)}, not {listed(others)}; {flag} picks another.")
    return name, sheets[name]


def _rows(source: Source, sheet: Any) -> list[Row]:
    sheet.reset_dimensions()  # many programs write wrong ones, which would cut the table short
    rows: list[Row] = []
    n_cells = 0
    for values in sheet.iter_rows(values_only=True):
        n_cells += len(values)
        source.check_size(n_cells, limits.MAX_CELLS, "cells")
        source.check_size(len(rows), limits.MAX_ROWS, "rows")
        row = ["" if value is None else _unescaped(cell_text(value)) for value in values]
        while row and not row[-1].strip():
            row.pop()
        rows.append(row)
    return rows


def _unescaped(cell: str) -> str:
    return _ESCAPED_CONTROL.sub(" ", cell.replace("_x000D_\n", "\n")) if "_x00" in cell else cell


def _fill_in_formulas(source: Source, name: str, rows: list[Row]) -> list[Row]:
    """Scripts save texts that begin with "=" as formulas, which then have no value."""
    with _open(source, values=False) as book:
        formulas = _rows(source, book[name])
    filled = [
        [value or formula for value, formula in zip(row + [""] * len(full), full, strict=False)]
        for row, full in zip(rows, formulas, strict=True)
    ]
    if filled != rows:
        source.note("some formulas were never calculated, and were read as text.")
    return filled
