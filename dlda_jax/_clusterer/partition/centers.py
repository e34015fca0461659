"""Each text goes to its nearest centre. A merge groups centres, and a split gives one children."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import jax
import numpy as np
from sklearn.utils import gen_batches

from ..._fitting.labels import membership
from ...core._baselines.assignment import MARGIN, NO_PARENT, PADDING, Tree, assign
from ...core._layout.padding import pad, padded_size
from ..batching import batch_rows
from ..progress import stage
from ..vectors.embedding import unit_rows

_USUAL_SCALE = 6.0


class Assignment(NamedTuple):
    """One entry for each text. A text without features has leaf and label -1, and zeros."""

    leaves: np.ndarray
    labels: np.ndarray
    confidence: np.ndarray
    cosines: np.ndarray
    probabilities: np.ndarray | None


class Guide(NamedTuple):
    """What steers texts besides their nearest centres. The functions take the texts' rows."""

    # The centre at which each text starts, or -1, and whether that is beyond doubt.
    starts: np.ndarray | None = None
    are_sure: bool = False
    # Offsets to the logits of the first roots, by which the roots are then chosen.
    offsets: Callable[[np.ndarray], np.ndarray] | None = None
    # The probabilities of the leaves, for texts that have a start.
    shares: Callable[[np.ndarray], np.ndarray] | None = None


