"""What the benchmarks of the mixtures share: real tables, and plain peers."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import normalize

from dlda_jax.metrics import accuracy

from ..common import data_dir


def read_table(name: str) -> tuple[np.ndarray, np.ndarray | None]:
    """A table's cells, and its labels if it has any."""
    table = pd.read_csv(data_dir() / name / "data.csv")
    labels = table.pop("label").to_numpy() if "label" in table else None
    return table.to_numpy(np.float64), labels


def read_survey(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The items of one of poLCA's tables, and its other columns."""
    table = pd.read_csv(data_dir() / name / "data.csv")
    n_items = {"election": 12, "cheating": 4}.get(name, table.shape[1])
    return table.iloc[:, :n_items], table.iloc[:, n_items:]


def timed(function: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def agreement(truth: Any, found: list[np.ndarray]) -> dict[str, float]:
    """Mean accuracy and NMI of several labellings, with the range of the accuracy."""
    accuracies = [accuracy(truth, labels) for labels in found]
    return {
        "accuracy": float(np.mean(accuracies)),
        "lowest_accuracy": min(accuracies),
        "highest_accuracy": max(accuracies),
        "nmi": float(np.mean([normalized_mutual_info_score(truth, labels) for labels in found])),
    }


def scipy_em(X: sparse.csr_array, shares: np.ndarray, n_iter: int) -> tuple[np.ndarray, float]:
    """Plain maximum-likelihood EM in the type of `shares`: new shares and the log-likelihood."""
    for _ in range(n_iter):
        sizes = shares.sum(axis=0) + 1e-10
        probs = (X.T @ shares / sizes).clip(1e-12, 1 - 1e-6)
        log_zero = np.log1p(-probs)
        shares = X @ (np.log(probs) - log_zero)
        shares += log_zero.sum(axis=0) + np.log(sizes / X.shape[0])
        highest = shares.max(axis=1, keepdims=True)
        shares -= highest
        np.exp(shares, out=shares)
        totals = shares.sum(axis=1, keepdims=True)
        shares /= totals
    return shares, float((highest + np.log(totals)).sum())


def random_start_em(X: Any, n_clusters: int, seed: int) -> np.ndarray:
    """The labels of the best of 10 random starts of `scipy_em`, 40 iterations each."""
    X, rng = sparse.csr_array(X, dtype=np.float64), np.random.default_rng(seed)
    fits = (scipy_em(X, rng.dirichlet(np.ones(n_clusters), X.shape[0]), 40) for _ in range(10))
    return max(fits, key=lambda fit: fit[1])[0].argmax(axis=1)


def lsa_k_means(X: Any, n_clusters: int, seed: int) -> np.ndarray:
    """K-means, from 10 starts, on unit rows of a TF-IDF decomposition of rank `n_clusters` + 1."""
    weighted = TfidfTransformer().fit_transform(X)
    points = normalize(TruncatedSVD(n_clusters + 1, random_state=seed).fit_transform(weighted))
    return KMeans(n_clusters, n_init=10, random_state=seed).fit_predict(points)
