"""What the report shows of a text model alone."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from .._plot import diagnostics
from .._plot.clusters import Clustering
from .._plot.topics import topic_shares
from .._table import Table
from .wording import shorten

_N_PAIRS, _N_MOVES = 10, 6


@dataclass(frozen=True, kw_only=True)
class Mark:
    """Texts that the search can single out, each with what its result says of it.

    `phrase` follows their number, as in "3 texts that were corrected".
    """

    option: str
    phrase: str
    remarks: dict[int, str]


class SubjectPair(NamedTuple):
    """Two clusters that share texts, and the `passages` of one of those."""

    n_texts: int
    passages: dict[int, str]


def of_texts(clustering: Clustering, passages: Table | None) -> dict[str, Any]:
    model = clustering.model
    used = model.auxiliary_used_
    without = "lda-short" if model.topic_model_ is not None else "direct"
    changes = None if clustering.is_new else model.changes_
    moved = list(changes.table) if changes and "is_corrected" in changes.table else []
    subjects = _subjects(clustering, passages)
    marks = _moves_marks(moved) | _subjects_marks(clustering, subjects)
    return {
        "comparison": (model.method, without) if used is not None and used.any() else None,
        "changes": changes,
        "moves": _moves(moved),
        "n_several": len(subjects),
        "subject_pairs": _pairs(subjects),
        "marks": {name: mark for name, mark in marks.items() if mark.remarks},
        "is_calibrated": model.is_calibrated_,
        "topics": topic_shares(model),
        "relevance": diagnostics.relevance_histogram(model),
        "auxiliary_notes": [note for note in clustering.summary.notes if "auxiliary" in note],
    }


def _moves(moved: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The commonest ways that texts went after a correction."""
    ways = Counter((row["before"], row["after"]) for row in moved)
    corrected = Counter((row["before"], row["after"]) for row in moved if row["is_corrected"])
    return [
        {
            "before": way[0],
            "after": way[1],
            "corrected": corrected[way],
            "others": n - corrected[way],
        }
        for way, n in ways.most_common(_N_MOVES)
    ]


def _moves_marks(moved: list[dict[str, Any]]) -> dict[str, Mark]:
    def remarks(is_corrected: bool, verb: str) -> dict[int, str]:
        own = (row for row in moved if row["is_corrected"] == is_corrected)
        return {row["row"]: f"{verb} from “{shorten(row['before'])}”" for row in own}

    return {
        "corrected": Mark(
            option="Corrected", phrase="moved by a correction", remarks=remarks(True, "Corrected")
        ),
        "moved": Mark(
            option="Moved with them",
            phrase="moved with the corrections",
            remarks=remarks(False, "Moved"),
        ),
    }


def _subjects(clustering: Clustering, passages: Table | None) -> dict[int, dict[int, str]]:
    """By row and cluster."""
    if passages is None:
        return {}
    if not isinstance(passages, Table) or "passage" not in passages:
        raise ValueError("passages must be those of model.assess(texts).")
    subjects: dict[int, dict[int, str]] = defaultdict(dict)
    for own in passages:
        subjects[own["row"]][own["cluster"]] = shorten(own["passage"])
    labels = clustering.labels
    for row, shown in subjects.items():
        if row >= len(labels) or labels[row] not in shown or max(shown) >= clustering.n_clusters:
            raise ValueError("passages are of other texts, or from before the model's last change.")
    return subjects


def _subjects_marks(clustering: Clustering, subjects: dict[int, dict[int, str]]) -> dict[str, Mark]:
    names = clustering.table["name"]
    remarks = {
        row: " ".join(
            f"Also about {cluster} ({shorten(names[cluster])}): “{passage}”"
            for cluster, passage in shown.items()
            if cluster != clustering.labels[row]
        )
        for row, shown in subjects.items()
    }
    return {
        "several": Mark(option="Several subjects", phrase="on several subjects", remarks=remarks)
    }


def _pairs(subjects: dict[int, dict[int, str]]) -> list[SubjectPair]:
    rows = defaultdict(list)
    for row, shown in subjects.items():
        for pair in combinations(sorted(shown), 2):
            rows[pair].append(row)
    commonest = sorted(rows.items(), key=lambda entry: -len(entry[1]))[:_N_PAIRS]
    return [
        SubjectPair(len(own), {cluster: subjects[own[0]][cluster] for cluster in pair})
        for pair, own in commonest
    ]


def by_theme(clustering: Clustering, cards: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The cards under their themes, the largest first. Those that have none come last, unnamed."""
    themes = getattr(clustering.model, "themes_", None)
    if themes is None:
        return [{"name": None, "cards": cards}]
    groups: list[dict[str, Any]] = []
    for theme in np.unique(themes).tolist():
        own = [cards[cluster] for cluster in np.flatnonzero(themes == theme)]
        sums = {name: sum(card[name] for card in own) for name in ("size", "share")}
        name = shorten(clustering.model.theme_names_[theme])
        groups.append({"name": name, "number": theme, "cards": own, **sums})
    groups.sort(key=lambda group: -group["size"])
    return [*groups, {"name": None, "cards": cards[len(themes) :]}]
