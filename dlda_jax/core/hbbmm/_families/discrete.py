"""What items with a few answers share: columns of 0 and 1, whose rates have a conjugate prior."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from ..._kernels.namespaces import lifted, namespace
from ..._layout.cells import HostMatrix
from .. import _prior
from .base import Family, ItemCounts

# Rates stay inside these, so that a flat prior gives finite logarithms.
LEAST_RATE, MOST_RATE = 1e-12, 1 - 2**-22
PSEUDO_COUNT = 0.1
WIDTH_UNIT = 16


class Discrete(Family):
    """A prior is (a, b) of a Beta distribution, or (a,) of a symmetric Dirichlet distribution."""

    # False for the columns that only pad.
    is_column: Any

    @property
    def width(self) -> int:
        return len(self.is_column)

    @property
    @abstractmethod
    def column_answers(self) -> Any:
        """For each column, the number of answers of its item."""

    @property
    @abstractmethod
    def column_items(self) -> np.ndarray: ...

    @abstractmethod
    def indicators(self, cells: sparse.csr_array, dtype: Any) -> sparse.csr_array:
        """The 0/1 matrix of the E step's products."""

    @abstractmethod
    def weigh(self, if_one: Any, if_zero: Any) -> tuple[Any, Any]:
        """The table and the offset that give each row's sum of `if_one` or `if_zero`."""

    @abstractmethod
    def column_prior(self, prior: Any) -> tuple[Any, Any]:
        """The Beta prior that follows for each column alone."""

    @abstractmethod
    def evidence_terms(self, counts: ItemCounts) -> Iterator[_prior.Term]: ...

    def encode(self, cells: sparse.csr_array) -> HostMatrix:
        return HostMatrix(self.indicators(cells, np.float64))

    def digits(self, cells: sparse.csr_array) -> sparse.csr_array:
        return self.indicators(cells, np.uint64)

    def log_probability(self, tables: Any, encoded: Any) -> Any:
        table, offset = tables
        return encoded.times(table) + offset

    def maximize(self, counts: ItemCounts, prior: Any, parameters: Any) -> Any:
        xp, (ones, zeros) = namespace(counts.sums), pseudo_counts(prior)
        n_answers = lifted(self.column_answers, counts.sums)
        total = xp.maximum(counts.trials, counts.sums) + ones + (n_answers - 1) * zeros
        probs = (counts.sums + ones) / xp.maximum(total, 1e-30)
        return xp.clip(xp.where(total > 0, probs, 1 / n_answers), LEAST_RATE, MOST_RATE)

    def smoothed(self, counts: ItemCounts) -> ItemCounts:
        """With one average row more in each cluster."""
        sums, trials = (values.sum(axis=-2, keepdims=True) for values in counts)
        pooled = (sums + PSEUDO_COUNT) / (trials + lifted(self.column_answers, sums) * PSEUDO_COUNT)
        return ItemCounts(counts.sums + pooled, counts.trials + 1)

    def start(self, counts: ItemCounts) -> Any:
        return np.clip(np.divide(*self.smoothed(counts)), LEAST_RATE, MOST_RATE)

    def imputing(self, table: Any, rates: Any) -> Any:
        """The table for a product in which gaps stand at their column's rate."""
        return table

    def imputed(self, counts: ItemCounts, sizes: Any, rates: Any) -> Any:
        """The sums in which they do, so that a start does not group rows by their gaps."""
        return counts.sums

    def coordinates(self, cells: sparse.csr_array) -> np.ndarray:
        is_gap = np.isnan(self.to_values(cells))[:, self.column_items]
        return np.where(is_gap, np.nan, cells.toarray())

    def empirical_prior(self, counts: ItemCounts, mean_size: float) -> np.ndarray:
        """The best among those that have a mode and are lighter than a cluster."""
        bounds = _prior.constraints(mean_size * 2 / self.n_values.mean())
        return _prior.fit_on_host(self.evidence_terms(counts), bounds)

    def free_prior(self, counts: ItemCounts) -> np.ndarray:
        return _prior.fit_on_host(self.evidence_terms(counts), _prior.FREE_BOUNDS)

    def log_evidence(self, counts: ItemCounts) -> float:
        return _prior.log_evidence(self.evidence_terms(counts), self.free_prior(counts))

    def predictive(self, counts: ItemCounts) -> np.ndarray:
        """The posterior's mean. Its mode all but rules out a feature that has not been seen."""
        a, b = self.column_prior(self.free_prior(counts))
        return np.minimum((a + counts.sums) / (a + b + np.maximum(*counts)), 1 - 1e-12)

    def scores(self, parameters: np.ndarray, cells: sparse.csr_array) -> np.ndarray:
        return np.nan_to_num(self.coordinates(cells)[:, None] - self.reported(parameters))

    def information(self, parameters: np.ndarray, trials: np.ndarray, prior: Any) -> np.ndarray:
        rates, items = self.reported(parameters)[..., None], self.column_items
        pseudo_rows = sum(self.column_prior(prior)) - self.column_answers
        covariance = rates * (np.eye(self.width) - rates.mT * (items == items[:, None]))
        return (trials + pseudo_rows)[..., None] * covariance


def pseudo_counts(prior: Any) -> tuple[Any, Any]:
    return prior[..., 0, None, None] - 1, prior[..., -1, None, None] - 1
