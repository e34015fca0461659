"""Outcomes by cluster, by the three-step methods.

Comparing an outcome by assigned cluster pulls the means together, since some rows are assigned
wrongly. Both methods undo that with D, the probability of each assignment given the true cluster.
They read only the table of assignments by outcome, so all replicates are solved at once.
"""

from collections.abc import Iterable
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy import sparse
from scipy.special import ndtri

from ..._table import Table
from ..._wording import listed, quoted
from ...core.hbbmm._data import RowBlock
from ...core.hbbmm._em import Parameters, Scorer
from . import fitted
from .answers import check_categorical, in_order
from .columns import CodedColumn, read_columns, read_vector
from .replicates import Bootstrap, Refits
from .rows import batches
from .significance import wald_test

METHODS = ("bch", "ml")

# A number with so few values is not normal within a cluster, so ML fits a share for each.
FEW_VALUES = 12
# For the replicates, numbers are pooled between this many quantiles, and as many equal steps.
_N_BINS = 64
_MOST_STEPS, _TOLERANCE, _REPLICATE_TOLERANCE = 5000, 1e-8, 1e-5


class OutcomeLevels(NamedTuple):
    """Each row's level of an outcome, or -1 for a gap, and the levels' numbers or else answers."""

    codes: np.ndarray
    values: np.ndarray

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype != object

    def pooled(self, weights: np.ndarray) -> "OutcomeLevels":
        if not self.is_numeric or len(self.values) <= 2 * _N_BINS:
            return self
        masses = np.bincount(self.codes + 1, weights)[1:] + 1e-12
        steps = np.linspace(0, 1, _N_BINS, endpoint=False)
        edges = [np.quantile(self.values, steps), self.values[0] + np.ptp(self.values) * steps]
        bins = np.unique(np.unique(edges).searchsorted(self.values, "right"), return_inverse=True)[
            1
        ]
        means = np.bincount(bins, masses * self.values) / np.bincount(bins, masses)
        return OutcomeLevels(np.append(bins, -1)[self.codes], means)


def read_outcomes(y: Any, weights: np.ndarray) -> tuple[dict[str, OutcomeLevels], bool]:
    """By name, and whether `y` is a table of them."""
    is_table = hasattr(y, "columns") or isinstance(y, dict) or np.ndim(y) == 2
    columns = read_columns(y, "y")[0] if is_table else [read_vector(y, "y", len(weights))]
    if len(columns[0].codes) != len(weights):
        raise ValueError(f"y has {len(columns[0].codes):,} rows, but X has {len(weights):,}.")
    return {column.name: _levels(column, weights) for column in columns}, is_table


def _levels(column: CodedColumn, weights: np.ndarray) -> OutcomeLevels:
    name = quoted(column.name)
    if len(np.unique(column.codes[(weights > 0) & (column.codes >= 0)])) < 2:
        raise ValueError(f"The outcome {name} is constant or empty.")
    if column.is_declared_categorical or not column.is_numeric:
        if words := column.words_among_numbers:
            raise ValueError(f"The outcome {name} has {listed(words)} among numbers.")
        check_categorical(column)
        answers = in_order(column)
        return OutcomeLevels(column.numbered_by(answers)[0], np.array(answers, object))
    values = np.array(column.values, np.float64)
    if not (np.abs(values) < 1e100).all():
        raise ValueError(f"The outcome {name} must hold finite numbers.")
    return OutcomeLevels(column.codes, values)


class ThreeStep:
    """Rows keep the clusters that the fit's items give them, while each replicate gives its D."""

    def __init__(self, model: Parameters, bootstrap: Bootstrap) -> None:
        self._bootstrap, self._n_clusters = bootstrap, len(model.weights)
        rows = bootstrap.rows
        # An assignment that heeded covariates would carry their own link with the outcome.
        self._assigned = fitted.assign(model._replace(coefficients=None), rows)[0]
        if len(unused := np.setdiff1d(np.arange(self._n_clusters), self._assigned)):
            raise ValueError(
                f"Cluster {unused[0]} is the most probable for no row's answers, so its outcomes "
                "cannot be told from the others'. Fit fewer clusters."
            )
        self._errors = self._classification(model, rows.encode())

    def _classification(self, model: Parameters, block: RowBlock) -> np.ndarray:
        """D, as (..., true cluster, assigned cluster)."""
        shares = Scorer.of(self._bootstrap.rows.families, model).posterior(block)[0]
        is_assigned = np.eye(self._n_clusters, dtype=shares.dtype)[self._assigned]
        joint = ((shares * block.weights[..., None, :]) @ is_assigned).astype(np.float64)
        return joint / joint.sum(axis=-1, keepdims=True).clip(1e-300)

    def _cross(self, levels: OutcomeLevels, group_weights: np.ndarray) -> np.ndarray:
        """(replicates, assigned cluster, level)."""
        codes, size = levels.codes[self._bootstrap.members], len(levels.values)
        groups = np.flatnonzero(codes >= 0)
        cells = self._assigned[self._bootstrap.group_rows[groups]] * size + codes[groups]
        shape = (self._n_clusters * size, len(codes))
        sums = sparse.csr_array((np.ones(len(groups)), (cells, groups)), shape) @ group_weights.T
        return sums.T.reshape(-1, self._n_clusters, size)

    def table(
        self,
        outcomes: dict[str, OutcomeLevels],
        weights: np.ndarray,
        refits: Iterable[Refits],
        method: str,
        level: float,
    ) -> Table:
        """With the columns `outcome` and `answer`, whether or not they are needed."""
        pooled = {name: levels.pooled(weights) for name, levels in outcomes.items()}
        errors, crosses = [], []
        cells = self._n_clusters * len(self._assigned)
        block = _in_float32(self._bootstrap.rows.encode())
        for some in refits:
            stacked = (some.parameters._replace(prior=None), some.row_weights)
            # In the replicates' own precision, and in batches that stay in the processor's cache.
            for span in batches(len(some.converged), 32 * cells):
                part, own = _in_float32(jax.tree.map(itemgetter(span), stacked))
                errors.append(self._classification(part, block._replace(weights=own)))
            crosses.append([self._cross(one, some.group_weights) for one in pooled.values()])
        records: list[dict[str, Any]] = []
        own_weights = self._bootstrap.group_weights[None]
        for (name, levels), *parts in zip(outcomes.items(), *crosses, strict=True):
            cross = self._cross(levels, own_weights)
            if len(empty := np.flatnonzero(cross[0].sum(axis=1) == 0)):
                raise ValueError(
                    f"The outcome {quoted(name)} is missing in all of cluster {empty[0]}."
                )
            means = _estimate(method, levels, cross, self._errors[None], _TOLERANCE)[0]
            draws = _estimate(
                method, pooled[name], np.vstack(parts), np.vstack(errors), _REPLICATE_TOLERANCE
            )
            records += _records(name, levels, means, draws, level)
        return Table({name: [record[name] for record in records] for name in records[0]})


