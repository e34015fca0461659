"""Renaming, merging and splitting clusters. Each returns new objects, and so fails harmlessly."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, count
from typing import Any

import numpy as np
from scipy import sparse

from ..._validation import check_integer, is_auto, is_seed
from ..._wording import counted, listed, quoted
from ...core._baselines.kmeans import fit_lloyd
from ..batch import Batch, record
from ..model import TextModel
from ..names.describe import count_cluster_words
from ..partition.centers import directions
from ..partition.number import choose_number
from ..partition.search import Search
from ..reading import Reading
from ..records import ClusterRecords
from ..repeats import find_repeats

_SPLIT_ROWS, _SPLIT_STARTS, _SPLIT_ITERATIONS = 20_000, 10, 100
_CHOICE_ROWS, _MOST_PARTS = 4_096, 12


def rename(records: ClusterRecords, names: Any) -> ClusterRecords:
    if not isinstance(names, Mapping):
        raise ValueError(f'names must be like {{0: "Billing"}}, or a function, not {names!r:.60}.')
    clusters = _find_all(records, names)
    given = [check_name(name) for name in names.values()]
    renamed = records.named(dict(zip(clusters, given, strict=True)))
    uses = Counter(renamed.names)
    if repeated := [name for name in given if uses[name] > 1]:
        raise ValueError(
            f"Two clusters would be named {quoted(repeated[0])}. To make them one, merge them."
        )
    return renamed


def names_by(
    function: Callable[..., Any], records: ClusterRecords, typical: list[tuple[str, ...]]
) -> dict[int, str]:
    """A function sees one cluster at a time, so names that it repeats are numbered."""
    answers = [
        function([*words], [*texts]) for words, texts in zip(records.words, typical, strict=True)
    ]
    taken = {name for name, answer in zip(records.names, answers, strict=True) if answer is None}
    names = {}
    for cluster, answer in enumerate(answers):
        if answer is not None:
            plain = " ".join(check_name(answer).split())
            numbered = (f"{plain} ({number})" for number in count(2))
            names[cluster] = next(one for one in chain([plain], numbered) if one not in taken)
            taken.add(names[cluster])
    return names


def inherit(
    records: ClusterRecords, labels: np.ndarray, older: ClusterRecords, older_labels: np.ndarray
) -> ClusterRecords:
    """Clusters match if each holds most of the other's texts. The rest get unused ids."""
    is_known = (labels >= 0) & (older_labels >= 0)
    shared = np.zeros((len(records.sizes), len(older.sizes)))
    np.add.at(shared, (labels[is_known], older_labels[is_known]), 1)
    larger = np.maximum(shared.sum(axis=0, keepdims=True), shared.sum(axis=1, keepdims=True))
    new, old = np.nonzero(2 * shared > larger)
    ids = np.full(len(records.sizes), -1)
    ids[new] = older.ids[old]
    is_fresh = ids < 0
    ids[is_fresh] = older.next_id + np.arange(is_fresh.sum())
    names = {int(at): older.names[other] for at, other in zip(new, old, strict=True)}
    taken = set(names.values())
    # A name must not pass for that of an older cluster which it does not continue.
    for cluster, name in enumerate(records.names):
        if cluster not in names and name in taken:
            names[cluster] = f"{name} ({ids[cluster]})"
    return replace(records.named(names), ids=ids, next_id=older.next_id + int(is_fresh.sum()))


def merge(model: TextModel, reading: Reading, clusters: Any) -> Batch:
    """The lowest of the numbers stays, and later clusters move up."""
    is_list = isinstance(clusters, Iterable) and not isinstance(clusters, str)
    numbers = _find_all(model.records, clusters if is_list else [clusters])
    if len(numbers) < 2:
        raise ValueError(f"A merge takes at least two clusters, not {clusters!r:.60}.")
    targets = np.arange(model.partition.n_clusters)
    targets[numbers] = min(numbers)
    targets = np.unique(targets, return_inverse=True)[1]
    partition, records = model.partition.renumbered(targets), model.records.merged(targets)
    model = replace(model, partition=partition, records=records)
    merged = record(model, reading, model.embed(reading.counts, reading.encoded))
    if records.sizes[min(numbers)] and min(numbers) not in merged.placed.labels:
        raise ValueError(
            f"None of the texts is in clusters {listed(numbers)}, so they cannot be described. "
            "Give the texts that the model learned from."
        )
    return merged


