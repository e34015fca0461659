"""Texts on subjects that a model has not seen: outliers, and clusters that updates open."""

import copy

import numpy as np
from sklearn.metrics import roc_auc_score

from dlda_jax import TextClusterer

from ..common import read_text_set, sample_of
from ..quality.peers import encode


def outliers(seed: int) -> dict[str, float]:
    return _strays_in_a_fit(seed) | _strays_after_a_fit(seed)


def updates(seed: int) -> dict[str, float]:
    found = _stack_overflow(seed) | _trickle(seed)
    for field in ("math", "cond-mat", "none"):
        found |= _new_field(field, seed)
    return found


def _arrays(name: str) -> tuple[np.ndarray, np.ndarray]:
    texts, labels, _ = read_text_set(name)
    return np.array(texts, object), labels


def _strays_in_a_fit(seed: int) -> dict[str, float]:
    """A banking cluster is one in which most texts are banking's."""
    banking, strays = read_text_set("banking").texts, sample_of("home", 600, seed).texts
    model = TextClusterer(random_state=seed).fit(banking + strays)
    found, is_stray = model.assess(banking + strays), np.arange(len(model.labels_)) >= len(banking)
    is_banking = 2 * np.bincount(found.labels + 1, is_stray) < np.bincount(found.labels + 1)
    is_hidden = is_banking[found.labels + 1] & ~found.is_outlier
    return {
        "strays unflagged in a banking cluster": is_hidden[is_stray].mean(),
        "banking flagged": found.is_outlier[~is_stray].mean(),
    }


def _strays_after_a_fit(seed: int) -> dict[str, float]:
    """Fitted on half of `home` less three themes, and scored on the other half."""
    (texts, labels), vectors = _arrays("home"), encode(read_text_set("home"))
    rng, themes = np.random.default_rng(seed), np.array([one.split("/")[0] for one in labels])
    is_new = np.isin(themes, rng.choice(np.unique(themes), 3, replace=False))
    is_later, found = rng.random(len(texts)) < 0.5, {}
    for name, given in (("words", None), ("encoder", vectors)):
        first, later = (
            {"texts": texts[rows], "embeddings": None if given is None else given[rows]}
            for rows in (~is_later & ~is_new, is_later)
        )
        placed = TextClusterer(random_state=seed).fit(**first).assess(**later)
        found |= {
            f"{name}: AUROC": roc_auc_score(~is_new[is_later], placed.scores),
            f"{name}: new flagged": placed.is_outlier[is_new[is_later]].mean(),
            f"{name}: known flagged": placed.is_outlier[~is_new[is_later]].mean(),
        }
    return found


def _stack_overflow(seed: int) -> dict[str, float]:
    texts, labels = _arrays("stackoverflow")
    order = np.random.default_rng(seed).permutation(len(texts))
    model = TextClusterer(20, random_state=seed).fit(texts[order[:3000]])
    for batch in order[3000:18_000].reshape(50, 300):
        model.partial_fit(texts[batch])
    new_tags = np.random.default_rng(seed).choice(np.unique(labels), 5, replace=False)
    first, later = order[:4000][~np.isin(labels[order[:4000]], new_tags)], order[4000:6000]
    fewer = TextClusterer(15, random_state=seed).fit(texts[first])
    before, found = fewer.labels_, fewer.partial_fit(texts[later]).labels_
    # A tag has a cluster of its own if each holds most of the other's texts.
    n_own = sum(
        2 * np.sum((labels[later] == tag) & (found == cluster))
        > max(np.sum(labels[later] == tag), np.sum(found == cluster))
        for tag in new_tags
        for cluster in range(15, fewer.n_clusters_)
    )
    return {
        "opened by 50 updates on known tags": model.n_clusters_ - 20,
        "opened by 5 new tags": fewer.n_clusters_ - 15,
        "new tags with their own cluster": n_own,
        "old texts that stay": np.mean(fewer.predict(texts[first]) == before),
    }


def _trickle(seed: int) -> dict[str, float]:
    """Batches of 60 requests on known subjects, and 4 about coffee."""
    (texts, labels), rng = _arrays("home"), np.random.default_rng(seed)
    is_coffee = np.char.endswith(labels, "coffee")
    known, coffee = (rng.permutation(texts[rows]) for rows in (~is_coffee, is_coffee))
    first = TextClusterer(random_state=seed).fit(known[1200:])
    model, plain, n_batches, flagged = copy.deepcopy(first), first, 0, 1.0
    n_clusters, probes = first.n_clusters_, coffee[40:]
    while n_batches < 10 and not np.any(model.predict(probes) >= n_clusters):
        flagged = min(flagged, model.assess(probes).is_outlier.mean())
        model.partial_fit([*known[:600].reshape(10, 60)[n_batches], *coffee[4 * n_batches :][:4]])
        n_batches += 1
    for batch in known[:1200].reshape(20, 60):
        plain.partial_fit(batch)
    return {
        "batches until coffee opens": n_batches,
        "further coffee flagged until then": flagged,
        "further coffee in its cluster": np.mean(model.predict(probes) >= n_clusters),
        "opened by 20 updates without coffee": plain.n_clusters_ - n_clusters,
    }


def _new_field(field: str, seed: int) -> dict[str, float]:
    """Fitted on half of the titles without a field, and updated with all the rest."""
    texts, labels = _arrays("arxiv")
    is_first = (np.random.default_rng(seed).random(len(texts)) < 0.5) & (labels != field)
    model = TextClusterer(random_state=seed).fit(texts[is_first])
    n_clusters, is_field = model.n_clusters_, labels[~is_first] == field
    is_opened = model.partial_fit(texts[~is_first]).labels_ >= n_clusters
    found = {f"{field}: opened": model.n_clusters_ - n_clusters}
    if is_field.any():
        found[f"{field}: in new clusters"] = is_opened[is_field].mean()
        found[f"{field}: others in new clusters"] = is_opened[~is_field].mean()
    return found
