"""Lists of (row, feature) pairs, with an optional value, as a sparse matrix."""

import re
from collections.abc import Sequence

import numpy as np
from natsort import natsorted
from scipy import sparse

from .._wording import counted, listed, named, quoted
from . import cells
from .columns import Column
from .matrices import Matrix
from .options import Coding, Roles
from .records import Records
from .source import Source
from .yes_no import CODING_FLAGS


def _pair_columns(source: Source, records: Records, names: list[str]) -> list[str] | None:
    format, known, first = source.options.format, source.known, next(iter(records.columns))
    if first not in names and records.with_ids(source).ids is records.columns[first]:
        names = [first, *names]
    if format not in (None, "pairs") or (format is None and not known.isdisjoint(names)):
        return None
    stems = {name: re.sub(r" (id|no|number|name)$", "", cells.name_key(name)) for name in names}
    rows, features = (
        [Column(name, records) for name in names if stems[name] in usual]
        for usual in (cells.ROW_NAMES, cells.FEATURE_NAMES)
    )
    # Such as the order and the product, among the many columns of a shop's export.
    if len(rows) == len(features) == 1 and not (rows[0].is_binary and features[0].is_binary):
        pair = [rows[0].name, features[0].name]
        rest = [name for name in names if name not in pair]
        if len(rest) <= 1:
            return pair + rest
        is_table = any(Column(name, records).numbers == {0, 1} for name in names)
        if len(rows[0].counts) < len(records) and len(features[0].counts) > 2 and not is_table:
            source.note(f"left {named(rest)} out of the fit.")
            return pair
    if format or len(names) not in (2, 3):
        return names if format else None
    row, second, *values = (Column(name, records) for name in names)
    if known & set(second.counts) - {"0", "1"}:
        return names
    if row.is_binary or second.is_binary or max(len(row.counts), len(second.counts)) <= 2:
        return None
    if len(row.counts) == len(records) or any(value.words for value in values):
        return None
    if len(second.words) > len(second.numbers) or not values:
        return names
    raise source.error(
        "three columns of numbers could be counts, or a list of row, feature and value. "
        "Pass --format csv or --format pairs."
    )


def read_pairs(
    source: Source, records: Records, names: list[str], roles: Roles, coding: Coding
) -> Matrix | None:
    """None if the columns `names` are an ordinary table."""
    if not (names := _pair_columns(source, records, names) or []):
        return None
    if len(names) not in (2, 3):
        raise source.error(
            f"pairs need the columns row, feature and perhaps value, not {listed(names)}. "
            "Set the others aside with --ignore-column."
        )
    ids, features = (list(map(str.strip, records.columns[name])) for name in names[:2])
    if "" in ids:
        raise source.error(f"{records.where(ids.index(''))} has no {quoted(names[0])}.")
    row_ids = list(dict.fromkeys(ids))
    if all(row_id.isdecimal() for row_id in row_ids):
        row_ids = natsorted(row_ids)
    # A pair without a feature is how a list mentions a row that has none.
    feature_names = sorted(set(features) - {""})
    if not feature_names:
        raise source.error(f"the column {quoted(names[1])} is empty.")
    rows, columns = _positions(ids, row_ids), _positions(features, feature_names)
    values = _values(source, records, names[2], coding) if names[2:] else np.ones(len(records))
    kept = columns >= 0
    shape = (len(row_ids), len(feature_names))
    with np.errstate(all="ignore"):
        matrix = sparse.coo_array((values[kept], (rows[kept], columns[kept])), shape).tocsr()
    if len(names) == 2:
        matrix.data[:] = 1
    matrix.eliminate_zeros()
    pairs, n_rows = counted(len(records), "pair"), counted(shape[0], "row")
    source.note(f"read {pairs} of {named(names[:2])} as {n_rows}.")
    about_rows: dict[str, Sequence[str]] = {names[0]: row_ids}
    for name in roles.about_rows:
        about_rows[name] = _one_per_row(source, records, name, ids, row_ids)
    return Matrix(matrix, feature_names, Records(about_rows, range(1, shape[0] + 1), "row"))


def _positions(column: list[str], names: list[str]) -> np.ndarray:
    position = {name: index for index, name in enumerate(names)}
    return np.fromiter((position.get(cell, -1) for cell in column), np.int32, len(column))


def _values(source: Source, records: Records, name: str, coding: Coding) -> np.ndarray:
    column = Column(name, records, coding)
    for cell, value in column.meanings.items():
        if isinstance(value, str) or (not coding.is_given and (value < 0 or value % 1 > 0)):
            raise source.error(
                f"{column.where(cell)}, which is not yes, no or a count. {CODING_FLAGS}, or leave "
                f"the column out with --ignore-column {named([name])}."
            )
    return np.fromiter(map(column.meanings.__getitem__, column.cells), np.float64, len(records))


def _one_per_row(
    source: Source, records: Records, name: str, ids: list[str], row_ids: list[str]
) -> list[str]:
    values: dict[str, str] = {}
    for row_id, value in zip(ids, records.labels(name) or [], strict=True):
        if value and values.setdefault(row_id, value) != value:
            raise source.error(f"the row {quoted(row_id)} has two values of {named([name])}.")
    return [values.get(row_id, "") for row_id in row_ids]
