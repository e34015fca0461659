"""Runs of EM that advance in chunks, each until it converges or is given up."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import jax
import numpy as np

from ...core._layout.backends import backend
from ...core._layout.sharding import replicate
from ...core.hbbmm import _momentum
from ...core.hbbmm._data import Data
from ...core.hbbmm._em import State

_CHUNK = 10
# A start is given up if this many iterations at its present pace would not make it the best.
_PATIENCE = 1000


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

    ascent: Any
    # (iterations, runs). A run that has stopped repeats its last value.
    objectives: np.ndarray
    n_iter: np.ndarray
    is_running: np.ndarray
    converged: np.ndarray

    @classmethod
    def begin(cls, states: State) -> Self:
        n_runs = len(states.weights)
        return cls(
            ascent=_momentum.at_rest(states),
            objectives=np.empty((0, n_runs)),
            n_iter=np.zeros(n_runs, np.int64),
            is_running=np.ones(n_runs, bool),
            converged=np.zeros(n_runs, bool),
        )

    def export(self) -> dict[str, Any]:
        return vars(self) | {
            "ascent": vars(self.ascent)
            | {name: vars(getattr(self.ascent, name)) for name in ("state", "trial")}
        }

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        states = {name: State(**saved["ascent"][name]) for name in ("state", "trial")}
        ascent: Any = _momentum.Ascent(**saved["ascent"] | states)
        return cls(**saved | {"ascent": ascent})

    def states(self, runs: Any) -> State:
        return jax.tree.map(lambda leaf: leaf[runs], self.ascent.state)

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
        # All groups are sent off before the first is awaited.
        results = [self._climb(group, data_of(group), n_iter) for group in groups]
        for group, (ascent, values) in zip(groups, jax.device_get(results), strict=True):
            objectives[:, group] = values
            for held, moved in zip(*map(jax.tree.leaves, (self.ascent, ascent)), strict=True):
                held[group] = moved
        self.objectives = np.vstack([self.objectives, objectives])
        self.n_iter[self.is_running] += n_iter
        self.converged |= self.is_running & (self._pace() < least_gain)
        self.is_running &= ~self.converged & np.isfinite(self.latest)

    def give_up_stragglers(self) -> None:
        self.is_running &= ~(self.latest + _PATIENCE * self._pace() < self.latest.max())

    def _climb(self, group: np.ndarray, data: Data, n_iter: int) -> Any:
        ascent = jax.tree.map(lambda leaf: leaf[group], self.ascent)
        if (mesh := data._mesh) is not None:
            ascent = jax.tree.map(lambda leaf: replicate(mesh, leaf), ascent)
        return _momentum.climb(ascent, data, n_iter)

    def _pace(self) -> np.ndarray:
        """Each run's mean gain of late, or NaN where it is too early to say."""
        # One step's gain can be smaller than float32 resolves, so take the mean of several. The
        # first step's says little, since it undoes the smoothing of the start.
        recent = self.objectives[1:][-_CHUNK:]
        if len(recent) < 2:
            return np.full(len(self.n_iter), np.nan)
        with np.errstate(invalid="ignore"):
            return (recent[-1] - recent[0]) / (len(recent) - 1)
