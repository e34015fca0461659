import itertools
from functools import cache

import jax
import numpy as np
import pytest
from scipy.special import gammaln, logsumexp

from dlda_jax.core._layout import backends
from dlda_jax.core.dlda import _lay_out
from dlda_jax.datasets import make_corpus

PRIORS = ("topic_word_prior", "doc_topic_prior")


class Exact:
    """The posterior of a tiny corpus by enumeration, written from each model's own definition."""

    def __init__(self, tokens, n_words, is_auxiliary_document, model):
        self.document, self.word = np.array(tokens).T
        self.n_words, self.corpus, self.model = n_words, np.int64(is_auxiliary_document), model
        self.n_topics = model["n_topics"]
        first_auxiliary = self.n_topics - model.get("n_auxiliary_topics", 0)
        self.block = np.int64(np.arange(self.n_topics) >= first_auxiliary)
        self.states = np.array(list(itertools.product(range(self.n_topics), repeat=len(tokens))))
        results = [self.given(state) for state in self.states]
        log_joint = np.array([result["log_joint"] for result in results])
        self.probability = np.exp(log_joint - logsumexp(log_joint))
        self.mean = {
            name: np.tensordot(self.probability, [result[name] for result in results], 1)
            for name in results[0]
            if name != "log_joint"
        }

    def given(self, state):
        by_document = np.zeros((len(self.corpus), self.n_topics))
        by_word = np.zeros((self.n_topics, self.n_words))
        np.add.at(by_document, (self.document, state), 1)
        np.add.at(by_word, (state, self.word), 1)
        beta, alpha = (np.array(self.model[name]) for name in PRIORS)
        beta = np.broadcast_to(
            beta[self.block, None] if beta.shape == (2,) else beta, by_word.shape
        )
        by_row = alpha.shape == by_document.shape
        alpha = alpha[..., self.block] if alpha.shape[-1:] == (2,) else alpha
        total = sum(map(evidence, by_word, beta))
        shares, within = np.zeros((2, *by_document.shape))
        blocks = [self.block == kind for kind in np.unique(self.block)]
        for row, (counts, corpus) in enumerate(zip(by_document, self.corpus, strict=True)):
            prior = alpha[row] if by_row else np.broadcast_to(alpha, (2, self.n_topics))[corpus]
            for topics in blocks:
                within[row, topics] = normalised(counts[topics] + prior[topics])
            if "switch_prior" not in self.model:
                total += evidence(counts, prior)
                shares[row] = normalised(counts + prior)
                continue
            is_open = [prior[topics].any() for topics in blocks]
            switch = np.roll(self.model["switch_prior"], corpus) * is_open
            in_block = np.array([counts[topics].sum() for topics in blocks])
            total += evidence(in_block, switch)
            total += sum(evidence(counts[topics], prior[topics]) for topics in blocks)
            shares[row] = within[row] * normalised(in_block + switch)[self.block]
        return {
            "log_joint": total,
            "topic_word": np.array([*map(normalised, by_word + beta)]),
            "doc_topic": shares,
            "doc_topic_within_block": within,
            "doc_topic_counts": by_document,
            "switch_share": shares @ self.block,
        }


def normalised(values):
    return values / values.sum() if values.any() else values


def evidence(counts, prior):
    if counts[prior == 0].any():
        return -np.inf
    if not prior.any():
        return 0
    counts, prior = counts[prior > 0], prior[prior > 0]
    cells = (gammaln(counts + prior) - gammaln(prior)).sum()
    return cells + gammaln(prior.sum()) - gammaln(prior.sum() + counts.sum())


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    """The CPU makes a GPU's choices. Traces do not record which, so none may be reused."""
    jax.clear_caches()
    monkeypatch.setattr(backends, "CPU", backends.ACCELERATOR)
    yield
    jax.clear_caches()


@pytest.fixture
def all_short_collapse(monkeypatch):
    """Even a tiny corpus takes the sweep of short documents."""
    monkeypatch.setattr(_lay_out, "FEWEST_CELLS", 1)
    monkeypatch.setattr(_lay_out, "TOPICS_PER_NEIGHBOUR", 0)


@pytest.fixture(scope="session")
def exact():
    return Exact


@pytest.fixture(scope="session")
def planted():
    """Small enough to share the one compilation that serves all tiny corpora."""

    @cache
    def make(seed=0):
        return make_corpus(
            60,
            n_auxiliary_documents=20,
            n_words=60,
            n_topics=4,
            n_auxiliary_topics=3,
            document_length=6,
            auxiliary_length=50,
            random_state=seed,
        )

    return make