@dataclass(frozen=True, kw_only=True)
class Partition:
    """Arrays have an entry for each centre. The field names are part of the file format.

    A text goes to the nearest centre without a parent, then to that centre's nearest child, and
    so on. `owners` has each leaf's cluster, and -1 for a centre with children. The softmax of a
    text's projections on the leaves' `axes` gives its confidence. A centre of zeros takes no text.
    """

    centers: np.ndarray
    axes: np.ndarray
    parents: np.ndarray
    owners: np.ndarray
    n_clusters: int

    @classmethod
    def flat(cls, centers: np.ndarray, axes: np.ndarray, owners: np.ndarray) -> Self:
        return cls(
            centers=centers.astype(np.float32),
            axes=axes.astype(np.float32),
            parents=np.full(len(owners), NO_PARENT),
            owners=owners,
            n_clusters=int(owners.max()) + 1,
        )

    def assign(
        self,
        embedded: np.ndarray,
        is_known: np.ndarray,
        guide: Guide | None = None,
        *,
        with_probabilities: bool = False,
        verbose: bool = False,
    ) -> Assignment:
        n_texts, known, guide = len(embedded), np.flatnonzero(is_known), guide or Guide()
        leaves, (confidence, cosines) = np.full(n_texts, -1), np.zeros((2, n_texts))
        shape = (n_texts if with_probabilities else 0, self.n_clusters)
        probabilities = np.full(shape, 1 / self.n_clusters)
        starts = np.full(n_texts, NO_PARENT) if guide.starts is None else guide.starts
        tree, size = self._tree(), batch_rows(len(known))
        with stage("Assigning", len(known), "text", verbose) as bar:
            for batch in gen_batches(len(known), size) if len(known) else ():
                rows, offsets = known[batch], None
                if guide.offsets is not None:
                    inherited = self.inherit(guide.offsets(rows))
                    offsets = pad(inherited, (size, len(tree.parents)), np.float32)
                padded = pad(embedded[rows], (size, len(tree.centers)), np.float32)
                found = assign(padded, pad(starts[rows], (size,), np.int32), offsets, tree)
                leaves[rows], cosines[rows], shares = (
                    part[: len(rows)] for part in jax.device_get(found)
                )
                shares, is_started = shares[:, : self.n_clusters], starts[rows, None] >= 0
                if guide.shares is not None:
                    given = self._cluster_shares(guide.shares(rows), leaves[rows])
                    shares = np.where(is_started, given, shares)
                if guide.are_sure:
                    shares = np.where(is_started, self._ownership()[leaves[rows]], shares)
                confidence[rows] = shares[np.arange(len(rows)), self.owners[leaves[rows]]]
                if with_probabilities:
                    probabilities[rows] = shares
                bar.update(len(rows))
        labels = np.append(self.owners, -1)[leaves]
        return Assignment(
            leaves, labels, confidence, cosines, probabilities if with_probabilities else None
        )

    def inherit(self, by_root: np.ndarray) -> np.ndarray:
        """A column for each centre: that of its root, or zeros if `by_root` has none for that."""
        roots = np.arange(len(self.parents))
        while (self.parents[roots] != NO_PARENT).any():
            roots = np.where(self.parents[roots] == NO_PARENT, roots, self.parents[roots])
        return np.pad(by_root, ((0, 0), (0, 1)))[:, np.minimum(roots, by_root.shape[1])]

    def renumbered(self, targets: np.ndarray) -> Self:
        """With each cluster under its number in `targets`, which clusters may share."""
        owners = np.append(targets, -1)[self.owners]
        return replace(self, owners=owners, n_clusters=int(targets.max()) + 1)

    def split(self, cluster: int, centers: np.ndarray) -> Self:
        """With the cluster's texts shared among `centers`, of which the first keeps its number."""
        leaves = np.flatnonzero(self.owners == cluster)
        parts = np.append(cluster, self.n_clusters + np.arange(len(centers) - 1))
        parents = replace(self, owners=np.where(self.owners == cluster, -1, self.owners))
        return parents._with_centers(
            np.tile(centers, (len(leaves), 1)),
            np.repeat(leaves, len(centers)),
            np.tile(parts, len(leaves)),
        )

    def with_clusters(self, centers: np.ndarray) -> Self:
        """With a further cluster for each of `centers`, which may have further dimensions."""
        room = ((0, 0), (0, centers.shape[1] - self.centers.shape[1]))
        wider = replace(self, centers=np.pad(self.centers, room), axes=np.pad(self.axes, room))
        owners = self.n_clusters + np.arange(len(centers))
        return wider._with_centers(centers, np.full(len(centers), NO_PARENT), owners)

    def _with_centers(self, centers: np.ndarray, parents: np.ndarray, owners: np.ndarray) -> Self:
        scale = np.linalg.norm(self.axes, axis=1).max()
        return replace(
            self,
            centers=np.vstack([self.centers, centers], dtype=np.float32),
            axes=np.vstack([self.axes, scale * centers], dtype=np.float32),
            parents=np.append(self.parents, parents),
            owners=np.append(self.owners, owners),
            n_clusters=int(owners.max(initial=self.n_clusters - 1)) + 1,
        )

    def _cluster_shares(self, by_leaf: np.ndarray, leaves: np.ndarray) -> np.ndarray:
        shares = by_leaf @ self._ownership()
        if self.n_clusters == len(self.owners):
            return shares
        # Merged clusters may together outweigh a text's own; then it is a toss-up.
        is_own = self._ownership()[leaves]
        shares = np.where(is_own, 1, np.minimum(shares / shares[is_own][:, None], 1 - MARGIN))
        return shares / shares.sum(axis=1, keepdims=True)

    def _ownership(self) -> np.ndarray:
        return self.owners[:, None] == np.arange(self.n_clusters)

    def _tree(self) -> Tree:
        n_centers, n_dimensions = self.centers.shape
        shape = (padded_size(n_dimensions, 64), padded_size(n_centers, 32))
        is_used = self.centers.any(axis=1) | (self.owners == 0)
        parents = np.full(shape[1], PADDING, np.int32)
        parents[:n_centers] = np.where(is_used, self.parents, PADDING)
        # A split gives each part a leaf under every old one, and together they count once.
        leaves = np.column_stack([self.owners, self.axes])
        _, kinds, copies = np.unique(leaves, axis=0, return_inverse=True, return_counts=True)
        tree = Tree(
            centers=pad(self.centers.T, shape, np.float32),  # type: ignore[arg-type]
            axes=pad(self.axes.T, shape, np.float32),  # type: ignore[arg-type]
            parents=parents,  # type: ignore[arg-type]
            ownership=pad(  # type: ignore[arg-type]
                self._ownership() * (is_used / copies[kinds.ravel()])[:, None],
                (shape[1], padded_size(self.n_clusters, 32)),
                np.float32,
            ),
        )
        return jax.device_put(tree)


def directions(embedded: np.ndarray, labels: np.ndarray, n_groups: int) -> np.ndarray:
    """The unit mean of each group's rows; zeros for an empty group."""
    return unit_rows(membership(labels, n_groups, np.float32).T @ embedded)


def confidence_scale(embedded: np.ndarray, labels: np.ndarray) -> float:
    """The factor on cosines that makes their softmax a fair confidence.

    It is relative to how far a usual text's own cluster stands out, so that it suits any features,
    and grows with the number of clusters.
    """
    sums = membership(labels).T @ embedded.astype(np.float64)
    if len(sums) == 1:
        return _USUAL_SCALE  # for the clusters that a split or an update may bring
    cosines = sums @ unit_rows(sums.copy()).T
    lead = (cosines.diagonal() - cosines.mean(axis=1)).sum() / np.count_nonzero(labels >= 0)
    return float((2 + np.log(len(sums))) / max(lead, 1e-3))
