"""Tokens per second of each kind of sweep, in turns with tomotopy and with a bare product."""

from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from dlda_jax.core import dlda
from dlda_jax.core._kernels.tables import apart, lanes_and_groups, take_columns
from dlda_jax.core.dlda._chain import Schedule
from dlda_jax.core.dlda._placement import Placement

from .corpora import DOC_TOPIC_PRIOR, TOPIC_WORD_PRIOR, load
from .peers import Tomotopy

_NEVER = 10**9
EXACT, _WARM_UP, _SAMPLE = Schedule(0, _NEVER, 1), Schedule(_NEVER, _NEVER, 1), Schedule(0, 0, 1)
_PRIORS: dict[str, Any] = {"doc_topic_prior": DOC_TOPIC_PRIOR, "topic_word_prior": TOPIC_WORD_PRIOR}


def gamma_priors(n_topics: int) -> dlda.Priors:
    return dlda.gamma_priors(n_topics, n_auxiliary_topics=n_topics * 3 // 4, **_PRIORS)


class Sweeper:
    """One chain, run by the same compiled program as `DLDA.fit` uses."""

    def __init__(self, placement: Placement, priors: dlda.Priors) -> None:
        self._placement, self._priors, self._key = placement, priors, np.zeros(2, np.uint32)
        self._state = placement.init(self._key, priors)
        self.compile_seconds = self.sweep(EXACT, 0)

    def sweep(self, schedule: Schedule, n_sweeps: int) -> float:
        """The seconds that the sweeps took."""
        began = perf_counter()
        state = self._placement.advance(self._state, self._key, self._priors, schedule, n_sweeps)
        self._state = jax.block_until_ready(state)
        return perf_counter() - began


def measure_sweeps(name: str, n_topics: int) -> dict[str, Any]:
    pair = load(name)
    counts = pair.stacked()
    n_tokens = int(counts.sum())
    placement = Placement(counts, pair.short.shape[0], None)
    lda = Sweeper(placement, dlda.lda_priors(n_topics, **_PRIORS))
    gamma = Sweeper(placement, gamma_priors(n_topics))
    # Short timings are noisy, so a small corpus gets more of them.
    n_rounds, fewest = (9, 5) if n_tokens < 10**6 else (3, 2)
    n_ours = max(fewest, min(20, 600_000_000 // (n_tokens * n_topics)))
    # Each of tomotopy's calls has a cost of its own, so it gets no fewer than five sweeps.
    timers: dict[str, tuple[Callable[[int], float], int]] = {
        "tomotopy": (Tomotopy(counts, n_topics).sweep, max(5, n_ours)),
        "lda": (partial(lda.sweep, EXACT), n_ours),
        "gamma": (partial(gamma.sweep, EXACT), n_ours),
        "lda_warm_up": (partial(lda.sweep, _WARM_UP), n_ours),
        "product_only": (_bare_product(placement.corpus, n_topics), n_ours),
    }
    rounds = [{kind: run(n) / n for kind, (run, n) in timers.items()} for _ in range(n_rounds)]
    seconds = {kind: np.median([one[kind] for one in rounds]) for kind in timers}
    # Last, since a chain that holds samples no longer warms up.
    seconds["lda_sample"] = lda.sweep(_SAMPLE, n_ours) / n_ours
    return {
        "corpus": name,
        "topics": n_topics,
        "tokens": n_tokens,
        "documents": counts.shape[0],
        "words": counts.shape[1],
        "million_tokens_per_second": {kind: n_tokens / 1e6 / s for kind, s in seconds.items()},
        "lda_speed_over_tomotopy": np.median([one["tomotopy"] / one["lda"] for one in rounds]),
        "gamma_cost_over_lda": np.median([one["gamma"] / one["lda"] for one in rounds]),
        "compile_seconds": {"lda": lda.compile_seconds, "gamma": gamma.compile_seconds},
    }


def _bare_product(corpus: dlda.Corpus, n_topics: int) -> Callable[[int], float]:
    """The floor of any dense sampler: multiply each token's two rows of weights, and add."""
    lanes, groups = lanes_and_groups(n_topics)
    tables = [jnp.ones((rows, lanes * groups)) for rows in (corpus.n_documents, corpus.n_words)]

    @jax.jit
    def product(by_document: jax.Array, by_word: jax.Array, *tokens: jax.Array) -> jax.Array:
        def block(total: jax.Array, rows: tuple[jax.Array, ...]) -> tuple[jax.Array, None]:
            def term(group: int) -> jax.Array:
                topics = slice(group * lanes, (group + 1) * lanes)
                document = take_columns(by_document, rows[0], topics)
                return document * take_columns(by_word, rows[1], topics)

            sums = apart(rows[1][0] >= 0, lambda: sum(map(term, range(groups))))
            return total + sums[0, 0], None

        return jax.lax.scan(block, jnp.zeros(()), tokens)[0]

    def run(n_sweeps: int) -> float:
        began = perf_counter()
        for _ in range(n_sweeps):
            product(*tables, corpus._document, corpus._word).block_until_ready()
        return perf_counter() - began

    run(1)
    return run
