"""Held-out perplexity and log joint against wall time, for us and the peers."""

from collections.abc import Callable, Iterator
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

_OUR_SWEEPS = (25, 50, 75, 100, 125, 150, 200, 300, 400)
_TOMOTOPY_SWEEPS, _TOMOTOPY_THIN = (50, 100, 150, 200), 5

Curve = list[dict[str, float]]
Scorer = Callable[[np.ndarray], float]


def measure_convergence(name: str, n_topics: int) -> dict[str, Any]:
    train, test = hold_out(load(name).stacked())
    priors = dlda.lda_priors(n_topics, doc_topic_prior=DOC_TOPIC_PRIOR)

    def perplexity(topic_word: np.ndarray) -> float:
        """One scorer for every model's topics."""
        return float(np.exp(-completion_log_likelihood(np.float32(topic_word), priors, test)))

    curves = {"tomotopy": _tomotopy(train, n_topics, perplexity)}
    goal, budget = 1.01 * curves["tomotopy"][-1]["perplexity"], curves["tomotopy"][-1]["seconds"]
    curves["dlda_jax"], compile_seconds = _ours(train, n_topics, perplexity, goal)
    for peer, passes in (("gensim", gensim_passes), ("scikit-learn", scikit_learn_passes)):
        curves[peer] = _until(passes(train, n_topics), perplexity, budget)
    last = curves["dlda_jax"][-1]
    return {
        "corpus": name,
        "topics": n_topics,
        "time_over_tomotopy": last["seconds"] / budget if last["perplexity"] <= goal else None,
        "compile_seconds": compile_seconds,
        "curves": curves,
    }


def _tomotopy(train: sparse.csr_array, n_topics: int, perplexity: Scorer) -> Curve:
    """At each length, the topics are averaged over the second half of the sweeps so far."""
    peer, seconds, curve = Tomotopy(train, n_topics), 0.0, []
    sums = dict.fromkeys(_TOMOTOPY_SWEEPS, np.zeros(()))
    for done in range(_TOMOTOPY_THIN, _TOMOTOPY_SWEEPS[-1] + 1, _TOMOTOPY_THIN):
        seconds += peer.sweep(_TOMOTOPY_THIN)
        topics = peer.topic_word()
        sums |= {n: total + topics for n, total in sums.items() if n / 2 < done <= n}
        if done in sums:
            mean = sums[done] / sums[done].sum(axis=1, keepdims=True)
            point = {"perplexity": perplexity(mean), "log_joint": peer.model.ll_per_word}
            curve.append({"sweeps": done, **point})
    # Stopping to read the topics must not count against it.
    per_sweep = min(seconds / _TOMOTOPY_SWEEPS[-1], peer.sweep(20) / 20)
    return [{**point, "seconds": point["sweeps"] * per_sweep} for point in curve]


def _ours(
    train: sparse.csr_array, n_topics: int, perplexity: Scorer, goal: float
) -> tuple[Curve, float]:
    """Whole fits from scratch, ever longer, with the default schedule, until one is good enough."""

    def fit(n_iter: int) -> tuple[LDA, float]:
        priors = {"doc_topic_prior": DOC_TOPIC_PRIOR, "topic_word_prior": TOPIC_WORD_PRIOR}
        began = perf_counter()
        model = LDA(n_topics, n_iter=n_iter, random_state=0, **priors).fit(train)
        return model, perf_counter() - began

    compile_seconds, curve = fit(1)[1] - fit(1)[1], []
    for n_iter in _OUR_SWEEPS:
        model, seconds = fit(n_iter)
        log_joint = model.history_["log_joint"][-1] / train.sum()
        point = {"perplexity": perplexity(model.topic_word_), "log_joint": log_joint}
        curve.append({"sweeps": n_iter, **point, "seconds": seconds})
        if point["perplexity"] <= goal:
            break
    return curve, compile_seconds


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
        goal = 1.01 * result["curves"]["tomotopy"][-1]["perplexity"]
        upper.axhline(goal, color="grey", linestyle=":", label="goal")
        upper.set(title=f"{result['corpus']}, {result['topics']} topics", xlim=(0, None))
        lower.set(xlabel="seconds", xlim=(0, None))
    columns[0][0].set_ylabel("held-out perplexity")
    columns[0][1].set_ylabel("log joint per token")
    figure.legend(*columns[0][0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    figure.savefig(path, dpi=80)
