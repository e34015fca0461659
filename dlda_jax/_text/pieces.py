"""Tokenizing many texts fast, by applying the rules once to each distinct piece between spaces.

Making a Python string of every piece and looking it up would take most of the time. So NumPy
finds the pieces in the texts' bytes, and looks the short ones up in a table of its own.
"""

from array import array
from collections.abc import Callable, Iterable

import numpy as np

_SLOT_BITS = 19
_MULTIPLIERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)
_FIRST_BYTES = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)
_KEY_BYTES = 16


class PieceReader:
    """Remembers what `read` makes of each piece: a number for each of its tokens."""

    def __init__(self, read: Callable[[str], Iterable[int]]) -> None:
        self._read = read
        self._forget()

    def __call__(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """All the texts' tokens, and how many each text has."""
        if len(self._numbers) > 1 << _SLOT_BITS:
            self._forget()
        joined = "\0".join(["", *texts, " " * _KEY_BYTES])
        data = joined.encode("utf-8", "surrogatepass")
        codes = np.frombuffer(data, np.uint8)
        text_ends = np.flatnonzero(codes == 0)[1:]
        if len(text_ends) > len(texts):
            return self([text.replace("\0", " ") for text in texts])
        # Control characters part words just as spaces do.
        is_space = codes <= ord(" ")
        starts, ends = (np.flatnonzero(is_space[1:] != is_space[:-1]) + 1).reshape(-1, 2).T
        pieces = self._look_up(data, starts, ends)

        bounds = np.asarray(self._bounds)
        first = bounds.take(pieces)
        lengths = bounds[1:].take(pieces) - first
        before = np.concatenate([[0], np.cumsum(lengths)])
        places = np.repeat(first - before[:-1], lengths) + np.arange(before[-1])
        token_ends = before[np.searchsorted(starts, text_ends)]
        return np.asarray(self._tokens).take(places), np.diff(token_ends, prepend=0)

    def _forget(self) -> None:
        self._numbers: dict[bytes, int] = {}
        self._tokens, self._bounds = array("q"), array("q", [0])
        # A slot holds the last piece that hashed to it: its bytes as two numbers, and its number.
        self._slots = np.zeros((1 << _SLOT_BITS, 3), np.uint64)

    def _look_up(self, data: bytes, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        sizes = ends - starts
        eight_from: np.ndarray = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
        head = eight_from[starts] & _FIRST_BYTES.take(sizes, mode="clip")
        tail, long = np.zeros_like(head), np.flatnonzero(sizes > 8)
        tail[long] = eight_from[starts[long] + 8] & _FIRST_BYTES.take(sizes[long] - 8, mode="clip")
        slots = ((head * _MULTIPLIERS[0] + tail * _MULTIPLIERS[1]) >> (64 - _SLOT_BITS)).astype(int)
        held = self._slots.take(slots, axis=0)
        pieces = held[:, 2].astype(int)
        fits = sizes <= _KEY_BYTES

        missed = np.flatnonzero((held[:, 0] != head) | (held[:, 1] != tail) | ~fits)
        spans = zip(starts[missed].tolist(), ends[missed].tolist(), strict=True)
        pieces[missed] = [self._number(data[start:end]) for start, end in spans]
        new = missed[fits[missed]]
        self._slots[slots[new]] = np.stack([head[new], tail[new], pieces[new].astype(np.uint64)], 1)
        return pieces

    def _number(self, piece: bytes) -> int:
        number = self._numbers.get(piece)
        if number is None:
            number = self._numbers[piece] = len(self._numbers)
            self._tokens.extend(self._read(piece.decode("utf-8", "surrogatepass")))
            self._bounds.append(len(self._tokens))
        return number
