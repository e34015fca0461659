"""A yes/no matrix from a table, a list of pairs, baskets or a sparse matrix file."""

from collections.abc import Sequence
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
from .matrices import READERS, Matrix, read_matrix, refuse_values
from .options import Coding, ReadOptions, Roles
from .pairs import read_pairs
from .source import InputError, Source
from .tables import ItemTable, is_by_position, item_table, match_features, set_aside
from .yes_no import CODING_FLAGS, OR_CATEGORICAL


def read_binary(
    path: str | Path,
    options: ReadOptions | None = None,
    *,
    roles: Roles | None = None,
    coding: Coding | None = None,
    features: Sequence[str] | None = None,
) -> ItemTable:
    """With the `features` of a fitted model, the result has those columns, in that order."""
    source, roles, coding = Source(path, options, features), roles or Roles(), coding or Coding()
    format, known = detect_format(source, for_texts=False), list(features or ())
    is_baskets = source.options.format == "baskets"
    if is_baskets and coding.is_given:
        raise source.error("baskets list what is yes; --yes-value and --threshold do not apply.")
    if format in READERS and not is_baskets:
        matrix, roles = _without_roles(source, read_matrix(source, format), roles, features)
        names = match_features(source, matrix.names, known) if known else matrix.names
        records, X = matrix.records, _binarized(source, matrix, names, coding)
    else:
        try:
            records = (read_basket_records if is_baskets else read_records)(source, format)
        except RaggedError as error:
            raise InputError(f"{error} If each line lists items, pass --format baskets.") from None
        names, roles = set_aside(
            source, list(records.columns), roles, None if is_baskets else features
        )
        listing = read_baskets(source, records, names) if is_baskets else None
        if listing := listing or read_pairs(source, records, names, roles, coding):
            records, (X, names) = listing.records, _from_listing(source, listing, coding, known)
        else:
            columns = _columns(source, [Column(n, records, coding) for n in names], coding, known)
            records.refuse_formulas(source, names := [column.name for column in columns])
            X, coding = yes_no.to_matrix(source, columns, coding, is_fit=not known)
    if not known and not (X.data == 1).any():
        raise source.error("no cell says yes, so there is nothing to cluster.")
    if n_missing := int(np.isnan(X.data).sum()):
        source.note(f"read {counted(n_missing, 'cell')} as missing, which is not the same as no.")
    return item_table(source, X, known or names, records, roles, coding)


def _columns(
    source: Source, columns: list[Column], coding: Coding, known: list[str]
) -> list[Column]:
    names = [column.name for column in columns]
    # A few columns of formulas are totals beside the answers, and are left out as text.
    if columns and 3 * len(columns[0].records.formulas.intersection(names)) >= len(names):
        columns[0].records.refuse_formulas(source, names)
    if not known or (len(names) > len(known) and is_by_position(names, known)):
        columns = yes_no.choose_features(source, columns, coding)
    by_name = {column.name: column for column in columns}
    return [by_name[n] for n in match_features(source, [*by_name], known)] if known else columns


def _without_roles(
    source: Source, matrix: Matrix, roles: Roles, features: Sequence[str] | None
) -> tuple[Matrix, Roles]:
    """The columns that are about the rows go to the records."""
    # With no column named, all are words, and "label" may be one.
    if not (roles.about_rows or roles.ignored or roles.unused):
        return matrix, roles
    position, about = {name: at for at, name in enumerate(matrix.names)}, matrix.records.columns
    kept, roles = set_aside(source, list({**position, **about}), roles, features)
    for name in set(roles.about_rows) - set(about):
        about[name] = [
            *map(cells.cell_text, matrix.values[:, [position[name]]].toarray().ravel().tolist())
        ]
    kept = [name for name in kept if name in position]
    return Matrix(matrix.values[:, [position[name] for name in kept]], kept, matrix.records), roles


def _from_listing(
    source: Source, listing: Matrix, coding: Coding, known: list[str]
) -> tuple[sparse.csr_array, list[str]]:
    """From pairs or baskets, which name only what is present: a model's other features are no."""
    names = listing.names
    # One spelling for each feature: the model's, or else the commonest. Codes may differ by case.
    uses = np.bincount(listing.values.indices, minlength=len(names))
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
    values = _binarized(source, listing, names, coding).tocoo()
    columns = np.array([position.get(name, -1) for name in spelled], np.int32)[values.col]
    kept, shape = columns >= 0, (values.shape[0], len(features))
    X = sparse.csr_array((values.data[kept], (values.row[kept], columns[kept])), shape)
    X.data = np.minimum(X.data, 1)
    return X, features


def _binarized(
    source: Source, matrix: Matrix, names: list[str], coding: Coding
) -> sparse.csr_array:
    position = {name: at for at, name in enumerate(matrix.names)}
    X = matrix.values[:, [position[name] for name in names]]
    X.data[np.isin(X.data, yes_no.numbers_among(coding.missing_values))] = np.nan
    if not coding.is_given:
        is_bad = (X.data < 0) | np.isinf(X.data) | (np.floor(X.data) < X.data)
        refuse_values(source, X, is_bad, f"That is not 0, 1 or a count. {CODING_FLAGS}.")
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
