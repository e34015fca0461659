"""Distinct rows on the devices, and the way between fitted parameters and padded ones."""

from functools import partial
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

from ...core._kernels.bits import SparseBits
from ...core._layout.padding import pad
from ...core._layout.sharding import gather_from_processes
from ...core.hbbmm._data import lay_out
from ...core.hbbmm._em import Parameters
from .information import Whitening
from .race import group_size
from .rows import WeightedRows

# The tables of (clusters, rows + features) that one run holds at its peak.
TABLES_PER_RUN = 12
# Those of (clusters, segments) that a sparse product takes, and of (clusters, rows) a numeric item.
_TABLES_PER_SEGMENT, _TABLES_PER_ITEM = 3, 2
# A group of EM takes this share of a back end's room, since it lasts as long as its slowest run.
_GROUP_SHARE = 1 / 4


class PlacedTable:
    def __init__(self, rows: WeightedRows, mesh: Mesh | None) -> None:
        self.rows, self.mesh = rows, mesh
        self.total = partial(sum_over_processes, mesh)
        self.total_weight = float(self.total(rows.weights.sum()))
        self.whitening = Whitening.of(rows, self.total) if rows.covariates.shape[1] else None
        terms = None if self.whitening is None else self.whitening.terms(rows.covariates)
        padded = [family.padded() for family in rows.families]
        self.widths = [family.width for family in padded]
        self.data = lay_out(padded, rows.cells, rows.weights, terms, mesh)

    @property
    def cells_per_cluster(self) -> int:
        """What one cluster of one run takes, scratch included, in units of `TABLES_PER_RUN`."""
        n_rows, blocks = self.data._n_rows, self.data._blocks
        scratch = _TABLES_PER_ITEM * self.rows.n_numeric * n_rows + _TABLES_PER_SEGMENT * sum(
            bits.by_row.rows.shape[-1] + bits.by_column.rows.shape[-1]
            for bits in blocks.items
            if isinstance(bits, SparseBits)
        )
        return n_rows + sum(self.widths) + scratch // TABLES_PER_RUN

    def group_size(self, n_runs: int, n_slots: int) -> int:
        return group_size(n_runs, n_slots * self.cells_per_cluster, share=_GROUP_SHARE)

    def device_bytes(self, n_clusters: int) -> int:
        """Of the table, which a product widens to floats, and of so many clusters side by side."""
        table = sum(4 * leaf.size + leaf.nbytes for leaf in jax.tree.leaves(self.data._blocks))
        return table + 4 * TABLES_PER_RUN * n_clusters * self.cells_per_cluster

    def to_device(self, runs: Parameters, n_slots: int) -> Parameters:
        """From parameters stacked along a leading axis. The spare slots are switched off."""
        n_runs, n_clusters = runs.weights.shape
        # Any valid numbers serve as padding, and copies of the last ones are valid.
        slots = np.arange(n_slots).clip(max=n_clusters - 1)[:, None]
        items = tuple(
            own.astype(np.float32)[:, slots, np.arange(width).clip(max=own.shape[-1] - 1)]
            for own, width in zip(runs.items, self.widths, strict=True)
        )
        coefficients = None
        if self.whitening is not None:
            if runs.coefficients is None:
                coefficients = np.log(runs.weights)[..., None]
            else:
                coefficients = runs.coefficients @ np.linalg.inv(self.whitening.to_covariates)
            shape = (n_runs, n_slots, len(self.whitening.mean) + 1)
            coefficients = pad(coefficients, shape, np.float32)
        weights = pad(runs.weights, (n_runs, n_slots), np.float32)
        prior = np.broadcast_to(runs.prior, (n_runs, 2))
        return Parameters(weights, items, prior, coefficients)

    def to_host(self, padded: Parameters, n_clusters: int, prior: np.ndarray) -> Parameters:
        """From one run, or from stacked ones."""
        weights = padded.weights[..., :n_clusters].astype(np.float64)
        items = tuple(
            own[..., :n_clusters, : family.width].astype(np.float64)
            for own, family in zip(padded.items, self.rows.families, strict=True)
        )
        coefficients = None
        if self.whitening is not None:
            coefficients = padded.coefficients[..., :n_clusters, :] @ self.whitening.to_covariates
        return Parameters(weights / weights.sum(-1, keepdims=True), items, prior, coefficients)


def repeated(model: Parameters, n_runs: int) -> Parameters:
    return jax.tree.map(lambda leaf: np.broadcast_to(leaf, (n_runs, *leaf.shape)), model)


def sum_over_processes(mesh: Mesh | None, local: Any) -> np.ndarray:
    return gather_from_processes(mesh, local).sum(axis=0)
