"""The methods that change a fitted `TextClusterer`: updates, corrections and edits."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from .._clusterer.batch import place
from .._clusterer.steering import edits
from .._clusterer.steering.correct import correct
from .._clusterer.steering.update import update
from .._text.texts import as_texts, is_missing
from .._validation import draw_seed, is_seed
from .._wording import counted
from .text_reading import TextReading, index_of


class TextSteering(TextReading):
    """Each builds a new model and adopts it last, so one that fails changes nothing."""

    random_state: Any

    def correct(
        self, texts: Any, corrections: Mapping[Any, int | str], *, embeddings: Any = None
    ) -> Self:
        """Put some of `texts` in other clusters, as in `{17: "Billing"}`, and learn from that.

        A key is a row of `texts`, or a label of its pandas index. A cluster is a number, a name,
        or a new name, which opens one. Those texts stay put, and `changes_` says what else moved.
        Give the rest of the texts too: they hold the clusters in place.
        """
        if not hasattr(corrections, "items") or not len(corrections):
            raise ValueError(
                f'corrections must be like {{17: "Billing"}}, and not empty: {corrections!r:.60}.'
            )
        reading, given = self._read(texts, embeddings), dict(corrections.items())
        rows = _rows(list(given), index_of(texts), len(reading.texts))
        by_row, n_before = dict(zip(rows, given.values(), strict=True)), self.n_clusters_
        batch, before, is_named = correct(
            self._model, reading, by_row, draw_seed(self.random_state)
        )
        self._adopt(batch)
        moved = np.flatnonzero(before != self.labels_)
        self._changes = {
            "rows": moved,
            "before": before[moved],
            "after": self.labels_[moved],
            "is_corrected": is_named[moved],
            "n_corrected": int(is_named.sum()),
            "n_clusters_before": n_before,
            "is_calibrated": self.is_calibrated_,
        }
        return self

    def rename(self, names: Mapping[int | str, str] | Callable[..., str | None]) -> Self:
        """Name clusters, as in `{0: "Billing"}`. Each edit takes a cluster's number or its name.

        A function is called with each cluster's words and typical texts, as two lists. It returns
        a name, or None to keep the one there is.
        """
        if callable(names):
            names = edits.names_by(names, self._records, self._typical)  # type: ignore[assignment]
        self._fitted = replace(self._model, records=edits.rename(self._records, names))
        return self

    def merge(self, texts: Any, clusters: Iterable[int | str], *, embeddings: Any = None) -> Self:
        """Make `clusters` one, with the number and id of the lowest. Later numbers move up.

        `texts` are the fitted texts, or any others that have members in those clusters.
        """
        return self._adopt(edits.merge(self._model, self._read(texts, embeddings), clusters))

    def split(
        self, texts: Any, cluster: int | str, n_parts: int | str = 2, *, embeddings: Any = None
    ) -> Self:
        """Divide a cluster by its members among `texts`. No other cluster gains or loses a text.

        `n_parts` may be "auto". The largest part keeps the number, the id and a name that you gave.
        """
        reading, seed = self._read(texts, embeddings), draw_seed(self.random_state)
        return self._adopt(edits.split(self._model, reading, cluster, n_parts, seed))

    def inherit(self, older: "TextSteering", texts: Any, *, embeddings: Any = None) -> Self:
        """Take over the ids and names of an `older` model, where the clusters match.

        Two match if each holds most of the other's `texts`. The other clusters get ids that the
        older model has not used. `embeddings` go to whichever models take them.
        """
        if not isinstance(older, TextSteering):
            raise ValueError(f"older must be a fitted TextClusterer, not {type(older).__name__}.")
        texts, labels = as_texts(texts), []
        for one in (self, older):
            own = None if one._model.features.blend is None else embeddings
            labels.append(place(one._model, one._read(texts, own)).labels)
        records = edits.inherit(self._records, labels[0], older._records, labels[1])
        n_kept = int(np.sum(records.ids < older._records.next_id))
        self._fitted = replace(self._model, records=records)
        self._notes += (
            f"{counted(n_kept, 'cluster')} took over an id and a name from the older model's "
            f"{older.n_clusters_}.",
        )
        return self

    def _update(self, texts: Any, y: Any, embeddings: Any) -> None:
        reading, old = self._read(texts, embeddings, learns=True), self._model
        batch = update(old, reading, draw_seed(self.random_state))
        if named := named_rows(y, len(reading.texts)):
            words = batch.model.vocabulary
            reading = replace(reading, vocabulary=words, counts=words.count(reading.forms))
            batch = correct(batch.model, reading, named, draw_seed(self.random_state))[0]
        self._adopt(batch)
        self._changes = {
            "sizes_before": old.records.sizes,
            "n_new_words": len(self.vocabulary_) - len(old.vocabulary.words),
            "n_outliers": int(np.sum(self.scores_ < self.outlier_threshold_)),
            "notes": reading.notes,
        }


def named_rows(y: Any, n_texts: int) -> dict[int, Any]:
    """The labels that say something: not missing, blank or -1."""
    if y is None:
        return {}
    labels = [*(y.to_list() if hasattr(y, "to_list") else y)]
    if isinstance(y, str | Mapping) or len(labels) != n_texts:
        raise ValueError(f"y must have a cluster or None for each of {counted(n_texts, 'text')}.")
    # A column with gaps holds its whole numbers as floats.
    labels = [int(one) if isinstance(one, float) and one.is_integer() else one for one in labels]
    return {
        row: one for row, one in enumerate(labels) if not is_missing(one) and one not in ("", -1)
    }


def _rows(keys: list[Any], index: Any, n_texts: int) -> list[int]:
    """As pandas reads `texts[key]`: by label, if the index has them all."""
    if index is not None and index.is_unique and all(key in index for key in keys):
        return index.get_indexer(keys).tolist()
    if wrong := [key for key in keys if not (is_seed(key) and 0 <= key < n_texts)]:
        labels = "" if index is None else ", or the labels of their index"
        raise ValueError(
            f"There is no row {wrong[0]!r:.60}; give rows from 0 to {n_texts - 1}{labels}."
        )
    return [int(key) for key in keys]
