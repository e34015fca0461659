"""What measurements and counts share. Their cells hold the numbers, with NaN for a gap."""

from abc import abstractmethod
from typing import Any

import numpy as np
from scipy import sparse

from ..._kernels.matrices import matmul
from ..._kernels.namespaces import namespace
from ..._layout.cells import canonical
from .base import Family, ItemCounts


class Numeric(Family):
    """An encoded table is (2, items, rows): whether a cell is observed, and its number or 0."""

    # A typical number of each item.
    center: Any

    @abstractmethod
    def moments(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (clusters, items) means and standard deviations."""

    @abstractmethod
    def cdf(self, parameters: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """(limits, clusters, items): the probability of at most each of (limits, items)."""

    def is_collapsed(self, parameters: np.ndarray, counts: ItemCounts) -> np.ndarray:
        """(clusters, items): where only a floor keeps the likelihood finite."""
        return np.zeros((len(parameters), len(self.center)), bool)

    @property
    def n_values(self) -> np.ndarray:
        return np.full(len(self.center), np.inf)

    def to_values(self, cells: sparse.csr_array) -> np.ndarray:
        return cells.toarray()

    def to_cells(self, values: np.ndarray) -> sparse.csr_array:
        return canonical(np.asarray(values, np.float64))

    def n_answered(self, cells: sparse.csr_array) -> np.ndarray:
        return np.count_nonzero(~np.isnan(cells.toarray()), axis=1)

    def digits(self, cells: sparse.csr_array) -> np.ndarray:
        return np.nan_to_num(cells.toarray(), nan=np.inf).view(np.uint16).astype(np.uint64)

    def _encode(self, values: np.ndarray) -> np.ndarray:
        is_observed = ~np.isnan(values.T)
        return np.stack([is_observed, np.where(is_observed, values.T, 0)])

    def _sum(self, statistics: Any, shares: Any) -> Any:
        """(..., clusters, columns) from (columns, rows)."""
        multiply = np.matmul if namespace(shares) is np else matmul
        sums = multiply(shares.reshape(-1, shares.shape[-1]), statistics.T)
        return sums.reshape(*shares.shape[:-1], -1)

    def _smoothed(self, counts: ItemCounts) -> ItemCounts:
        """With one average row more in each cluster."""
        sums, trials = (values.sum(axis=-2, keepdims=True) for values in counts)
        return ItemCounts(counts.sums + sums / trials.clip(1e-30), counts.trials + 1)

    def _standardized(self, values: np.ndarray) -> np.ndarray:
        known = np.ma.masked_invalid(values)
        return ((known - known.mean(axis=0)) / known.std(axis=0)).filled(np.nan)
