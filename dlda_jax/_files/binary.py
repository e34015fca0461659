"""A yes/no matrix from a table, a list of pairs or a sparse matrix file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from .._wording import counted, listed
from . import cells, yes_no
from .formats import detect_format, read_records
from .matrices import READERS, Matrix, read_matrix
from .options import Coding, ReadOptions
from .pairs import is_pair_list, read_pairs
from .records import Records, default_name, find_column, is_default_name
from .source import Source
from .yes_no import Column


@dataclass(frozen=True, kw_only=True)
class BinaryTable:
    """`X` holds ones, and NaN for missing cells. `records` has the user's own columns."""

    X: sparse.csr_array
    names: list[str]
    labels: list[str] | None
    records: Records
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class _Request:
    label_column: str | None
    ignored: Sequence[str]
    coding: Coding
    features: list[str] | None


def read_binary(
    path: str | Path,
    options: ReadOptions | None = None,
    *,
    label_column: str | None = None,
    ignored: Sequence[str] = (),
    coding: Coding | None = None,
    features: Sequence[str] | None = None,
) -> BinaryTable:
    """With the `features` of a fitted model, the result has those columns, in that order."""
    source = Source(path, options)
    request = _Request(
        label_column=label_column,
        ignored=ignored,
        coding=coding or Coding(),
        features=None if features is None else list(features),
    )
    format = detect_format(source, for_texts=False)
    if format in READERS:
        table = _from_matrix(source, read_matrix(source, format), request)
    else:
        table = _from_records(source, read_records(source, format, for_texts=False), request)
    if features is None and not (table.X.data == 1).any():
        raise source.error("no cell says yes, so there is nothing to cluster.")
    if n_missing := int(np.isnan(table.X.data).sum()):
        source.note(f"read {counted(n_missing, 'cell')} as missing, which is not the same as no.")
    return table


def _set_aside(source: Source, names: list[str], request: _Request) -> tuple[list[str], str | None]:
    """The columns that may be features, and the label column."""
    label = None
    if request.label_column is not None:
        label = find_column(source, names, request.label_column, "--label-column")
    aside = {label, *(find_column(source, names, n, "--ignore-column") for n in request.ignored)}
    # Once the labels are named, "class" and "target" are ordinary words.
    suspect = cells.LABEL_NAMES if label is None else frozenset({"label"})
    aside_too = [
        name
        for name in names
        if name not in aside
        and not is_default_name(name)
        and cells.is_named(name, suspect)
        and name not in (request.features or ())
    ]
    if aside_too and request.features is None:
        source.note(f"left {listed(aside_too)} out of the fit as labels; see --label-column.")
    aside.update(aside_too)
    return [name for name in names if name not in aside], label


def _from_records(source: Source, records: Records, request: _Request) -> BinaryTable:
    names, label = _set_aside(source, list(records.columns), request)
    if is_pair_list(source, records, names, known=set(request.features or ())):
        return _from_pairs(source, read_pairs(source, records, names, label), label, request)

    def columns_of(chosen: list[str]) -> list[Column]:
        return [Column(name, records.columns[name]) for name in chosen]

    if request.features is None:
        columns = yes_no.choose_features(source, columns_of(names), request.coding)
    else:
        if len(names) > len(request.features) and _by_position(names, request.features):
            kept = yes_no.choose_features(source, columns_of(names), request.coding)
            names = [column.name for column in kept]
        columns = columns_of(_match(source, names, request.features))
        yes_no.check_zeros(source, columns, request.coding)
    return BinaryTable(
        X=yes_no.to_matrix(source, records, columns, request.coding),
        names=request.features or [column.name for column in columns],
        labels=records.labels(label),
        records=records,
        notes=source.notes,
    )


