import numpy as np
import pytest
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import normalize

from dlda_jax._fitting.texts.choice import choose_n_clusters, mean_silhouette


def test_the_silhouette_equals_scikit_learns():
    rng = np.random.default_rng(0)
    labels = np.append(rng.integers(3, size=50), 3)
    rows = normalize(rng.normal(size=(51, 4)) + np.eye(4)[labels])
    expected = silhouette_score(rows, labels, metric="cosine")
    np.testing.assert_allclose(mean_silhouette(rows, labels), expected)


@pytest.mark.slow
@pytest.mark.parametrize("n_clusters", [2, 3, 7])
def test_the_planted_number_scores_best(n_clusters):
    rng = np.random.default_rng(0)
    rows = np.eye(32)[np.arange(100) % n_clusters] + rng.normal(scale=0.08, size=(100, 32))
    assert choose_n_clusters(normalize(rows), seed=0)[0] == n_clusters
