"""Vectors from a pretrained encoder, or from the user's own function."""

from collections.abc import Callable
from functools import lru_cache
from os import PathLike, fspath
from typing import Any

import numpy as np

from ..._text.texts import Text, as_string
from ..._wording import one_line
from ..progress import stage

_BATCH_TEXTS = 2048
# The least cosine between two runs' vectors of one text.
_SAME_ENCODER = 0.95


def check_encoder(encoder: Any) -> None:
    if not (encoder is None or isinstance(encoder, str | PathLike) or callable(encoder)):
        raise ValueError(
            f"encoder must be None, a model's name or folder, or a function of a list of texts, "
            f"not {encoder!r:.60}. Give ready vectors as embeddings=."
        )


def encode(texts: list[Text], encoder: Any, *, may_download: bool, verbose: bool) -> np.ndarray:
    """One vector for each text. Each distinct text is encoded once, and a blank one is zeros."""
    strings = [*map(as_string, texts)]
    distinct = [text for text in dict.fromkeys(strings) if text.strip()] or ["-"]
    function = _as_function(encoder, may_download)
    parts: list[np.ndarray] = []
    with stage("Encoding", len(distinct), "text", verbose) as bar:
        for start in range(0, len(distinct), _BATCH_TEXTS):
            batch = distinct[start : start + _BATCH_TEXTS]
            width = parts[0].shape[1] if parts else None
            parts.append(check_vectors(function(batch), len(batch), width, "The encoder's result"))
            bar.update(len(batch))
    row_of = {text: row for row, text in enumerate(distinct)}
    blank = np.zeros((1, parts[0].shape[1]), np.float32)
    return np.concatenate([*parts, blank])[[row_of.get(text, -1) for text in strings]]


def make_probe(texts: list[Text], encoded: np.ndarray) -> dict[str, Any]:
    """One text with its vector, by which its encoder can be known again."""
    row = int(encoded.any(axis=1).argmax())
    return {"text": as_string(texts[row]), "vector": encoded[row].copy()}


def check_probe(probe: dict[str, Any], encoder: Any, *, may_download: bool) -> None:
    """Many encoders have vectors of one width. A function is not asked: it may be a look-up."""
    if not isinstance(encoder, str | PathLike):
        return
    (now,) = encode([probe["text"]], encoder, may_download=may_download, verbose=False)
    then = probe["vector"]
    least = _SAME_ENCODER * np.linalg.norm(now) * np.linalg.norm(then)
    if now.shape != then.shape or now @ then < least:
        raise ValueError(
            f"The encoder {fspath(encoder)!r} gives other vectors than those that the model was "
            "fitted with. Name that one, or fit again."
        )


def check_vectors(vectors: Any, n_texts: int, width: int | None, name: str) -> np.ndarray:
    try:
        # A tensor may lie on a card.
        array = np.asarray(vectors.cpu() if hasattr(vectors, "cpu") else vectors)
        # A data frame's column holds each vector as one object.
        array = np.asarray(array.tolist() if array.dtype == object else array, np.float32)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a table of numbers: {one_line(str(error))}") from error
    if array.ndim != 2 or array.shape != (n_texts, width or max(array.shape[1], 1)):
        raise ValueError(
            f"{name} must have one row for each text, so the shape ({n_texts}, "
            f"{width or 'dimensions'}), not {array.shape}."
        )
    if not (is_finite := np.isfinite(array).all(axis=1)).all():
        raise ValueError(f"{name} has NaN or infinity in row {is_finite.argmin()}.")
    return array


def _as_function(encoder: Any, may_download: bool) -> Callable[[list[str]], Any]:
    if isinstance(encoder, str | PathLike):
        encoder = _load(fspath(encoder), may_download)
    # A SentenceTransformer is callable too, but that call takes tokens.
    return getattr(encoder, "encode", encoder)


@lru_cache(maxsize=1)
def _load(name: str, may_download: bool) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise ValueError(
            f"The encoder {name!r} needs sentence-transformers: install dlda_jax with its "
            '"encoder" extra, or run pip install sentence-transformers.'
        ) from error
    try:
        return SentenceTransformer(name, local_files_only=not may_download)
    except Exception as error:  # The hub, the network and a bad folder each fail in their own way.
        if not may_download:
            raise ValueError(
                f"The model's encoder {name!r} is not on this machine, and a saved model fetches "
                "nothing by itself. To allow the download, name it again: "
                "set_params(encoder=...) or --encoder."
            ) from error
        raise ValueError(
            f"Cannot load the encoder {name!r}; check its name or folder, and the network "
            f"({one_line(str(error), 200)})."
        ) from error
