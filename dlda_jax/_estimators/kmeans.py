"""K-means by cosine similarity."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import (
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from .._fitting.labels import membership, renumber_by_size, sort_by_size
from .._storage.state import Estimator
from .._validation import check_choice, check_integer, draw_seed
from ..core._baselines.kmeans import fit_bisections, fit_lloyd

_BATCH_ROWS = 16_384


class SphericalKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    """K-means by cosine similarity, for dense or sparse rows.

    Rows are scaled to length 1, and sparse input is never made dense. Clusters are numbered by
    falling size. A row of zeros has no direction: it does not affect the fit and gets cluster 0.

    Parameters
    ----------
    n_clusters : int
        The number of clusters. If the rows point in fewer directions, `fit` warns and the last
        clusters stay empty.
    algorithm : {"lloyd", "bisect"}
        Lloyd's algorithm from greedy k-means++ seeds, or repeated bisection in the manner of
        CLUTO. After bisection, `predict` follows the splits, which need not lead to the nearest
        centre.
    n_init : int
        The number of starts, or of trials for each bisection. The best is kept.
    max_iter : int
        The most iterations of one start or bisection.
    random_state : None, int, NumPy generator or JAX key
        The source of the starts.

    Attributes
    ----------
    labels_ : array (rows,)
        The cluster of each row, equal to `predict(X)`.
    cluster_centers_ : array (clusters, features)
        The clusters' directions, of length 1; zeros for an empty cluster.
    inertia_ : float
        The sum over the rows of the cosine distance, 1 - cosine, to their centre.
    n_iter_ : int
        The iterations of the best start, or of the longest bisection.
    """

    _required_attributes = (
        "labels_",
        "cluster_centers_",
        "_leaf_clusters",
        "_split_normals",
        "_split_parents",
    )
    _saved_attributes: ClassVar[tuple[str, ...]] = (
        "labels_",
        "cluster_centers_",
        "inertia_",
        "n_iter_",
        "n_features_in_",
        "feature_names_in_",
        "_split_parents",
        "_split_normals",
        "_leaf_clusters",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        algorithm: str = "lloyd",
        n_init: int = 10,
        max_iter: int = 100,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.algorithm = algorithm
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of `X`. `y` is ignored."""
        n_clusters = check_integer("n_clusters", self.n_clusters)
        algorithm = check_choice("algorithm", self.algorithm, ("lloyd", "bisect"))
        limits = {name: check_integer(name, getattr(self, name)) for name in ("n_init", "max_iter")}
        X = self._unit_rows(X, reset=True)
        if n_clusters > X.shape[0]:
            raise ValueError(f"n_clusters={n_clusters} is more than the {X.shape[0]} row(s) of X.")
        has_direction = _has_direction(X)
        rows = X if has_direction.all() else X[has_direction]
        rng = np.random.default_rng(draw_seed(self.random_state))
        if algorithm == "bisect":
            splits = fit_bisections(rng, rows, n_clusters, **limits)
            self._split_parents, self._split_normals, self.n_iter_ = splits
            labels, order = renumber_by_size(self._follow_splits(rows), n_clusters)
            self._leaf_clusters = np.argsort(order)
            sums = membership(labels, n_clusters).T @ rows
            self.cluster_centers_ = normalize(sums.toarray() if sparse.issparse(sums) else sums)
        else:
            centers, self.n_iter_ = fit_lloyd(rng, rows, n_clusters, **limits)
            self._split_parents, self._split_normals = np.empty(0, int), np.empty((0, X.shape[1]))
            self._leaf_clusters = np.arange(n_clusters)
            self.cluster_centers_ = sort_by_size(
                normalize(centers.astype(np.float64)), lambda tried: self._assign(rows, tried)[0]
            )
        self.labels_, similarities = self._assign(X, self.cluster_centers_)
        self.inertia_ = float((1 - similarities).sum())
        n_found = len(np.unique(self.labels_))
        if n_found < n_clusters:
            warnings.warn(
                f"Found only {n_found} distinct cluster(s), not n_clusters={n_clusters}: "
                "the rows point in too few directions.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each row."""
        check_is_fitted(self)
        return self._assign(self._unit_rows(X), self.cluster_centers_)[0]

    def transform(self, X: Any) -> np.ndarray:
        """The cosine distance, 1 - cosine, from each row to each centre."""
        check_is_fitted(self)
        return np.clip(1 - self._unit_rows(X) @ self.cluster_centers_.T, 0, 2)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the summed cosine distance from the rows to their centres; higher is better."""
        check_is_fitted(self)
        return float((self._assign(self._unit_rows(X), self.cluster_centers_)[1] - 1).sum())

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _unit_rows(self, X: Any, *, reset: bool = False) -> Any:
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, copy=True, reset=reset)
        # Dividing by the largest entry first keeps the squares from overflowing or vanishing.
        if sparse.issparse(X):
            X = sparse.csr_array(X)
            X.check_format(full_check=True)
            X.sum_duplicates()
            X.eliminate_zeros()
            X.data /= np.repeat(abs(X).max(axis=1).toarray().ravel(), np.diff(X.indptr))
        else:
            largest = np.abs(X).max(axis=1, keepdims=True)
            X /= np.where(largest > 0, largest, 1)
        return normalize(X, copy=False)

    def _assign(self, X: Any, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's cluster and its cosine with the centre, in float64 whatever the batch."""
        labels, cosines = np.zeros(X.shape[0], np.int64), np.zeros(X.shape[0])
        centers = np.ascontiguousarray(centers.T)
        is_used = centers.any(axis=0)
        for batch in gen_batches(max(X.shape[0], 1), _BATCH_ROWS):
            rows = X[batch]
            similarities = rows @ centers
            if not len(self._split_parents):
                # Rounding lets exact ties fall the same way under any order of summation.
                nearest = np.where(is_used, similarities.round(12), -2).argmax(axis=1)
            else:
                nearest = self._leaf_clusters[self._follow_splits(rows)] * _has_direction(rows)
            labels[batch] = nearest
            cosines[batch] = similarities[np.arange(len(nearest)), nearest]
        return labels, np.minimum(cosines, 1)

    def _follow_splits(self, rows: Any) -> np.ndarray:
        leaves = np.zeros(rows.shape[0], np.int64)
        moves = rows @ self._split_normals.T > 0
        for split, parent in enumerate(self._split_parents):
            leaves[(leaves == parent) & moves[:, split]] = split + 1
        return leaves


def _has_direction(X: Any) -> np.ndarray:
    return np.diff(X.indptr) > 0 if sparse.issparse(X) else X.any(axis=1)
