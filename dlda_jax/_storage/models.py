"""Saving and loading fitted estimators."""

import os
from collections.abc import KeysView
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from .._validation import is_seed
from .archive import FORMAT_VERSION, UnreadableError, read_archive, write_archive
from .consistency import find_inconsistency, without_rows
from .migrations import upgrade
from .state import public_estimator

_KIND = "model"


def save(model: Any, path: str | os.PathLike[str], *, compact: bool = False) -> None:
    """Write a fitted estimator to one file, which every later release can `load`.

    The file appears all at once: a failure leaves an earlier file of that name whole. `devices`
    is saved as None, since it describes a machine, and so is a `random_state` that is not an
    integer. Neither affects predictions. A function given as `tokenizer` or `encoder` is left
    out: after `load`, give it again with `set_params`.

    With `compact`, arrays that have a row for each fitted text are saved without their rows. The
    model predicts the same, and its file holds no text and no longer grows with the data.
    """
    write_model(model, path, compact=compact)


def load(path: str | os.PathLike[str]) -> Any:
    """The estimator that `save` wrote to `path`. Loading never runs code from the file.

    A file that is truncated, damaged, not a model, or from a newer release raises ValueError.
    """
    return read_model(path)[0]


def write_model(
    model: Any,
    path: str | os.PathLike[str],
    *,
    reading: dict[str, Any] | None = None,
    compact: bool = False,
) -> None:
    """`save`, with the command line's record of how it read the model's data."""
    if not _is_our_estimator(model):
        raise ValueError(f"save takes a dlda_jax estimator first, not {type(model).__name__}.")
    if not _is_fitted(model):
        raise NotFittedError(f"This {type(model).__name__} is not fitted; call fit before save.")

    def encode(part: Any) -> dict[str, Any]:
        record = _to_record(part, compact)
        return record | {"reading": reading} if reading and part is model else record

    write_archive(path, _KIND, model, compress=True, encode_object=encode)


def read_model(path: str | os.PathLike[str]) -> tuple[Any, dict[str, Any]]:
    """The estimator, and the `reading` that it was written with."""
    reading: dict[str, Any] = {}

    def decode(record: dict[str, Any], version: int) -> Any:
        reading.update(record.get("reading", {}))
        return _from_record(record, version)

    model = read_archive(path, _KIND, decode_object=decode)
    if not _is_our_estimator(model) or not _is_fitted(model):
        raise ValueError(f"Cannot read {path}: it holds no fitted estimator.")
    return model, reading


def _is_our_estimator(value: Any) -> bool:
    return type(value) is public_estimator(type(value).__name__)


def _is_fitted(model: Any) -> bool:
    return hasattr(model, model._required_attributes[0])


def _to_record(model: Any, compact: bool) -> dict[str, Any]:
    if not _is_our_estimator(model):
        raise ValueError(f"Cannot save a model that holds a {type(model).__name__}.")
    state = {name: getattr(model, name) for name in model._saved_attributes if hasattr(model, name)}
    if state and (fault := find_inconsistency(type(model), state)):
        raise ValueError(f"Cannot save this {type(model).__name__}: {fault}; fit it again.")
    if compact:
        state = model._compacted(without_rows(type(model), state))
    params = model._saved_params()
    return {
        "class": type(model).__name__,
        "arguments": {name: _storable(name, value) for name, value in params.items()},
        "attributes": state,
    }


def _storable(name: str, argument: Any) -> Any:
    if name == "random_state":
        return int(argument) if is_seed(argument) else None
    if name == "devices":
        return None
    if callable(argument):
        raise ValueError(f"Cannot save the function given as {name}; set it to None first.")
    if isinstance(argument, range | KeysView):
        return list(argument)
    return (
        np.asarray(argument) if hasattr(argument, "__array__") and np.ndim(argument) else argument
    )


def _from_record(record: dict[str, Any], version: int) -> Any:
    name, arguments, attributes = record["class"], record["arguments"], record["attributes"]
    estimator_class = public_estimator(name)
    _refuse_unknown("estimator", {name}, {name} if estimator_class else ())
    if attributes and version < FORMAT_VERSION:
        attributes = upgrade(name, attributes, version)
    _refuse_unknown(f"{name} argument", arguments, estimator_class._get_param_names())
    _refuse_unknown(f"{name} attribute", attributes, estimator_class._saved_attributes)
    if attributes and (fault := find_inconsistency(estimator_class, attributes)):
        raise UnreadableError(f"its {name} is inconsistent ({fault})")
    # Arguments that were added after the file was written take their defaults.
    model = estimator_class(**arguments)
    for attribute, value in attributes.items():
        setattr(model, attribute, value)
    return model


def _refuse_unknown(what: str, names: Any, known: Any) -> None:
    if unknown := sorted(set(names) - set(known)):
        raise UnreadableError(
            f"it has the unknown {what} {unknown[0]!r:.60}, perhaps from a newer release; "
            "upgrade dlda_jax"
        )