def _from_matrix(source: Source, matrix: Matrix, request: _Request) -> BinaryTable:
    names = matrix.names or list(map(default_name, range(matrix.values.shape[1])))
    position = {name: index for index, name in enumerate(names)}
    records = matrix.records
    about_rows = [name for name in records.columns if name not in position]
    if request.label_column is None and not request.ignored:
        kept, label = names, None  # the columns are words, and "label" may be one
    else:
        kept, label = _set_aside(source, names + about_rows, request)
        kept = [name for name in kept if name in position]
    if label is not None and label not in records.columns:
        column = matrix.values[:, [position[label]]].toarray().ravel().tolist()
        columns = {**records.columns, label: list(map(cells.cell_text, column))}
        records = Records(columns, records.places, records.place_name)
    if request.features is not None:
        kept = _match(source, kept, request.features)
    if not kept:
        raise source.error("no column is left that holds yes or no.")
    chosen = np.array([position[name] for name in kept])
    return BinaryTable(
        X=_binarized(source, matrix, chosen, request.coding),
        names=request.features or kept,
        labels=records.labels(label),
        records=records,
        notes=source.notes,
    )


def _from_pairs(source: Source, pairs: Matrix, label: str | None, request: _Request) -> BinaryTable:
    names = pairs.names or []
    X = _binarized(source, pairs, np.arange(len(names)), request.coding)
    if request.features is not None:
        # A list names only what is present, so the model's other features are simply "no".
        position = {name: index for index, name in enumerate(request.features)}
        known = [index for index, name in enumerate(names) if name in position]
        if not known:
            raise source.error(
                f"the model knows none of {listed(names, 3)}; it has {listed(request.features, 3)}."
            )
        if unknown := [name for name in names if name not in position]:
            source.note(f"ignored what the model does not know: {listed(unknown)}.")
        X = X[:, known]
        columns = np.array([position[names[index]] for index in known], np.int32)[X.indices]
        X = sparse.csr_array((X.data, columns, X.indptr), (X.shape[0], len(position)))
        X.sort_indices()
    return BinaryTable(
        X=X,
        names=request.features or names,
        labels=pairs.records.labels(label),
        records=pairs.records,
        notes=source.notes,
    )


def _binarized(
    source: Source, matrix: Matrix, chosen: np.ndarray, coding: Coding
) -> sparse.csr_array:
    X = matrix.values[:, chosen]
    if not coding.is_given:
        rule = "Say what means yes with --yes-value or --threshold."
        is_bad = yes_no.is_not_count(matrix.values.data) & np.isin(matrix.values.indices, chosen)
        matrix.refuse(source, is_bad, f"That is not 0, 1 or a count. {rule}")
        if X.nnz == X.shape[0] * X.shape[1] and (X.data > 1).any():
            raise source.error(f"no value is 0, so it is unclear what means yes. {rule}")
    X.data = yes_no.binarize(source, X.data, coding)
    X.eliminate_zeros()
    X.sort_indices()
    return X


def _by_position(names: list[str], features: list[str]) -> bool:
    return all(map(is_default_name, names)) or all(map(is_default_name, features))


def _match(source: Source, names: list[str], features: list[str]) -> list[str]:
    """The file's column for each of a model's features."""
    if _by_position(names, features):
        if len(names) != len(features):
            raise source.error(
                f"{counted(len(names), 'column')}, but the model has {len(features):,}, and there "
                "are no names to match them by. --ignore-column leaves one out."
            )
        if names != features:
            source.note("matched the columns to the model's by position, for want of names.")
        return names
    present, wanted = set(names), set(features)
    spare = {cells.name_key(name): name for name in names if name not in wanted}
    matched = [f if f in present else spare.pop(cells.name_key(f), None) for f in features]
    if absent := [f for f, name in zip(features, matched, strict=True) if name is None]:
        raise source.error(
            f"the model needs {counted(len(absent), 'more column')}: {listed(absent)}."
        )
    if spare:
        source.note(f"the model does not use {listed(spare.values())}.")
    return [name for name in matched if name is not None]
