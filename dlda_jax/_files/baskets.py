"""Baskets: each row lists its items, one to a cell or several in a cell."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from itertools import chain, zip_longest

import numpy as np
from scipy import sparse

from .._wording import counted, listed, named
from . import cells
from .columns import MOST_ANSWERS
from .delimited import SPACES, read_grid
from .formats import read_records
from .grid import Grid, doubtful_header, has_ids
from .header import BODY_ROWS, MAX_TITLE_ROWS, Row, column_of
from .matrices import Matrix
from .records import SAMPLE_ROWS, Records, distinct_names, is_default_name, sample
from .source import Source
from .summaries import SUM
from .workbook import read_sheet

_ANSWERS = cells.YES | cells.NO | cells.MISSING | {"0", "1"}
_ABOUT_BASKETS = cells.ID_NAMES | cells.ROW_NAMES | {"name", "date"}
_ENCLOSED = re.compile(r'"[^"]*"|\([^()]*\)')


def read_basket_records(source: Source, format: str) -> Records:
    """Rows of any length, as columns. An empty line is an empty basket."""
    if format in ("json", "parquet"):
        return read_records(source, format, for_texts=True)
    grid = read_sheet(source) if format == "xlsx" else read_grid(source, _delimiter(source))
    if not grid.rows:
        raise source.error("there are no rows.")
    header, body = _locate_baskets(source, grid)
    if len(header) > 1:
        is_kept = any if has_ids([grid.rows[index] for index in body[:SAMPLE_ROWS]]) else bool
        body = [index for index in body if is_kept(grid.rows[index])]
    while body and not any(grid.rows[body[-1]]):
        body.pop()
    if not body:
        raise source.error("there are no rows.")
    rows = [_rejoined(grid.rows[index], grid.delimiter) for index in body]
    width = max(map(len, rows))
    source.check_shape(len(rows), width, len(rows) * width)
    names = distinct_names([*header, *[""] * width][:width])
    pairs = zip(names, zip_longest(*rows, fillvalue=""), strict=True)
    columns = {name: column for name, column in pairs if any(column) or not is_default_name(name)}
    if n_empty := sum(not any(row) for row in rows):
        source.note(f"took {counted(n_empty, 'empty row')} for baskets with no item.")
    return Records(dict(columns), [grid.places[index] for index in body], grid.place_name)


def read_baskets(source: Source, records: Records, names: list[str]) -> Matrix:
    """The items in the columns `names`."""
    used = [name for name in names if not _is_about_baskets(name, records, source.known)] or names
    stems = Counter(re.sub(r"\d+", "", name) for name in used)
    slots = [name for name in used if stems[re.sub(r"\d+", "", name)] > 1]
    marks = {name: None if name in slots else _separator(records.columns[name]) for name in used}
    split = {n: {cell: _items(cell, marks[n]) for cell in set(records.columns[n])} for n in used}
    found = {name: list(map(split[name].__getitem__, records.columns[name])) for name in used}
    uses = {name: Counter(chain(*found[name])) for name in used}
    n_columns = Counter(chain(*uses.values()))
    lists = [name for name in used if marks[name]]
    # Comments and people's names have commas too, but their parts do not recur.
    lists = [name for name in lists if 3 * len(uses[name]) < uses[name].total()] or lists
    shared = [name for name in used if any(n_columns[item] > 1 for item in uses[name])]
    if len(shared) > 1 and used[0] not in shared and len(uses[used[0]]) > MOST_ANSWERS:
        used = used[1:]  # customers, whom no header names
    used = [name for name in used if name in (slots + shared if slots else lists or shared or used)]
    if unused := [name for name in names if name not in used]:
        source.note(f"left {named(unused)} out of the fit, as no list of items.")
    items = {item: at for at, item in enumerate({i: 0 for name in used for i in uses[name]})}
    later = {item for name in used for basket in found[name][1:SAMPLE_ROWS] for item in basket}
    if not items or (len(later) > 1 and _ANSWERS.issuperset(map(cells.plain, later))):
        raise source.error("this lists no items. For a table of yes and no, pass --format csv.")
    rows = np.concatenate([np.repeat(range(len(records)), [*map(len, found[n])]) for n in used])
    columns = [items[item] for name in used for basket in found[name] for item in basket]
    matrix = sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(records), len(items)))
    matrix.data[:] = 1
    source.note(f"read {counted(len(records), 'basket')}, with items such as {listed(items, 3)}.")
    return Matrix(matrix, list(items), records)


def _delimiter(source: Source) -> str:
    """The one on most lines. The rows are uneven, so nothing else can tell."""
    top = source.lines[:SAMPLE_ROWS]
    is_whole = any('"' in line or line.strip() in source.known for line in top if " " in line)
    mark = _commonest("\t,;|", top) or ("," if is_whole else SPACES)
    is_one_column = any(re.fullmatch(f'"[^"]*[{mark}][^"]*"', line) for line in top)
    return source.options.delimiter or ("," if is_one_column else mark)


def _separator(column: Sequence[str]) -> str | None:
    """What stands between the items of a cell."""
    some = sample(column)
    return "\t" if any(isinstance(c, cells.Joined) for c in some) else _commonest("\t;|,\n", some)


def _commonest(marks: str, texts: list[str]) -> str | None:
    bare = [_ENCLOSED.sub("", text) for text in texts]
    counts = {mark: sum(mark in text for text in bare) for mark in marks}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def _locate_baskets(source: Source, grid: Grid) -> tuple[Row, list[int]]:
    """The header, which may be empty, and the baskets' rows. Items recur, and little else does."""
    rows, wanted = grid.rows, source.options.header_row
    known = set(map(cells.plain, source.known))
    some = {*range(len(rows))[:MAX_TITLE_ROWS], *range(0, len(rows), 1 + len(rows) // 10_000)}
    uses = Counter(chain.from_iterable(_pieces(rows[index]) for index in some))

    is_numbered = len(rows[0]) > 2 and rows[0] == list(map(str, range(len(rows[0]))))  # by pandas

    def is_basket(index: int) -> bool:
        pieces = _pieces(rows[index]) if is_numbered <= index < len(rows) else ()
        return any(uses[piece] > (index in some) or piece in known for piece in pieces)

    def is_header(index: int) -> bool:
        below = rows[index + 1 : index + BODY_ROWS]
        return index < is_numbered or any(
            cells.is_usual_name(re.sub(r"\d+", "", name))
            or name.endswith("?")
            or (cells.kind(name) == "word" and _holds_codes(column_of(below, at)))
            for at, name in enumerate(rows[index][:20])
        )

    top = range(min(max(1, len(rows) - 1), MAX_TITLE_ROWS))
    top = top[: next((index for index in top if is_basket(index) and is_basket(index + 1)), None)]
    heads = [index for index in top if not is_basket(index) and is_header(index)]
    titles = [index for index in top if not any(rows[index]) or rows[index][0].startswith("# ")]
    first = max(heads or [i for i in titles if not any(map(is_basket, range(i)))] or [-1]) + 1
    if wanted is not None:
        first = sum(place <= wanted for place in grid.places)
    elif first:
        flag, place = source.flag("header-row"), grid.where([first - 1])
        source.note(f"took the baskets to begin below {place}. If they do not, pass {flag} 0.")
    elif top and not is_basket(0) and 20 * list(uses.values()).count(1) < uses.total():
        raise doubtful_header(source, grid, 0)
    body = list(range(first, len(rows)))
    filled = [index for index in body if any(rows[index])]
    ends = [index for index in filled[1:][-3:] if not is_basket(index) and not any(rows[index - 1])]
    ends = ends if ends and not any(map(is_basket, range(ends[0], len(rows)))) else []
    sums = [index for index in filled if _is_sum(rows[index])]
    skipped = {*sums, *(index for index in filled if ends and index >= ends[0])}
    header = rows[first - 1] if first and (heads or wanted) else []
    return header, grid.without(source, body, skipped, "totals or remarks")


def _is_sum(row: Row) -> bool:
    label, *rest = filter(None, row)
    return bool(SUM.fullmatch(label.rstrip(": "))) and all(cells.kind(c) == "number" for c in rest)


def _pieces(row: Row) -> set[str]:
    return {cells.plain(piece) for piece in re.split("[\t;|,\n]", ",".join(row))} - {""}


def _holds_codes(column: Sequence[str]) -> bool:
    kinds = list(map(cells.kind, sample(column)))
    return max(kinds.count("number"), kinds.count("code")) > 0.9 * len(kinds)


def _is_about_baskets(name: str, records: Records, known: Set[str]) -> bool:
    """Ids, customers, dates and amounts."""
    column, some = records.columns[name], sample(records.columns[name])
    if some and all(cells.is_date_or_address(cells.plain(cell)) for cell in some):
        return True
    if _separator(column) or not known.isdisjoint(map(str.strip, some)):
        return False
    others = (other for other in records.columns.values() if any(other))
    is_code = _holds_codes(column) and not all(map(_holds_codes, others))
    is_distinct = name == next(iter(records.columns)) and len(set(column)) == len(column) > 3
    return is_distinct or cells.ends_like(name, _ABOUT_BASKETS) or (is_code and all(column))


def _items(cell: str, separator: str | None) -> Row:
    if isinstance(cell, cells.Joined):
        parts = cell.parts
    elif separator and cell[:1] + cell[-1:] in ("[]", "{}"):  # a list as pandas or SQL spells it
        parts = [part.strip(" '\"") for part in _rejoined(cell[1:-1].split(separator), separator)]
    else:
        parts = _rejoined(cell.split(separator), separator) if separator else [cell]
    return [part.strip() for part in parts if cells.plain(part) not in cells.MISSING]


def _rejoined(parts: Row, separator: str | None) -> Row:
    """A separator in brackets, as in `Shared (scooter, bike)`, divides nothing."""
    if not separator or "(" not in (text := "\0".join(parts)):
        return parts
    return _ENCLOSED.sub(lambda found: found[0].replace("\0", separator), text).split("\0")
