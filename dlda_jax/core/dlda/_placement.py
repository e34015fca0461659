"""A corpus spread over devices, and the sampler's functions as they run there.

Documents are sharded and word counts are summed. The host sees only this process's documents, in
their own order and without padding, so nothing it keeps depends on the devices or the layout.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec
from scipy import sparse

from .._kernels.tables import padded_width
from .._layout.counts import INT32_MAX
from .._layout.padding import padded_size
from .._layout.sharding import ROWS, gather_from_processes, local_part, replicate, shard
from ._averages import Estimate, Sums
from ._chain import Schedule, State, advance, describe, estimate, init
from ._corpus import Corpus, block_shape, lay_out
from ._priors import Priors

_DOCUMENT_SUMS = ("doc_counts", "doc_topic", "within_block")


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
        longest, n_documents, n_tokens = sizes[:, 2:].max(axis=0).tolist()
        self._largest_total = max(longest, int(self.word_counts.max()))
        if max(2 * self._largest_total, *sizes[:, :2].sum(axis=0)) > INT32_MAX:
            raise ValueError(
                f"With int32 counts, a word or document may have {INT32_MAX // 2:,} tokens and a "
                f"corpus {INT32_MAX:,} documents; here they reach {self._largest_total:,} and "
                f"{sizes[:, :2].sum(axis=0).max():,}."
            )
        self.shape = (padded_size(n_documents, 96), padded_size(counts.shape[1], 96))
        platform = jax.default_backend() if mesh is None else mesh.local_devices[0].platform
        self.blocks = block_shape(padded_size(n_tokens, 1536, coarse_until=2**17), platform)
        self._corpus: Corpus | None = None

    @property
    def corpus(self) -> Corpus:
        """Laid out on first use, so that its size can be refused first."""
        if self._corpus is None:
            self._corpus = self._to_devices([self._lay_out(*span) for span in self._spans])
        return self._corpus

    def init(self, key: np.ndarray, priors: Priors) -> State:
        return self._call(_init, None, key, priors)

    def advance(
        self, state: State, key: np.ndarray, priors: Priors, schedule: Schedule, n_sweeps: int
    ) -> State:
        """Reuses the memory of `state`, which cannot be read afterwards."""
        return self._call(_advance, state, key, priors, schedule, n_sweeps)

    def log_joint(self, state: State, priors: Priors) -> float:
        return float(self._to_host(self._call(describe, state, priors).log_joint)[0])

    def estimate(self, state: State, priors: Priors) -> Estimate:
        means = vars(jax.tree.map(self._to_host, self._call(estimate, state, priors))).copy()
        topic_word = means.pop("topic_word")[0, :, : self._counts.shape[1]]
        by_document: dict[str, Any] = {name: self._join(rows) for name, rows in means.items()}
        return Estimate(topic_word=topic_word, **by_document)

    def export(self, state: State, n_topics: int) -> dict[str, np.ndarray]:
        """A state as plain arrays, with tokens in the order of their documents and words."""
        state = jax.tree.map(self._to_host, state)
        topic = np.empty(self._starts[-1], np.int16)
        for placed, order in zip(state._topic, self._token_orders(), strict=True):
            topic[order] = placed.ravel()[: len(order)]
        sums = state._sums
        return {
            "iteration": np.asarray(state.iteration[0]),
            "topic": topic,
            "n_samples": np.asarray(sums.n_samples[0]),
            "word_topic": np.asarray(sums.word_topic[0, : self._counts.shape[1], :n_topics]),
            **{name: self._join(getattr(sums, name))[:, :n_topics] for name in _DOCUMENT_SUMS},
        }

    def restore(self, saved: dict[str, np.ndarray], n_topics: int) -> State:
        """The inverse of `export`."""

        def padded(table: np.ndarray, n_rows: int) -> Any:
            spare = padded_width(n_topics) - n_topics if table.shape[1] else 0
            return np.pad(table, ((0, n_rows - len(table)), (0, spare)))

        def part(low: int, high: int, order: np.ndarray) -> State:
            topic: Any = np.zeros(self.blocks, np.int16)
            topic.ravel()[: len(order)] = saved["topic"][order]
            scalars: Any = {name: np.int32(saved[name]) for name in ("iteration", "n_samples")}
            sums = Sums(
                n_samples=scalars["n_samples"],
                word_topic=padded(saved["word_topic"], self.shape[1]),
                **{name: padded(saved[name][low:high], self.shape[0]) for name in _DOCUMENT_SUMS},
            )
            return State(iteration=scalars["iteration"], _topic=topic, _sums=sums)

        orders = zip(self._spans, self._token_orders(), strict=True)
        return self._to_devices([part(*span, order) for span, order in orders])

    def _lay_out(self, low: int, high: int) -> Corpus:
        before = (min(low, self._n_targets), max(low - self._n_targets, 0))
        corpus = lay_out(
            self._counts if len(self._spans) == 1 else self._counts[low:high],
            n_targets=min(high, self._n_targets) - before[0],
            first=tuple(self._first + before),
            shape=self.shape,
            blocks=self.blocks,
            largest_total=self._largest_total,
        )
        return replace(corpus, _device_axis=None if self.mesh is None else ROWS)

    def _token_orders(self) -> list[np.ndarray]:
        """For each device, where each of its tokens stands among this process's tokens."""
        documents, positions = map(self._to_host, (self.corpus._document, self.corpus._position))
        orders = []
        for (low, high), document, position in zip(self._spans, documents, positions, strict=True):
            real = slice(self._starts[high] - self._starts[low])
            starts = self._starts[low:high].astype(np.int32)
            orders.append(starts[document.ravel()[real]] + position.ravel()[real])
        return orders

    def _join(self, per_device: np.ndarray) -> np.ndarray:
        pairs = zip(per_device, self._spans, strict=True)
        return np.concatenate([rows[: high - low] for rows, (low, high) in pairs])

    def _to_devices(self, parts: list[Any]) -> Any:
        if self.mesh is None:
            return jax.device_put(parts[0])
        mesh = self.mesh
        return jax.tree.map(lambda *leaves: shard(mesh, np.stack(leaves)), *parts)

    def _to_host(self, array: jax.Array) -> np.ndarray:
        """With a leading axis of local devices."""
        return np.asarray(array)[None] if self.mesh is None else local_part(array)

    def _call(self, function: Callable[..., Any], state: State | None, *shared: Any) -> Any:
        if self.mesh is not None:
            mesh = self.mesh
            shared = jax.tree.map(lambda leaf: replicate(mesh, np.asarray(leaf)), shared)
        return compiled(function, self.mesh)(state, self.corpus, *shared)


