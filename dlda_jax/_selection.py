"""Choosing the number of clusters of a mixture."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from ._estimators.mixture import Mixture
from ._fitting.mixtures.criteria import CRITERIA, score_fit
from ._fitting.mixtures.em import count_rows
from ._fitting.mixtures.goodness import pattern_statistics
from ._fitting.mixtures.identification import has_enough_patterns, is_identified
from ._fitting.mixtures.replicates import SIGNIFICANCE, cross_validate, likelihood_ratio_test
from ._fitting.mixtures.weights import whole_rows
from ._summary import ReasonAndTable
from ._table import Table
from ._validation import check_candidates, check_choice, check_integer
from .core._layout.sharding import spans_processes

_STANDARD_ERRORS = 2


@dataclass(frozen=True, kw_only=True, repr=False)
class Selection(ReasonAndTable):
    """What `select_n_clusters` found.

    Attributes
    ----------
    n_clusters : the chosen candidate.
    criterion : the column of `table` that chose it.
    table : one row per candidate, with `n_clusters`, `log_likelihood`, `n_parameters`, the
        criteria, `relative_entropy`, `g2` and its `df`, `best_starts` (how many starts reached the
        fit) and `identified`.
    model : the fitted estimator with that many clusters.
    stopped_at : the first candidate that was left out, with those after it, for having more
        parameters than the table has free cells; or None.
    """

    n_clusters: int
    criterion: str
    table: Table
    model: Mixture
    stopped_at: int | None = None

    @property
    def reason(self) -> str:
        """Why this candidate was chosen."""
        table = self.table
        n_eligible = _n_eligible(table["identified"]) if "identified" in table else len(table)
        reason = self._why(
            *(table[name][:n_eligible] for name in ("n_clusters", self.criterion, "bic"))
        )
        limit = table["n_clusters"][n_eligible] if n_eligible < len(table) else self.stopped_at
        if not self.model.is_identified_:
            return f"n_clusters={self.n_clusters} is the smallest tried, and is not identified"
        return f"{reason}; {limit} or more cannot be identified" if limit else reason

    def _why(self, sizes: np.ndarray, values: np.ndarray, bics: np.ndarray) -> str:
        chosen = f"n_clusters={self.n_clusters}"
        if self.criterion == "blrt":
            if (values > SIGNIFICANCE).any():
                return f"{chosen} is the first that the next does not beat at the 5% level"
            return f"{chosen} is the largest tried, and none before it was enough at the 5% level"
        lowest = sizes[values.argmin()]
        if lowest == self.n_clusters:
            return f"{chosen} has the lowest {self.criterion}"
        if sizes[0] < self.n_clusters == sizes[bics.argmin()]:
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
    criterion: str = "auto",
    sample_weight: Any = None,
    covariates: Any = None,
    n_replicates: int = 99,
) -> Selection:
    """Fit a copy of a mixture for each of `candidates`, and choose one that is identified.

    "icl", "aic", "bic", "hqc" and the adjusted "abic" are always in the table. They are on the
    scale of -2 times a log-likelihood, and the lowest wins. "auto" is BIC, unless the ICL falls
    below it at as many clusters or more, as on sparse tables, where BIC finds too few. On real data
    the ICL ends in a long plateau, so it chooses the smallest candidate within two standard errors
    of its lowest value, but does not go back past BIC's choice.

    Two more take further fits, and are added only when chosen. "heldout" is on the same scale, from
    five-fold cross-validation. "blrt" is the p-value of the bootstrap likelihood-ratio test of the
    previous candidate, from `n_replicates` simulated tables. The first candidate that is not
    rejected at 5% wins, and later ones are not tested.
    """
    if not isinstance(estimator, Mixture):
        raise ValueError(
            "estimator must be an HBBMM, a CategoricalMixture or a LatentClasses, not "
            f'{type(estimator).__name__}. For texts, use TextClusterer("auto").'
        )
    check_choice("criterion", criterion, ("auto", *CRITERIA, "heldout", "blrt"))
    # With fewer, no p-value could reach the level.
    n_replicates = check_integer("n_replicates", n_replicates, minimum=round(1 / SIGNIFICANCE) - 1)
    template = type(estimator)(**estimator.get_params() | {"n_clusters": 1})
    fitter = template._fitter()
    if spans_processes(fitter.mesh):
        raise ValueError("select_n_clusters needs all rows in one process.")
    rows = template._read(X, sample_weight, covariates, fitter)
    whole_rows(rows, "select_n_clusters")
    n_rows = count_rows(rows)
    asked = check_candidates(candidates, n_rows, "n_clusters", f"the {n_rows} row(s) of X")
    sizes = [size for size in asked if has_enough_patterns(rows.families, size)] or asked[:1]
    fitter, distinct = replace(fitter, verbose=False), rows.distinct()
    fits, records, row_scores = [], [], []
    bar = partial(tqdm, desc="Numbers of clusters", total=len(sizes), disable=not estimator.verbose)
    for size, fit in zip(sizes, bar(fitter.fit(distinct, sizes)), strict=True):
        scores, log_likelihoods = score_fit(fit.parameters, distinct, CRITERIA)
        patterns = pattern_statistics(fit.parameters, distinct)
        records.append(
            {"n_clusters": size, "log_likelihood": scores.pop("log_likelihood")}
            | {"n_parameters": patterns["n_parameters"], **scores}
            | {"relative_entropy": fit.tally.relative_entropy}
            | {"g2": patterns["g2"], "df": patterns["df"], "best_starts": fit.starts[1]}
            | {"identified": is_identified(rows.families, size)}
        )
        fits.append(fit)
        row_scores.append(log_likelihoods.astype(np.float32))
    columns = {name: np.array([record[name] for record in records]) for name in records[0]}
    n_eligible = _n_eligible(columns["identified"])
    bics, icls = (columns[name][:n_eligible] for name in ("bic", "icl"))
    if criterion == "auto":
        # The ICL bounds what BIC estimates from above, so where it is lower, BIC charges too much.
        is_overcharged = icls.min() < bics.min() and icls.argmin() >= bics.argmin()
        criterion = "icl" if is_overcharged else "bic"
    if criterion == "heldout":
        columns["heldout"] = cross_validate(fitter, rows, sizes)
    if criterion == "blrt":
        columns["blrt"], chosen = np.full(len(sizes), np.nan), 0
        tester, gains = (
            replace(fitter, verbose=estimator.verbose),
            np.diff(columns["log_likelihood"]),
        )
        while chosen + 1 < n_eligible:
            null, size, gain = fits[chosen].parameters, sizes[chosen + 1], gains[chosen]
            p_value = likelihood_ratio_test(tester, null, size, rows, gain, n_replicates)
            columns["blrt"][chosen + 1] = p_value
            if p_value > SIGNIFICANCE:
                break
            chosen += 1
    elif criterion == "icl":
        first = int(min(bics.argmin(), icls.argmin()))
        chosen = first + _first_as_good(icls[first:], row_scores[first:], distinct.weights)
    else:
        chosen = int(columns[criterion][:n_eligible].argmin())
    best = template.set_params(n_clusters=sizes[chosen], random_state=fitter.seed)
    best._adopt(fits[chosen], rows, fitter)._warn_of_fit()
    return Selection(
        n_clusters=best.n_clusters,
        criterion=criterion,
        table=Table(columns),
        model=best,
        stopped_at=asked[len(sizes)] if len(sizes) < len(asked) else None,
    )


def _n_eligible(is_identified: np.ndarray) -> int:
    """The candidates before the first that is not identified, or else the smallest alone."""
    return max(int(np.cumprod(is_identified).sum()), 1)


def _first_as_good(values: np.ndarray, row_scores: list[np.ndarray], weights: np.ndarray) -> int:
    """The first candidate that is not significantly worse than the best, as in Vuong's test."""
    best = int(values.argmin())
    for index in range(best):
        differences = 2 * (row_scores[best] - row_scores[index])
        error = np.sqrt(weights @ (differences - np.average(differences, weights=weights)) ** 2)
        if values[index] - values[best] <= _STANDARD_ERRORS * error:
            return index
    return best
