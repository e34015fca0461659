"""How clusters compare with the user's own labels."""

from dataclasses import dataclass

import numpy as np

from .wording import shorten

_N_MAIN_LABELS = 3


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """Scores over the labelled rows, and each cluster's most common labels with their shares.

    `codes` gives each row's place in the sorted `names`, or -1 without a label.
    """

    names: list[str]
    codes: np.ndarray
    n_labelled: int
    purity: float
    accuracy: float
    nmi: float
    main_labels: dict[int, list[tuple[str, float]]]


def compare_with_labels(clusters: np.ndarray, labels: list[str]) -> Agreement | None:
    distinct = sorted(set(labels) - {""})
    if not distinct:
        return None
    # Slow to import, and most reports have no labels.
    from sklearn.metrics import normalized_mutual_info_score

    from ..metrics import accuracy, purity

    code_of = {"": -1} | {label: code for code, label in enumerate(distinct)}
    codes = np.fromiter(map(code_of.__getitem__, labels), np.int64, len(labels))
    names = [shorten(label) for label in distinct]
    known, clusters = codes[codes >= 0], clusters[codes >= 0]
    main = {}
    for cluster in sorted(np.unique(clusters).tolist(), key=lambda own: (own < 0, own)):
        counts = np.bincount(known[clusters == cluster])
        most = np.argsort(-counts, kind="stable")[:_N_MAIN_LABELS]
        main[cluster] = [
            (names[code], counts[code] / counts.sum()) for code in most if counts[code]
        ]
    return Agreement(
        names=names,
        codes=codes,
        n_labelled=len(known),
        purity=purity(known, clusters),
        accuracy=accuracy(known, clusters),
        nmi=float(normalized_mutual_info_score(known, clusters)),
        main_labels=main,
    )
