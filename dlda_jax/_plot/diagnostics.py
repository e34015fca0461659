"""How a fit went: its trace, the choice of the number of clusters, and the auxiliary text."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .kinds import is_kind

_MAX_POINTS = 500
_N_BINS = 40


@dataclass(frozen=True, kw_only=True)
class Curve:
    x: np.ndarray
    y: np.ndarray
    x_label: str
    y_label: str
    measure: str
    chosen: int | None = None
    # The first number of clusters that cannot be identified.
    limit: int | None = None

    @property
    def has_dots(self) -> bool:
        return len(self.x) <= 40


@dataclass(frozen=True, kw_only=True)
class Relevance:
    """A histogram of the auxiliary texts' scores."""

    edges: np.ndarray
    used: np.ndarray
    left_out: np.ndarray
    x_label: str = "Relevance"
    y_label: str = "Auxiliary texts"


def convergence_curve(model: Any) -> Curve | None:
    """Of a model, or of the topic model or clusterer inside a `TextClusterer`."""
    history = getattr(model, "history_", None)
    if history is None:
        return None
    name = "log_joint" if "log_joint" in history else "objective"
    better = "lower" if getattr(model, "method", None) == "self-taught" else "higher"
    label = f"{name.replace('_', ' ').capitalize()} ({better} is better)"
    return _curve(history, "iteration", name, "Iteration", label)


def selection_curve(source: Any) -> Curve | None:
    """From a selection's result, or a `TextClusterer` that chose its own number."""
    limit = None
    if is_kind(source, "TopicSelection"):
        labels = "Number of topics", f"{source.criterion.capitalize()} (higher is better)"
        return _curve(source.table, "n_topics", source.criterion, *labels, source.n_topics)
    if is_kind(source, "Selection"):
        table, column, chosen = source.table, source.criterion, source.n_clusters
        name = "Held-out deviance" if column == "heldout" else column.upper()
        label = "p-value of the extra cluster" if column == "blrt" else f"{name} (lower is better)"
        beyond = table["n_clusters"][~table["identified"]] if "identified" in table else []
        limit = min(beyond, default=source.stopped_at)
    elif getattr(source, "selection_table_", None) is not None:
        table, column = source.selection_table_, "score"
        # Not n_clusters_, which edits change.
        chosen = int(table["n_clusters"][table["score"].argmax()])
        label = "Score (higher is better)"
    else:
        return None
    curve = _curve(table, "n_clusters", column, "Number of clusters", label, chosen)
    return curve and replace(curve, limit=limit)


def relevance_histogram(model: Any) -> Relevance | None:
    scores, is_used = model.auxiliary_relevance_, model.auxiliary_used_
    if scores is None or is_used is None or not len(scores):
        return None
    edges = np.linspace(0, max(float(scores.max()), 0.1), _N_BINS + 1)
    scores = scores.clip(0, None)
    return Relevance(
        edges=edges,
        used=np.histogram(scores[is_used], edges)[0],
        left_out=np.histogram(scores[~is_used], edges)[0],
    )


def _curve(
    table: Any, by: str, measure: str, x_label: str, y_label: str, chosen: int | None = None
) -> Curve | None:
    x, y = table[by], table[measure]
    kept = np.flatnonzero(np.isfinite(y))
    if not len(kept):
        return None
    kept = kept[np.argsort(x[kept])]
    if chosen is None and len(kept) > _MAX_POINTS:
        kept = kept[np.linspace(0, len(kept) - 1, _MAX_POINTS).round().astype(int)]
    return Curve(
        x=x[kept], y=y[kept], x_label=x_label, y_label=y_label, measure=measure, chosen=chosen
    )
