"""A partition whose first clusters are held to their seeds, while the rest are discovered.

Each seed gets a dimension of its own, along which texts lie that share its words. So a seed can
draw a line that the features alone would not.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._fitting.labels import membership
from ..corpus import CountedTexts
from ..model import add_words, known_texts
from ..partition.centers import Partition, confidence_scale, directions
from ..partition.clustering import FittedPartition, fit_partition
from ..repeats import find_repeats
from ..settings import TextSettings
from ..vectors.embedding import unit_rows
from ..vectors.features import Features

_ROWS, _ROUNDS = 16_384, 3
# The weight of a seed's words beside the features, and of the texts it wins beside its examples.
_WORD_WEIGHT, _PULL = 1.5, 0.5


class Examples(NamedTuple):
    """The seeds' entries, and the seed of each."""

    counts: sparse.csr_array
    embedded: np.ndarray
    owners: np.ndarray


def fit_seeded(
    corpus: CountedTexts,
    features: Features,
    embedded: np.ndarray,
    examples: Examples,
    settings: TextSettings,
) -> tuple[FittedPartition, np.ndarray]:
    """The clusters, and a `TextModel`'s `added_vectors`."""
    counts, n_seeds = corpus.short, examples.owners.max() + 1
    seeds = directions(examples.embedded, examples.owners, n_seeds)
    others, n_free, selection = seeds[:0], 0, None
    if n_seeds != settings.most_clusters:
        free, _, selection = fit_partition(
            counts, features, embedded, settings, auxiliary=corpus.auxiliary
        )
        others, n_free = _free_centers(free, seeds, settings)

    is_known = known_texts(counts, embedded)
    repeats = find_repeats(counts, embedded if features.blend else None, among=is_known)
    distinct = np.flatnonzero(is_known)[repeats.first]
    rows = np.random.default_rng(settings.seed).permutation(distinct)[:_ROWS]
    vectors, held = _hold_to_seeds(features, counts[rows], embedded[rows], examples, others)
    if not n_free:
        return FittedPartition(held, None, selection), vectors

    joint = add_words(embedded, features.weigh(counts), vectors)
    rest = np.flatnonzero(held.assign(joint, is_known).labels >= n_seeds)
    if len(rest) < n_free:
        raise ValueError(
            f"The seeds leave {len(rest):,} of the texts for the other {n_free} of the clusters. "
            "Lower n_clusters."
        )
    free, rule, _ = fit_partition(
        counts[rest],
        features,
        joint[rest],
        replace(settings, n_clusters=n_free),
        auxiliary=corpus.auxiliary,
    )
    numbers = np.roll(np.arange(n_free + n_seeds), -n_seeds)
    both = free.with_clusters(held.centers[:n_seeds]).renumbered(numbers)
    # The scale of confidence suits all the clusters, not the discovered ones alone.
    axes = both.centers * np.linalg.norm(held.axes, axis=1).max()
    return FittedPartition(replace(both, axes=axes), rule, selection), vectors


def _free_centers(
    free: Partition, seeds: np.ndarray, settings: TextSettings
) -> tuple[np.ndarray, int]:
    """The centres and the number of the clusters of a fit without seeds that no seed replaces."""
    from scipy.optimize import linear_sum_assignment

    cosines = np.full((free.n_clusters, len(seeds)), -1.0)
    np.maximum.at(cosines, free.owners, free.centers @ seeds.T)
    if settings.n_clusters is not None:
        replaced = linear_sum_assignment(cosines, maximize=True)[0]
        n_free = settings.n_clusters - len(seeds)
    else:
        # Seeds that share a cluster add to the number.
        replaced = np.unique(cosines.argmax(axis=0))
        n_free = free.n_clusters - len(replaced)
        n_free = min(n_free, (settings.most_clusters or n_free + len(seeds)) - len(seeds))
    return free.centers[~np.isin(free.owners, replaced)], n_free


def _hold_to_seeds(
    features: Features,
    counts: sparse.csr_array,
    embedded: np.ndarray,
    examples: Examples,
    others: np.ndarray,
) -> tuple[np.ndarray, Partition]:
    """A few rounds of k-means in which a seed's centre and words stay near its examples'."""
    n_seeds, weighted = examples.owners.max() + 1, features.weigh(counts)
    owners = np.arange(n_seeds + len(others))
    example_words = features.weigh(examples.counts)
    given = unit_rows((membership(examples.owners).T @ example_words).toarray())
    labels, centers = np.full(len(embedded), -1), np.pad(others, ((n_seeds, 0), (0, n_seeds)))
    for _ in range(_ROUNDS + 1):
        won = (membership(labels, len(owners)).T @ weighted)[:n_seeds].sqrt().toarray()
        words = _WORD_WEIGHT * unit_rows(given + unit_rows(won))
        vectors = np.pad(words.T.astype(np.float32), ((0, 0), (embedded.shape[1], 0)))
        rows = add_words(embedded, weighted, vectors)
        anchors = directions(
            add_words(examples.embedded, example_words, vectors), examples.owners, n_seeds
        )
        means = directions(rows, labels, len(owners))
        centers = np.where(means.any(axis=1, keepdims=True), means, centers)
        centers[:n_seeds] = unit_rows(anchors + _PULL * means[:n_seeds])
        labels = (rows @ centers.T).argmax(axis=1)
    axes = centers * confidence_scale(rows, labels)
    return vectors, Partition.flat(centers, axes, owners)
