"""`TextClusterer`'s methods: each pairs a source of features with a way to partition the texts.

The estimators that do that work stand above this layer, and are handed in as functions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np
from scipy import sparse

Rows = Literal["embedding", "tf-idf", "counts"]
Variant = Literal["gamma", "alpha", "lda"]


class FittedTopics(Protocol):
    topic_word_: np.ndarray
    history_: dict[str, Any]
    switch_share_: np.ndarray
    auxiliary_switch_share_: np.ndarray

    def paper_features(self, X: Any, /) -> np.ndarray: ...


class Topics(NamedTuple):
    """A fitted topic model, with the (chains, documents, topics) token counts of its documents."""

    model: FittedTopics
    counts: np.ndarray
    # The same counts for further documents.
    infer: Callable[[sparse.csr_array], np.ndarray]
    # Given each corpus and its rows' places among the fitted ones, gives every row its shares.
    spread: Callable[..., None]


# From the variant, its arguments, the target and auxiliary counts, and a checkpoint.
FitTopics = Callable[
    [Variant, dict[str, Any], sparse.csr_array, sparse.csr_array | None, Any], Topics
]


class Rule(Protocol):
    """A fitted clusterer that takes the place of the nearest centre."""

    n_clusters: int
    n_features_in_: int

    def predict(self, X: Any, /) -> np.ndarray: ...


@runtime_checkable
class MixtureRule(Protocol):
    def predict_proba(self, X: Any, /) -> np.ndarray: ...


@dataclass(frozen=True, kw_only=True)
class Method:
    """Without `topics`, the features are latent semantic analysis."""

    topics: Variant | None = None
    # The corpora that the method learns from.
    uses_short: bool = True
    uses_auxiliary: bool = True
    # What is partitioned, and how.
    rows: Rows = "embedding"
    rule: Literal["k-means", "co-clustering", "mixture"] = "k-means"


METHODS = {
    "gamma-dlda": Method(topics="gamma"),
    "alpha-dlda": Method(topics="alpha"),
    "lda-short": Method(topics="lda", uses_auxiliary=False),
    "lda-long": Method(topics="lda", uses_short=False),
    "lda-both": Method(topics="lda"),
    "direct": Method(rows="tf-idf", uses_auxiliary=False),
    "self-taught": Method(rows="counts", rule="co-clustering"),
    "hbbmm": Method(rows="counts", rule="mixture", uses_auxiliary=False),
}
