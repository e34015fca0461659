"""A table on the host, in blocks of the items of one family."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...core._layout.cells import HostMatrix
from ...core.hbbmm._data import RowBlock
from ...core.hbbmm._families import Family, Numeric

_BATCH_NUMBERS = 1 << 21


class WeightedRows(NamedTuple):
    families: tuple[Family, ...]
    cells: tuple[sparse.csr_array, ...]
    weights: np.ndarray
    # (rows, covariates), with no columns in a model without any.
    covariates: np.ndarray
    # Whether a row is one respondent with a sampling weight, and not that many equal rows.
    is_sampled: bool = False

    @property
    def blocks(self) -> Iterator[tuple[Family, sparse.csr_array]]:
        return zip(self.families, self.cells, strict=True)

    @property
    def n_answered(self) -> np.ndarray:
        return np.sum([family.n_answered(cells) for family, cells in self.blocks], axis=0)

    @property
    def n_numeric(self) -> int:
        """The items that the E step reads cell by cell, once for each cluster."""
        return sum(len(one.n_values) for one in self.families if isinstance(one, Numeric))

    def take(self, which: slice | np.ndarray) -> "WeightedRows":
        return self._replace(
            cells=tuple(part[which] for part in self.cells),
            weights=self.weights[which],
            covariates=self.covariates[which],
        )

    def in_batches(self, numbers_per_row: int) -> Iterator["WeightedRows"]:
        spans = list(batches(len(self.weights), numbers_per_row))
        return map(self.take, spans) if len(spans) > 1 else iter([self])

    def encode(self) -> RowBlock:
        items = tuple(family.encode(cells) for family, cells in self.blocks)
        return RowBlock(items, self.weights, encode_terms(self.covariates))

    def hashes(self) -> np.ndarray:
        """64 bits that tell different rows apart."""
        digits = [np.ascontiguousarray(self.covariates).view(np.uint16)]
        digits += [family.digits(cells) for family, cells in self.blocks]
        codes = np.random.PCG64(0)
        hashes = np.repeat(codes.random_raw(1), len(self.weights))
        for part in digits:
            hashes += part @ codes.random_raw(part.shape[1])
        return hashes

    def distinct(self) -> "WeightedRows":
        """Equal rows merged, so that a fit depends neither on their order nor on how they repeat.

        Sorting by their hashes also shuffles the rows: any leading part is a fair sample.
        """
        used = np.flatnonzero(self.weights > 0)
        _, first, inverse = np.unique(self.hashes()[used], return_index=True, return_inverse=True)
        return self.take(used[first])._replace(weights=np.bincount(inverse, self.weights[used]))


def encode_terms(covariates: np.ndarray) -> HostMatrix | None:
    if not covariates.shape[1]:
        return None
    return HostMatrix(sparse.csr_array(np.column_stack([np.ones(len(covariates)), covariates])))


def batches(n_rows: int, n_columns: int) -> Iterator[slice]:
    size = max(_BATCH_NUMBERS // n_columns, 1)
    return (slice(start, start + size) for start in range(0, n_rows, size))
