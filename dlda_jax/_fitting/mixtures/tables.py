"""The tables that describe a fitted mixture."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr

from ..._table import Table
from ...core.hbbmm._criteria import PENALIZED, penalty
from ...core.hbbmm._evidence import column_prior, contrast_features
from .names import describe_clusters


@dataclass(frozen=True, kw_only=True)
class NamedCounts:
    """A fit's (clusters, columns) rates and expected counts, with the names of the columns."""

    probs: np.ndarray
    sizes: np.ndarray
    ones: np.ndarray
    trials: np.ndarray
    prior: np.ndarray
    # Of the features or items, and of each categorical item's answers.
    names: Any
    categories: list[np.ndarray] | None

    def profiles(self, intervals: np.ndarray | None) -> Table:
        n_clusters, width = self.probs.shape
        is_answered = self.trials > 1e-9 * self.sizes.sum()
        observed = np.where(is_answered, self.ones / self.trials.clip(1e-300), np.nan)
        labels = self._labels(np.arange(width))
        return Table(
            {
                "cluster": np.arange(n_clusters).repeat(width),
                **{name: np.tile(texts, n_clusters) for name, texts in labels.items()},
                "rate": self.probs.ravel(),
                "observed_rate": observed.clip(0, 1).ravel(),
                "answered": self.trials.ravel(),
                **interval_columns(intervals),
            }
        )

    def defining_features(self, criterion: str) -> Table:
        found = self._contrasts(criterion)
        leading = {"cluster": found.pop("cluster"), **self._labels(found.pop("feature"))}
        return Table(leading | found)

    def clusters(self) -> Table:
        def spell(column: int) -> str:
            return "=".join(texts[0] for texts in self._labels(np.array([column])).values())

        defining, sizes = self._contrasts("bayes_factor"), self.sizes
        names, features = describe_clusters(defining, self.probs, sizes, self._items, spell)
        if (sizes == sizes.round()).all():
            sizes = sizes.astype(np.int64)
        clusters = np.arange(len(sizes))
        return Table({"cluster": clusters, "size": sizes, "name": names, "features": features})

    @cached_property
    def _n_answers(self) -> np.ndarray | None:
        return None if self.categories is None else np.array(list(map(len, self.categories)))

    @cached_property
    def _items(self) -> np.ndarray:
        if self._n_answers is None:
            return np.arange(self.probs.shape[1])
        return np.arange(len(self._n_answers)).repeat(self._n_answers)

    def _contrasts(self, criterion: str) -> dict[str, np.ndarray]:
        charge = penalty(criterion, self.trials.sum(axis=0)) if criterion in PENALIZED else None
        prior = column_prior(self.prior, self._n_answers)
        return contrast_features(self.ones, self.trials, prior, charge)

    def _labels(self, columns: np.ndarray) -> dict[str, np.ndarray]:
        names, items = self.names, self._items[columns]
        labels = {"feature": [f"x{item}" if names is None else str(names[item]) for item in items]}
        if self.categories is not None:
            answers = [str(answer) for item in self.categories for answer in item]
            labels["answer"] = [answers[column] for column in columns]
        return {name: np.array(texts, object) for name, texts in labels.items()}


def interval_columns(ends: np.ndarray | None) -> dict[str, np.ndarray]:
    return {} if ends is None else {"low": ends[0].ravel(), "high": ends[1].ravel()}


def coefficient_table(
    coefficients: np.ndarray | None, errors: np.ndarray | None, terms: list[str]
) -> Table:
    """One row for each term of each cluster but the first."""
    if coefficients is None or errors is None:
        coefficients = errors = np.empty((0, 1))
    values = coefficients[1:]
    return Table(
        {
            "cluster": 1 + np.arange(len(values)).repeat(1 + len(terms)),
            "covariate": ["intercept", *terms] * len(values),
            "coefficient": values.ravel(),
            "standard_error": errors.ravel(),
            "p_value": 2 * ndtr(-np.abs(values / errors)).ravel(),
        }
    )
