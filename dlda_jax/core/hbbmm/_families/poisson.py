"""Counts, with a rate in each cluster."""

from dataclasses import dataclass
from typing import Any, Self

import jax
import numpy as np
from scipy import sparse
from scipy.special import gammaln, pdtr

from ..._kernels.namespaces import by_halves, lifted, namespace
from .._prior import lightened
from .base import ItemCounts
from .discrete import LEAST_RATE
from .numeric import Numeric


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Poisson(Numeric):
    """The parameters are the rates. The prior adds a - 1 rows at the item's center.

    Log probabilities are taken against that center's, which keeps large counts within float32.
    """

    center: Any

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        return cls(center=np.nanmean(values, axis=0).clip(1e-6))

    @property
    def width(self) -> int:
        return len(self.center)

    def encode(self, cells: sparse.csr_array) -> np.ndarray:
        return self._encode(cells.toarray())

    def tabulate(self, parameters: Any) -> tuple[Any, Any]:
        center = lifted(self.center, parameters).astype(parameters.dtype)
        return namespace(parameters).log(parameters / center), center - parameters

    def log_probability(self, tables: Any, encoded: Any) -> Any:
        logs, offsets = (table[..., None] for table in tables)
        is_observed, values = (lifted(part, logs) for part in encoded)
        return by_halves(namespace(logs).add, values * logs + is_observed * offsets)[..., 0, :]

    def count(self, encoded: Any, shares: Any) -> ItemCounts:
        sums = self._sum(encoded.reshape(2 * self.width, -1), shares)
        return ItemCounts(sums[..., self.width :], sums[..., : self.width])

    def maximize(self, counts: ItemCounts, prior: Any, parameters: Any) -> Any:
        rows = (lightened(prior)[..., 0, None, None] - 1).clip(1e-20)
        rates = (counts.sums + rows * lifted(self.center, counts.sums)) / (counts.trials + rows)
        return rates.clip(LEAST_RATE)

    def log_prior(self, parameters: Any, prior: Any) -> Any:
        logs, offsets = self.tabulate(parameters)
        by_cluster = (lifted(self.center, logs) * logs + offsets).sum(axis=-1)
        return (lightened(prior)[..., :1] - 1) * by_cluster

    def restrain(self, ahead: Any, parameters: Any, counts: ItemCounts) -> Any:
        return ahead.clip(parameters / 2)

    def start(self, counts: ItemCounts) -> Any:
        return np.divide(*self._smoothed(counts)).clip(LEAST_RATE)

    def random_start(self, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
        spread = 0.5 / np.sqrt(1 + self.center)
        return self.center * rng.lognormal(0, spread, (*shape, self.width))

    def coordinates(self, cells: sparse.csr_array) -> np.ndarray:
        return self._standardized(np.sqrt(cells.toarray()))

    def moments(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return parameters, np.sqrt(parameters)

    def cdf(self, parameters: np.ndarray, limits: np.ndarray) -> np.ndarray:
        return pdtr(np.floor(limits[:, None]), parameters)

    def draw(self, parameters: Any, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.poisson(parameters[labels])

    def log_constant(self, cells: sparse.csr_array) -> np.ndarray:
        values = cells.toarray()
        return np.nansum(values * np.log(self.center) - self.center - gammaln(values + 1), axis=1)

    def log_evidence(self, counts: ItemCounts) -> float:
        logs, offsets = self.tabulate(self.maximize(counts, np.ones(1), None))
        return self._charged((counts.sums * logs + counts.trials * offsets).sum(), counts)

    def scores(self, parameters: np.ndarray, cells: sparse.csr_array) -> np.ndarray:
        return np.nan_to_num(cells.toarray()[:, None] - parameters)

    def information(self, parameters: np.ndarray, trials: np.ndarray, prior: Any) -> np.ndarray:
        return ((trials + lightened(prior)[0] - 1) * parameters)[..., None] * np.eye(self.width)
