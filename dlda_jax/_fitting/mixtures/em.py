"""Drives fits: the starts, their race under one prior, and the winner's last climb."""

import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh
from tqdm.auto import tqdm

from ..._storage.migrations.mixtures import upgrade_progress
from ..._validation import check_memory
from ...core._layout.padding import padded_size
from ...core._layout.sharding import gather_from_processes
from ...core.hbbmm._data import most_block_rows
from ...core.hbbmm._em import Parameters
from ...core.hbbmm._families import Bernoulli, Categorical, ItemCounts
from ..checkpoint import Checkpoint, fingerprint
from . import fitted, starts
from .placement import TABLES_PER_RUN, PlacedTable, repeated, sum_over_processes
from .race import Race, group_size
from .rows import WeightedRows

_SLOT_UNIT = 8
# Up to this many cells in a run, padding all sizes to the largest costs less than compiling twice.
_SHARED_CELLS = 1 << 16
# The winner climbs on if its own empirical prior differs by more than this share.
_PRIOR_TOLERANCE = 0.05
# A start has reached the best objective if it is within this much, plus this share for rounding.
_SAME_OBJECTIVE, _SAME_SHARE = 0.01, 2e-6


class MixtureFit(NamedTuple):
    """With the clusters in order of falling size."""

    parameters: Parameters
    tally: fitted.Tally
    objectives: np.ndarray
    converged: bool
    # How many starts there were, and how many reached the best objective.
    starts: tuple[int, int]


