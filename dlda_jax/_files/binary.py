"""A yes/no matrix from a table, a list of pairs, baskets or a sparse matrix file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from natsort import natsorted
from scipy import sparse

from .._wording import counted, listed
from . import cells, yes_no
from .baskets import read_basket_records, read_baskets
from .columns import Column
from .formats import detect_format, read_records
from .grid import RaggedError
from .matrices import READERS, Matrix, read_matrix
from .options import Coding, ReadOptions, Roles
from .pairs import pair_columns, read_pairs
from .records import Records, default_name
from .source import InputError, Source
from .tables import ItemTable, is_by_position, item_table, match_features, set_aside
from .yes_no import CODING_FLAGS, OR_CATEGORICAL, choose_features


@dataclass(frozen=True, kw_only=True)
class _Request:
    roles: Roles
    coding: Coding
    features: list[str] | None


def read_binary(
    path: str | Path,
    options: ReadOptions | None = None,
    *,
    roles: Roles | None = None,
    coding: Coding | None = None,
    features: Sequence[str] | None = None,
) -> ItemTable:
    """With the `features` of a fitted model, the result has those columns, in that order."""
    source = Source(path, options)
    request = _Request(
        roles=roles or Roles(),
        coding=coding or Coding(),
        features=None if features is None else list(features),
    )
    format = detect_format(source, for_texts=False)
    if source.options.format == "baskets":
        table = _from_baskets(source, format, request)
    elif format in READERS:
        table = _from_matrix(source, read_matrix(source, format), request)
    else:
        try:
            records = read_records(source, format, for_texts=False)
        except RaggedError as error:
            raise InputError(f"{error} If each line lists items, pass --format baskets.") from None
        table = _from_records(source, records, request)
    if features is None and not (table.X.data == 1).any():
        raise source.error("no cell says yes, so there is nothing to cluster.")
    if n_missing := int(np.isnan(table.X.data).sum()):
        source.note(f"read {counted(n_missing, 'cell')} as missing, which is not the same as no.")
    return table


def _from_records(source: Source, records: Records, request: _Request) -> ItemTable:
    features, coding = request.features, request.coding
    names, roles = set_aside(source, list(records.columns), request.roles, features)
    if pair := pair_columns(source, records, names, known=set(features or ())):
        pairs = read_pairs(source, records, pair, roles, coding)
        return _from_listing(source, pairs, replace(request, roles=roles))

    def columns_of(chosen: list[str]) -> list[Column]:
        return [Column(name, records, coding) for name in chosen]

    if features is None:
        # A few such columns are totals beside the answers, and are left out as text.
        if 3 * len(records.formulas.intersection(names)) >= len(names):
            records.refuse_formulas(source, names)
        columns = choose_features(source, columns_of(names), coding)
    else:
        if len(names) > len(features) and is_by_position(names, features):
            names = [column.name for column in choose_features(source, columns_of(names), coding)]
        columns = columns_of(match_features(source, names, features))
    names = [column.name for column in columns]
    records.refuse_formulas(source, names)
    X, coding = yes_no.to_matrix(source, columns, coding, is_fit=features is None)
    return item_table(source, X, features or names, records, roles, coding)


def _from_baskets(source: Source, format: str, request: _Request) -> ItemTable:
    if request.coding.is_given:
        raise source.error("baskets list what is yes; --yes-value and --threshold do not apply.")
    known = set(request.features or ())
    records = read_basket_records(source, format, known)
    names, roles = set_aside(source, list(records.columns), request.roles, None)
    baskets = read_baskets(source, records, names, known)
    return _from_listing(source, baskets, replace(request, roles=roles))


def _from_matrix(source: Source, matrix: Matrix, request: _Request) -> ItemTable:
    names = matrix.names or list(map(default_name, range(matrix.values.shape[1])))
    position = {name: index for index, name in enumerate(names)}
    records = matrix.records
    kept, roles = names, request.roles
    # With no column named, all are words, and "label" may be one.
    if roles.about_rows or roles.ignored or roles.unused:
        about_rows = [name for name in records.columns if name not in position]
        kept, roles = set_aside(source, names + about_rows, roles, request.features)
        kept = [name for name in kept if name in position]
    for name in set(roles.about_rows) - set(records.columns):
        column = matrix.values[:, [position[name]]].toarray().ravel().tolist()
        columns = {**records.columns, name: list(map(cells.cell_text, column))}
        records = replace(records, columns=columns)
    if request.features is not None:
        kept = match_features(source, kept, request.features)
    if not kept:
        raise source.error("no column is left that holds yes or no.")
    X = _binarized(source, matrix, np.array([position[name] for name in kept]), request.coding)
    return item_table(source, X, request.features or kept, records, roles, request.coding)


def _from_listing(source: Source, listing: Matrix, request: _Request) -> ItemTable:
    """From pairs or baskets, which name only what is present: a model's other features are no."""
    names = listing.names or []
    # One spelling for each feature: the model's, or else the commonest. Codes may differ by case.
    known, uses = request.features or [], np.bincount(listing.values.indices, minlength=len(names))
    keys = {n: n if cells.kind(n) == "code" else cells.plain(n) for n in (*known, *names)}
    ranked = [*known, *(names[at] for at in np.argsort(-uses, kind="stable"))]
    chosen, exact = {keys[name]: name for name in reversed(ranked)}, set(known)
    spelled = [name if name in exact else chosen[keys[name]] for name in names]
    if merged := [name for name, own in zip(names, spelled, strict=True) if name != own]:
        source.note(f"read {listed(merged, 3)} as other spellings of the same features.")
    features = known or natsorted(sorted(set(spelled)))
    position = {name: index for index, name in enumerate(features)}
    if len(unknown := [name for name in spelled if name not in position]) == len(names):
        raise source.error(f"the model knows none of {listed(names, 3)}, but {listed(known, 3)}.")
    if unknown:
        source.note(f"ignored what the model does not know: {listed(unknown)}.")
    values = _binarized(source, listing, np.arange(len(names)), request.coding).tocoo()
    columns = np.array([position.get(name, -1) for name in spelled], np.int32)[values.col]
    kept, shape = columns >= 0, (values.shape[0], len(features))
    X = sparse.csr_array((values.data[kept], (values.row[kept], columns[kept])), shape)
    X.data = np.minimum(X.data, 1)
    return item_table(source, X, features, listing.records, request.roles, request.coding)


