"""Choosing the number of clusters of a Bernoulli mixture."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from tqdm.auto import tqdm

from ._estimators.hbbmm import CRITERIA, HBBMM
from ._fitting.mixtures.cells import read_cells, read_weights
from ._fitting.mixtures.scores import posteriors, predictive_probs
from ._table import Table
from ._validation import check_choice, check_integer, draw_seed
from .core._layout.sharding import row_mesh, spans_processes
from .core.hbbmm._data import MISSING

_N_FOLDS = 5
_STANDARD_ERRORS = 2


@dataclass(frozen=True, kw_only=True, repr=False)
class Selection:
    """What `select_n_clusters` found.

    Attributes
    ----------
    n_clusters : the chosen candidate.
    criterion : the column of `table` that chose it.
    table : one row per candidate, with `n_clusters`, `log_likelihood` and the criteria.
    model : the fitted estimator with that many clusters.
    """

    n_clusters: int
    criterion: str
    table: Table
    model: HBBMM

    def __repr__(self) -> str:
        return f"{self._title()}\n{self.table}"

    def _repr_html_(self) -> str:
        return f"<p><b>{escape(self._title())}</b></p>{self.table._repr_html_()}"

    def _title(self) -> str:
        lowest = self.table["n_clusters"][self.table[self.criterion].argmin()]
        if lowest == self.n_clusters:
            return f"n_clusters={self.n_clusters} has the lowest {self.criterion}"
        return (
            f"n_clusters={self.n_clusters} is the smallest within {_STANDARD_ERRORS} standard "
            f"errors of the lowest {self.criterion}, which is at {lowest}"
        )


def select_n_clusters(
    estimator: HBBMM,
    X: Any,
    candidates: Iterable[int],
    *,
    criterion: str = "icl",
    sample_weight: Any = None,
) -> Selection:
    """Fit a copy of `estimator` for each number of clusters in `candidates`, and choose one.

    `criterion` is "icl", "aic", "bic", "hqc" or "heldout". All are on the scale of -2 times a
    log-likelihood, and the lowest wins. The exact ICL suits sparse tables, on which BIC finds too
    few clusters. On real data its curve ends in a long plateau, so it chooses the smallest
    candidate within two standard errors of the lowest value.

    The table always has the first four criteria. "heldout", from five-fold cross-validation, takes
    five more fits per candidate and is added only when chosen.
    """
    if not isinstance(estimator, HBBMM):
        raise ValueError(
            f"estimator must be an HBBMM, not {type(estimator).__name__}. For texts, use "
            'TextClusterer("auto").'
        )
    check_choice("criterion", criterion, (*CRITERIA, "heldout"))
    if spans_processes(row_mesh(estimator.devices)):
        raise ValueError("select_n_clusters needs all rows in one process.")
    # Read once, so that a warning on the values comes once.
    reader = HBBMM(binarize=estimator.binarize)
    cells = read_cells(reader, X, reset=True)
    rows = cells.astype(np.float32)
    rows.data[rows.data == MISSING] = np.nan
    weights = read_weights(sample_weight, rows.shape[0])
    sizes = _check_candidates(candidates, max(len(weights), int(weights.sum())))
    seed = draw_seed(estimator.random_state)
    settings = {"random_state": seed, "binarize": "auto", "verbose": False}

    def fit(n_clusters: int) -> HBBMM:
        model = HBBMM(**{**estimator.get_params(), **settings, "n_clusters": n_clusters})
        return model.fit(rows, sample_weight=weights)

    records, row_scores, best, lowest = [], [], reader, np.inf
    with warnings.catch_warnings():
        # A scan is meant to try too many clusters, which stay empty or converge slowly.
        warnings.simplefilter("ignore", ConvergenceWarning)
        for n_clusters in tqdm(sizes, "Numbers of clusters", disable=not estimator.verbose):
            model = fit(n_clusters)
            record, log_likelihoods = model._criteria(rows, weights, CRITERIA)
            if criterion == "heldout":
                record[criterion] = _cross_validate(model, rows, cells, weights, seed)
            records.append({"n_clusters": n_clusters, **record})
            row_scores.append(log_likelihoods.astype(np.float32))
            if record[criterion] < lowest:
                best, lowest = model, record[criterion]
        table = Table({name: [record[name] for record in records] for name in records[0]})
        if criterion == "icl":
            n_clusters = sizes[_first_as_good(table["icl"], row_scores, weights)]
            best = best if n_clusters == best.n_clusters else fit(n_clusters)
    best.set_params(binarize=estimator.binarize, verbose=estimator.verbose)
    if hasattr(reader, "feature_names_in_"):
        best.feature_names_in_ = reader.feature_names_in_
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


def _cross_validate(model: HBBMM, rows: Any, cells: Any, weights: np.ndarray, seed: int) -> float:
    """-2 times the log predictive probability of every row under a model that did not see it."""
    rng = np.random.default_rng(seed)
    # The copies that a weight stands for are dealt to the folds, as repeated rows would be.
    copies = np.ceil(weights).astype(np.int64)
    if copies.sum() < _N_FOLDS:
        raise ValueError(f'criterion="heldout" needs {_N_FOLDS} rows, but X has {copies.sum()}.')
    held = np.tile(copies // _N_FOLDS, (_N_FOLDS, 1))
    extra = rng.permutation(np.repeat(np.arange(len(copies)), copies % _N_FOLDS))
    np.add.at(held, (np.arange(len(extra)) % _N_FOLDS, extra), 1)
    per_copy = weights / np.maximum(copies, 1)
    total = 0.0
    for fold in held:
        trained = HBBMM(**model.get_params()).fit(rows, sample_weight=(copies - fold) * per_copy)
        used = np.flatnonzero(fold)
        probs = predictive_probs(trained._expected_ones, trained._expected_trials)
        for batch, _, log_likelihoods in posteriors(cells[used], trained.weights_, probs):
            total += (fold * per_copy)[used[batch]] @ log_likelihoods
    return -2 * float(total)
