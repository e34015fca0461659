"""Columns of cells to yes, no and missing, saying what was assumed."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from . import cells
from .options import Coding
from .records import Records, is_default_name
from .source import Source, counted, listed, quoted

_MOST_ANSWERS = 12  # distinct values in a column of coded answers
_CODING_FLAGS = "Say what means yes with --yes-value or --threshold"


def meaning(cell: str) -> float | str:
    """A number, with 1 for yes, 0 for no and NaN for missing; or else the plain word."""
    value = cells.plain(cell)
    if value in cells.MISSING:
        return math.nan
    if value in cells.YES or value in cells.NO:
        return float(value in cells.YES)
    number = cells.as_number(value)
    return value if number is None else number


class Column:
    """A column's distinct values."""

    def __init__(self, name: str, column: Sequence[str]) -> None:
        self.name, self.cells = name, column
        self.meanings = {cell: meaning(cell) for cell in dict.fromkeys(column)}
        self.words = {value for value in self.meanings.values() if isinstance(value, str)}
        self.numbers = {
            value
            for value in self.meanings.values()
            if not isinstance(value, str) and not math.isnan(value)
        }

    @property
    def is_binary(self) -> bool:
        return not self.words and self.numbers <= {0, 1}

    @property
    def is_never_zero(self) -> bool:
        """Whether "above 0 is yes" would wipe out the differences in it."""
        return not self.words and bool(self.numbers - {1}) and min(self.numbers) > 0

    @property
    def is_id(self) -> bool:
        n_rows = len(self.cells)
        if self.is_binary or n_rows < 3:
            return False
        if cells.ends_like(self.name, cells.ID_NAMES):
            return True
        if len(self.numbers) < n_rows or (n_rows == 3 and not is_default_name(self.name)):
            return False
        return all(b == a + 1 for a, b in pairwise(map(float, self.meanings.values())))

    @property
    def is_text(self) -> bool:
        """Whether it is mostly words, as against answers with a few slips among them."""
        if not self.words:
            return False
        n_words = sum(isinstance(self.meanings[cell], str) for cell in self.cells)
        n_numbers = sum(self.meanings[cell] in self.numbers for cell in self.cells)
        return n_words > n_numbers or set(map(cells.plain, self.meanings)) - cells.MISSING == {
            "m",
            "f",
        }


def choose_features(source: Source, columns: list[Column], coding: Coding) -> list[Column]:
    """The columns to fit: not those that hold identifiers, text or numbers of another kind."""
    ids = [column for column in columns if column.is_id]
    columns = _without(source, columns, ids, "as an identifier")
    if coding.yes_values:
        other = _without_answers(source, columns, coding)
        columns = _without(source, columns, other, "as it has other values than those answers")
    else:
        text = [column for column in columns if column.is_text]
        if text and len(text) == len(columns):
            raise source.error(
                f"no column holds yes or no; {quoted(text[0].name)} has "
                f"{listed(text[0].meanings, 3)}. Say what means yes with --yes-value, or pass "
                "--format pairs for a list of rows and features."
            )
        columns = _without(source, columns, text, "as text (--yes-value names what means yes)")
    if not coding.is_given:
        never_zero = [column for column in columns if column.is_never_zero]
        has_counts = any(0 in column.numbers and max(column.numbers) > 1 for column in columns)
        for column in never_zero:
            if 2 * len(never_zero) > len(columns) or (column.numbers <= {1, 2} and not has_counts):
                raise _coding_error(source, column)
        reason = "as it is never 0 (if it holds labels, name it with --label-column)"
        columns = _without(source, columns, never_zero, reason)
    if not columns:
        raise source.error("no column is left that holds yes or no.")
    return columns


def check_zeros(source: Source, columns: list[Column], coding: Coding) -> None:
    """Refuse a table of codes such as 1 and 2, where the columns are already chosen."""
    if not coding.is_given and not any(0 in column.numbers for column in columns):
        for column in columns:
            if column.is_never_zero:
                raise _coding_error(source, column)


