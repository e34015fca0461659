"""Self-taught clustering: co-clustering with word clusters shared by two corpora."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from .._fitting.labels import membership, sort_by_size
from .._storage.state import Estimator
from .._validation import check_integer, check_number, draw_seed, is_auto
from ..core._baselines.coclustering import SMALLEST_PROBABILITY, fit_coclusters
from .kmeans import SphericalKMeans

_START_TRIALS = 3


class SelfTaughtClustering(ClusterMixin, Estimator):
    """Self-taught clustering (Dai, Yang, Xue and Yu, 2008) of a count matrix.

    The target rows X and the auxiliary rows Y are clustered apart, over shared clusters of the
    words Z. With ~ for the clusters, it minimises the information that they lose:

        I(X; Z) - I(X~; Z~) + auxiliary_weight * (I(Y; Z) - I(Y~; Z~))

    Without auxiliary rows this is information-theoretic co-clustering. Clusters are numbered by
    falling size, and a row with no known word gets cluster 0.

    Parameters
    ----------
    n_clusters : int
        The number of clusters of the target rows.
    n_auxiliary_clusters : int or "auto"
        The most clusters of the auxiliary rows; "auto" is `n_clusters`.
    n_word_clusters : int
        The most clusters of the words.
    auxiliary_weight : float
        The weight of the auxiliary corpus as a whole, whatever its size, against 1 for the target.
    max_iter : int
        The most iterations, each of which moves the rows and then the words.
    random_state : None, int, NumPy generator or JAX key
        The source of the start.

    Attributes
    ----------
    labels_ : array (rows,)
        The cluster of each target row, equal to `predict(X)`.
    word_labels_ : array (words,)
        The cluster of each word, or -1 for a word in neither corpus.
    word_cluster_probs_ : array (clusters, word clusters)
        Each cluster's distribution over the word clusters; zeros for an empty cluster.
    history_ : dict
        `iteration`, from 0 for the start, and the `objective` in nats, which never rises.
    n_iter_ : int
        The iterations run.
    """

    _required_attributes = ("labels_", "word_labels_", "word_cluster_probs_")
    _saved_attributes: ClassVar[tuple[str, ...]] = (
        "labels_",
        "word_labels_",
        "word_cluster_probs_",
        "history_",
        "n_iter_",
        "n_features_in_",
        "feature_names_in_",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_auxiliary_clusters: int | str = "auto",
        n_word_clusters: int = 32,
        auxiliary_weight: float = 1.0,
        max_iter: int = 30,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_auxiliary_clusters = n_auxiliary_clusters
        self.n_word_clusters = n_word_clusters
        self.auxiliary_weight = auxiliary_weight
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, auxiliary: Any = None) -> Self:
        """Cluster the rows of `X`, helped by `auxiliary`, which has the same columns.

        Both hold counts or other non-negative weights, dense or sparse. `y` is ignored.
        """
        n_clusters = check_integer("n_clusters", self.n_clusters)
        n_long = n_clusters if is_auto(self.n_auxiliary_clusters) else self.n_auxiliary_clusters
        sizes = (n_clusters, check_integer("n_auxiliary_clusters", n_long))
        n_word_clusters = check_integer("n_word_clusters", self.n_word_clusters)
        weight = check_number("auxiliary_weight", self.auxiliary_weight)
        max_iter = check_integer("max_iter", self.max_iter)
        X = _as_weights(validate_data(self, X, accept_sparse="csr"), "X")
        if n_clusters > X.shape[0]:
            raise ValueError(f"n_clusters={n_clusters} is more than the {X.shape[0]} row(s) of X.")
        if not X.nnz:
            raise ValueError("X holds only zeros, so there is nothing to cluster.")
        joints = [X / X.sum()]
        if auxiliary is not None:
            auxiliary = _as_weights(auxiliary, "auxiliary")
            if auxiliary.shape[1] != X.shape[1]:
                raise ValueError(
                    f"auxiliary has {auxiliary.shape[1]} columns but X has {X.shape[1]}; "
                    "both need the same vocabulary."
                )
            if auxiliary.nnz:
                joints.append(auxiliary * (weight / auxiliary.sum()))

        rng = np.random.default_rng(draw_seed(self.random_state))
        rows = _start_rows(rng, joints, *sizes)
        profiles = [(x.T @ membership(old)).toarray() for x, old in zip(joints, rows, strict=True)]
        words = _kmeans(rng, np.sqrt(np.hstack(profiles)), n_word_clusters, "lloyd")
        result = fit_coclusters(joints, rows, words, max_iter=max_iter)

        is_known = sum(joint.sum(axis=0) for joint in joints) > 0
        self.word_labels_ = np.where(is_known, result.word_labels, -1)
        table = result.tables[0].astype(np.float64)
        probs = normalize(np.pad(table, ((0, n_clusters - len(table)), (0, 0))), norm="l1")
        self.word_cluster_probs_ = sort_by_size(probs, lambda probs: self._assign(X, probs))
        self.labels_ = self._assign(X, self.word_cluster_probs_)
        self.n_iter_ = len(result.objectives) - 1
        self.history_ = {"iteration": np.arange(self.n_iter_ + 1), "objective": result.objectives}
        n_found = len(np.unique(self.labels_))
        if n_found < n_clusters:
            message = f"Found only {n_found} distinct cluster(s), not n_clusters={n_clusters}."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """For each row, the cluster under which its word clusters are likeliest."""
        check_is_fitted(self)
        X = _as_weights(validate_data(self, X, accept_sparse="csr", reset=False), "X")
        return self._assign(X, self.word_cluster_probs_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    def _assign(self, X: sparse.csr_array, probs: np.ndarray) -> np.ndarray:
        by_word_cluster = X @ membership(self.word_labels_, probs.shape[1])
        scores = by_word_cluster @ np.log(np.maximum(probs, SMALLEST_PROBABILITY)).T
        return np.where(probs.any(axis=1), scores, -np.inf).argmax(axis=1)


def _as_weights(X: Any, name: str) -> sparse.csr_array:
    X = sparse.csr_array(check_array(X, accept_sparse="csr", dtype=float, input_name=name))
    X.check_format(full_check=True)
    check_non_negative(X, f"SelfTaughtClustering as {name}")
    X = X.copy()
    X.sum_duplicates()
    X.eliminate_zeros()
    return X


def _start_rows(
    rng: np.random.Generator, joints: list[sparse.csr_array], n_clusters: int, n_long_clusters: int
) -> list[np.ndarray]:
    """Starting clusters for each corpus. They decide the result, as short rows seldom move.

    The auxiliary rows are clustered first, and the target rows by how their words spread over
    those clusters. Where that says too little, the target rows are clustered by their own words.
    """
    target, *others = (TfidfTransformer().fit_transform(normalize(x, norm="max")) for x in joints)
    long_labels = [_kmeans(rng, rows, n_long_clusters, "bisect") for rows in others]
    if long_labels and long_labels[0].any():
        usage = normalize((joints[1].T @ membership(long_labels[0])).toarray(), norm="l1", axis=0)
        spread = normalize(usage, norm="l1")
        features = target @ (spread - spread.mean(axis=1, keepdims=True))
        labels = _kmeans(rng, features, n_clusters, "lloyd")
        n_described = features.any(axis=1).sum()
        if labels.max() + 1 == n_clusters and 2 * n_described > np.count_nonzero(target.sum(1)):
            return [labels, *long_labels]
    return [_kmeans(rng, target, n_clusters, "bisect"), *long_labels]


def _kmeans(rng: np.random.Generator, X: Any, most_clusters: int, algorithm: str) -> np.ndarray:
    model = SphericalKMeans(
        min(most_clusters, X.shape[0]), algorithm=algorithm, n_init=_START_TRIALS, random_state=rng
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return model.fit(X).labels_
