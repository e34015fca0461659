"""Seeds, outliers and updates, scored on labelled data. Labels choose the seeds and the splits.

python -m bench.steering            # about 3 minutes
python -m bench.steering --small    # one small set each, and nothing is written
"""

import argparse
import copy
import warnings

import numpy as np
from sklearn.metrics import normalized_mutual_info_score, roc_auc_score

from dlda_jax import TextClusterer

from .common import MAIN_SETS, read_text_set, write_result

# How many classes the first fit does not see, and how many random choices of them are run.
LEFT_OUT = {"stackoverflow": (5, 3), "banking": (15, 5), "news_zh": (3, 1), "tweet": (20, 1)}
N_EXAMPLES = 5


def few_shot(name: str) -> float:
    """The share of the other texts that get their class's name."""
    texts, labels, auxiliary = read_text_set(name)
    rng, is_other, seeds = np.random.default_rng(0), np.ones(len(texts), bool), {}
    for label in np.unique(labels).tolist():
        rows = rng.permutation(np.flatnonzero(labels == label))[:N_EXAMPLES]
        seeds[label], is_other[rows] = [texts[row] for row in rows], False
    model = TextClusterer(len(seeds), random_state=0).fit(texts, auxiliary=auxiliary, seeds=seeds)
    names = np.append(model.cluster_names_, None)[model.labels_]
    return np.mean((names == labels)[is_other])


def left_out(name: str, n_left_out: int, seed: int) -> dict[str, float]:
    """Fit on half of the texts less some classes; then score the other half, and learn from it."""
    listed, labels, _ = read_text_set(name)
    texts, classes, rng = np.array(listed, object), np.unique(labels), np.random.default_rng(seed)
    new_classes = rng.choice(classes, n_left_out, replace=False)
    is_new, is_later = np.isin(labels, new_classes), rng.random(len(texts)) < 0.5
    is_first = ~is_later & ~is_new
    is_used = is_first | is_later
    first = TextClusterer(len(classes) - n_left_out, random_state=seed).fit(texts[is_first])
    scores = first.score_samples(texts)
    is_flagged = scores < first.outlier_threshold_

    updated = copy.deepcopy(first).partial_fit(texts[is_later])
    found = updated.predict(texts)
    refit = TextClusterer(len(classes), random_state=seed).fit(texts[is_used])
    nothing_new = copy.deepcopy(first).partial_fit(texts[is_later & ~is_new])
    # A class has a cluster of its own if each holds most of the other's texts.
    n_own = sum(
        2 * np.sum(is_used & (labels == label) & (found == cluster))
        > max(np.sum(is_used & (labels == label)), np.sum(is_used & (found == cluster)))
        for label in new_classes
        for cluster in range(first.n_clusters_, updated.n_clusters_)
    )
    return {
        "auroc": roc_auc_score(~is_new[is_later], scores[is_later]),
        "auroc_with_fitted": roc_auc_score(~is_new, scores),
        "flagged_known": is_flagged[is_later & ~is_new].mean(),
        "flagged_new": is_flagged[is_later & is_new].mean(),
        "kept": np.mean(found[is_first] == first.labels_),
        "opened": updated.n_clusters_ - first.n_clusters_,
        "own_clusters": n_own,
        "nmi": normalized_mutual_info_score(labels[is_used], found[is_used]),
        "nmi_refit": normalized_mutual_info_score(labels[is_used], refit.labels_),
        "opened_by_nothing_new": nothing_new.n_clusters_ - first.n_clusters_,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true")
    is_small = parser.parse_args().small
    warnings.filterwarnings("ignore", ".*had no known word")
    result: dict[str, dict] = {"seeds": {}, "left_out": {}}
    for name in ["requests_de"] if is_small else MAIN_SETS:
        result["seeds"][name] = few_shot(name)
        print(name, result["seeds"][name], flush=True)
    for name, (n_left_out, n_runs) in ({"requests_de": (3, 1)} if is_small else LEFT_OUT).items():
        runs = [left_out(name, n_left_out, seed) for seed in range(n_runs)]
        result["left_out"][name] = {key: [run[key] for run in runs] for key in runs[0]}
        print(
            name,
            {key: np.round(row, 3).tolist() for key, row in result["left_out"][name].items()},
            flush=True,
        )
    if not is_small:
        write_result("steering", result)


if __name__ == "__main__":
    main()