def split(model: TextModel, reading: Reading, cluster: Any, n_parts: Any, seed: int) -> Batch:
    """The largest part keeps the number, the id and a given name."""
    number, n_before = find_cluster(model.records, cluster), model.partition.n_clusters
    n_parts = n_parts if is_auto(n_parts) else check_integer("n_parts", n_parts, minimum=2)
    embedded = model.embed(reading.counts, reading.encoded)
    labels = model.assign(reading.counts, embedded, reading.texts).labels
    members = np.flatnonzero(labels == number)
    counts, rows = reading.counts[members], embedded[members]
    if is_auto(n_parts):
        n_parts = _choose_parts(rows, model.weigh(counts), seed)
    centers = _part_centers(rows, n_parts, np.random.default_rng(seed))
    if len(centers) < n_parts:
        raise ValueError(
            f"Cluster {number} cannot be split into {n_parts} parts: it has "
            f"{counted(len(members), 'text')} among those given, and too few of them differ."
        )
    model = replace(model, partition=model.partition.split(number, centers))
    labels = model.assign(counts, rows, [reading.texts[row] for row in members]).labels
    parts = (labels - n_before + 1).clip(0)
    records = model.records.split(
        number,
        np.bincount(parts, minlength=n_parts),
        count_cluster_words(counts, parts, n_parts),
        directions(rows, parts, n_parts),
    )
    return record(replace(model, records=records), reading, embedded)


def hierarchy(centers: np.ndarray) -> np.ndarray:
    """Average linkage by cosine distance, in which an empty cluster is at 1 from all others."""
    from scipy.cluster.hierarchy import linkage

    if len(centers) < 2:
        return np.empty((0, 4))
    distances = 1 - centers.astype(np.float64) @ centers.T
    return linkage(distances[np.triu_indices(len(centers), 1)].clip(0), "average")


def check_name(name: Any) -> str:
    if not isinstance(name, str) or not name.strip():
        raise ValueError(f"A cluster's name must be a string that is not blank, not {name!r:.60}.")
    return name.strip()


def _choose_parts(rows: np.ndarray, weighted: sparse.csr_array, seed: int) -> int:
    """As a fit chooses its number of clusters."""
    distinct = find_repeats(weighted.sign(), rows).first[:_CHOICE_ROWS]
    most = min(int(len(distinct) ** 0.5), _MOST_PARTS)
    if most <= 2:
        return 2
    rows, weighted = rows[distinct], weighted[distinct]
    sizes = {"n_texts": len(rows), "n_rows": len(rows)}
    search = partial(Search, rows, weighted, seed=seed)
    return max(len(choose_number(search, range(2, most + 1), **sizes, verbose=False)[0].centers), 2)


def _part_centers(rows: np.ndarray, n_parts: int, rng: np.random.Generator) -> np.ndarray:
    """The centres that take a text, by falling size."""
    rows = rng.permutation(rows)[:_SPLIT_ROWS]
    rows = rows[rows.any(axis=1)]
    if len(rows) < n_parts:
        return rows[:0]
    centers, _ = fit_lloyd(rng, rows, n_parts, n_init=_SPLIT_STARTS, max_iter=_SPLIT_ITERATIONS)
    centers = centers[centers.any(axis=1)]
    sizes = np.bincount((rows @ centers.T).argmax(axis=1), minlength=len(centers))
    return centers[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]


def _find_all(records: ClusterRecords, clusters: Iterable[Any]) -> list[int]:
    numbers = [find_cluster(records, cluster) for cluster in clusters]
    if repeated := [number for number, uses in Counter(numbers).items() if uses > 1]:
        raise ValueError(f"Cluster {repeated[0]} is given twice.")
    return numbers


def find_cluster(records: ClusterRecords, cluster: Any) -> int:
    """The number of the cluster with this number or name."""
    names = records.names
    if isinstance(cluster, str):
        if cluster not in names:
            raise ValueError(f"No cluster is named {quoted(cluster)}; there are {listed(names)}.")
        if names.count(cluster) > 1:
            raise ValueError(f"Several clusters are named {quoted(cluster)}; give a number.")
        return names.index(cluster)
    if not is_seed(cluster) or not 0 <= cluster < len(names):
        raise ValueError(
            f"There is no cluster {cluster!s:.60}; give a name, or a number from 0 to "
            f"{len(names) - 1}."
        )
    return int(cluster)
