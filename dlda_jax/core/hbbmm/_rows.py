"""A table on the host.

Its `cells` are a CSR matrix that stores `ONE` or `MISSING`, and no zeros. A categorical item has a
column for each answer and a `ONE` for the one given, so a gap is simply no entry.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

ONE, MISSING = 1, 2

_BATCH_NUMBERS = 1 << 21


class WeightedRows(NamedTuple):
    cells: sparse.csr_array
    weights: np.ndarray
    # (rows, covariates), with no columns in a model without any.
    covariates: np.ndarray
    # The number of columns of each categorical item, or None for yes/no features.
    n_answers: np.ndarray | None = None

    @property
    def has_missing(self) -> bool:
        return bool((self.cells.data == MISSING).any())

    def take(self, which: slice | np.ndarray) -> "WeightedRows":
        cells, weights, covariates = (part[which] for part in self[:3])
        return WeightedRows(cells, weights, covariates, self.n_answers)

    def distinct(self) -> "WeightedRows":
        """Equal rows merged, so that a fit depends neither on their order nor on how they repeat.

        Sorting by a 64-bit hash also shuffles the rows: any leading part is a fair sample.
        """
        bits = to_bits(self.cells, self.cells.shape[1], self.has_missing, np.uint64)
        pieces = np.ascontiguousarray(self.covariates).view(np.uint16)
        codes = np.random.PCG64(0).random_raw(1 + bits.shape[1] + pieces.shape[1])
        offset, of_pieces, of_bits = np.split(codes, [1, 1 + pieces.shape[1]])
        used = np.flatnonzero(self.weights > 0)
        hashes = (offset + bits @ of_bits + pieces @ of_pieces)[used]
        _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
        return self.take(used[first])._replace(weights=np.bincount(inverse, self.weights[used]))

    def sum_by_cluster(self, shares: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each cluster's ones and observed cells, from weighted (rows, clusters) shares.

        Where every row answers everything, the observed cells are a single column.
        """
        has_missing = self.has_missing
        sums = to_bits(self.cells, self.cells.shape[1], has_missing, np.float64).T @ shares
        sums = (sums.toarray() if sparse.issparse(sums) else sums).T
        if self.n_answers is not None:
            return sums, item_totals(sums, self.n_answers)
        ones, missing = np.hsplit(sums, 2) if has_missing else (sums, 0)
        return ones, np.maximum(shares.sum(axis=0)[:, None] - missing, 0)


def item_totals(values: np.ndarray, n_answers: np.ndarray) -> np.ndarray:
    """For each column, the sum of `values` over the answers of its item."""
    return np.add.reduceat(values, first_columns(n_answers), axis=-1).repeat(n_answers, axis=-1)


def first_columns(n_answers: np.ndarray) -> np.ndarray:
    return np.cumsum(n_answers) - n_answers


def one_hot(codes: np.ndarray, n_answers: np.ndarray) -> sparse.csr_array:
    """The cells of (rows, items) answer numbers, with -1 for a gap."""
    is_given = codes >= 0
    columns = (codes + first_columns(n_answers))[is_given]
    parts = (np.full(len(columns), ONE, np.int8), columns, np.append(0, is_given.sum(1).cumsum()))
    return sparse.csr_array(parts, (len(codes), n_answers.sum()))


def batches(n_rows: int, n_columns: int) -> Iterator[slice]:
    size = max(_BATCH_NUMBERS // n_columns, 1)
    return (slice(start, start + size) for start in range(0, n_rows, size))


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


def to_bits(cells: sparse.csr_array, width: int, has_missing: bool, dtype: Any) -> sparse.csr_array:
    """The ones in `width` columns, followed if `has_missing` by as many for the missing cells."""
    columns = cells.indices
    if has_missing:
        columns = np.where(cells.data == MISSING, columns + width, columns)
    shape = (cells.shape[0], width * (1 + has_missing))
    return sparse.csr_array((np.ones(cells.nnz, dtype), columns, cells.indptr), shape)
