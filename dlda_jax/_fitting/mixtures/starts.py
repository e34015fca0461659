"""The starts of EM. They race on a sample of rows, and each stage passes its best to the next."""

from functools import partial

import jax
import numpy as np
from jax.sharding import Mesh
from scipy import sparse
from tqdm.auto import tqdm

from ...core._layout.padding import pad
from ...core._layout.sharding import gather_from_processes, spans_processes
from ...core.hbbmm import _start
from ...core.hbbmm._data import Data, lay_out, most_block_rows
from ...core.hbbmm._em import count
from ...core.hbbmm._families import Bernoulli, Categorical, ItemCounts
from ...core.hbbmm._families.discrete import PSEUDO_COUNT
from .placement import PlacedTable
from .race import group_size, in_groups
from .rows import WeightedRows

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
_N_LLOYD_STEPS = 5

# The (starts, clusters) sizes of partitions, and each family's counts.
Partitions = tuple[np.ndarray, tuple[ItemCounts, ...]]


def find_starts(
    table: PlacedTable, n_clusters: int, n_slots: int, n_init: int, seed: int, *, verbose: bool
) -> tuple[np.ndarray, tuple[np.ndarray, ...], ItemCounts]:
    """The weights and the items' parameters, and the first block's counts in the best start."""
    rng, sample = np.random.default_rng(seed), take_sample(table.rows, n_clusters, table.mesh)
    families, found = sample.families, []
    is_annealable = type(families[0]) in (Bernoulli, Categorical)
    is_wide = is_annealable and len(families[0].n_values) > _FEW_FEATURES
    # On a small table, the annealing's programs would take longer to compile than the fit to run.
    is_annealed = is_wide or (is_annealable and len(families) == 1 and _is_long(sample))
    if is_annealed:
        found.append(_anneal(table, sample, n_clusters, n_slots, n_init, rng, verbose=verbose))
    if len(families) > is_annealed:
        # Random rates serve discrete items as well as partitions do, and numeric ones less well.
        n_partitions = -(-n_init * (2 if sample.n_numeric else 1) // 3)
        found.append(_k_means(sample, slice(is_annealed, None), n_clusters, n_partitions, rng))
    sizes, counts = jax.tree.map(lambda *parts: np.concatenate(parts), *found)
    sizes = sizes + PSEUDO_COUNT
    items = [family.start(own) for family, own in zip(families, counts, strict=True)]
    if not is_wide:
        tries = min(max(_CHEAP_ROWS // len(sample.weights), 1), 2 ** (n_clusters - 1), _MOST_TRIES)
        shape = (max(n_init - len(sizes), 0) * tries, n_clusters)
        sizes = np.vstack([sizes, np.ones(shape)])
        for place, family in enumerate(families):
            items[place] = np.vstack([items[place], family.random_start(shape, rng)])
    starts = (sizes / sizes.sum(axis=1, keepdims=True), tuple(items), _first(counts[0]))
    # The first process's, since other hardware rounds otherwise.
    return jax.tree.map(lambda leaf: gather_from_processes(table.mesh, leaf)[0], starts)


def take_sample(rows: WeightedRows, n_clusters: int, mesh: Mesh | None) -> WeightedRows:
    """The one block of distinct rows that starts are sought on, however processes share them."""
    sums = [sum(rows.weights @ np.diff(part.indptr) for part in rows.cells), rows.weights.sum()]
    n_entries, n_rows = gather_from_processes(mesh, sums).sum(axis=0)
    per_row, width = n_entries / n_rows, sum(part.shape[1] for part in rows.cells)
    per_cluster = max(_ROWS_PER_CLUSTER, _ONES_PER_RATE * width / max(per_row, 1))
    size = int(min(max(_SAMPLE_SHARE * n_rows, n_clusters * per_cluster), most_block_rows(per_row)))
    if len(rows.weights) > size:
        rows = rows.take(slice(size))
    return _from_all_processes(rows, mesh).take(slice(size)) if spans_processes(mesh) else rows


def _is_long(sample: WeightedRows) -> bool:
    return len(sample.weights) > _CHEAP_ROWS


def _anneal(
    table: PlacedTable,
    sample: WeightedRows,
    n_clusters: int,
    n_slots: int,
    n_init: int,
    rng: np.random.Generator,
    *,
    verbose: bool,
) -> Partitions:
    """By the first block. The others begin alike in all clusters, until the first E step."""
    first, data = sample.families[0], table.data
    is_same = sample is table.rows and len(sample.cells) == 1 and table.whitening is None
    if not is_same or table.mesh is not None:
        data = lay_out([first.padded()], sample.cells[:1], sample.weights)
    sizes, counts = search(data, np.arange(n_slots) < n_clusters, n_init, rng, verbose=verbose)
    sizes = sizes[:, :n_clusters].astype(np.float64)
    sums, trials = (part[:, :n_clusters, : first.width].astype(np.float64) for part in counts)
    found = [ItemCounts(sums, trials.clip(0))]
    for family, cells in list(sample.blocks)[1:]:
        pooled = family.count(family.encode(cells), sample.weights[None] / sample.weights.sum())
        found.append(ItemCounts(*(part * sizes[..., None] for part in pooled)))
    return sizes, tuple(found)


def search(
    sample: Data, is_cluster: np.ndarray, n_init: int, rng: np.random.Generator, *, verbose: bool
) -> tuple[np.ndarray, ItemCounts]:
    """Of `n_init` k-means, the best are annealed: the counts of their best third, best first."""
    draw = partial(rng.random, dtype=np.float32)
    cells = len(is_cluster) * (sample._n_rows + sample._families[0].width)
    points = _start.embed(draw, sample, is_cluster)
    centers, cosines = jax.device_get(_start.split(draw, n_init, sample, points, is_cluster))
    chosen = _best(cosines, int(np.ceil(n_init * np.clip(_ANNEALING_CELLS / cells, _FEWEST, 1))))
    groups = in_groups(chosen, group_size(len(chosen), cells))
    found = [
        jax.device_get(_start.anneal(draw, sample, points, centers[group], is_cluster))
        for group in tqdm(groups, "Starts", disable=not verbose)
    ]
    sizes, counts, fits = jax.tree.map(lambda *parts: np.concatenate(parts)[: len(chosen)], *found)
    return jax.tree.map(lambda leaf: leaf[_best(fits, -(-len(chosen) // 3))], (sizes, counts))


def _k_means(
    sample: WeightedRows, blocks: slice, n_clusters: int, n_starts: int, rng: np.random.Generator
) -> Partitions:
    """By some of the blocks, on the host."""
    sample = sample.take(slice(max(_CHEAP_ROWS, _ROWS_PER_CLUSTER * n_clusters)))
    points = np.hstack([family.coordinates(cells) for family, cells in list(sample.blocks)[blocks]])
    means = np.nansum(points, axis=0) / np.count_nonzero(~np.isnan(points), axis=0).clip(1)
    points, weights = np.nan_to_num(points - means), sample.weights
    squares = (points**2).sum(axis=1)

    def distances(centers: np.ndarray) -> np.ndarray:
        return (squares - 2 * centers @ points.T + (centers**2).sum(-1, keepdims=True)).clip(1e-12)

    # Each seed is the best of a few, drawn by their squared distance to the earlier ones.
    starts, n_trials = np.arange(n_starts), 2 + int(np.log(n_clusters))
    nearest, seeds = np.full((n_starts, len(points)), 4 * squares.max() + 1), []
    for size in [1, *[n_trials] * (n_clusters - 1)]:
        totals = (nearest * weights).cumsum(axis=1)[:, None]
        trials = (totals < rng.random((n_starts, size, 1)) * totals[..., -1:]).sum(axis=-1)
        after = np.minimum(distances(points[trials]), nearest[:, None])
        best = (after @ weights).argmin(axis=1)
        nearest = after[starts, best]
        seeds.append(points[trials[starts, best]])
    centers = np.stack(seeds, axis=1)
    for _ in range(_N_LLOYD_STEPS):
        is_member = distances(centers).argmin(axis=1)[:, None] == np.arange(n_clusters)[:, None]
        shares = is_member * weights
        centers = shares @ points / shares.sum(axis=-1, keepdims=True).clip(1e-30)
    return count(sample.families, sample.encode(), is_member)


def _first(counts: ItemCounts) -> ItemCounts:
    return ItemCounts(counts.sums[0], counts.trials[0])


def _best(scores: np.ndarray, n_kept: int) -> np.ndarray:
    return np.argsort(-scores, kind="stable")[:n_kept]


def _from_all_processes(rows: WeightedRows, mesh: Mesh | None) -> WeightedRows:
    def concatenate(local: np.ndarray) -> np.ndarray:
        local = local.astype(np.int64) if local.dtype == np.int32 else local
        sizes = gather_from_processes(mesh, len(local))
        pieces = gather_from_processes(mesh, pad(local, (sizes.max() + 1,), local.dtype))
        return np.concatenate([piece[:size] for piece, size in zip(pieces, sizes, strict=True)])

    def stack(cells: sparse.csr_array) -> sparse.csr_array:
        lengths, *entries = map(concatenate, (np.diff(cells.indptr), cells.data, cells.indices))
        pointers = np.append(0, np.cumsum(lengths))
        return sparse.csr_array((*entries, pointers), (len(lengths), cells.shape[1]))

    weights = concatenate(rows.weights)
    covariates = concatenate(rows.covariates.ravel()).reshape(
        len(weights), rows.covariates.shape[1]
    )
    cells = tuple(map(stack, rows.cells))
    return rows._replace(cells=cells, weights=weights, covariates=covariates).distinct()
