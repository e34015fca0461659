"""Yes/no features. The missing cells are further columns of one 0/1 matrix."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import jax
import numpy as np
from scipy import sparse
from scipy.special import betaln

from ..._kernels.namespaces import lifted, namespace
from ..._layout.cells import MISSING
from ..._layout.padding import pad, padded_size
from .._prior import Term
from .base import ItemCounts
from .discrete import LEAST_RATE, MOST_RATE, WIDTH_UNIT, Discrete, pseudo_counts

_DRAWN_CELLS = 1 << 21


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Bernoulli(Discrete):
    """The parameters are the probabilities of a 1."""

    is_column: Any
    has_missing: bool = field(default=False, metadata={"static": True})

    @classmethod
    def of(cls, cells: sparse.csr_array) -> Self:
        has_missing = bool((cells.data == MISSING).any())
        return cls(is_column=np.ones(cells.shape[1], bool), has_missing=has_missing)

    def tabulate(self, parameters: Any) -> tuple[Any, Any]:
        xp = namespace(parameters)
        return self.weigh(xp.log(parameters), xp.log1p(-parameters))

    def weigh(self, if_one: Any, if_zero: Any) -> tuple[Any, Any]:
        xp = namespace(if_one)
        if_zero = xp.where(lifted(self.is_column, if_zero), if_zero, 0)
        table = if_one - if_zero
        if self.has_missing:
            table = xp.concatenate([table, -if_zero], axis=-1)
        return table, if_zero.sum(axis=-1, keepdims=True)

    def count(self, encoded: Any, shares: Any) -> ItemCounts:
        sums, sizes = encoded.transposed_times(shares), shares.sum(axis=-1, keepdims=True)
        if not self.has_missing:
            return ItemCounts(sums, sizes)
        return ItemCounts(sums[..., : self.width], sizes - sums[..., self.width :])

    def log_prior(self, parameters: Any, prior: Any) -> Any:
        xp, (ones, zeros) = namespace(parameters), pseudo_counts(prior)
        terms = ones * xp.log(parameters) + zeros * xp.log1p(-parameters)
        return xp.where(lifted(self.is_column, terms), terms, 0).sum(axis=-1)

    def restrain(self, ahead: Any, parameters: Any, counts: ItemCounts) -> Any:
        """No probability goes more than halfway to 0 or 1."""
        return ahead.clip(parameters / 2, (1 + parameters) / 2).clip(LEAST_RATE, MOST_RATE)

    @property
    def n_values(self) -> np.ndarray:
        return np.full(self.width, 2)

    @property
    def column_answers(self) -> np.ndarray:
        return np.full(1, 2, np.float32)

    @property
    def column_items(self) -> np.ndarray:
        return np.arange(self.width)

    def indicators(self, cells: sparse.csr_array, dtype: Any) -> sparse.csr_array:
        columns = cells.indices
        if self.has_missing:
            columns = np.where(cells.data == MISSING, columns + self.width, columns)
        shape = (cells.shape[0], self.width * (1 + self.has_missing))
        return sparse.csr_array((np.ones(cells.nnz, dtype), columns, cells.indptr), shape)

    def to_values(self, cells: sparse.csr_array) -> np.ndarray:
        codes = cells.toarray()
        return np.where(codes == MISSING, np.nan, codes)

    def to_cells(self, values: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array(np.nan_to_num(values, nan=MISSING).astype(np.int8))

    def n_answered(self, cells: sparse.csr_array) -> np.ndarray:
        if not self.has_missing:
            return np.full(cells.shape[0], self.width)
        return self.width - (cells == MISSING).sum(axis=1)

    def padded(self) -> Self:
        shape = (padded_size(self.width, WIDTH_UNIT),)
        return replace(self, is_column=pad(self.is_column, shape, bool))

    def agreed(self, gather: Callable[[Any], np.ndarray]) -> Self:
        return replace(self, has_missing=bool(gather(self.has_missing).any()))

    def imputing(self, table: Any, rates: Any) -> Any:
        return namespace(table).hstack([table, table * rates]) if self.has_missing else table

    def imputed(self, counts: ItemCounts, sizes: Any, rates: Any) -> Any:
        return counts.sums + rates * (sizes[:, None] - counts.trials)

    def random_start(self, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
        return rng.random((*shape, self.width)).clip(LEAST_RATE, MOST_RATE)

    def settle(self, parameters: np.ndarray, counts: ItemCounts, prior: np.ndarray) -> np.ndarray:
        """A column that was never observed has only rounding for counts, so it gets the prior's."""
        trials = counts.trials.sum(axis=0)
        mode = min((prior[0] - 1 + 1e-9) / (prior.sum() - 2 + 2e-9), 1 - 1e-12)
        return np.where(trials <= 1e-9 * trials.max(), mode, parameters)

    def draw(self, parameters: Any, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        parts = np.array_split(labels, 1 + len(labels) * self.width // _DRAWN_CELLS)
        ones = [rng.random((len(part), self.width)) < parameters[part] for part in parts]
        return np.concatenate(ones).view(np.int8)

    def log_prior_constant(self, prior: np.ndarray) -> float:
        return -self.width * betaln(*prior)

    def column_prior(self, prior: Any) -> tuple[Any, Any]:
        return prior[0], prior[1]

    def evidence_terms(self, counts: ItemCounts) -> Iterator[Term]:
        trials = namespace(counts.sums).maximum(counts.trials, counts.sums)
        yield Term(1, (1, 0), counts.sums)
        yield Term(1, (0, 1), trials - counts.sums)
        yield Term(-1, (1, 1), trials)