def _binarized(
    source: Source, matrix: Matrix, chosen: np.ndarray, coding: Coding
) -> sparse.csr_array:
    values = matrix.values.data
    values[np.isin(values, yes_no.numbers_among(coding.missing_values))] = np.nan
    X = matrix.values[:, chosen]
    if not coding.is_given:
        is_bad = (values < 0) | np.isinf(values) | (np.floor(values) < values)
        is_bad &= np.isin(matrix.values.indices, chosen)
        matrix.refuse(source, is_bad, f"That is not 0, 1 or a count. {CODING_FLAGS}.")
        if X.nnz == X.shape[0] * X.shape[1] and (X.data > 1).any():
            raise source.error(
                f"no value is 0, so it is unclear what means yes. {CODING_FLAGS}. {OR_CATEGORICAL}"
            )
        if (X.data > 1).any():
            source.note(
                f"read counts above 0 as yes (the largest is {np.nanmax(X.data):g}). For a code "
                "that means no answer, pass --missing-value."
            )
    is_yes = X.data > (coding.threshold or 0)
    if coding.yes_values:
        is_yes = np.isin(X.data, wanted := yes_no.numbers_among(coding.yes_values))
        if 0 in wanted or not is_yes.any():
            raise source.error("--yes-value must be one of the non-zero numbers in the matrix.")
    elif (coding.threshold or 0) < 0:
        raise source.error("a --threshold below 0 would fill in the whole sparse matrix.")
    X.data = np.where(np.isnan(X.data), np.nan, is_yes).astype(np.float32)
    X.eliminate_zeros()
    X.sort_indices()
    return X
