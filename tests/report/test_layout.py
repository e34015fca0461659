import numpy as np
import pytest
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier

from dlda_jax._plot.colors import cluster_color
from dlda_jax._plot.layout import densest_point, place_centers, place_rows


def test_the_map_keeps_neighbours_even_within_one_cluster():
    rng = np.random.default_rng(0)
    groups = rng.integers(12, size=3000)
    embedding = np.eye(12)[groups] + rng.normal(scale=0.1, size=(3000, 12))
    points = place_rows(embedding, groups // 6)
    neighbours = KNeighborsClassifier().fit(points[::2], groups[::2])
    assert neighbours.score(points[1::2], groups[1::2]) > 0.95
    assert trustworthiness(embedding[:500], points[:500]) > 0.9


def test_a_cluster_of_one_row_among_thousands_is_placed():
    labels = np.r_[np.zeros(20_000, int), 1]
    embedding = np.eye(2)[labels] + np.random.default_rng(0).normal(scale=0.01, size=(20_001, 2))
    assert np.isfinite(place_rows(embedding, labels)).all()


@pytest.mark.parametrize(
    "embedding", [np.ones((1, 1)), np.zeros((2, 3)), np.ones((50, 1)), np.eye(3)]
)
def test_degenerate_embeddings_stay_inside_the_square(embedding):
    for points in (place_rows(embedding, np.zeros(len(embedding), int)), place_centers(embedding)):
        assert points.shape == (len(embedding), 2)
        assert ((points >= 0) & (points <= 1)).all()


def test_a_clusters_number_stands_on_its_larger_island():
    points = np.repeat([[0.1, 0.1], [0.9, 0.9]], [40, 60], axis=0)
    np.testing.assert_allclose(densest_point(points), [0.9, 0.9])


def test_every_cluster_has_its_own_colour():
    assert len({cluster_color(cluster) for cluster in range(-1, 200)}) == 201
