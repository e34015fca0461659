"""Held-out perplexity and log joint against wall time, for us and the peers."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import sparse

from dlda_jax import LDA
from dlda_jax.core import dlda
from dlda_jax.core.dlda._fold_in import completion_log_likelihood

from .corpora import DOC_TOPIC_PRIOR, TOPIC_WORD_PRIOR, hold_out, load
from .peers import Tomotopy, gensim_passes, scikit_learn_passes

# tomotopy is scored at these lengths, and the goal is 1% above its result at the last.
_SWEEPS, _MARGIN = (100, 150, 175, 200), 1.01
# We are, until we get there.
_OUR_SWEEPS = (50, 75, 100, 125, 150, 200, 300, 400, 600)
_TOMOTOPY_THIN = 5
_FIXED = {"doc_topic_prior": DOC_TOPIC_PRIOR, "topic_word_prior": TOPIC_WORD_PRIOR}

Curve = list[dict[str, float]]
Scorer = Callable[[np.ndarray], float]


def measure_convergence(name: str, n_topics: int, n_seeds: int = 3) -> dict[str, Any]:
    train, test = hold_out(load(name).stacked())
    seeds, perplexity = range(n_seeds), _scorer(test, n_topics)
    runs = [_tomotopy(train, n_topics, perplexity, seed) for seed in seeds]
    curves = {"tomotopy": [*map(_mean, zip(*runs, strict=True))], "dlda_jax": []}
    goal = _MARGIN * curves["tomotopy"][-1]["perplexity"]
    LDA(n_topics, n_iter=2).fit(train)  # compiles
    for n_iter in _OUR_SWEEPS:
        point = _mean([_ours(train, n_topics, perplexity, seed, n_iter) for seed in seeds])
        curves["dlda_jax"].append(point)
        if point["perplexity"] <= goal:
            break
    theirs, ours = (_seconds_to_reach(goal, curves[one]) for one in ("tomotopy", "dlda_jax"))
    return {
        "corpus": name,
        "topics": n_topics,
        "seeds": len(seeds),
        "goal": goal,
        "seconds": {"tomotopy": theirs, "dlda_jax": ours},
        "time_over_tomotopy": ours / theirs,
        "curves": curves,
    }


def measure_variational(name: str, n_topics: int) -> dict[str, Any]:
    """The perplexity of online variational Bayes, given the time of tomotopy's 200 sweeps."""
    train, test = hold_out(load(name).stacked())
    budget = Tomotopy(train, n_topics).sweep(20) * _SWEEPS[-1] / 20
    peers = {"gensim": gensim_passes, "scikit-learn": scikit_learn_passes}
    return {
        peer: _until(passes(train, n_topics), _scorer(test, n_topics), budget)[-1]
        for peer, passes in peers.items()
    }


def _scorer(test: sparse.csr_array, n_topics: int) -> Scorer:
    """One scorer for every model's topics."""
    priors = dlda.lda_priors(n_topics, doc_topic_prior=DOC_TOPIC_PRIOR)
    return lambda topics: float(
        np.exp(-completion_log_likelihood(np.float32(topics), priors, test))
    )


def measure_learning(name: str, n_topics: int) -> dict[str, Any]:
    """Held-out perplexity under the default priors and under learned ones."""
    train, test = hold_out(load(name).stacked())
    fixed = LDA(n_topics, random_state=0).fit(train)
    learned = LDA(n_topics, random_state=0, **dict.fromkeys(_FIXED, "learn")).fit(train)
    return {
        "perplexity": {"default": fixed.perplexity(test), "learned": learned.perplexity(test)},
        "alpha_quartiles": np.quantile(learned.doc_topic_prior_, [0.25, 0.5, 0.75]).tolist(),
        "beta": learned.topic_word_prior_,
    }


def _seconds_to_reach(goal: float, curve: Curve) -> float:
    """Where the curve first crosses the goal, so that neither side loses by the lengths tried."""
    for before, point in pairwise([curve[0], *curve]):
        if point["perplexity"] <= goal:
            ends = [[one[key] for one in (point, before)] for key in ("perplexity", "seconds")]
            return float(np.interp(goal, *ends))
    return np.inf


def _mean(points: Sequence[dict[str, float]]) -> dict[str, float]:
    return {key: float(np.mean([point[key] for point in points])) for key in points[0]}


def _tomotopy(train: sparse.csr_array, n_topics: int, perplexity: Scorer, seed: int) -> Curve:
    """At each length, the topics are averaged over the second half of the sweeps so far."""
    peer, seconds, curve = Tomotopy(train, n_topics, seed), 0.0, []
    sums = dict.fromkeys(_SWEEPS, np.zeros(()))
    for done in range(_TOMOTOPY_THIN, _SWEEPS[-1] + 1, _TOMOTOPY_THIN):
        seconds += peer.sweep(_TOMOTOPY_THIN)
        topics = peer.topic_word()
        sums |= {n: total + topics for n, total in sums.items() if n / 2 < done <= n}
        if done in sums:
            mean = sums[done] / sums[done].sum(axis=1, keepdims=True)
            point = {"perplexity": perplexity(mean), "log_joint": peer.model.ll_per_word}
            curve.append({"sweeps": done, **point})
    # Stopping to read the topics must not count against it.
    per_sweep = min(seconds / _SWEEPS[-1], peer.sweep(20) / 20)
    return [{**point, "seconds": point["sweeps"] * per_sweep} for point in curve]


def _ours(
    train: sparse.csr_array, n_topics: int, perplexity: Scorer, seed: int, n_iter: int
) -> dict[str, float]:
    """A whole fit from scratch, with the default schedule."""
    began = perf_counter()
    model = LDA(n_topics, n_iter=n_iter, random_state=seed, **_FIXED).fit(train)
    seconds, log_joint = perf_counter() - began, model.history_["log_joint"][-1] / train.sum()
    point = {"perplexity": perplexity(model.topic_word_), "log_joint": log_joint}
    return {"sweeps": n_iter, **point, "seconds": seconds}


def _until(passes: Iterator[tuple[float, Any]], perplexity: Scorer, budget: float) -> Curve:
    """Passes until they have taken as long as tomotopy."""
    curve, seconds = [], 0.0
    while seconds < budget:
        took, topic_word = next(passes)
        seconds += took
        curve.append({"perplexity": perplexity(topic_word), "seconds": seconds})
    return curve


def plot_convergence(results: list[dict[str, Any]], path: Path) -> None:
    figure = Figure(figsize=(3.1 * len(results), 5.4), layout="constrained")
    columns = figure.subplots(2, len(results), squeeze=False).T
    for result, (upper, lower) in zip(results, columns, strict=True):
        for color, (name, curve) in enumerate(sorted(result["curves"].items())):
            seconds = [point["seconds"] for point in curve]
            for axes, measure in ((upper, "perplexity"), (lower, "log_joint")):
                if measure in curve[0]:
                    values = [point[measure] for point in curve]
                    axes.plot(seconds, values, "o-", color=f"C{color}", markersize=3, label=name)
        upper.axhline(result["goal"], color="grey", linestyle=":", label="goal")
        upper.set(title=f"{result['corpus']}, {result['topics']} topics", xlim=(0, None))
        lower.set(xlabel="seconds", xlim=(0, None))
    columns[0][0].set_ylabel("held-out perplexity")
    columns[0][1].set_ylabel("log joint per token")
    figure.legend(*columns[0][0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    figure.savefig(path, dpi=80)
