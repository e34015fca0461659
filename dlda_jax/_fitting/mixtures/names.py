"""What sets each cluster apart, in words."""

from collections import Counter
from collections.abc import Callable

import numpy as np

_NAME_FEATURES = 3
_SUMMARY_FEATURES = 10

# A column, and whether the cluster has it more often than others do.
_Term = tuple[int, bool]


def describe_clusters(
    defining: dict[str, np.ndarray],
    bar: float,
    probs: np.ndarray,
    sizes: np.ndarray,
    items: np.ndarray,
    spell: Callable[[int, bool], str],
) -> tuple[list[str], list[tuple[str, ...]], list[list[_Term]]]:
    """Each cluster's name, and as text and as they are its strongest terms, which begin the name.

    Terms beyond the name's need evidence above the `bar`. `items` is the item of each column, and
    `spell` gives a term's text. No two names are alike.
    """
    terms = [_strongest(defining, bar, cluster, items) for cluster in range(len(probs))]
    leads = [frozenset(own[:_NAME_FEATURES]) for own in terms]
    for cluster, lead in enumerate(leads):
        twins = [other for other, same in enumerate(leads) if same == lead and other != cluster]
        if lead and twins:
            kept = terms[cluster][: _NAME_FEATURES - 1]
            taken = np.isin(items, [items[column] for column, _ in kept])
            found = _separating(
                probs[cluster], np.average(probs[twins], 0, sizes[twins] + 1), taken
            )
            terms[cluster] = list(dict.fromkeys(kept + found + terms[cluster]))[:_SUMMARY_FEATURES]
    texts = [tuple(spell(*term) for term in own) for own in terms]
    repeats = Counter(frozenset(own[:_NAME_FEATURES]) for own in texts)
    names = []
    for cluster, own in enumerate(texts):
        lead_text = own[:_NAME_FEATURES]
        number = f" ({cluster})" if repeats[frozenset(lead_text)] > 1 else ""
        names.append(", ".join(lead_text) + number if own else f"cluster {cluster}")
    return names, texts, terms


def _strongest(
    defining: dict[str, np.ndarray], bar: float, cluster: int, items: np.ndarray
) -> list[_Term]:
    """One term an item. What a cluster has says more than what it lacks, so it comes first."""
    own = {name: column[defining["cluster"] == cluster] for name, column in defining.items()}
    is_weak = own["evidence"] <= bar
    order = np.lexsort([-own["evidence"], own["is_absence"], is_weak])
    first = order[np.sort(np.unique(items[own["feature"][order]], return_index=True)[1])]
    kept = first[: np.clip(np.count_nonzero(~is_weak[first]), _NAME_FEATURES, _SUMMARY_FEATURES)]
    return list(zip(own["feature"][kept].tolist(), own["is_higher"][kept].tolist(), strict=True))


def _separating(own: np.ndarray, others: np.ndarray, taken: np.ndarray) -> list[_Term]:
    """The column not `taken` whose rates differ most, if any does."""
    differences = np.where(taken, 0, own - others)
    # Of two answers that tie, name the one that is given.
    column = int((np.abs(differences) + 1e-6 * differences).argmax())
    return [(column, bool(differences[column] > 0))] if abs(differences[column]) > 1e-3 else []
