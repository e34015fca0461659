"""From a yes/no table to cells."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import validate_data

from ..._validation import INT32_MAX, check_memory, check_number, is_auto
from ...core._layout.cells import MISSING, canonical, to_cells
from .caller import warn_the_caller

_DTYPES = [np.float64, np.float32, np.int64, np.int32, np.int8, np.uint8, bool]


def read_cells(estimator: Any, X: Any, *, reset: bool) -> sparse.csr_array:
    """The ones and missing cells of `X`, by the estimator's `binarize` rule."""
    rule = estimator.binarize
    threshold = 0.0 if is_auto(rule) else check_number("binarize", rule, allow_zero=True)
    if sparse.issparse(X):
        _check_size(X)
    X = validate_data(
        estimator, X, accept_sparse="csr", dtype=_DTYPES, ensure_all_finite="allow-nan", reset=reset
    )
    _check_size(X)
    try:
        values = canonical(X)
    except ValueError as error:
        raise ValueError(f"X is not a valid sparse matrix: {error}") from error
    if is_auto(rule):
        _check_binary(values, refuse_codes=reset)
    cells = to_cells(values, threshold)
    if reset and cells.nnz == cells.shape[0] * cells.shape[1] and (cells.data == MISSING).any():
        warn_the_caller(
            "X holds only 1 and NaN, as a pivot table does. NaN is read as missing, which leaves "
            "nothing to tell rows apart. If it means no, use X.fillna(0).",
            DataConversionWarning,
        )
    return cells


def _check_size(X: Any) -> None:
    n_entries = X.nnz if sparse.issparse(X) else np.count_nonzero(X)
    # Missing cells double the columns.
    if max(X.shape[0], 2 * X.shape[-1], n_entries) > INT32_MAX:
        raise ValueError(
            f"X has shape {X.shape} and {n_entries:,} entries; one process can index at most "
            f"{INT32_MAX:,} rows or entries, and half as many columns."
        )
    check_memory(0, f"A table of shape {X.shape}", host_bytes=64 * X.shape[0] + 32 * n_entries)


def _check_binary(values: sparse.csr_array, *, refuse_codes: bool) -> None:
    data = values.data
    is_other = (data != 0) & (data != 1) & ~np.isnan(data)
    if not is_other.any():
        return

    def first(where: np.ndarray) -> str:
        entry = int(where.argmax())
        row = np.searchsorted(values.indptr, entry, side="right") - 1
        return f"row {row}, column {values.indices[entry]} is {data[entry]:g}"

    if (data < 0).any():
        raise ValueError(
            f"Negative values in data: X must hold 0 and 1, but {first(data < 0)}. "
            "To read every value above t as 1 and the rest as 0, pass binarize=t."
        )
    has_no_zero = np.count_nonzero(data) == values.shape[0] * values.shape[1]
    if refuse_codes and has_no_zero and (data[is_other] == 2).all():
        raise ValueError(
            "X holds 1 and 2 but no 0, which looks like a 1/2 coding. Pass binarize=1 to read 2 "
            "as yes and 1 as no, or recode it to 0/1."
        )
    warn_the_caller(
        f"X is not binary ({first(is_other)}), so every value above 0 counts as 1. Pass "
        "binarize=0 to confirm that, or another threshold.",
        DataConversionWarning,
    )