@cache
def compiled(function: Callable[..., Any], mesh: Mesh | None) -> Callable[..., Any]:
    """`function(state, corpus, *shared)`, run by every device on its own part of the first two."""
    donated = (0,) if function is _advance else ()
    if mesh is None:
        return jax.jit(function, donate_argnums=donated)

    def on_device(own: Any, shared: Any) -> Any:
        result = function(*jax.tree.map(lambda leaf: leaf[0], own), *shared)
        return jax.tree.map(lambda leaf: leaf[None], result)

    rows = PartitionSpec(ROWS)
    mapped = jax.shard_map(
        on_device, mesh=mesh, in_specs=(rows, PartitionSpec()), out_specs=rows, check_vma=False
    )
    return jax.jit(
        lambda state, corpus, *shared: mapped((state, corpus), shared), donate_argnums=donated
    )


# Keys travel as plain words, which every process can hand to its own devices.
def _init(_: None, corpus: Corpus, key: jax.Array, priors: Priors) -> State:
    return init(_wrap(key), corpus, priors)


def _advance(
    state: State, corpus: Corpus, key: jax.Array, priors: Priors, schedule: Schedule, n: jax.Array
) -> State:
    return advance(_wrap(key), state, corpus, priors, schedule, n)


def _wrap(key: jax.Array) -> jax.Array:
    return jax.random.wrap_key_data(key, impl="threefry2x32")
