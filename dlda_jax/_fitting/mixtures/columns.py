"""The columns of any table, and the words and numbers in them."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from sklearn.utils import check_array

from ..._wording import listed

Answer = bool | int | float | str

_NUMBER = re.compile(r"[-+]?(\d{1,18}(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?")
_CONSTANTS = {"": None, "True": True, "False": False}


class CodedColumn(NamedTuple):
    """A column's distinct values in order, and each cell's number among them or -1 for a gap."""

    name: str
    values: list[Answer]
    codes: np.ndarray
    is_declared_categorical: bool = False
    is_declared_in_order: bool = False

    @property
    def is_numeric(self) -> bool:
        return not any(isinstance(value, str) for value in self.values)

    @property
    def words_among_numbers(self) -> list[str]:
        """Such as "n/a" in a column of ages."""
        words = [value for value in self.values if isinstance(value, str)]
        is_mostly_numeric = 2 * len(words) < len(self.values) and not self.is_declared_categorical
        return words if is_mostly_numeric else []

    def numbered_by(self, known: Any) -> tuple[np.ndarray, list[Answer]]:
        """The cells' numbers among `known` values, and the values that became -1 as unknown."""
        places = {value: place for place, value in enumerate(known)}
        numbers = np.array([places.get(value, -1) for value in self.values] + [-1])
        return numbers[self.codes], [value for value in self.values if value not in places]


def read_columns(
    table: Any, what: str, wanted: Any = None, answers: Sequence[Collection[Any]] | None = None
) -> tuple[list[CodedColumn], bool]:
    """The columns of a data frame, a dict or rows, and whether they came with names.

    Of a table with names, only the `wanted` ones are read, in that order. With `answers`, which
    holds any that are known for each column, codes such as "1.1" and "1.10" stay apart.
    """
    frame = nw.from_native(table, eager_only=True, allow_series=True, pass_through=True)
    columns: dict[Any, Any]
    if isinstance(frame, nw.Series):
        columns = {frame.name or 0: frame}
    elif isinstance(frame, nw.DataFrame):
        columns = {name: frame.get_column(name) for name in frame.columns}
    elif isinstance(table, Mapping) and not hasattr(table, "shape"):
        columns = dict(table)
    else:
        columns = dict(enumerate(_as_array(table, what).T))
    has_names = all(isinstance(name, str) for name in columns)
    if not has_names:
        columns = {f"x{place}": cells for place, cells in enumerate(columns.values())}
    elif wanted is not None:
        if lacking := [name for name in wanted if name not in columns]:
            raise ValueError(f"The fit had {listed(lacking)} in {what}, which is missing now.")
        columns = {name: columns[name] for name in wanted}
    known = [None] * len(columns) if answers is None else [*answers, *[()] * len(columns)]
    coded = list(map(_code, columns, columns.values(), known))
    lengths = sorted({len(column.codes) for column in coded})
    if len(lengths) != 1 or not lengths[0]:
        raise ValueError(f"{what} needs columns with equally many rows, but has {lengths} rows.")
    return coded, has_names


def read_vector(values: Any, what: str, n_rows: int) -> CodedColumn:
    if np.ndim(values) != 1 or len(values) != n_rows:
        raise ValueError(f"{what} has shape {np.shape(values)}, but X has {n_rows:,} row(s).")
    name = getattr(values, "name", None)
    return _code(name if name and isinstance(name, str) else what, values)


def _as_array(table: Any, what: str) -> np.ndarray:
    # Lists stay objects, or NumPy would turn the numbers and gaps beside a word into text.
    dtype = None if hasattr(table, "dtype") else object
    return check_array(table, dtype=dtype, ensure_all_finite=False, input_name=what)


def _code(name: str, cells: Any, known: Collection[Any] | None = None) -> CodedColumn:
    declared: Any = ()
    cells = nw.from_native(cells, allow_series=True, pass_through=True)
    is_declared = isinstance(cells, nw.Series) and cells.dtype in (nw.Categorical, nw.Enum)
    if isinstance(cells, nw.Series) and cells.dtype.is_float():
        cells = cells.to_numpy()
    if isinstance(cells, np.ndarray) and cells.ndim == 1 and cells.dtype.kind in "iuf":
        distinct, codes = np.unique(cells, return_inverse=True)
        given = distinct[~np.isnan(distinct)].tolist()
        whole = [int(number) if number % 1 == 0 else number for number in given]
        return CodedColumn(name, whole, np.where(codes < len(whole), codes, -1))
    if isinstance(cells, nw.Series):
        if isinstance(cells.dtype, nw.Enum):
            declared = cells.dtype.categories
        cells = cells.to_list()
    cells = cells.tolist() if hasattr(cells, "tolist") else list(cells)
    try:
        meanings = {cell: _meaning(cell) for cell in set(cells)}
    except TypeError as error:
        raise ValueError(f"Column {name!r} must hold words or numbers: {error}.") from error
    if known is not None:
        meanings |= _spelled_codes(meanings, known)
    ranks = {_meaning(value): rank for rank, value in enumerate(declared)}
    values = sorted(
        {value for value in meanings.values() if value is not None},
        key=lambda value: (ranks.get(value, 0), isinstance(value, str), value),
    )
    places: dict[Any, int] = {value: place for place, value in enumerate(values)}
    numbers = {cell: places.get(value, -1) for cell, value in meanings.items()}
    codes = np.fromiter(map(numbers.get, cells), np.int64, len(cells))
    return CodedColumn(name, values, codes, is_declared, len(declared) > 0)


def _spelled_codes(meanings: dict[Any, Any], known: Collection[Any]) -> dict[Any, str]:
    """The cells that stay text, since the column writes their fraction in two ways."""
    texts = {
        cell: cell.strip()
        for cell, value in meanings.items()
        if isinstance(cell, str) and isinstance(value, float)
    }
    if len(known):
        words = {answer for answer in known if isinstance(answer, str)}
        return {cell: text for cell, text in texts.items() if text in words}
    spellings = Counter(map(float, set(texts.values())))
    return {cell: text for cell, text in texts.items() if spellings[float(text)] > 1}


def _meaning(cell: Any) -> Answer | None:
    """One value for all ways to write it, so that "1", 1 and 1.0 are the same answer."""
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    # The last two are pandas' own gaps.
    if cell is None or repr(cell) in ("<NA>", "NaT"):
        return None
    if not isinstance(cell, Real):
        text = str(cell).strip()
        if not _NUMBER.fullmatch(text):
            return _CONSTANTS.get(text, text)
        cell = int(text) if text.isdecimal() else float(text)
    if math.isnan(cell):
        return None
    return int(cell) if float(cell).is_integer() else float(cell)
