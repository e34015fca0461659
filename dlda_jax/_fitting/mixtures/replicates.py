"""Fits to resampled, simulated and partial tables, in one process."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from tqdm.auto import tqdm

from ..._validation import check_memory
from ...core.hbbmm._data import reweigh
from ...core.hbbmm._em import Parameters
from ...core.hbbmm._families.categorical import draw_categories
from . import fitted
from .em import Fitter
from .placement import PlacedTable, repeated
from .race import Race
from .resampling import Design, Resampler
from .rows import WeightedRows, batches
from .weights import whole_rows

SIGNIFICANCE = 0.05

_N_FOLDS = 5


class Refits(NamedTuple):
    """Some replicates, along the first axis of each array."""

    parameters: Parameters
    converged: np.ndarray
    # Of the bootstrap's distinct rows, and of its groups.
    row_weights: np.ndarray
    group_weights: np.ndarray


class Bootstrap:
    """A replicate is a vector of row weights, so many climb side by side on one table.

    Each begins at the fit, which keeps its clusters in their places. Rows that are equal and agree
    in the further `keys` form a group, of which `members` holds one row and `group_rows` the
    number among the distinct `rows`.
    """

    def __init__(self, rows: WeightedRows, design: Design, keys: list[np.ndarray]) -> None:
        used = np.flatnonzero(rows.weights > 0)
        distinct = groups = np.unique(rows.hashes()[used], return_inverse=True)[1]
        for key in keys:
            groups = np.unique(groups * (key.max() + 2) + key[used], return_inverse=True)[1]
        first = np.unique(groups, return_index=True)[1]
        self.rows, self.members, self.group_rows = rows.distinct(), used[first], distinct[first]
        self.group_weights = np.bincount(groups, rows.weights[used])
        self._resampler = Resampler(rows, design, groups)

    def refit(self, fitter: Fitter, model: Parameters, n_runs: int) -> Iterator[Refits]:
        table, n_clusters = PlacedTable(self.rows, None), len(model.weights)
        size = sum(own.size for own in model.items)
        spans = list(batches(n_runs, len(self.members) + size))
        n_together = table.group_size(min(spans[0].stop, n_runs), n_clusters)
        check_memory(
            table.device_bytes(n_together * n_clusters),
            f"A bootstrap of {n_runs:,} replicates",
            host_bytes=8 * n_runs * size,
        )
        rng, least_gain = np.random.default_rng(fitter.seed), fitter.tol * table.total_weight
        groups = np.arange(len(self.members))
        merge = sparse.csr_array((np.ones(len(groups)), (self.group_rows, groups)))
        with tqdm(desc="Bootstrap", total=n_runs, disable=not fitter.verbose) as bar:
            for span in spans:
                by_group = self._resampler.draw(len(range(n_runs)[span]), rng)
                by_row = np.ascontiguousarray((merge @ by_group.T).T)
                race = Race.begin(table.to_device(repeated(model, len(by_row)), n_clusters))
                while race.goes_on(fitter.max_iter):
                    race.advance(
                        lambda runs, weights=by_row: reweigh(table.data, weights[runs]),  # type: ignore[misc]
                        n_together,
                        fitter.max_iter,
                        least_gain,
                    )
                    bar.update(span.start + np.count_nonzero(~race.is_running) - bar.n)
                found = table.to_host(race.ascent.state, n_clusters, model.prior)
                yield Refits(found, race.converged, by_row, by_group)


def likelihood_ratio_test(
    fitter: Fitter, null: Parameters, size: int, rows: WeightedRows, gain: float, n_replicates: int
) -> float:
    """How often tables drawn from `null` gain as much by having `size` clusters.

    Each is fitted as the real one was. Drawing stops once the p-value is sure to be too large,
    which keeps the test exact (Besag and Clifford, 1991).
    """
    rng = np.random.default_rng([fitter.seed, size])
    n_rows = whole_rows(rows, 'criterion="blrt"')
    width = sum(part.shape[1] for part in rows.cells)
    check_memory(0, f"A table of {n_rows:,} rows", host_bytes=32 * n_rows * width)
    if rows.is_sampled:
        template = rows.take(np.flatnonzero(rows.weights))
    else:
        template = rows.take(rows.weights.cumsum().searchsorted(np.arange(n_rows) + 0.499))
        template = template._replace(weights=np.ones(n_rows))
    sizes, n_as_large = (len(null.weights), size), 0
    title = "Testing {} against {} clusters".format(*sizes)
    for count in tqdm(range(1, n_replicates + 1), title, disable=not fitter.verbose, leave=False):
        table = simulate(null, template, rng).distinct()
        fits = replace(fitter, seed=int(rng.integers(2**32)), verbose=False).fit(table, sizes)
        fewer, more = (fitted.log_likelihood(fit.parameters, table) for fit in fits)
        n_as_large += more - fewer >= gain
        if (1 + n_as_large) / (1 + n_replicates) > SIGNIFICANCE:
            return max(n_as_large / count, (1 + n_as_large) / (1 + n_replicates))
    return (1 + n_as_large) / (1 + n_replicates)


def cross_validate(fitter: Fitter, rows: WeightedRows, sizes: list[int]) -> np.ndarray:
    """For each size, -2 times the log probability of every row under a fit that did not see it."""
    rng = np.random.default_rng(fitter.seed)
    # The copies that a count stands for are dealt to the folds, as repeated rows would be.
    copies = (rows.weights > 0 if rows.is_sampled else np.ceil(rows.weights)).astype(np.int64)
    if copies.sum() < _N_FOLDS:
        raise ValueError(f'criterion="heldout" needs {_N_FOLDS} rows, but X has {copies.sum()}.')
    held = np.tile(copies // _N_FOLDS, (_N_FOLDS, 1))
    extra = rng.permutation(np.repeat(np.arange(len(copies)), copies % _N_FOLDS))
    np.add.at(held, (np.arange(len(extra)) % _N_FOLDS, extra), 1)
    per_copy, totals = rows.weights / np.maximum(copies, 1), np.zeros(len(sizes))
    for fold in held:
        seen = rows._replace(weights=(copies - fold) * per_copy)
        unseen = rows._replace(weights=fold * per_copy).take(np.flatnonzero(fold))
        for place, fit in enumerate(replace(fitter, verbose=False).fit(seen, sizes)):
            blocks = zip(rows.families, fit.tally.counts, strict=True)
            items = tuple(family.predictive(counts) for family, counts in blocks)
            totals[place] += fitted.log_likelihood(fit.parameters._replace(items=items), unseen)
    return -2 * totals


def simulate(model: Parameters, template: WeightedRows, rng: np.random.Generator) -> WeightedRows:
    """New cells for the template's rows, with their covariates and their gaps."""
    labels = draw_categories(fitted.membership(model, template.covariates), rng)
    drawn = fitted.draw(template.families, model, labels, rng)
    cells = (
        family.to_cells(np.where(np.isnan(family.to_values(own)), np.nan, values))
        for (family, own), values in zip(template.blocks, drawn, strict=True)
    )
    return template._replace(cells=tuple(cells))
