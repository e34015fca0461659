"""All that a model says of some texts."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._table import Table
from .batch import Placed
from .model import TextModel
from .naming import ClusterNames
from .subjects import Passages


class Assessment(Placed):
    """Each text's `labels`, `confidence`, `scores` and `embedding`, and what follows from them."""

    _model: TextModel
    _index: Any
    _find_passages: Callable[[], Passages]

    @classmethod
    def _of(
        cls, placed: Placed, model: TextModel, index: Any, find: Callable[[], Passages]
    ) -> Self:
        assessment = cls(*placed)
        assessment._model, assessment._index, assessment._find_passages = model, index, find
        return assessment

    @property
    def names(self) -> np.ndarray:
        """The name of each text's cluster."""
        return self._names[self.labels]

    @property
    def is_outlier(self) -> np.ndarray:
        """Whether each text fits no cluster."""
        return (self.scores < (self._model.outlier_threshold or 0)) | (self.labels < 0)

    @property
    def subjects(self) -> np.ndarray:
        """(texts, clusters): true for a text's own cluster, and those that its clauses show."""
        subjects = self.labels[:, None] == np.arange(len(self._names))
        subjects[self._passages.rows, self._passages.clusters] = True
        return subjects

    @property
    def passages(self) -> Table:
        """For the texts with several subjects: the `passage` that shows each `cluster`."""
        rows, clusters, passages = self._passages
        names = list(self._names[clusters])
        return Table({"row": rows, "cluster": clusters, "name": names, "passage": passages})

    @property
    def other_names(self) -> list[tuple[str, ...]]:
        """For each text, the names of its subjects besides its own cluster."""
        others: list[tuple[str, ...]] = [()] * len(self.labels)
        for row, cluster in zip(*self._passages[:2], strict=True):
            others[row] += () if cluster == self.labels[row] else (self._names[cluster],)
        return others

    def to_frame(self) -> Any:
        """A `pandas.DataFrame` with a row for each text, under the texts' own index."""
        records = self._model.records
        columns = {
            "cluster": self.labels,
            "name": list(self.names),
            "confidence": self.confidence,
            "score": self.scores,
            "is_outlier": self.is_outlier,
            "cluster_id": np.append(records.ids, -1)[self.labels],
            "also": self.other_names,
        }
        if records.theme_names:
            themes = ClusterNames.of([records.theme_names[theme] for theme in records.themes])
            columns["theme"] = list(themes[self.labels])
        frame = Table(columns).to_frame()
        return frame if self._index is None else frame.set_axis(self._index)

    @cached_property
    def _names(self) -> ClusterNames:
        return ClusterNames.of(self._model.records.names)

    @cached_property
    def _passages(self) -> Passages:
        # Only on demand, since it reads and encodes every clause.
        return self._find_passages()

    def __getstate__(self) -> dict[str, Any]:
        return {"_model": self._model, "_index": self._index, "_passages": self._passages}
