"""Chains that share their programs: one chain on a CPU, and as many as fill a GPU.

The host knows the schedule, so it queues each step without waiting for the last. No program holds
a choice between steps, and each is small enough to compile quickly beside the others.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from ...core._kernels.programs import Program, overwriting, result_of, to_devices, to_host
from ...core._kernels.tables import padded_width
from ...core._layout.padding import pad
from ...core.dlda._averages import Sums, add_sample, no_samples
from ...core.dlda._conditional import count_weights
from ...core.dlda._dirichlet import draw_weights
from ...core.dlda._driver import Chain, exact_sweep, iterate
from ...core.dlda._learning import Regression, learn_priors, prior_scores
from ...core.dlda._log_joint import log_joint_of
from ...core.dlda._placement import Placement
from ...core.dlda._start import random_topics, topics_given
from ...core.dlda._tokens import part_drawer
from ...core.dlda._turn import START, make_turn
from .document_priors import DocumentPriors
from .priors import PriorSettings, build_priors, rescaled
from .settings import SweepPlan, n_threads

Programs = dict[Any, Program]
_DOCUMENT_SUMS = ("doc_counts", "doc_topic", "within_block")
# Enough for two runs in a row to be nearly independent.
_SCORE_SWEEPS = 50


class ChainGroup:
    """The chains with the given `numbers`, each under its own copy of `settings`."""

    def __init__(
        self,
        placement: Placement,
        plan: SweepPlan,
        settings: PriorSettings,
        numbers: range,
        seed: int,
        document_priors: DocumentPriors | None = None,
    ) -> None:
        self._has_covariates = "effects" in settings
        # Each device's own.
        self._document_priors: list[Any] = []
        if document_priors is not None:
            split = placement.split_documents
            self._document_priors = document_priors.split(lambda part: split(part, part.shape[1]))
        self._placement, self._plan, self._numbers = placement, plan, numbers
        self._seeds = [np.random.SeedSequence([seed, n]).generate_state(4) for n in numbers]
        self._n_topics, self.iteration = settings["n_topics"], 0
        self._set_priors([settings] * len(numbers))
        # Its sums are None until the first sample.
        self._chain: Any = None
        self._weights: Any = None

    def compile(self, topic_word: np.ndarray | None) -> Programs:
        """Starts to compile all that the plan needs, in the order in which it is needed."""
        pool, placement = ThreadPoolExecutor(os.cpu_count()), self._placement
        programs: Programs = {}
        how: dict[str, Any] = {"mesh": placement.mesh, "batched": len(self._numbers) > 1}
        model = placement.corpus, self._priors
        are_cores_busy = n_threads(placement, self._plan.n_chains) == os.cpu_count()

        def add(function: Any, *examples: Any, updated: Any = (), one_core: bool = False) -> Any:
            options: dict[str, Any] = how | {
                "updated": updated,
                "one_core": one_core or are_cores_busy,
            }
            programs[function] = Program(function, (*examples, *model), pool, **options)
            return programs[function].result

        turn = self._turn(START)
        topic = add(*self._start_call(topic_word))
        weights = result_of(count_weights, (turn, topic, topic, *model), **how)
        add(overwriting(count_weights), weights, turn, topic, topic, updated=(0,))
        for at, rows in enumerate(weights.rows):
            add(part_drawer(at), turn, topic, topic, weights, one_core=rows is None)
        add(log_joint_of, topic)
        if self._plan.learned:
            add(learn_priors, self._no_factors(), self._regression(), topic)
        if self._has_covariates:
            add(prior_scores, topic)
        add(overwriting(draw_weights), weights, turn, topic, updated=(0,))
        leading = weights.word.shape[:-2]
        sums = self._no_samples(lambda shape, dtype: jax.ShapeDtypeStruct(leading + shape, dtype))
        add(add_sample, turn, sums, topic, topic, weights.scale, updated=(1,))
        pool.shutdown(wait=False)
        return programs

    def start(self, programs: Programs, topic_word: np.ndarray | None) -> None:
        self._programs = programs
        topic = self._run(*self._start_call(topic_word))
        self._chain = Chain(topic, topic, None)  # type: ignore[arg-type]

    def advance(self, n_sweeps: int) -> None:
        schedule = self._plan.schedule
        for _ in range(n_sweeps):
            if self._plan.learns_before(self.iteration):
                self._learn()
            if self._chain.sums is None and schedule.is_sample(self.iteration):
                self._chain = self._chain._replace(sums=self._share(self._no_samples(np.zeros)))
            self._chain = iterate(self._call, self._chain, self.iteration, schedule)
            self.iteration += 1
            if self._placement.backend.uses_threads:
                # A CPU would allocate the tables of every step in its queue at once.
                jax.block_until_ready(self._chain)
        jax.block_until_ready(self._chain)

    def _learn(self) -> None:
        given = self._no_factors(), self._regression(), self._chain.topic
        found = self._fetch(self._run(learn_priors, *given))
        factors = jax.tree.map(lambda per_device: per_device[0], found)
        self._set_priors([*map(rescaled, self.settings, factors)])

    def log_joints(self) -> list[float]:
        found = self._fetch(self._run(log_joint_of, self._chain.topic))
        return [float(per_device[0]) for per_device in found]

    def mean_scores(self) -> np.ndarray:
        """(chains, 2 runs, documents, topics) `prior_scores`, from further exact sweeps.

        The chains stay where they were, so a finished checkpoint gives the same scores.
        """
        topic, first, runs = self._chain.topic, self.iteration, []
        for _ in range(2):
            total = 0
            for _ in range(_SCORE_SWEEPS):
                topic = exact_sweep(self._call, topic)
                total = jax.block_until_ready(total + self._run(prior_scores, topic))
                self.iteration += 1
            runs.append([*map(self._placement.join_documents, self._fetch(total))])
        self.iteration = first
        return np.stack(runs, axis=1) / _SCORE_SWEEPS

    def finish(self) -> list[Sums]:
        """Each chain's sums over this process's documents. The chains cannot go on afterwards."""
        found, self._chain, self._weights = self._fetch(self._chain.sums), None, None
        return [*map(self._joined, found)]

    def export(self) -> list[dict[str, Any]]:
        """Each chain as plain arrays, which no layout or number of devices changes."""
        chains = []
        for found, settings in zip(self._fetch(self._chain), self.settings, strict=True):
            chain = {
                "topic": self._placement.join_tokens(found.topic),
                "learned": {name: settings[name] for name in self._plan.learned},
            }
            if self.iteration < self._plan.schedule.warm_up:
                chain["last_topic"] = self._placement.join_tokens(found.last_topic)
            chains.append(
                chain | (vars(self._joined(found.sums)) if found.sums else {"n_samples": 0})
            )
        return chains

    def restore(self, programs: Programs, chains: list[dict[str, Any]], iteration: int) -> None:
        """The inverse of `export`."""
        placement, width = self._placement, padded_width(self._n_topics)

        def parts(chain: dict[str, Any]) -> list[Chain]:
            topics = placement.split_tokens(chain["topic"])
            lasts = placement.split_tokens(chain["last_topic"]) if "last_topic" in chain else topics
            sums: list[Any] = [None] * len(topics)
            if chain["n_samples"]:
                shared: dict[str, Any] = {
                    "n_samples": np.int32(chain["n_samples"]),
                    "word_topic": pad(chain["word_topic"], (placement.shape[1], width), np.float32),
                }
                tables = [
                    placement.split_documents(chain[name], width if chain[name].shape[1] else 0)
                    for name in _DOCUMENT_SUMS
                ]
                sums = [
                    Sums(**shared, **dict(zip(_DOCUMENT_SUMS, own, strict=True)))
                    for own in zip(*tables, strict=True)
                ]
            return [*map(Chain, topics, lasts, sums)]  # type: ignore[arg-type]

        self._programs, self.iteration = programs, iteration
        self._set_priors([self.settings[0] | chain["learned"] for chain in chains])
        per_device = [*map(self._stack, zip(*map(parts, chains), strict=True))]
        self._chain = to_devices(placement.mesh, per_device)

    def _joined(self, sums: Any) -> Sums:
        """Without padding, from the host's copy of each device's sums."""
        topics = slice(self._n_topics)
        tables: dict[str, Any] = {
            name: self._placement.join_documents(getattr(sums, name))[:, topics]
            for name in _DOCUMENT_SUMS
        }
        word_topic = sums.word_topic[0, : self._placement.n_words, topics]
        return replace(sums, n_samples=sums.n_samples[0], word_topic=word_topic, **tables)

    def _run(self, function: Any, *arguments: Any) -> Any:
        return self._programs[function](*arguments, self._placement.corpus, self._priors)

    def _call(self, function: Any, kind: int, *arrays: Any) -> Any:
        if function not in (count_weights, draw_weights):
            return self._run(function, self._turn(kind), *arrays)
        function = overwriting(function)
        spent = self._weights or self._programs[function].blank_result()
        self._weights = self._run(function, spent, self._turn(kind), *arrays)
        return self._weights

    def _turn(self, kind: int) -> Any:
        warm_up = self._plan.schedule.warm_up
        return self._place([make_turn(one, self.iteration, kind, warm_up) for one in self._seeds])

    def _set_priors(self, settings: list[PriorSettings]) -> None:
        self.settings, mesh = settings, self._placement.mesh
        n_devices = 1 if mesh is None else len(mesh.local_devices)
        builders = [own.priors for own in self._document_priors] or [build_priors] * n_devices
        priors = [[*map(build, settings)] for build in builders]
        self._one_priors, self._priors = priors[0][0], to_devices(mesh, [*map(self._stack, priors)])

    def _regression(self) -> Any:
        if not self._has_covariates:
            return None
        effects: list[Any] = [np.log(one["effects"], dtype=np.float32) for one in self.settings]
        by_device = [
            self._stack([Regression(own.design.matrix, one) for one in effects])
            for own in self._document_priors
        ]
        return to_devices(self._placement.mesh, by_device)

    def _start_call(self, topic_word: np.ndarray | None) -> tuple[Any, ...]:
        if topic_word is None:
            return random_topics, self._turn(START)
        return topics_given, self._turn(START), self._share(topic_word)

    def _no_samples(self, zeros: Any) -> Sums:
        return no_samples(self._placement.corpus, self._one_priors, zeros)

    def _no_factors(self) -> Any:
        shapes = {name: self.settings[0][name].shape for name in self._plan.learned}
        return self._share({name: np.zeros(shape, np.float32) for name, shape in shapes.items()})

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
