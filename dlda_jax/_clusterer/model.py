"""A fitted text model. The results for a batch of texts are apart from it, in `batch`."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._text.texts import Text
from .._text.vectorizer import Vocabulary
from .corpus import has_words
from .corrections import Corrections
from .methods import METHODS, MixtureRule, Rows, Rule
from .partition.centers import NO_PARENT, Assignment, Guide, Partition
from .records import ClusterRecords
from .tally import WordTally
from .vectors.embedding import tf_idf, unit_rows
from .vectors.encoder import PROBE_TEXT
from .vectors.features import Features

_PARTS = {
    "features": Features,
    "partition": Partition,
    "records": ClusterRecords,
    "tally": WordTally,
    "corrections": Corrections,
}


@dataclass(frozen=True, kw_only=True)
class TextModel:
    """The field names are part of the file format.

    Seeds and updates leave the `features` as they are, and add words and dimensions through
    `added_vectors`, whose weighted sum joins a text's features. `added_idf` is the new words'.
    A `rule` chooses among the first centres, until there are `corrections`.
    """

    method: str
    vocabulary: Vocabulary
    features: Features
    partition: Partition
    records: ClusterRecords
    tally: WordTally
    rule: Rule | None = None
    corrections: Corrections | None = None
    added_idf: np.ndarray | None = None
    added_vectors: np.ndarray | None = None
    # The match of a text that has no word of its cluster, and the score below which it fits none.
    least_match: float = 0.0
    outlier_threshold: float | None = None

    @property
    def idf(self) -> np.ndarray:
        first = self.features.idf
        return first if self.added_idf is None else np.append(first, self.added_idf)

    def weigh(self, counts: sparse.csr_array) -> sparse.csr_array:
        return tf_idf(counts, self.idf)

    def embed(self, counts: sparse.csr_array, encoded: np.ndarray | None = None) -> np.ndarray:
        """Rows of length 1, or 0 for a text of which nothing is known."""
        return self.add_to(self.features.embed(self._first_words(counts), encoded), counts)

    def add_to(self, features: np.ndarray, counts: sparse.csr_array) -> np.ndarray:
        """The embedding of texts that have these `features`."""
        if self.added_vectors is None:
            return features
        return add_words(features, self.weigh(counts), self.added_vectors)

    def assign(
        self,
        counts: sparse.csr_array,
        embedded: np.ndarray,
        texts: list[Text] | None = None,
        **options: bool,
    ) -> Assignment:
        """Given the `texts`, those that were corrected stay where they were put."""
        is_known = known_texts(self._first_words(counts), embedded)
        if (learned := self.corrections) is None:
            guide = self._by_rule(self._first_words(counts), embedded, is_known)
        else:
            pins = None if texts is None else learned.pins_of(texts)
            guide = Guide(
                starts=pins,
                are_sure=True,
                offsets=lambda rows: learned.offsets(embedded[rows], self.weigh(counts[rows])),
            )
            is_known |= pins is not None and pins >= 0
        return self.partition.assign(embedded, is_known, guide, **options)

    def without_texts(self) -> Self:
        """With nothing that a text could be read from, and nothing that grows with their number."""
        features, probe = self.features, self.features.probe
        if probe is not None and probe["text"] != PROBE_TEXT:
            features = replace(features, probe=probe | {"text": ""})
        return replace(self, features=features, tally=self.tally.only(self.vocabulary.stems))

    def to_dict(self) -> dict[str, Any]:
        state = {one.name: getattr(self, one.name) for one in fields(self)}
        parts = {name: state[name] and dict(vars(state[name])) for name in _PARTS}
        return state | parts | {"vocabulary": self.vocabulary.to_dict()}

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> Self:
        parts = {name: state[name] and kind(**state[name]) for name, kind in _PARTS.items()}
        parts["vocabulary"] = Vocabulary.from_dict(state["vocabulary"])
        return cls(**state | parts)

    def _first_words(self, counts: sparse.csr_array) -> sparse.csr_array:
        """The columns that the first fit had."""
        n_words = len(self.features.idf)
        return counts if counts.shape[1] == n_words else counts[:, :n_words]

    def _by_rule(
        self, counts: sparse.csr_array, embedded: np.ndarray, is_known: np.ndarray
    ) -> Guide:
        """The rule's choice, unless it sees nothing of a text or a later root is the nearest."""
        rule, partition = self.rule, self.partition
        if rule is None or not is_known.any():
            return Guide()
        first = embedded[is_known, : rule.n_features_in_]
        seen = rule_rows(METHODS[self.method].rows, self.features, counts[is_known], first)
        is_ruled = (seen != 0).sum(axis=1) > 0
        roots = np.flatnonzero((partition.parents == NO_PARENT) & partition.centers.any(axis=1))
        if roots.max(initial=0) >= rule.n_clusters:
            cosines = embedded[is_known].astype(np.float64) @ partition.centers[roots].T
            is_ruled &= roots[cosines.argmax(axis=1)] < rule.n_clusters
        starts, places = np.full(len(embedded), NO_PARENT), np.cumsum(is_known) - 1
        starts[is_known] = np.where(is_ruled, rule.predict(seen), NO_PARENT)
        # A mixture has probabilities of its own, for as long as its clusters are the leaves.
        if len(partition.owners) == rule.n_clusters and isinstance(rule, MixtureRule):
            return Guide(starts=starts, shares=lambda rows: rule.predict_proba(seen[places[rows]]))
        return Guide(starts=starts)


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
