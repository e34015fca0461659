"""What a user can say about an input. This imports nothing heavy, so that help is instant."""

from collections.abc import Sequence
from dataclasses import dataclass

STDIN = "-"

_TABLES = ("csv", "json", "xlsx", "parquet")
_MATRICES = ("mtx", "npz", "cluto", "uci")
TEXT_FORMATS = (*_TABLES, "lines", "document", "gibbslda", *_MATRICES)
BINARY_FORMATS = (*_TABLES, "pairs", *_MATRICES)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file. None leaves a choice to the reader."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quotes: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    vocabulary: str | None = None
    flag_prefix: str = "--"


@dataclass(frozen=True, kw_only=True)
class Coding:
    """What means yes in a binary table: these values, or numbers above this one.

    Where `empty_is_missing` is not known, a table with no cell that says no is read as tick boxes.
    """

    yes_values: Sequence[str] = ()
    threshold: float | None = None
    empty_is_missing: bool = False

    @property
    def is_given(self) -> bool:
        return bool(self.yes_values) or self.threshold is not None
