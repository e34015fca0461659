"""Rows of cells, as CSV files and sheets hold them, to named columns."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass
from itertools import islice, takewhile, zip_longest
from operator import itemgetter, not_

from .._wording import counted, listed, named
from . import cells
from .header import BODY_ROWS, MAX_TITLE_ROWS, DoubtfulHeaderError, Row, find_head, n_filled
from .records import SAMPLE_ROWS, Records, distinct_names
from .source import InputError, Source
from .summaries import find_summaries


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

    def without(self, source: Source, body: list[int], gone: set[int], what: str) -> list[int]:
        if gone:
            source.note(f"skipped {what} ({self.where(sorted(gone))}).")
        return [index for index in body if index not in gone]


def to_records(source: Source, grid: Grid, *, for_texts: bool) -> Records:
    header, first = _locate_table(source, grid)
    body = _data_rows(source, grid, header, first, for_texts=for_texts)
    if not body:
        raise source.error(f"there are no rows{' below the header' if header else ''}.")
    rows, has_header = [grid.rows[index] for index in body], header is not None
    if header is None:
        widths = Counter(map(len, rows))
        header = [""] * max(1, min(widths, key=lambda width: (-widths[width], width)))
    elif _has_row_names(header, rows):
        source.note("the header is one name short; took the first column for row names.")
        header = ["", *header]
    source.check_shape(len(body), len(header), len(body) * len(header))
    if set(map(len, rows)) != {len(header)}:
        rows = _even_rows(source, grid, header, body)
    names = distinct_names(header)
    columns = [list(map(itemgetter(index), rows)) for index in range(len(header))]
    used = [index for index, column in enumerate(columns) if header[index].strip() or any(column)]
    if not used:
        raise source.error("there are no rows.")
    if not has_header:
        used = list(range(used[0], used[-1] + 1))  # only their positions identify the columns
    found = {names[index]: columns[index] for index in used}
    places = [grid.places[index] for index in body]
    return Records(dict(found), places, grid.place_name, delimiter=grid.delimiter)


def has_ids(rows: list[Row]) -> bool:
    """Whether each record has a cell of its own, so that an empty row is none."""
    rows = [row[:20] for row in rows if any(row)]
    return any(len(set(c) - {""}) >= len(rows) - 1 > 2 for c in zip_longest(*rows, fillvalue=""))


def doubtful_header(source: Source, grid: Grid, index: int) -> InputError:
    flag = source.flag("header-row")
    return source.error(
        f"{grid.where([index])} could be the names of the columns, or data. Pass {flag} "
        f"{grid.places[index]} if it has names, or {flag} 0 if the file has none."
    )


def _locate_table(source: Source, grid: Grid) -> tuple[Row | None, int]:
    """The header, if there is one, and the index of the first row after it."""
    flag, wanted = source.flag("header-row"), source.options.header_row
    if wanted == 0:
        return None, 0
    rest = range(bisect_left(grid.places, wanted or 0), len(grid.rows))
    filled = (index for index in rest if n_filled(grid.rows[index]))
    top = list(islice(filled, MAX_TITLE_ROWS + BODY_ROWS))
    if wanted and (not top or grid.places[top[0]] != wanted):
        raise source.error(f"{flag} is {wanted}, but no filled row begins there.")
    if not top:
        raise source.error("there are no rows.")
    if not wanted and len(source.known) > 1:
        named_rows = [at for at, index in enumerate(top) if source.known <= set(grid.rows[index])]
        top, wanted = (top[named_rows[0] :], 1) if named_rows else (top, None)
    gaps = [at for at in range(1, len(top)) if top[at] > top[at - 1] + 1]
    margin = min(len(list(takewhile(not_, grid.rows[index]))) for index in top)
    try:
        head = find_head([grid.rows[index][margin:] for index in top], gaps, is_given=bool(wanted))
    except DoubtfulHeaderError as error:
        raise doubtful_header(source, grid, top[error.args[0]]) from None
    # These notes go into the report, so they quote no cell.
    titles, (start, *more) = top[: head.n_titles], top[head.n_titles :][: head.n_rows or 1]
    if titles:
        source.note(f"skipped {grid.where(titles)} as a title. If that is wrong, pass {flag}.")
    if head.names is None:
        source.note(f"found no header. If there is one, pass {flag} {grid.places[start]}.")
        return None, start if titles else 0
    if more:
        source.note(f"took {grid.where([start, *more])} together for the header.")
    elif not head.is_sure:
        source.note(f"took {grid.where([start])} for the header. If it is data, pass {flag} 0.")
    return [""] * margin + head.names, max([start, *more]) + 1


def _data_rows(
    source: Source, grid: Grid, header: Row | None, first: int, *, for_texts: bool
) -> list[int]:
    rows, body = grid.rows, list(range(first, len(grid.rows)))
    if len(header) == 1 if header else all(len(row) <= 1 for row in rows[first:]):
        # A blank line is an empty text, and at the end so is "".
        return body[: max((at + 1 for at, index in enumerate(body) if rows[index]), default=0)]
    others = [row for row in rows[first:][:SAMPLE_ROWS] if row != header]
    # 0,1 is also a row of data, and so is one that ticks every box with its option.
    if header and not any(a == b != "" for row in others for a, b in zip_longest(header, row)):
        repeats = {index for index in body if rows[index] == header}
        body = grid.without(source, body, repeats, "a repeat of the header")
    gaps = {at for at, index in enumerate(body) if any(rows[index]) > any(rows[index - 1])}
    summaries = {body[at] for at in find_summaries([rows[index] for index in body], gaps)}
    body = grid.without(source, body, summaries, "totals or remarks")
    end = next((index for index in reversed(body) if n_filled(rows[index])), first - 1)
    # One bare row is a record with every value missing; spreadsheets leave their debris in runs.
    end += [index for index in range(end + 1, len(rows)) if rows[index]] == [end + 1]
    body = [index for index in body if index <= end]
    needs_id = not for_texts and has_ids(others)
    blank = {index for index in body if not rows[index] or (needs_id and not any(rows[index]))}
    return grid.without(source, body, blank, counted(len(blank), "blank row"))


def _has_row_names(header: Row, rows: list[Row]) -> bool:
    """R leaves the column of row names out of the header."""
    return (
        all(len(row) == len(header) + 1 for row in rows)
        and any(row[-1].strip() for row in rows)
        and not any(cell.startswith(" ") for row in rows[:SAMPLE_ROWS] for cell in row)
        and len({row[0] for row in rows}) == len(rows) > 1
    )


def _even_rows(source: Source, grid: Grid, header: Row, body: list[int]) -> list[Row]:
    """Rows as wide as the header: short ones are padded, and long ones joined up again."""
    width, rows = len(header), {index: grid.rows[index] for index in body}
    named_width = max((i + 1 for i, name in enumerate(header) if name.strip()), default=width)
    if short := [index for index, row in rows.items() if 0 < len(row) < named_width]:
        source.note(f"found too few cells in {grid.where(short)}; the rest count as empty.")
    if long := [index for index, row in rows.items() if n_filled(row[width:])]:
        even = list(islice((row for row in rows.values() if len(row) == width), SAMPLE_ROWS))
        free = [
            at
            for at, name in enumerate(header)
            if cells.ends_like(name, cells.TEXT_NAMES)
            or any(cells.kind(row[at]) == "prose" for row in even)
        ]
        # Only a lone column of free text can hold an unquoted delimiter.
        if len(free) != 1 or grid.delimiter is None:
            raise RaggedError(
                f"{source.name}: {grid.where(long)}: {len(rows[long[0]])} cells, but the table has "
                f"{width} columns. Put cells that hold the delimiter in double quotes, or check "
                f"{source.flag('delimiter')} and {source.flag('header-row')}."
            )
        for index in long:
            row, start, stop = rows[index], free[0], free[0] + 1 + len(rows[index]) - width
            rows[index] = [*row[:start], grid.delimiter.join(row[start:stop]), *row[stop:]]
        name = named([distinct_names(header)[free[0]]])
        source.note(f"found too many cells in {grid.where(long)}; took them as part of {name}.")
    return [row[:width] + [""] * (width - len(row)) for row in rows.values()]
