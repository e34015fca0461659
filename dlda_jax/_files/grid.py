"""Rows of cells, as CSV files and sheets hold them, to named columns."""

from collections import Counter
from dataclasses import dataclass
from operator import itemgetter

from .._wording import counted, listed, quoted
from . import cells
from .header import SURE, Row, find_header, holds_own_name, n_filled, n_subheadings
from .records import SAMPLE_ROWS, Records, distinct_names
from .source import InputError, Source

_TOTALS = frozenset({"total", "totals", "grand total", "sum"})


class RaggedError(InputError):
    """Rows are longer than the table is wide."""


@dataclass(frozen=True)
class Grid:
    """Rows and the line on which each begins. A blank line is a row with no cells."""

    rows: list[Row]
    places: list[int]
    place_name: str = "line"
    delimiter: str | None = None

    def where(self, indices: list[int]) -> str:
        plural = "s" if len(indices) > 1 else ""
        return f"{self.place_name}{plural} {listed((self.places[i] for i in indices), 5)}"


def to_records(source: Source, grid: Grid) -> Records:
    header, first = _locate_table(source, grid)
    body = _data_rows(source, grid, header, first)
    if not body:
        below = f" below the header {listed(header)}" if header else ""
        raise source.error(f"there are no rows{below}.")
    has_header = header is not None
    if header is None:
        header = [""] * _usual_width([grid.rows[index] for index in body])
    elif _has_row_names(grid, header, body):
        source.note("the header is one name short; took the first column for row names.")
        header = ["", *header]
    source.check_shape(len(body), len(header), len(body) * len(header))
    rows = _even_rows(source, grid, header, body)
    names = distinct_names(header)
    columns = [list(map(itemgetter(index), rows)) for index in range(len(header))]
    used = [index for index, column in enumerate(columns) if header[index].strip() or any(column)]
    if used and not has_header:
        used = list(range(used[0], used[-1] + 1))  # only their positions identify the columns
    records = Records(
        {names[index]: columns[index] for index in used},
        [grid.places[index] for index in body],
        grid.place_name,
        delimiter=grid.delimiter,
    )
    return _without_totals(source, records)


def has_ids(rows: list[Row]) -> bool:
    """Whether each record begins with a cell of its own, so that an empty row is none."""
    firsts = [row[0].strip() for row in rows if n_filled(row)]
    return len(set(firsts) - {""}) >= len(firsts) - 1 > 2


def _locate_table(source: Source, grid: Grid) -> tuple[Row | None, int]:
    """The header, if there is one, and the index of the first row after it."""
    flag, wanted = source.flag("header-row"), source.options.header_row
    if wanted == 0:
        return None, 0
    if wanted is not None:
        if wanted not in grid.places or not n_filled(grid.rows[grid.places.index(wanted)]):
            raise source.error(f"{flag} is {wanted}, but no filled row begins there.")
        return grid.rows[grid.places.index(wanted)], grid.places.index(wanted) + 1
    start, score = find_header(grid.rows)
    if not any(map(n_filled, grid.rows[start:])):
        raise source.error("there are no rows.")
    titles = [index for index in range(start) if n_filled(grid.rows[index])]
    if titles:
        source.note(f"skipped {grid.where(titles)} as a title. If that is wrong, pass {flag}.")
    row = f"{grid.where([start])} ({listed(filter(None, grid.rows[start]), 3)})"
    if score <= 0:
        source.note(f"found no header, so {row} is data. If not, pass {flag} {grid.places[start]}.")
        return None, start if titles else 0
    # Above a lone column, any name but "text" could also be the first text.
    names = [cells.plain(cell) for cell in grid.rows[start] if cell]
    if score < SURE or (len(names) == 1 and names != ["text"]):
        source.note(f"took {row} for the header. If it is data, pass {flag} 0.")
    return grid.rows[start], start + 1


