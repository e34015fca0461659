"""A text fit's last step: from vectors to a partition whose clusters go by falling size."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from ..._fitting.labels import renumber_by_size
from ..._table import Table
from ..methods import FindEstimator
from ..model import known_texts, rule_rows
from ..settings import TextSettings
from ..vectors.features import Features
from ..vectors.sample import find_repeats, sample_to_partition
from .centers import Partition, confidence_scale, directions
from .choice import choose_n_clusters
from .grouping import Grouping, find_groups

# Samples of these sizes fix the centres, and their number, as well as all rows would.
_FIT_ROWS, _FIT_ROWS_PER_CLUSTER = 16_384, 200
_CHOICE_ROWS, _CHOICE_ROWS_PER_CLUSTER = 4_096, 20


def fit_partition(
    counts: sparse.csr_array,
    features: Features,
    embedded: np.ndarray,
    settings: TextSettings,
    find: FindEstimator,
    *,
    auxiliary: sparse.csr_array | None = None,
) -> tuple[Partition, Table | None]:
    is_known = known_texts(counts, embedded)
    known, repeats = np.flatnonzero(is_known), find_repeats(counts, embedded, among=is_known)

    def sample(size: int) -> tuple[np.ndarray, sparse.csr_array]:
        rows = known[sample_to_partition(repeats, size, settings.seed)]
        return embedded[rows], features.weigh(counts[rows])

    n_clusters, selection = settings.n_clusters, None
    options: dict[str, Any] = {"seed": settings.seed, "verbose": settings.verbose}
    if n_clusters is None:
        rows, weighted = sample(
            max(_CHOICE_ROWS, _CHOICE_ROWS_PER_CLUSTER * settings.candidates[-1])
        )
        n_clusters, selection = choose_n_clusters(rows, weighted, settings.candidates, **options)
        n_clusters = max(n_clusters, settings.fewest_clusters)
    if settings.method.rows == "embedding" and not settings.is_paper:
        rows, weighted = sample(max(_FIT_ROWS, _FIT_ROWS_PER_CLUSTER * n_clusters))
        partition = _from_groups(
            rows, find_groups(rows, weighted, n_clusters, **options), n_clusters
        )
        order = renumber_by_size(partition.assign(embedded, is_known).labels, n_clusters)[1]
        return replace(partition, owners=np.argsort(order)[partition.owners]), selection

    embedded = embedded[known]
    seen = rule_rows(settings.method.rows, features, counts[known], embedded)
    rule = _fit_rule(seen, auxiliary, n_clusters, settings, find)
    leaves = rule.predict(seen)
    labels, order = renumber_by_size(leaves, n_clusters)
    centers = directions(embedded, leaves, n_clusters)
    axes = centers * confidence_scale(embedded, labels)
    return Partition.flat(centers, axes, np.argsort(order), rule), selection


def _from_groups(rows: np.ndarray, groups: Grouping, n_clusters: int) -> Partition:
    n_found = int(groups.owners.max()) + 1
    if n_found < n_clusters:
        warnings.warn(
            f"Found only {n_found} distinct cluster(s), not n_clusters={n_clusters}: "
            "the texts point in too few directions.",
            ConvergenceWarning,
            stacklevel=2,
        )
    centers = np.pad(groups.centers, ((0, n_clusters - n_found), (0, 0)))
    owners = np.append(groups.owners, np.arange(n_found, n_clusters))
    return Partition.flat(centers, centers * confidence_scale(rows, groups.labels), owners)


def _fit_rule(
    rows: Any,
    auxiliary: sparse.csr_array | None,
    n_clusters: int,
    settings: TextSettings,
    find: FindEstimator,
) -> Any:
    """The method's clusterer, given those of these options that it has."""
    rule = find(settings.method.clusterer)(n_clusters, random_state=settings.seed)
    options = {
        "algorithm": "bisect" if settings.is_paper else "lloyd",
        "binarize": 0,
        "devices": settings.devices,
        "verbose": settings.verbose,
    }
    rule.set_params(**{name: options[name] for name in options.keys() & rule.get_params()})
    learns_from_both = settings.method.rows == "counts" and auxiliary is not None and auxiliary.nnz
    return rule.fit(rows, **({"auxiliary": auxiliary} if learns_from_both else {}))
