"""Baskets: each row lists its items, one to a cell or several in a cell."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence, Set
from itertools import chain, zip_longest

import numpy as np
from scipy import sparse

from .._wording import counted, listed
from . import cells
from .delimited import DELIMITERS, SPACES, read_grid
from .documents import natural_key
from .formats import read_records
from .grid import Grid, has_ids
from .header import MAX_TITLE_ROWS, Row, n_filled
from .matrices import Matrix
from .records import SAMPLE_ROWS, Records, distinct_names, is_default_name, sample
from .source import Source
from .workbook import read_sheet

_NO_ITEM = frozenset({"", "na", "nan", "null"})  # what pandas and R pad short rows with
_ANSWERS = cells.YES | cells.NO | cells.MISSING | {"0", "1"}


def read_basket_records(source: Source, format: str, known: Set[str]) -> Records:
    """Rows of any length, as columns. An empty line is an empty basket.

    A few new baskets cannot show their layout, but the items `known` to a model do.
    """
    if format in ("json", "parquet"):
        return read_records(source, format, for_texts=True)
    grid = read_sheet(source) if format == "xlsx" else read_grid(source, _delimiter(source, known))
    first = _first_basket(source, grid)
    header = grid.rows[first - 1] if first else []
    body = list(range(first or _preamble(source, grid), len(grid.rows)))
    if n_filled(header) > 1 and has_ids(grid.rows[first:]):
        body = [index for index in body if n_filled(grid.rows[index])]
    while body and not grid.rows[body[-1]]:
        body.pop()
    rows = [grid.rows[index] for index in body]
    if not any(map(n_filled, rows)):
        raise source.error("there are no rows.")
    width = max(map(len, rows))
    source.check_shape(len(rows), width, len(rows) * width)
    names = distinct_names([*header, *[""] * width][:width])
    columns: dict[str, Sequence[str]] = {
        name: column
        for name, column in zip(names, zip_longest(*rows, fillvalue=""), strict=True)
        if any(column) or not is_default_name(name)
    }
    if n_empty := sum(not n_filled(row) for row in rows):
        source.note(f"took {counted(n_empty, 'empty row')} for baskets with no item.")
    return Records(columns, [grid.places[index] for index in body], grid.place_name)


def read_baskets(source: Source, records: Records, names: list[str], known: Set[str]) -> Matrix:
    """The items in the columns `names`."""
    separators = {name: _separator(records.columns[name]) for name in names}
    used = [n for n in names if len(names) == 1 or separators[n] or not _is_id(n, records, known)]
    lists = [name for name in used if separators[name] is not None]
    if lists and (len(used) == 1 or not any(map(is_default_name, used))):
        used = lists
    else:  # one item to a cell, even if it has a comma
        separators = dict.fromkeys(used)
    if unused := [name for name in names if name not in used]:
        source.note(f"left {listed(unused)} out of the fit, as no list of items.")
    items_in = [
        {cell: _items(cell, separators[name]) for cell in set(records.columns[name])}
        for name in used
    ]
    items = sorted({i for found in items_in for i in chain(*found.values())}, key=natural_key)
    later = {cell for name in used for cell in records.columns[name][1:SAMPLE_ROWS] if cell}
    if not items or (len(later) > 1 and _ANSWERS.issuperset(map(cells.plain, later))):
        raise source.error("this lists no items. For a table of yes and no, pass --format csv.")
    position = {item: index for index, item in enumerate(items)}
    rows, columns = [], []
    for name, found in zip(used, items_in, strict=True):
        for row, cell in enumerate(records.columns[name]):
            for item in found[cell]:
                rows.append(row)
                columns.append(position[item])
    matrix = sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(records), len(items)))
    matrix.data[:] = 1
    source.note(
        f"read {counted(len(records), 'basket')} with {counted(len(items), 'item')} "
        f"({listed(items, 3)})."
    )
    return Matrix(matrix, items, records)


def _delimiter(source: Source, known: Set[str]) -> str:
    """The one on most lines. The rows are uneven, so nothing else can tell."""
    lines = [re.sub(r'"[^"]*"', "", line) for line in source.lines[:SAMPLE_ROWS]]
    counts = {mark: sum(mark in line for line in lines) for mark in ("\t", ",", ";", "|")}
    best = max(counts, key=counts.__getitem__)
    is_spaced = not counts[best] and not any(
        '"' in line or (" " in line.strip() and line.strip() in known)
        for line in source.lines[:SAMPLE_ROWS]
    )
    return source.options.delimiter or (SPACES if is_spaced else best)


def _first_basket(source: Source, grid: Grid) -> int:
    """Baskets mostly have no header. One shows by names such as `items`, or `Item 1`, `Item 2`."""
    flag, wanted = source.flag("header-row"), source.options.header_row
    if wanted is not None:
        return sum(place <= wanted for place in grid.places)
    below = Counter(chain.from_iterable(grid.rows[1:]))
    first = 0
    for index, row in enumerate(grid.rows[:MAX_TITLE_ROWS]):
        names = [cell for cell in row if cell.strip()]
        if any(below[name] > bool(index) for name in names):
            break  # items recur
        stems = (re.sub(r"\d+", "", name) for name in names)
        is_numbered = len(names) > 2 and names == list(map(str, range(len(names))))
        if is_numbered or any(map(cells.is_usual_name, stems)):
            first = index + 1
        elif first or len(names) > 1:
            break  # not a title either
    if first:
        source.note(f"took {grid.where([first - 1])} for the header. If not, pass {flag} 0.")
    return first


def _preamble(source: Source, grid: Grid) -> int:
    """How many rows at the top are blank, comments, or a title with a gap below it."""
    rows, end = grid.rows, 0
    if source.options.header_row is not None:
        return 0
    if len(rows) > 2 and n_filled(rows[0]) == 1 and not n_filled(rows[1]):
        end = 2 * (" " in rows[0][0].strip() and not any(rows[0][0] in row for row in rows[2:]))
    while end < len(rows) and (not rows[end] or rows[end][0].startswith("# ")):
        end += 1
    if end:
        where, flag = grid.where(list(range(end))), source.flag("header-row")
        source.note(f"skipped {where} above the baskets. If that is wrong, pass {flag} 0.")
    return end


def _is_id(name: str, records: Records, known: Set[str]) -> bool:
    column = records.columns[name]
    is_first = name == next(iter(records.columns))
    is_distinct = len(set(column)) == len(column) > 3 and known.isdisjoint(map(str.strip, column))
    return cells.ends_like(name, cells.ID_NAMES) or (is_first and is_distinct)


def _separator(column: Sequence[str]) -> str | None:
    """What stands between the items of a cell; "" for the lists of JSON and Parquet."""
    some = sample(column)
    if any(isinstance(cell, cells.Joined) for cell in some):
        return ""
    counts = {mark: sum(mark in cell for cell in some) for mark in (*DELIMITERS, "\n")}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def _items(cell: str, separator: str | None) -> Row:
    if isinstance(cell, cells.Joined):
        parts = cell.parts
    elif separator and cell[:1] + cell[-1:] in ("[]", "{}"):  # a list as pandas or SQL spells it
        parts = [part.strip(" '\"") for part in cell[1:-1].split(separator)]
    else:
        parts = cell.split(separator) if separator else [cell]
    clean = (unicodedata.normalize("NFC", part.strip()) for part in parts)
    return [item for item in clean if item.lower() not in _NO_ITEM]
