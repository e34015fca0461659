"""What a command found: each row's cluster, and the tables and scores that follow from it."""

import copy
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from .._files.options import STDIN
from .._files.records import Records
from .._files.texts import Texts
from .._summary import Summary
from .._table import Table
from .._wording import counted
from . import results
from .console import remarks


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """A model, and the rows that it has put into clusters.

    `records` and `labels` cover the whole input. `data`, `covariates`, `weights`, `clusters` and
    `confidence` leave out any rows that `is_clustered` does. `is_new` says that the model was
    fitted on other rows, and `reading` goes into its file. Each of `tables` becomes a CSV file,
    `columns` end clusters.csv, and `for_report` are further arguments of `write_report`.
    """

    model: Any
    data: Any
    records: Records
    clusters: np.ndarray
    confidence: np.ndarray
    labels: Sequence[str] | None
    title: str
    is_clustered: np.ndarray | None = None
    covariates: Any = None
    weights: np.ndarray | None = None
    embeddings: np.ndarray | None = None
    is_outlier: np.ndarray | None = None
    groups: Any = None
    is_new: bool = False
    tables: Mapping[str, results.Columns | Table] = field(default_factory=dict)
    columns: results.Columns = field(default_factory=dict)
    for_report: Mapping[str, Any] = field(default_factory=dict)
    selection: Any = None
    reading: dict[str, Any] = field(default_factory=dict)

    def assignments(self) -> results.Columns:
        clusters = _spread(self.clusters, self.is_clustered, -1)
        confidence = _spread(self.confidence, self.is_clustered, 0)
        names = self.model.cluster_names_
        last = {**({} if self.is_outlier is None else {"outlier": self.is_outlier}), **self.columns}
        return results.assignments(self.records, clusters, names, confidence, last)

    @cached_property
    def summary(self) -> Summary:
        """The model's own, with the sizes that the clusters have among these rows."""
        summary = self.model.summary()
        if not self.is_new:
            return summary
        columns = {name: summary.table[name] for name in summary.table.columns}
        sizes = np.bincount(self.clusters[self.clusters >= 0], minlength=len(summary.table))
        title = f"{counted(len(sizes), 'cluster')} of {counted(len(self.clusters), 'text')}"
        return Summary(title=title, notes=(), table=Table(columns | {"size": sizes}))

    @cached_property
    def scores(self) -> dict[str, float] | None:
        labels = self._of_clustered(self.labels)
        return score(labels, self.clusters) if labels and any(labels) else None

    def write_report(self, path: Path) -> None:
        from .. import write_report

        model = self.model
        if hasattr(model, "binarize"):  # the reader has done it, and it must not be done twice
            model = copy.copy(model).set_params(binarize="auto")
        write_report(
            model,
            path,
            self.data,
            labels=self._of_clustered(self.labels),
            row_names=self._of_clustered(self._row_names()),
            selection=self.selection,
            outcomes=self.tables.get("outcomes.csv"),
            title=self.title,
            groups=self.groups,
            predict=self.is_new,
            embeddings=self.embeddings,
            covariates=self.covariates,
            sample_weight=self.weights,
            notes=list(map(_without_folder, remarks)),
            **self.for_report,
        )

    def _of_clustered(self, values: Sequence[Any] | None) -> Sequence[Any] | None:
        if values is None or self.is_clustered is None:
            return values
        return list(compress(values, self.is_clustered))

    def _row_names(self) -> Sequence[str] | None:
        """A report is for sharing, so it holds no column that the user did not name."""
        if self.records.ids is not None:
            return self.records.ids
        if len(self.clusters) == len(self.records):
            return None
        return [str(row + 1) for row in range(len(self.records))]


def outcome_of_texts(model: Any, read: Texts, found: Any = None, **details: Any) -> Outcome:
    """Of the texts that the model last learned from, or of those whose assessment is `found`."""
    model.set_params(verbose=False)
    clusters, confidence, scores = (
        (model.labels_, model.confidence_, model.scores_) if found is None else found[:3]
    )
    threshold = model.outlier_threshold_  # models of format 1 have none
    return Outcome(
        model=model,
        data=read.texts,
        records=read.records,
        clusters=clusters,
        confidence=confidence,
        is_outlier=None if threshold is None else scores < threshold,
        labels=read.labels,
        **details,
    )


def probability_table(shares: np.ndarray, is_clustered: np.ndarray | None) -> results.Columns:
    rounded = _spread(np.round(shares.astype(np.float64), 4), is_clustered, np.nan)
    columns = {f"cluster_{cluster}": column for cluster, column in enumerate(rounded.T)}
    return {"row": range(1, len(rounded) + 1), **columns}


def _without_folder(remark: str | Warning) -> str | Warning:
    """A note begins with the path of its file, which may tell of more than the data."""
    path, colon, rest = str(remark).partition(": ")
    is_path = isinstance(remark, str) and colon and os.path.exists(path)
    return f"{Path(path).absolute().name}: {rest}" if is_path else remark


def _spread(values: np.ndarray, is_clustered: np.ndarray | None, filler: float) -> np.ndarray:
    if is_clustered is None:
        return values
    spread = np.full((len(is_clustered), *values.shape[1:]), filler, values.dtype)
    spread[is_clustered] = values
    return spread


def title_for(path: str) -> str:
    return "Clusters" if path == STDIN else f"Clusters of {Path(path).absolute().name}"


def score(labels: Sequence[str], clusters: np.ndarray) -> dict[str, float]:
    """Agreement with known labels, over the rows that have one."""
    from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

    from .. import metrics

    codes = {label: code for code, label in enumerate(dict.fromkeys(labels))}
    known = np.array([label != "" for label in labels])
    pair = np.array([codes[label] for label in labels])[known], clusters[known]
    return {
        "nmi": float(normalized_mutual_info_score(*pair)),
        "ari": float(adjusted_rand_score(*pair)),
        "accuracy": metrics.accuracy(*pair),
        "purity": metrics.purity(*pair),
        "entropy": metrics.entropy(*pair),
        "n_labelled": int(known.sum()),
    }


def describe_scores(scores: Mapping[str, float]) -> str:
    return (
        "Against {n_labelled:,} labels: NMI {nmi:.3f}, ARI {ari:.3f}, accuracy {accuracy:.3f}, "
        "purity {purity:.3f}"
    ).format(**scores)
