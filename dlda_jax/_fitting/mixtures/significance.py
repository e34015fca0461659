"""The tables of the covariates' effects: odds ratios, and joint tests."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from ..._table import Table
from .covariates import Levels, term_names
from .information import contrast_variances

SEPARATION = "separation"


def wald_test(values: np.ndarray, covariance: np.ndarray) -> tuple[float, float]:
    """The statistic and the p-value of the hypothesis that all values are 0."""
    if not len(values) or not np.isfinite(covariance := np.atleast_2d(covariance)).all():
        return np.nan, np.nan
    scale = np.sqrt(np.diag(covariance).clip(1e-300))
    scores, correlations = values / scale, covariance / scale / scale[:, None]
    statistic = float(scores @ np.linalg.pinv(correlations, hermitian=True) @ scores)
    return statistic, float(chdtrc(len(values), statistic))


class Effects(NamedTuple):
    """(clusters, terms) coefficients, with what `coefficient_covariance` gives."""

    coefficients: np.ndarray
    covariance: np.ndarray
    is_separated: np.ndarray
    levels: Levels
    # Why there are no errors, if there are none.
    obstacle: str

    def against(self, reference: int, level: float) -> Table:
        """One row for each term of each cluster but the reference."""
        others, terms = np.delete(np.arange(len(self.coefficients)), reference), self._terms
        values = (self.coefficients[others] - self.coefficients[reference]).ravel()
        errors = np.sqrt(contrast_variances(self.covariance)[reference, others]).ravel()
        notes = np.where(self.is_separated[reference, others].ravel(), SEPARATION, self.obstacle)
        errors[notes != ""] = np.nan
        margins = ndtri((1 + level) / 2) * errors
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            odds, low, high = np.exp([values, values - margins, values + margins])
            p_values = 2 * ndtr(-np.abs(values / errors))
        return Table(
            {
                "cluster": others.repeat(len(terms)),
                "covariate": np.array(terms * len(others), object),
                "coefficient": values,
                "standard_error": errors,
                "p_value": p_values,
                "odds_ratio": odds,
                "odds_ratio_low": low,
                "odds_ratio_high": high,
                "note": notes.astype(object),
            }
        )

    def joint_tests(self) -> Table:
        """For each covariate, Wald's test that none of its terms moves any cluster."""
        records, stop = [], 1
        for name, words in self.levels.items():
            own = slice(stop, stop := stop + len(term_names({name: words})))
            values = (self.coefficients[1:, own] - self.coefficients[0, own]).ravel()
            covariance = self.covariance[1:, own, 1:, own].reshape(len(values), len(values))
            note = SEPARATION if self.is_separated[..., own].any() else self.obstacle
            statistic, p_value = (np.nan, np.nan) if note else wald_test(values, covariance)
            records.append((name, statistic, len(values), p_value, note))
        names = ("covariate", "wald", "df", "p_value", "note")
        return Table({name: [one[place] for one in records] for place, name in enumerate(names)})

    @property
    def separating(self) -> list[str]:
        """The terms that all but rule out some cluster."""
        return [
            self._terms[term] for term in np.flatnonzero(self.is_separated.any(axis=(0, 1))) if term
        ]

    @property
    def _terms(self) -> list[str]:
        return ["intercept", *term_names(self.levels)] if self.levels else []
