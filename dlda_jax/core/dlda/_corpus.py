"""Tokens in the order that the sampler visits them. `_lay_out.py` puts them there."""

from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, UInt32

from .._kernels.tables import take

# One array for each part of a corpus.
Topics = tuple[Int[Array, "blocks tokens"], ...]


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Strips:
    """Short documents stand side by side, longest first, and a block holds one token of each."""

    position: Int[Array, " blocks"]
    # Of each token's document. Padding has 0.
    length: Int[Array, "blocks tokens"]
    longest: int = field(metadata={"static": True})


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Part:
    """The tokens of the short documents, or of the others. Padding points just past the end."""

    word: Int[Array, "blocks tokens"]
    row: Int[Array, "blocks tokens"]
    # Twice a token's number in its own corpus over all devices, plus one if it is auxiliary.
    identity: UInt32[Array, "blocks tokens"]
    # Each row's document, and its tokens.
    document: Int[Array, " rows"]
    length: Int[Array, " rows"]
    strips: Strips | None = None


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Corpus:
    """Target documents, then auxiliary ones, ready for the sampler. Made by `make_corpus`."""

    _parts: tuple[Part, ...]
    _n_targets: Int[Array, ""]
    # How many target and auxiliary documents other devices hold before these.
    _first: Int[Array, "2"]
    # The identity that this device's first token would have as a target and as an auxiliary one.
    _origin: UInt32[Array, "2"]
    _n_real_words: Int[Array, ""]
    _longest: Int[Array, ""]
    # The step of fixed-point sums.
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


def identify(corpus: Corpus, document: Int[Array, "..."]) -> UInt32[Array, "..."]:
    """Twice a document's number in its own corpus over all devices, plus one if it is auxiliary."""
    is_auxiliary = document >= corpus._n_targets
    offset = jnp.where(is_auxiliary, corpus._first[1] - corpus._n_targets, corpus._first[0])
    return 2 * (document + offset).astype(jnp.uint32) + is_auxiliary


def documents_of(part: Part, row: Array, corpus: Corpus) -> Array:
    """The documents in these rows of a part. Padding stays past the end."""
    return jnp.where(row < len(part.document), take(part.document, row), corpus.n_documents)


def without_padding(word_table: Array, corpus: Corpus) -> Array:
    """With zeros in the rows past the last real word."""
    return jnp.where(jnp.arange(corpus.n_words)[:, None] < corpus._n_real_words, word_table, 0)


def token_places(part: Part, corpus: Corpus) -> Int[Array, "blocks tokens"]:
    """Each token's place when they run by document and then by word. Padding is past the end."""
    xp: Any = part.identity.__array_namespace__()
    origin = xp.where(part.identity & 1, corpus._origin[1], corpus._origin[0])
    places = ((part.identity - origin) >> 1).astype(xp.int32)
    return xp.where(part.word < corpus.n_words, places, 2**31 - 1)


def sum_over_devices(corpus: Corpus, value: Any) -> Any:
    return value if corpus._device_axis is None else lax.psum(value, corpus._device_axis)
