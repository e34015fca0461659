"""Excel workbooks."""

import io
import re
import warnings
from contextlib import closing
from dataclasses import replace
from itertools import zip_longest
from typing import Any
from zipfile import ZipFile

from .._wording import listed, quoted
from . import limits
from .cells import cell_text
from .grid import Grid, has_ids, to_records
from .header import Row, n_filled
from .records import Records, match_column
from .source import Source

_EMPTY_FORMULA = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>|</c>)')
_FORMULA_VALUE = re.compile(rb"</f><v>([^<]*)")
_REFERENCE_OR_CALL = re.compile(r"[A-Za-z]\$?\d|[A-Za-z]\(")
_PROSE = re.compile(r"[\w)]\s+\w")
_ESCAPED_CONTROL = re.compile(r"_x00[01][0-9A-F]_")
_PADDED = re.compile(r'(?=.*00)(?:[0 -]|"[^"0]*"|\\[^0])+')  # such as 00000 or "No. "000\-00


class _Formula(str):
    """A formula in place of the value that no program has calculated."""


def read_sheet(source: Source) -> Grid:
    with source.open_zip() as archive, source.reading_as("xlsx"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # openpyxl warns of styles and extensions that it drops
        name, rows = _choose_sheet(source)
        if stand_ins := _stand_ins(archive):
            rows = _fill_in_formulas(source, name, rows, stand_ins)
    return Grid(rows, list(range(1, len(rows) + 1)), "row")


def read_workbook(source: Source, *, for_texts: bool) -> Records:
    grid = read_sheet(source)
    rows = grid.rows
    width = max(map(len, rows), default=0)
    source.check_shape(len(rows), width, len(rows) * width)
    # Inside a yes/no table without ids, an empty row is a record with no ticks or no answers.
    filled = [index for index, row in enumerate(rows) if row]
    inside = range(filled[0], filled[-1]) if filled and not (for_texts or has_ids(rows)) else ()
    rows = [
        row + [""] * (width - len(row)) if row or index in inside else row
        for index, row in enumerate(rows)
    ]
    records = to_records(source, replace(grid, rows=rows))
    formulas = frozenset(
        name
        for name, column in records.columns.items()
        if 2 * sum(isinstance(cell, _Formula) for cell in column) > len(column) - column.count("")
    )
    return replace(records, formulas=formulas)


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
    for cells in sheet.iter_rows():
        n_cells += len(cells)
        source.check_size(n_cells, limits.MAX_CELLS, "cells")
        source.check_size(len(rows), limits.MAX_ROWS, "rows")
        row = list(map(_shown, cells))
        while row and not row[-1].strip():
            row.pop()
        rows.append(row)
    return rows


def _shown(cell: Any) -> str:
    """A cell's value, with the leading zeros that the sheet shows."""
    value = cell.value
    if cell.data_type == "f":
        value = getattr(value, "text", value)  # an array formula is an object
        value = value if isinstance(value, str) else "=TABLE()"
        # Scripts also save a text that begins with "=" as a formula.
        code = re.sub(r""""[^"]*"|'[^']*'""", "", value)
        return (
            _Formula(value)
            if _REFERENCE_OR_CALL.search(code) and not _PROSE.search(code)
            else value
        )
    text = cell_text(value)
    if cell.data_type == "n" and text.isdecimal() and _PADDED.fullmatch(cell.number_format):
        first, *rest = re.sub(r'["\\]', "", cell.number_format).split("0")
        digits = text.zfill(len(rest))
        n_extra = len(digits) - len(rest)
        return first + digits[:n_extra] + "".join(map(str.__add__, digits[n_extra:], rest))
    return _ESCAPED_CONTROL.sub(" ", text.replace("_x000D_\n", "\n")) if "_x00" in text else text


def _stand_ins(archive: ZipFile) -> set[str]:
    """What stands for the value of a formula that was never calculated, if there is one."""
    sheets = [
        archive.read(part) for part in archive.namelist() if part.startswith("xl/worksheets/")
    ]
    values = {value for sheet in sheets for value in _FORMULA_VALUE.findall(sheet)}
    # Some libraries store 0 for each, and ask the next program to calculate.
    if values - {b""} == {b"0"} and b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml"):
        return {"", "0"}
    return (
        {""} if any(b"<f" in sheet and _EMPTY_FORMULA.search(sheet) for sheet in sheets) else set()
    )


def _fill_in_formulas(source: Source, name: str, rows: list[Row], stand_ins: set[str]) -> list[Row]:
    with _open(source, values=False) as book:
        formulas = _rows(source, book[name])
    filled = [
        [
            formula if value in stand_ins else value
            for value, formula in zip_longest(*both, fillvalue="")
        ]
        for both in zip(rows, formulas, strict=True)
    ]
    if filled != rows:
        source.note(
            "some formulas were never calculated, and were read as text. For their values, open "
            "the file in a spreadsheet program and save it."
        )
    return filled
