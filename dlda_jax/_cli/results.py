"""Tables of results, safe to open in a spreadsheet and to print in a terminal."""

import csv
import hashlib
import math
import os
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from itertools import compress
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from platformdirs import user_state_path

from .._files.cells import without_surrogates
from .._files.records import Records
from .._storage.atomic import atomic_path, uninterrupted
from .._storage.folder import digest
from .._table import Table
from .._wording import counted

Columns = Mapping[str, Sequence[Any] | np.ndarray]
Writer = Callable[[Path], object]

# Excel's limits. A longer cell spills into the rows below it.
MAX_CELL_LENGTH = 32_767
MAX_SHEET_COLUMNS = 16_384

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
# Escape sequences and control codes, which a terminal would obey, and halves of an emoji.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]"
    r"(?:(?<=\x1b)(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,200}(?:\x07|\x1b\\)))?"
)
_CURRENCY = "[$¢-¥\u20a0-\u20bf]"
# A lone dash, or a signed number with its separators and perhaps a currency or a short unit.
_AMOUNT = re.compile(
    rf" *(?:-|[+-] ?(?:{_CURRENCY}|[A-Z]{{3}} )? ?[.,]?\d[\d.,'’ \xa0\u202f]*(?:[eE][+-]?\d+)?"
    rf"(?:[%‰]|{_CURRENCY}|°?[^\W\d_]{{1,3}})?) *"
)


def assignments(
    records: Records,
    clusters: np.ndarray,
    names: Sequence[str],
    confidence: np.ndarray,
    last: Columns,
) -> Columns:
    """Each record's number and cluster, the user's own columns, and then the `last` ones.

    Those stand there so that scripts which count the user's columns from the left still find them.
    """
    # `row` comes first so that a byte-order mark never sticks to a name that a script looks up.
    columns: dict[str, Sequence[Any] | np.ndarray] = {
        "row": range(1, len(records) + 1),
        "cluster": clusters,
        "name": np.array(["", *names], dtype=object)[clusters + 1],
        "confidence": np.round(confidence.astype(np.float64), 4),
    }
    taken = {*columns, *last, *records.columns}
    for name, column in records.columns.items():
        if name in columns or name in last:
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        columns[name] = column
    columns.update(last)
    if len(columns) > MAX_SHEET_COLUMNS:
        warnings.warn(f"a spreadsheet shows only {MAX_SHEET_COLUMNS:,} columns.", stacklevel=2)
    return columns


def write_csv(path: Path, columns: Columns | Table) -> list[str]:
    """UTF-8, with the byte-order mark that Excel needs only if any character is not ASCII.

    Returns notes on the cells that were changed.
    """
    text, notes = _as_text(columns)
    is_ascii = all(name.isascii() and "".join(text[name]).isascii() for name in text)
    with path.open("w", encoding="utf-8", newline="") as stream:
        stream.write("" if is_ascii else "\ufeff")
        _write_rows(stream, text)
    return notes


def print_csv(stream: TextIO, columns: Columns | Table) -> list[str]:
    text, notes = _as_text(columns)
    _write_rows(stream, text)
    return notes


def write_together(writers: Mapping[Path, Writer]) -> None:
    """Write every file aside first; only when all are whole do they replace the old ones."""
    os.umask(closed := os.umask(0o077))
    with ExitStack() as last, ExitStack() as staged:
        for path, write in writers.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary = staged.enter_context(atomic_path(path))
            if temporary != path:
                with suppress(OSError):  # an old file may be more open than a new one would be
                    temporary.chmod(temporary.stat().st_mode & ~closed)
            write(temporary)
        last.enter_context(uninterrupted())
        staged.close()
        for path in filter(Path.is_file, writers):
            with suppress(OSError, RuntimeError):  # the latter for a user without a home
                _receipt(path).parent.mkdir(parents=True, exist_ok=True)
                _receipt(path).write_text(digest(path))


def has_changed(path: Path) -> bool:
    """Whether `write_together` wrote a file there, and this is no longer it."""
    with suppress(OSError, RuntimeError):
        return _receipt(path).read_text() != digest(path)
    return False


def _receipt(path: Path) -> Path:
    """A single result has no summary.json to hold its digest."""
    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
    return user_state_path("dlda_jax", appauthor=False) / "written" / name


def _as_text(columns: Columns | Table) -> tuple[dict[str, Sequence[str]], list[str]]:
    text: dict[str, Sequence[str]] = {}
    n_cut = n_guarded = 0
    for name in columns.columns if isinstance(columns, Table) else columns:
        column, safe = columns[name], {}
        cells = _spelled(column)
        is_numeric = isinstance(column, np.ndarray) and column.dtype.kind in "biuf"
        for row in () if is_numeric else _suspects(cells):
            guarded = _guard(cells[row])
            safe[row] = _fitted(guarded)
            n_guarded += guarded[:1] == "'" != cells[row][:1]
            n_cut += safe[row] != guarded
        heading = _fitted(_guard(name))
        while heading in text:
            heading += "_"
        text[heading] = list(map(safe.get, range(len(cells)), cells)) if safe else cells
    if n_cut:
        warnings.warn(
            f"cut {n_cut:,} cell(s) of the output to the {MAX_CELL_LENGTH:,} characters that a "
            "spreadsheet holds; the model saw them whole.",
            stacklevel=3,
        )
    note = (
        f"put an apostrophe before {counted(n_guarded, 'cell')} of the results that a spreadsheet "
        "would run as a formula."
    )
    return text, [note] if n_guarded else []


def _spelled(column: Sequence[Any] | np.ndarray) -> Sequence[str]:
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        values, positions = np.unique(column, return_inverse=True)
        return np.array(list(map(_spell, values.tolist())), object)[positions].tolist()
    cells = column.tolist() if isinstance(column, np.ndarray) else column
    if isinstance(cells, range):
        return list(map(str, cells))
    if set(map(type, cells)) <= {str}:
        return cells  # as the user's own columns are, which are then not copied
    spelled = {cell: _spell(cell) for cell in set(cells)}
    return list(map(spelled.__getitem__, cells))


def _suspects(cells: Sequence[str]) -> Iterable[int]:
    """The rows that may need a change, found quickly among a million that do not."""
    is_long = 2 * max(map(len, cells), default=0) > MAX_CELL_LENGTH
    if is_long or _UNPRINTABLE.search("".join(cells)):
        return range(len(cells))
    return compress(range(len(cells)), map(_FORMULA.match, cells))


def _guard(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    cell = _UNPRINTABLE.sub("", without_surrogates(cell))
    return "'" + cell if _FORMULA.match(cell) and not _AMOUNT.fullmatch(cell) else cell


def _spell(cell: Any) -> str:
    if isinstance(cell, tuple):
        return ", ".join(map(str, cell))
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:.6g}"
    return "" if cell is None else str(cell)


def _fitted(cell: str) -> str:
    units = cell.encode("utf-16-le")  # spreadsheets count an emoji as two characters
    if len(units) <= 2 * MAX_CELL_LENGTH:
        return cell
    return units[: 2 * (MAX_CELL_LENGTH - 3)].decode("utf-16-le", "ignore") + "..."


def _write_rows(stream: TextIO, text: Mapping[str, Sequence[str]]) -> None:
    # With its default line end the csv module quotes both kinds of line break inside a cell.
    writer = csv.writer(stream)
    writer.writerow(text)
    writer.writerows(zip(*text.values(), strict=True))