def _in_float32(tree: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf.astype(np.float32), tree)


def _estimate(
    method: str, levels: OutcomeLevels, cross: np.ndarray, errors: np.ndarray, tolerance: float
) -> np.ndarray:
    """(replicates, clusters, 1) means, or (replicates, clusters, answers) shares."""
    if method == "bch":
        joint = np.linalg.pinv(errors.mT) @ cross
    else:
        is_normal = levels.is_numeric and len(levels.values) > FEW_VALUES
        joint = _maximize(cross, errors, levels.values if is_normal else None, tolerance)
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = joint / joint.sum(axis=-1, keepdims=True)
    return shares @ levels.values[:, None] if levels.is_numeric else shares


def _maximize(
    cross: np.ndarray, errors: np.ndarray, values: np.ndarray | None, tolerance: float
) -> np.ndarray:
    """The table of true clusters by levels, by EM with D fixed. `values` are normal in each."""
    total = cross.sum(axis=(1, 2), keepdims=True)
    if values is not None:
        masses = cross.sum(axis=(0, 1))
        values = values - np.average(values, weights=masses)
        values = values / np.sqrt(np.average(values**2, weights=masses))
    # No level may begin at 0, which EM could never leave.
    joint = 0.99 * cross + 0.01 * cross.mean(axis=1, keepdims=True)
    active = np.arange(len(cross))
    for _ in range(_MOST_STEPS):
        last, confusion = joint[active], errors[active]
        model = last if values is None else _normal(last, values)
        moved = model * (confusion @ (cross[active] / (confusion.mT @ model).clip(1e-300)))
        joint[active] = moved
        active = active[(np.abs(moved - last) / total[active]).sum(axis=(1, 2)) > tolerance]
        if not len(active):
            break
    return joint


def _normal(joint: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The table of normal distributions with its moments, up to a factor for each level."""
    sizes = joint.sum(axis=-1, keepdims=True).clip(1e-300)
    squares = (values - joint @ values[:, None] / sizes) ** 2
    variances = ((joint * squares).sum(axis=-1, keepdims=True) / sizes).clip(1e-4)
    logs = np.log(sizes / np.sqrt(variances)) - squares / (2 * variances)
    return np.exp(logs - logs.max(axis=1, keepdims=True))


def _records(
    name: str, levels: OutcomeLevels, means: np.ndarray, draws: np.ndarray, level: float
) -> list[dict[str, Any]]:
    draws = draws[np.isfinite(draws).all(axis=(1, 2))]
    errors = draws.std(axis=0, ddof=1)
    # The last answer's share follows from the others'.
    free = slice(None if levels.is_numeric else -1)
    gaps = (draws[:, 1:, free] - draws[:, :1, free]).reshape(len(draws), -1)
    observed = (means[1:, free] - means[:1, free]).ravel()
    p_value = wald_test(observed, np.cov(gaps.T))[1] if 0 < len(observed) < len(gaps) else np.nan
    # BCH's weights can be negative, and take a mean past any value that occurs.
    bounds = levels.values[[0, -1]] if levels.is_numeric else (0, 1)
    margins = ndtri((1 + level) / 2) * errors
    means, low, high = np.clip([means, means - margins, means + margins], *bounds)
    return [
        {
            "outcome": name,
            "cluster": cluster,
            "answer": "" if levels.is_numeric else str(levels.values[answer]),
            "mean": means[cluster, answer],
            "standard_error": errors[cluster, answer],
            "low": low[cluster, answer],
            "high": high[cluster, answer],
            "p_value": p_value,
        }
        for cluster, answer in np.ndindex(means.shape)
    ]
