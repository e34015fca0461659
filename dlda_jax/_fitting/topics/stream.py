"""Batch after batch: the earlier counts are the next one's prior (Broderick et al. 2013)."""

from dataclasses import replace
from typing import Any

import numpy as np
from jax.sharding import Mesh
from scipy import sparse

from ..._validation import draw_seed, is_seed
from ...core.dlda._priors import LARGEST_PRIOR, SMALLEST_PRIOR
from .fit import TopicFit, fit_topics
from .priors import PriorSettings, word_prior
from .settings import SweepPlan


def word_topic_counts(
    topic_word: np.ndarray, topic_tokens: np.ndarray, prior: np.ndarray, word_counts: np.ndarray
) -> np.ndarray:
    """The (topics, words) counts behind posterior means. Each word's sum to its tokens."""
    prior = np.broadcast_to(prior, topic_word.shape)
    weights = topic_word * (topic_tokens + prior.sum(axis=1))[:, None]
    # Where rounding has taken all of a word's counts, its weights say where they go.
    counts = np.maximum(weights - prior, 1e-9 * weights)
    return counts * (word_counts / counts.sum(axis=0))


def fit_batch(
    counts: sparse.csr_array,
    n_targets: int,
    earlier: np.ndarray,
    settings: PriorSettings,
    plan: SweepPlan,
    *,
    number: int,
    random_state: Any,
    mesh: Mesh | None,
    verbose: bool,
) -> TopicFit:
    """Given the `earlier` (topics, words) counts. The topics and totals are of all batches."""
    beta = word_prior(settings)
    if beta.shape[1] not in (1, counts.shape[1]):
        raise ValueError(
            f"topic_word_prior is for {beta.shape[1]} words, but this batch has {counts.shape[1]}."
        )
    earlier = np.pad(earlier, ((0, 0), (0, counts.shape[1] - earlier.shape[1])))
    prior = earlier + beta
    # A topic with larger counts is as good as fixed for this batch. It keeps them all the same.
    prior *= np.minimum(LARGEST_PRIOR / prior.max(axis=1, keepdims=True), 1)
    prior = prior.clip(SMALLEST_PRIOR, LARGEST_PRIOR)
    if is_seed(random_state):
        random_state = np.random.default_rng([draw_seed(random_state), number])
    fit = fit_topics(
        counts,
        n_targets,
        settings | {"topic_word_prior": prior},
        plan,
        random_state=random_state,
        mesh=mesh,
        verbose=verbose,
    )
    added = word_topic_counts(fit.topic_word[fit.best], fit.topic_tokens, prior, fit.word_counts)
    # Early tokens were placed under poor topics, so later ones have more say in where a word goes.
    # Every word keeps its tokens, or the subjects of early batches would fade.
    total = earlier * (earlier.sum() / (earlier.sum() + added.sum())) ** 2 + added
    word_counts = earlier.sum(axis=0) + fit.word_counts
    total *= word_counts / np.maximum(total.sum(axis=0), 1e-30)
    fit.topic_word[fit.best] = (total + beta) / (total + beta).sum(axis=1, keepdims=True)
    return replace(
        fit,
        priors=[settings] * plan.n_chains,
        # All chains began with the same topics, so their agreement would show nothing.
        agreement=np.full(len(total), np.nan),
        word_counts=word_counts.round().astype(np.int64),
        topic_tokens=total.sum(axis=1),
    )
