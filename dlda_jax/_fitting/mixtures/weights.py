"""The weights of rows, which are counts or sampling weights."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from .identification import n_patterns
from .information import SumOverProcesses
from .rows import WeightedRows

WEIGHTINGS = ("auto", "frequency", "sampling")

# Whole numbers with a mean up to this are counts: no survey reaches a fifth of its population.
_SMALL_COUNTS = 5
# In a list of answer patterns at least this share occurs once, or else most possible ones occur.
_SINGLE_SHARE, _FILLED_SHARE = 0.1, 0.5


def read_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.asarray(sample_weight)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} row(s).")
    weights = check_array(weights, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.min() < 0:
        raise ValueError(f"sample_weight must not be negative, but holds {weights.min():g}.")
    if not weights.any():
        raise ValueError("sample_weight is zero for all rows; at least one weight must be above 0.")
    return weights


def infer_weighting(rows: WeightedRows, total: SumOverProcesses) -> str:
    """Fractions cannot be counts. Whole numbers are, where they cannot be much else."""
    weights = rows.weights[rows.weights > 0]
    n_rows, n_single, n_fractions, weight = total(
        np.array([len(weights), (weights == 1).sum(), (weights % 1 > 0).sum(), weights.sum()])
    )
    if n_fractions:
        return "sampling"
    if weight <= _SMALL_COUNTS * n_rows:
        return "frequency"
    are_patterns = not total(np.array(len(weights) - len(rows.distinct().weights)))
    is_filled = n_rows >= _FILLED_SHARE * n_patterns(rows.families) and not rows.covariates.size
    if are_patterns and (n_single >= _SINGLE_SHARE * n_rows or is_filled):
        return "frequency"
    raise ValueError(
        f"The weights are whole numbers that make {n_rows:,.0f} rows stand for {weight:,.0f}. Say "
        'which they are: weighting="sampling" if a row is one respondent with a survey weight, or '
        'weighting="frequency" if it is that many equal rows.'
    )


def weighed(rows: WeightedRows, weighting: str | None, total: SumOverProcesses) -> WeightedRows:
    """Sampling weights are scaled to sum to the respondents."""
    n_rows, weight = total(np.array([np.count_nonzero(rows.weights), rows.weights.sum()]))
    if weighting == "sampling":
        return rows._replace(weights=rows.weights / weight * n_rows, is_sampled=True)
    if not 1e-12 <= weight <= 1e15:
        raise ValueError(f"sample_weight must sum to between 1e-12 and 1e15, not {weight:g}.")
    return rows


def whole_rows(rows: WeightedRows, what: str) -> int:
    """The number of rows that counts stand for."""
    total, n_used = rows.weights.sum(), np.count_nonzero(rows.weights)
    if total <= n_used / 2:
        raise ValueError(
            f"{what} takes a row of frequency w as w rows, but the weights of {n_used:,} rows sum "
            f'to {total:.3g}. For survey weights, pass weighting="sampling".'
        )
    return round(total)
