"""Seeds: the names of clusters, each with a few words or example texts."""

import json
import re
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from .._wording import counted, listed
from . import cells
from .delimited import find_delimiter, read_grid
from .formats import detect_format, read_records
from .header import Row, n_filled
from .source import InputError, Source
from .workbook import read_sheet

_NAME_HEADINGS = cells.LABEL_NAMES | {"name", "category", "topic", "group", "theme", "code"}
_SURE_HEADINGS = frozenset({"text", "seed", "keyword"})
_SEED_HEADINGS = cells.TEXT_NAMES | _SURE_HEADINGS | {"word", "example", "term", "phrase"}
_NAMED_LINE = re.compile(
    r'\s*(?:[-*•] |\d+[.)] )?([^:："\t]+(?=[:：])|[^,;"\t]+?(?= [-–=] ))(?:[:：]| . )(.*)'
)
_NAME, _WORD, _TEXT = range(3)  # how much like a name a cell looks, from the most


def read_seeds(path: str | Path) -> tuple[dict[str, list[str]], list[str]]:
    """The seeds by name, in the file's order, and notes on how they were read."""
    source = Source(path)
    seeds: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}
    for name, *given in _named_rows(source):
        found = [seed for cell in given for seed in _seeds_in(cell)]
        if not name.strip():
            raise _refusal(source, f"no cluster's name stands before {listed(found, 3)}")
        seeds.setdefault(spellings.setdefault(cells.plain(name), name.strip()), []).extend(found)
    if not seeds or not all(seeds.values()):
        empty = listed(name for name in seeds if not seeds[name]) or "any cluster"
        raise _refusal(source, f"no seeds for {empty}")
    source.note(f"read seeds for {counted(len(seeds), 'cluster')}: {listed(seeds)}.")
    return seeds, source.notes


def _refusal(source: Source, problem: str) -> InputError:
    return source.error(
        f"{problem}. Write lines such as 'Billing: invoice, refund', or a table with the header "
        "'name,seeds'."
    )


def _named_rows(source: Source) -> list[Row]:
    """Rows of a name and then its seeds."""
    format = detect_format(source, for_texts=True)
    if format == "json" and (by_name := _json_by_name(source)):
        return by_name
    if format in ("json", "parquet", "folder"):
        columns = read_records(source, format, for_texts=True).columns
        rows = [list(columns), *map(list, zip(*columns.values(), strict=True))]
    elif format == "xlsx":
        rows = read_sheet(source).rows
    elif 2 * sum(map(bool, map(_NAMED_LINE.match, source.lines))) > n_filled(source.lines):
        rows = [[line.rstrip(",;")] for line in source.lines]
    else:
        delimiter = find_delimiter(source, is_table=True, allow_spaces=False)
        rows = read_grid(source, delimiter or ",").rows
    rows = [row for row in rows if not re.match(r"#\s|#[^:,;\t]*$", "\t".join(row).strip())]
    filled = [row for row in rows if n_filled(row)]
    gaps = [at for at, row in enumerate(rows) if not n_filled(row)]
    if gaps == [1] and len(filled) > 2 and re.fullmatch("[^,;]+: [^,;]+", "".join(rows[0])):
        raise _refusal(source, "line 1 may be a title; begin it with '# ', or close the gap below")
    margin = min((next(at for at, cell in enumerate(r) if cell.strip()) for r in filled), default=0)
    filled = [row[margin:] for row in filled]
    named = [_NAMED_LINE.fullmatch(row[0]) for row in filled]
    is_lines = 2 * sum(map(bool, named)) > len(filled)
    begins = [
        bool(name) if is_lines else n_filled(r) > 1 for name, r in zip(named, filled, strict=True)
    ]
    if start := begins.index(True) if any(begins) else 0:
        source.note(f"skipped {listed(row[0] for row in filled[:start])} as a title.")
    if not is_lines:
        return _from_table(source, filled[start:])
    lines = []
    for name, row in zip(named[start:], filled[start:], strict=True):
        if name is None:
            raise _refusal(source, f"most lines have a name and a colon, but not {listed(row)}")
        lines.append([*name.groups(), *row[1:]])
    return lines[1:] if all(_headings(lines[0])) and n_filled(lines[0]) == 2 else lines


def _json_by_name(source: Source) -> list[Row] | None:
    """A JSON object such as Python takes. Of any other, the table's reader names the fault."""
    with suppress(ValueError, RecursionError, AttributeError):
        items = json.loads(source.text).items()
        rows = [[name, *(part if isinstance(part, list) else [part])] for name, part in items]
        return rows if all(isinstance(cell, str) for row in rows for cell in row) else None
    return None


def _headings(row: Row) -> tuple[list[int], list[int]]:
    """Which cells would head the names, and which the seeds."""
    stems = [re.sub(r"\d+", "", cell) for cell in row]
    names = [at for at, stem in enumerate(stems) if cells.ends_like(stem, _NAME_HEADINGS)]
    seeds = [at for at, stem in enumerate(stems) if cells.ends_like(stem, _SEED_HEADINGS)]
    return names, [at for at in seeds if at not in names]


def _from_table(source: Source, rows: list[Row]) -> list[Row]:
    """A header, or else the look of the cells, says whether the names run down or across."""
    if not rows or max(map(n_filled, rows)) == 1:
        return rows
    columns = list(map(list, zip_longest(*rows, fillvalue="")))
    names, seeds = _headings(rows[0])
    is_sure = any(cells.is_named(cell, _SURE_HEADINGS) for cell in rows[0])
    if seeds and (is_sure or any(cells.is_named(rows[0][at], _NAME_HEADINGS) for at in names)):
        name = names[-1] if names else int(seeds == [0])
        source.note(f"took {listed(filter(None, rows[0]))} for the header.")
        wanted = [name, *seeds, *(at for at in range(seeds[0], len(columns)) if not columns[at][0])]
        return [list(row) for row in zip(*(columns[at][1:] for at in wanted), strict=True)]
    columns = [column for column in columns if n_filled(column)]
    is_by_row, is_by_column = _begin_with_names(rows), _begin_with_names(columns)
    if is_by_row != is_by_column:
        return rows if is_by_row else columns
    if len(rows) == 1 or rows[0][0] in columns[0][1:] or n_filled(rows[0]) < len(columns):
        return rows
    raise _refusal(source, "it is unclear which cells name the clusters")


def _begin_with_names(rows: list[Row]) -> bool:
    def look(cell: str) -> int:
        if len(cell.split()) > 3 or re.search("[,;]", cell):
            return _TEXT
        return _NAME if cell.strip()[:1].isupper() else _WORD

    looks = [[look(cell) for cell in row if cell.strip()] for row in rows]
    return all(row[0].strip() for row in rows) and all(own[0] < max(own) for own in looks)


def _seeds_in(cell: str) -> list[str]:
    """A list of words is several seeds. A sentence is one, whatever commas it has."""
    parts = cell.parts if isinstance(cell, cells.Joined) else re.split("[,;、，\t]", cell)
    is_list = isinstance(cell, cells.Joined) or all(len(part.split()) <= 2 for part in parts)
    found = (seed.strip().strip('"') for seed in (parts if is_list else [cell]))
    return list(filter(None, found))
