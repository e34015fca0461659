"""Measurements, with a mean and a variance in each cluster."""

from dataclasses import dataclass
from typing import Any, Self

import jax
import numpy as np
from scipy import sparse
from scipy.special import ndtr

from ..._kernels.namespaces import by_halves, lifted, namespace
from .base import ItemCounts
from .numeric import Numeric

# The least variance of a cluster of one row. It falls with the cube of the rows.
_LEAST_VARIANCE = 0.01
# A variance is a difference of sums, which is noise below this many roundings of them.
_ROUNDINGS = 100


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Gaussian(Numeric):
    """The parameters are the means and then the variances, of (x - center) / scale.

    There is no prior. A floor on the variance keeps a cluster from collapsing onto one value, and
    leaves any other fit at its maximum likelihood.
    """

    center: Any
    scale: Any
    # The variance of rounding to the item's smallest step.
    rounding: Any

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        """Each column needs two distinct numbers. Neither outliers nor repeats move the scale."""
        items = [np.unique(column[~np.isnan(column)]) for column in values.T]
        low, center, high = np.transpose([np.quantile(item, [0.16, 0.5, 0.84]) for item in items])
        scale, steps = (high - low) / 2, np.array([np.diff(item).min() for item in items])
        return cls(center=center, scale=scale, rounding=(steps / scale) ** 2 / 12)

    @property
    def width(self) -> int:
        return 2 * len(self.center)

    def _halves(self, values: Any) -> tuple[Any, Any]:
        return values[..., : len(self.center)], values[..., len(self.center) :]

    def encode(self, cells: sparse.csr_array) -> np.ndarray:
        return self._encode((cells.toarray() - self.center) / self.scale)

    def tabulate(self, parameters: Any) -> tuple[Any, ...]:
        means, variances = (half[..., None] for half in self._halves(parameters))
        return means, -0.5 / variances, -0.5 * namespace(parameters).log(variances)

    def log_probability(self, tables: Any, encoded: Any) -> Any:
        # Cell by cell, since a product with x and its square would cancel in a narrow cluster.
        means, factors, offsets = tables
        is_observed, values = (lifted(part, means) for part in encoded)
        terms = is_observed * (factors * (values - means) ** 2 + offsets)
        return by_halves(namespace(terms).add, terms)[..., 0, :]

    def count(self, encoded: Any, shares: Any) -> ItemCounts:
        xp, (is_observed, values), n_items = namespace(shares), encoded, len(self.center)
        sums = self._sum(xp.concatenate([is_observed, values, values**2]), shares)
        return ItemCounts(sums[..., n_items:], xp.concatenate([sums[..., :n_items]] * 2, axis=-1))

    def maximize(self, counts: ItemCounts, prior: Any, parameters: Any) -> Any:
        xp = namespace(counts.sums)
        means, squares = self._halves(counts.sums / xp.maximum(counts.trials, 1e-30))
        variances = xp.maximum(squares - means**2, self._floor(means, counts))
        return xp.concatenate([means, variances], axis=-1)

    def _floor(self, means: Any, counts: ItemCounts) -> Any:
        xp = namespace(means)
        by_size = _LEAST_VARIANCE / self._halves(counts.trials)[0].clip(1, 1e6) ** 3
        by_precision = _ROUNDINGS * float(np.finfo(means.dtype).eps) * means**2
        return xp.maximum(xp.maximum(by_size, by_precision), lifted(self.rounding, means))

    def log_prior(self, parameters: Any, prior: Any) -> Any:
        return namespace(parameters).zeros_like(parameters[..., 0])

    def restrain(self, ahead: Any, parameters: Any, counts: ItemCounts) -> Any:
        xp, (means, variances) = namespace(ahead), self._halves(ahead)
        least = xp.maximum(self._halves(parameters)[1] / 2, self._floor(means, counts))
        return xp.concatenate([means, xp.maximum(variances, least)], axis=-1)

    def start(self, counts: ItemCounts) -> Any:
        return self.maximize(self._smoothed(counts), None, None)

    def random_start(self, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
        means = rng.normal(0, 0.5, (*shape, len(self.center)))
        return np.concatenate([means, np.ones_like(means)], axis=-1)

    def coordinates(self, cells: sparse.csr_array) -> np.ndarray:
        return self._standardized(cells.toarray())

    def settle(self, parameters: np.ndarray, counts: ItemCounts, prior: np.ndarray) -> np.ndarray:
        return self.maximize(counts, prior, parameters)

    def is_collapsed(self, parameters: np.ndarray, counts: ItemCounts) -> np.ndarray:
        means, variances = self._halves(self.maximize(counts, None, None))
        return (variances <= self._floor(means, counts)) & (self._halves(counts.trials)[0] > 0.5)

    def moments(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means, variances = self._halves(parameters)
        return self.center + self.scale * means, self.scale * np.sqrt(variances)

    def reported(self, parameters: np.ndarray) -> np.ndarray:
        return np.concatenate(self.moments(parameters), axis=-1)

    def cdf(self, parameters: np.ndarray, limits: np.ndarray) -> np.ndarray:
        means, deviations = self.moments(parameters)
        return ndtr((limits[:, None] - means) / deviations)

    def draw(self, parameters: Any, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(*self.moments(parameters[labels]))

    def log_constant(self, cells: sparse.csr_array) -> np.ndarray:
        return -(~np.isnan(cells.toarray()) * np.log(self.scale * np.sqrt(2 * np.pi))).sum(axis=1)

    def log_evidence(self, counts: ItemCounts) -> float:
        means, variances = self._halves(self.maximize(counts, None, None))
        trials = self._halves(counts.trials)[0]
        scatter = self._halves(counts.sums)[1] - trials * means**2
        return self._charged(-(trials * np.log(variances) + scatter / variances).sum() / 2, counts)

    def scores(self, parameters: np.ndarray, cells: sparse.csr_array) -> np.ndarray:
        means, deviations = self.moments(parameters)
        residuals = (cells.toarray()[:, None] - means) / deviations
        return np.nan_to_num(np.concatenate([residuals, (residuals**2 - 1) / np.sqrt(2)], axis=-1))

    def information(self, parameters: np.ndarray, trials: np.ndarray, prior: Any) -> np.ndarray:
        return trials[..., None] * np.eye(self.width)
