"""The starts of EM. They race on a sample of rows, and each stage passes its best to the next."""

from functools import partial
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh
from scipy import sparse
from tqdm.auto import tqdm

from ...core._layout.padding import pad
from ...core._layout.sharding import gather_from_processes, spans_processes
from ...core.hbbmm import _start
from ...core.hbbmm._data import ClusterCounts, Data, most_block_rows
from ...core.hbbmm._rows import WeightedRows, item_totals
from .race import group_size, in_groups

# Up to here a row hardly shapes its own cluster, and the best optima are often not partitions.
_FEW_FEATURES = 32
# Local optima multiply with the clusters. Tables with fewer distinct rows than this can afford
# several random starts in place of each one.
_CHEAP_ROWS, _MOST_TRIES = 2048, 8
# A sample has this share of the rows, and enough for a cluster and for a rate to be seen.
_SAMPLE_SHARE, _ROWS_PER_CLUSTER, _ONES_PER_RATE = 0.25, 256, 8
# Every start is annealed if its tables are no larger than this. Beyond, fewer are in proportion,
# down to this share.
_ANNEALING_CELLS, _FEWEST = 1 << 18, 0.2


def take_sample(rows: WeightedRows, n_clusters: int, mesh: Mesh | None) -> WeightedRows:
    """The one block of distinct rows that starts are sought on, however processes share them."""
    sums = [rows.weights @ np.diff(rows.cells.indptr), rows.weights.sum()]
    n_entries, n_rows = gather_from_processes(mesh, sums).sum(axis=0)
    per_row = n_entries / n_rows
    per_cluster = max(_ROWS_PER_CLUSTER, _ONES_PER_RATE * rows.cells.shape[1] / max(per_row, 1))
    size = int(min(max(_SAMPLE_SHARE * n_rows, n_clusters * per_cluster), most_block_rows(per_row)))
    if len(rows.weights) > size:
        rows = rows.take(slice(size))
    return _from_all_processes(rows, mesh).take(slice(size)) if spans_processes(mesh) else rows


def search(
    sample: Data, is_cluster: np.ndarray, n_init: int, rng: np.random.Generator, *, verbose: bool
) -> ClusterCounts:
    """Of `n_init` k-means, the best are annealed: the counts of their best third, best first."""
    draw = partial(rng.random, dtype=np.float32)
    cells = len(is_cluster) * (sample._n_rows + len(sample._is_feature))
    points = _start.embed(draw, sample, is_cluster)
    centers, cosines = jax.device_get(_start.split(draw, n_init, sample, points, is_cluster))
    chosen = _best(cosines, int(np.ceil(n_init * np.clip(_ANNEALING_CELLS / cells, _FEWEST, 1))))
    groups = in_groups(chosen, group_size(len(chosen), cells))
    found = [
        jax.device_get(_start.anneal(draw, sample, points, centers[group], is_cluster))
        for group in tqdm(groups, "Starts", disable=not verbose)
    ]
    counts, fits = jax.tree.map(lambda *parts: np.concatenate(parts)[: len(chosen)], *found)
    return jax.tree.map(lambda leaf: leaf[_best(fits, -(-len(chosen) // 3))], counts)


def first_parameters(
    counts: Any, sample: WeightedRows, n_init: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and rates from partitions. With few features, random ones are added."""
    (n_starts, n_clusters, width), n_answers = counts.ones.shape, sample.n_answers
    smoothed: Any = _start.smooth(counts, 2 if n_answers is None else n_answers.repeat(n_answers))
    sizes, probs = smoothed.sizes, smoothed.ones / smoothed.trials
    if (width if n_answers is None else len(n_answers)) <= _FEW_FEATURES:
        tries = min(max(_CHEAP_ROWS // len(sample.weights), 1), 2 ** (n_clusters - 1), _MOST_TRIES)
        rates = rng.random(((n_init - n_starts) * tries, n_clusters, width))
        rates /= 1 if n_answers is None else item_totals(rates, n_answers)
        sizes, probs = np.vstack([sizes, np.ones(rates.shape[:2])]), np.vstack([probs, rates])
    return sizes / sizes.sum(axis=1, keepdims=True), probs


def _best(scores: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(-scores, kind="stable")[:count]


def _from_all_processes(rows: WeightedRows, mesh: Mesh | None) -> WeightedRows:
    def concatenate(local: np.ndarray) -> np.ndarray:
        local = local.astype(np.int64) if local.dtype == np.int32 else local
        sizes = gather_from_processes(mesh, len(local))
        pieces = gather_from_processes(mesh, pad(local, (sizes.max() + 1,), local.dtype))
        return np.concatenate([piece[:size] for piece, size in zip(pieces, sizes, strict=True)])

    cells = rows.cells
    lengths, columns, codes, weights, covariates = map(
        concatenate,
        (np.diff(cells.indptr), cells.indices, cells.data, rows.weights, rows.covariates.ravel()),
    )
    parts = (codes, columns, np.append(0, np.cumsum(lengths)))
    cells = sparse.csr_array(parts, (len(weights), cells.shape[1]))
    covariates = covariates.reshape(len(weights), rows.covariates.shape[1])
    return WeightedRows(cells, weights, covariates, rows.n_answers).distinct()
