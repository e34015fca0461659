"""What a user can say about an input. This imports nothing heavy, so that help is instant."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

STDIN = "-"

TABLE_FORMATS = ("csv", "json", "xlsx", "parquet")
LIST_FORMATS = ("pairs", "baskets")  # each can come in any kind of table
_MATRICES = ("mtx", "npz", "cluto", "uci")
TEXT_FORMATS = (*TABLE_FORMATS, "lines", "document", "gibbslda", *_MATRICES)
BINARY_FORMATS = (*TABLE_FORMATS, *LIST_FORMATS, *_MATRICES)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file. None leaves a choice to the reader."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quotes: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    read_hidden: str | None = None
    decimal: str | None = None
    vocabulary: str | None = None
    id_column: str | None = None
    flag_prefix: str = "--"


@dataclass(frozen=True, kw_only=True)
class Roles:
    """What a table's columns are for. Those in `unused` need not be there."""

    label: str | None = None
    weight: str | None = None
    covariates: Sequence[str] = ()
    outcomes: Sequence[str] = ()
    strata: str | None = None
    unit: str | None = None
    families: Mapping[str, str] = field(default_factory=dict)
    ignored: Sequence[str] = ()
    unused: Sequence[str] = ()

    @property
    def about_rows(self) -> list[str]:
        names = (self.label, self.weight, *self.covariates, *self.outcomes, self.strata, self.unit)
        return [name for name in names if name is not None]


@dataclass(frozen=True, kw_only=True)
class Coding:
    """What means yes in a table (these values, or numbers above this one), and what no answer.

    The rest is what a fit found, for reading later rows alike: the `answers` among which it took
    the yes values, the positions of the features that are `tick_boxes`, their `no_marks`, and the
    `largest` count.
    """

    yes_values: Sequence[str] = ()
    threshold: float | None = None
    missing_values: Sequence[str] = ()
    answers: Sequence[str] = ()
    tick_boxes: Sequence[int] = ()
    no_marks: Sequence[str] = ()
    largest: float = 1
    cross_is_no: bool = False
    empty_is_missing: bool = False

    @property
    def is_given(self) -> bool:
        return bool(self.yes_values) or self.threshold is not None
