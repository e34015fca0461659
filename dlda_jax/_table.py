"""A small result table that prints, displays and converts without needing pandas."""

import math
import unicodedata
from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

import numpy as np

from ._wording import one_line

_PREVIEW_ROWS = 60
_P_VALUES = ("p_value", "blrt")


class Table:
    """Named, equally long, read-only columns.

    `table["name"]` is a column as a NumPy array and `"name" in table` asks whether there is
    one. Iterating gives the rows as dicts, so `pandas.DataFrame(table)` works. A cell is a
    number, a string, None, or a tuple of those.
    """

    def __init__(self, columns: Mapping[str, Any]) -> None:
        self._columns = {name: _as_column(name, values) for name, values in columns.items()}
        lengths = {name: len(column) for name, column in self._columns.items()}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"A table's columns must be equally long, not {lengths}.")

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns, in order."""
        return tuple(self._columns)

    def to_records(self) -> list[dict[str, Any]]:
        """One dict per row, safe for JSON: tuples become lists, NaN and infinities None."""
        return [{name: _json_safe(cell) for name, cell in row.items()} for row in self]

    def to_frame(self) -> Any:
        """A copy as a `pandas.DataFrame`."""
        try:
            import pandas
        except ImportError as error:
            raise ImportError("to_frame needs pandas; install it, or use to_records.") from error
        return pandas.DataFrame(self._columns, copy=True)

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self:
            raise KeyError(f"No column {name!r}; the columns are {', '.join(self._columns)}.")
        return self._columns[name]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._columns

    def __len__(self) -> int:
        return len(next(iter(self._columns.values()), ()))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for row in zip(*(column.tolist() for column in self._columns.values()), strict=True):
            yield dict(zip(self._columns, row, strict=True))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Table):
            return NotImplemented
        return self.columns == other.columns and all(
            np.array_equal(a, b, equal_nan=a.dtype.kind == b.dtype.kind == "f")
            for a, b in zip(self._columns.values(), other._columns.values(), strict=True)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, so that a copy is read-only too.
        return type(self), (self._columns,)

    def __str__(self) -> str:
        return "\n".join(aligned_lines(self._columns))

    def __repr__(self) -> str:
        head, rest = self._preview()
        return "\n".join([*aligned_lines(head), *rest])

    def _repr_html_(self) -> str:
        head, rest = self._preview()
        return html_table(head) + "".join(f"<p>{line}</p>" for line in rest)

    def _preview(self) -> tuple[dict[str, np.ndarray], list[str]]:
        head = {name: column[:_PREVIEW_ROWS] for name, column in self._columns.items()}
        n_hidden = len(self) - _PREVIEW_ROWS
        return head, [f"... and {n_hidden:,} more rows"] if n_hidden > 0 else []


def aligned_lines(columns: Mapping[str, np.ndarray]) -> list[str]:
    """A header line and one line per row; numbers stand to the right."""
    padded = []
    for name, column in columns.items():
        cells = [one_line(cell) for cell in (name, *_format_column(name, column))]
        widths = [_display_width(cell) for cell in cells]
        widest = max(widths)
        gaps = [" " * (widest - width) for width in widths]
        pairs = zip(gaps, cells, strict=True)
        padded.append([gap + cell if _is_numeric(column) else cell + gap for gap, cell in pairs])
    return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]


def html_table(columns: Mapping[str, np.ndarray], *, stacked: str | None = None) -> str:
    """An escaped HTML table. The tuples of the column `stacked` get one line per item."""
    header, body = [], []
    for name, column in columns.items():
        style = f' style="text-align:{"right" if _is_numeric(column) else "left"}"'
        if name == stacked:
            cells = ["<br>".join(escape(one_line(item)) for item in items) for items in column]
        else:
            cells = [escape(cell) for cell in _format_column(name, column)]
        header.append(f"<th{style}>{escape(name)}</th>")
        body.append([f"<td{style}>{cell}</td>" for cell in cells])
    rows = "".join(f"<tr>{''.join(row)}</tr>" for row in zip(*body, strict=True))
    # Jupyter would otherwise typeset whatever stands between two dollar signs.
    return (
        '<table class="dataframe tex2jax_ignore mathjax_ignore">'
        f"<thead><tr>{''.join(header)}</tr></thead><tbody>{rows}</tbody></table>"
    )


def _as_column(name: str, values: Any) -> np.ndarray:
    if not isinstance(name, str):
        raise ValueError(f"A column's name must be a string, not {name!r}.")
    if isinstance(values, str) or getattr(values, "ndim", 1) != 1:
        raise ValueError(f"Column {name!r} must be a one-dimensional sequence.")
    if hasattr(values, "__array__") and np.asarray(values).dtype != object:
        column = np.array(values)
    else:
        cells = [_plain(cell) for cell in values]
        if all(isinstance(cell, int | float) for cell in cells):
            column = np.array(cells)
        else:  # Objects, since fixed-width strings take rows x longest.
            column = np.fromiter(cells, dtype=object, count=len(cells))
    column.flags.writeable = False
    return column


def _plain(cell: Any) -> Any:
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    return tuple(map(_plain, cell)) if isinstance(cell, list | tuple) else cell


def _json_safe(cell: Any) -> Any:
    if isinstance(cell, tuple):
        return [_json_safe(item) for item in cell]
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


def _is_numeric(column: np.ndarray) -> bool:
    return column.dtype.kind in "iuf"


def _format_column(name: str, column: np.ndarray) -> list[str]:
    if column.dtype.kind != "f":
        return [_format_cell(cell) for cell in column.tolist()]
    if name in _P_VALUES:
        return [
            "<0.001" if cell < 0.001 else _format_number(cell, ".3f") for cell in column.tolist()
        ]
    sizes = np.abs(column[np.isfinite(column)])
    largest, typical = (sizes.max(), np.median(sizes)) if len(sizes) else (0, 0)
    # A few large numbers must not round the small ones beside them away.
    spec = ".1f" if largest >= 1000 and typical >= 10 else ".3g" if 0 < largest < 0.01 else ".3f"
    return [_format_number(cell, spec) for cell in column.tolist()]


def _format_number(cell: float, spec: str) -> str:
    return format(cell, ".3g" if abs(cell) >= 1e12 else spec)


def _format_cell(cell: Any) -> str:
    if isinstance(cell, tuple):
        return ", ".join(map(_format_cell, cell))
    if isinstance(cell, float):
        return f"{cell:.3f}"
    return "" if cell is None else str(cell)


def _display_width(text: str) -> int:
    if text.isascii():
        return len(text)
    spacing = (c for c in text if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)
