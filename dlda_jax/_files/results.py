"""Result files: safe to open in a spreadsheet, and replaced all together or not at all."""

import csv
import json
import math
import os
import re
import signal
import tempfile
import threading
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import compress
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from .._storage.atomic import atomic_path
from .._table import Table
from .._wording import counted
from .cells import without_surrogates
from .options import STDIN
from .records import Records

Columns = Mapping[str, Sequence[Any] | np.ndarray]
Writer = Callable[[Path], object]

# Excel's limits. A longer cell spills into the rows below it.
MAX_CELL_LENGTH = 32_767
MAX_SHEET_COLUMNS = 16_384

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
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
    is_outlier: np.ndarray | None = None,
) -> Columns:
    """Each record's number and cluster, the user's own columns, and whether it is an outlier."""
    # `row` comes first so that a byte-order mark never sticks to a name that a script looks up.
    columns: dict[str, Sequence[Any] | np.ndarray] = {
        "row": range(1, len(records) + 1),
        "cluster": clusters,
        "name": np.array([*names, ""], dtype=object)[clusters],
        "confidence": np.round(confidence.astype(np.float64), 4),
    }
    # Last, so that scripts which count the user's columns from the left still find them.
    last = {} if is_outlier is None else {"outlier": is_outlier}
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


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    def plain(setting: Any) -> Any:
        """A model from Python may have arrays and sets among its settings."""
        return setting.tolist() if hasattr(setting, "tolist") else sorted(setting)

    text = json.dumps(content, indent=2, allow_nan=False, default=plain)
    path.write_text(text + "\n", encoding="ascii")


def check_outputs(outputs: Iterable[Path], inputs: Iterable[str | Path | None]) -> None:
    """Find out now, and not after the fit, whether `outputs` can and may be written."""
    sources = [Path(path) for path in inputs if path is not None and str(path) != STDIN]
    for output in outputs:
        for source in filter(Path.exists, sources):
            if output.exists() and output.samefile(source) and source.is_file():
                raise ValueError(f"{output} would overwrite the input {source}. Choose another.")
            if source.is_dir() and source.resolve() in Path(os.path.realpath(output)).parents:
                raise ValueError(
                    f"{output} lies in the input folder {source}, where it would be read as a "
                    "document next time. Choose a place outside it."
                )
        if output.is_dir():
            raise IsADirectoryError(f"cannot write {output}: it is a folder.")
        if output.exists() and not os.access(output, os.W_OK):
            raise PermissionError(f"cannot write {output}: it is read-only.")
        if output.is_file() or not output.exists():
            _try_folder(output)


def write_together(writers: Mapping[Path, Writer], *, obsolete: Collection[Path] = ()) -> None:
    """Write every file aside first; only when all are whole do they replace the old ones."""
    with ExitStack() as last, ExitStack() as staged:
        for path, write in writers.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            write(staged.enter_context(atomic_path(path)))
        last.enter_context(_ignoring_interrupts())
        staged.close()
        for path in obsolete:
            path.unlink(missing_ok=True)


def _try_folder(output: Path) -> None:
    target = Path(os.path.realpath(output))
    folder = next(parent for parent in target.parents if parent.exists())
    if not folder.is_dir():
        raise NotADirectoryError(f"cannot write {output}: {folder} is a file, not a folder.")
    try:
        with tempfile.NamedTemporaryFile(dir=folder, prefix=".", buffering=0) as probe:
            probe.write(b"\n")
    except OSError as error:
        raise OSError(f"cannot write {output} in {folder}: {error.strerror}.") from error


@contextmanager
def _ignoring_interrupts() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def _as_text(columns: Columns | Table) -> tuple[dict[str, Sequence[str]], list[str]]:
    text: dict[str, Sequence[str]] = {}
    n_cut = n_guarded = 0
    for name in columns.columns if isinstance(columns, Table) else columns:
        column, safe = columns[name], {}
        cells = _spelled(column)
        for row in () if _is_numeric(column) else _suspects(cells):
            guarded = _guard(cells[row])
            n_guarded += guarded[:1] == "'" != cells[row][:1]
            n_cut += _is_too_long(guarded)
            safe[row] = _fitted(guarded)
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


def _is_numeric(column: Sequence[Any] | np.ndarray) -> bool:
    return isinstance(column, range) or (
        isinstance(column, np.ndarray) and column.dtype.kind in "biuf"
    )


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
    joined = "".join(cells)
    is_long = 2 * max(map(len, cells), default=0) > MAX_CELL_LENGTH
    if is_long or "\0" in joined or without_surrogates(joined) != joined:
        return range(len(cells))
    return compress(range(len(cells)), map(_FORMULA.match, cells))


def _guard(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    cell = without_surrogates(cell).replace("\0", "")
    return "'" + cell if _FORMULA.match(cell) and not _AMOUNT.fullmatch(cell) else cell


def _spell(cell: Any) -> str:
    if isinstance(cell, tuple):
        return ", ".join(map(str, cell))
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:.6g}"
    return "" if cell is None else str(cell)


def _is_too_long(cell: str) -> bool:
    # Spreadsheets count an emoji as two characters.
    return 2 * len(cell) > MAX_CELL_LENGTH and len(cell.encode("utf-16-le")) > 2 * MAX_CELL_LENGTH


def _fitted(cell: str) -> str:
    if not _is_too_long(cell):
        return cell
    start = cell.encode("utf-16-le")[: 2 * (MAX_CELL_LENGTH - 3)]
    return start.decode("utf-16-le", "ignore") + "..."


def _write_rows(stream: TextIO, text: Mapping[str, Sequence[str]]) -> None:
    # With its default line end the csv module quotes both kinds of line break inside a cell.
    writer = csv.writer(stream)
    writer.writerow(text)
    writer.writerows(zip(*text.values(), strict=True))
