"""Renaming, merging and splitting clusters. Each returns new objects, and so fails harmlessly."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..._validation import check_integer, is_seed
from ..._wording import counted, listed, quoted
from ...core._baselines.kmeans import fit_lloyd
from ..model import TextModel
from ..names.describe import count_cluster_words
from ..partition.centers import directions
from ..reading import Reading
from ..records import ClusterRecords
from ..survey import Survey, survey

_SPLIT_ROWS, _SPLIT_STARTS, _SPLIT_ITERATIONS = 20_000, 10, 100


def rename(records: ClusterRecords, names: Any) -> ClusterRecords:
    if not isinstance(names, Mapping):
        raise ValueError(f'names must be like {{0: "Billing"}}, not {names!r:.60}.')
    clusters = _find_all(records, names)
    given = [check_name(name) for name in names.values()]
    renamed = records.named(dict(zip(clusters, given, strict=True)))
    uses = Counter(renamed.names)
    if repeated := [name for name in given if uses[name] > 1]:
        raise ValueError(
            f"Two clusters would be named {quoted(repeated[0])}. To make them one, merge them."
        )
    return renamed


def merge(model: TextModel, records: ClusterRecords, reading: Reading, clusters: Any) -> Survey:
    """The lowest of the numbers stays, and later clusters move up."""
    is_list = isinstance(clusters, Iterable) and not isinstance(clusters, str)
    numbers = _find_all(records, clusters if is_list else [clusters])
    if len(numbers) < 2:
        raise ValueError(f"A merge takes at least two clusters, not {clusters!r:.60}.")
    targets = np.arange(len(records.sizes))
    targets[numbers] = min(numbers)
    targets = np.unique(targets, return_inverse=True)[1]
    model = replace(model, partition=model.partition.renumbered(targets))
    records = records.moved(targets, model.partition.n_clusters)
    embedded = model.embed(reading.counts, reading.encoded)
    merged = survey(model, records, reading, embedded, are_new=False)
    if records.sizes[min(numbers)] and min(numbers) not in merged.texts.labels:
        raise ValueError(
            f"None of the texts is in clusters {listed(numbers)}, so they cannot be described. "
            "Give the texts that the model learned from."
        )
    return merged


def split(
    model: TextModel,
    records: ClusterRecords,
    reading: Reading,
    cluster: Any,
    n_parts: Any,
    seed: int,
) -> Survey:
    """The largest part keeps the number and a given name; the others get the next numbers."""
    number, n_parts = _find(records, cluster), check_integer("n_parts", n_parts, minimum=2)
    embedded = model.embed(reading.counts, reading.encoded)
    members = np.flatnonzero(model.assign(reading.counts, embedded).labels == number)
    centers = _part_centers(embedded, members, n_parts, np.random.default_rng(seed))
    if len(centers) < n_parts:
        raise ValueError(
            f"Cluster {number} cannot be split into {n_parts} parts: it has "
            f"{counted(len(members), 'text')} among those given, and too few of them differ."
        )
    model = replace(model, partition=model.partition.split(number, centers))
    counts, rows = reading.counts[members], embedded[members]
    parts = (model.assign(counts, rows).labels - len(records.sizes) + 1).clip(0)
    records = records.split(
        number,
        np.bincount(parts, minlength=n_parts),
        count_cluster_words(counts, parts, n_parts),
        directions(rows, parts, n_parts),
    )
    return survey(model, records, reading, embedded, are_new=False)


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


def _part_centers(
    embedded: np.ndarray, members: np.ndarray, n_parts: int, rng: np.random.Generator
) -> np.ndarray:
    """The centres that take a text, by falling size."""
    rows = embedded[rng.permutation(members)[:_SPLIT_ROWS]]
    rows = rows[rows.any(axis=1)]
    if len(rows) < n_parts:
        return rows[:0]
    centers, _ = fit_lloyd(rng, rows, n_parts, n_init=_SPLIT_STARTS, max_iter=_SPLIT_ITERATIONS)
    centers = centers[centers.any(axis=1)]
    sizes = np.bincount((rows @ centers.T).argmax(axis=1), minlength=len(centers))
    return centers[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]


def _find_all(records: ClusterRecords, clusters: Iterable[Any]) -> list[int]:
    numbers = [_find(records, cluster) for cluster in clusters]
    if repeated := [number for number, uses in Counter(numbers).items() if uses > 1]:
        raise ValueError(f"Cluster {repeated[0]} is given twice.")
    return numbers


def _find(records: ClusterRecords, cluster: Any) -> int:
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
