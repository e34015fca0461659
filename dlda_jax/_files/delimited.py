"""CSV and its relatives: which delimiter, and what a double quote means."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from .._wording import counted, listed
from . import cells, limits
from .grid import Grid
from .header import MAX_TITLE_ROWS, Row, kind
from .source import Source

SPACES = " "  # as a delimiter: any run of white space
DELIMITERS = ("\t", ";", "|", ",")  # a tie goes to the one least likely to be part of a cell
_NO_DELIMITER = "\0"  # decoding removes it from the text
_SNIFFED_LINES = 500
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


@dataclass
class _Parsed:
    rows: list[Row] = field(default_factory=list)
    places: list[int] = field(default_factory=list)
    stray: list[int] = field(default_factory=list)  # lines on which a quote was taken as text
    spanning: list[int] = field(default_factory=list)  # first lines of rows that span several

    def add(self, row: Row, line: str, index: int) -> None:
        self.rows.append(row if len(row) > 1 or line.strip() else [])
        self.places.append(index + 1)


def read_grid(source: Source, delimiter: str | None) -> Grid:
    """The rows of a delimited file. With no delimiter, it has one column."""
    lines, flag = source.lines, source.flag("quotes")
    if lines and _EXCEL_HINT.fullmatch(lines[0]):
        lines = ["", *lines[1:]]
    if delimiter == "\t":  # last rows of empty cells only look like blank lines
        ending = source.text[len(source.text.rstrip()) :]
        lines = lines + ending.split("\n")[1:]
    if delimiter not in (None, SPACES):
        source.check_size(source.text.count(str(delimiter)), limits.MAX_CELLS, "cells")
    parsed = _parse(lines, delimiter or _NO_DELIMITER, source.options.quotes)
    if parsed.stray and source.options.quotes == "standard":
        raise source.error(f"line {parsed.stray[0]} has a stray double quote. Try {flag} none.")
    if parsed.stray:
        source.note(
            f"took stray double quotes as text on {counted(len(parsed.stray), 'line')} "
            f"({listed(parsed.stray, 5)}); {flag} sets the rule."
        )
    if parsed.spanning and source.options.quotes is None:
        source.note(
            f"read quoted line breaks in {counted(len(parsed.spanning), 'row')} (from line "
            f"{listed(parsed.spanning, 5)}). If each line is a row, pass {flag} none."
        )
    return Grid(parsed.rows, parsed.places, delimiter=delimiter)


def find_delimiter(source: Source, *, is_table: bool, allow_spaces: bool) -> str | None:
    """The delimiter, or None for a single column.

    Unless the file `is_table` for certain, only even rows or a familiar header count, because
    lines of prose hold commas too.
    """
    if source.options.delimiter:
        return source.options.delimiter
    skipped = max(0, (source.options.header_row or 0) - 1)
    lines = source.lines[skipped : skipped + _SNIFFED_LINES]
    if lines and (hint := _EXCEL_HINT.fullmatch(lines[0])) and hint[1] != '"':
        return hint[1]
    fits = {
        delimiter: fit
        for delimiter in DELIMITERS
        if any(delimiter in line for line in lines)
        and (fit := _fit(lines, delimiter, source.options.quotes, is_table=is_table))
    }
    if fits:
        return max(fits, key=lambda delimiter: fits[delimiter])
    if allow_spaces:
        for delimiter in (*DELIMITERS, SPACES):
            if 2 * sum(delimiter in line.strip() for line in lines) > len(lines):
                return delimiter
    return None


def has_text_header(lines: list[str]) -> bool:
    """Whether the first line is nothing but a name such as `text`."""
    return bool(lines) and cells.is_named(lines[0].strip().strip('"'), cells.TEXT_NAMES)


def _fit(
    lines: list[str], delimiter: str, quotes: str | None, *, is_table: bool
) -> tuple[bool, int] | None:
    """How well a delimiter explains the lines, or None if it does not."""
    rows = [row for row in _parse(lines, delimiter, quotes).rows if row]
    n_titles = next((index for index, row in enumerate(rows) if len(row) > 1), len(rows))
    rows = rows[n_titles:]
    if not rows or n_titles > MAX_TITLE_ROWS:
        return None
    split = [row for row in rows if len(row) > 1]
    width, n_even = Counter(map(len, split)).most_common(1)[0]
    if len(split) >= 0.5 * len(rows) and (len(rows) > 1 or not n_titles):
        header = next(row for row in rows if len(row) == width)
        if _is_familiar_header(rows[0], is_table) or _is_familiar_header(header, is_table):
            return True, n_even
    if len(split) < 0.8 * len(rows) or (n_titles and len(rows) < 3):
        return None
    if (has_text_header(lines) and delimiter != "\t") or (not is_table and len(rows) < 2):
        return None
    tight = re.compile(re.escape(delimiter) + "(?! )")
    is_tight = sum(1 for line in lines if tight.search(line)) >= 0.8 * len(split)
    has_codes = (
        any(all(cells.n_words(row[column]) == 0 for row in split[1:]) for column in (0, -1))
        and len(split) > 2
    )
    is_even = n_even >= 0.9 * len(rows)
    # Labels repeat, unlike the words that open "Hello, ..." and "Sorry, ...".
    firsts = [row[0] for row in split]
    has_labels = all(len(cell.split()) == 1 for cell in firsts) and len(set(firsts)) < len(firsts)
    if has_codes or (has_labels and is_even and is_table) or (is_tight and (is_table or is_even)):
        return False, n_even
    return None


def _is_familiar_header(row: Row, is_table: bool) -> bool:
    names = [cell for cell in row if cell.strip()]
    n_usual = sum(map(cells.is_usual_name, names))
    if is_table or any(cells.is_named(name, frozenset({"text"})) for name in names):
        return n_usual > 0 and all(len(name.split()) <= 3 for name in names[:2])
    return 2 * n_usual > len(names)


def _parse(lines: list[str], delimiter: str, quotes: str | None) -> _Parsed:
    """Standard quoting where it is well formed; any other line is split on its own."""
    parsed = _Parsed()
    if delimiter == SPACES:
        lines = [" ".join(line.split()) for line in lines]
    if quotes == "none" or not any('"' in line for line in lines):
        rows = [
            line.split(delimiter) if delimiter in line or line.strip() else [] for line in lines
        ]
        return _Parsed(rows, list(range(1, len(rows) + 1)))
    is_padded = _is_padded(lines, delimiter)
    index = 0
    with _any_field_size():
        while index < len(lines):
            index = _parse_until_stray(lines, index, delimiter, quotes, is_padded, parsed)
            if index < len(lines):
                parsed.add(_split_leniently(lines[index], delimiter), lines[index], index)
                parsed.stray.append(index + 1)
                index += 1
    return parsed


def _is_padded(lines: list[str], delimiter: str) -> bool:
    """Whether a space stands between delimiters and opening quotes, as in `1, "a, b"`."""
    start = "\n".join(lines[:_SNIFFED_LINES])
    if delimiter not in ",;|":
        return False
    outside, n_tight = re.subn(rf'(?<![^{delimiter}\n])"(?:[^"]|"")*+"', "", start)
    return outside.count(delimiter + ' "') > n_tight - start.count('\n"') - start.startswith('"')


def _parse_until_stray(
    lines: list[str], start: int, delimiter: str, quotes: str | None, padded: bool, parsed: _Parsed
) -> int:
    """Add rows from line `start` on, and return the first line that could not be parsed."""
    rest = (lines[index] + "\n" for index in range(start, len(lines)))
    reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=padded, strict=True)
    index = start
    try:
        for row in reader:
            stop = start + reader.line_num
            if stop > index + 1:
                if delimiter == "\t" and quotes is None and _swallows_rows(lines[index:stop], row):
                    break
                parsed.spanning.append(index + 1)
            parsed.add(row, lines[index], index)
            index = stop
    except csv.Error:
        pass
    return index


def _swallows_rows(lines: list[str], row: Row) -> bool:
    """Whether two stray quotes enclose what are whole rows, as in a TSV without quoting."""
    alone = [line.split("\t") for line in lines if line.strip()]
    if len(row) == 1 or any(len(other) != len(row) for other in alone):
        return False
    numbered = [index for index, cell in enumerate(row) if kind(cell) == "number"]
    return all(kind(other[i]) in ("number", "missing") for other in alone for i in numbered)


def _split_leniently(line: str, delimiter: str) -> Row:
    pieces = line.split(delimiter)
    if delimiter in ("\t", _NO_DELIMITER):
        return pieces
    closes = [piece.rstrip().endswith('"') for piece in pieces]
    last_close = max((index for index, does in enumerate(closes) if does), default=-1)
    row, index = [], 0
    while index < len(pieces):
        piece, stop = pieces[index].strip(), index
        n_quotes = piece.count('"') - piece.count('\\"')
        if piece.startswith('"') and n_quotes % 2 and index < last_close:
            stop = closes.index(True, index + 1)
        cell = delimiter.join(pieces[index : stop + 1])
        if len(inner := cell.strip()) > 1 and inner[0] == inner[-1] == '"':
            cell = inner[1:-1].replace('""', '"').replace('\\"', '"')
        row.append(cell)
        index = stop + 1
    return row


@contextmanager
def _any_field_size() -> Iterator[None]:
    previous = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(previous)
