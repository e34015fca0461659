"""Vectors from a pretrained encoder, or from the user's own function."""

import sys
from os import PathLike, fspath
from typing import Any, NamedTuple

import numpy as np

from ..._text.texts import Text, as_string
from ..._wording import counted, one_line
from ..progress import stage
from .pretrained import Pretrained, load

_BATCH_TEXTS = 2048
# The least cosine between two runs' vectors of one text.
_SAME_ENCODER = 0.95
PROBE_TEXT = "The parcel arrived late, and I would like a refund."


class Encoded(NamedTuple):
    """A model keeps the `probe`: the encoder's `prompt`, and a `text` with its `vector`."""

    vectors: np.ndarray
    probe: dict[str, Any]
    notes: tuple[str, ...] = ()


def check_encoder(encoder: Any) -> None:
    if not (encoder is None or isinstance(encoder, str | PathLike) or callable(encoder)):
        raise ValueError(
            f"encoder must be None, a model's name or folder, or a function of a list of texts, "
            f"not {encoder!r:.60}. Give ready vectors as embeddings=."
        )


def encode_for_fit(texts: list[Text], encoder: Any, embeddings: Any, *, verbose: bool) -> Encoded:
    """The ready `embeddings`, or else the encoder's vectors."""
    strings = [*map(as_string, texts)]
    if embeddings is not None:
        return _with_own_probe(strings, check_vectors(embeddings, len(texts), None, "embeddings"))
    model = _as_model(encoder, may_download=True)
    if not isinstance(model, Pretrained):
        return _with_own_probe(strings, _vectors(strings, model, "", verbose))
    prompt = model.prompt
    vector = _vectors([PROBE_TEXT], model, prompt, verbose=False)[0]
    notes = [f"The encoder was given each text after the prompt {prompt!r}."] if prompt else []
    if n_cut := model.count_cut(strings, prompt):
        notes.append(
            f"The encoder read only the first {model.length:,} tokens of {counted(n_cut, 'text')}. "
            "The later words still count."
        )
    probe = {"text": PROBE_TEXT, "vector": vector, "prompt": prompt}
    return Encoded(_vectors(strings, model, prompt, verbose), probe, tuple(notes))


def encode(
    texts: list[Text], encoder: Any, probe: dict[str, Any], *, may_download: bool, verbose: bool
) -> np.ndarray:
    """Further texts' vectors, by the encoder that made the `probe`."""
    model = _as_model(encoder, may_download)
    # Many encoders have vectors of one width. A function is not asked: it may be a look-up.
    if isinstance(encoder, str | PathLike) and probe["text"]:
        found = model.encode_one(probe["text"], probe["prompt"])
        now, then = check_vectors(found, 1, None, "The encoder's result")[0], probe["vector"]
        least = _SAME_ENCODER * np.linalg.norm(now) * np.linalg.norm(then)
        if now.shape != then.shape or now @ then < least:
            raise ValueError(
                f"The encoder {fspath(encoder)!r} gives other vectors than those that the model "
                "was fitted with. Name that one, or fit again."
            )
    return _vectors([*map(as_string, texts)], model, probe["prompt"], verbose)


def check_vectors(vectors: Any, n_texts: int, width: int | None, name: str) -> np.ndarray:
    try:
        is_list = isinstance(vectors, list | tuple)
        array = np.asarray([*map(_plain, vectors)] if is_list else _plain(vectors))
        # A data frame's column holds each vector as one object.
        array = np.asarray([*map(_plain, array)] if array.dtype == object else array, np.float32)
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


def _plain(vectors: Any) -> Any:
    """NumPy reads no tensor that lies on a GPU, records gradients or is of bfloat16."""
    return vectors.detach().cpu().float().numpy() if hasattr(vectors, "detach") else vectors


def _as_model(encoder: Any, may_download: bool) -> Any:
    """A `Pretrained`, or a function of a list of strings."""
    if isinstance(encoder, str | PathLike):
        return load(fspath(encoder), may_download)
    # Whoever holds such a model has imported its library.
    kind = getattr(sys.modules.get("sentence_transformers"), "SentenceTransformer", ())
    return Pretrained(encoder) if isinstance(encoder, kind) else getattr(encoder, "encode", encoder)


def _vectors(texts: list[str], model: Any, prompt: str, verbose: bool) -> np.ndarray:
    """Each distinct text is encoded once, and a blank one is zeros."""
    # A vector's last digits depend on its batch, so the texts' order must not choose the batches.
    distinct = sorted(text for text in set(texts) if text.strip()) or ["-"]
    parts: list[np.ndarray] = []
    with stage("Encoding", len(distinct), "text", verbose) as bar:
        for start in range(0, len(distinct), _BATCH_TEXTS):
            batch = distinct[start : start + _BATCH_TEXTS]
            found = model.encode(batch, prompt) if isinstance(model, Pretrained) else model(batch)
            width = parts[0].shape[1] if parts else None
            parts.append(check_vectors(found, len(batch), width, "The encoder's result"))
            bar.update(len(batch))
    row_of = {text: row for row, text in enumerate(distinct)}
    blank = np.zeros((1, parts[0].shape[1]), np.float32)
    return np.concatenate([*parts, blank])[[row_of.get(text, -1) for text in texts]]


def _with_own_probe(texts: list[str], vectors: np.ndarray) -> Encoded:
    """Only a user's text has a known vector here."""
    row = int(vectors.any(axis=1).argmax())
    return Encoded(vectors, {"text": texts[row], "vector": vectors[row].copy(), "prompt": ""})
