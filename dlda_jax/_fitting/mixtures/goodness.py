"""How well a fitted mixture reproduces its table."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, logsumexp

from ..._table import Table
from ...core.hbbmm._em import Parameters
from ...core.hbbmm._families import Categorical, Discrete, Numeric
from . import fitted
from .identification import is_identified, n_parameters, n_patterns
from .rows import WeightedRows

# With more items there are too many pairs to read, and none is listed.
_MOST_PAIRED_ITEMS = 200
# Where a numeric item is cut for its residuals.
_QUANTILES = (1 / 3, 2 / 3)
_SHOWN_PAIRS = 10


@dataclass(frozen=True, kw_only=True, repr=False)
class GoodnessOfFit:
    """What `goodness_of_fit` found.

    Attributes
    ----------
    log_likelihood, n_parameters, n_rows : of the model and the table.
    g2, chi2, df : the likelihood-ratio and Pearson statistics of the `n_complete` rows without a
        gap, and their degrees of freedom. They are NaN with numeric items, or over about 1,000.
    p_value : that of `g2`. It is NaN for a model that is not identified, and with more possible
        patterns than rows, where the chi-square distribution does not hold.
    bivariate_residuals : for each pair of items, largest first, Pearson's statistic over its `df`.
    classification : for the rows `assigned` to each cluster, their mean probability of each.
    """

    log_likelihood: float
    n_parameters: int
    n_rows: float
    n_complete: float
    g2: float
    chi2: float
    df: float
    p_value: float
    bivariate_residuals: Table
    classification: Table

    @property
    def table(self) -> Table:
        """The numbers, as one row."""
        return Table({k: [v] for k, v in vars(self).items() if not isinstance(v, Table)})

    def __repr__(self) -> str:
        return "\n\n".join(f"{title}\n{table}" for title, table in self._parts())

    def _repr_html_(self) -> str:
        return "".join(
            f"<p><b>{escape(t)}</b></p>{table._repr_html_()}" for t, table in self._parts()
        )

    def _parts(self) -> Iterator[tuple[str, Table]]:
        yield "Fit", self.table
        yield "Mean probabilities, by assigned cluster", self.classification
        if len(pairs := self.bivariate_residuals):
            largest = Table({name: pairs[name][:_SHOWN_PAIRS] for name in pairs.columns})
            yield "Largest bivariate residuals", largest


def goodness_of_fit(model: Parameters, rows: WeightedRows, names: np.ndarray) -> GoodnessOfFit:
    """`names` are those of the items, block by block."""
    return GoodnessOfFit(
        log_likelihood=fitted.log_likelihood(model, rows),
        n_rows=_whole_if_near(rows.weights.sum()),
        **pattern_statistics(model, rows),
        bivariate_residuals=_bivariate_residuals(model, rows, names),
        classification=_classification(model, rows),
    )


def pattern_statistics(model: Parameters, rows: WeightedRows) -> dict[str, Any]:
    """Observed against expected counts of the complete rows' answer patterns."""
    families, n_clusters = rows.families, len(model.weights)
    size, n_cells = (
        n_parameters(families, n_clusters, rows.covariates.shape[1]),
        n_patterns(families),
    )
    n_items = sum(len(family.n_values) for family in families)
    is_complete = (rows.n_answered == n_items) & (rows.weights > 0)
    n_rows = rows.weights[is_complete].sum()
    g2 = chi2 = p_value = np.nan
    df = _whole_if_near(n_cells - 1 - size) if np.isfinite(n_cells) else np.nan
    if n_rows and np.isfinite(n_cells):
        complete = rows.take(np.flatnonzero(is_complete))
        shares = complete.weights @ fitted.membership(model, complete.covariates) / n_rows
        patterns = complete._replace(covariates=complete.covariates[:, :0]).distinct()
        logs = fitted.assign(model._replace(weights=shares, coefficients=None), patterns)[2]
        log_ratios = np.log(patterns.weights / n_rows) - logs
        g2 = max(2 * float(patterns.weights @ log_ratios), 0.0)
        with np.errstate(over="ignore"):
            chi2 = max(float(np.exp(logsumexp(log_ratios, b=patterns.weights)) - n_rows), 0.0)
        if df > 0 and n_cells <= n_rows and is_identified(families, n_clusters):
            p_value = float(chdtrc(df, g2 / _design_effect(complete)))
    statistics = {"g2": g2, "chi2": chi2, "df": df, "p_value": p_value}
    return {"n_parameters": size, "n_complete": _whole_if_near(n_rows), **statistics}


