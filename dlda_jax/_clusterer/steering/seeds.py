"""The user's seeds: named clusters, each given by a few words or example texts."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from ..._fitting.labels import membership
from ..._text.texts import Text, as_string, as_texts
from ..._wording import counted, listed, quoted
from .edits import check_name

# An entry with more known words than this is an example, whose words may be incidental.
_PHRASE_WORDS = 2


@dataclass(frozen=True, kw_only=True)
class Seeds:
    """`owners` has each entry's place in `names`."""

    names: list[str]
    entries: list[Text]
    owners: np.ndarray

    @classmethod
    def read(cls, seeds: Any) -> Self | None:
        if seeds is not None and not isinstance(seeds, Mapping):
            raise ValueError(
                'seeds must be like {"Billing": ["invoice", "I was charged twice"]}, not '
                f"{seeds!r:.60}."
            )
        if not seeds:
            return None
        # Classes are often numbers.
        names = [check_name(name if name is None else str(name)) for name in seeds]
        if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
            raise ValueError(f"Two seeds are named {quoted(repeated[0])}.")
        lists = [
            as_texts([entries] if isinstance(entries, str) else entries, f"The seed {quoted(name)}")
            for name, entries in zip(names, seeds.values(), strict=True)
        ]
        if empty := [name for name, entries in zip(names, lists, strict=True) if not entries]:
            raise ValueError(f"The seed {quoted(empty[0])} has no words or example texts.")
        return cls(
            names=names,
            entries=[entry for entries in lists for entry in entries],
            owners=np.repeat(np.arange(len(names)), [len(entries) for entries in lists]),
        )

    def check_known(self, is_known: np.ndarray) -> None:
        """Refuses seeds that have no entry of which `is_known` is true."""
        lost = np.setdiff1d(self.owners, self.owners[is_known])
        if len(lost):
            others = (
                f" Nor have {listed(self.names[at] for at in lost[1:])}." if lost[1:].size else ""
            )
            raise ValueError(
                f"The seed {quoted(self.names[lost[0]])} has no known word: "
                f"{listed(self._strings(np.flatnonzero(self.owners == lost[0])))}.{others} Use "
                "words that occur in several of the texts, and are no stop words."
            )

    def note(self, is_known: np.ndarray) -> str:
        unknown = listed(self._strings(np.flatnonzero(~is_known)))
        ignored = f" Ignored for want of a known word: {unknown}." if unknown else ""
        return f"Seeds gave the first {counted(len(self.names), 'cluster')}.{ignored}"

    def words(self, counts: sparse.csr_array) -> np.ndarray | None:
        """(seeds, words), true for words given alone or in a short phrase; None without any."""
        is_phrase = np.diff(counts.indptr) <= _PHRASE_WORDS
        words = membership(np.where(is_phrase, self.owners, -1), len(self.names)).T @ counts
        return words.toarray() > 0 if words.nnz else None

    def vectors_among(self, texts: list[Text], encoded: np.ndarray) -> np.ndarray:
        """The vector of each entry that is one of `texts`, and zeros for the rest."""
        rows = {text: row for row, text in enumerate(texts)}
        found = np.array([rows.get(entry, -1) for entry in self.entries])
        return encoded[found] * (found >= 0)[:, None]

    def _strings(self, places: Iterable[int]) -> list[str]:
        return [as_string(self.entries[place]) for place in places]
