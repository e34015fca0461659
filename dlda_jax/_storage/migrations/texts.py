"""A `TextClusterer`'s fitted state of older formats."""

from typing import Any
from zlib import crc32

import numpy as np

from .words import upgrade_vocabulary

# The methods of format 1 whose clusterer saw words, and not the embedding.
_BY_WORDS = ("direct", "self-taught", "hbbmm")


def _from_1(attributes: dict[str, Any]) -> dict[str, Any]:
    state = dict(attributes)
    labels, n_clusters, table = state["labels_"], state["n_clusters_"], state.pop("_cluster_table")
    sums = np.zeros((n_clusters + 1, state["embedding_"].shape[1]), np.float32)
    np.add.at(sums, labels, state["embedding_"])
    records = {
        "sizes": np.array(table["size"]),
        "word_texts": state.pop("_cluster_word_texts"),
        "centers": _unit(sums[:-1]),
        "descriptions": [{key: row[key] for key in ("name", "words", "typical")} for row in table],
        "given_names": [""] * len(table),
    }
    sizes = np.bincount(labels + 1, minlength=n_clusters + 1)
    return state | {
        "cluster_word_counts_": records["word_texts"],
        "scores_": None,
        "outlier_threshold_": None,
        "_model_state": _model_from_1(state["_model_state"]),
        "_records_state": records,
        "_sizes": sizes,
        "_changes": None,
        # The note on texts without a cluster now follows from the sizes.
        "_notes": state["_notes"][: -1 if sizes[0] else None],
    }


def _model_from_1(state: dict[str, Any]) -> dict[str, Any]:
    rule, owners, known_axes = (
        state["clusterer"],
        state["cluster_numbers"],
        state["confidence_axes"],
    )
    axes = np.pad(known_axes, ((0, len(owners) - len(known_axes)), (0, 0)))[owners]
    is_nearest = state["method"] not in _BY_WORDS and rule.algorithm == "lloyd"
    partition = {
        "centers": (rule.cluster_centers_ if is_nearest else _unit(axes)).astype(np.float32),
        "axes": axes.astype(np.float32),
        "parents": np.full(len(owners), -1),
        "owners": owners,
        "n_clusters": int(owners.max()) + 1,
        "rule": None if is_nearest else rule,
    }
    features = {
        name: state[name] for name in ("idf", "word_vectors", "topic_model", "topic_scales")
    }
    return {
        "method": state["method"],
        "features": features | {"blend": None, "probe": None},
        "partition": partition,
        "added_idf": None,
        "added_vectors": None,
    }


def _from_2(attributes: dict[str, Any]) -> dict[str, Any]:
    state = dict(attributes)
    # A pickle also holds the vocabulary as a cached object.
    state.pop("_vocabulary", None)
    model, records = state["_model_state"], state.pop("_records_state")
    vocabulary = upgrade_vocabulary(state.pop("_vocabulary_state"))
    features, partition = model["features"], dict(model["partition"])
    described, n_clusters = records["descriptions"], len(records["sizes"])
    model = model | {
        "vocabulary": vocabulary,
        "features": features
        | {
            "probe": features["probe"] and features["probe"] | {"prompt": ""},
            "blend": features["blend"] and features["blend"] | {"encoder_weight": 1.5},
            "polarity": None,
        },
        "rule": partition.pop("rule"),
        "partition": partition,
        "records": records
        | {
            "descriptions": [{key: one[key] for key in ("name", "words")} for one in described],
            "ids": np.arange(n_clusters),
            "next_id": n_clusters,
            "themes": np.full(n_clusters, -1),
            "theme_names": [],
        },
        "tally": _tally(vocabulary["stems"], records),
        "corrections": None,
        "least_match": 0.0 if features["blend"] is None else 0.25,
        "outlier_threshold": state.pop("outlier_threshold_"),
    }
    return state | {
        "_model_state": model,
        "_typical": [tuple(one["typical"]) for one in described],
        "_changes": state["_changes"] and state["_changes"] | {"notes": ()},
    }


def _tally(stems: np.ndarray, records: dict[str, Any]) -> dict[str, Any]:
    """Words outside the vocabulary were not counted, and may have been in one text."""
    hashes = np.array([crc32(stem.encode()) for stem in stems.tolist()], np.uint32)
    keys, places = np.unique(hashes, return_inverse=True)
    return {
        "keys": keys,
        "counts": np.bincount(places, records["word_texts"].sum(axis=0)).astype(np.int32),
        "evidence": np.zeros(len(keys)),
        "total": int(records["word_texts"].sum()),
        "n_forgotten": 1,
    }


def _unit(rows: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)


MIGRATIONS = {("TextClusterer", 1): _from_1, ("TextClusterer", 2): _from_2}
