"""Chains that share their programs: one chain on a CPU, and as many as fill a card.

The host knows the schedule, so it queues each step without waiting for the last. No program holds
a choice between steps, and each is small enough to compile quickly beside the others.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from ...core._kernels.programs import Program, to_devices, to_host
from ...core._kernels.tables import padded_width
from ...core._layout.padding import pad
from ...core.dlda import Estimate
from ...core.dlda._averages import Sums, add_sample, average, no_samples
from ...core.dlda._blocked import N_SWEEP_SEEDS, exact_sweep
from ...core.dlda._conditional import N_REDRAW_SEEDS
from ...core.dlda._counts import TopicCounts, count
from ...core.dlda._learning import learn_priors
from ...core.dlda._log_joint import log_joint_of
from ...core.dlda._placement import Placement
from ...core.dlda._start import N_START_SEEDS, random_topics, topics_given
from ...core.dlda._warm_up import warm_up_sweep
from .priors import PriorSettings, build_priors, rescaled
from .settings import SweepPlan

_START, _SWEEP, _REDRAW = range(3)
_N_SEEDS = {_START: N_START_SEEDS, _SWEEP: N_SWEEP_SEEDS, _REDRAW: N_REDRAW_SEEDS}
_DOCUMENT_SUMS = ("doc_counts", "doc_topic", "within_block")
# At the end of the warm-up, its sweep is the plain redraw that a sample needs too.
_UNHASTENED = 1.0


class ChainGroup:
    """The chains with the given `numbers`, each under its own copy of `settings`."""

    def __init__(
        self,
        placement: Placement,
        plan: SweepPlan,
        settings: PriorSettings,
        numbers: range,
        seed: int,
    ) -> None:
        self._placement, self._plan, self._numbers, self._seed = placement, plan, numbers, seed
        self._n_topics, self.iteration = settings["n_topics"], 0
        self._set_priors([settings] * len(numbers))
        self._topic: Any = None
        self._last_counts: TopicCounts | None = None
        self._sums: Sums | None = None

    def compile(self, topic_word: np.ndarray | None) -> dict[str, Program]:
        """Starts to compile all that the plan needs, in the order in which it is needed."""
        pool, mesh = ThreadPoolExecutor(os.cpu_count()), self._placement.mesh
        programs: dict[str, Program] = {}

        def add(name: str, function: Any, *examples: Any) -> Any:
            programs[name] = Program(
                function,
                (*examples, self._placement.corpus, self._priors),
                pool,
                mesh=mesh,
                batched=len(self._numbers) > 1,
                updates=function is add_sample,
            )
            return programs[name].result

        start = random_topics if topic_word is None else topics_given
        topic = add("start", start, *self._start_arguments(topic_word))
        counts = add("count", count, topic)
        progress = self._share(np.float32(_UNHASTENED))
        add("redraw", warm_up_sweep, self._seeds(_REDRAW), topic, counts, counts, progress)
        add("log_joint", log_joint_of, counts)
        if self._plan.learned:
            add("learn", learn_priors, self._no_factors(), counts)
        add("sweep", exact_sweep, self._seeds(_SWEEP), topic)
        leading = counts.by_word.shape[:-2]
        sums = self._no_samples(lambda shape, dtype: jax.ShapeDtypeStruct(leading + shape, dtype))
        add("add_sample", add_sample, sums, topic, counts, topic)
        add("average", average, sums)
        pool.shutdown(wait=False)
        return programs

    def start(self, programs: dict[str, Program], topic_word: np.ndarray | None) -> None:
        self._programs = programs
        self._topic = self._run("start", *self._start_arguments(topic_word))

    def advance(self, n_sweeps: int) -> None:
        schedule = self._plan.schedule
        for _ in range(n_sweeps):
            if self._plan.learns_before(self.iteration):
                self._learn()
            if self.iteration < schedule.warm_up:
                self._warm_up(self.iteration / schedule.warm_up)
            else:
                self._sweep_exactly()
            if schedule.is_sample(self.iteration):
                self._add_sample()
            self.iteration += 1
            if self._placement.backend.uses_threads:
                # A CPU would allocate the tables of every step in its queue at once.
                jax.block_until_ready(self._topic)
        jax.block_until_ready((self._topic, self._sums))

    def _warm_up(self, progress: float) -> None:
        counts = self._run("count", self._topic)
        self._topic = self._redraw(counts, self._last_counts or counts, progress)
        self._last_counts = counts

    def _sweep_exactly(self) -> None:
        self._last_counts = None
        self._topic = self._run("sweep", self._seeds(_SWEEP), self._topic)

    def _add_sample(self) -> None:
        sums = self._sums or self._share(self._no_samples(np.zeros))
        counts = self._run("count", self._topic)
        redrawn = self._redraw(counts, counts, _UNHASTENED)
        self._sums = self._run("add_sample", sums, self._topic, counts, redrawn)

    def _redraw(self, counts: TopicCounts, last_counts: TopicCounts, progress: float) -> Any:
        seeds, done = self._seeds(_REDRAW), self._share(np.float32(progress))
        return self._run("redraw", seeds, self._topic, counts, last_counts, done)

    def _learn(self) -> None:
        found = self._fetch(self._run("learn", self._no_factors(), self._run("count", self._topic)))
        factors = jax.tree.map(lambda per_device: per_device[0], found)
        self._set_priors([*map(rescaled, self.settings, factors)])

    def log_joints(self) -> list[float]:
        found = self._fetch(self._run("log_joint", self._run("count", self._topic)))
        return [float(per_device[0]) for per_device in found]

    def estimates(self) -> list[Estimate]:
        """Each chain's, of this process's documents. The chains cannot go on afterwards."""
        found = self._fetch(self._run("average", self._sums))
        self._topic = self._sums = None

        def joined(means: Any) -> Estimate:
            topic_word = means.topic_word[0, :, : self._placement.n_words]
            by_document = jax.tree.map(
                self._placement.join_documents, replace(means, topic_word=None)
            )
            return replace(by_document, topic_word=topic_word)

        return [*map(joined, found)]

    def export(self) -> list[dict[str, Any]]:
        """Each chain as plain arrays, which no layout or number of devices changes."""
        placement, topics = self._placement, slice(self._n_topics)

        def by_document(table: np.ndarray) -> np.ndarray:
            return placement.join_documents(table)[:, topics]

        def by_word(table: np.ndarray) -> np.ndarray:
            return table[0, : placement.n_words, topics]

        chains = []
        found = self._fetch((self._topic, self._last_counts, self._sums))
        for (topic, last, sums), settings in zip(found, self.settings, strict=True):
            chain: dict[str, Any] = {"topic": placement.join_tokens(topic), "n_samples": 0}
            chain["learned"] = {name: settings[name] for name in self._plan.learned}
            if last:
                chain["last_counts"] = [by_document(last.by_document), by_word(last.by_word)]
            if sums:
                chain |= {name: by_document(getattr(sums, name)) for name in _DOCUMENT_SUMS}
                chain |= {"n_samples": sums.n_samples[0], "word_topic": by_word(sums.word_topic)}
            chains.append(chain)
        return chains

    def restore(
        self, programs: dict[str, Program], chains: list[dict[str, Any]], iteration: int
    ) -> None:
        """The inverse of `export`."""
        placement, width = self._placement, padded_width(self._n_topics)

        def by_document(table: np.ndarray) -> list[Any]:
            return placement.split_documents(table, width if table.shape[1] else 0)

        def by_word(table: np.ndarray) -> Any:
            return pad(table, (placement.shape[1], width), table.dtype)

        def parts(chain: dict[str, Any]) -> list[Any]:
            topics = placement.split_tokens(chain["topic"])
            lasts: list[Any] = [None] * len(topics)
            sums = lasts.copy()
            if "last_counts" in chain:
                documents, words = chain["last_counts"]
                lasts = [TopicCounts(part, by_word(words)) for part in by_document(documents)]
            if chain["n_samples"]:
                shared: dict[str, Any] = {"n_samples": np.int32(chain["n_samples"])}
                shared["word_topic"] = by_word(chain["word_topic"])
                tables = zip(*(by_document(chain[name]) for name in _DOCUMENT_SUMS), strict=True)
                sums = [Sums(**shared, **dict(zip(_DOCUMENT_SUMS, t, strict=True))) for t in tables]
            return [*zip(topics, lasts, sums, strict=True)]

        self._programs, self.iteration = programs, iteration
        self._set_priors([self.settings[0] | chain["learned"] for chain in chains])
        per_device = [*map(self._stack, zip(*map(parts, chains), strict=True))]
        self._topic, self._last_counts, self._sums = to_devices(placement.mesh, per_device)

    def _run(self, name: str, *arguments: Any) -> Any:
        return self._programs[name](*arguments, self._placement.corpus, self._priors)

    def _set_priors(self, settings: list[PriorSettings]) -> None:
        self.settings, priors = settings, [*map(build_priors, settings)]
        self._one_priors, placed = priors[0], self._place(priors)
        self._priors = jax.device_put(placed) if self._placement.mesh is None else placed

    def _start_arguments(self, topic_word: np.ndarray | None) -> list[Any]:
        return [self._seeds(_START), *([] if topic_word is None else [self._share(topic_word)])]

    def _no_samples(self, zeros: Any) -> Sums:
        return no_samples(self._placement.corpus, self._one_priors, zeros)

    def _no_factors(self) -> Any:
        shapes = {name: self.settings[0][name].shape for name in self._plan.learned}
        return self._share({name: np.zeros(shape, np.float32) for name, shape in shapes.items()})

    def _seeds(self, use: int) -> Any:
        """A function of the fit's seed, the chain and the sweep alone, so that a run can resume."""
        streams = (
            np.random.SeedSequence([self._seed, n, self.iteration, use]) for n in self._numbers
        )
        return self._place(
            [one.generate_state(4 * _N_SEEDS[use]).reshape(-1, 4) for one in streams]
        )

    def _share(self, tree: Any) -> Any:
        return self._place([tree] * len(self._numbers))

    def _place(self, per_chain: list[Any]) -> Any:
        """The same on every device."""
        mesh, stacked = self._placement.mesh, self._stack(per_chain)
        return stacked if mesh is None else to_devices(mesh, [stacked] * len(mesh.local_devices))

    def _stack(self, per_chain: Any) -> Any:
        if len(per_chain) == 1:
            return per_chain[0]
        return jax.tree.map(lambda *leaves: np.stack(leaves), *per_chain)

    def _fetch(self, tree: Any) -> list[Any]:
        """For each chain, host arrays with a leading axis of local devices."""
        tree, n_chains = to_host(self._placement.mesh, tree), len(self._numbers)
        if n_chains == 1:
            return [tree]
        return [jax.tree.map(lambda leaf, at=at: leaf[:, at], tree) for at in range(n_chains)]
