"""Checks that an estimator's fitted attributes fit together, before saving and after loading."""

from numbers import Integral
from typing import Any

import numpy as np

# An attribute's name means the same in every estimator.
_SIZES = {"n_clusters_": "clusters", "n_features_in_": "features"}
_AXES = {
    "_agreement": ("topics",),
    "_leaf_clusters": ("clusters",),
    "_split_normals": ("splits", "features"),
    "_split_parents": ("splits",),
    "_topic_tokens": ("topics",),
    "_within_block": ("rows", "topics"),
    "_within_block_totals": ("topics",),
    "auxiliary_doc_topic_": ("auxiliary rows", "topics"),
    "auxiliary_switch_share_": ("auxiliary rows",),
    "cluster_centers_": ("clusters", "features"),
    "confidence_": ("rows",),
    "doc_topic_": ("rows", "topics"),
    "embedding_": ("rows", "dimensions"),
    "feature_probs_": ("clusters", "features"),
    "is_auxiliary_topic_": ("topics",),
    "labels_": ("rows",),
    "switch_share_": ("rows",),
    "topic_word_": ("topics", "features"),
    "weights_": ("clusters",),
    "word_cluster_probs_": ("clusters", "word clusters"),
    "word_counts_": ("features",),
    "word_labels_": ("features",),
}
_INDICES = {"_leaf_clusters": "clusters", "labels_": "clusters", "word_labels_": "word clusters"}


def without_rows(kind: Any, attributes: dict[str, Any]) -> dict[str, Any]:
    """The fitted state with every array emptied that has an entry for each fitted row."""
    axes = _AXES | kind._attribute_axes
    by_row = {name for name in axes if axes[name][0].endswith("rows")}
    return {
        name: value[:0] if name in by_row and value is not None else value
        for name, value in attributes.items()
    }


def find_inconsistency(kind: Any, attributes: dict[str, Any]) -> str | None:
    """What is wrong with a fitted state of the class `kind`, or None."""
    if missing := [name for name in kind._required_attributes if name not in attributes]:
        return f"{missing[0]} is missing"
    sizes: dict[str, int] = {}
    for name, axis in _SIZES.items():
        if name in attributes:
            if not isinstance(attributes[name], Integral):
                return f"{name} is not a whole number"
            sizes[axis] = attributes[name]
    for name, axes in (_AXES | kind._attribute_axes).items():
        array: Any = attributes.get(name)
        if array is None and name not in kind._required_attributes:
            continue
        kinds = "iu" if name in _INDICES else "biuf"
        if getattr(array, "ndim", 0) != len(axes) or array.dtype.kind not in kinds:
            return f"{name} is not an array of numbers by {' and '.join(axes)}"
        for axis, size in zip(axes, array.shape, strict=True):
            if sizes.setdefault(axis, size) != size:
                return f"{name} has {size} {axis}, not {sizes[axis]}"
    for name, axis in _INDICES.items():
        indices = attributes.get(name)
        if indices is not None and np.any((indices < -1) | (indices >= sizes.get(axis, 0))):
            return f"{name} goes beyond the {axis}"
    return None
