"""Drives a fit: the starts, their race under one prior, and the winner's last climb."""

import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh
from tqdm.auto import tqdm

from ..._validation import check_memory
from ...core._layout.padding import pad, padded_size
from ...core._layout.sharding import gather_from_processes
from ...core.hbbmm._covariates import Whitening
from ...core.hbbmm._data import ClusterCounts, Data, lay_out, most_block_rows
from ...core.hbbmm._em import LEAST_RATE, MOST_RATE, State
from ...core.hbbmm._evidence import constrained_prior, log_prior_constant
from ...core.hbbmm._fitted import MixtureParameters, Tally
from ...core.hbbmm._rows import WeightedRows, item_totals
from ..checkpoint import Checkpoint, fingerprint
from . import starts
from .race import Race, group_size

# The tables of (clusters, rows + features) that one run holds at its peak.
_TABLES_PER_RUN = 12
# A group of EM takes this share of a back end's room, since it lasts as long as its slowest run.
_GROUP_SHARE = 1 / 4
# The winner climbs on if its own empirical prior differs by more than this share.
_PRIOR_TOLERANCE = 0.05


class MixtureFit(NamedTuple):
    """With the clusters in order of falling size."""

    parameters: MixtureParameters
    tally: Tally
    prior: np.ndarray
    objectives: np.ndarray
    converged: bool


class PlacedTable:
    """Distinct rows on the devices, and the way between parameters and padded states."""

    def __init__(
        self, rows: WeightedRows, n_clusters: int, n_slots: int, mesh: Mesh | None
    ) -> None:
        self.rows, self.n_clusters, self.n_slots, self.mesh = rows, n_clusters, n_slots, mesh
        self.width = padded_size(rows.cells.shape[1], 32)
        self.total = partial(_total, mesh)
        self.total_weight = float(self.total(rows.weights.sum()))
        self.whitening = Whitening.of(rows, self.total) if rows.covariates.shape[1] else None
        terms = None if self.whitening is None else self.whitening.terms(rows.covariates)
        self.data = lay_out(rows, self.width, mesh, terms)

    def group_size(self, n_runs: int) -> int:
        cells = self.n_slots * (self.data._n_rows + self.width)
        return group_size(n_runs, cells, share=_GROUP_SHARE)

    def to_states(self, runs: MixtureParameters, prior: np.ndarray) -> State:
        """From parameters that are stacked along a leading axis."""
        shape = (len(runs.weights), self.n_slots)
        coefficients = None
        if self.whitening is not None:
            if runs.coefficients is None:
                coefficients = np.log(runs.weights)[..., None]
            else:
                coefficients = runs.coefficients @ np.linalg.inv(self.whitening.to_covariates)
            coefficients = pad(coefficients, (*shape, len(self.whitening.mean) + 1), np.float32)
        arrays: dict[str, Any] = {
            "weights": pad(runs.weights, shape, np.float32),
            "feature_probs": pad(runs.probs, (*shape, self.width), np.float32).clip(
                LEAST_RATE, MOST_RATE
            ),
            "feature_prior": np.broadcast_to(prior, (shape[0], 2)),
            "_coefficients": coefficients,
        }
        return State(**arrays)

    def to_parameters(self, state: Any) -> MixtureParameters:
        """From one state, or from stacked ones."""
        weights = state.weights[..., : self.n_clusters].astype(np.float64)
        probs = state.feature_probs[..., : self.n_clusters, : self.rows.cells.shape[1]]
        probs = probs.astype(np.float64)
        if self.rows.n_answers is not None:
            probs /= item_totals(probs, self.rows.n_answers)
        coefficients = None
        if self.whitening is not None:
            coefficients = state._coefficients[..., : self.n_clusters, :]
            coefficients = coefficients @ self.whitening.to_covariates
        return MixtureParameters(weights / weights.sum(-1, keepdims=True), probs, coefficients)


