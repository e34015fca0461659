"""How a fitted `TextClusterer` reads further texts: its words, its tokenizer and its encoder."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from .._clusterer.reading import Reading
from .._clusterer.settings import make_tokenizer
from .._clusterer.vectors.encoder import check_encoder, check_vectors, encode
from .._text.texts import Text, as_texts
from .._text.wrapping import unwrap
from .text_state import TextState, note_empty_texts


class TextReading(TextState):
    encoder: Any
    tokenizer: Any
    min_texts: int | str
    verbose: bool
    _needs_tokenizer: bool
    # No file holds this, so only the user's own word allows a download.
    _may_download = False

    def vectorize(self, texts: Any) -> sparse.csr_array:
        """The counts of the words in `vocabulary_`.

        `topic_model_` takes them, but for the last columns that `partial_fit` may have added.
        """
        return self._count(texts).counts

    def encode(self, texts: Any) -> np.ndarray | None:
        """The encoder's vectors, to pass as `embeddings` to several calls; None without one."""
        return self._encode(unwrap(as_texts(texts), self._model.vocabulary.wrapping).texts)

    def _encode(self, texts: list[Text]) -> np.ndarray | None:
        if (probe := self._model.features.probe) is None:
            return None
        if self.encoder is None:
            raise ValueError(
                "This model was fitted with embeddings or an encoder function, which a file cannot "
                "hold. In Python, pass embeddings=, or call model.set_params(encoder=...); on the "
                "command line, name the encoder with --encoder."
            )
        check_encoder(self.encoder)
        return encode(
            texts, self.encoder, probe, may_download=self._may_download, verbose=self.verbose
        )

    def _count(self, texts: Any, *, learns: bool = False) -> Reading:
        vocabulary = self._model.vocabulary
        if self._needs_tokenizer and self.tokenizer is None:
            raise ValueError(
                "This model was fitted with a tokenizer function, which a file cannot hold. "
                "Give it again in Python: model.set_params(tokenizer=...)."
            )
        tokenizer = make_tokenizer(self.get_params(deep=False), vocabulary.rules)
        if learns:
            return Reading.learning(as_texts(texts), tokenizer, vocabulary, self.min_texts)
        return Reading.of(as_texts(texts), tokenizer, vocabulary)

    def _read(self, texts: Any, embeddings: Any, *, learns: bool = False) -> Reading:
        reading, width = self._count(texts, learns=learns), self._model.features.encoder_width
        encoded = self._encode(reading.texts) if embeddings is None else embeddings
        if encoded is None:
            return reading
        if width is None:
            raise ValueError("This model was fitted without embeddings, so it takes none.")
        encoded = check_vectors(encoded, len(reading.texts), width, "embeddings")
        return replace(reading, encoded=encoded)

    def _read_parts(self, parts: list[Text]) -> Reading:
        """Parts of texts have no ready vectors, and a function may only look whole texts up."""
        width = self._model.features.encoder_width
        by_words = width is not None and (self.encoder is None or not _is_model(self.encoder))
        return self._read(parts, np.zeros((len(parts), width or 0)) if by_words else None)


def _is_model(encoder: Any) -> bool:
    return not callable(encoder) or hasattr(encoder, "encode")


def index_of(texts: Any) -> Any:
    """A pandas object's index, or None. A list's `index` is a method."""
    index = getattr(texts, "index", None)
    return index if hasattr(index, "get_indexer") else None


def warn_of_empty_texts(labels: np.ndarray) -> None:
    for note in note_empty_texts(int(np.count_nonzero(labels < 0)), len(labels)):
        warnings.warn(note, stacklevel=3)
