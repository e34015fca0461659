"""Excel workbooks, as they are shown."""

import io
import re
import warnings
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from .._wording import counted, listed, named
from . import limits
from .cells import cell_text
from .grid import Grid, to_records
from .header import n_filled
from .records import Records, match_column
from .source import Source

_REFERENCE_OR_CALL = re.compile(r"[A-Za-z]\$?\d|[A-Za-z]\(")
_ESCAPED_CONTROL = re.compile(r"_x00[01][0-9A-F]_")
_PADDED = re.compile(r'(?=.*00)(?:[0 -]|"[^"0]*"|\\[^0])+')  # such as 00000 or "No. "000\-00
_ASIAN_DATES = {*range(27, 37), *range(50, 59), *range(71, 82)}  # formats that openpyxl lacks
_WIDEST_GAP = 20  # of empty rows or columns, inside a table


class _Formula(str):
    """A formula in place of the value that no program has calculated."""


@dataclass
class _Sheet:
    """Only its filled cells, by row and column, so that a stray one far away costs nothing."""

    rows: dict[int, dict[int, str]] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)


def read_sheet(source: Source, *, keeps_empty_rows: bool = False) -> Grid:
    from openpyxl import load_workbook
    from openpyxl.utils import get_column_letter

    with source.open_zip() as archive, source.reading_as("xlsx"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # openpyxl warns of styles and extensions that it drops
        with closing(load_workbook(io.BytesIO(source.data), read_only=True)) as book:
            # Some libraries store 0 for each formula, and ask the next program to calculate.
            is_stale = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
            sheet = _choose_sheet(source, book, {None, "0"} if is_stale else {None})
    rows, wanted = sheet.rows, source.options.read_hidden
    columns = set[int]().union(*rows.values())
    for what, hidden, filled, spell in (
        ("rows", sheet.hidden_rows, rows, int),
        ("columns", sheet.hidden_columns, columns, get_column_letter),
    ):
        if wanted in (what, "all"):
            hidden.clear()
        elif found := sorted(hidden.intersection(filled)):
            which = f"{counted(len(found), 'hidden ' + what[:-1])} ({listed(map(spell, found), 5)})"
            source.note(f"left out {which}; {source.flag('read-hidden')} {what} reads them.")
    across = _spanned(columns, sheet.hidden_columns)
    down = _spanned(set(rows), sheet.hidden_rows)
    source.check_shape(len(down), len(across), len(down) * len(across))
    cells = [[rows.get(row, {}).get(column, "") for column in across] for row in down]
    return Grid([row if any(row) or keeps_empty_rows else [] for row in cells], down, "row")


def read_workbook(source: Source, *, for_texts: bool) -> Records:
    # Inside a yes/no table, an empty row may be a record with no ticks or no answers.
    grid = read_sheet(source, keeps_empty_rows=not for_texts)
    records = to_records(source, grid, for_texts=for_texts)
    counts = {n: sum(isinstance(cell, _Formula) for cell in c) for n, c in records.columns.items()}
    if any(counts.values()):
        source.note("read formulas that were never calculated as text: open the file and save it.")
    formulas = (
        name for name, column in records.columns.items() if 2 * counts[name] > n_filled(column)
    )
    return replace(records, formulas=frozenset(formulas))


def _spanned(filled: set[int], hidden: set[int]) -> list[int]:
    """The visible rows or columns from the first one on, with a wide gap cut short."""
    ends = pairwise([0, *sorted(filled - hidden)])
    spans = (range(max(start + 1, stop - _WIDEST_GAP), stop + 1) for start, stop in ends)
    return [number for span in spans for number in span if number not in hidden]


def _choose_sheet(source: Source, book: Any, stand_ins: set[str | None]) -> _Sheet:
    flag, wanted = source.flag("sheet"), source.options.sheet
    names = [sheet.title for sheet in book.worksheets]
    if wanted is not None:
        if (name := match_column(names, wanted)) is None:
            raise source.error(f"no sheet {named([wanted])}. The sheets are {named(names)}.")
        return _parse(source, book[name], stand_ins)
    visible = [name for name in names if book[name].sheet_state == "visible"] or names
    sheets = {name: _parse(source, book[name], stand_ins) for name in visible}
    sizes = {name: sum(map(len, sheet.rows.values())) for name, sheet in sheets.items()}
    # The first sheet, unless it is a small cover or a page of notes.
    name = next(name for name, size in sizes.items() if 2 * size >= max(sizes.values()))
    if others := [other for other in names if sizes.get(other, 1) and other != name]:
        rest = ", ".join(named([other]) + " (hidden)" * (other not in sizes) for other in others)
        source.note(f"read the sheet {named([name])}, not {rest}; {flag} picks another.")
    return sheets[name]


def _parse(source: Source, page: Any, stand_ins: set[str | None]) -> _Sheet:
    """Through openpyxl's parser, since its streaming sheets omit what is hidden or merged."""
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._reader import WorkSheetParser

    class Parser(WorkSheetParser):
        def parse_cell(self, element: Any) -> Any:
            """The formula, if one of the `stand_ins` shows that it was never calculated."""
            is_bare = element.get("t") != "str" and (element.findtext("{*}v") or None) in stand_ins
            self.data_only = not is_bare
            return super().parse_cell(element)

    book, sheet, n_cells = page.parent, _Sheet(), 0
    asian = {at for at, style in enumerate(book._cell_styles) if style.numFmtId in _ASIAN_DATES}
    formats = (book.epoch, asian.union(book._date_formats), book._timedelta_formats)
    with page._get_source() as stream:
        parser = Parser(stream, page._shared_strings, True, *formats)
        for number, cells in parser.parse():
            source.check_size(n_cells := n_cells + len(cells), limits.MAX_CELLS, "cells")
            texts = ((cell["column"], _shown(ReadOnlyCell(page, **cell))) for cell in cells)
            if row := {column: text for column, text in texts if text.strip()}:
                sheet.rows[number] = row
    last = max(sheet.rows, default=0)
    for merged in parser.merged_cells.mergeCell if parser.merged_cells else ():
        if text := sheet.rows.get(merged.min_row, {}).get(merged.min_col):
            for number in range(merged.min_row + 1, min(merged.max_row, last) + 1):
                if number in sheet.rows:
                    sheet.rows[number][merged.min_col] = text
    for number, about in parser.row_dimensions.items():
        if about.get("hidden") in ("1", "true"):
            sheet.hidden_rows.add(int(number))
    for about in parser.column_dimensions.values():
        if about.get("hidden") in ("1", "true") or about.get("width") == "0":
            sheet.hidden_columns.update(range(int(about["min"]), min(int(about["max"]), 2**14) + 1))
    return sheet


def _shown(cell: Any) -> str:
    """A cell's value, with the leading zeros that the sheet shows."""
    value = cell.value
    if cell.data_type == "f":
        value = getattr(value, "text", value)  # an array formula is an object
        value = value if isinstance(value, str) else "=TABLE()"
        # Scripts also save a text that begins with "=" as a formula.
        code = re.sub(r""""[^"]*"|'[^']*'""", "", value)
        is_code = _REFERENCE_OR_CALL.search(code) and not re.search(r"[\w)]\s+\w", code)
        return _Formula(value) if is_code else value
    text = cell_text(value)
    if cell.data_type == "n" and text.isdecimal() and _PADDED.fullmatch(cell.number_format):
        first, *rest = re.sub(r'["\\]', "", cell.number_format).split("0")
        digits = text.zfill(len(rest))
        n_extra = len(digits) - len(rest)
        return first + digits[:n_extra] + "".join(map(str.__add__, digits[n_extra:], rest))
    return _ESCAPED_CONTROL.sub(" ", text.replace("_x000D_\n", "\n")) if "_x00" in text else text
