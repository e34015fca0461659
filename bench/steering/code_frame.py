"""From clusters to a code frame: seeds, corrections, themes, several subjects and trends."""

import copy
from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import normalized_mutual_info_score

from dlda_jax import TextClusterer

from ..common import sample_of
from ..quality.peers import encode

SETS = ("arxiv", "reuters", "stackoverflow", "banking", "home")
N_EXAMPLES, N_PAIRS, N_DEALS = 5, 500, 200


@cache
def fitted(name: str, seed: int) -> tuple[TextClusterer, np.ndarray, np.ndarray]:
    """A model with the true number; its texts; and the cluster that each one's class matches."""
    texts, labels, auxiliary = sample_of(name)
    classes = np.unique(labels, return_inverse=True)[1]
    model = TextClusterer(classes.max() + 1, random_state=seed).fit(texts, auxiliary=auxiliary)
    shared = np.zeros((model.n_clusters_, model.n_clusters_ + 1))
    np.add.at(shared, (classes, model.labels_), 1)
    clusters = linear_sum_assignment(shared[:, :-1], maximize=True)[1]
    return model, np.array(texts, object), clusters[classes]


def seeds(seed: int) -> dict[str, float]:
    """The share of the other texts that get their class's name."""
    found = {}
    for name in SETS:
        texts, labels, auxiliary = sample_of(name)
        rng, is_other, given = np.random.default_rng(seed), np.ones(len(texts), bool), {}
        for label in np.unique(labels).tolist():
            rows = rng.permutation(np.flatnonzero(labels == label))[:N_EXAMPLES]
            given[label], is_other[rows] = [texts[row] for row in rows], False
        model = TextClusterer(len(given), random_state=seed)
        model.fit(texts, auxiliary=auxiliary, seeds=given)
        found[name] = np.mean((model.cluster_names_[model.labels_] == labels)[is_other])
    return found | {"mean": np.mean([*found.values()])}


def corrections(seed: int) -> dict[str, float]:
    by_set = {name: _corrected(name, seed) for name in SETS}
    means = {key: np.mean([one[key] for one in by_set.values()]) for key in by_set[SETS[0]]}
    keys = ("gain", "broken", "right when sure")
    return means | {f"{name}: {key}": by_set[name][key] for name in SETS for key in keys}


def _corrected(name: str, seed: int) -> dict[str, float]:
    """A random tenth get their class's cluster; or only those of that tenth that were wrong."""
    model, texts, truth = fitted(name, seed)
    order = np.random.default_rng(seed).permutation(len(texts))
    # Equal texts of two classes cannot both be corrected.
    plain = [" ".join(text.casefold().split()) for text in texts[order[: len(texts) // 10]]]
    rows = order[np.unique(plain, return_index=True)[1]]
    rest, was_right = order[len(texts) // 10 :], model.labels_ == truth
    after = copy.deepcopy(model).correct(texts, dict(zip(rows, truth[rows], strict=True)))
    wrong = rows[~was_right[rows]]
    picked = copy.deepcopy(model).correct(texts, dict(zip(wrong, truth[wrong], strict=True)))
    is_right, is_sure = after.labels_ == truth, after.confidence_ >= 0.9
    return {
        "before": was_right[rest].mean(),
        "gain": is_right[rest].mean() - was_right[rest].mean(),
        "broken": 1 - is_right[rest][was_right[rest]].mean(),
        "kept": is_right[rows].mean(),
        "sure": is_sure[rest].mean(),
        "right when sure": is_right[rest][is_sure[rest]].mean(),
        "errors alone: gain": np.mean(picked.labels_[rest] == truth[rest]) - was_right[rest].mean(),
        "errors alone: broken": np.mean((picked.labels_ != truth)[rest][was_right[rest]]),
    }


def themes(seed: int) -> dict[str, float]:
    texts, labels, _ = sample_of("home")
    truth, found = [label.split("/")[0] for label in labels], {}
    for n_clusters, n_themes in (("auto", 18), ("auto", "auto")):
        model = TextClusterer(n_clusters, n_themes=n_themes, random_state=seed).fit(texts)
        by_text = np.append(model.themes_, -1)[model.labels_]
        found[f"NMI, {n_clusters} in {n_themes}"] = normalized_mutual_info_score(truth, by_text)
    found["themes chosen"] = len(model.theme_names_)
    model = TextClusterer(n_themes=18, random_state=seed)
    model.fit(texts, embeddings=encode(sample_of("home")))
    by_text = np.append(model.themes_, -1)[model.labels_]
    return found | {"NMI, with MiniLM": normalized_mutual_info_score(truth, by_text)}


def subjects(seed: int) -> dict[str, float]:
    """Random pairs of texts from different clusters, joined by a full stop."""
    rng, found = np.random.default_rng(seed), {}
    for name in SETS:
        model, texts, _ = fitted(name, seed)
        known, labels = np.flatnonzero(model.labels_ >= 0), model.labels_
        pairs = rng.choice(known, (N_PAIRS, 2))
        pairs = pairs[labels[pairs[:, 0]] != labels[pairs[:, 1]]]
        joined = model.assess([". ".join(pair) for pair in texts[pairs]]).subjects
        found[f"{name}: both"] = np.take_along_axis(joined, labels[pairs], 1).all(axis=1).mean()
        found[f"{name}: one"] = np.mean(model.assess(texts[known]).subjects.sum(axis=1) == 1)
    return {
        key: np.mean([found[f"{name}: {key}"] for name in SETS]) for key in ("both", "one")
    } | found


def trends(seed: int) -> dict[str, float]:
    """Dates of one year, dealt at random, or so that one cluster's share doubles in December."""
    rng, found = np.random.default_rng(seed), {}
    for name in ("reuters", "stackoverflow", "home"):
        model = fitted(name, seed)[0]
        labels, start = model.labels_, np.datetime64("2025-01-01")
        false, true = [], []
        for _ in range(N_DEALS):
            days = rng.integers(365, size=len(labels))
            false.append(np.any(model.trends(start + days)["verdict"] != "steady"))
        for cluster in range(model.n_clusters_):
            odds = np.where(labels == cluster, 2, 1) / (1 + np.mean(labels == cluster))
            is_last = rng.random(len(labels)) < odds * 31 / 365
            days = np.where(is_last, *rng.integers([[334], [0]], [[365], [334]], (2, len(labels))))
            true.append(model.trends(start + days)["verdict"][cluster] == "rising")
        found |= {
            f"{name}: any trend by chance": np.mean(false),
            f"{name}: the largest doubles": true[0],
            f"{name}: any one doubles": np.mean(true),
        }
    return found
