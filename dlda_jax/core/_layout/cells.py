"""A yes/no table on the host: a CSR matrix that stores `ONE` or `MISSING`, and no zeros."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

ONE, MISSING = 1, 2


class HostMatrix(NamedTuple):
    """The products of `bits.py` on the host. They give a row one result in any batch."""

    matrix: sparse.csr_array

    def times(self, factor: np.ndarray) -> np.ndarray:
        return _product(self.matrix, factor)

    def transposed_times(self, factor: np.ndarray) -> np.ndarray:
        return _product(self.matrix.T, factor)


def _product(matrix: Any, factor: np.ndarray) -> np.ndarray:
    product = matrix @ factor.reshape(-1, factor.shape[-1]).T
    return np.ascontiguousarray(product.T).reshape(*factor.shape[:-1], -1)


def canonical(X: Any) -> sparse.csr_array:
    """`X` as valid CSR with sorted, distinct indices. The input is never changed."""
    if not sparse.issparse(X):
        # Several times as fast as SciPy's way, which goes through coordinates.
        is_entry = X != 0
        entries = np.flatnonzero(is_entry)
        pointers = np.append(0, np.count_nonzero(is_entry, axis=1).cumsum())
        return sparse.csr_array((X.ravel()[entries], entries % X.shape[1], pointers), X.shape)
    values = sparse.csr_array(X)
    values.check_format(full_check=True)
    if not values.has_canonical_format:
        values = values.copy()
        values.sum_duplicates()
    return values


def to_cells(values: sparse.csr_array, threshold: float) -> sparse.csr_array:
    codes = (values.data > threshold).astype(np.int8)
    codes[np.isnan(values.data)] = MISSING
    cells = sparse.csr_array((codes, values.indices, values.indptr), values.shape)
    if not codes.all():
        cells = cells.copy()
        cells.eliminate_zeros()
    return cells
