"""Items with ordered answers, by adjacent-category logits.

The log probability of answer c in cluster k is a_c + b_k c, less what normalises it. So clusters
share an item's shape, and each has one number that shifts it along the scale.
"""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from scipy import sparse

from ..._kernels.namespaces import lifted, namespace
from .._prior import LEAST, lightened
from .base import ItemCounts
from .categorical import Categorical
from .discrete import LEAST_RATE

# With answers placed from 0 to 1, a Newton step of at most this length cannot descend.
_LONGEST_STEP = 1.5
_ROUNDS_OF_A_STEP, _ROUNDS_OF_A_START = 2, 30


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Ordinal(Categorical):
    """The parameters are the answers' log probabilities, in which the model is linear."""

    def tabulate(self, parameters: Any) -> tuple[Any, Any]:
        return parameters, 0

    def maximize(self, counts: ItemCounts, prior: Any, parameters: Any) -> Any:
        xp, places = namespace(parameters), self._places(parameters)
        is_counted = (counts.trials > 0) & lifted(self.is_column, parameters)
        sums = counts.sums + (lightened(prior)[..., 0, None, None] - 1) * is_counted
        trials, logs = self.item_totals(sums), parameters
        for _ in range(_ROUNDS_OF_A_STEP):
            # Newton's step for the shifts, then iterative scaling for the shape.
            probs = xp.exp(logs)
            distances = places - self.item_totals(probs * places)
            curvature = trials * (self.item_totals(probs * distances**2) + 1e-6) + 1e-30
            steps = self.item_totals(sums * distances) / curvature
            logs = self._renormalized(logs + steps.clip(-_LONGEST_STEP, _LONGEST_STEP) * distances)
            seen, expected = (x.sum(axis=-2, keepdims=True) for x in (sums, trials * xp.exp(logs)))
            logs = self._renormalized(logs + xp.log((seen + LEAST_RATE) / (expected + LEAST_RATE)))
        return logs

    def log_prior(self, parameters: Any, prior: Any) -> Any:
        return super().log_prior(parameters, lightened(prior))

    def restrain(self, ahead: Any, parameters: Any, counts: ItemCounts) -> Any:
        """Back onto the model, which momentum would otherwise leave by its rounding errors."""
        xp, places = namespace(ahead), self._places(ahead)
        places = places - self.item_totals(places) / lifted(self.column_answers, ahead)
        first = ahead[..., :1, :]
        spread = xp.maximum(self.item_totals(places**2), LEAST_RATE)
        shifts = self.item_totals((ahead - first) * places) / spread
        return self._renormalized(first + shifts * places)

    def _places(self, like: Any) -> Any:
        numbers = namespace(self.siblings).arange(self.width) - self.siblings[0]
        places = self.is_column * numbers.astype(like.dtype) / (self.column_answers - 1).clip(1)
        return lifted(places, like)

    def _renormalized(self, logs: Any) -> Any:
        xp = namespace(logs)
        # A padding column has no siblings, and reads the last column in their place.
        own = xp.where(self.siblings >= 0, self.siblings, self.siblings[:1])
        logs = logs - logs[..., own].max(axis=-2)
        total = xp.maximum(self.item_totals(xp.exp(logs)), 1)
        return xp.where(lifted(self.is_column, logs), logs - xp.log(total), 0)

    def start(self, counts: ItemCounts) -> Any:
        return self._fitted(self.smoothed(counts))

    def _fitted(self, counts: ItemCounts) -> np.ndarray:
        logs = self._renormalized(np.zeros_like(counts.sums))
        for _ in range(_ROUNDS_OF_A_START):
            logs = self.maximize(counts, np.ones(1), logs)
        return logs

    def random_start(self, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
        shifts = rng.normal(0, 2, (*shape, len(self.n_values)))[..., self.column_items]
        return self._renormalized(shifts * self._places(shifts))

    def settle(self, parameters: np.ndarray, counts: ItemCounts, prior: np.ndarray) -> np.ndarray:
        return self.restrain(parameters, parameters, counts)

    def reported(self, parameters: np.ndarray) -> np.ndarray:
        return np.exp(parameters)

    def log_prior_constant(self, prior: np.ndarray) -> float:
        return 0.0

    def n_parameters(self, n_clusters: int) -> int:
        n_shifted = np.count_nonzero(self.n_values > 1)
        return self.width - len(self.n_values) + (n_clusters - 1) * int(n_shifted)

    def empirical_prior(self, counts: ItemCounts, mean_size: float) -> np.ndarray:
        return np.array([LEAST])

    def log_evidence(self, counts: ItemCounts) -> float:
        return self._charged((counts.sums * self._fitted(counts)).sum(), counts)

    def predictive(self, counts: ItemCounts) -> np.ndarray:
        return self.start(counts)

    def information(self, parameters: np.ndarray, trials: np.ndarray, prior: Any) -> np.ndarray:
        return super().information(parameters, trials, lightened(prior))

    def basis(self, n_clusters: int) -> sparse.csr_array:
        places = self._places(np.empty(self.width))
        shifts = sparse.csr_array((places, (np.arange(self.width), self.column_items)))
        shape = sparse.vstack([sparse.eye_array(self.width)] * n_clusters)
        return sparse.hstack([shape, sparse.block_diag([shifts] * n_clusters)], format="csr")
