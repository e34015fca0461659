"""One fit of the paper's study: its corpus, the paper's settings, and its scores."""

import json
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import normalized_mutual_info_score

from dlda_jax import DLDA, LDA, SelfTaughtClustering, SphericalKMeans, TextClusterer, metrics
from dlda_jax._text.tokenizer import Tokenizer
from dlda_jax._text.vectorizer import FormCounts, choose_vocabulary, count_forms

from ..common import TextSet, read_text_set

TWEETS = "tweets_hashtags"
SWEEPS, BURN_IN = 200, 100
BY_TOPICS = "50/K"

_TWEET_CLUSTERS = 50


@dataclass(frozen=True, kw_only=True)
class Fit:
    """All that decides a fit, apart from its seed. The defaults are where tuning starts."""

    data: str
    method: str
    n_topics: int = 60
    alpha: float | str = BY_TOPICS
    # The auxiliary topics' share of all.
    split: float = 0.5
    # Of alpha-DLDA, each corpus's prior on the other's topics; of gamma-DLDA, that of the switch.
    target_on_auxiliary: float | None = None
    auxiliary_on_target: float | None = 0.05
    switch: tuple[float, float] | str = (0.5, 0.2)
    # Of self-taught clustering.
    n_word_clusters: int = 32
    auxiliary_weight: float = 1.0
    auxiliary_share: float = 1.0
    n_unrelated: int = 0


class Corpus(NamedTuple):
    short: sparse.csr_array
    auxiliary: sparse.csr_array


class Journal:
    """Scores of finished fits, kept in a file so that a stopped study goes on where it was."""

    def __init__(self, path: Path) -> None:
        self._path = path
        lines = path.read_text().splitlines() if path.exists() else []
        self._scores = dict(json.loads(line) for line in lines if line.endswith("]"))

    def scores(self, fit: Fit, seed: int) -> dict[str, float]:
        key = json.dumps([*asdict(fit).values(), SWEEPS, BURN_IN, seed])
        if key not in self._scores:
            self._scores[key] = _score(fit, seed)
            print(key, {name: round(x, 3) for name, x in self._scores[key].items()}, flush=True)
            with self._path.open("a") as file:
                file.write("\n" + json.dumps([key, self._scores[key]]))
        return self._scores[key]


@cache
def _read(data: str) -> tuple[TextSet, FormCounts]:
    """The set, and the tokens of its short, long and unrelated texts, in that order."""
    texts, labels, auxiliary = read_text_set(data)
    if data == TWEETS:
        auxiliary = read_text_set("searchsnippets").auxiliary
    everything = [*texts, *(auxiliary or ()), *(read_text_set("unrelated").auxiliary or ())]
    return TextSet(texts, labels, auxiliary), count_forms(everything, Tokenizer(hashtags="drop"))


@cache
def corpus_of(data: str, auxiliary_share: float = 1.0, n_unrelated: int = 0) -> Corpus:
    """Counts without stop words or stemming. Smaller samples lie within the larger ones."""
    text_set, forms = _read(data)
    n_short, n_long = len(text_set.texts), len(text_set.auxiliary or ())
    rng = np.random.default_rng(0)
    related = rng.permutation(n_long)[: round(auxiliary_share * n_long)]
    unrelated = rng.permutation(forms.counts.shape[0] - n_short - n_long)[:n_unrelated]
    chosen = forms.rows(np.r_[:n_short, n_short + related, n_short + n_long + unrelated])
    counts = choose_vocabulary(chosen, n_short, stem=False).count(chosen)
    return Corpus(counts[:n_short], counts[n_short:])


def _score(fit: Fit, seed: int) -> dict[str, float]:
    texts, labels, long_texts = _read(fit.data)[0]
    short, auxiliary = corpus_of(fit.data, fit.auxiliary_share, fit.n_unrelated)
    n_clusters = _TWEET_CLUSTERS if fit.data == TWEETS else len(set(labels))
    has_words = np.diff(short.indptr) > 0
    short = short[has_words]

    def with_empty_texts(found: np.ndarray) -> np.ndarray:
        clusters = np.full(len(texts), -1)
        clusters[has_words] = found
        return clusters

    def bisect(features: Any) -> np.ndarray:
        model = SphericalKMeans(n_clusters, algorithm="bisect", random_state=seed)
        return with_empty_texts(model.fit_predict(features))

    scores = {}
    if fit.method == "default":
        model = TextClusterer(n_clusters, hashtags="drop", random_state=seed)
        clusters = model.fit_predict(texts, auxiliary=long_texts)
    elif fit.method == "direct":
        clusters = bisect(TfidfTransformer().fit_transform(short))
    elif fit.method == "self-taught":
        model = SelfTaughtClustering(
            n_clusters,
            n_word_clusters=fit.n_word_clusters,
            auxiliary_weight=fit.auxiliary_weight,
            random_state=seed,
        )
        clusters = with_empty_texts(model.fit(short, auxiliary=auxiliary).labels_)
    elif fit.method == "lda-long":
        clusters = bisect(_scaled(_topic_model(fit, seed).fit(auxiliary).transform(short)))
    else:
        long = None if fit.method == "lda-short" else auxiliary
        topics = _topic_model(fit, seed).fit(short, auxiliary=long)
        clusters = bisect(topics.paper_features())
        if fit.method == "gamma-dlda":
            scores["short_switch_share"] = float(topics.switch_share_.mean())
            scores["long_switch_share"] = float(topics.auxiliary_switch_share_.mean())
    if fit.data == TWEETS:
        scores["davies_bouldin"] = metrics.hashtag_davies_bouldin(texts, clusters)
    return {
        "purity": metrics.purity(labels, clusters),
        "entropy": metrics.entropy(labels, clusters),
        "nmi": float(normalized_mutual_info_score(labels, clusters)),
        **scores,
    }


def _scaled(shares: np.ndarray) -> np.ndarray:
    return shares / shares.sum(axis=0)


def _topic_model(fit: Fit, seed: int) -> DLDA | LDA:
    alpha = 50 / fit.n_topics if fit.alpha == BY_TOPICS else fit.alpha
    settings: dict[str, Any] = {
        "doc_topic_prior": alpha,
        "topic_word_prior": 0.01,
        "n_iter": SWEEPS,
        "burn_in": BURN_IN,
        "random_state": seed,
    }
    if fit.method.startswith("lda"):
        return LDA(fit.n_topics, **settings)
    if fit.method == "alpha-dlda":
        crossed = fit.target_on_auxiliary, fit.auxiliary_on_target
        first, second = (alpha if prior is None else prior for prior in crossed)
        settings |= {"variant": "alpha", "doc_topic_prior": ((alpha, first), (second, alpha))}
    else:
        settings["switch_prior"] = fit.switch
    return DLDA(fit.n_topics, n_auxiliary_topics=round(fit.split * fit.n_topics), **settings)
