"""One description of a model's clusters and of the rows in them, for any kind of clusterer."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._table import Table
from .._text.texts import Text, as_string, as_texts
from .features import FeatureNames, Presence, feature_names, read_table, without_repeated_warnings
from .kinds import CLUSTERERS, check_model, is_mixture

_CHECKED_TEXTS = 200


@dataclass(frozen=True, kw_only=True)
class Clustering:
    """A model with its fitted rows or with new ones. A compact model has none of its own.

    `texts` or `presence` hold the rows themselves, if they were given. Only texts have an
    `embedding`, and `scores` of how usual they are.
    """

    model: Any
    features: FeatureNames
    labels: np.ndarray
    confidence: np.ndarray
    is_new: bool = False
    texts: list[Text] | None = None
    presence: Presence | None = None
    embedding: np.ndarray | None = None
    scores: np.ndarray | None = None
    weights: np.ndarray | None = None

    @property
    def unit(self) -> str:
        return "row" if is_mixture(self.model) else "text"

    @property
    def n_clusters(self) -> int:
        return len(self.summary.table)

    @cached_property
    def summary(self) -> Any:
        return self.model.summary()

    @cached_property
    def counts(self) -> np.ndarray:
        """The rows in each cluster, and last those in none."""
        return np.roll(np.bincount(self.labels + 1, minlength=self.n_clusters + 1), -1)

    @cached_property
    def word_counts(self) -> sparse.csr_array:
        return self.model.vectorize(self.texts)

    @cached_property
    def plain_texts(self) -> list[str]:
        from .._text.tokenizer import normalize

        return [normalize(as_string(text)) for text in self.texts or ()]

    @property
    def sizes_count_rows(self) -> bool:
        """Sizes may instead be sums of weights, or count rows that a compact model has dropped."""
        return np.array_equal(self.table["size"][: self.n_clusters], self.counts[:-1])

    @cached_property
    def table(self) -> Table:
        """`cluster`, `size`, `name`, `terms` and `typical`, with a last row for -1 if any."""
        rows = list(self.summary.table)
        if self.is_new:
            rows = [row | {"size": self.counts[row["cluster"]], "typical": ()} for row in rows]
        if self.counts[-1]:
            size, is_out = self.counts[-1], self.labels < 0
            if self.weights is not None and not self.is_new:  # on the scale of the model's sizes
                scale = self.summary.table["size"].sum() / self.weights[~is_out].sum()
                size = round(scale * self.weights[is_out].sum(), 6)
            rows.append({"cluster": -1, "size": size, "name": "not clustered"})
        return Table(
            {name: [row[name] for row in rows] for name in ("cluster", "size", "name")}
            | {"terms": [row.get("words", row.get("features", ())) for row in rows]}
            | {"typical": [row.get("typical", ()) for row in rows]}
        )

    def check_length(self, name: str, length: int) -> None:
        n_rows = len(self.labels)
        if length == n_rows:
            return
        if self.is_new:
            raise ValueError(f"{name} has {length:,} rows, but data has {n_rows:,}.")
        if not n_rows:
            raise ValueError(
                f"The model was saved with compact=True, so it has no rows to match {name} with. "
                "write_report(..., predict=True) assigns the data again."
            )
        raise ValueError(
            f"{name} has {length:,} rows, but the model was fitted on {n_rows:,}; pass the same "
            "rows, in the same order. For new rows, use write_report(..., predict=True)."
        )


def describe(model: Any, data: Any = None) -> Clustering:
    """The model with the rows that it was fitted on."""
    given = _read(model, data)
    clustering = Clustering(
        **given,
        labels=model.labels_,
        confidence=model.confidence_,
        embedding=getattr(model, "embedding_", None),
        scores=getattr(model, "scores_", None),
    )
    if clustering.texts is not None:
        clustering.check_length("data", len(clustering.texts))
    if clustering.presence is not None:
        clustering.check_length("data", clustering.presence.has.shape[0])
    if data is not None and _is_reordered(model, clustering.texts or data):
        raise ValueError(
            "data has the fitted rows in another order. Pass them in the order of the fit, or use "
            "write_report(..., predict=True)."
        )
    return clustering


def _is_reordered(model: Any, data: Any) -> bool:
    """Whether `data` fills the clusters as the fit did, but with other rows."""
    if getattr(model, "encoder", None) is not None:
        return False
    # A model may need more than the data to predict: covariates, vectors or its tokenizer.
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):
        some = slice(None, None, 1 + len(model.labels_) // _CHECKED_TEXTS)
        # Embedding a few texts is quick, and compiles nothing.
        if not is_mixture(model) and np.allclose(
            model.transform(data[some]), model.embedding_[some], atol=1e-4
        ):
            return False
        found = model.predict(data)
        is_as_full = np.array_equal(np.sort(found), np.sort(model.labels_))
        return is_as_full and not np.array_equal(found, model.labels_)
    return False


def describe_new(model: Any, data: Any, **predict_params: Any) -> Clustering:
    """The model with rows that it assigns now."""
    given = _read(model, data)
    if data is None or given.get("texts") == []:
        raise ValueError("predict=True needs the new rows as data.")
    if is_mixture(model):
        with without_repeated_warnings():
            shares = model.predict_proba(data, **predict_params)
            labels = model.predict(data, **predict_params)
        confidence = np.where(labels < 0, 0, shares.max(axis=1))
        return Clustering(**given, is_new=True, labels=labels, confidence=confidence)
    found = model.assess(given["texts"], **predict_params)
    return Clustering(**given, is_new=True, **found._asdict())


def _read(model: Any, data: Any) -> dict[str, Any]:
    check_model(model, *CLUSTERERS)
    given = {"model": model, "features": (features := feature_names(model))}
    if data is None:
        return given
    if is_mixture(model):
        return given | {"presence": read_table(model, data, features)}
    return given | {"texts": as_texts(data, "data")}
