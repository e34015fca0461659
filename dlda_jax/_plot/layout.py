"""Places rows on a plane: t-SNE of a few hundred landmarks, and the rest by their neighbours.

At this size dense t-SNE is a few matrix products a step, several times cheaper than
scikit-learn's tree code. That matters because every command-line fit writes a report.
"""

from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

_LANDMARKS_PER_CLUSTER, _FEWEST_LANDMARKS, _MOST_LANDMARKS = 20, 400, 800
_N_NEIGHBOURS = 6
_N_STEPS = 120
_BLOCK_ROWS = 4096


def place_rows(embedding: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Points (rows, 2) in the unit square; rows at a small angle lie close.

    Landmarks are placed without regard to their labels. Any other row goes among the landmarks
    of its own cluster that it most resembles.
    """
    rng = np.random.default_rng(0)
    landmarks = _pick_landmarks(labels, rng)
    anchors = unit_length(embedding[landmarks].astype(np.float32))
    clusters = np.unique(labels)
    n_neighbours = int(np.clip(len(landmarks) / len(clusters), 15, 80))
    # Threads get in each other's way on products this small, most of all on a busy machine.
    with threadpool_limits(1, user_api="blas"):
        layout = _tsne(anchors, n_neighbours=n_neighbours, rng=rng)
    spacing = _spacing(layout)
    points = np.empty((len(labels), 2))
    for cluster in clusters:
        own, rows = labels[landmarks] == cluster, np.flatnonzero(labels == cluster)
        for block in np.array_split(rows, -(-len(rows) // _BLOCK_ROWS)):
            points[block] = _interpolate(embedding[block], anchors[own], layout[own], spacing)
    points[landmarks] = layout
    # Equal rows would otherwise hide each other.
    return _to_unit_square(points + rng.normal(scale=0.6 * spacing, size=points.shape))


def place_centers(centers: np.ndarray) -> np.ndarray:
    """Points (clusters, 2) in the unit square, for when there are no rows to show."""
    anchors = unit_length(centers.astype(np.float32))
    n_neighbours = min(max(2, len(anchors) // 2), 15)
    layout = _tsne(anchors, n_neighbours=n_neighbours, rng=np.random.default_rng(0))
    return _to_unit_square(layout)


def densest_point(points: np.ndarray) -> np.ndarray:
    """Where to write a cluster's name: its mean may lie in a gap between two islands."""
    sample = points[:: -(-len(points) // 200)]
    near = _squared_distances(sample) < 0.08**2
    return sample[near[near.sum(axis=1).argmax()]].mean(axis=0)


def unit_length(rows: Any) -> Any:
    """Dense or sparse. scikit-learn's own takes longer to import than a small map to lay out."""
    lengths = np.sqrt((rows * rows).sum(axis=1))
    scales = 1 / np.where(lengths, lengths, 1)
    return sparse.diags_array(scales) @ rows if sparse.issparse(rows) else rows * scales[:, None]


def _pick_landmarks(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A sample that takes from each cluster by the square root of its size."""
    _, firsts, clusters, sizes = np.unique_all(labels)
    waiting_times = rng.exponential(size=len(labels)) * np.sqrt(sizes)[clusters]
    wanted = np.clip(_LANDMARKS_PER_CLUSTER * len(sizes), _FEWEST_LANDMARKS, _MOST_LANDMARKS)
    return np.union1d(np.argsort(waiting_times)[:wanted], firsts)


def _tsne(anchors: np.ndarray, *, n_neighbours: int, rng: np.random.Generator) -> np.ndarray:
    n = len(anchors)
    if n == 1:
        return np.zeros((1, 2), np.float32)
    affinity = _affinities(anchors, min(n_neighbours, n - 1))
    layout = (0.1 * _principal_plane(anchors) + rng.normal(scale=1e-3, size=(n, 2))).astype("f4")
    velocity = np.zeros_like(layout)
    ones = np.ones((n, 1), np.float32)
    kernel, force = np.empty_like(affinity), np.empty_like(affinity)
    for step in range(_N_STEPS):
        exaggeration = 4.0 if step < _N_STEPS // 4 else 1.0
        norms = np.square(layout).sum(axis=1, keepdims=True)
        left, right = np.hstack([layout, norms + 1, ones]), np.hstack([-2 * layout, ones, norms])
        np.reciprocal(np.matmul(left, right.T, out=kernel), out=kernel)
        np.fill_diagonal(kernel, 0)
        np.multiply(kernel, -1 / (exaggeration * kernel.sum()), out=force)
        force += affinity
        force *= kernel
        pull = force @ np.hstack([layout, ones])
        velocity = 0.8 * velocity + 0.7 * n * (pull[:, :2] - pull[:, 2:] * layout)
        layout += velocity
    return layout


def _affinities(anchors: np.ndarray, n_neighbours: int) -> np.ndarray:
    """Symmetric weights on each landmark's nearest neighbours, summing to one."""
    distances = _squared_distances(anchors)
    np.fill_diagonal(distances, np.inf)
    distances -= distances.min(axis=1, keepdims=True)
    reach = np.partition(distances, n_neighbours - 1, axis=1)[:, [n_neighbours - 1]]
    weights = np.exp(-3 * distances / (reach + 1e-4))
    weights[weights < 1e-6] = 0  # Subnormal floats would slow every step.
    weights /= weights.sum(axis=1, keepdims=True)
    return (weights + weights.T) / (2 * len(anchors))


def _principal_plane(anchors: np.ndarray) -> np.ndarray:
    centered = anchors - anchors.mean(axis=0)
    plane = np.random.default_rng(0).normal(size=(len(anchors), 2))
    for _ in range(10):
        plane, _ = np.linalg.qr(centered @ (centered.T @ plane))
    return plane * np.sqrt(len(anchors))


def _interpolate(
    rows: np.ndarray, anchors: np.ndarray, layout: np.ndarray, spacing: float
) -> np.ndarray:
    distances = 1 - unit_length(rows.astype(np.float32)) @ anchors.T
    every_row = np.arange(len(rows))
    nearest, gaps = [], []
    for _ in range(min(_N_NEIGHBOURS, len(anchors))):  # Quicker than argpartition for so few.
        nearest.append(distances.argmin(axis=1))
        gaps.append(distances[every_row, nearest[-1]])
        distances[every_row, nearest[-1]] = np.inf
    places = layout[np.stack(nearest, axis=1)]
    weights = 1 / (np.abs(np.stack(gaps, axis=1)) + 1e-4) ** 2
    # A neighbour on another island would drag the row into the empty space between.
    weights /= 1 + (np.square(places - places[:, :1]).sum(axis=2) / (6 * spacing) ** 2) ** 2
    return np.einsum("rn,rnd->rd", weights / weights.sum(axis=1, keepdims=True), places)


def _spacing(layout: np.ndarray) -> float:
    """The usual distance between neighbouring landmarks."""
    rank = min(3, len(layout) - 1)
    usual = np.sqrt(np.median(np.partition(_squared_distances(layout), rank, axis=1)[:, rank]))
    extent = float(np.ptp(layout, axis=0).max()) or 1.0
    return float(np.clip(usual, 0.014 * extent, 0.03 * extent))


def _squared_distances(points: np.ndarray) -> np.ndarray:
    norms = np.square(points).sum(axis=1)
    return np.maximum(norms[:, None] + norms - 2 * points @ points.T, 0)


def _to_unit_square(points: np.ndarray) -> np.ndarray:
    low, extent = points.min(axis=0), np.ptp(points, axis=0)
    scale = np.maximum(extent, 0.6 * extent.max() or 1.0)
    return np.clip(0.5 + (points - low - extent / 2) / scale, 0, 1).astype(np.float64)
