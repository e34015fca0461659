"""Lists of (row, feature) pairs, with an optional value, as a sparse matrix."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from .._wording import counted, listed, quoted
from . import cells
from .columns import Column
from .documents import natural_key
from .matrices import Matrix
from .options import Coding, Roles
from .records import Records
from .source import Source
from .yes_no import CODING_FLAGS, _is_text

_ROW_NAMES = frozenset(
    {"row", "user", "customer", "order", "basket", "document", "advertiser"}
    | {"invoice", "transaction", "receipt"}
)


def pair_columns(
    source: Source, records: Records, names: list[str], *, known: set[str]
) -> list[str] | None:
    """Those of `names` that list pairs, if any do. `known` are a fitted model's features."""
    if len(names) > 3 and source.options.format in (None, "pairs") and not known & set(names):
        return _order_lines(source, records, names)
    return names if _is_pair_list(source, records, names, known) else None


def _order_lines(source: Source, records: Records, names: list[str]) -> list[str] | None:
    """The order and the product among the many columns of a shop's export."""

    def named(kinds: frozenset[str]) -> list[str]:
        stems = (re.sub(r" (id|no|number|name)$", "", cells.name_key(name)) for name in names)
        return [name for name, stem in zip(names, stems, strict=True) if stem in kinds]

    pair = [*named(_ROW_NAMES), *named(cells.FEATURE_NAMES)]
    if (
        len(pair) == 2 == 1 + len(named(_ROW_NAMES))
        and len(set(records.columns[pair[0]])) < len(records)
        and not any(len(set(records.columns[name]) - {""}) <= 2 for name in pair)
        and not any(Column(name, records).numbers == {0, 1} for name in names)
    ):
        source.note(f"left {listed(n for n in names if n not in pair)} out of the fit.")
        return pair
    return names if source.options.format else None


def _is_pair_list(source: Source, records: Records, names: list[str], known: set[str]) -> bool:
    if source.options.format is not None:
        return source.options.format == "pairs"
    if len(names) not in (2, 3) or (known and known <= set(names)):
        return False
    if any(cell in known and cell not in ("0", "1") for cell in records.columns[names[1]]):
        return True
    rows, features, *values = (Column(name, records) for name in names)
    is_one_each = len(rows.meanings) == len(records)
    if is_one_each and not values and _is_text(features) and len(features.words) > 2:
        raise source.error(
            f"{quoted(features.name)} holds {listed(features.meanings, 2)}, not yes or no. If its "
            "cells list items, pass --format baskets."
        )
    if cells.is_named(names[0], _ROW_NAMES) and cells.is_named(names[1], cells.FEATURE_NAMES):
        return not (rows.is_binary and features.is_binary)
    if any(_is_text(value) for value in values) or rows.is_binary or features.is_binary:
        return False
    if max(len(rows.meanings), len(features.meanings)) <= 2:
        return False  # answers coded as 1 and 2, or as two words
    if is_one_each:
        return False
    if not values or _is_text(features) or cells.is_usual_name(features.name):
        return True
    if len(set(zip(rows.cells, features.cells, strict=True))) < len(records):
        return False
    if values[0].numbers == {1}:
        return True
    raise source.error(
        "three columns of numbers could be counts, or a list of row, feature and value. "
        "Pass --format csv or --format pairs."
    )


def read_pairs(
    source: Source, records: Records, names: list[str], roles: Roles, coding: Coding
) -> Matrix:
    if len(names) not in (2, 3):
        raise source.error(
            f"pairs need the columns row, feature and perhaps value, not {listed(names)}. "
            "Set the others aside with --ignore-column."
        )
    if cells.is_named(names[0], cells.FEATURE_NAMES) and cells.ends_like(names[1], _ROW_NAMES):
        names = [names[1], names[0], *names[2:]]
    ids, features = (_clean(records.columns[name]) for name in names[:2])
    if "" in ids:
        raise source.error(f"{records.where(ids.index(''))} has no {quoted(names[0])}.")
    row_ids = list(dict.fromkeys(ids))
    if all(row_id.isdecimal() for row_id in row_ids):
        row_ids.sort(key=natural_key)
    # A pair without a feature is how a list mentions a row that has none.
    feature_names = sorted(set(features) - {""}, key=natural_key)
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
    source.note(
        f"read {counted(len(records), 'pair')} as {counted(shape[0], 'row')} ({quoted(names[0])}) "
        f"with {counted(shape[1], 'feature')} ({quoted(names[1])})."
    )
    about_rows: dict[str, Sequence[str]] = {names[0]: row_ids}
    for name in roles.about_rows:
        about_rows[name] = _one_per_row(source, records, name, ids, row_ids)
    return Matrix(matrix, feature_names, Records(about_rows, range(1, shape[0] + 1), "row"))


def _clean(column: Sequence[str]) -> list[str]:
    clean = {cell: unicodedata.normalize("NFC", cell.strip()) for cell in set(column)}
    return [clean[cell] for cell in column]


def _positions(column: list[str], names: list[str]) -> np.ndarray:
    position = {name: index for index, name in enumerate(names)}
    return np.fromiter((position.get(cell, -1) for cell in column), np.int32, len(column))


def _values(source: Source, records: Records, name: str, coding: Coding) -> np.ndarray:
    column = Column(name, records, coding)
    for cell, value in column.meanings.items():
        if isinstance(value, str) or (not coding.is_given and (value < 0 or value % 1 > 0)):
            rule = "" if isinstance(value, str) else f" Or else: {CODING_FLAGS.lower()}."
            raise source.error(
                f"{records.where(column.cells.index(cell))} has {quoted(cell)} under "
                f"{quoted(name)}, which is not yes, no or a count. Leave the column out with "
                f"--ignore-column {quoted(name)}.{rule}"
            )
    return np.fromiter(map(column.meanings.__getitem__, column.cells), np.float64, len(records))


def _one_per_row(
    source: Source, records: Records, name: str, ids: list[str], row_ids: list[str]
) -> list[str]:
    values: dict[str, str] = {}
    for row_id, value in zip(ids, records.labels(name) or [], strict=True):
        if value and values.setdefault(row_id, value) != value:
            both = listed([values[row_id], value])
            raise source.error(
                f"the row {quoted(row_id)} has two values of {quoted(name)}: {both}."
            )
    return [values.get(row_id, "") for row_id in row_ids]
