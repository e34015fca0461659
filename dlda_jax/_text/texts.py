"""Whatever holds the user's texts, as a plain list."""

from collections.abc import Iterable, Mapping
from numbers import Number
from os import PathLike
from typing import Any

import numpy as np
from scipy import sparse

Text = str | tuple[str, ...]
"""A string, or its tokens."""


def as_texts(texts: Any, name: str = "texts") -> list[Text]:
    """One entry per text, in order. A missing value becomes an empty text."""
    if isinstance(texts, str | bytes | PathLike):
        raise ValueError(f"{name} must be a list of texts, not a single {type(texts).__name__}.")
    # The class is asked first, since a lazy frame works hard to find its columns.
    if hasattr(type(texts), "columns") or hasattr(texts, "columns"):
        texts = only_column(texts, name)
    if isinstance(texts, Mapping) or sparse.issparse(texts) or not isinstance(texts, Iterable):
        raise ValueError(f"{name} must be a list of texts, not {type(texts).__name__}.")
    if isinstance(texts, np.ndarray) and texts.ndim == 2 and texts.shape[1] == 1:
        texts = texts[:, 0]
    if hasattr(texts, "to_pylist"):
        texts = texts.to_pylist()
    return [
        text if type(text) is str else _as_text(text, name, row) for row, text in enumerate(texts)
    ]


def as_string(text: Text) -> str:
    return text if isinstance(text, str) else " ".join(text)


def only_column(table: Any, name: str) -> Any:
    import narwhals

    frame = narwhals.from_native(table, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    # Arrow's record batches, which narwhals does not take, name their columns here.
    columns = list(frame.column_names if hasattr(frame, "column_names") else frame.columns)
    if len(columns) != 1:
        raise ValueError(f"{name} is a table with the columns {columns}; pass one of them.")
    if isinstance(frame, narwhals.DataFrame):
        return frame.get_column(columns[0]).to_list()
    return frame[columns[0]]


def _as_text(value: Any, name: str, row: int) -> Text:
    if is_missing(value):
        return ""
    if isinstance(value, str | Number):
        return str(value)
    if isinstance(value, list | tuple | np.ndarray):
        tokens = [token for token in value if not is_missing(token)]
        if all(isinstance(token, str) for token in tokens):
            return tuple(map(str, tokens))
    raise ValueError(
        f"{name} must hold strings or lists of string tokens, but entry {row} is {value!r:.60}."
    )


def is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    # pandas' markers go by name, so that pandas need not be installed.
    return value is None or type(value).__name__ in ("NAType", "NaTType")
