"""What can be refused before a fit, so that no long run ends in an error."""

import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from .._files.options import STDIN
from .._storage import folder as result_folder
from .._wording import counted
from .results import has_changed

Inputs = Iterable[str | Path | None]

_ALWAYS_WRITTEN = ("clusters.csv", "summary.csv", "summary.json", "model.npz", "report.html")
_NOT_CSV = (".xlsx", ".xls", ".parquet", ".json", ".jsonl", ".html", ".npz", ".gz")
# How assignments, probabilities, comparisons and reports begin.
_OUR_START = re.compile(
    r"row,cluster,name,confidence|row,cluster_0|method,(\w+),\1_std"
    r"""|\s*<!DOCTYPE html>.*<meta name="generator" content="dlda""",
    re.DOTALL,
)


def check_folder(
    folder: str | Path, inputs: Inputs, *, checkpoint: str | None = None, edits: Sequence[str] = ()
) -> None:
    """`edits` are those that the new model will have."""
    folder = Path(folder)
    names = {*_ALWAYS_WRITTEN, *result_folder.read_record(folder).get("files", ())}
    paths = [folder / name for name in sorted(names)]
    if checkpoint is not None:
        if Path(checkpoint).resolve() in {path.resolve() for path in (folder, *paths)}:
            raise ValueError(f"--checkpoint {checkpoint} is where a result goes. Choose another.")
        paths.append(Path(checkpoint))
    check_writable(paths, inputs)
    result_folder.check_folder(folder, _ALWAYS_WRITTEN, edits)


def check_csv_file(path: Path, inputs: Inputs) -> None:
    check_file(path, inputs)
    if path.suffix.lower() in _NOT_CSV:
        raise ValueError(f"{path} is written as CSV, so it cannot be a {path.suffix} file.")


def check_file(path: Path, inputs: Inputs) -> None:
    """A single result replaces only an earlier one, and none that belongs to a folder's run."""
    check_writable([path], inputs)
    if not path.is_file() or not path.stat().st_size:
        return
    advice = "Move it away, or choose another name."
    if path.name in result_folder.read_record(path.parent).get("files", ()):
        raise FileExistsError(f"{path} belongs to the results of a fit. Choose another name.")
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        if not _OUR_START.match(stream.read(1000)):
            raise FileExistsError(f"{path} exists, and is not a result of dlda. {advice}")
    if has_changed(path):
        raise FileExistsError(f"{path} has changed since dlda wrote it. {advice}")


def check_writable(outputs: Iterable[Path], inputs: Inputs) -> None:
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


def check_n_clusters(n_clusters: int | range | None, n_rows: float) -> None:
    most = n_clusters[-1] if isinstance(n_clusters, range) else n_clusters or 1
    if most > n_rows:
        raise ValueError(f"-k asks for {most:,} clusters of only {counted(int(n_rows), 'row')}.")


def check_labels(labels: Sequence[str] | None) -> None:
    if labels is not None and not any(labels):
        raise ValueError("the --label-column is empty.")


def _try_folder(output: Path) -> None:
    target = Path(os.path.realpath(output))
    folder = next(parent for parent in target.parents if parent.exists())
    if not folder.is_dir():
        raise NotADirectoryError(f"cannot write {output}: {folder} is a file, not a folder.")
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"\n")
    except OSError as error:
        raise OSError(f"cannot write {output} in {folder}: {error.strerror}.") from error
