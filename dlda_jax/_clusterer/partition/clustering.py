"""A text fit's last step: from vectors to a partition whose clusters go by falling size."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from ..._fitting.labels import renumber_by_size
from ..._table import Table
from ..._threads import by_batch
from ..methods import Rule
from ..model import known_texts, rule_rows
from ..repeats import find_repeats, sample_to_partition
from ..settings import TextSettings
from ..vectors.features import Features
from .centers import Partition, confidence_scale, directions
from .number import choose_number
from .search import Search, refine

# Samples of these sizes fix the number and the centres as well as all rows would.
_SEARCH_ROWS, _SEARCH_ROWS_PER_CLUSTER = 4_096, 20
_FIT_ROWS, _FIT_ROWS_PER_CLUSTER = 16_384, 200
_LAST_ROUNDS = 30


class FittedPartition(NamedTuple):
    """`selection` has the numbers of clusters that were tried, if any."""

    partition: Partition
    rule: Rule | None
    selection: Table | None


def fit_partition(
    counts: sparse.csr_array,
    features: Features,
    embedded: np.ndarray,
    settings: TextSettings,
    *,
    auxiliary: sparse.csr_array,
) -> FittedPartition:
    is_known = known_texts(counts, embedded)
    # Without an encoder a text's vector follows from its words, but for rounding.
    repeats = find_repeats(counts, embedded if features.blend else None, among=is_known)
    known = np.flatnonzero(is_known)

    def sample(size: int) -> np.ndarray:
        return known[sample_to_partition(repeats, size, settings.seed)]

    def search_up_to(most: int) -> Search:
        rows = sample(max(_SEARCH_ROWS, _SEARCH_ROWS_PER_CLUSTER * most))
        return Search(embedded[rows], features.weigh(counts[rows]), most, settings.seed)

    n_clusters, best, selection = settings.n_clusters, None, None
    if n_clusters is None:
        sizes = {"n_texts": len(known), "n_rows": len(sample(len(known)))}
        best, selection = choose_number(
            search_up_to, settings.allowed, **sizes, verbose=settings.verbose
        )
        n_clusters = max(len(best.centers), settings.fewest_clusters)
    if settings.method.rows != "embedding" or settings.is_paper:
        rows = known[repeats.every_row()]
        ruled = _by_rule(counts[rows], features, embedded[rows], auxiliary, n_clusters, settings)
        return FittedPartition(*ruled, selection)

    rows = embedded[sample(max(_FIT_ROWS, _FIT_ROWS_PER_CLUSTER * n_clusters))]
    if n_clusters == 1:
        centers, labels = refine(rows, np.zeros(len(rows), int), 1)
    else:
        best = best or search_up_to(n_clusters).best(n_clusters)
        labels = (rows @ best.centers.T).argmax(axis=1)
        centers, labels = refine(rows, labels, _LAST_ROUNDS if best.is_even else 1)
    if selection is not None:
        n_clusters = max(len(centers), settings.fewest_clusters)
    if len(centers) < n_clusters:
        warnings.warn(
            f"Found only {len(centers)} distinct cluster(s), not n_clusters={n_clusters}: "
            "the texts point in too few directions.",
            ConvergenceWarning,
            stacklevel=2,
        )
    nearest = by_batch(lambda batch: (embedded[batch] @ centers.T).argmax(axis=1), len(embedded))
    centers = np.pad(centers, ((0, n_clusters - len(centers)), (0, 0)))
    axes = centers * confidence_scale(rows, labels)
    order = renumber_by_size(np.concatenate(nearest)[is_known], n_clusters)[1]
    return FittedPartition(Partition.flat(centers, axes, np.argsort(order)), None, selection)


def _by_rule(
    counts: sparse.csr_array,
    features: Features,
    embedded: np.ndarray,
    auxiliary: sparse.csr_array,
    n_clusters: int,
    settings: TextSettings,
) -> tuple[Partition, Rule]:
    seen = rule_rows(settings.method.rows, features, counts, embedded)
    rule = settings.fit_rule(
        seen, auxiliary[find_repeats(auxiliary).every_row()], n_clusters, settings
    )
    leaves = rule.predict(seen)
    labels, order = renumber_by_size(leaves, n_clusters)
    centers = directions(embedded, leaves, n_clusters)
    axes = centers * confidence_scale(embedded, labels)
    return Partition.flat(centers, axes, np.argsort(order)), rule
