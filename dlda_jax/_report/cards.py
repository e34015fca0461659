"""What the report says of each cluster, and of the rows that fit none."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from .._plot.clusters import Clustering
from .._plot.colors import cluster_color, ink_on
from .._text.texts import as_string
from .wording import NAME_CHARACTERS, shorten

CARD_CHARACTERS = 200
_N_TYPICAL = 3
_N_UNUSUAL = 10


@dataclass(frozen=True, kw_only=True)
class Outliers:
    """How many texts fit no cluster, in all and by their nearest one, and the most unusual.

    `ranks` puts the texts in order from the most unusual, so the first `count` are outliers.
    """

    count: int
    by_cluster: np.ndarray
    ranks: np.ndarray
    examples: list[tuple[int, str]]


def cluster_cards(clustering: Clustering, row_names: list[str] | None) -> list[dict[str, Any]]:
    table, cards = clustering.table, []
    for row in table:
        cluster, color = row["cluster"], cluster_color(row["cluster"])
        members = np.flatnonzero(clustering.labels == cluster) if cluster >= 0 else np.empty(0, int)
        confidence = clustering.confidence[members]
        typical = row["typical"][:_N_TYPICAL] or _typical(clustering, members, row_names)
        cards.append(
            {
                "number": cluster,
                "name": shorten(row["name"], NAME_CHARACTERS),
                "size": row["size"],
                "share": row["size"] / table["size"].sum(),
                "color": color,
                "ink": ink_on(color),
                "confidence": confidence.mean() if len(members) else None,
                "n_unsure": np.count_nonzero(confidence < 0.5),
                "terms": row["terms"],
                "typical": [shorten(text, CARD_CHARACTERS) for text in typical],
            }
        )
    return cards


def find_outliers(clustering: Clustering) -> Outliers | None:
    threshold, scores = getattr(clustering.model, "outlier_threshold_", None), clustering.scores
    if threshold is None or scores is None or not len(scores):
        return None
    order, labels = np.argsort(scores, kind="stable"), clustering.labels
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    rows = order[: np.count_nonzero(scores < threshold)]
    examples: dict[str, int] = {}
    for row in rows[labels[rows] >= 0].tolist() if clustering.texts else ():
        examples.setdefault(as_string((clustering.texts or [])[row]), labels[row])
        if len(examples) == _N_UNUSUAL:
            break
    return Outliers(
        count=len(rows),
        by_cluster=np.roll(np.bincount(labels[rows] + 1, minlength=clustering.n_clusters + 1), -1),
        ranks=ranks,
        examples=[(cluster, shorten(text, CARD_CHARACTERS)) for text, cluster in examples.items()],
    )


def _typical(clustering: Clustering, members: np.ndarray, row_names: list[str] | None) -> list[str]:
    """Distinct members at the smallest angle to their cluster's rates or centre."""
    if not len(members):
        return []
    model, cluster = clustering.model, clustering.labels[members[0]]
    if clustering.texts is not None and clustering.embedding is not None:
        rows = _closest(members, clustering.embedding, model.cluster_centers_[cluster])
        return [as_string(clustering.texts[row]) for row in rows]
    if clustering.presence is None:
        return []
    has, names, lines = clustering.presence.has, clustering.features.names, []
    for row in _closest(members, has, model.feature_probs_[cluster]):
        listed = ", ".join(names[column] for column in has[[row]].indices[:CARD_CHARACTERS])
        lines.append(f"{row_names[row] if row_names else f'Row {row + 1:,}'}: {listed or '(none)'}")
    return lines


def _closest(members: np.ndarray, vectors: Any, center: np.ndarray) -> list[int]:
    # Equal rows score equally, so this keeps one of each.
    _, firsts = np.unique(-(normalize(vectors[members]) @ center).round(6), return_index=True)
    return members[firsts[:_N_TYPICAL]].tolist()