@dataclass(frozen=True, kw_only=True)
class Fitter:
    """`prior` is None for the empirical one. With a mesh, all its processes call `fit`."""

    prior: tuple[float, ...] | None
    n_init: int
    max_iter: int
    tol: float
    seed: int
    mesh: Mesh | None
    verbose: bool

    def fit(
        self, rows: WeightedRows, sizes: Sequence[int], checkpoint: Checkpoint | None = None
    ) -> Iterator[MixtureFit]:
        """A fit for each of the rising `sizes`. On a small table, they all run in one program."""
        self._check_shapes(rows, sizes[-1])
        rows = rows.distinct()
        self._check_memory(rows, padded_size(sizes[-1], _SLOT_UNIT))
        table = PlacedTable(rows, self.mesh)
        slots = {size: padded_size(size, _SLOT_UNIT) for size in sizes}
        most_shared = _SHARED_CELLS // table.cells_per_cluster
        for _, run in groupby(sizes, lambda size: 0 if slots[size] <= most_shared else size):
            together = list(run)
            yield from self._fit_together(table, together, slots[together[-1]], checkpoint)

    def open_checkpoint(
        self, path: str | os.PathLike[str], rows: WeightedRows, n_clusters: int, *, is_seeded: bool
    ) -> Checkpoint:
        """`rows` have their weights as they were given."""
        first, cells = rows.families[0], rows.cells[0]
        others = zlib.crc32(np.column_stack([rows.weights, rows.covariates]).tobytes())
        if type(first) is not Bernoulli:
            others = zlib.crc32(first.n_values.tobytes(), others)
        if len(rows.families) > 1 or type(first) not in (Bernoulli, Categorical):
            kinds = repr([type(family).__name__ for family in rows.families]).encode()
            others, cells = zlib.crc32(kinds + rows.hashes().tobytes(), others), cells.astype(bool)
        settings = {
            "data": fingerprint(cells, others),
            "weighting": "sampling" if rows.is_sampled else None,
            "n_clusters": n_clusters,
            "feature_prior": self.prior or "empirical",
            "n_init": self.n_init,
            "tol": self.tol,
            "random_state": self.seed if is_seeded else None,
        }
        return Checkpoint(path, settings, self.mesh)

    def total(self, local: Any) -> np.ndarray:
        return sum_over_processes(self.mesh, local)

    def gather(self, local: Any) -> np.ndarray:
        return gather_from_processes(self.mesh, local)

    def check_same_coding(self, coding: Any) -> None:
        if len(set(self.gather(zlib.crc32(repr(coding).encode())))) > 1:
            raise ValueError(
                "The processes' tables must have the same columns, and each must hold "
                "all answers and words that occur."
            )

    def _fit_together(
        self, table: PlacedTable, sizes: list[int], n_slots: int, checkpoint: Checkpoint | None
    ) -> list[MixtureFit]:
        saved = checkpoint and checkpoint.read()
        progress = (
            upgrade_progress(saved, table.widths[0])
            if saved
            else self._begin(table, sizes, n_slots)
        )
        race = Race.restore(progress["race"])

        def save(race: Race) -> None:
            if checkpoint is not None:
                progress.update(race=race.export(), iteration=progress["iteration"] + 1)
                checkpoint.write(progress)

        def winners(race: Race) -> Iterator[tuple[int, MixtureFit]]:
            self._climb(race, table, progress["group_size"], save)
            for place, size in enumerate(sizes):
                if size in race.n_clusters:
                    yield size, self._winner(race, table, size, progress["priors"][place])

        fits = dict(winners(race))
        if self.prior is None and progress["starts"] is None:
            progress["starts"], moved = [fits[size].starts for size in sizes], []
            for place, fit in enumerate(fits.values()):
                prior = self._prior_for(fit.tally.counts[0], table)
                if not np.allclose(prior, fit.parameters.prior, rtol=_PRIOR_TOLERANCE):
                    progress["priors"][place] = prior
                    winner = repeated(fit.parameters._replace(prior=prior), 1)
                    moved.append(table.to_device(winner, n_slots))
            if race.is_running.any():
                # The file keeps the race that `max_iter` cut short, so that a higher one resumes.
                checkpoint = None
            if moved:
                fits.update(winners(Race.begin(_concatenate(moved))))
        of_starts = progress["starts"] or [fits[size].starts for size in sizes]
        return [fits[size]._replace(starts=own) for size, own in zip(sizes, of_starts, strict=True)]

    def _begin(self, table: PlacedTable, sizes: list[int], n_slots: int) -> dict[str, Any]:
        """The starts, under the prior of the most promising, in the form of a checkpoint."""
        runs, priors = [], []
        for size in sizes:
            weights, items, counts = starts.find_starts(
                table, size, n_slots, self.n_init, self.seed, verbose=self.verbose
            )
            priors.append(self._prior_for(counts, table))
            runs.append(table.to_device(Parameters(weights, items, priors[-1]), n_slots))
        return {
            "iteration": 0,
            "race": Race.begin(_concatenate(runs)).export(),
            "group_size": table.group_size(min(len(runs[-1].weights), self.n_init), n_slots),
            "priors": priors,
            # Of the first race, once it has given way to the winners' last climb.
            "starts": None,
        }

    def _prior_for(self, counts: ItemCounts, table: PlacedTable) -> np.ndarray:
        if self.prior is not None:
            return np.array(self.prior)
        mean_size = table.total_weight / len(counts.sums)
        return self.gather(table.rows.families[0].empirical_prior(counts, mean_size))[0]

    def _climb(
        self, race: Race, table: PlacedTable, size: int, save: Callable[[Race], None]
    ) -> None:
        """Until each run has converged or fallen behind."""
        save(race)
        with tqdm(desc="EM iterations", disable=not self.verbose) as bar:
            while race.goes_on(self.max_iter):
                least_gain = self.tol * table.total_weight
                race.advance(lambda _: table.data, size, self.max_iter, least_gain)
                race.give_up_stragglers()
                save(race)
                bar.update(len(race.objectives) - bar.n)

    def _winner(
        self, race: Race, table: PlacedTable, n_clusters: int, prior: np.ndarray
    ) -> MixtureFit:
        starts, rows = np.flatnonzero(race.n_clusters == n_clusters), table.rows
        reached = race.latest[starts]
        best, highest = starts[reached.argmax()], reached.max()
        if not np.isfinite(highest):
            raise ValueError("No start gave a finite objective; check the prior and the weights.")
        n_best = np.count_nonzero(reached >= highest - _SAME_OBJECTIVE - _SAME_SHARE * abs(highest))
        model, tally = _settle(table.to_host(race.state(best), n_clusters, prior), table)
        constant = n_clusters * sum(family.log_prior_constant(prior) for family in rows.families)
        constant += table.total(rows.weights @ fitted.log_constants(rows))
        objectives = race.objectives[: race.n_iter[best], best] + constant
        of_starts = (len(starts), int(n_best))
        return MixtureFit(model, tally, objectives, bool(race.converged[best]), of_starts)

    def _check_shapes(self, rows: WeightedRows, n_clusters: int) -> None:
        n_rows, width = self.total(count_rows(rows)), sum(one.width for one in rows.families)
        if n_clusters > n_rows:
            raise ValueError(f"n_clusters={n_clusters} is more than the {n_rows} row(s) of X.")
        what = f"A model of {n_clusters:,} clusters and {width:,} features"
        check_memory(0, what, host_bytes=64 * n_clusters * width)

    def _check_memory(self, rows: WeightedRows, n_slots: int) -> None:
        n_rows, width = len(rows.weights), sum(part.shape[1] for part in rows.cells)
        n_entries = sum(part.nnz for part in rows.cells)
        block_rows = min(n_rows, most_block_rows(n_entries / n_rows))
        # A sparse product's scratch is about a number for each entry of a block.
        scratch = block_rows * n_entries / n_rows / TABLES_PER_RUN
        cells = int(n_slots * (block_rows + width + n_slots + scratch))
        working = TABLES_PER_RUN * group_size(self.n_init, cells) * cells
        n_devices = 1 if self.mesh is None else len(self.mesh.local_devices)
        check_memory(
            4 * (working + 3 * n_entries / n_devices),
            f"Fitting up to {n_slots:,} clusters to {width:,} features from {self.n_init:,} starts",
            mesh=self.mesh,
            host_bytes=12 * (self.n_init * n_slots * width + n_entries),
        )


def count_rows(rows: WeightedRows) -> int:
    """The most clusters that a table can be given."""
    return int(max(np.count_nonzero(rows.n_answered), rows.weights.sum()))


def _concatenate(runs: list[Parameters]) -> Parameters:
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *runs)


def _settle(model: Parameters, table: PlacedTable) -> tuple[Parameters, fitted.Tally]:
    """In float64 and by falling size, with the counts of a last E step over all processes."""

    def tally(model: Parameters) -> fitted.Tally:
        return jax.tree.map(table.total, fitted.tally(model, table.rows))

    # Tied rows go to the first cluster, so settle an order before counting them.
    model = fitted.reorder(model, np.argsort(-model.weights, kind="stable"))
    found = tally(model)
    blocks = zip(table.rows.families, model.items, found.counts, strict=True)
    items = tuple(family.settle(own, counts, model.prior) for family, own, counts in blocks)
    if not all(map(np.array_equal, items, model.items)):
        found = tally(model := model._replace(items=items))
    order = np.argsort(-found.sizes, kind="stable")
    return fitted.reorder(model, order), jax.tree.map(lambda sums: sums[order], found)
