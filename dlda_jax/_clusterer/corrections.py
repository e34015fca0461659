"""What a model keeps of the user's corrections."""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
from scipy import sparse

from .._text.texts import Text, as_string


@dataclass(frozen=True, kw_only=True)
class Corrections:
    """The field names are part of the file format.

    A text whose `text_keys` entry is among the sorted `keys` goes to the centre in `pins`. Other
    texts get offsets to the logits of the first centres, which are linear in their embedding and
    their TF-IDF. Later dimensions, words and centres have no part in those.
    """

    keys: np.ndarray
    pins: np.ndarray
    by_dimension: np.ndarray
    by_word: np.ndarray
    intercepts: np.ndarray
    is_calibrated: bool

    def pins_of(self, texts: list[Text]) -> np.ndarray:
        """Each text's centre, or -1."""
        keys = text_keys(texts)
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.pins[places], -1)

    def offsets(self, embedded: np.ndarray, weighted: sparse.csr_array) -> np.ndarray:
        by_vector = embedded[:, : len(self.by_dimension)].astype(np.float64) @ self.by_dimension
        return by_vector + weighted[:, : len(self.by_word)] @ self.by_word + self.intercepts


def text_keys(texts: list[Text]) -> np.ndarray:
    """Equal for texts that differ only in case and white space. They hold no text."""
    plain = (" ".join(as_string(text).casefold().split()) for text in texts)
    digests = (blake2b(one.encode(errors="replace"), digest_size=8).digest() for one in plain)
    return np.frombuffer(b"".join(digests), "<u8")
