"""A fitted text model: features, and a partition of them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from .corpus import has_words
from .embedding import unit_rows
from .features import Features
from .methods import METHODS, Rows
from .partition import Assignment, Partition


@dataclass(frozen=True, kw_only=True)
class TextModel:
    """All that prediction needs once the words are counted."""

    method: str
    features: Features
    partition: Partition

    def assign(self, counts: sparse.csr_array, embedded: np.ndarray, **options: bool) -> Assignment:
        is_known, rows = known_texts(counts, embedded), None
        if self.partition.rule is not None:
            kind = METHODS[self.method].rows
            rows = rule_rows(kind, self.features, counts[is_known], embedded[is_known])
        return self.partition.assign(embedded, is_known, rows, **options)

    def to_dict(self) -> dict[str, Any]:
        parts = {name: dict(vars(getattr(self, name))) for name in ("features", "partition")}
        return {"method": self.method, **parts}

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> Self:
        return cls(
            method=state["method"],
            features=Features(**state["features"]),
            partition=Partition(**state["partition"]),
        )

    @classmethod
    def from_version_1(cls, state: dict[str, Any]) -> Self:
        rule, owners, known_axes = (
            state[name] for name in ("clusterer", "cluster_numbers", "confidence_axes")
        )
        axes = np.pad(known_axes, ((0, len(owners) - len(known_axes)), (0, 0)))[owners]
        if METHODS[state["method"]].rows == "embedding" and rule.algorithm == "lloyd":
            partition = Partition.flat(rule.cluster_centers_, axes, owners)
        else:
            partition = Partition.flat(unit_rows(axes.copy()), axes, owners, rule)
        names = ("idf", "word_vectors", "topic_model", "topic_scales")
        features = Features(**{name: state[name] for name in names})
        return cls(method=state["method"], features=features, partition=partition)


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
