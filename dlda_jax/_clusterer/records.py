"""What a model remembers of each cluster, over all the texts that it has learned from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from .._fitting.labels import membership
from .._table import Table
from .vectors.embedding import unit_rows


@dataclass(frozen=True, kw_only=True)
class ClusterRecords:
    """One entry for each cluster. The field names are part of the file format.

    `word_texts` has how many of a cluster's texts hold each word. `descriptions` has its `name`,
    `words` and `typical` texts, or None until texts have been seen. `given_names` has the user's
    name for it, or "".
    """

    sizes: np.ndarray
    word_texts: sparse.csr_array
    centers: np.ndarray
    descriptions: list[dict | None]
    given_names: list[str]

    @classmethod
    def blank(cls, n_clusters: int, n_words: int, n_dimensions: int) -> Self:
        return cls(
            sizes=np.zeros(n_clusters, int),
            word_texts=sparse.csr_array((n_clusters, n_words), dtype=np.int32),
            centers=np.zeros((n_clusters, n_dimensions), np.float32),
            descriptions=[None] * n_clusters,
            given_names=[""] * n_clusters,
        )

    @property
    def names(self) -> list[str]:
        pairs = zip(self.given_names, self.descriptions, strict=True)
        return [given or (described or {}).get("name", "") for given, described in pairs]

    def table(self, sizes: np.ndarray) -> Table:
        described = {
            key: [(entry or {})[key] for entry in self.descriptions] for key in ("words", "typical")
        }
        return Table(
            {"cluster": np.arange(len(sizes)), "size": sizes, "name": self.names, **described}
        )

    def moved(self, targets: np.ndarray, n_clusters: int) -> Self:
        """Each record under the number in `targets`, or dropped for -1.

        Records that meet are added up, keep their first given name, and need a new description.
        """
        moves = membership(targets, n_clusters).T
        sources = [np.flatnonzero(targets == cluster) for cluster in range(n_clusters)]
        centers = unit_rows(moves @ (self.centers * self.sizes[:, None])).astype(np.float32)
        descriptions: list[dict | None] = [None] * n_clusters
        for cluster, found in enumerate(sources):
            if len(found) == 1:
                centers[cluster] = self.centers[found[0]]
                descriptions[cluster] = self.descriptions[found[0]]
        given = [[self.given_names[source] for source in found] for found in sources]
        return replace(
            self,
            sizes=(moves @ self.sizes).astype(int),
            word_texts=sparse.csr_array(moves @ self.word_texts, dtype=np.int32),
            centers=centers,
            descriptions=descriptions,
            given_names=[next(filter(None, names), "") for names in given],
        )

    def split(
        self, cluster: int, sizes: np.ndarray, word_texts: sparse.csr_array, centers: np.ndarray
    ) -> Self:
        """With parts that were counted on some texts. The first keeps the number and a given name.

        What the cluster's other texts had added is shared out in the same proportions.
        """
        counts = np.column_stack([sizes, word_texts.toarray()])
        whole = np.append(self.sizes[cluster], self.word_texts[[cluster]].toarray())
        shares = np.cumsum(counts + (sizes / sizes.sum())[:, None], axis=0)
        rest = np.round(shares / shares[-1] * (whole - counts.sum(axis=0)).clip(0))
        counts += np.diff(rest, axis=0, prepend=0).astype(int)
        n_before, parts = len(self.sizes), sparse.csr_array(counts[:, 1:])
        both = replace(
            self,
            sizes=np.append(self.sizes, counts[:, 0]),
            word_texts=sparse.vstack([self.word_texts, parts], "csr"),
            centers=np.vstack([self.centers, centers]),
            descriptions=self.descriptions + [None] * len(sizes),
            given_names=[*self.given_names, self.given_names[cluster], *[""] * (len(sizes) - 1)],
        )
        targets = np.arange(n_before + len(sizes))
        targets[n_before:] -= 1
        targets[[cluster, n_before]] = -1, cluster
        return both.moved(targets, len(targets) - 1)

    def widened(self, n_words: int, n_dimensions: int) -> Self:
        word_texts = self.word_texts.copy()
        word_texts.resize((len(self.sizes), n_words))
        centers = np.pad(self.centers, ((0, 0), (0, n_dimensions - self.centers.shape[1])))
        return replace(self, word_texts=word_texts, centers=centers)

    def named(self, names: dict[int, str]) -> Self:
        given = [names.get(cluster, name) for cluster, name in enumerate(self.given_names)]
        return replace(self, given_names=given)


def description(row: dict) -> dict:
    return {key: row[key] for key in ("name", "words", "typical")}