def to_matrix(
    source: Source, records: Records, columns: list[Column], coding: Coding
) -> sparse.csr_array:
    """Ones for yes and stored NaN for missing."""
    answers = [_answers(source, records, column, coding) for column in columns]
    values = {value for answer in answers for value in answer.values()}
    is_ticked = 0 not in values and 1 in values and not coding.empty_is_missing
    if is_ticked and any("" in answer for answer in answers):
        source.note("no cell says no, so the empty cells were read as no.")
        answers = [{c: v if c.strip() else 0.0 for c, v in answer.items()} for answer in answers]
    counts = [column for column in columns if max(column.numbers, default=0) > 1]
    if counts and not coding.is_given:
        source.note(
            f"read counts above 0 as yes in {listed((column.name for column in counts), 3)} "
            f"(the largest is {max(max(column.numbers) for column in counts):g})."
        )
    spelled = {cells.plain(c) for column in columns for c in column.meanings}
    if spelled & cells.YES or spelled & cells.NO:
        yes, no = sorted(spelled & cells.YES) or ["1"], sorted(spelled & cells.NO) or ["0"]
        source.note(f"read {listed(yes)} as yes and {listed(no)} as no.")
    rows, data = [], []
    for column, answer in zip(columns, answers, strict=True):
        dense = np.fromiter(map(answer.__getitem__, column.cells), np.float32, len(records))
        rows.append(np.flatnonzero(dense).astype(np.int32))
        data.append(dense[rows[-1]])
    ends = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    parts = (np.concatenate(data), np.concatenate(rows), ends)
    return sparse.csc_array(parts, shape=(len(records), len(columns))).tocsr()


def binarize(source: Source, values: np.ndarray, coding: Coding) -> np.ndarray:
    """The stored values of a sparse matrix as 1, 0 and NaN."""
    if coding.yes_values:
        wanted = [value for value in map(meaning, coding.yes_values) if not isinstance(value, str)]
        is_yes = np.isin(values, wanted)
        if 0 in wanted or not is_yes.any():
            raise source.error("--yes-value must be one of the non-zero numbers in the matrix.")
    else:
        if (coding.threshold or 0) < 0:
            raise source.error("a --threshold below 0 would fill in the whole sparse matrix.")
        is_yes = values > (coding.threshold or 0)
        if not coding.is_given and (values > 1).any():
            source.note(f"read counts above 0 as yes (the largest is {np.nanmax(values):g}).")
    return np.where(np.isnan(values), np.nan, is_yes).astype(np.float32)


def is_not_count(values: np.ndarray) -> np.ndarray:
    return (values < 0) | np.isinf(values) | (np.floor(values) < values)


def _answers(source: Source, records: Records, column: Column, coding: Coding) -> dict[str, float]:
    wanted = set(map(meaning, coding.yes_values))
    answers = {}
    for cell, value in column.meanings.items():
        is_word = isinstance(value, str)
        if not isinstance(value, str) and math.isnan(value):
            answers[cell] = value
        elif not is_word and cells.as_number(cells.plain(cell)) is None:
            answers[cell] = float(value)  # yes and no keep their meaning under every rule
        elif wanted:
            answers[cell] = float(value in wanted)
        elif not is_word and coding.threshold is not None:
            answers[cell] = float(float(value) > coding.threshold)
        elif not is_word and float(value) >= 0 and float(value).is_integer():
            answers[cell] = float(float(value) > 0)
        else:
            raise source.error(
                f"{records.where(column.cells.index(cell))} has {quoted(cell)} under "
                f"{quoted(column.name)}, which is not yes, no or a count. {_CODING_FLAGS}, or "
                "leave the column out with --ignore-column."
            )
    return answers


def _without_answers(source: Source, columns: list[Column], coding: Coding) -> list[Column]:
    """The columns that are not in the coding that the yes values belong to."""
    wanted = set(map(meaning, coding.yes_values))
    answers: set[float | str] = set()
    for column in columns:
        values = column.words | column.numbers
        if values & wanted and len(values) <= _MOST_ANSWERS:
            answers |= values
    if not answers:
        raise source.error(f"no column of answers has the --yes-value {listed(coding.yes_values)}.")
    source.note(f"read {listed(coding.yes_values)} as yes, and the other answers as no.")
    return [
        column
        for column in columns
        if not column.words | column.numbers <= answers
        and not set(map(cells.plain, column.meanings)) <= cells.YES | cells.NO | cells.MISSING
    ]


def _without(
    source: Source, columns: list[Column], unwanted: list[Column], reason: str
) -> list[Column]:
    names = [column.name for column in unwanted]
    if names:
        each = ", each" if len(names) > 1 else ""
        what = f"{counted(len(names), 'column')} out of the fit ({listed(names)})"
        source.note(f"left {what}{each} {reason}.")
    dropped = set(names)
    return [column for column in columns if column.name not in dropped]


def _coding_error(source: Source, column: Column) -> ValueError:
    values = ", ".join(f"{number:g}" for number in sorted(column.numbers)[:5])
    return source.error(
        f"{quoted(column.name)} holds {values} and never 0, so it is unclear what means yes. "
        f"{_CODING_FLAGS}, or set the column aside with --label-column or --ignore-column."
    )