@dataclass(frozen=True, kw_only=True)
class Fitter:
    """`prior` is None for the empirical one. With a mesh, all its processes call `fit`."""

    n_clusters: int
    prior: tuple[float, ...] | None
    n_init: int
    max_iter: int
    tol: float
    seed: int
    mesh: Mesh | None
    verbose: bool

    def fit(self, rows: WeightedRows, checkpoint: Checkpoint | None = None) -> MixtureFit:
        self._check_shapes(rows)
        rows, n_slots = rows.distinct(), padded_size(self.n_clusters, 8)
        self._check_memory(rows, n_slots)
        table = PlacedTable(rows, self.n_clusters, n_slots, self.mesh)
        progress = (checkpoint and checkpoint.read()) or self._begin(table)
        race, size = Race.restore(progress["race"]), progress["group_size"]

        def save(race: Race) -> None:
            if checkpoint is not None:
                progress.update(race=race.export(), iteration=progress["iteration"] + 1)
                checkpoint.write(progress)

        fit = self._climb(race, table, size, progress["prior"], save)
        if progress["is_prior_final"]:
            return fit
        prior = self._prior_for(fit.tally.ones, fit.tally.trials, table)
        if np.allclose(prior, fit.prior, rtol=_PRIOR_TOLERANCE):
            return fit
        progress.update(prior=prior, is_prior_final=True)
        if race.is_running.any():
            # The file keeps the race that `max_iter` cut short, so that a higher one resumes it.
            checkpoint = None
        winner = jax.tree.map(lambda leaf: leaf[None], fit.parameters)
        return self._climb(Race.begin(table.to_states(winner, prior)), table, size, prior, save)

    def open_checkpoint(
        self, path: str | os.PathLike[str], rows: WeightedRows, *, is_seeded: bool
    ) -> Checkpoint:
        others = zlib.crc32(np.column_stack([rows.weights, rows.covariates]).tobytes())
        others = zlib.crc32(b"" if rows.n_answers is None else rows.n_answers.tobytes(), others)
        settings = {
            "data": fingerprint(rows.cells, others),
            "n_clusters": self.n_clusters,
            "feature_prior": self.prior or "empirical",
            "n_init": self.n_init,
            "tol": self.tol,
            "random_state": self.seed if is_seeded else None,
        }
        return Checkpoint(path, settings, self.mesh)

    def total(self, local: Any) -> np.ndarray:
        return _total(self.mesh, local)

    def check_same_coding(self, categories: list[np.ndarray], levels: Any) -> None:
        text = repr(([answers.tolist() for answers in categories], levels))
        if len(set(gather_from_processes(self.mesh, zlib.crc32(text.encode())))) > 1:
            raise ValueError("Each process's rows must hold all answers and words that occur.")

    def _begin(self, table: PlacedTable) -> dict[str, Any]:
        """The starts, under the prior of the most promising, in the form of a checkpoint."""
        rows, rng = table.rows, np.random.default_rng(self.seed)
        sample = starts.take_sample(rows, self.n_clusters, self.mesh)
        data: Data = table.data
        if sample is not rows or self.mesh is not None or table.whitening is not None:
            data = lay_out(sample, table.width)
        is_cluster = np.arange(table.n_slots) < self.n_clusters
        found = starts.search(data, is_cluster, self.n_init, rng, verbose=self.verbose)
        # The first process's, since other hardware rounds otherwise.
        found = jax.tree.map(lambda leaf: gather_from_processes(self.mesh, leaf)[0], found)
        used = np.s_[:, : self.n_clusters, : rows.cells.shape[1]]
        ones = found.ones[used].astype(np.float64)
        trials = np.broadcast_to(found.trials[used], ones.shape).clip(0)
        counts = ClusterCounts(sizes=found.sizes[used[:2]], ones=ones, trials=trials)  # type: ignore[arg-type]
        prior = self._prior_for(ones[0], trials[0], table)
        runs = MixtureParameters(*starts.first_parameters(counts, sample, self.n_init, rng))
        return {
            "iteration": 0,
            "race": Race.begin(table.to_states(runs, prior)).export(),
            "group_size": table.group_size(min(len(runs.weights), self.n_init)),
            "prior": prior,
            "is_prior_final": self.prior is not None,
        }

    def _prior_for(self, ones: np.ndarray, trials: np.ndarray, table: PlacedTable) -> np.ndarray:
        if self.prior is not None:
            return np.array(self.prior)
        mean_size = table.total_weight / self.n_clusters
        prior = constrained_prior(ones, trials, table.rows.n_answers, mean_size)
        return gather_from_processes(self.mesh, prior)[0]

    def _climb(
        self,
        race: Race,
        table: PlacedTable,
        size: int,
        prior: np.ndarray,
        save: Callable[[Race], None],
    ) -> MixtureFit:
        """The best run, once each has converged or fallen behind."""
        save(race)
        with tqdm(desc="EM iterations", disable=not self.verbose) as bar:
            while race.goes_on(self.max_iter):
                least_gain = self.tol * table.total_weight
                race.advance(lambda _: table.data, size, self.max_iter, least_gain)
                race.give_up_stragglers()
                save(race)
                bar.update(len(race.objectives) - bar.n)
        best = int(race.latest.argmax())
        if not np.isfinite(race.latest[best]):
            raise ValueError("No start gave a finite objective; check the prior and the weights.")
        parameters, tally = _sort_by_size(table.to_parameters(race.states(best)), table)
        if table.rows.n_answers is None:
            # A column that was never observed has only rounding for counts: use the prior's mode.
            never_seen = tally.trials.sum(axis=0) <= 1e-9 * table.total_weight
            mode = (prior[0] - 1 + 1e-9) / (prior.sum() - 2 + 2e-9)
            parameters.probs[:, never_seen] = min(mode, 1 - 1e-12)
        constant = log_prior_constant(prior, table.rows.cells.shape[1], table.rows.n_answers)
        objectives = race.objectives[: race.n_iter[best], best] + self.n_clusters * constant
        return MixtureFit(parameters, tally, prior, objectives, bool(race.converged[best]))

    def _check_shapes(self, rows: WeightedRows) -> None:
        local = [max(len(rows.weights), rows.weights.sum()), rows.cells.shape[1]]
        n_rows, widths = gather_from_processes(self.mesh, np.array(local, np.float64)).T
        if widths.min() < widths.max():
            raise ValueError(f"The processes' tables have {widths.astype(int).tolist()} columns.")
        if self.n_clusters > n_rows.sum():
            raise ValueError(
                f"n_clusters={self.n_clusters} is more than the {int(n_rows.sum())} row(s) of X."
            )
        what = f"A model of {self.n_clusters:,} clusters and {int(widths[0]):,} features"
        check_memory(0, what, host_bytes=64 * self.n_clusters * widths[0])

    def _check_memory(self, rows: WeightedRows, n_slots: int) -> None:
        (n_rows, width), n_entries = rows.cells.shape, rows.cells.nnz
        cells = n_slots * (min(n_rows, most_block_rows(n_entries / n_rows)) + width + n_slots)
        working = _TABLES_PER_RUN * group_size(self.n_init, cells) * cells
        n_devices = 1 if self.mesh is None else len(self.mesh.local_devices)
        check_memory(
            4 * (working + 3 * n_entries / n_devices),
            f"Fitting {self.n_clusters:,} clusters to {width:,} features from "
            f"{self.n_init:,} starts",
            mesh=self.mesh,
            host_bytes=12 * (self.n_init * n_slots * width + n_entries),
        )


def _total(mesh: Mesh | None, local: Any) -> np.ndarray:
    return gather_from_processes(mesh, local).sum(axis=0)


def _sort_by_size(
    parameters: MixtureParameters, table: PlacedTable
) -> tuple[MixtureParameters, Tally]:
    """The clusters by falling size, with the counts of a last E step over all processes."""
    # Tied rows go to the first cluster, so settle an order before counting them.
    parameters = parameters.reorder(np.argsort(-parameters.weights, kind="stable"))
    *by_cluster, entropy = map(table.total, parameters.tally(table.rows))
    order = np.argsort(-by_cluster[0], kind="stable")
    return parameters.reorder(order), Tally._make([*(sums[order] for sums in by_cluster), entropy])
