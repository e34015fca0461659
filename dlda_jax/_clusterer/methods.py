"""`TextClusterer`'s methods: each pairs a source of features with a way to partition the texts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

# Gives the public estimator class of a name. Those classes stand above this layer.
FindEstimator = Callable[[str], Any]
Rows = Literal["embedding", "tf-idf", "counts"]


@dataclass(frozen=True, kw_only=True)
class Method:
    """Without `topics`, the features are latent semantic analysis."""

    topics: Literal["gamma", "alpha", "lda"] | None = None
    # The corpora that the method learns from.
    uses_short: bool = True
    uses_auxiliary: bool = True
    # What is partitioned, and by which estimator.
    rows: Rows = "embedding"
    clusterer: str = "SphericalKMeans"


METHODS = {
    "gamma-dlda": Method(topics="gamma"),
    "alpha-dlda": Method(topics="alpha"),
    "lda-short": Method(topics="lda", uses_auxiliary=False),
    "lda-long": Method(topics="lda", uses_short=False),
    "lda-both": Method(topics="lda"),
    "direct": Method(rows="tf-idf", uses_auxiliary=False),
    "self-taught": Method(rows="counts", clusterer="SelfTaughtClustering"),
    "hbbmm": Method(rows="counts", clusterer="HBBMM", uses_auxiliary=False),
}
