"""Drives a fit: starts in groups, EM in chunks, and the choice of the best."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh
from scipy import sparse
from tqdm.auto import tqdm

from ..._validation import check_memory, make_key
from ...core._layout.backends import backend
from ...core._layout.padding import pad, padded_size
from ...core._layout.sharding import gather_from_processes, replicate, spans_processes
from ...core.hbbmm import _em, _prior, _start
from ...core.hbbmm._data import Counts, Data, lay_out, most_block_rows
from .cells import Patterns, find_patterns

# Up to here a row hardly shapes its own cluster, and the best optima are often not partitions.
_FEW_FEATURES = 32

_CHUNK = 10
# The tables of that size that one start holds at its peak.
_TABLES_PER_START = 12
# A start is given up if this many iterations at its present pace would not make it the best.
_PATIENCE = 300
# EM runs again if the winner's own empirical prior differs by more than this share.
_PRIOR_TOLERANCE = 0.05

_empirical_prior = jax.jit(_prior.empirical_prior)
_first_state = jax.jit(_start.first_state)


class Fit(NamedTuple):
    weights: np.ndarray
    feature_probs: np.ndarray
    feature_prior: np.ndarray
    objectives: np.ndarray
    converged: bool


@dataclass
class _Group:
    """Starts that advance together."""

    state: _em.State
    converged: np.ndarray
    counts: Any = None
    objectives: list[np.ndarray] = field(default_factory=list)
    is_running: bool = True

    @property
    def latest(self) -> np.ndarray:
        return np.where(np.isfinite(self.objectives[-1]), self.objectives[-1], -np.inf)


@dataclass(frozen=True, kw_only=True)
class Fitter:
    """`prior` is None for the empirical one. With a mesh, all its processes call `fit`."""

    n_clusters: int
    prior: tuple[float, float] | None
    n_init: int
    max_iter: int
    tol: float
    seed: int
    mesh: Mesh | None
    verbose: bool

    def fit(self, patterns: Patterns) -> Fit:
        n_features = patterns.cells.shape[1]
        width = padded_size(n_features, 32)
        is_cluster = np.arange(padded_size(self.n_clusters, 8)) < self.n_clusters
        total_weight = float(gather_from_processes(self.mesh, patterns.weights.sum()).sum())
        sample = self._sample(patterns)
        group_size = self._group_size(sample, width, len(is_cluster))
        self._check_memory(patterns, width, len(is_cluster), group_size)
        data = lay_out(*patterns, width, self.mesh)
        is_whole = self.mesh is None and len(sample.weights) == len(patterns.weights)
        starts, best = self._search(
            data if is_whole else lay_out(*sample, width), is_cluster, group_size
        )

        def prior_for(counts: Counts, member: int) -> np.ndarray:
            if self.prior is not None:
                return np.array(self.prior, np.float32)
            counts = jax.tree.map(lambda leaf: np.asarray(leaf)[member], counts)
            mean_size = np.float32(total_weight / self.n_clusters)
            return self._agree(_empirical_prior(counts, np.arange(width) < n_features, mean_size))

        def begin(counts: Counts, prior: np.ndarray) -> _Group:
            state = _first_state(counts, prior, is_cluster)
            if (mesh := self.mesh) is not None:
                state = jax.tree.map(lambda leaf: replicate(mesh, self._agree(leaf)), state)
            return _Group(state, converged=np.zeros(group_size, bool))

        prior = prior_for(starts[best // group_size], best % group_size)
        if n_features <= _FEW_FEATURES:
            rng = np.random.default_rng(self.seed)
            starts = [_scatter(counts, is_cluster, rng) for counts in starts]
        groups = [begin(counts, prior) for counts in starts]
        index, member = self._climb(groups, data, total_weight)
        refitted = prior_for(groups[index].counts, member)
        if not np.allclose(refitted, prior, rtol=_PRIOR_TOLERANCE):
            prior, groups = refitted, [begin(starts[index], refitted)]
            index, member = self._climb(groups, data, total_weight)
        winner = groups[index]
        weights = np.asarray(winner.state.weights, np.float64)[member, : self.n_clusters]
        probs = np.asarray(winner.state.feature_probs)[member, : self.n_clusters, :n_features]
        return Fit(
            weights=weights / weights.sum(),
            feature_probs=probs.astype(np.float64),
            feature_prior=np.array(prior if self.prior is None else self.prior, np.float64),
            objectives=np.array(winner.objectives)[:, member],
            converged=bool(winner.converged[member]),
        )

    def _search(
        self, sample: Data, is_cluster: np.ndarray, group_size: int
    ) -> tuple[list[Counts], int]:
        """The counts of every start, by group, and the number of the most promising start."""
        keys = jax.random.split(make_key(self.seed), self.n_init + 1)
        points = _start.embed(keys[0], sample, is_cluster)
        # Repeats of the first starts fill the last group up.
        numbers = 1 + np.arange(-(-self.n_init // group_size) * group_size) % self.n_init
        groups = tqdm(numbers.reshape(-1, group_size), "HBBMM starts", disable=not self.verbose)
        found = [
            jax.block_until_ready(_start.search(keys[group], sample, points, is_cluster))
            for group in groups
        ]
        fits = np.nan_to_num(np.concatenate([fit for _, fit in found]), nan=-np.inf)
        return [counts for counts, _ in found], int(fits.argmax())

    def _climb(self, groups: list[_Group], data: Data, total_weight: float) -> tuple[int, int]:
        """Run EM until each start converges or falls behind: the winner's group and place."""
        with tqdm(desc="HBBMM iterations", disable=not self.verbose) as bar:
            for done in range(0, self.max_iter, _CHUNK):
                n_iter = min(_CHUNK, self.max_iter - done)
                running = [group for group in groups if group.is_running]
                if not running:
                    break
                for group in running:
                    group.state, info, group.counts = _em.run_and_count(group.state, data, n_iter)
                    group.objectives.extend(np.asarray(info.objective, np.float64))
                best = max(group.latest.max() for group in groups)
                for group in running:
                    self._review(group, best, total_weight)
                bar.update(n_iter)
        latest = np.array([group.latest for group in groups])
        if not np.isfinite(latest).any():
            raise ValueError("No start gave a finite objective; check the prior and the weights.")
        return divmod(int(latest.argmax()), latest.shape[1])

    def _review(self, group: _Group, best: float, total_weight: float) -> None:
        # One step's gain can be smaller than float32 resolves, so take the mean of several. The
        # first step's says little, since it undoes the smoothing of the start.
        objectives = np.nan_to_num(group.objectives[1:], nan=0, neginf=0, posinf=0)
        # Rounding can make the objective cycle, which is no progress.
        recent = np.maximum.accumulate(objectives)[-_CHUNK:]
        if len(recent) > 1:
            pace = (recent[-1] - recent[0]) / (len(recent) - 1)
            group.converged = pace < self.tol * total_weight
            group.is_running = (~group.converged & (group.latest + _PATIENCE * pace >= best)).any()

    def _sample(self, patterns: Patterns) -> Patterns:
        """The one block of rows that starts are sought on, however the processes share them."""
        cells, weights = patterns
        sums = [weights @ np.diff(cells.indptr), weights.sum()]
        n_entries, n_rows = gather_from_processes(self.mesh, sums).sum(axis=0)
        size = most_block_rows(n_entries / n_rows)
        if len(weights) > size:
            cells, weights = cells[:size], weights[:size]
        if not spans_processes(self.mesh):
            return Patterns(cells, weights)
        lengths, columns, codes, weights = (
            self._concatenate(part)
            for part in (np.diff(cells.indptr), cells.indices, cells.data, weights)
        )
        parts = (codes, columns, np.append(0, np.cumsum(lengths)))
        cells, weights = find_patterns(
            sparse.csr_array(parts, (len(weights), cells.shape[1])), weights
        )
        return Patterns(cells[:size], weights[:size])

    def _concatenate(self, local: np.ndarray) -> np.ndarray:
        """The vectors of all processes, end to end."""
        local = local.astype(np.int64) if local.dtype == np.int32 else local
        sizes = gather_from_processes(self.mesh, len(local))
        pieces = gather_from_processes(self.mesh, pad(local, (sizes.max() + 1,), local.dtype))
        return np.concatenate([piece[:size] for piece, size in zip(pieces, sizes, strict=True)])

    def _agree(self, value: Any) -> np.ndarray:
        """The first process's copy, since a GPU's float sums differ from run to run."""
        return gather_from_processes(self.mesh, value)[0]

    def _group_size(self, sample: Patterns, width: int, n_slots: int) -> int:
        room = backend().group_cells
        most = max(room // (n_slots * (padded_size(len(sample.weights), 256) + width)), 1)
        n_groups = -(-self.n_init // most)
        return -(-self.n_init // n_groups)

    def _check_memory(self, patterns: Patterns, width: int, n_slots: int, group_size: int) -> None:
        n_rows, n_features = patterns.cells.shape
        block_rows = min(n_rows, most_block_rows(patterns.cells.nnz / n_rows))
        working = _TABLES_PER_START * group_size * n_slots * (block_rows + width + n_slots)
        kept = 3 * self.n_init * n_slots * width
        n_devices = 1 if self.mesh is None else len(self.mesh.local_devices)
        check_memory(
            4 * (working + kept + 3 * patterns.cells.nnz / n_devices),
            f"Fitting {self.n_clusters:,} clusters to {n_features:,} features from "
            f"{self.n_init:,} starts",
        )


def _scatter(counts: Counts, is_cluster: np.ndarray, rng: np.random.Generator) -> Counts:
    """Two of every three starts replaced by equal clusters with random rates."""

    def replaced(leaf: Any, rates: Any) -> Any:
        leaf = np.array(leaf)
        share = is_cluster.reshape(-1, *[1] * (leaf.ndim - 2)) / is_cluster.sum()
        is_random = np.arange(len(leaf)) % 3 > 0
        leaf[is_random] = (leaf.sum(axis=1, keepdims=True) * share * rates)[is_random]
        return leaf

    trials = np.broadcast_to(counts.trials, counts.ones.shape)
    return Counts(
        sizes=replaced(counts.sizes, 1),
        ones=replaced(trials, rng.random(trials.shape)),
        trials=replaced(counts.trials, 1),
    )
