"""Corpora with a known answer."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from dlda_jax import LDA, select_n_topics
from dlda_jax.datasets import make_corpus

_TOPICS, _WORDS = 5, 400
# Documents and their tokens.
_SIZES = ((500, 60), (2000, 10))


def coverage(n_corpora: int) -> list[dict[str, Any]]:
    """Of 95% intervals: for a number and a group that move the priors, and for noise."""
    records = []
    for n_documents, length in _SIZES:
        runs = [_errors(n_documents, length, seed) for seed in range(n_corpora)]
        covered, error = np.mean(runs, axis=(0, 2))
        records.append(
            {"documents": n_documents, "tokens": length, "corpora": n_corpora}
            | dict(zip(("number", "group", "noise"), covered, strict=True))
            | {"mean_absolute_error": error.mean()}
        )
    return records


def _errors(n_documents: int, length: int, seed: int) -> np.ndarray:
    """Whether each interval covers, and each error: (2, topics, covariates)."""
    rng = np.random.default_rng(seed)
    number, noise = rng.normal(size=(2, n_documents))
    covariates = np.column_stack([number, rng.random(n_documents) < 0.3, noise])
    effects = rng.normal(0, 0.5, (_TOPICS, 3)) * [1, 1, 0]
    shares = [rng.dirichlet(0.3 * np.exp(effects @ row)) for row in covariates]
    topics = rng.dirichlet(np.full(_WORDS, 0.05), _TOPICS)
    X = rng.multinomial(length, shares @ topics)
    model = LDA(_TOPICS, random_state=seed).fit(X, covariates=covariates)
    order = linear_sum_assignment(-topics @ model.topic_word_.T)[1]
    table = model.coefficients()
    low, found, high = (
        table[name].reshape(-1, 3)[order] for name in ("low", "coefficient", "high")
    )
    return np.array([(low < effects) & (effects < high), abs(found - effects)])


def planted_number(n_corpora: int) -> list[dict[str, Any]]:
    """The number that each criterion picks among 2, 4, 8, 16 and 32, where 8 are planted."""
    records = []
    for n_documents, length, prior in ((600, 50, 0.1), (600, 80, 0.5), (3000, 8, 0.1)):
        shape = {"n_words": 500, "n_topics": 8, "document_length": length, "doc_topic_prior": prior}
        tables = [
            select_n_topics(
                LDA(2, random_state=seed),
                make_corpus(n_documents, random_state=seed, **shape).X,
                (2, 4, 8, 16, 32),
            ).table
            for seed in range(n_corpora)
        ]
        picks = {
            name: [table["n_topics"][table[name].argmax()] for table in tables]
            for name in ("score", "heldout", "coherence", "stability")
        }
        records.append({"documents": n_documents, "tokens": length, "prior": prior} | picks)
    return records
