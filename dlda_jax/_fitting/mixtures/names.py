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
    probs: np.ndarray,
    sizes: np.ndarray,
    items: np.ndarray,
    spell: Callable[[int], str],
) -> tuple[list[str], list[tuple[str, ...]]]:
    """Each cluster's name, and the strongest terms, with which the name begins.

    `items` is the item of each column, and `spell` gives a column's text. No two names are alike.
    """
    terms = [_strongest(defining, cluster, items) for cluster in range(len(probs))]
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
    texts = [tuple(("" if has else "not ") + spell(column) for column, has in own) for own in terms]
    repeats = Counter(frozenset(own[:_NAME_FEATURES]) for own in texts)
    names = []
    for cluster, own in enumerate(texts):
        lead_text = own[:_NAME_FEATURES]
        number = f" ({cluster})" if repeats[frozenset(lead_text)] > 1 else ""
        names.append(", ".join(lead_text) + number if own else f"cluster {cluster}")
    return names, texts


def _strongest(defining: dict[str, np.ndarray], cluster: int, items: np.ndarray) -> list[_Term]:
    """One term an item. What a cluster has says more than what it lacks, so it comes first."""
    is_own = defining["cluster"] == cluster
    is_higher = defining["direction"][is_own] == "higher"
    order = np.argsort(~is_higher, kind="stable")
    columns, is_higher = defining["feature"][is_own][order], is_higher[order]
    first = np.sort(np.unique(items[columns], return_index=True)[1])[:_SUMMARY_FEATURES]
    return list(zip(columns[first].tolist(), is_higher[first].tolist(), strict=True))


def _separating(own: np.ndarray, others: np.ndarray, taken: np.ndarray) -> list[_Term]:
    """The column not `taken` whose rates differ most, if any does."""
    differences = np.where(taken, 0, own - others)
    # Of two answers that tie, name the one that is given.
    column = int((np.abs(differences) + 1e-6 * differences).argmax())
    return [(column, bool(differences[column] > 0))] if abs(differences[column]) > 1e-3 else []
