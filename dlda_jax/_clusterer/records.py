"""What a model remembers of each cluster, over all the texts that it has learned from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from .._fitting.labels import membership
from .vectors.embedding import unit_rows


@dataclass(frozen=True, kw_only=True)
class ClusterRecords:
    """One entry for each cluster. The field names are part of the file format.

    `word_texts` has how many of a cluster's texts hold each word. `descriptions` has its `name`
    and `words`, or None until texts have been seen. `given_names` has the user's name for it, or
    "". No id below `next_id` is given out again. `themes` has each cluster's place in
    `theme_names`, or -1 where it has none.
    """

    sizes: np.ndarray
    word_texts: sparse.csr_array
    centers: np.ndarray
    descriptions: list[dict | None]
    given_names: list[str]
    ids: np.ndarray
    next_id: int
    themes: np.ndarray
    theme_names: list[str]

    @classmethod
    def blank(cls, n_clusters: int, n_words: int, n_dimensions: int) -> Self:
        return cls(
            sizes=np.zeros(n_clusters, int),
            word_texts=sparse.csr_array((n_clusters, n_words), dtype=np.int32),
            centers=np.zeros((n_clusters, n_dimensions), np.float32),
            descriptions=[None] * n_clusters,
            given_names=[""] * n_clusters,
            ids=np.arange(n_clusters),
            next_id=n_clusters,
            themes=np.full(n_clusters, -1),
            theme_names=[],
        )

    @property
    def names(self) -> list[str]:
        pairs = zip(self.given_names, self.descriptions, strict=True)
        return [given or (described or {}).get("name", "") for given, described in pairs]

    @property
    def words(self) -> list[tuple[str, ...]]:
        return [tuple((described or {}).get("words", ())) for described in self.descriptions]

    def extended(self, n_clusters: int, n_words: int, n_dimensions: int) -> Self:
        """With blank records and zeros up to these sizes."""
        n_new, word_texts = n_clusters - len(self.sizes), self.word_texts.copy()
        word_texts.resize((n_clusters, n_words))
        return replace(
            self,
            sizes=np.pad(self.sizes, (0, n_new)),
            word_texts=word_texts,
            centers=np.pad(self.centers, ((0, n_new), (0, n_dimensions - self.centers.shape[1]))),
            descriptions=self.descriptions + [None] * n_new,
            given_names=self.given_names + [""] * n_new,
            ids=np.append(self.ids, self.next_id + np.arange(n_new)),
            next_id=self.next_id + n_new,
            themes=np.pad(self.themes, (0, n_new), constant_values=-1),
        )

    def merged(self, targets: np.ndarray) -> Self:
        """Each record under its number in `targets`.

        Records that meet are added up, and need a new description. They keep the first one's id
        and theme, and the first name that was given.
        """
        moves = membership(targets).T
        sources = [np.flatnonzero(targets == cluster) for cluster in range(moves.shape[0])]
        firsts, is_alone = [found[0] for found in sources], np.bincount(targets) == 1
        centers = unit_rows(moves @ (self.centers * self.sizes[:, None])).astype(np.float32)
        given = [[self.given_names[source] for source in found] for found in sources]
        themes, kept = self.themes[firsts], np.unique(self.themes[firsts])
        return replace(
            self,
            sizes=(moves @ self.sizes).astype(int),
            word_texts=sparse.csr_array(moves @ self.word_texts, dtype=np.int32),
            centers=np.where(is_alone[:, None], self.centers[firsts], centers),
            descriptions=[self.descriptions[one[0]] if len(one) == 1 else None for one in sources],
            given_names=[next(filter(None, names), "") for names in given],
            ids=self.ids[firsts],
            themes=np.searchsorted(kept, themes) if self.theme_names else themes,
            theme_names=[self.theme_names[theme] for theme in kept if theme >= 0],
        )

    def split(
        self, cluster: int, sizes: np.ndarray, word_texts: sparse.csr_array, centers: np.ndarray
    ) -> Self:
        """With parts that were counted on some texts. The first keeps the number, id and name.

        What the cluster's other texts had added is shared out in the same proportions.
        """
        counts = np.column_stack([sizes, word_texts.toarray()])
        whole = np.append(self.sizes[cluster], self.word_texts[[cluster]].toarray())
        shares = np.cumsum(counts + (sizes / sizes.sum())[:, None], axis=0)
        rest = np.round(shares / shares[-1] * (whole - counts.sum(axis=0)).clip(0))
        counts += np.diff(rest, axis=0, prepend=0).astype(int)
        n_before = len(self.sizes)
        # Each cluster's row, among the old ones and then the parts.
        rows = np.arange(1, n_before + len(sizes))
        rows[:n_before] -= 1
        rows[cluster] = n_before
        wider = self.extended(len(rows), self.word_texts.shape[1], self.centers.shape[1])
        parts = sparse.csr_array(counts[:, 1:], dtype=np.int32)
        return replace(
            wider,
            sizes=np.append(self.sizes, counts[:, 0])[rows],
            word_texts=sparse.vstack([self.word_texts, parts], "csr")[rows],
            centers=np.vstack([self.centers, centers])[rows],
            descriptions=[self.descriptions[row] if row < n_before else None for row in rows],
            themes=np.append(self.themes, np.repeat(self.themes[cluster], len(sizes) - 1)),
        )

    def named(self, names: dict[int, str]) -> Self:
        given = [names.get(cluster, name) for cluster, name in enumerate(self.given_names)]
        return replace(self, given_names=given)
