"""A fitted clusterer's rows: reading them again, placing them on the map and listing them."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import DataConversionWarning
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from .._estimators.hbbmm import HBBMM
from .._fitting.mixtures.cells import read_cells
from .._text.texts import as_string, as_texts
from ..core.hbbmm._rows import ONE
from .clusters import Clusterer, feature_names, feature_rates
from .layout import densest_point, place_centers, place_rows

# More dots than this cannot be told apart, and more rows make a browser slow.
MAX_ROWS = 200_000

_N_OWN_AXES = 8
_SVD_ROWS = 2000


@dataclass(frozen=True, kw_only=True)
class ClusterMap:
    """`points` (len(rows), 2) and `centers` (clusters, 2), NaN where there is nothing to place."""

    rows: np.ndarray
    points: np.ndarray
    centers: np.ndarray


def read_texts(model: Clusterer, data: Any) -> list[str]:
    texts = [as_string(text) for text in as_texts(data, "data")]
    check_length("data", len(texts), model)
    return texts


def read_ones(model: HBBMM, data: Any) -> sparse.csr_array:
    """The table's ones, by the model's own rule."""
    # Not the model itself, which would warn if only one of the two has column names.
    reader = HBBMM(binarize=model.binarize)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataConversionWarning)  # The fit has said it already.
        cells = read_cells(reader, data, reset=True)
    check_length("data", cells.shape[0], model)
    if cells.shape[1] != model.n_features_in_:
        raise ValueError(
            f"data has {cells.shape[1]} columns, but the model has {model.n_features_in_}."
        )
    if hasattr(reader, "feature_names_in_") and hasattr(model, "feature_names_in_"):
        for given, fitted in zip(feature_names(reader), feature_names(model), strict=True):
            if given != fitted:
                raise ValueError(f"data has the column {given!r} where the model has {fitted!r}.")
    return (cells == ONE).astype(np.float32)


def check_length(name: str, length: int, model: Clusterer) -> None:
    if length != len(model.labels_):
        raise ValueError(
            f"{name} has {length:,} rows, but the model was fitted on {len(model.labels_):,}; "
            "pass the same rows, in the same order."
        )


def cluster_map(model: Clusterer, ones: sparse.csr_array | None = None) -> ClusterMap:
    """The map of a model's rows; of its clusters alone for an HBBMM without its `ones`."""
    labels = model.labels_
    rows = np.arange(len(labels))
    if len(rows) > MAX_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, MAX_ROWS, replace=False))
    if not isinstance(model, HBBMM):
        embedding, n_clusters = model.embedding_[rows], model.n_clusters_
    elif ones is not None:
        embedding, n_clusters = _embed_ones(model, ones[rows]), len(model.weights_)
    else:
        centers = place_centers(_profiles(model))
        return ClusterMap(rows=rows[:0], points=np.empty((0, 2)), centers=centers)
    labels = labels[rows]
    points, centers = np.full((len(rows), 2), np.nan), np.full((n_clusters, 2), np.nan)
    placed = labels >= 0
    points[placed] = place_rows(embedding[placed], labels[placed])
    for cluster in np.unique(labels[placed]):
        centers[cluster] = densest_point(points[labels == cluster])
    return ClusterMap(rows=rows, points=points, centers=centers)


def typical_rows(model: HBBMM, ones: sparse.csr_array, cluster: int, n_rows: int) -> list[int]:
    """The cluster's distinct rows at the smallest angle to its rates."""
    members = np.flatnonzero(model.labels_ == cluster)
    if not len(members):
        return []
    closeness = normalize(ones[members]) @ model.feature_probs_[cluster]
    # Equal rows score equally, so this keeps one of each.
    _, firsts = np.unique(-closeness, return_index=True)
    return members[firsts[:n_rows]].tolist()


def _profiles(model: HBBMM) -> np.ndarray:
    """How each cluster's rates depart from the overall ones. Roots even out their variances."""
    roots = np.sqrt(feature_rates(model, unknown=0))
    return roots - model.weights_ @ roots


def _embed_ones(model: HBBMM, ones: sparse.csr_array) -> np.ndarray:
    """Which clusters a row resembles, and then what tells it from its cluster's other rows."""
    ones = normalize(ones)
    sample = ones[:: -(-ones.shape[0] // _SVD_ROWS)]
    *_, own_axes = randomized_svd(sample, min(_N_OWN_AXES, *sample.shape), n_iter=2, random_state=0)
    parts = [ones @ axes.T.astype(np.float32) for axes in (normalize(_profiles(model)), own_axes)]
    between, within = (normalize(part - part.mean(axis=0)) for part in parts)
    return np.hstack([between, 0.5 * within])
