"""A corpus spread over devices.

Documents are sharded and word counts are summed. The host sees only this process's documents, in
their own order and without padding, so nothing it keeps depends on the devices or the layout.
"""

from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh
from scipy import sparse

from .._kernels.programs import to_devices, to_host
from .._layout.backends import backend
from .._layout.counts import INT32_MAX
from .._layout.padding import pad
from .._layout.sharding import ROWS, gather_from_processes
from ._corpus import Corpus, token_places
from ._lay_out import Totals, lay_out, plan_parts, round_rows

# In a small corpus the tokens set the least size of the word table, so that a similar corpus finds
# its programs compiled.
_SMALL_CORPUS, _TOKENS_PER_WORD = 2**17, 16


class Placement:
    """This process's `counts`, of which the first `n_targets` rows are target documents."""

    def __init__(
        self,
        counts: sparse.csr_array,
        n_targets: int,
        n_topics: int,
        mesh: Mesh | None,
    ) -> None:
        self.mesh, self._counts, self.n_targets = mesh, counts, n_targets
        length = np.asarray(counts.sum(axis=1), np.int64)
        self._starts = np.concatenate([[0], np.cumsum(length)])
        # All devices have the same shapes, so each gets an equal share of each corpus.
        by_corpus = self._cut(0, n_targets), self._cut(n_targets, len(length))
        self._spans = [*zip(*by_corpus, strict=True)]

        local = [n_targets, len(length) - n_targets, *np.diff(self._starts[[0, n_targets, -1]])]
        sizes = gather_from_processes(mesh, np.array([*local, length.max(initial=0)], np.int64))
        self.word_counts = gather_from_processes(mesh, np.int64(counts.sum(axis=0))).sum(axis=0)
        self._before = sizes[: jax.process_index() if len(sizes) > 1 else 0, :4].sum(axis=0)
        self.longest = int(sizes[:, 4].max())
        largest_total = max(self.longest, int(self.word_counts.max()))
        if max(2 * largest_total, *sizes[:, :2].sum(axis=0)) > INT32_MAX:
            raise ValueError(
                f"With int32 counts, a word or document may have {INT32_MAX // 2:,} tokens and a "
                f"corpus {INT32_MAX:,} documents; here they reach {largest_total:,} and "
                f"{sizes[:, :2].sum(axis=0).max():,}."
            )
        platform = jax.default_backend() if mesh is None else mesh.local_devices[0].platform
        self.backend, self.n_words = backend(platform), counts.shape[1]
        shares = [(_rows(length, spans), spans[0].stop - spans[0].start) for spans in self._spans]
        self.parts = plan_parts(shares, n_topics, platform, gather=self._gather, is_rounded=True)
        self.n_slots = sum(part.blocks * part.tokens for part in self.parts)
        n_documents = int(self._gather([len(length) for length, _ in shares]).max())
        fewest_words = self.n_slots // _TOKENS_PER_WORD if self.n_slots <= _SMALL_CORPUS else 0
        self.shape = round_rows(n_documents), round_rows(max(self.n_words, fewest_words))

    @cached_property
    def corpus(self) -> Corpus:
        """Laid out on first use, so that its size can be refused first."""
        return to_devices(self.mesh, [*map(self._lay_out, self._spans)])

    def join_documents(self, per_device: np.ndarray) -> np.ndarray:
        """From one device, a view."""
        if len(per_device) == 1:
            return per_device[0, : self._counts.shape[0]]
        joined = np.empty((self._counts.shape[0], *per_device.shape[2:]), per_device.dtype)
        for table, spans in zip(per_device, self._spans, strict=True):
            rows = np.r_[spans]
            joined[rows] = table[: len(rows)]
        return joined

    def split_documents(self, table: np.ndarray, width: int) -> list[np.ndarray]:
        shape = (self.shape[0], width)
        return [pad(_rows(table, spans), shape, table.dtype) for spans in self._spans]

    def join_tokens(self, parts: tuple[np.ndarray, ...]) -> np.ndarray:
        """By document and then by word, from each part's values on each device."""
        joined = np.empty(self._starts[-1] + 1, parts[0].dtype)
        for device, places in enumerate(self._token_places()):
            for values, place in zip(parts, places, strict=True):
                joined[place] = values[device]
        return joined[:-1]

    def split_tokens(self, values: np.ndarray) -> list[tuple[np.ndarray, ...]]:
        padded = np.pad(values, (0, 1))
        return [tuple(padded[place] for place in places) for places in self._token_places()]

    def _cut(self, low: int, high: int) -> list[slice]:
        """Rows for each local device. A document's tables cost about as much as two tokens."""
        n_local = 1 if self.mesh is None else len(self.mesh.local_devices)
        work = self._starts[low : high + 1] - self._starts[low] + 2 * np.arange(high + 1 - low)
        cuts = low + np.searchsorted(work, work[-1] * np.arange(n_local + 1) // n_local)
        return [slice(*span) for span in pairwise(cuts.tolist())]

    def _gather(self, per_device: Any) -> np.ndarray:
        """Each device's entry, over all processes, and zeros where one has fewer devices."""
        local = np.array(per_device, np.int64)
        room = int(gather_from_processes(self.mesh, len(local)).max())
        padded = pad(local, (room, *local.shape[1:]), np.int64)
        return np.concatenate(gather_from_processes(self.mesh, padded))

    def _lay_out(self, spans: tuple[slice, slice]) -> Corpus:
        target, auxiliary = spans
        rows = np.array([target.start, auxiliary.start])
        first = np.array([0, self.n_targets])
        before = np.array([rows - first, self._starts[rows] - self._starts[first]])
        corpus = lay_out(
            self._counts if len(self._spans) == 1 else self._counts[np.r_[spans]],
            target.stop - target.start,
            self.shape,
            self.parts,
            Totals(self.word_counts, self.longest),
            before + self._before.reshape(2, 2),
        )
        return replace(corpus, _device_axis=None if self.mesh is None else ROWS)

    def _token_places(self) -> list[list[np.ndarray]]:
        """For each device and part, where each token stands among this process's; padding last."""
        corpora, found = to_host(self.mesh, self.corpus), []
        for device, spans in enumerate(self._spans):
            corpus = jax.tree.map(lambda leaf, device=device: leaf[device], corpora)
            ranges = [np.arange(*self._starts[[s.start, s.stop]], dtype=np.int32) for s in spans]
            own = np.concatenate([*ranges, np.int32(self._starts[-1:])])
            found.append([own.take(token_places(p, corpus), mode="clip") for p in corpus._parts])
        return found


def _rows(table: np.ndarray, spans: tuple[slice, slice]) -> np.ndarray:
    return np.concatenate([table[span] for span in spans])
