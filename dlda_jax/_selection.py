"""Choosing the number of clusters of a mixture."""

import copy
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from html import escape
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from ._estimators.mixture import Mixture
from ._fitting.mixtures.replicates import (
    SIGNIFICANCE,
    cross_validate,
    likelihood_ratio_test,
    whole_rows,
)
from ._table import Table
from ._validation import check_choice, check_integer
from .core._layout.sharding import spans_processes
from .core.hbbmm._criteria import CRITERIA, score_fit

_STANDARD_ERRORS = 2


@dataclass(frozen=True, kw_only=True, repr=False)
class Selection:
    """What `select_n_clusters` found.

    Attributes
    ----------
    n_clusters : the chosen candidate.
    criterion : the column of `table` that chose it.
    table : one row per candidate, with `n_clusters`, `log_likelihood`, the criteria and
        `relative_entropy`.
    model : the fitted estimator with that many clusters.
    """

    n_clusters: int
    criterion: str
    table: Table
    model: Mixture

    def __repr__(self) -> str:
        return f"{self.reason}\n{self.table}"

    def _repr_html_(self) -> str:
        return f"<p><b>{escape(self.reason)}</b></p>{self.table._repr_html_()}"

    @property
    def reason(self) -> str:
        """Why this candidate was chosen."""
        chosen, values = f"n_clusters={self.n_clusters}", self.table[self.criterion]
        if self.criterion == "blrt":
            if (values > SIGNIFICANCE).any():
                return f"{chosen} is the first that the next does not beat at the 5% level"
            return f"{chosen} is the largest tried, and none before it was enough at the 5% level"
        lowest = self.table["n_clusters"][values.argmin()]
        if lowest == self.n_clusters:
            return f"{chosen} has the lowest {self.criterion}"
        sizes = self.table["n_clusters"]
        if sizes[0] < self.n_clusters == sizes[self.table["bic"].argmin()]:
            return f"{chosen} has the lowest bic, and the lowest icl, at {lowest}, is no clear gain"
        return (
            f"{chosen} is the smallest within {_STANDARD_ERRORS} standard errors of the lowest "
            f"{self.criterion}, which is at {lowest}"
        )


def select_n_clusters(
    estimator: Mixture,
    X: Any,
    candidates: Iterable[int],
    *,
    criterion: str = "icl",
    sample_weight: Any = None,
    covariates: Any = None,
    n_replicates: int = 99,
) -> Selection:
    """Fit a copy of an `HBBMM` or `CategoricalMixture` for each of `candidates`, and choose one.

    "icl", "aic", "bic", "hqc" and the adjusted "abic" are always in the table. They are on the
    scale of -2 times a log-likelihood, and the lowest wins. The exact ICL suits sparse tables, on
    which BIC finds too few clusters. On real data its curve ends in a long plateau, so it chooses
    the smallest candidate within two standard errors of the lowest value, but does not go back
    past BIC's choice.

    Two more take further fits, and are added only when chosen. "heldout" is on the same scale, from
    five-fold cross-validation. "blrt" is the p-value of the bootstrap likelihood-ratio test of the
    previous candidate, from `n_replicates` simulated tables. The first candidate that is not
    rejected at 5% wins, and later ones are not tested.
    """
    if not isinstance(estimator, Mixture):
        raise ValueError(
            f"estimator must be an HBBMM or a CategoricalMixture, not {type(estimator).__name__}. "
            'For texts, use TextClusterer("auto").'
        )
    check_choice("criterion", criterion, (*CRITERIA, "heldout", "blrt"))
    # With fewer, no p-value could reach the level.
    n_replicates = check_integer("n_replicates", n_replicates, minimum=round(1 / SIGNIFICANCE) - 1)
    template = type(estimator)(**estimator.get_params() | {"n_clusters": 1})
    fitter = template._fitter()
    if spans_processes(fitter.mesh):
        raise ValueError("select_n_clusters needs all rows in one process.")
    rows = template._read(X, sample_weight, covariates, fitter)
    try:
        whole_rows(rows.weights, "select_n_clusters")
    except ValueError as error:
        warnings.warn(str(error), stacklevel=2)
    sizes = _check_candidates(candidates, max(len(rows.weights), int(rows.weights.sum())))

    def fit(n_clusters: int) -> Mixture:
        model = copy.copy(template).set_params(n_clusters=n_clusters, random_state=fitter.seed)
        return model._fit(replace(fitter, n_clusters=n_clusters, verbose=False), rows)

    records: list[dict[str, float]] = []
    row_scores, best, lowest, is_testing = [], template, np.inf, True
    for n_clusters in tqdm(sizes, "Numbers of clusters", disable=not estimator.verbose):
        model, sized = fit(n_clusters), replace(fitter, n_clusters=n_clusters)
        record, log_likelihoods = score_fit(model._parameters(), rows, CRITERIA)
        record["relative_entropy"] = model.relative_entropy_
        if criterion == "heldout":
            record["heldout"] = cross_validate(sized, rows)
        if criterion == "blrt":
            record["blrt"] = np.nan
            if records and is_testing:
                gain = record["log_likelihood"] - records[-1]["log_likelihood"]
                null = best._parameters()
                record["blrt"] = likelihood_ratio_test(sized, null, rows, gain, n_replicates)
                is_testing = record["blrt"] <= SIGNIFICANCE
            best = model if is_testing else best
        elif record[criterion] < lowest:
            best, lowest = model, record[criterion]
        records.append({"n_clusters": n_clusters, **record})
        row_scores.append(log_likelihoods.astype(np.float32))
    table = Table({name: [record[name] for record in records] for name in records[0]})
    if criterion == "icl":
        first = int(min(table["bic"].argmin(), table["icl"].argmin()))
        chosen = first + _first_as_good(table["icl"][first:], row_scores[first:], rows.weights)
        best = best if sizes[chosen] == best.n_clusters else fit(sizes[chosen])
    best._warn_of_fit()
    return Selection(n_clusters=best.n_clusters, criterion=criterion, table=table, model=best)


def _check_candidates(candidates: Any, n_rows: int) -> list[int]:
    if isinstance(candidates, str) or not isinstance(candidates, Iterable):
        raise ValueError(f"candidates must list numbers, as range(1, 11) does, not {candidates!r}.")
    sizes = set()
    for candidate in candidates.tolist() if hasattr(candidates, "tolist") else candidates:
        sizes.add(check_integer("A candidate", candidate))
        if candidate > n_rows:
            raise ValueError(f"n_clusters={candidate} is more than the {n_rows} row(s) of X.")
    if not sizes:
        raise ValueError("candidates is empty.")
    return sorted(sizes)


def _first_as_good(values: np.ndarray, row_scores: list[np.ndarray], weights: np.ndarray) -> int:
    """The first candidate that is not significantly worse than the best, as in Vuong's test."""
    best = int(values.argmin())
    for index in range(best):
        differences = 2 * (row_scores[best] - row_scores[index])
        error = np.sqrt(weights @ (differences - np.average(differences, weights=weights)) ** 2)
        if values[index] - values[best] <= _STANDARD_ERRORS * error:
            return index
    return best
