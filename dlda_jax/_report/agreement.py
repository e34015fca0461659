"""How clusters compare with the user's own labels."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

from ..metrics import accuracy, purity
from .wording import shorten


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """Scores over the labelled rows, and each cluster's most common labels with their shares."""

    n_labelled: int
    purity: float
    accuracy: float
    nmi: float
    main_labels: dict[int, list[tuple[str, float]]]


def compare_with_labels(clusters: np.ndarray, labels: list[str]) -> Agreement | None:
    known = [label for label in labels if label]
    if not known:
        return None
    clusters = clusters[np.array([bool(label) for label in labels])]
    code_of: dict[str, int] = {}
    codes = np.array([code_of.setdefault(label, len(code_of)) for label in known])
    sizes = Counter(clusters.tolist())
    main: dict[int, list[tuple[str, float]]] = {
        cluster: [] for cluster in sorted(sizes, key=lambda cluster: (cluster < 0, cluster))
    }
    for (cluster, label), count in Counter(
        zip(clusters.tolist(), known, strict=True)
    ).most_common():
        if len(main[cluster]) < 3:
            main[cluster].append((shorten(label, 100), count / sizes[cluster]))
    return Agreement(
        n_labelled=len(known),
        purity=purity(codes, clusters),
        accuracy=accuracy(codes, clusters),
        nmi=float(normalized_mutual_info_score(codes, clusters)),
        main_labels=main,
    )
