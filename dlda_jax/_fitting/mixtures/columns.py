"""The columns of any table, and the words and numbers in them."""

import math
import re
from collections.abc import Mapping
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

    @property
    def is_numeric(self) -> bool:
        return not any(isinstance(value, str) for value in self.values)

    def numbered_by(self, known: Any) -> tuple[np.ndarray, list[Answer]]:
        """The cells' numbers among `known` values, and the values that became -1 as unknown."""
        places = {value: place for place, value in enumerate(known)}
        numbers = np.array([places.get(value, -1) for value in self.values] + [-1])
        return numbers[self.codes], [value for value in self.values if value not in places]


def read_columns(table: Any, what: str, wanted: Any = None) -> tuple[list[CodedColumn], bool]:
    """The columns of a data frame, a dict or rows, and whether they came with names.

    Of a table with names, only the `wanted` ones are read, in that order.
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
    coded = [_code(name, cells) for name, cells in columns.items()]
    lengths = sorted({len(column.codes) for column in coded})
    if len(lengths) != 1 or not lengths[0]:
        raise ValueError(f"{what} needs columns with equally many rows, but has {lengths} rows.")
    return coded, has_names


def _as_array(table: Any, what: str) -> np.ndarray:
    # Lists stay objects, or NumPy would turn the numbers and gaps beside a word into text.
    dtype = None if hasattr(table, "dtype") else object
    return check_array(table, dtype=dtype, ensure_all_finite=False, input_name=what)


def _code(name: str, cells: Any) -> CodedColumn:
    declared: Any = ()
    cells = nw.from_native(cells, allow_series=True, pass_through=True)
    is_declared = isinstance(cells, nw.Series) and cells.dtype in (nw.Categorical, nw.Enum)
    if isinstance(cells, nw.Series):
        if isinstance(cells.dtype, nw.Enum):
            declared = cells.dtype.categories
        cells = cells.to_list()
    cells = cells.tolist() if hasattr(cells, "tolist") else list(cells)
    try:
        meanings = {cell: _meaning(cell) for cell in set(cells)}
    except TypeError as error:
        raise ValueError(f"Column {name!r} must hold words or numbers: {error}.") from error
    ranks = {_meaning(value): rank for rank, value in enumerate(declared)}
    values = sorted(
        {value for value in meanings.values() if value is not None},
        key=lambda value: (ranks.get(value, 0), isinstance(value, str), value),
    )
    places: dict[Any, int] = {value: place for place, value in enumerate(values)}
    numbers = {cell: places.get(value, -1) for cell, value in meanings.items()}
    codes = np.fromiter(map(numbers.get, cells), np.int64, len(cells))
    return CodedColumn(name, values, codes, is_declared)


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
