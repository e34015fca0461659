"""A fitted text model: features, and a partition of them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from .corpus import has_words
from .methods import METHODS, Rows
from .partition.centers import Assignment, Partition
from .vectors.embedding import tf_idf, unit_rows
from .vectors.features import Features


@dataclass(frozen=True, kw_only=True)
class TextModel:
    """All that prediction needs once the words are counted.

    Seeds and updates leave the `features` as they are, and add words and dimensions through
    `added_vectors`, whose weighted sum joins a text's features. `added_idf` is the new words'.
    """

    method: str
    features: Features
    partition: Partition
    added_idf: np.ndarray | None = None
    added_vectors: np.ndarray | None = None

    @property
    def idf(self) -> np.ndarray:
        first = self.features.idf
        return first if self.added_idf is None else np.append(first, self.added_idf)

    def weigh(self, counts: sparse.csr_array) -> sparse.csr_array:
        return tf_idf(counts, self.idf)

    def embed(self, counts: sparse.csr_array, encoded: np.ndarray | None = None) -> np.ndarray:
        """Rows of length 1, or 0 for a text of which nothing is known."""
        return self.add_to(self.features.embed(self.first_words(counts), encoded), counts)

    def add_to(self, features: np.ndarray, counts: sparse.csr_array) -> np.ndarray:
        """The embedding of texts that have these `features`."""
        if self.added_vectors is None:
            return features
        return add_words(features, self.weigh(counts), self.added_vectors)

    def first_words(self, counts: sparse.csr_array) -> sparse.csr_array:
        """The columns that the first fit had."""
        return counts if self.added_idf is None else counts[:, : len(self.features.idf)]

    def assign(self, counts: sparse.csr_array, embedded: np.ndarray, **options: bool) -> Assignment:
        counts, rule = self.first_words(counts), self.partition.rule
        is_known, rows = known_texts(counts, embedded), None
        if rule is not None:
            first = embedded[is_known, : rule.n_features_in_]
            rows = rule_rows(METHODS[self.method].rows, self.features, counts[is_known], first)
        return self.partition.assign(embedded, is_known, rows, **options)

    def to_dict(self) -> dict[str, Any]:
        parts = {name: dict(vars(getattr(self, name))) for name in ("features", "partition")}
        return vars(self) | parts

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> Self:
        features, partition = Features(**state["features"]), Partition(**state["partition"])
        return replace(cls(**state), features=features, partition=partition)


def add_words(features: np.ndarray, weighted: sparse.csr_array, vectors: np.ndarray) -> np.ndarray:
    """Unit rows, from `features` and the words' `vectors`, which may have further dimensions."""
    embedded = weighted @ vectors
    embedded[:, : features.shape[1]] += features
    return unit_rows(embedded)


def known_texts(counts: sparse.csr_array, embedded: np.ndarray) -> np.ndarray:
    """Which texts have a known word, or a vector from an encoder."""
    is_known = has_words(counts)
    is_known[~is_known] = embedded[~is_known].any(axis=1)
    return is_known


def rule_rows(
    kind: Rows, features: Features, counts: sparse.csr_array, embedded: np.ndarray
) -> Any:
    """What a method's clusterer sees of the texts."""
    if kind == "embedding":
        return embedded
    return features.weigh(counts) if kind == "tf-idf" else counts
