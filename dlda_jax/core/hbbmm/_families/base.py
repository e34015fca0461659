"""What the E step, the starts, the criteria and the standard errors ask of a family."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from .._prior import LEAST


class ItemCounts(NamedTuple):
    """Weighted sums over each cluster's rows, with a column for each of its parameters."""

    sums: Any
    # The rows that answered. A single column stands for all where no row has a gap.
    trials: Any


class Family(ABC):
    """A block of items, as a pytree.

    Its `parameters` are one array of (..., clusters, width). Its `cells` are a CSR matrix on the
    host, which `encode` turns into the operand of the E step. The methods of EM take JAX's arrays
    or NumPy's, with any leading axes, so one formula fits in float32 and predicts in float64.
    """

    # EM

    def tabulate(self, parameters: Any) -> Any:
        """What `log_probability` needs, which is worked out once for all rows."""
        return parameters

    @abstractmethod
    def log_probability(self, tables: Any, encoded: Any) -> Any:
        """(..., clusters, rows), but for `log_constant`."""

    @abstractmethod
    def count(self, encoded: Any, shares: Any) -> ItemCounts:
        """The sufficient statistics under weighted shares of (..., clusters, rows)."""

    @abstractmethod
    def maximize(self, counts: ItemCounts, prior: Any, parameters: Any) -> Any:
        """The M step: the posterior's mode, or a step towards it from `parameters`."""

    @abstractmethod
    def log_prior(self, parameters: Any, prior: Any) -> Any:
        """(..., clusters), but for `log_prior_constant`."""

    @abstractmethod
    def restrain(self, ahead: Any, parameters: Any, counts: ItemCounts) -> Any:
        """Valid parameters from `ahead`, which lies further along the last move."""

    # The table, on the host

    @property
    @abstractmethod
    def width(self) -> int:
        """The parameters of a cluster."""

    @property
    @abstractmethod
    def n_values(self) -> np.ndarray:
        """How many values each item can take, which may be infinite."""

    @abstractmethod
    def encode(self, cells: sparse.csr_array) -> Any: ...

    @abstractmethod
    def to_values(self, cells: sparse.csr_array) -> np.ndarray:
        """(rows, items) of numbers, or of the numbers of answers, with NaN for a gap."""

    @abstractmethod
    def to_cells(self, values: np.ndarray) -> sparse.csr_array: ...

    @abstractmethod
    def n_answered(self, cells: sparse.csr_array) -> np.ndarray:
        """For each row."""

    @abstractmethod
    def digits(self, cells: sparse.csr_array) -> Any:
        """A matrix of uint64, whose rows are equal only where the cells are."""

    def padded(self) -> Self:
        """For the device, with a width that similar tables share."""
        return self

    def agreed(self, gather: Callable[[Any], np.ndarray]) -> Self:
        """The same family in every process. `gather` stacks their copies of an array."""
        return self

    # Starts

    @abstractmethod
    def start(self, counts: ItemCounts) -> Any:
        """Parameters for a partition, kept off the bounds that EM could never leave."""

    @abstractmethod
    def random_start(self, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
        """For a `shape` of (starts, clusters)."""

    @abstractmethod
    def coordinates(self, cells: sparse.csr_array) -> np.ndarray:
        """The rows as points for k-means, with NaN for a gap."""

    # The fitted model, on the host

    def settle(self, parameters: np.ndarray, counts: ItemCounts, prior: np.ndarray) -> np.ndarray:
        """The fit's float32 parameters, with what rounding spoiled put right by its counts."""
        return parameters

    def reported(self, parameters: np.ndarray) -> np.ndarray:
        """The parameters as a user knows them."""
        return parameters

    @abstractmethod
    def draw(self, parameters: Any, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The values of a row from the cluster of each label."""

    def log_constant(self, cells: sparse.csr_array) -> Any:
        """The part of each row's log probability that no parameter changes."""
        return 0.0

    def log_prior_constant(self, prior: np.ndarray) -> float:
        return 0.0

    def n_parameters(self, n_clusters: int) -> int:
        return n_clusters * self.width

    def empirical_prior(self, counts: ItemCounts, mean_size: float) -> np.ndarray:
        return np.array([LEAST])

    @abstractmethod
    def log_evidence(self, counts: ItemCounts) -> float:
        """Of the cells given their clusters, with the parameters integrated out."""

    def predictive(self, counts: ItemCounts) -> np.ndarray:
        """Parameters for rows that the fit has not seen, which rule out no value."""
        return self.start(counts)

    @abstractmethod
    def scores(self, parameters: np.ndarray, cells: sparse.csr_array) -> np.ndarray:
        """(rows, clusters, width): the log probability's gradient in the natural parameters."""

    @abstractmethod
    def information(self, parameters: np.ndarray, trials: np.ndarray, prior: Any) -> np.ndarray:
        """(clusters, width, width): that of the natural parameters, were the clusters known."""

    def basis(self, n_clusters: int) -> sparse.csr_array:
        """Its columns span the ways in which all clusters' natural parameters can move."""
        return sparse.eye_array(n_clusters * self.width, format="csr")

    def _charged(self, log_likelihood: float, counts: ItemCounts) -> float:
        """Schwarz's approximation of the evidence."""
        n_rows = max(counts.trials.sum(axis=0).max(), 1)
        return log_likelihood - self.n_parameters(len(counts.sums)) * np.log(n_rows) / 2
