"""A yes/no matrix from a table, a list of pairs, baskets or a sparse matrix file."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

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
from .tables import ItemTable, item_columns, item_table, match_features, set_aside
from .yes_no import CODING_FLAGS, OR_CATEGORICAL


def read_binary(
    path: str | Path,
    options: ReadOptions | None = None,
    *,
    roles: Roles | None = None,
    coding: Coding | None = None,
    features: Sequence[str] = (),
) -> ItemTable:
    """With the `features` of a fitted model, the result has those columns, in that order."""
    source, roles, coding = Source(path, options, features), roles or Roles(), coding or Coding()
    format = detect_format(source, for_texts=False)
    is_baskets = source.options.format == "baskets"
    if is_baskets and coding.is_given:
        raise source.error("baskets list what is yes; --yes-value and --threshold do not apply.")
    if format in READERS and not is_baskets:
        matrix, roles = _without_roles(source, read_matrix(source, format), roles)
        names = match_features(source, matrix.names)
        records, X = matrix.records, _binarized(source, matrix, names, coding)
    else:
        try:
            records = (read_basket_records if is_baskets else read_records)(source, format)
        except RaggedError as error:
            raise InputError(f"{error} If each line lists items, pass --format baskets.") from None
        names, roles = set_aside(source, list(records.columns), roles)
        listing = read_baskets(source, records, names) if is_baskets else None
        if listing := listing or read_pairs(source, records, names, roles, coding):
            records, (X, names) = listing.records, _from_listing(source, listing, coding)
        else:
            # A few columns of formulas are totals beside the answers, and are left out as text.
            if 3 * len(records.formulas) >= len(names):
                records.refuse_formulas(source, names)
            columns = [Column(name, records, coding) for name in names]
            columns = item_columns(source, columns, partial(yes_no.choose_features, source, coding))
            X, coding = yes_no.to_matrix(source, columns, coding)
            names = [column.name for column in columns]
    if not features and not (X.data == 1).any():
        raise source.error("no cell says yes, so there is nothing to cluster.")
    if n_missing := int(np.isnan(X.data).sum()):
        source.note(f"read {counted(n_missing, 'cell')} as missing, which is not the same as no.")
    return item_table(source, X, names, records, roles, coding)


def _without_roles(source: Source, matrix: Matrix, roles: Roles) -> tuple[Matrix, Roles]:
    """The columns that are about the rows go to the records."""
    # With no column named, all are words, and "label" may be one.
    if not (roles.about_rows or roles.ignored or roles.unused):
        return matrix, roles
    position, about = {name: at for at, name in enumerate(matrix.names)}, matrix.records.columns
    kept, roles = set_aside(source, list({**position, **about}), roles)
    for name in set(roles.about_rows) - set(about):
        column = matrix.values[:, [position[name]]].toarray().ravel()
        about[name] = list(map(cells.cell_text, column.tolist()))
    kept = [name for name in kept if name in position]
    return Matrix(matrix.values[:, [position[name] for name in kept]], kept, matrix.records), roles


def _from_listing(source: Source, listing: Matrix, coding: Coding) -> tuple[Any, list[str]]:
    """From pairs or baskets, which name only what is present: a model's other features are no."""
    names, known = listing.names, list(source.known)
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


def _binarized(source: Source, matrix: Matrix, names: list[str], coding: Coding) -> Any:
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
