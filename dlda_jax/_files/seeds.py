"""Seeds: the names of clusters, each with a few words or example texts."""

import json
import re
from pathlib import Path

from .._wording import counted, listed
from . import cells
from .delimited import DELIMITERS, find_delimiter, read_grid
from .formats import detect_format, read_records
from .header import Row, n_filled
from .source import Source
from .workbook import read_sheet

_NAME_HEADINGS = cells.LABEL_NAMES | {"name", "category", "topic", "group"}
_SEED_HEADINGS = cells.TEXT_NAMES | {"seed", "word", "keyword", "example"}
_NAMED_LINE = re.compile(rf"([^:{''.join(DELIMITERS)}\"]+):(.*)")


def read_seeds(path: str | Path) -> tuple[dict[str, list[str]], list[str]]:
    """The seeds by name, in the file's order, and notes on how they were read."""
    source = Source(path)
    seeds: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}
    for name, *given in _without_header(source, [row for row in _rows(source) if n_filled(row)]):
        found = [seed for cell in given for seed in _seeds_in(cell)]
        if not name.strip():
            raise source.error(f"no cluster's name stands before {listed(found, 3)}.")
        seeds.setdefault(spellings.setdefault(cells.plain(name), name.strip()), []).extend(found)
    if not seeds or not all(seeds.values()):
        empty = listed(name for name in seeds if not seeds[name]) or "any cluster"
        raise source.error(f"no seeds for {empty}. Write lines such as 'Billing: invoice, refund'.")
    source.note(f"read seeds for {counted(len(seeds), 'cluster')}: {listed(seeds)}.")
    return seeds, source.notes


def _rows(source: Source) -> list[Row]:
    format = detect_format(source, for_texts=True)
    if format == "xlsx":
        return read_sheet(source).rows
    if format == "json" and (by_name := _json_by_name(source)):
        return by_name
    if format in ("json", "parquet", "folder"):
        columns = read_records(source, format, for_texts=True).columns
        return [list(columns), *map(list, zip(*columns.values(), strict=True))]
    lines = [line for line in source.lines if line.strip() and not line.startswith("# ")]
    named = list(filter(None, map(_NAMED_LINE.fullmatch, lines)))
    if len(named) == len(lines):
        return [list(match.groups()) for match in named]
    grid = read_grid(source, find_delimiter(source, is_table=True, allow_spaces=False) or ",")
    return _split_names(source, [row for row in grid.rows if n_filled(row)])


def _split_names(source: Source, rows: list[Row]) -> list[Row]:
    """Lines of `name: seeds` that a spreadsheet has spread over cells."""
    unnamed = [row for row in rows if ":" not in row[0]]
    if not unnamed:
        return [[*row[0].split(":", 1), *row[1:]] for row in rows]
    if unnamed[0] is not rows[0] and 2 * len(unnamed) < len(rows):
        raise source.error(
            f"most lines begin with a name and a colon, but not {listed(unnamed[0])}."
        )
    return rows


def _json_by_name(source: Source) -> list[Row] | None:
    """A JSON object such as Python takes."""
    try:
        document = json.loads(source.text)
    except (ValueError, RecursionError):
        return None  # the table's reader names the fault
    if not isinstance(document, dict):
        return None
    rows = [
        [name, *(part if isinstance(part, list) else [part])] for name, part in document.items()
    ]
    return rows if all(isinstance(cell, str) for row in rows for cell in row) else None


def _without_header(source: Source, rows: list[Row]) -> list[Row]:
    """Rows of a name and then its seeds. Only usual headings tell a header from a first seed."""
    head = rows[0] if rows else []
    names = [at for at, cell in enumerate(head) if cells.ends_like(cell, _NAME_HEADINGS)]
    seeds = [at for at, cell in enumerate(head) if cells.is_named(cell, _SEED_HEADINGS)]
    if not names and not (seeds and cells.is_named(head[seeds[0]], frozenset({"text", "seed"}))):
        return rows
    name = names[0] if names else int(seeds == [0])
    body = [row + [""] * (len(head) + 1 - len(row)) for row in rows[1:]]
    unused = {name, *(set(range(len(head))) - set(seeds) if seeds else ())}
    source.note(f"took {listed(head)} for the header.")
    return [[row[name], *(cell for at, cell in enumerate(row) if at not in unused)] for row in body]


def _seeds_in(cell: str) -> list[str]:
    """A list of words is several seeds. A sentence is one, whatever commas it has."""
    parts = cell.parts if isinstance(cell, cells.Joined) else re.split("[,;]", cell)
    is_list = isinstance(cell, cells.Joined) or all(len(part.split()) <= 2 for part in parts)
    return [seed.strip() for seed in (parts if is_list else [cell]) if seed.strip()]
