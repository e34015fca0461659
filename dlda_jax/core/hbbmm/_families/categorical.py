"""Items with unordered answers. Each answer is a column of ones, so a gap is simply no entry."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import jax
import numpy as np
from scipy import sparse
from scipy.special import gammaln

from ..._kernels.namespaces import lifted, namespace
from ..._layout.cells import ONE
from ..._layout.padding import pad, padded_size
from .._prior import Term
from .base import ItemCounts
from .discrete import LEAST_RATE, MOST_RATE, WIDTH_UNIT, Discrete, pseudo_counts


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Categorical(Discrete):
    """The parameters are the probabilities of the answers, item by item."""

    is_column: Any
    # (answers, columns): the columns of each column's item, filled up with -1.
    siblings: Any

    @classmethod
    def of(cls, n_answers: Any) -> Self:
        n_answers = np.asarray(n_answers, np.int32)
        answers = np.arange(n_answers.max(), dtype=np.int32)[:, None]
        by_item = np.where(answers < n_answers, n_answers.cumsum() - n_answers + answers, -1)
        return cls(is_column=np.ones(n_answers.sum(), bool), siblings=by_item.repeat(n_answers, 1))

    def item_totals(self, values: Any) -> Any:
        """For each column, the sum of `values` over the answers of its item."""
        siblings = values[..., self.siblings]
        return namespace(values).where(lifted(self.siblings, siblings) >= 0, siblings, 0).sum(-2)

    def tabulate(self, parameters: Any) -> tuple[Any, Any]:
        return self.weigh(namespace(parameters).log(parameters), None)

    def weigh(self, if_one: Any, if_zero: Any) -> tuple[Any, Any]:
        """The answers that a row did not give say nothing beyond the one that it gave."""
        return if_one, 0

    def count(self, encoded: Any, shares: Any) -> ItemCounts:
        sums = encoded.transposed_times(shares)
        return ItemCounts(sums, self.item_totals(sums))

    def log_prior(self, parameters: Any, prior: Any) -> Any:
        terms = pseudo_counts(prior)[0] * self.tabulate(parameters)[0]
        return namespace(terms).where(lifted(self.is_column, terms), terms, 0).sum(axis=-1)

    def restrain(self, ahead: Any, parameters: Any, counts: ItemCounts) -> Any:
        """No probability goes more than halfway to 0 or 1."""
        probs = self._normalized(ahead.clip(parameters / 2, (1 + parameters) / 2))
        return probs.clip(LEAST_RATE, MOST_RATE)

    def _normalized(self, values: Any) -> Any:
        return values / namespace(values).maximum(self.item_totals(values), LEAST_RATE)

    @cached_property
    def first_columns(self) -> np.ndarray:
        return np.unique(self.siblings[0, self.is_column])

    @cached_property
    def n_values(self) -> np.ndarray:
        return (self.siblings[:, self.first_columns] >= 0).sum(axis=0)

    @property
    def column_answers(self) -> Any:
        return namespace(self.siblings).maximum((self.siblings >= 0).sum(0, dtype=np.float32), 1)

    @cached_property
    def column_items(self) -> np.ndarray:
        return np.arange(len(self.n_values)).repeat(self.n_values)

    def indicators(self, cells: sparse.csr_array, dtype: Any) -> sparse.csr_array:
        parts = (np.ones(cells.nnz, dtype), cells.indices, cells.indptr)
        return sparse.csr_array(parts, (cells.shape[0], self.width))

    def to_values(self, cells: sparse.csr_array) -> np.ndarray:
        values = np.full((cells.shape[0], len(self.n_values)), np.nan)
        rows, columns = cells.nonzero()
        values[rows, self.column_items[columns]] = columns - self.siblings[0, columns]
        return values

    def to_cells(self, values: np.ndarray) -> sparse.csr_array:
        is_given = values >= 0
        columns = (values + self.first_columns)[is_given].astype(np.int64)
        pointers = np.append(0, is_given.sum(axis=1).cumsum())
        parts = (np.full(len(columns), ONE, np.int8), columns, pointers)
        return sparse.csr_array(parts, (len(values), self.width))

    def n_answered(self, cells: sparse.csr_array) -> np.ndarray:
        return np.diff(cells.indptr)

    def padded(self) -> Self:
        shape = (padded_size(len(self.siblings), 4), padded_size(self.width, WIDTH_UNIT))
        siblings = pad(self.siblings + 1, shape, np.int32) - 1
        return type(self)(is_column=pad(self.is_column, shape[1:], bool), siblings=siblings)

    def random_start(self, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
        return self._normalized(rng.random((*shape, self.width))).clip(LEAST_RATE, MOST_RATE)

    def settle(self, parameters: np.ndarray, counts: ItemCounts, prior: np.ndarray) -> np.ndarray:
        return self._normalized(parameters)

    def draw(self, parameters: Any, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        items = np.hsplit(self.reported(parameters), self.first_columns[1:])
        return np.column_stack([draw_categories(probs[labels], rng) for probs in items])

    def log_prior_constant(self, prior: np.ndarray) -> float:
        return gammaln(self.n_values * prior[0]).sum() - self.width * gammaln(prior[0])

    def n_parameters(self, n_clusters: int) -> int:
        return n_clusters * (self.width - len(self.n_values))

    def column_prior(self, prior: Any) -> tuple[Any, Any]:
        a = prior[0]
        others = namespace(self.siblings).maximum(self.column_answers - 1, 1e-9)
        return a, a * (lifted(others, a) if np.ndim(a) else others)

    def evidence_terms(self, counts: ItemCounts) -> Iterator[Term]:
        yield Term(1, (1,), counts.sums)
        for size in np.unique(self.n_values):
            yield Term(-1, (size,), counts.trials[:, self.first_columns[self.n_values == size]])


def draw_categories(probs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One column for each row of probabilities."""
    return (rng.random((len(probs), 1)) >= probs.cumsum(axis=1)[:, :-1]).sum(axis=1)
