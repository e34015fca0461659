"""Sparse matrix files: Matrix Market, SciPy's .npz, CLUTO and UCI bag-of-words."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._wording import counted, quoted
from .records import Records, distinct_names
from .source import Source


class Matrix(NamedTuple):
    """The values, the names of their columns, and what is known of the rows."""

    values: sparse.csr_array
    names: list[str]
    records: Records


def refuse_values(source: Source, values: sparse.csr_array, is_bad: np.ndarray, rule: str) -> None:
    """Raise for the first stored value that `is_bad`."""
    for first in np.flatnonzero(is_bad)[:1]:
        row, column = np.searchsorted(values.indptr, first, "right"), values.indices[first] + 1
        raise source.error(f"row {row}, column {column} is {values.data[first]:g}. {rule}")


def read_matrix(source: Source, format: str) -> Matrix:
    """`format` is a key of `READERS`."""
    kind, reader = READERS[format]
    _ = source.data  # a missing file is not a damaged one
    with source.reading_as(kind), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = reader(source)
        if found.ndim != 2 or found.dtype.kind not in "biuf":
            raise source.error(f"holds {found.dtype} of shape {found.shape}, not a real matrix.")
        values = sparse.csr_array(found, dtype=np.float64)
        values.sum_duplicates()
        values.eliminate_zeros()
    n_rows, n_columns = values.shape
    if not n_rows or not n_columns:
        raise source.error(f"the matrix is empty: {n_rows} x {n_columns}.")
    names = _read_list(source, _vocabulary_path(source, format), n_columns, "column")
    about_rows: dict[str, Sequence[str]] = {}
    for name, suffix in (("id", ".rlabel"), ("label", ".rclass")) if format == "cluto" else ():
        if column := _read_list(source, _beside(source, suffix), n_rows, "row"):
            about_rows[name] = column
    records = Records(about_rows, range(1, n_rows + 1), "row")
    return Matrix(values, distinct_names(names or [""] * n_columns), records)


def header_numbers(line: str) -> list[int]:
    """The whole numbers that make up a line, or none."""
    words = line[:200].split()
    return list(map(int, words)) if all(w.isascii() and w.isdecimal() for w in words) else []


def _read_matrix_market(source: Source) -> sparse.coo_array | np.ndarray:
    # scipy.io.mmread reads "0,5" as 0, and crashes the process on some damaged files.
    banner = source.lines[0].lower().split()
    lines = [line for line in source.lines if line.strip() and not line.lstrip().startswith("%")]
    if len(banner) != 5 or banner[:2] != ["%%matrixmarket", "matrix"]:
        raise source.error("line 1 is not a '%%MatrixMarket matrix ...' banner of five words.")
    layout, field, symmetry = banner[2:]
    if field == "complex" or symmetry not in ("general", "symmetric"):
        raise source.error(f"a {field} {symmetry} matrix holds neither counts nor yes and no.")
    sizes = header_numbers(lines[0]) if lines else []
    if len(sizes) != (3 if layout == "coordinate" else 2):
        raise source.error("the line with the numbers of rows, columns and entries is missing.")
    n_rows, n_columns = sizes[:2]
    if symmetry == "symmetric" and n_rows != n_columns:
        raise source.error(f"a symmetric matrix cannot be {n_rows} x {n_columns}.")
    if layout == "coordinate":
        matrix = _from_entries(source, lines[1:], sizes, has_values=field != "pattern")
    else:
        source.check_shape(n_rows, n_columns, n_rows * n_columns)
        values = np.loadtxt(lines[1:], comments=None)
        if symmetry == "general":
            return values.reshape(n_columns, n_rows).T
        matrix = sparse.coo_array((values.ravel(), np.triu_indices(n_rows)), (n_rows, n_rows))
    if symmetry == "symmetric":
        return matrix + sparse.tril(matrix, -1).T + sparse.triu(matrix, 1).T
    return matrix


def _read_npz(source: Source) -> sparse.sparray | np.ndarray:
    source.open_zip().close()
    with np.load(io.BytesIO(source.data), allow_pickle=False) as arrays:
        if len(arrays.files) == 1:
            return arrays[arrays.files[0]]
        if not {"format", "shape", "data"} <= set(arrays.files):
            raise source.error("not a matrix that scipy.sparse.save_npz wrote.")
        n_rows, n_columns = arrays["shape"].tolist()
    source.check_shape(n_rows, n_columns, 0)
    matrix = sparse.load_npz(io.BytesIO(source.data))
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)  # bad indices would crash the conversion
    source.check_shape(n_rows, n_columns, matrix.nnz)
    return matrix


def _read_uci(source: Source) -> sparse.coo_array:
    """Three lines with the numbers of documents, words and entries, then `document word count`."""
    sizes = header_numbers(" ".join(source.lines[:3]))
    if len(sizes) != 3:
        raise source.error("a UCI file begins with its numbers of documents, words and entries.")
    return _from_entries(source, source.lines[3:], sizes, has_values=True)


def _from_entries(
    source: Source, lines: list[str], sizes: list[int], *, has_values: bool
) -> sparse.coo_array:
    """Lines of `row column [value]`, counted from 1, for `sizes` of rows, columns and entries."""
    source.check_shape(*sizes)
    width = 2 + has_values
    entries = np.loadtxt(lines, ndmin=2, comments=None) if lines else np.empty((0, width))
    if entries.shape != (sizes[2], width):
        raise source.error(
            f"the header promises {sizes[2]:,} entries of {width} numbers, but there are "
            f"{len(entries):,} of {entries.shape[1]}."
        )
    rows = _indices(source, entries[:, 0], sizes[0], "row")
    columns = _indices(source, entries[:, 1], sizes[1], "column")
    values = entries[:, 2] if has_values else np.ones(len(entries))
    return sparse.coo_array((values, (rows, columns)), shape=sizes[:2])


def _read_cluto(source: Source) -> sparse.csr_array | np.ndarray:
    """`rows columns entries`, then a line of `column value` pairs per row; or dense rows."""
    sizes = header_numbers(source.lines[0]) if source.lines else []
    if len(sizes) not in (2, 3):
        raise source.error("a CLUTO file begins with its numbers of rows, columns and entries.")
    n_rows, n_columns = sizes[:2]
    source.check_shape(n_rows, n_columns, sizes[2] if len(sizes) == 3 else n_rows * n_columns)
    lines = source.lines[1:]
    if len(lines) > n_rows:
        raise source.error(f"line 1 promises {n_rows:,} rows, but there are {len(lines):,}.")
    if len(sizes) == 2:
        dense = np.loadtxt(lines, ndmin=2, comments=None)
        if dense.shape != (n_rows, n_columns):
            raise source.error(f"line 1 promises {n_rows} x {n_columns}, not {dense.shape}.")
        return dense
    # Empty rows at the end are blank lines, which editors drop; the number of entries guards them.
    lengths = np.zeros(n_rows + 1, np.int64)
    lengths[1 : len(lines) + 1] = [len(line.split()) for line in lines]
    if (lengths % 2).any():
        raise source.error(f"line {(lengths % 2).argmax() + 1} has a column without a value.")
    if lengths.sum() != 2 * sizes[2]:
        found = lengths.sum() // 2
        raise source.error(f"line 1 promises {sizes[2]:,} entries, but there are {found:,}.")
    numbers = np.fromiter((word for line in lines for word in line.split()), np.float64)
    columns = _indices(source, numbers[::2], n_columns, "column")
    return sparse.csr_array((numbers[1::2], columns, lengths.cumsum() // 2), (n_rows, n_columns))


def _indices(source: Source, numbers: np.ndarray, size: int, noun: str) -> np.ndarray:
    is_bad = ~((numbers >= 1) & (numbers <= size) & (numbers == np.floor(numbers)))
    if is_bad.any():
        raise source.error(f"{noun} {numbers[is_bad][0]:g} is not a number from 1 to {size:,}.")
    return numbers.astype(np.int64) - 1


def _vocabulary_path(source: Source, format: str) -> Path | None:
    if source.options.vocabulary is not None:
        return Path(source.options.vocabulary)
    if format == "cluto":
        return _beside(source, ".clabel")
    if format == "uci" and source.path.name.startswith("docword"):
        return _beside(source, "", source.path.name.replace("docword", "vocab", 1))
    return None


def _beside(source: Source, suffix: str, name: str | None = None) -> Path | None:
    name = (name or source.path.name).removesuffix(".gz")
    names = (stem + suffix + packed for stem in (name, Path(name).stem) for packed in ("", ".gz"))
    return next(filter(Path.is_file, map(source.path.parent.joinpath, names)), None)


def _read_list(source: Source, path: Path | None, size: int, noun: str) -> list[str] | None:
    """A file with one line for each row or column of the matrix."""
    if path is None:
        return None
    listing = Source(path, source.options)
    if len(listing.lines) != size:
        raise listing.error(f"{len(listing.lines):,} lines, for {counted(size, noun)}.")
    source.notes += listing.notes
    source.note(f"read a line about each {noun} from {quoted(path.name)}.")
    return [line.strip() for line in listing.lines]


READERS = {
    "mtx": ("Matrix Market", _read_matrix_market),
    "npz": ("SciPy .npz", _read_npz),
    "cluto": ("CLUTO", _read_cluto),
    "uci": ("UCI bag-of-words", _read_uci),
}
