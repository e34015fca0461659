"""What a model remembers of every word that it has met, to judge the next batch by."""

from dataclasses import dataclass, replace
from typing import Self
from zlib import crc32

import numpy as np


@dataclass(frozen=True, kw_only=True)
class WordTally:
    """An entry for each stem, by its sorted key. The field names are part of the file format.

    `counts` has how many texts held the word, and `total` their sum, forgotten words included. A
    word without an entry is taken to have been in `n_forgotten` texts. `evidence` is the log ratio
    for a surge that the latest batches have added up to.
    """

    keys: np.ndarray
    counts: np.ndarray
    evidence: np.ndarray
    total: int
    n_forgotten: int = 0

    @classmethod
    def of(cls, stems: np.ndarray, counts: np.ndarray) -> Self:
        none = cls(
            keys=np.empty(0, np.uint32), counts=np.empty(0, int), evidence=np.empty(0), total=0
        )
        tally, places = none.with_stems(stems[counts > 0])
        totals = np.bincount(places, counts[counts > 0], len(tally.keys)).astype(np.int32)
        return replace(tally, counts=totals, total=int(totals.sum()))

    def with_stems(self, stems: np.ndarray) -> tuple[Self, np.ndarray]:
        """With an entry for each of `stems`, and the places of those."""
        wanted = _keys(stems)
        keys = np.union1d(self.keys, wanted)
        counts, evidence = np.full(len(keys), self.n_forgotten, np.int32), np.zeros(len(keys))
        old = np.searchsorted(keys, self.keys)
        counts[old], evidence[old] = self.counts, self.evidence
        return replace(self, keys=keys, counts=counts, evidence=evidence), np.searchsorted(
            keys, wanted
        )

    def only(self, stems: np.ndarray) -> Self:
        """Without the rare words outside a vocabulary, among which are names and addresses."""
        kept = np.isin(self.keys, _keys(stems))
        parts = {name: getattr(self, name)[kept] for name in ("keys", "counts", "evidence")}
        return replace(self, **parts, n_forgotten=1)


def _keys(stems: np.ndarray) -> np.ndarray:
    return np.array([crc32(stem.encode()) for stem in stems.tolist()], np.uint32)
