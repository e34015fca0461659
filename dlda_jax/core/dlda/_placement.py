"""A corpus spread over devices.

Documents are sharded and word counts are summed. The host sees only this process's documents, in
their own order and without padding, so nothing it keeps depends on the devices or the layout.
"""

from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import jax
import numpy as np
from jax.sharding import Mesh
from scipy import sparse

from .._kernels.programs import to_devices, to_host
from .._layout.backends import backend
from .._layout.counts import INT32_MAX
from .._layout.padding import pad, padded_size
from .._layout.sharding import ROWS, gather_from_processes
from ._corpus import Corpus, block_shape, lay_out

# Up to this many tokens sizes are coarse, and the tokens set the least size of the word table, so
# that a similar corpus finds its programs compiled.
_SMALL_CORPUS, _TOKENS_PER_WORD = 2**17, 16


class Placement:
    """This process's `counts`, of which the first `n_targets` rows are target documents."""

    def __init__(self, counts: sparse.csr_array, n_targets: int, mesh: Mesh | None) -> None:
        self.mesh, self._counts, self._n_targets = mesh, counts, n_targets
        length = np.asarray(counts.sum(axis=1), np.int64)
        self._starts = np.concatenate([[0], np.cumsum(length)])
        n_local = 1 if mesh is None else len(mesh.local_devices)
        # A document's tables cost about as much as two tokens.
        work = self._starts + 2 * np.arange(len(self._starts))
        cuts = np.searchsorted(work, work[-1] * np.arange(n_local + 1) // n_local)
        self._spans = [*pairwise(cuts.tolist())]

        local = [n_targets, len(length) - n_targets, length.max(initial=0)]
        local += [np.diff(cuts).max(), np.diff(self._starts[cuts]).max()]
        sizes = gather_from_processes(mesh, np.array(local, np.int64))
        self.word_counts = gather_from_processes(mesh, np.int64(counts.sum(axis=0))).sum(axis=0)
        self._first = sizes[: jax.process_index() if len(sizes) > 1 else 0, :2].sum(axis=0)
        self._longest, n_documents, n_tokens = sizes[:, 2:].max(axis=0).tolist()
        largest_total = max(self._longest, int(self.word_counts.max()))
        if max(2 * largest_total, *sizes[:, :2].sum(axis=0)) > INT32_MAX:
            raise ValueError(
                f"With int32 counts, a word or document may have {INT32_MAX // 2:,} tokens and a "
                f"corpus {INT32_MAX:,} documents; here they reach {largest_total:,} and "
                f"{sizes[:, :2].sum(axis=0).max():,}."
            )
        n_tokens = padded_size(n_tokens, 1536, coarse_until=_SMALL_CORPUS)
        fewest_words = n_tokens // _TOKENS_PER_WORD if n_tokens <= _SMALL_CORPUS else 0
        n_words = max(counts.shape[1], fewest_words)
        self.shape = (padded_size(n_documents, 96), padded_size(n_words, 96))
        platform = jax.default_backend() if mesh is None else mesh.local_devices[0].platform
        self.blocks = block_shape(n_tokens, platform)
        self.backend, self.n_words = backend(platform), counts.shape[1]

    @cached_property
    def corpus(self) -> Corpus:
        """Laid out on first use, so that its size can be refused first."""
        return to_devices(self.mesh, [self._lay_out(*span) for span in self._spans])

    def join_documents(self, per_device: np.ndarray) -> np.ndarray:
        pairs = zip(per_device, self._spans, strict=True)
        parts = [rows[: high - low] for rows, (low, high) in pairs]
        return np.concatenate(parts)

    def split_documents(self, table: np.ndarray, width: int) -> list[np.ndarray]:
        shape = (self.shape[0], width)
        return [pad(table[low:high], shape, table.dtype) for low, high in self._spans]

    def join_tokens(self, per_device: np.ndarray) -> np.ndarray:
        """By document and then by word."""
        joined = np.empty(self._starts[-1], per_device.dtype)
        for placed, order in zip(per_device, self._token_orders(), strict=True):
            joined[order] = placed.ravel()[: len(order)]
        return joined

    def split_tokens(self, values: np.ndarray) -> list[np.ndarray]:
        size = (self.blocks[0] * self.blocks[1],)
        orders = self._token_orders()
        return [pad(values[order], size, values.dtype).reshape(self.blocks) for order in orders]

    def _lay_out(self, low: int, high: int) -> Corpus:
        before = (min(low, self._n_targets), max(low - self._n_targets, 0))
        corpus = lay_out(
            self._counts if len(self._spans) == 1 else self._counts[low:high],
            n_targets=min(high, self._n_targets) - before[0],
            first=tuple(self._first + before),
            shape=self.shape,
            blocks=self.blocks,
            word_counts=self.word_counts,
            longest=self._longest,
        )
        return replace(corpus, _device_axis=None if self.mesh is None else ROWS)

    def _token_orders(self) -> list[np.ndarray]:
        """For each device, where each of its tokens stands among this process's tokens."""
        documents, positions = to_host(self.mesh, (self.corpus._document, self.corpus._position))
        orders = []
        for (low, high), document, position in zip(self._spans, documents, positions, strict=True):
            real = slice(self._starts[high] - self._starts[low])
            starts = self._starts[low:high].astype(np.int32)
            orders.append(starts[document.ravel()[real]] + position.ravel()[real])
        return orders