def _design_effect(rows: WeightedRows) -> float:
    """Kish's: how much unequal sampling weights inflate a chi-square statistic."""
    return float(rows.weights @ rows.weights / rows.weights.sum()) if rows.is_sampled else 1.0


def _whole_if_near(number: float) -> float:
    return round(number) if number < 1e15 and abs(number - round(number)) < 1e-6 else float(number)


def _classification(model: Parameters, rows: WeightedRows) -> Table:
    n_clusters = len(model.weights)
    sums = np.zeros((n_clusters, n_clusters))
    for batch, _, shares, _ in fitted.posteriors(model, rows):
        sums += (shares * batch.weights) @ np.eye(n_clusters)[shares.argmax(axis=0)]
    sizes = sums.sum(axis=0)
    means = {f"cluster_{k}": own / np.where(sizes > 0, sizes, np.nan) for k, own in enumerate(sums)}
    counts = [_whole_if_near(size) for size in sizes.tolist()]
    return Table({"assigned": range(n_clusters), "rows": counts, **means})


def _bivariate_residuals(model: Parameters, rows: WeightedRows, names: np.ndarray) -> Table:
    """Each two-way table, of the rows that answered both, beside what the model expects."""
    if not 1 < len(names) <= _MOST_PAIRED_ITEMS:
        return Table({"first": [], "second": [], "residual": [], "df": []})
    rows, effect = rows.distinct(), _design_effect(rows)
    blocks = zip(rows.blocks, model.items, strict=True)
    parts = [_grouped(family, cells, own, rows.weights) for (family, cells), own in blocks]
    values, probs, sizes = (np.concatenate(part, axis=-1) for part in zip(*parts, strict=True))
    answers = Categorical.of(sizes)
    ones, is_given = answers.to_cells(values).astype(np.float64), ~np.isnan(values)
    observed = (ones.T @ (sparse.diags_array(rows.weights) @ ones)).toarray()
    expected, items = np.zeros_like(observed), answers.column_items
    shares = fitted.membership(model, rows.covariates) * rows.weights[:, None]
    for own, rates in zip(shares.T, probs, strict=True):
        expected += ((is_given.T * own) @ is_given)[np.ix_(items, items)] * np.outer(rates, rates)
    terms = (observed - expected) ** 2 / expected.clip(1e-9) / effect
    for axis in (0, 1):
        terms = np.add.reduceat(terms, answers.first_columns, axis=axis)
    df = np.outer(sizes - 1, sizes - 1)
    first, second = np.nonzero(np.triu(df, 1))
    residuals = terms[first, second] / df[first, second]
    order = np.argsort(-residuals, kind="stable")
    columns = {"first": names[first], "second": names[second], "residual": residuals}
    return Table({name: own[order] for name, own in (columns | {"df": df[first, second]}).items()})


def _grouped(
    family: Any, cells: Any, parameters: np.ndarray, weights: np.ndarray
) -> tuple[Any, ...]:
    """Any items as categorical: their values, each answer's probabilities, and their numbers."""
    values = family.to_values(cells)
    if isinstance(family, Categorical):
        return values, family.reported(parameters), family.n_values
    if isinstance(family, Discrete):
        both = np.dstack([1 - parameters, parameters]).reshape(len(parameters), -1)
        return values, both, family.n_values
    assert isinstance(family, Numeric)
    probs, sizes = [], []
    for item, column in enumerate(values.T):
        is_given = ~np.isnan(column)
        limits = _limits(column[is_given], weights[is_given])
        cumulative = family.cdf(parameters, np.tile(limits[:, None], len(values.T)))[..., item]
        probs.append(np.diff(cumulative.T, prepend=0, append=1))
        sizes.append(len(limits) + 1)
        column[is_given] = limits.searchsorted(column[is_given])
    return values, np.hstack(probs), np.array(sizes)


def _limits(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each lies halfway between two values that occur, as rounding would have it."""
    seen, places = np.unique(values, return_inverse=True)
    if len(seen) < 2:
        return np.empty(0)
    shares = np.bincount(places, weights).cumsum() / weights.sum()
    below = np.unique(shares.searchsorted(_QUANTILES).clip(max=len(seen) - 2))
    return (seen[below] + seen[below + 1]) / 2
