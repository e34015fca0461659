"""A `TextClusterer`'s fitted state of an older format, in today's form."""

from typing import Any

import numpy as np

from .methods import METHODS
from .model import TextModel
from .partition.centers import Partition, directions
from .records import ClusterRecords, description
from .vectors.embedding import unit_rows
from .vectors.features import Features


def from_version_1(attributes: dict[str, Any]) -> dict[str, Any]:
    state = dict(attributes)
    labels, n_clusters, table = state["labels_"], state["n_clusters_"], state.pop("_cluster_table")
    records = ClusterRecords(
        sizes=np.array(table["size"]),
        word_texts=state.pop("_cluster_word_texts"),
        centers=directions(state["embedding_"], labels, n_clusters),
        descriptions=[description(row) for row in table],
        given_names=[""] * len(table),
    )
    sizes = np.bincount(labels + 1, minlength=n_clusters + 1)
    return state | {
        "cluster_word_counts_": records.word_texts,
        "scores_": None,
        "outlier_threshold_": None,
        "_model_state": _model(state["_model_state"]).to_dict(),
        "_records_state": vars(records),
        "_sizes": sizes,
        "_changes": None,
        # The note on texts without a cluster now follows from the sizes.
        "_notes": state["_notes"][: -1 if sizes[0] else None],
    }


def _model(state: dict[str, Any]) -> TextModel:
    rule, owners, known_axes = (
        state[name] for name in ("clusterer", "cluster_numbers", "confidence_axes")
    )
    axes = np.pad(known_axes, ((0, len(owners) - len(known_axes)), (0, 0)))[owners]
    if METHODS[state["method"]].rows == "embedding" and rule.algorithm == "lloyd":
        partition = Partition.flat(rule.cluster_centers_, axes, owners)
    else:
        partition = Partition.flat(unit_rows(axes.copy()), axes, owners, rule)
    names = ("idf", "word_vectors", "topic_model", "topic_scales")
    features = Features(**{name: state[name] for name in names})
    return TextModel(method=state["method"], features=features, partition=partition)
