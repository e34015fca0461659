"""Runs of EM that advance in chunks, each until it converges or is given up."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

import jax
import numpy as np

from ...core._layout.backends import backend
from ...core._layout.sharding import replicate
from ...core.hbbmm import _momentum
from ...core.hbbmm._data import Data
from ...core.hbbmm._em import Parameters

_CHUNK = 10
# A start is given up if this many iterations at its present pace would not make it the best.
_PATIENCE = 1000
_MOST_THREADS = 4


def group_size(n_runs: int, cells_of_one: int, *, share: float = 1) -> int:
    """How many runs go side by side, so that groups are equal and each fits its share of room."""
    most = max(int(share * backend().group_cells) // cells_of_one, 1)
    return -(-n_runs // -(-n_runs // most))


def in_groups(members: np.ndarray, size: int) -> np.ndarray:
    """`members` as rows of `size`. Repeats of the first fill the last row up."""
    return np.resize(members, (-(-len(members) // size), size))


@dataclass(kw_only=True)
class Race:
    """Starts or replicates, held on the host so that those still running can be regrouped."""

    ascent: _momentum.Ascent
    # (iterations, runs). A run that has stopped repeats its last value.
    objectives: np.ndarray
    # Only runs with equally many clusters compete.
    n_clusters: np.ndarray
    n_iter: np.ndarray
    is_running: np.ndarray
    converged: np.ndarray

    @classmethod
    def begin(cls, runs: Parameters) -> Self:
        n_runs = len(runs.weights)
        return cls(
            ascent=_momentum.at_rest(runs),
            objectives=np.empty((0, n_runs)),
            n_clusters=np.count_nonzero(runs.weights, axis=1),
            n_iter=np.zeros(n_runs, np.int64),
            is_running=np.ones(n_runs, bool),
            converged=np.zeros(n_runs, bool),
        )

    def export(self) -> dict[str, Any]:
        states = {name: getattr(self.ascent, name)._asdict() for name in ("state", "trial")}
        return vars(self) | {"ascent": self.ascent._asdict() | states}

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        states = {name: Parameters(**saved["ascent"][name]) for name in ("state", "trial")}
        ascent: Any = _momentum.Ascent(**saved["ascent"] | states)
        return cls(**saved | {"ascent": ascent})

    def state(self, run: int) -> Parameters:
        return jax.tree.map(lambda leaf: leaf[run], self.ascent.state)

    @property
    def latest(self) -> np.ndarray:
        return np.where(np.isfinite(self.objectives[-1]), self.objectives[-1], -np.inf)

    def goes_on(self, max_iter: int) -> bool:
        return bool(self.is_running.any()) and len(self.objectives) < max_iter

    def advance(
        self, data_of: Callable[[np.ndarray], Data], size: int, max_iter: int, least_gain: float
    ) -> None:
        """One chunk for each run that has not stopped, in groups of `size`."""
        n_iter = min(_CHUNK, max_iter - len(self.objectives))
        objectives = np.tile(self.ascent.objective.astype(np.float64), (n_iter, 1))
        groups = in_groups(np.flatnonzero(self.is_running), size)
        for group, (ascent, values) in zip(
            groups, self._climb(groups, data_of, n_iter), strict=True
        ):
            objectives[:, group] = values
            for held, moved in zip(*map(jax.tree.leaves, (self.ascent, ascent)), strict=True):
                held[group] = moved
        self.objectives = np.vstack([self.objectives, objectives])
        self.n_iter[self.is_running] += n_iter
        self.converged |= self.is_running & (self._pace() < least_gain)
        self.is_running &= ~self.converged & np.isfinite(self.latest)

    def give_up_stragglers(self) -> None:
        latest, n_clusters = self.latest, self.n_clusters
        best = np.full(n_clusters.max() + 1, -np.inf)
        np.maximum.at(best, n_clusters, latest)
        self.is_running &= ~(latest + _PATIENCE * self._pace() < best[n_clusters])

    def _climb(self, groups: np.ndarray, data_of: Callable[[np.ndarray], Data], n_iter: int) -> Any:
        def send(group: np.ndarray) -> Any:
            ascent, data = jax.tree.map(lambda leaf: leaf[group], self.ascent), data_of(group)
            if (mesh := data._mesh) is None:
                return _momentum.climb(ascent, data, n_iter)
            with jax.set_mesh(mesh):  # in place of any that the user has set
                ascent = jax.tree.map(lambda leaf: replicate(mesh, leaf), ascent)
                return _momentum.climb(ascent, data, n_iter)

        first = send(groups[0])  # alone, so that it compiles once
        is_local = len(first[1].devices()) == 1
        if len(groups) > 2 and groups.shape[1] > 1 and is_local and backend().uses_threads:
            # Runs that are small enough to be grouped are too small for XLA to spread over cores.
            with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
                rest = list(pool.map(lambda group: jax.device_get(send(group)), groups[1:]))
            return [jax.device_get(first), *rest]
        # All groups are sent off before the first is awaited.
        return jax.device_get([first, *map(send, groups[1:])])

    def _pace(self) -> np.ndarray:
        """Each run's mean gain of late, or NaN where it is too early to say."""
        # One step's gain can be smaller than float32 resolves, so take the mean of several. The
        # first step's says little, since it undoes the smoothing of the start.
        recent = self.objectives[1:][-_CHUNK:]
        if len(recent) < 2:
            return np.full(len(self.n_iter), np.nan)
        with np.errstate(invalid="ignore"):
            return (recent[-1] - recent[0]) / (len(recent) - 1)
