"""Count matrices laid out for the sampler, on the host."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy import sparse

from .._layout.backends import CPU, backend
from .._layout.counts import canonical_counts, check_indexable
from .._layout.padding import pad, padded_size
from ._corpus import Corpus, Part, Strips

# The collapsed sweep costs a token's neighbours, where the other costs the topics. So it takes the
# documents up to this long, provided that a neighbour's cost in topics makes it the cheaper for
# them, and that it spares enough cells of documents x topics to repay compiling it.
LONGEST_SHORT, TOPICS_PER_NEIGHBOUR, FEWEST_CELLS = 32, 5, 2**19
# `make_corpus` is not told the number of topics.
_USUAL_TOPICS = 100
# Documents side by side differ in length. With this many tiles of them, little is padding.
_TILES = 12


class PartShape(NamedTuple):
    rows: int
    blocks: int
    tokens: int
    # The most tokens of a document, if the part is that of the short ones.
    longest: int = 0


class Totals(NamedTuple):
    """Over all devices: each word's tokens, and the longest document's."""

    word_counts: np.ndarray
    longest: int


def make_corpus(X: Any, *, auxiliary: Any = None) -> Corpus:
    """Lays out (documents, words) count matrices, dense or sparse. Call it outside `jit`."""
    target = canonical_counts(X, "X")
    counts = stack(target, None if auxiliary is None else canonical_counts(auxiliary, "auxiliary"))
    length, n_targets = counts.sum(axis=1), target.shape[0]
    parts = plan_parts([(length, n_targets)], _USUAL_TOPICS, jax.default_backend())
    totals = Totals(counts.sum(axis=0), int(length.max()))
    return jax.device_put(lay_out(counts, n_targets, counts.shape, parts, totals))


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


def plan_parts(
    shares: Sequence[tuple[np.ndarray, int]],
    n_topics: int,
    platform: str,
    *,
    gather: Callable[[Any], np.ndarray] = np.asarray,
    is_rounded: bool = False,
) -> list[PartShape]:
    """Shapes that hold each device's share: its documents' lengths, and how many are targets.

    `gather` adds the other processes' devices to a list with an entry for each device. Sizes that
    are rounded let a similar corpus find its programs compiled. With `n_topics` 0, no
    document is short.
    """
    short = [length[_short_rows(length, n_targets, LONGEST_SHORT)] for length, n_targets in shares]
    n_short, n_tokens, n_pairs = gather([[len(one), one.sum(), one @ one] for one in short]).T
    is_cheaper = TOPICS_PER_NEIGHBOUR * n_pairs.sum() <= n_topics * n_tokens.sum()
    parts = []
    if is_cheaper and n_short.sum() * n_topics >= FEWEST_CELLS:
        lanes = min(padded_size(int(n_short.max()) // _TILES, 8), backend(platform).strip_tokens)
        sizes = [[len(one), one[::lanes].sum(), one.max(initial=0)] for one in short]
        rows, strips, longest = gather(sizes).max(axis=0).tolist()
        if is_rounded:
            rows, strips = (
                round_rows(rows),
                padded_size(strips, 1, coarse_until=0, medium_until=256),
            )
            longest = padded_size(longest, 8)
        parts.append(PartShape(rows, strips, lanes, longest))
    sizes = [
        [np.count_nonzero(length) - len(parts) * len(one), length.sum() - len(parts) * one.sum()]
        for (length, _), one in zip(shares, short, strict=True)
    ]
    rows, n_tokens = gather(sizes).max(axis=0).tolist()
    if rows or not parts:
        if is_rounded:
            rows, n_tokens = (
                round_rows(rows),
                padded_size(n_tokens, 1536, coarse_until=2**16, medium_until=2**19),
            )
        parts.append(PartShape(max(rows, 1), *block_shape(n_tokens, platform)))
    return parts


def round_rows(n_rows: int) -> int:
    return padded_size(n_rows, 96, medium_until=2**16)


def block_shape(n_tokens: int, platform: str) -> tuple[int, int]:
    """(blocks, tokens per block), with little padding."""
    largest = backend(platform).block_tokens
    n_blocks = max(1, -(-n_tokens // largest))
    # XLA vectorises a loop only if it divides evenly among the CPU's threads.
    step = 1536 if n_tokens > 1536 else 8
    return n_blocks, step * max(1, -(-n_tokens // (n_blocks * step)))


def lay_out(
    counts: sparse.csr_array,
    n_targets: int,
    shape: tuple[int, int],
    parts: Sequence[PartShape],
    totals: Totals,
    before: Any = ((0, 0), (0, 0)),
) -> Corpus:
    """A corpus of host arrays, padded to `shape` documents and words.

    `before` has the documents and the tokens that earlier devices hold, target and auxiliary.
    """
    length = np.asarray(counts.sum(axis=1), np.int64)
    starts = np.concatenate([[0], np.cumsum(length)])
    origin = 2 * (np.array(before[1], np.int64) - [0, starts[n_targets]]) + [0, 1]
    words = np.repeat(counts.indices.astype(np.int32, copy=False), counts.data)
    short = _short_rows(length, n_targets, parts[0].longest)

    def part(size: PartShape) -> Part:
        arrange: Callable = _side_by_side if size.longest else _by_word
        documents = short if size.longest else np.setdiff1d(np.flatnonzero(length), short, True)
        place, row, strips = arrange(starts[documents], length[documents], words, size)
        is_token, identity = row < size.rows, place.astype(np.uint32) * np.uint32(2)
        identity += origin.astype(np.uint32)[(place >= starts[n_targets]).view(np.uint8)]
        word = np.full_like(row, shape[1])
        word[is_token] = words[place[is_token]]
        document = np.full(size.rows, shape[0], np.int32)
        document[: len(documents)] = documents
        arrays: dict[str, Any] = {"word": word, "row": row, "identity": identity}
        arrays |= {"document": document, "length": pad(length[documents], (size.rows,), np.int32)}
        return Part(**arrays, strips=strips)

    scalars: dict[str, Any] = {
        "_n_targets": np.int32(n_targets),
        "_first": np.array(before[0], np.int32),
        "_origin": origin.astype(np.uint32),
        "_n_real_words": np.int32(counts.shape[1]),
        "_longest": np.int32(totals.longest),
        # n exponentials sum to more than 2n + 128 with probability under e^-60.
        "_unit": np.float32((2 * max(int(totals.word_counts.max()), totals.longest) + 128) / 2**31),
        "_tokens_per_word": np.float32(totals.word_counts.mean()),
        "_checksum": np.uint32(zlib.crc32(words.data, zlib.crc32(length.data, n_targets))),
    }
    return Corpus(_parts=(*map(part, parts),), **scalars, n_documents=shape[0], n_words=shape[1])


def _short_rows(length: np.ndarray, n_targets: int, longest: int) -> np.ndarray:
    """Longest first. They are all targets, so that they share one prior and its table."""
    rows = np.flatnonzero((length[:n_targets] > 0) & (length[:n_targets] <= longest))
    return rows[np.argsort(-length[rows].astype(np.int8), kind="stable")]


def _side_by_side(
    start: np.ndarray, length: np.ndarray, _: np.ndarray, size: PartShape
) -> tuple[np.ndarray, np.ndarray, Strips | None]:
    """Each slot's token and row, in strips."""
    place, row = _no_tokens(size)
    position, lengths = np.zeros(size.blocks, np.int32), np.zeros(row.shape, np.int8)
    first = 0
    for low in range(0, len(length), size.tokens):
        rows, steps = np.arange(low, min(low + size.tokens, len(length))), np.arange(length[low])
        tile = slice(first, first + len(steps)), slice(len(rows))
        is_token = steps[:, None] < length[rows]
        place[tile] = is_token * (start[rows] + steps[:, None])
        row[tile], lengths[tile] = np.where(is_token, rows, size.rows), is_token * length[rows]
        position[tile[0]], first = steps, first + len(steps)
    arrays: dict[str, Any] = {"position": position, "length": lengths}
    return place, row, Strips(**arrays, longest=size.longest)


def _by_word(
    start: np.ndarray, length: np.ndarray, words: np.ndarray, size: PartShape
) -> tuple[np.ndarray, np.ndarray, Strips | None]:
    """Each slot's token and row. Sorted by word, a run of documents fetches each word once."""
    place, row = _no_tokens(size)
    slots = np.concatenate([[0], np.cumsum(length)])
    cuts = np.searchsorted(slots, np.arange(0, slots[-1], CPU.block_tokens))
    narrow = np.min_scalar_type(words.max(initial=0))
    for low, high in zip(cuts, [*cuts[1:], len(length)], strict=False):
        rows = np.repeat(np.arange(low, high), length[low:high])
        run = slice(slots[low], slots[high])
        places = np.arange(run.start, run.stop) + (start[rows] - slots[rows])
        order = np.argsort(words[places].astype(narrow), kind="stable")
        place.ravel()[run], row.ravel()[run] = places[order], rows[order]
    return place, row, None


def _no_tokens(size: PartShape) -> tuple[np.ndarray, np.ndarray]:
    shape = size.blocks, size.tokens
    return np.zeros(shape, np.int32), np.full(shape, size.rows, np.int32)
