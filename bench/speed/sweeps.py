"""Tokens per second of each kind of sweep, in turns with tomotopy."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from dlda_jax._fitting.topics.group import ChainGroup
from dlda_jax._fitting.topics.settings import SweepPlan
from dlda_jax.core.dlda._placement import Placement
from dlda_jax.core.dlda._turn import Schedule

from .corpora import DOC_TOPIC_PRIOR, TOPIC_WORD_PRIOR, load
from .peers import Tomotopy
from .titles import count_titles

_NEVER = 10**9
_SCHEDULES = {
    "exact": Schedule(0, _NEVER, 1),
    "warm_up": Schedule(_NEVER, _NEVER, 1),
    "sample": Schedule(0, 0, 1),
}


def sweeper(placement: Placement, variant: str, n_topics: int, kind: str) -> Callable[[int], float]:
    """Times sweeps of one kind, run by the same programs as `DLDA.fit` uses."""
    settings = {"variant": variant, "n_topics": n_topics}
    settings |= {"doc_topic_prior": DOC_TOPIC_PRIOR, "topic_word_prior": TOPIC_WORD_PRIOR}
    if variant == "gamma":
        settings["n_auxiliary_topics"] = n_topics * 3 // 4
    plan = SweepPlan(n_iter=_NEVER, n_chains=1, schedule=_SCHEDULES[kind], learned=())
    chain = ChainGroup(placement, plan, settings, range(1), 0)
    programs = chain.compile(None)
    chain.start(programs, None)
    for program in programs.values():
        program.compiled.result()

    def sweep(n_sweeps: int) -> float:
        began = perf_counter()
        chain.advance(n_sweeps)
        return perf_counter() - began

    return sweep


def measure_sweeps(name: str, n_topics: int) -> dict[str, Any]:
    pair = load(name)
    counts = pair.stacked()
    n_tokens = int(counts.sum())
    placement = Placement(counts, pair.short.shape[0], n_topics, None)
    # Short timings are noisy, so a small corpus gets more of them.
    n_rounds, fewest = (5, 5) if n_tokens < 10**6 else (3, 2)
    n_ours = max(fewest, min(20, 600_000_000 // (n_tokens * n_topics)))
    # Each of tomotopy's calls has a cost of its own, so it gets no fewer than five sweeps.
    timers: dict[str, tuple[Callable[[int], float], int]] = {
        "tomotopy": (Tomotopy(counts, n_topics).sweep, max(5, n_ours)),
        "lda": (sweeper(placement, "lda", n_topics, "exact"), n_ours),
        "gamma": (sweeper(placement, "gamma", n_topics, "exact"), n_ours),
        "lda_warm_up": (sweeper(placement, "lda", n_topics, "warm_up"), n_ours),
        "lda_sample": (sweeper(placement, "lda", n_topics, "sample"), n_ours),
    }
    rounds = [{kind: run(n) / n for kind, (run, n) in timers.items()} for _ in range(n_rounds)]
    seconds = {kind: np.median([one[kind] for one in rounds]) for kind in timers}
    return {
        "corpus": name,
        "topics": n_topics,
        "tokens": n_tokens,
        "documents": counts.shape[0],
        "words": counts.shape[1],
        "million_tokens_per_second": {kind: n_tokens / 1e6 / s for kind, s in seconds.items()},
        "lda_speed_over_tomotopy": np.median([one["tomotopy"] / one["lda"] for one in rounds]),
        "gamma_cost_over_lda": np.median([one["gamma"] / one["lda"] for one in rounds]),
    }


def measure_topics() -> dict[str, Any]:
    """Seconds for an exact sweep of the titles with 100 and 1,000 topics, taken in turns."""
    counts = count_titles()
    chains = {
        n: sweeper(Placement(counts, counts.shape[0], n, None), "lda", n, "exact")
        for n in (100, 1000)
    }
    rounds = [{n: run(4) / 4 for n, run in chains.items()} for _ in range(5)]
    return {
        "tokens": int(counts.sum()),
        "words": counts.shape[1],
        "seconds": {n: np.median([one[n] for one in rounds]) for n in chains},
        "ratio": np.median([one[1000] / one[100] for one in rounds]),
    }
