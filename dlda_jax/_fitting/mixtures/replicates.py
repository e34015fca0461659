"""Fits to resampled, simulated and partial tables, in one process."""

from collections.abc import Iterator
from dataclasses import replace

import jax
import numpy as np
from scipy import sparse
from tqdm.auto import tqdm

from ..._validation import check_memory
from ...core.hbbmm._data import reweigh
from ...core.hbbmm._evidence import predictive_probs
from ...core.hbbmm._fitted import MixtureParameters, draw_categories
from ...core.hbbmm._rows import MISSING, WeightedRows, batches, first_columns, one_hot
from .em import Fitter, PlacedTable
from .race import Race

SIGNIFICANCE = 0.05

_N_FOLDS = 5


def bootstrap(
    fitter: Fitter, fitted: MixtureParameters, prior: np.ndarray, rows: WeightedRows, n_runs: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """The weights and rates of each replicate, and how many had not converged.

    A replicate is a vector of row weights, so many climb side by side on one table. Each begins at
    the fit, which keeps its clusters in their places.
    """
    n_rows, rows = whole_rows(rows.weights, "A bootstrap"), rows.distinct()
    check_memory(
        0, f"A bootstrap of {n_runs:,} replicates", host_bytes=8 * n_runs * fitted.probs.size
    )
    table = PlacedTable(rows, len(fitted.weights), len(fitted.weights), None)
    spans = list(batches(n_runs, len(rows.weights) + fitted.probs.size))
    rng, size = np.random.default_rng(fitter.seed), table.group_size(min(spans[0].stop, n_runs))
    weights, probs = (np.empty((n_runs, *leaf.shape), np.float32) for leaf in fitted[:2])
    n_unfinished = 0
    with tqdm(desc="Bootstrap", total=n_runs, disable=not fitter.verbose) as bar:
        for batch in spans:
            draws = rng.multinomial(n_rows, rows.weights / rows.weights.sum(), len(weights[batch]))
            for race in _refit(fitter, table, fitted, prior, draws, size):
                bar.update(batch.start + np.count_nonzero(~race.is_running) - bar.n)
            weights[batch], probs[batch], _ = table.to_parameters(race.ascent.state)
            n_unfinished += int(np.count_nonzero(~race.converged))
    return weights, probs, n_unfinished


def _refit(
    fitter: Fitter,
    table: PlacedTable,
    fitted: MixtureParameters,
    prior: np.ndarray,
    draws: np.ndarray,
    size: int,
) -> Iterator[Race]:
    """The race of one replicate for each row of weights in `draws`, after each chunk."""
    copies = jax.tree.map(lambda leaf: leaf[None].repeat(len(draws), axis=0), fitted)
    race, least_gain = Race.begin(table.to_states(copies, prior)), fitter.tol * table.total_weight
    while race.goes_on(fitter.max_iter):
        race.advance(
            lambda runs: reweigh(table.data, draws[runs]), size, fitter.max_iter, least_gain
        )
        yield race


def likelihood_ratio_test(
    fitter: Fitter, null: MixtureParameters, rows: WeightedRows, gain: float, n_replicates: int
) -> float:
    """How often tables drawn from `null` gain as much by having the fitter's number of clusters.

    Each is fitted as the real one was. Drawing stops once the p-value is sure to be too large,
    which keeps the test exact (Besag and Clifford, 1991).
    """
    rng = np.random.default_rng([fitter.seed, fitter.n_clusters])
    n_rows = whole_rows(rows.weights, 'criterion="blrt"')
    check_memory(0, f"A table of {n_rows:,} rows", host_bytes=16 * n_rows * rows.cells.shape[1])
    template = rows.take(rows.weights.cumsum().searchsorted(np.arange(n_rows) + 0.499))
    template = template._replace(weights=np.ones(n_rows))
    sizes, n_as_large = (len(null.weights), fitter.n_clusters), 0
    title = "Testing {} against {} clusters".format(*sizes)
    for count in tqdm(range(1, n_replicates + 1), title, disable=not fitter.verbose, leave=False):
        table = _simulate(null, template, rng).distinct()
        quiet = replace(fitter, seed=int(rng.integers(2**32)), verbose=False)
        fewer, more = (
            replace(quiet, n_clusters=size).fit(table).parameters.log_likelihood(table)
            for size in sizes
        )
        n_as_large += more - fewer >= gain
        if (1 + n_as_large) / (1 + n_replicates) > SIGNIFICANCE:
            return max(n_as_large / count, (1 + n_as_large) / (1 + n_replicates))
    return (1 + n_as_large) / (1 + n_replicates)


def cross_validate(fitter: Fitter, rows: WeightedRows) -> float:
    """-2 times the log predictive probability of every row under a model that did not see it."""
    rng = np.random.default_rng(fitter.seed)
    # The copies that a weight stands for are dealt to the folds, as repeated rows would be.
    copies = np.ceil(rows.weights).astype(np.int64)
    if copies.sum() < _N_FOLDS:
        raise ValueError(f'criterion="heldout" needs {_N_FOLDS} rows, but X has {copies.sum()}.')
    held = np.tile(copies // _N_FOLDS, (_N_FOLDS, 1))
    extra = rng.permutation(np.repeat(np.arange(len(copies)), copies % _N_FOLDS))
    np.add.at(held, (np.arange(len(extra)) % _N_FOLDS, extra), 1)
    per_copy = rows.weights / np.maximum(copies, 1)
    total = 0.0
    for fold in held:
        fit = replace(fitter, verbose=False).fit(rows._replace(weights=(copies - fold) * per_copy))
        probs = predictive_probs(fit.tally.ones, fit.tally.trials, rows.n_answers)
        unseen = rows._replace(weights=fold * per_copy).take(np.flatnonzero(fold))
        total += fit.parameters._replace(probs=probs).log_likelihood(unseen)
    return -2 * total


def whole_rows(weights: np.ndarray, what: str) -> int:
    """The number of rows that the weights stand for."""
    total, n_used = weights.sum(), np.count_nonzero(weights)
    if total <= n_used / 2:
        raise ValueError(
            f"{what} takes a row of weight w as w rows, but the weights of {n_used:,} rows sum to "
            f"{total:.3g}. Scale them to sum to the number of people or cases."
        )
    return round(total)


def _simulate(
    model: MixtureParameters, template: WeightedRows, rng: np.random.Generator
) -> WeightedRows:
    """New cells for the template's rows, with their covariates and their gaps."""
    labels = draw_categories(np.exp(model.log_membership(template.covariates)), rng)
    drawn, codes = model.draw(labels, template.n_answers, rng), template.cells.toarray()
    if template.n_answers is None:
        drawn[codes == MISSING] = MISSING
        return template._replace(cells=sparse.csr_array(drawn))
    drawn[np.add.reduceat(codes, first_columns(template.n_answers), axis=1) == 0] = -1
    return template._replace(cells=one_hot(drawn, template.n_answers))
