"""The topic model behind each of `TextClusterer`'s methods, and the rule for its settings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ..._fitting.topics.priors import TOPIC_WORD_PRIOR
from ..._storage.migrations.topics import earlier_sweeps
from ..._validation import check_integer
from ..methods import Method, Topics
from ..settings import TextSettings
from .sample import Sample

USUAL_TOPICS = 40
_MOST_TOPICS = 200
_TOKENS_PER_TOPIC = 50
_MOST_AUXILIARY_SHARE = 0.8
_SMALL_CORPUS_TOKENS, _LARGE_CORPUS_TOKENS = 50_000, 1_000_000
_CHAINS, _MANY_TEXTS = 4, 50_000
# Sweeps times texts, between the fewest and the most sweeps.
_VISITS = 1_000_000
_SEED_SHARE = 0.5


def fit_topic_model(
    short: sparse.csr_array,
    auxiliary: sparse.csr_array,
    settings: TextSettings,
    checkpoint: Any,
) -> Topics:
    """Fit the method's model, with every "auto" among its settings worked out from the data.

    Without auxiliary texts there is one block of topics, so DLDA is LDA.
    """
    method, given = settings.method, dict(settings.topics)
    assert method.topics is not None
    n_auxiliary_tokens = int(auxiliary.sum())
    n_tokens = int(short.sum()) + n_auxiliary_tokens
    n_topics = _n_topics(settings.n_clusters, n_tokens)
    n_auxiliary_topics = given.pop("n_auxiliary_topics", None)
    switch_prior = given.pop("switch_prior", "auto")
    if n_auxiliary_topics is not None:
        fewest = check_integer("n_auxiliary_topics", n_auxiliary_topics, minimum=0) + 1
        n_topics = max(n_topics, round(fewest / _MOST_AUXILIARY_SHARE))
    n_chains, n_iter = _chains_and_sweeps(short.shape[0], n_tokens, n_auxiliary_tokens, settings)
    options = {
        "n_topics": n_topics,
        "n_iter": n_iter,
        "n_chains": n_chains,
        # Without a seed of the user's, a checkpoint supplies its own.
        "random_state": settings.seed if settings.is_seeded else None,
        "devices": settings.devices,
        "verbose": settings.verbose,
        **given,
    }
    if settings.seed_words is not None and "topic_word_prior" not in given:
        n_topics = check_integer("n_topics", options["n_topics"])
        options["topic_word_prior"] = _seeded_prior(settings.seed_words, short, n_topics)
    if not method.uses_short:
        return settings.fit_topics("lda", options, auxiliary, None, checkpoint)
    if method.topics == "lda" or not auxiliary.shape[0]:
        if method.topics == "alpha" and np.shape(given.get("doc_topic_prior", 0)) == (2, 2):
            # Of the four priors, only the target texts' on target topics still applies.
            options["doc_topic_prior"] = given["doc_topic_prior"][0][0] or "auto"
        return settings.fit_topics("lda", options, short, auxiliary, checkpoint)
    if n_auxiliary_topics is None:
        n_topics = check_integer("n_topics", options["n_topics"], minimum=2)
        share = min(n_auxiliary_tokens / n_tokens, _MOST_AUXILIARY_SHARE)
        n_auxiliary_topics = min(max(round(share * n_topics), 1), n_topics - 1)
    if method.topics == "gamma":
        options["switch_prior"] = switch_prior
    options["n_auxiliary_topics"] = n_auxiliary_topics
    return settings.fit_topics(method.topics, options, short, auxiliary, checkpoint)


def topic_counts(topics: Topics, method: Method, short: sparse.csr_array) -> np.ndarray:
    """(chains, short then auxiliary texts, topics) token counts."""
    if method.uses_short:
        return topics.counts
    return np.concatenate([topics.infer(short), topics.counts], axis=1)


def extend_to_all_rows(
    topics: Topics, method: Method, corpora: Sequence[sparse.csr_array], samples: Sequence[Sample]
) -> None:
    """Give the model's `doc_topic_` a row for every text, repeats and unsampled ones included."""
    short, auxiliary = ((part, one.stand_ins) for part, one in zip(corpora, samples, strict=True))
    if not method.uses_short:
        topics.spread(*auxiliary, None, None)
    else:
        topics.spread(*short, *(auxiliary if corpora[1].shape[0] else (None, None)))


def _seeded_prior(seed_words: np.ndarray, short: sparse.csr_array, n_topics: int) -> np.ndarray:
    """Each seed has a topic, which starts out with a share of its words' tokens."""
    prior = np.full((n_topics, short.shape[1]), TOPIC_WORD_PRIOR)
    topics = np.arange(len(seed_words)) % n_topics
    np.add.at(prior, topics, _SEED_SHARE * seed_words * short.sum(axis=0))
    return prior


def _chains_and_sweeps(
    n_short: int, n_tokens: int, n_auxiliary_tokens: int, settings: TextSettings
) -> tuple[int, int]:
    """The more tokens, and the longer their texts, the sooner the word vectors stop improving."""
    # The paper clusters one chain's shares, and an older checkpoint must keep its numbers.
    if settings.is_paper or settings.learns_from_all:
        return 1 if settings.is_paper else _CHAINS, 200 if n_tokens < 200_000 else 100
    if settings.keeps_order:
        return _CHAINS, earlier_sweeps(n_tokens)
    if n_short >= _MANY_TEXTS:
        return _CHAINS // 2, 40
    if n_tokens < _SMALL_CORPUS_TOKENS:
        return _CHAINS, 200
    is_long = 2 * n_auxiliary_tokens > n_tokens or n_tokens >= _LARGE_CORPUS_TOKENS
    return _CHAINS, min(max(_VISITS // max(n_short, 1), 40), 50 if is_long else 100)


def _n_topics(n_clusters: int | None, n_tokens: int) -> int:
    usual = min(USUAL_TOPICS, n_tokens // _TOKENS_PER_TOPIC)
    return max(usual, min(n_clusters or 0, _MOST_TOPICS), 4)
