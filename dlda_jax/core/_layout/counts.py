"""Count matrices, checked on the host: JAX clips bad indices silently."""

from typing import Any

import numpy as np
from scipy import sparse

INT32_MAX = 2**31 - 1


def canonical_counts(X: Any, name: str) -> sparse.csr_array:
    """Whole, non-negative counts as canonical int32 CSR. The input is never changed."""
    X = X if sparse.issparse(X) else np.asarray(X)
    if X.ndim != 2 or 0 in X.shape[1:] or X.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must be a (documents, words) matrix of counts, not {X.dtype} of shape "
            f"{X.shape}."
        )
    counts = sparse.csr_array(X.astype(np.float32) if X.dtype == np.float16 else X)
    try:
        counts.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"{name} is not a valid sparse matrix: {error}") from error
    _refuse(counts, counts.data < 0, f"Negative values in data: {name} must hold counts")
    if counts.dtype.kind == "f":
        _refuse(counts, counts.data != np.floor(counts.data), f"{name} must hold whole counts")
    check_indexable(name, counts.shape, counts.data.sum(dtype=np.float64))
    if counts.dtype != np.int32 or not counts.has_canonical_format or not counts.data.all():
        counts = counts.astype(np.int32, copy=True)
        counts.sum_duplicates()
        counts.eliminate_zeros()
    return counts


def check_indexable(name: str, shape: tuple[int, int], n_tokens: float) -> None:
    if max(*shape, n_tokens) > INT32_MAX:
        raise ValueError(
            f"{name} has shape {shape} and {n_tokens:,.0f} tokens; with int32, one process can "
            f"index at most {INT32_MAX:,} of each."
        )


def _refuse(counts: sparse.csr_array, bad: np.ndarray, rule: str) -> None:
    if bad.any():
        first = int(bad.argmax())
        row = int(np.searchsorted(counts.indptr, first, side="right")) - 1
        raise ValueError(
            f"{rule}, but row {row}, column {counts.indices[first]} is {counts.data[first]}."
        )