def _data_rows(source: Source, grid: Grid, header: Row | None, first: int) -> list[int]:
    rows, end = grid.rows, len(grid.rows)
    is_one_column = n_filled(header) == 1 == len(header) if header else grid.delimiter is None
    is_one_column &= all(len(row) <= 1 for row in rows[first:]) or bool(header)
    # A lone column spells an empty text as "", which is a row wherever it stands.
    while end > first and not (rows[end - 1] if is_one_column else n_filled(rows[end - 1])):
        end -= 1
    bare = [index for index in range(end, len(rows)) if rows[index]]
    if bare == [end]:
        end += 1  # a record with every value missing; spreadsheets leave their debris in runs
    elif bare:
        source.note(f"left out {counted(len(bare), 'empty row')} at the end ({grid.where(bare)}).")
    body = list(range(first, end))
    if is_one_column:
        return body
    if blank := [index for index in body if not rows[index]]:
        source.note(f"skipped {counted(len(blank), 'blank row')} ({grid.where(blank)}).")
        body = [index for index in body if rows[index]]
    if header is None:
        return body
    top = [rows[index] for index in body[:SAMPLE_ROWS]]
    # Numbered columns are left alone: 0,1 is also a row of data. So is one that ticks every box.
    columns = zip(*(row for row in top if row != header), strict=False)
    is_unique = any(map(cells.n_words, header)) and not any(map(holds_own_name, header, columns))
    if repeats := [index for index in body if is_unique and rows[index] == header]:
        source.note(f"skipped a repeat of the header ({grid.where(repeats)}).")
        body = [index for index in body if rows[index] != header]
    if n_more := n_subheadings(header, [rows[index] for index in body[:SAMPLE_ROWS]]):
        source.note(f"skipped {grid.where(body[:n_more])} as units, questions or field codes.")
    return body[n_more:]


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(map(len, rows))
    return max(1, min(widths, key=lambda width: (-widths[width], width)))


def _has_row_names(grid: Grid, header: Row, body: list[int]) -> bool:
    """R leaves the column of row names out of the header."""
    rows = [grid.rows[index] for index in body]
    return (
        all(len(row) == len(header) + 1 for row in rows)
        and any(row[-1].strip() for row in rows)
        and not any(cell.startswith(" ") for row in rows[:SAMPLE_ROWS] for cell in row)
        and len({row[0] for row in rows}) == len(rows) > 1
    )


def _even_rows(source: Source, grid: Grid, header: Row, body: list[int]) -> list[Row]:
    """Rows as wide as the header: short ones are padded, and long ones joined up again."""
    width = len(header)
    rows = [grid.rows[index] for index in body]
    if set(map(len, rows)) == {width}:
        return rows
    named_width = max((i + 1 for i, name in enumerate(header) if name.strip()), default=width)
    short, long = [], []
    for position, row in enumerate(rows):
        if len(row) < width:
            if row and len(row) < named_width:
                short.append(body[position])
            rows[position] = row + [""] * (width - len(row))
        elif len(row) > width:
            if n_filled(row[width:]):
                long.append(position)
            else:
                rows[position] = row[:width]
    if short:
        source.note(
            f"found fewer than {width} cells in {counted(len(short), 'row')} "
            f"({grid.where(short)}); the rest count as empty."
        )
    if long:
        where = grid.where([body[position] for position in long])
        column = _free_text_column(header, rows)
        if column is None or grid.delimiter is None:
            raise RaggedError(
                f"{source.name}: {where}: {len(rows[long[0]])} cells, but the table has {width} "
                "columns. Put cells that hold the delimiter in double quotes, or check "
                f"{source.flag('delimiter')} and {source.flag('header-row')}."
            )
        for position in long:
            row = rows[position]
            stop = column + 1 + len(row) - width
            rows[position] = [*row[:column], grid.delimiter.join(row[column:stop]), *row[stop:]]
        source.note(
            f"found more than {width} cells in {counted(len(long), 'row')} ({where}); took the "
            f"extra delimiters as part of {quoted(distinct_names(header)[column])}."
        )
    return rows


def _free_text_column(header: Row, rows: list[Row]) -> int | None:
    """The only column that could hold an unquoted delimiter."""
    even = [row for row in rows if len(row) == len(header)][:SAMPLE_ROWS]
    candidates = [
        column
        for column, name in enumerate(header)
        if cells.ends_like(name, cells.TEXT_NAMES)
        or any(cells.n_words(row[column]) >= 3 for row in even)
    ]
    return candidates[0] if len(candidates) == 1 else None


def _without_totals(source: Source, records: Records) -> Records:
    columns = list(records.columns.values())
    if not columns:
        raise source.error("there are no rows.")
    if len(records) < 3 or cells.plain(columns[0][-1]) not in _TOTALS:
        return records

    def adds_up(column: list[float | None]) -> bool:
        total = sum(number or 0 for number in column[:-1])
        return column[-1] is not None and abs(total - column[-1]) <= 1e-6 * abs(total) > 0

    numbers = ([cells.as_number(cells.plain(cell)) for cell in column] for column in columns)
    if not any(map(adds_up, numbers)):
        return records
    source.note(f"left out the totals in {records.where(-1)}.")
    kept = {name: column[:-1] for name, column in records.columns.items()}
    return Records(kept, records.places[:-1], records.place_name)
