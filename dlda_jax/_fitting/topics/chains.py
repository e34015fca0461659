"""Runs chains in short chunks, between which come progress, checkpoints and Ctrl-C."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic
from typing import Any

import jax
import numpy as np
from tqdm.auto import tqdm

from ...core._layout.backends import backend
from ...core._layout.sharding import gather_from_processes
from ...core.dlda import Priors, State
from ...core.dlda._chain import Schedule
from ...core.dlda._placement import Placement
from ..checkpoint import Checkpoint

_CHUNK_SECONDS = 0.5
_PROGRESS_DELAY_SECONDS = 1.0
# Checkpoints come this far apart at least, and take at most this share of the time.
_CHECKPOINT_SECONDS, _CHECKPOINT_SHARE = 2.0, 0.05


@dataclass(frozen=True, kw_only=True)
class Progress:
    """What a `callback` receives: sweeps done, sweeps in all, and the best chain's log joint."""

    iteration: int
    n_iter: int
    log_joint: float


class Chains:
    """Independent chains that advance in step, with the trace of their log joints."""

    def __init__(
        self, placement: Placement, priors: Priors, schedule: Schedule, n_chains: int, seed: int
    ) -> None:
        self.placement, self.priors, self._schedule = placement, priors, schedule
        self._n_chains, self._seed = n_chains, seed
        self.iteration = 0
        self.states: list[State] = []
        self.trace: dict[int, list[float]] = {}

    def start(self, saved: dict[str, Any] | None) -> None:
        if saved is None:
            keys = (self._key(chain, 0) for chain in range(self._n_chains))
            self.states = [self.placement.init(key, self.priors) for key in keys]
            return
        self._seed, self.iteration = saved["seed"], saved["iteration"]
        self.states = [self.placement.restore(one, self.priors.n_topics) for one in saved["chains"]]
        self.trace = dict(zip(saved["recorded"], saved["log_joint"], strict=True))

    def export(self) -> dict[str, Any]:
        # The last sweep's record is left out: a longer run would not have made it.
        trace = {at: row for at, row in self.trace.items() if at == _next_record(at - 1)}
        return {
            "seed": self._seed,
            "iteration": self.iteration,
            "chains": [self.placement.export(one, self.priors.n_topics) for one in self.states],
            "recorded": list(trace),
            "log_joint": list(trace.values()),
        }

    def advance(self, n_sweeps: int) -> None:
        def advance_one(chain: int) -> State:
            state, key = self.states[chain], self._key(chain, 1)
            state = self.placement.advance(state, key, self.priors, self._schedule, n_sweeps)
            return jax.block_until_ready(state)

        self.states = self._for_each_chain(advance_one)
        self.iteration += n_sweeps

    def record(self) -> None:
        self.trace[self.iteration] = self._for_each_chain(
            lambda chain: self.placement.log_joint(self.states[chain], self.priors)
        )

    def _key(self, chain: int, use: int) -> np.ndarray:
        return np.array([self._seed, 2 * chain + use], np.uint32)

    def _for_each_chain(self, work: Callable[[int], Any]) -> list[Any]:
        # Small sweeps cannot keep every core busy, but several chains can.
        if self._n_chains == 1 or self.placement.mesh is not None:
            return [*map(work, range(self._n_chains))]
        with ThreadPoolExecutor(concurrent_chains(self._n_chains)) as pool:
            return [*pool.map(work, range(self._n_chains))]


def concurrent_chains(n_chains: int) -> int:
    return min(n_chains, os.cpu_count() or 1) if backend().uses_threads else 1


def run_chains(
    chains: Chains,
    n_iter: int,
    *,
    checkpoint: Checkpoint | None,
    callback: Callable[[Progress], Any] | None,
    verbose: bool,
) -> None:
    """Brings the chains to `n_iter` sweeps, from the checkpoint if it exists."""
    saved = None if checkpoint is None else checkpoint.read()
    if saved is not None and saved["iteration"] > n_iter:
        raise ValueError(f"The checkpoint has {saved['iteration']} sweeps, past n_iter={n_iter}.")
    chains.start(saved)
    del saved
    chunk, save_at = 1, 0.0

    def save() -> None:
        nonlocal save_at
        if checkpoint is not None:
            began = monotonic()
            checkpoint.write(chains.export())
            spent = monotonic() - began
            save_at = monotonic() + max(_CHECKPOINT_SECONDS, spent / _CHECKPOINT_SHARE)

    bar = tqdm(
        desc="Sampling",
        unit="sweep",
        total=n_iter,
        initial=chains.iteration,
        delay=_PROGRESS_DELAY_SECONDS,
        disable=not verbose or jax.process_index() > 0,
    )
    with bar, _deferred_interrupt(checkpoint is not None) as interrupted:
        while chains.iteration < n_iter:
            record_at = min(_next_record(chains.iteration), n_iter)
            n_sweeps, began = min(chunk, record_at - chains.iteration), monotonic()
            chains.advance(n_sweeps)
            wanted = int(n_sweeps * _CHUNK_SECONDS / (monotonic() - began + 1e-6))
            bar.update(n_sweeps)
            failure = None
            if chains.iteration == record_at:
                chains.record()
                failure = _notify(callback, chains, n_iter)
            # Every process must take the same next step, or their sums would deadlock.
            votes = [interrupted.is_set() or failure is not None, monotonic() >= save_at, -wanted]
            stop, is_due, fewest = gather_from_processes(chains.placement.mesh, votes).max(axis=0)
            chunk = max(1, -int(fewest))
            if stop or is_due or chains.iteration == n_iter:
                save()
            if stop:
                raise failure or KeyboardInterrupt
    if n_iter not in chains.trace:
        chains.record()


def _next_record(iteration: int) -> int:
    """The trace is dense early and sparse later, and does not depend on the run's length."""
    interval = 10 << max((iteration // 80).bit_length(), 0)
    return (iteration // interval + 1) * interval


def _notify(
    callback: Callable[[Progress], Any] | None, chains: Chains, n_iter: int
) -> BaseException | None:
    """Whatever the callback raises, to be raised again once the checkpoint is safe."""
    if callback is not None:
        best = max(chains.trace[chains.iteration])
        try:
            callback(Progress(iteration=chains.iteration, n_iter=n_iter, log_joint=best))
        except BaseException as error:
            return error
    return None


@contextmanager
def _deferred_interrupt(defer: bool) -> Iterator[threading.Event]:
    """Holds the first Ctrl-C back until the chains are whole again. A second acts at once."""
    interrupted = threading.Event()
    if (
        not defer
        or threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGINT) is not signal.default_int_handler
    ):
        yield interrupted
        return

    def note(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, note)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if interrupted.is_set():
        raise KeyboardInterrupt
