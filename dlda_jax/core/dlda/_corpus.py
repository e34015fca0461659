"""Count matrices laid out as blocks of tokens."""

import zlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int, UInt32
from scipy import sparse

from .._layout.backends import CPU, backend
from .._layout.counts import canonical_counts, check_indexable

Topics = Int[Array, "blocks tokens"]


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Corpus:
    """Target documents, then auxiliary ones, ready for the sampler. Made by `make_corpus`."""

    # Padding tokens point just past the last word and document.
    _word: Int[Array, "blocks tokens"]
    _document: Int[Array, "blocks tokens"]
    _position: Int[Array, "blocks tokens"]
    _n_targets: Int[Array, ""]
    # How many target and auxiliary documents other devices hold before these.
    _first: Int[Array, "2"]
    _n_real_words: Int[Array, ""]
    # The step of fixed-point sums of exponentials.
    _unit: Float[Array, ""]
    # The mean count of a word, over all devices.
    _tokens_per_word: Float[Array, ""]
    # Tells apart corpora of one padded size.
    _checksum: UInt32[Array, ""]
    n_documents: int = field(metadata={"static": True})
    n_words: int = field(metadata={"static": True})
    _device_axis: str | None = field(default=None, metadata={"static": True})

    @property
    def is_auxiliary(self) -> Bool[Array, " documents"]:
        """Which documents are auxiliary."""
        return jnp.arange(self.n_documents) >= self._n_targets


class TokenBlock(NamedTuple):
    """The tokens that one step of a sweep handles."""

    document: Array
    word: Array
    position: Array
    topic: Array


def blocks_of(corpus: Corpus, topic: Any) -> TokenBlock:
    return TokenBlock(corpus._document, corpus._word, corpus._position, topic)


def make_corpus(X: Any, *, auxiliary: Any = None) -> Corpus:
    """Lays out (documents, words) count matrices, dense or sparse. Call it outside `jit`."""
    target = canonical_counts(X, "X")
    counts = stack(target, None if auxiliary is None else canonical_counts(auxiliary, "auxiliary"))
    corpus = lay_out(
        counts,
        n_targets=target.shape[0],
        first=(0, 0),
        shape=counts.shape,
        blocks=block_shape(int(counts.sum()), jax.default_backend()),
        word_counts=counts.sum(axis=0),
        longest=int(counts.sum(axis=1).max()),
    )
    return jax.device_put(corpus)


def stack(target: sparse.csr_array, auxiliary: sparse.csr_array | None) -> sparse.csr_array:
    if auxiliary is None:
        return target
    if auxiliary.shape[1] != target.shape[1]:
        raise ValueError(
            f"X has {target.shape[1]} columns but auxiliary has {auxiliary.shape[1]}; both must "
            "be counted with one vocabulary."
        )
    shape = (target.shape[0] + auxiliary.shape[0], target.shape[1])
    check_indexable("X with auxiliary", shape, int(target.sum()) + int(auxiliary.sum()))
    return sparse.vstack([target, auxiliary], format="csr")


def block_shape(n_tokens: int, platform: str) -> tuple[int, int]:
    """(blocks, tokens per block), with little padding."""
    largest = backend(platform).block_tokens
    n_blocks = max(1, -(-n_tokens // largest))
    # XLA vectorises a loop only if it divides evenly among the CPU's threads.
    step = 1536 if n_tokens > 1536 else 8
    return n_blocks, step * max(1, -(-n_tokens // (n_blocks * step)))


def lay_out(
    counts: sparse.csr_array,
    *,
    n_targets: int,
    first: tuple[int, int],
    shape: tuple[int, int],
    blocks: tuple[int, int],
    word_counts: np.ndarray,
    longest: int,
) -> Corpus:
    """A corpus of host arrays, padded to `shape` documents and words, and to `blocks` tokens.

    Each word's count and the `longest` document's are those over all devices.
    """
    n_documents, n_words = shape
    length = np.asarray(counts.sum(axis=1), np.int64)
    starts = np.concatenate([[0], np.cumsum(length)])
    word = np.full(blocks[0] * blocks[1], n_words, np.int32)
    document = np.full_like(word, n_documents)
    position = np.zeros_like(word)
    cuts = np.searchsorted(starts, np.arange(0, starts[-1], CPU.block_tokens))
    for low, high in zip(cuts, [*cuts[1:], len(length)], strict=False):
        cells = slice(counts.indptr[low], counts.indptr[high])
        tokens = np.repeat(counts.indices[cells], counts.data[cells])
        owners = np.repeat(np.arange(low, high), length[low:high])
        # Sorted by word, a run of documents fetches each word's weights from memory once.
        order = np.argsort(tokens.astype(np.min_scalar_type(n_words)), kind="stable")
        run = slice(starts[low], starts[high])
        word[run], document[run] = tokens[order], owners[order]
        position[run] = starts[low] + order - starts[owners[order]]
    arrays: dict[str, Any] = {
        "_word": word.reshape(blocks),
        "_document": document.reshape(blocks),
        "_position": position.reshape(blocks),
        "_n_targets": np.int32(n_targets),
        "_first": np.array(first, np.int32),
        "_n_real_words": np.int32(counts.shape[1]),
        # n exponentials sum to more than 2n + 128 with probability under e^-60.
        "_unit": np.float32((2 * max(int(word_counts.max()), longest) + 128) / 2**31),
        "_tokens_per_word": np.float32(word_counts.mean()),
        "_checksum": np.uint32(zlib.crc32(word.data, zlib.crc32(document.data, n_targets))),
    }
    return Corpus(**arrays, n_documents=n_documents, n_words=n_words)


def identify(corpus: Corpus, document: Int[Array, "..."]) -> UInt32[Array, "..."]:
    """Twice a document's number in its own corpus over all devices, plus one if it is auxiliary."""
    is_auxiliary = document >= corpus._n_targets
    offset = jnp.where(is_auxiliary, corpus._first[1] - corpus._n_targets, corpus._first[0])
    return 2 * (document + offset).astype(jnp.uint32) + is_auxiliary


def without_padding(word_table: Array, corpus: Corpus) -> Array:
    """With zeros in the rows past the last real word."""
    return jnp.where(jnp.arange(corpus.n_words)[:, None] < corpus._n_real_words, word_table, 0)


def token_order(corpus: Corpus) -> Int[Array, "blocks tokens"]:
    """Each token's place when they run by document and then by word. Padding is past the end."""
    length = jnp.zeros(corpus.n_documents, jnp.int32).at[corpus._document].add(1, mode="drop")
    start = (jnp.cumsum(length) - length).at[corpus._document]
    return start.get(mode="fill", fill_value=corpus._word.size) + corpus._position


def sum_over_devices(corpus: Corpus, value: Any) -> Any:
    return value if corpus._device_axis is None else lax.psum(value, corpus._device_axis)
