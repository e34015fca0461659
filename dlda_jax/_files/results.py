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
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from .._storage.atomic import atomic_path
from .._table import Table
from .decoding import without_surrogates
from .options import STDIN
from .records import Records

Columns = Mapping[str, Sequence[Any] | np.ndarray]
Writer = Callable[[Path], None]

# Excel's limits. A longer cell spills into the rows below it.
MAX_CELL_LENGTH = 32_767
MAX_SHEET_COLUMNS = 16_384

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-(?:[0-9]*[.,]?[0-9]+(?:[eE][+-]?[0-9]+)?)?")


def assignments(
    records: Records, clusters: np.ndarray, names: Sequence[str], confidence: np.ndarray
) -> Columns:
    """Each record's number and cluster, then the user's own columns."""
    # `row` comes first so that a byte-order mark never sticks to a name that a script looks up.
    columns: dict[str, Sequence[Any] | np.ndarray] = {
        "row": range(1, len(records) + 1),
        "cluster": clusters,
        "name": [names[cluster] if cluster >= 0 else "" for cluster in clusters.tolist()],
        "confidence": np.round(confidence.astype(np.float64), 4),
    }
    taken = {*columns, *records.columns}
    for name, column in records.columns.items():
        if name in columns:
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        columns[name] = column
    if len(columns) > MAX_SHEET_COLUMNS:
        warnings.warn(f"a spreadsheet shows only {MAX_SHEET_COLUMNS:,} columns.", stacklevel=2)
    return columns


def write_csv(path: Path, columns: Columns | Table) -> None:
    """UTF-8, with the byte-order mark that Excel needs only if any character is not ASCII."""
    text = _as_text(columns)
    is_ascii = all(name.isascii() and all(map(str.isascii, text[name])) for name in text)
    with path.open("w", encoding="utf-8" if is_ascii else "utf-8-sig", newline="") as stream:
        _write_rows(stream, text)


def print_csv(stream: TextIO, columns: Columns | Table) -> None:
    _write_rows(stream, _as_text(columns))


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="ascii")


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


def _as_text(columns: Columns | Table) -> dict[str, Sequence[str]]:
    text: dict[str, Sequence[str]] = {}
    n_cut = 0
    for name in columns.columns if isinstance(columns, Table) else columns:
        column = columns[name]
        cells = column.tolist() if isinstance(column, np.ndarray) else column
        spelled = {cell: _spell(cell) for cell in set(cells)}
        cut = {cell for cell, spelling in spelled.items() if _is_too_long(spelling)}
        spelled.update({cell: _cut(spelled[cell]) for cell in cut})
        n_cut += sum(cell in cut for cell in cells) if cut else 0
        heading = _cut(_spell(name)) if _is_too_long(name) else _spell(name)
        while heading in text:
            heading += "_"
        # Wide tables are mostly unchanged, and are then not copied.
        is_same = all(cell is spelling for cell, spelling in spelled.items())
        text[heading] = cells if is_same else [spelled[cell] for cell in cells]
    if n_cut:
        warnings.warn(
            f"cut {n_cut:,} cell(s) of the output to the {MAX_CELL_LENGTH:,} characters that a "
            "spreadsheet holds; the model saw them whole.",
            stacklevel=3,
        )
    return text


def _spell(cell: Any) -> str:
    """A cell as text. An apostrophe keeps a spreadsheet from running it as a formula."""
    if isinstance(cell, tuple):
        cell = ", ".join(map(str, cell))
    if isinstance(cell, str):
        cell = without_surrogates(cell).replace("\0", "")
        is_formula = _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell)
        return "'" + cell if is_formula else cell
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:.6g}"
    return "" if cell is None else str(cell)


def _is_too_long(cell: str) -> bool:
    # Spreadsheets count an emoji as two characters.
    return 2 * len(cell) > MAX_CELL_LENGTH and len(cell.encode("utf-16-le")) > 2 * MAX_CELL_LENGTH


def _cut(cell: str) -> str:
    start = cell.encode("utf-16-le")[: 2 * (MAX_CELL_LENGTH - 3)]
    return start.decode("utf-16-le", "ignore") + "..."


def _write_rows(stream: TextIO, text: Mapping[str, Sequence[str]]) -> None:
    # With its default line end the csv module quotes both kinds of line break inside a cell.
    writer = csv.writer(stream)
    writer.writerow(text)
    writer.writerows(zip(*text.values(), strict=True))
