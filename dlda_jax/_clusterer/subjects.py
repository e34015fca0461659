"""Several subjects in one text, each shown by a sentence or a clause."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import regex

from .._text.texts import Text, as_string
from . import recipe
from .batch import place
from .model import TextModel
from .reading import Reading

# The marks that end a sentence or a clause, but not those within "2.4" or "1,000".
_BREAK = regex.compile(
    r"(?<=\p{Terminal_Punctuation})\s+|(?<=[。！？，；、])|\s*\n\s*|\s+[-–—/|]+\s+"
    r"|\s+(?=(?:and|but|also|whereas|und|aber|et|mais|pero)\s)",
    regex.IGNORECASE,
)


class Passages(NamedTuple):
    """For the texts with several subjects: each row, cluster and the words that show it."""

    rows: np.ndarray
    clusters: np.ndarray
    passages: list[str]


def find_passages(
    model: TextModel, texts: list[Text], labels: np.ndarray, read: Callable[[list[Text]], Reading]
) -> Passages:
    """A clause shows a further subject if it fits that well, and the text's others not at all."""
    split: list[list[str]] = [
        _BREAK.split(text.strip()) if isinstance(text, str) else [] for text in texts
    ]
    split = [[*filter(None, clauses)] if len(clauses) > 1 else [] for clauses in split]
    clauses = [clause for own in split for clause in own]
    if not clauses:
        return Passages(np.empty(0, int), np.empty(0, int), [])
    placed = place(model, read([*clauses]))
    centers, ends = model.records.centers, np.cumsum([len(own) for own in split])
    is_fit = placed.scores >= recipe.CLAUSE_SCORE * (model.outlier_threshold or 0)
    found: list[tuple[int, int, str]] = []
    for row in np.flatnonzero(np.diff(ends, prepend=0) * (labels >= 0)).tolist():
        own = np.arange(ends[row] - len(split[row]), ends[row])
        cosines = placed.embedding[own] @ centers.T
        shown = {int(labels[row]): clauses[own[cosines[:, labels[row]].argmax()]]}
        for at in np.argsort(-placed.scores[own], kind="stable"):
            cluster = int(placed.labels[own[at]])
            lead = cosines[at, cluster] - cosines[at, list(shown)].max()
            if is_fit[own[at]] and cluster >= 0 and lead > recipe.CLAUSE_LEAD:
                shown[cluster] = clauses[own[at]]
        if len(set(shown.values())) < len(shown):
            # No clause shows the text's own cluster, as when a correction put it there.
            shown[int(labels[row])] = as_string(texts[row])
        if len(shown) > 1:
            found += [(row, cluster, clause) for cluster, clause in shown.items()]
    rows, clusters = (np.array([one[at] for one in found], int) for at in (0, 1))
    return Passages(rows, clusters, [one[2] for one in found])
