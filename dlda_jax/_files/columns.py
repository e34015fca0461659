"""What a column of a table holds: answers, amounts, or something that is no item."""

import math
import re
from collections import Counter
from collections.abc import Callable, Container, Sequence
from itertools import pairwise

import numpy as np

from .._wording import named, quoted
from . import cells
from .options import Coding
from .records import Records, is_default_name
from .source import Source

MOST_ANSWERS = 12  # distinct values in a column of coded answers
DECLARED_MISSING = "#n/a"  # how a --missing-value is spelled from here on
_UNIT = re.compile(r"^[$€£¥] ?| ?[$€£¥%]$|(?<=\d) [a-z]{1,4}$")

Value = float | str


def spelling(cell: str, marks: str = ".,") -> Value:
    """A number, or else the plain word."""
    value = cells.plain(cell)
    number = cells.as_number(value, marks)
    return value if number is None else number


def meaning(spelled: Value) -> Value:
    """A number, with 1 for yes, 0 for no and NaN for missing; or else the plain word."""
    if spelled in cells.MISSING:
        return math.nan
    return float(spelled in cells.YES) if spelled in cells.YES or spelled in cells.NO else spelled


class Column:
    """A column's distinct cells: how often each occurs, how it is spelled and what it means."""

    def __init__(self, name: str, records: Records, coding: Coding | None = None) -> None:
        coding = coding or Coding()
        self.name, self.records, self.cells = name, records, records.columns[name]
        self.counts = Counter(self.cells)
        marks = _decimal_mark([cells.plain(cell) for cell in self.counts if "," in cell]) or "."
        spelled = {cell: spelling(cell, marks + ".,") for cell in self.counts}
        respelled = dict.fromkeys(map(spelling, coding.missing_values), DECLARED_MISSING)
        others = set(spelled.values()) - {"", "-", 0, *respelled} - cells.NO
        if len(others) == 1 and not coding.yes_values and _is_option_of(name, *others):
            respelled[others.pop()] = "checked"
        self.spelled = {cell: respelled.get(old, old) for cell, old in spelled.items()}
        self.spellings = set(self.spelled.values())
        self.meanings = {cell: meaning(value) for cell, value in self.spelled.items()}
        self.words = {value for value in self.meanings.values() if isinstance(value, str)}
        self.numbers = {
            n for n in self.meanings.values() if not isinstance(n, str) and not math.isnan(n)
        }

    def count(self, is_wanted: Callable[[Value], bool]) -> int:
        """How many cells have a spelling that `is_wanted`."""
        return sum(n for cell, n in self.counts.items() if is_wanted(self.spelled[cell]))

    def where(self, cell: str) -> str:
        place = self.records.where(self.cells.index(cell))
        return f"{place} has {quoted(cell)} under {named([self.name])}"

    @property
    def is_binary(self) -> bool:
        return not self.words and self.numbers <= {0, 1}

    @property
    def is_id(self) -> bool:
        """By its name, or as a running number."""
        n_rows = len(self.cells)
        if self.is_binary or cells.ends_like(self.name, cells.ID_NAMES):
            return not self.is_binary
        if len(self.numbers) < n_rows or n_rows < (3 if is_default_name(self.name) else 4):
            return False
        return all(b == a + 1 for a, b in pairwise(map(float, self.meanings.values())))

    @property
    def has_dates_or_addresses(self) -> bool:
        return 2 * sum(map(cells.is_date_or_address, self.words)) > len(self.words)

    def other_mark(self, ticks: Container[str]) -> str | None:
        """What a tick box with these `ticks` mostly holds where it is not ticked."""
        marks = Counter[str]()
        for cell, n in sorted(self.counts.items()):
            mark = self.spelled[cell]
            if cell not in ticks and isinstance(mark, str) and mark not in cells.ERRORS:
                marks[mark] += n
        return max(marks, key=marks.__getitem__, default=None)

    def answers(self, known: Sequence[str] = ()) -> list[str]:
        """The cells with one spelling for each answer: a `known` one, or else the commonest."""
        chosen = {spelling(answer): answer for answer in reversed(known)}
        # "None" is also an answer, and so is a test's "-".
        gaps = cells.MISSING - {"none", *(("-", "--") if "+" in self.spellings else ())}
        # Case may be all that tells answers apart, as in the genotypes AA, Aa and aa.
        is_cased = len(self.spellings) == len(self.words) == 1
        exact = set(map(str.strip, known or (self.counts if is_cased else ())))
        clean = {}
        for cell, _ in self.counts.most_common():
            value, written = self.spelled[cell], cell.strip()
            if written in exact and value == spelling(cell):
                clean[cell] = written
            elif isinstance(value, float):
                # 1.1 and 1.10 are two codes, while 1 and 1.0 are one.
                first = chosen.setdefault(value, written)
                is_code = value % 1 and re.fullmatch(re.escape(first.rstrip("0")) + "0*", written)
                is_code = is_code and not known and "." in written
                clean[cell] = written if is_code else cells.cell_text(value)
            else:
                clean[cell] = "" if value in gaps else chosen.setdefault(value, written)
        return [clean[cell] for cell in self.cells]

    def amounts(self, source: Source, rule: str) -> np.ndarray:
        """The numbers, with NaN for gaps. `rule` says why a word is refused."""
        given = {c: cells.plain(c) for c in self.counts if self.spelled[c] not in cells.MISSING}
        if len({tuple(_UNIT.findall(value)) for value in given.values()}) == 1:
            given = {cell: _UNIT.sub("", value) for cell, value in given.items()}
        mark = {"point": ".", "comma": ","}.get(source.options.decimal or "")
        mark = mark or _decimal_mark(list(given.values()))
        numbers = {cell: cells.as_number(value, mark or ".") for cell, value in given.items()}
        for cell, number in numbers.items():
            if number is None or math.isinf(number):
                raise source.error(f"{self.where(cell)}, but {rule}.")
        if not mark and (unsure := [c for c, value in given.items() if re.search("[.,]", value)]):
            advice = "pass --decimal point or --decimal comma."
            # Semicolons are how countries with a decimal comma write CSV.
            if self.records.delimiter == ";":
                raise source.error(f"{self.where(unsure[0])}, which may hold thousands: {advice}")
            if "," in unsure[0]:
                source.note(f"read the commas under {named([self.name])} as thousands; or {advice}")
        return np.array([numbers.get(cell, math.nan) for cell in self.cells])

    def answers_or_amounts(self, source: Source) -> np.ndarray | list[str]:
        """Amounts if nearly all cells are numbers, so that one slip cannot make them words."""

        def is_number(value: Value) -> bool:
            return not isinstance(value, str) or cells.as_number(_UNIT.sub("", value)) is not None

        n_words = self.count(lambda value: not is_number(value) and value not in cells.MISSING)
        n_numbers = sum(map(is_number, self.spellings))
        if n_words and not (n_numbers > MOST_ANSWERS and n_words < n_numbers):
            return self.answers()
        rule = "the others are numbers. If it means no answer, name it with --missing-value"
        return self.amounts(source, rule)


def _decimal_mark(values: list[str]) -> str | None:
    """The mark that some number must have, as 0,875 shows that 1,250 is a fraction."""
    for value in values:
        if len(marks := [mark for mark in ".," if cells.as_number(value, mark) is not None]) == 1:
            return marks[0]
    return None


def _is_option_of(name: str, value: Value) -> bool:
    """Survey tools fill a ticked box with its option, which also ends the column's name."""
    if not isinstance(value, str) or value in cells.YES:
        return False
    words, option = (re.findall(r"[^\W_]+", text) for text in (cells.plain(name), value))
    return bool(option) and words[-len(option) :] == option
