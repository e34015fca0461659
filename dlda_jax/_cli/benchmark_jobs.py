"""The synthetic data of `dlda benchmark`, and the jobs that it times."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from time import perf_counter

import jax
import numpy as np
from scipy import sparse
from sklearn.metrics import normalized_mutual_info_score as nmi

from .. import HBBMM, TextClusterer, datasets
from ..core import dlda

Speed = tuple[str, str, str]
"""The job, what was measured, and the goal."""

_N_TOPICS, _N_SWEEPS = 100, 20


def make_texts(n_texts: int, n_subjects: int, n_words: int) -> datasets.TextData:
    """Titles, nearly all distinct, and a fiftieth as many posts."""
    corpus = datasets.make_corpus(
        n_texts,
        n_auxiliary_documents=n_texts // 50 + 1,
        n_words=n_words,
        n_topics=n_subjects,
        doc_topic_prior=0.1 / n_subjects,
        topic_word_prior=0.02,
        random_state=0,
    )
    words = np.array([f"word{column}" for column in range(n_words)], object)

    def spelled(counts: sparse.csr_array) -> list[str]:
        tokens = words[np.repeat(counts.indices, counts.data)].tolist()
        bounds = np.concatenate([[0], np.cumsum(counts.sum(axis=1))]).tolist()
        return [" ".join(tokens[start:end]) for start, end in pairwise(bounds)]

    return datasets.TextData(
        texts=spelled(corpus.X), labels=corpus.labels, auxiliary=spelled(corpus.auxiliary)
    )


def time_sampler(scale: float, *, n_documents: int, length: int) -> Speed:
    X = datasets.make_corpus(
        _scaled(n_documents, scale),
        n_words=20_000,
        n_topics=_N_TOPICS,
        document_length=length,
        random_state=0,
    ).X
    corpus, priors, key = dlda.make_corpus(X), dlda.lda_priors(_N_TOPICS), jax.random.key(0)
    state = dlda.init(key, corpus, priors)
    # No sweep is a warm-up or a sample.
    sweeps = jax.jit(partial(dlda.run, n_iter=_N_SWEEPS, burn_in=2**30, trace_every=_N_SWEEPS))
    for _ in ("compiling", "compiled"):
        began = perf_counter()
        state = jax.block_until_ready(sweeps(key, state, corpus, priors))[0]
        seconds = perf_counter() - began
    return (
        f"Exact sweeps, {_N_TOPICS} topics, {X.sum():,} tokens in texts of {length}, once compiled",
        f"{_N_SWEEPS * int(X.sum()) / seconds / 1e6:,.1f} million tokens a second",
        "3,000 million",
    )


def time_texts(scale: float) -> Speed:
    data = make_texts(_scaled(1_000_000, scale), 50, 20_000)
    began = perf_counter()
    model = TextClusterer(50, random_state=0).fit(data.texts, auxiliary=data.auxiliary)
    return (
        f"TextClusterer(50), {len(data.texts):,} titles and {len(data.auxiliary):,} posts",
        _fit_summary(perf_counter() - began, data.labels, model.labels_),
        "20 s",
    )


def time_table(scale: float) -> Speed:
    ads = datasets.make_advertiser_keywords(_scaled(200_000, scale), random_state=0)
    began = perf_counter()
    model = HBBMM(20, random_state=0).fit(ads.X)
    return (
        "HBBMM(20), {:,} x {:,}, 10 ones a row".format(*ads.X.shape),
        _fit_summary(perf_counter() - began, ads.labels, model.labels_),
        "none set",
    )


TIMED_JOBS: dict[str, Callable[[float], Speed]] = {
    "long documents": partial(time_sampler, n_documents=200_000, length=100),
    "short documents": partial(time_sampler, n_documents=2_000_000, length=6),
    "TextClusterer": time_texts,
    "HBBMM": time_table,
}


def _scaled(size: int, scale: float) -> int:
    # Fewer rows could not fill the clusters.
    return max(round(size * scale), 4000)


def _fit_summary(seconds: float, truth: np.ndarray, labels: np.ndarray) -> str:
    return f"{seconds:.1f} s with compiling, NMI {nmi(truth, labels):.2f}"
