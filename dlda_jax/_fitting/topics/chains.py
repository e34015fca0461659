"""Runs chains in short chunks, between which come progress, checkpoints and Ctrl-C."""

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

from ..._storage.migrations.topics import upgrade_chain
from ...core._layout.sharding import gather_from_processes
from ...core.dlda._averages import Sums
from ...core.dlda._placement import Placement
from ..checkpoint import Checkpoint
from .document_priors import DocumentPriors
from .group import ChainGroup
from .priors import PriorSettings
from .settings import SweepPlan, chains_per_program, n_threads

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
        self,
        placement: Placement,
        plan: SweepPlan,
        settings: PriorSettings,
        seed: int,
        *,
        topic_word: np.ndarray | None = None,
        document_priors: DocumentPriors | None = None,
        saved: dict[str, Any] | None = None,
    ) -> None:
        """They go on from `saved`, if given, or start from `topic_word`, or at random."""
        self.placement, self.plan = placement, plan
        self._seed = seed if saved is None else saved["seed"]
        size = chains_per_program(placement, settings["n_topics"], plan.n_chains)
        numbers = [range(first, first + size) for first in range(0, plan.n_chains, size)]
        self._groups = [
            ChainGroup(placement, plan, settings, one, self._seed, document_priors)
            for one in numbers
        ]
        programs = self._groups[0].compile(topic_word)
        self.trace: dict[int, list[float]] = {}
        if saved is None:
            for group in self._groups:
                group.start(programs, topic_word)
            return
        self.trace = dict(zip(saved["recorded"], saved["log_joint"], strict=True))
        for group, own in zip(self._groups, numbers, strict=True):
            chains = [upgrade_chain(saved["chains"][number]) for number in own]
            group.restore(programs, chains, saved["iteration"])

    @property
    def iteration(self) -> int:
        return self._groups[0].iteration

    def is_recorded(self, n_sweeps: int) -> bool:
        return is_in_history(n_sweeps) or self.plan.is_draw(n_sweeps)

    def export(self) -> dict[str, Any]:
        # The last sweep's record is left out: a longer run would not have made it.
        trace = {at: row for at, row in self.trace.items() if self.is_recorded(at)}
        return {
            "seed": self._seed,
            "iteration": self.iteration,
            "chains": [chain for group in self._groups for chain in group.export()],
            "recorded": list(trace),
            "log_joint": list(trace.values()),
        }

    def advance(self, n_sweeps: int) -> None:
        self._for_each_group(lambda group: group.advance(n_sweeps))

    def record(self) -> None:
        by_group = self._for_each_group(ChainGroup.log_joints)
        self.trace[self.iteration] = [value for values in by_group for value in values]

    def mean_scores(self, chain: int) -> np.ndarray:
        group, place = divmod(chain, self.plan.n_chains // len(self._groups))
        return self._groups[group].mean_scores()[place]

    def results(self) -> Iterator[tuple[Sums, PriorSettings]]:
        """Each chain's sums and final priors, while its memory is given up."""
        for group in self._groups:
            yield from zip(group.finish(), group.settings, strict=True)

    def _for_each_group(self, work: Callable[[ChainGroup], Any]) -> list[Any]:
        n_workers = n_threads(self.placement, len(self._groups))
        if n_workers == 1:
            return [*map(work, self._groups)]
        with ThreadPoolExecutor(n_workers) as pool:
            return [*pool.map(work, self._groups)]


def run_chains(
    chains: Chains,
    *,
    checkpoint: Checkpoint | None,
    callback: Callable[[Progress], Any] | None,
    verbose: bool,
) -> None:
    """Brings the chains to the end of their plan."""
    n_iter = chains.plan.n_iter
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
            record_at = next(
                filter(chains.is_recorded, range(chains.iteration + 1, n_iter)), n_iter
            )
            n_sweeps, began = min(chunk, record_at - chains.iteration), monotonic()
            chains.advance(n_sweeps)
            wanted = int(n_sweeps * _CHUNK_SECONDS / (monotonic() - began + 1e-6))
            bar.update(n_sweeps)
            failure = None
            if chains.iteration == record_at:
                chains.record()
                if is_in_history(record_at) or record_at == n_iter:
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


def is_in_history(n_sweeps: int) -> bool:
    """The history is dense early and sparse later, and does not depend on the run's length."""
    return n_sweeps % (10 << ((n_sweeps - 1) // 80).bit_length()) == 0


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
