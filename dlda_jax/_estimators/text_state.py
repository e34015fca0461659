"""What a fitted `TextClusterer` holds: one model, and the results of its latest batch of texts."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._clusterer.batch import Batch
from .._clusterer.model import TextModel
from .._clusterer.naming import ClusterNames
from .._clusterer.records import ClusterRecords
from .._clusterer.steering.changes import describe_changes
from .._storage.state import Estimator
from .._summary import Summary
from .._table import Table
from .._wording import counted


class TextState(Estimator):
    """The fitted attributes, and their way into files and pickles."""

    _required_attributes = ("labels_", "n_clusters_", "_model_state", "_typical")
    _saved_attributes: ClassVar[tuple[str, ...]] = (
        "labels_",
        "confidence_",
        "n_clusters_",
        "embedding_",
        "auxiliary_relevance_",
        "auxiliary_used_",
        "selection_table_",
        "_model_state",
        "_needs_tokenizer",
        "scores_",
        "cluster_word_counts_",
        "_typical",
        "_sizes",
        "_changes",
        "_notes",
    )
    _attribute_axes: ClassVar = {"scores_": ("rows",)}

    _fitted: TextModel
    _changes: dict[str, Any] | None
    _notes: tuple[str, ...]

    def summary(self) -> Summary:
        """The clusters with their sizes, names, distinctive words and typical texts.

        `size` and `typical` are of the latest texts, and `total` counts every batch.
        """
        records, n_texts = self._model.records, self._sizes.sum()
        columns: dict[str, Any] = {
            "cluster": np.arange(self.n_clusters_),
            "size": self._sizes[1:],
            "name": records.names,
            "words": records.words,
            "typical": self._typical,
        }
        if records.theme_names:
            columns["theme"] = [records.theme_names[theme] for theme in records.themes]
        if not np.array_equal(records.ids, columns["cluster"]):
            columns["id"] = records.ids
        if not np.array_equal(records.sizes, columns["size"]):
            columns["total"] = records.sizes
        title = (
            f"{self._model.method}: {counted(self.n_clusters_, 'cluster')} of "
            f"{counted(n_texts, 'text')} with {counted(len(self.vocabulary_), 'word')}"
        )
        notes = (*self._notes, *note_empty_texts(self._sizes[0], n_texts))
        return Summary(title=title, notes=notes, table=Table(columns))

    @property
    def changes_(self) -> Summary | None:
        """What `partial_fit` or `correct` changed; None after a fit, a merge or a split."""
        if self._changes is None:
            return None
        return describe_changes(self._changes, ClusterNames.of(self._records.names), self._sizes)

    @property
    def cluster_names_(self) -> np.ndarray:
        """The name that you gave, or up to three words and phrases. At -1 is "(no cluster)"."""
        return ClusterNames.of(self._records.names)

    @property
    def cluster_ids_(self) -> np.ndarray:
        """A number for each cluster that no edit or update changes or gives out again."""
        return self._records.ids.copy()

    @property
    def cluster_sizes_(self) -> np.ndarray:
        """How many texts each cluster has had, over the fit and all updates."""
        return self._records.sizes.copy()

    @property
    def cluster_centers_(self) -> np.ndarray:
        """The mean direction of the texts from which each cluster was made."""
        return self._records.centers

    @property
    def themes_(self) -> np.ndarray | None:
        """Each cluster's theme, or None without `n_themes`."""
        return self._records.themes.copy() if self._records.theme_names else None

    @property
    def theme_names_(self) -> np.ndarray | None:
        """Each theme's name, or None without `n_themes`."""
        return ClusterNames.of(self._records.theme_names) if self._records.theme_names else None

    @property
    def outlier_threshold_(self) -> float | None:
        """A text that scores below it fits no cluster."""
        return self._model.outlier_threshold

    @outlier_threshold_.setter
    def outlier_threshold_(self, threshold: float) -> None:
        self._fitted = replace(self._model, outlier_threshold=float(threshold))

    @property
    def is_calibrated_(self) -> bool:
        """Whether enough corrections have made confidence a probability of being right."""
        return self._model.corrections is not None and self._model.corrections.is_calibrated

    @property
    def vocabulary_(self) -> np.ndarray:
        """The commonest form of the word in each column of `vectorize`."""
        return self._model.vocabulary.words

    @property
    def topic_model_(self) -> Any:
        """The fitted `DLDA` or `LDA`, or None for a method without topics."""
        return self._model.features.topic_model

    @property
    def history_(self) -> Any:
        """The record of the topic model's sweeps, or of the clusterer's iterations, if any."""
        return getattr(self.topic_model_ or self._model.rule, "history_", None)

    @property
    def _model(self) -> TextModel:
        check_is_fitted(self, "labels_")
        return self._fitted

    @property
    def _records(self) -> ClusterRecords:
        return self._model.records

    @property
    def _model_state(self) -> dict[str, Any]:
        return self._model.to_dict()

    @_model_state.setter
    def _model_state(self, state: dict[str, Any]) -> None:
        self._fitted = TextModel.from_dict(state)

    def _adopt(self, batch: Batch) -> Self:
        self._fitted, self._typical, self._changes = batch.model, batch.typical, None
        self.labels_, self.confidence_, self.scores_, self.embedding_ = batch.placed
        self.n_clusters_ = batch.model.partition.n_clusters
        self.cluster_word_counts_ = batch.word_texts
        # From cluster -1 on. A compact file keeps these, unlike the labels.
        self._sizes = np.bincount(self.labels_ + 1, minlength=self.n_clusters_ + 1)
        return self

    def _compacted(self, state: dict[str, Any]) -> dict[str, Any]:
        model = self._model.without_texts().to_dict()
        return state | {"_model_state": model, "_typical": [()] * self.n_clusters_}

    def __copy__(self) -> Self:
        # Not through the plain values, from which the look-up tables would be built again.
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        # As plain values, so that a pickle names no class of the layers below.
        state = super().__getstate__()
        if "_fitted" in state:
            state["_model_state"] = state.pop("_fitted").to_dict()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_model_state" in vars(self):
            self._model_state = self.__dict__.pop("_model_state")


def note_empty_texts(n_empty: int, n_texts: int) -> list[str]:
    note = f"{n_empty:,} of {counted(n_texts, 'text')} had no known word and got cluster -1."
    return [note] if n_empty else []
