"""CSV and its relatives: which delimiter, and what a double quote means."""

import csv
import re
from collections import Counter
from contextlib import suppress

from . import cells, limits
from .grid import Grid
from .header import MAX_TITLE_ROWS, Row
from .source import Source

SPACES = " "  # as a delimiter: any run of white space
_DELIMITERS = "\t;|,"  # a tie goes to the one least likely to be part of a cell
_SNIFFED_LINES = 500
_EXCEL_HINT = re.compile(r'"?sep=([^"])"?\s*', re.IGNORECASE)


def read_grid(source: Source, delimiter: str | None) -> Grid:
    """The rows of a delimited file. With no delimiter, it has one column.

    Either the whole file has standard quoting, or else its quotes are all ordinary text.
    """
    lines, quotes, flag = source.lines, source.options.quotes, source.flag("quotes")
    mark = delimiter or "\0"  # which decoding has removed
    _check_width(source, lines, mark)
    if lines and _EXCEL_HINT.fullmatch(lines[0]):
        lines = ["", *lines[1:]]
    if mark == "\t":  # last rows of empty cells only look like blank lines
        lines = lines + source.text[len(source.text.rstrip()) :].split("\n")[1:]
    if mark == SPACES:
        lines = [" ".join(line.split()) for line in lines]
    source.check_size(sum(line.count(mark) for line in lines), limits.MAX_CELLS, "cells")
    if quotes != "none" and '"' in source.text:
        rows, places, n_read = _parse(lines, mark)
        is_whole, has_breaks = n_read == len(lines), len(rows) < n_read
        # Two stray quotes in a TSV file may enclose what are whole rows.
        is_plain = (has_breaks or not is_whole) if mark == "\t" else not (has_breaks or is_whole)
        is_even = is_plain and len({line.count(mark) for line in lines if line}) == 1
        if quotes or not is_even or (rows and lines[0].startswith('"')):
            if not is_whole:
                raise source.error(
                    f"line {n_read + 1} has a double quote that encloses no cell. Mend it, or pass "
                    f"{flag} none if quotes are ordinary text."
                )
            if has_breaks and not quotes:
                source.note(f"read quoted line breaks. If each line is a row, pass {flag} none.")
            return Grid(rows, places, delimiter=delimiter)
    rows = [line.split(mark) if mark in line or line.strip() else [] for line in lines]
    return Grid(rows, list(range(1, len(rows) + 1)), delimiter=delimiter)


def find_delimiter(source: Source, *, is_table: bool, allow_spaces: bool) -> str | None:
    """The delimiter, or None for a single column.

    Unless the file `is_table` for certain, only even rows or a familiar header count, because
    lines of prose hold commas too.
    """
    if source.options.delimiter:
        return source.options.delimiter
    lines = source.lines[max(0, (source.options.header_row or 0) - 1) :][:_SNIFFED_LINES]
    _check_width(source, lines, _DELIMITERS)
    if lines and (hint := _EXCEL_HINT.fullmatch(lines[0])):
        return hint[1]
    fits = {mark: _fit(lines, mark, source.options.quotes, is_table) for mark in _DELIMITERS}
    if any(fits.values()):
        return max(fits, key=fits.__getitem__)
    usual = (m for m in _DELIMITERS + SPACES if 2 * sum(m in s.strip() for s in lines) > len(lines))
    return next(usual, None) if allow_spaces else None


def has_text_header(lines: list[str]) -> bool:
    """Whether the first line is nothing but a name such as `text`."""
    return bool(lines) and cells.is_named(lines[0].strip().strip('"'), cells.TEXT_NAMES)


def _check_width(source: Source, lines: list[str], marks: str) -> None:
    """Before any line is split."""
    for line in (line for line in lines if len(line) >= limits.MAX_COLUMNS):
        source.check_size(1 + max(map(line.count, marks)), limits.MAX_COLUMNS, "columns")


def _fit(lines: list[str], mark: str, quotes: str | None, is_table: bool) -> int:
    """How many rows a delimiter makes equally wide, and far more below a familiar header; or 0."""
    rows, _, n_read = _parse(lines, mark) if quotes != "none" else ([], [], 0)
    rows = [row for row in rows + [line.split(mark) for line in lines[n_read:] if line] if row]
    split = [row for row in rows if len(row) > 1]
    n_titles = rows.index(split[0]) if split else len(rows)
    n_rows = len(rows) - n_titles
    if n_titles > MAX_TITLE_ROWS or 2 * len(split) < n_rows or n_rows < 1 + (n_titles > 0):
        return 0
    width, n_even = Counter(map(len, split)).most_common(1)[0]
    if any(_is_familiar(next(r for r in split if len(r) >= n), is_table) for n in (2, width)):
        return _SNIFFED_LINES + n_even
    if len(split) < 0.8 * n_rows or (has_text_header(lines) and mark != "\t"):
        return 0
    is_even = n_even >= 0.9 * n_rows and (is_table or n_rows > 1)
    is_tight = sum(bool(re.search(f"[{mark}](?! )", line)) for line in lines) >= 0.8 * len(split)
    ends = ([row[at] for row in split[1:]] for at in (0, -1))
    has_codes = len(split) > 2 and not all(any(map(cells.n_words, column)) for column in ends)
    # Labels repeat, unlike the words that open "Hello, ..." and "Sorry, ...".
    firsts = {row[0] for row in split}
    has_labels = len(firsts) < len(split) and all(len(cell.split()) == 1 for cell in firsts)
    is_sure = is_table or is_even if is_tight else is_table and is_even and has_labels
    return n_even if has_codes or is_sure else 0


def _is_familiar(row: Row, is_table: bool) -> bool:
    names = [cell for cell in row[:100] if cell.strip()]
    n_usual = sum(map(cells.is_usual_name, names))
    if is_table or "text" in map(cells.name_key, names):
        return n_usual > 0 and all(len(name.split()) <= 3 for name in names[:2])
    return 2 * n_usual > len(names)


def _parse(lines: list[str], mark: str) -> tuple[list[Row], list[int], int]:
    """The rows and their first lines, and how many lines have standard quoting."""
    bare = re.sub(r'"[^"]*"', '""', "\n".join(lines[:_SNIFFED_LINES]))
    is_padded = bare.count(f'{mark} "') > bare.count(f'{mark}"') and mark in ",;|"  # 1, "a, b"
    is_padded = is_padded and 2 * bare.count(f"{mark} ") > bare.count(mark)
    csv.field_size_limit(2**31 - 1)
    ended = (line + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=mark, skipinitialspace=is_padded, strict=True)
    rows, places, n_read = [], [], 0
    with suppress(csv.Error):
        for row in reader:
            rows.append(row if len(row) > 1 or lines[n_read].strip() else [])
            places.append(n_read + 1)
            n_read = reader.line_num
    return rows, places, n_read
