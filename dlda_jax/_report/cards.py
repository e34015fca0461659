"""What the report says of each cluster, and of the rows that fit none."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._plot.clusters import Clustering
from .._plot.colors import cluster_color, ink_on
from .._plot.features import standard_scores
from .._plot.layout import unit_length
from .._text.texts import as_string
from .wording import shorten

_N_TYPICAL = 3
_N_UNUSUAL = 10
# A card folds a long text, so this only guards the file's size.
_MOST_CHARACTERS = 20_000


@dataclass(frozen=True, kw_only=True)
class Outliers:
    """How many texts fit no cluster, in all and by their nearest one, and the most unusual.

    `ranks` puts the texts in order from the most unusual, so the first `count` are outliers.
    Of those, `n_unassigned` have no nearest cluster. An example is a row's name, cluster and text.
    """

    count: int
    n_unassigned: int
    by_cluster: np.ndarray
    ranks: np.ndarray
    examples: list[tuple[str, int, str]]


def cluster_cards(clustering: Clustering, row_names: list[str] | None) -> list[dict[str, Any]]:
    table, cards = clustering.table, []
    total, has_rivals = table["size"].sum(), clustering.n_clusters > 1
    summaries = dict(enumerate(clustering.summary.table))
    for row in table:
        own = summaries.get(row["cluster"], {})
        cluster, color = row["cluster"], cluster_color(row["cluster"])
        members = np.flatnonzero(clustering.labels == cluster) if cluster >= 0 else np.empty(0, int)
        confidence = clustering.confidence[members]
        if clustering.presence is not None:
            typical = _typical_rows(clustering, members, row_names)
        else:
            typical = _typical_texts(clustering, members, row["typical"][:_N_TYPICAL])
        cards.append(
            {
                "number": cluster,
                "name": shorten(row["name"]),
                "size": row["size"],
                "share": row["size"] / total,
                "color": color,
                "ink": ink_on(color),
                "confidence": confidence.mean() if len(members) and has_rivals else None,
                "n_unsure": np.count_nonzero(confidence < 0.5),
                "terms": row["terms"],
                "id": own.get("id"),
                "total": None if clustering.is_new else own.get("total"),
                "typical": [shorten(text, _MOST_CHARACTERS) for text in typical],
            }
        )
    return cards


def find_outliers(clustering: Clustering, row_names: list[str] | None) -> Outliers | None:
    threshold, scores = getattr(clustering.model, "outlier_threshold_", None), clustering.scores
    if threshold is None or scores is None or not len(scores):
        return None
    scores = np.where(clustering.labels < 0, -np.inf, scores)
    order, labels = np.argsort(scores, kind="stable"), clustering.labels
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    rows = order[: np.count_nonzero(scores < threshold)]
    assigned = rows[labels[rows] >= 0]
    examples: dict[str, int] = {}
    for row in assigned.tolist() if clustering.texts else ():
        examples.setdefault(as_string((clustering.texts or [])[row]), row)
        if len(examples) == _N_UNUSUAL:
            break
    return Outliers(
        count=len(rows),
        n_unassigned=len(rows) - len(assigned),
        by_cluster=np.bincount(labels[assigned], minlength=clustering.n_clusters),
        ranks=ranks,
        examples=[
            (_row_name(row, row_names), labels[row], shorten(text, _MOST_CHARACTERS))
            for text, row in examples.items()
        ],
    )


def _typical_texts(clustering: Clustering, members: np.ndarray, kept: tuple[str, ...]) -> list[str]:
    """The model's own, in full, if they are among these texts; else others that are."""
    if clustering.texts is None:
        return list(kept)
    if not len(members) or clustering.embedding is None:
        return []
    texts = clustering.texts

    def in_full(start: str) -> str | None:
        own = (as_string(texts[row]) for row in members.tolist())
        if start.endswith("…"):
            return next((text for text in own if text.startswith(start[:-1])), None)
        return start if start in own else None

    found = [text for text in map(in_full, kept) if text is not None]
    if found and len(found) == len(kept):
        return found
    center = clustering.model.cluster_centers_[clustering.labels[members[0]]]
    closest = _best(unit_length(clustering.embedding[members]) @ center)
    return [as_string(texts[row]) for row in members[closest].tolist()]


def _typical_rows(
    clustering: Clustering, members: np.ndarray, row_names: list[str] | None
) -> list[str]:
    if not len(members) or clustering.presence is None:
        return []
    table, features, lines = clustering.presence, clustering.features, []
    model, cluster = clustering.model, clustering.labels[members[0]]
    has = table.has[members][:, : features.n_answers]
    fits = unit_length(has) @ model.feature_probs_[cluster]
    if features.amounts:
        scores = standard_scores(table.numbers[members], features.amounts)
        gaps = np.isnan(table.numbers[members]).mean(axis=1)
        fits = fits - np.square(scores - scores.mean(axis=0)).mean(axis=1) - gaps
    for at in _best(fits):
        listed = [features.names[column] for column in has[[at]].indices]
        amounts = zip(features.amounts, table.numbers[members[at]], strict=True)
        listed += [f"{features.items[own.item]}={x:.15g}" for own, x in amounts if not np.isnan(x)]
        lines.append(f"Row {_row_name(members[at], row_names)}: {', '.join(listed) or '(none)'}")
    return lines


def _row_name(row: int, row_names: list[str] | None) -> str:
    return shorten(row_names[row]) if row_names else f"{row + 1:,}"


def _best(scores: np.ndarray) -> list[int]:
    """The places of the highest. Equal rows score equally, so this keeps one of each."""
    return np.unique(-scores.round(6), return_index=True)[1][:_N_TYPICAL].tolist()
