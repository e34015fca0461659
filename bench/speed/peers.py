"""Other LDA implementations on all cores, with our priors and none of their own tuning."""

import os
import warnings
from collections.abc import Iterator
from time import perf_counter
from typing import Any

import numpy as np
from scipy import sparse

from .corpora import DOC_TOPIC_PRIOR, TOPIC_WORD_PRIOR

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Tomotopy:
    def __init__(self, counts: sparse.csr_array, n_topics: int, seed: int = 0) -> None:
        import tomotopy

        self.model = tomotopy.LDAModel(
            k=n_topics, alpha=DOC_TOPIC_PRIOR, eta=TOPIC_WORD_PRIOR, seed=seed
        )
        self.model.optim_interval = 0
        names = np.arange(counts.shape[1]).astype(str).astype(object)
        for start, end in zip(counts.indptr, counts.indptr[1:], strict=False):
            if end > start:
                words = np.repeat(counts.indices[start:end], counts.data[start:end])
                self.model.add_doc(names[words].tolist())
        self.sweep(0)

    def sweep(self, n_sweeps: int) -> float:
        """The seconds that the sweeps took."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that several workers are not repeatable
            began = perf_counter()
            self.model.train(n_sweeps, workers=CORES)
            return perf_counter() - began

    def topic_word(self) -> np.ndarray:
        order = np.argsort([int(word) for word in self.model.used_vocabs])
        return np.array([self.model.get_topic_word_dist(k) for k in range(self.model.k)])[:, order]


def gensim_passes(counts: sparse.csr_array, n_topics: int) -> Iterator[tuple[float, Any]]:
    """The seconds and the topics of each pass of online variational Bayes."""
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaMulticore

    documents = list(Sparse2Corpus(sparse.csc_matrix(_shuffled(counts).T)))
    model = LdaMulticore(
        num_topics=n_topics,
        id2word={word: str(word) for word in range(counts.shape[1])},
        alpha=DOC_TOPIC_PRIOR,
        eta=TOPIC_WORD_PRIOR,
        workers=CORES,
        eval_every=None,
        random_state=0,
    )
    while True:
        began = perf_counter()
        # Each update would otherwise count the same documents as new ones.
        model.state.numdocs = 0
        model.update(documents)
        yield perf_counter() - began, model.get_topics()


def scikit_learn_passes(counts: sparse.csr_array, n_topics: int) -> Iterator[tuple[float, Any]]:
    """The seconds and the topics of each pass of online variational Bayes."""
    from sklearn.decomposition import LatentDirichletAllocation

    counts = _shuffled(counts).astype(np.float32)
    model = LatentDirichletAllocation(
        n_topics,
        doc_topic_prior=DOC_TOPIC_PRIOR,
        topic_word_prior=TOPIC_WORD_PRIOR,
        total_samples=counts.shape[0],
        batch_size=1024,
        n_jobs=CORES,
        random_state=0,
    )
    while True:
        began = perf_counter()
        model.partial_fit(counts)
        yield perf_counter() - began, model.components_ / model.components_.sum(axis=1)[:, None]


def _shuffled(counts: sparse.csr_array) -> sparse.csr_array:
    """Online learning would suffer from seeing all the short texts first."""
    return counts[np.random.default_rng(0).permutation(counts.shape[0])]
