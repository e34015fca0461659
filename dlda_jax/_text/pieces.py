"""Tokenizing many texts fast, by applying the rules once to each distinct piece between spaces.

Making a Python string of every piece and looking it up would take most of the time. So NumPy
finds the pieces in the texts' bytes, and looks them up in a table of its own.
"""

from array import array
from collections.abc import Callable, Iterable

import numpy as np

_SLOT_BITS = 19
_KEY_BYTES = 32
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_FIRST_BYTES = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)


class PieceReader:
    """Remembers what `read` makes of each piece: a number, not negative, for each of its tokens.

    A piece's entry is its token if it has just one, and otherwise the complement of the place in
    `_lists` that holds the number of its tokens and then those.
    """

    def __init__(self, read: Callable[[str], Iterable[int]]) -> None:
        self._read = read
        self._forget()

    def __call__(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """All the texts' tokens, and how many each text has."""
        if len(self._entries) > 1 << _SLOT_BITS:
            self._forget()
        data = "\0".join(["", *texts, " " * _KEY_BYTES]).encode("utf-8", "surrogatepass")
        codes = np.frombuffer(data, np.uint8)
        text_ends = np.flatnonzero(codes == 0)[1:]
        if len(text_ends) > len(texts):
            return self([text.replace("\0", " ") for text in texts])
        # Control characters part words just as spaces do.
        is_space = codes <= ord(" ")
        edges = np.flatnonzero(is_space[1:] != is_space[:-1])
        starts = edges[::2] + 1
        entries = self._look_up(data, starts, edges[1::2] - edges[::2])

        lists, others = np.asarray(self._lists), np.flatnonzero(entries < 0)
        places = ~entries[others]
        lengths, repeats = lists[places], np.ones(len(entries), int)
        repeats[others] = lengths
        tokens = np.repeat(entries, repeats)
        before = np.concatenate([[0], np.cumsum(lengths)])
        within = np.repeat(places + 1 - before[:-1], lengths) + np.arange(before[-1])
        tokens[tokens < 0] = lists[within]
        n_pieces = np.searchsorted(starts, text_ends)
        n_others = np.searchsorted(others, n_pieces)
        return tokens, np.diff(n_pieces - n_others + before[n_others], prepend=0)

    def _forget(self) -> None:
        self._entries: dict[bytes, int] = {}
        self._lists = array("q")
        # A slot holds the last piece that hashed to it: its key and its entry.
        self._slots = np.zeros((1 << _SLOT_BITS, 2), np.int64)

    def _look_up(self, data: bytes, starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Two pieces share a key of 64 bits too rarely to matter, and two short ones never."""
        eight_from: np.ndarray = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
        keys = (eight_from[starts] & _FIRST_BYTES.take(sizes, mode="clip")) * _MULTIPLIER
        long = np.flatnonzero(sizes > 8)
        for done in range(8, _KEY_BYTES, 8):
            left = sizes[long] - done
            more = eight_from[starts[long] + done] & _FIRST_BYTES.take(left, mode="clip")
            mixed = keys[long]
            keys[long] = (mixed ^ mixed >> 29 ^ more) * _MULTIPLIER
            long = long[left > 8]
        slots, keys = (keys >> (64 - _SLOT_BITS)).view(np.int64), keys.view(np.int64)
        held = self._slots.take(slots, axis=0)
        entries, is_missed = held[:, 1].copy(), held[:, 0] != keys
        is_missed[long] = True

        missed = np.flatnonzero(is_missed)
        spans = zip(starts[missed].tolist(), sizes[missed].tolist(), strict=True)
        entries[missed] = [self._entry(data[start : start + size]) for start, size in spans]
        new = missed[sizes[missed] <= _KEY_BYTES]
        self._slots[slots[new]] = np.stack([keys[new], entries[new]], axis=1)
        return entries

    def _entry(self, piece: bytes) -> int:
        entry = self._entries.get(piece)
        if entry is None:
            tokens = list(self._read(piece.decode("utf-8", "surrogatepass")))
            entry = self._entries[piece] = tokens[0] if len(tokens) == 1 else ~len(self._lists)
            if entry < 0:
                self._lists.extend([len(tokens), *tokens])
        return entry
