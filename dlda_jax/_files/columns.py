"""What each column of a yes/no table holds, and which columns are features."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

from .._wording import counted, listed, quoted
from . import cells
from .options import Coding
from .records import is_default_name
from .source import Source

MOST_ANSWERS = 12  # distinct values in a column of coded answers
CODING_FLAGS = "Say what means yes with --yes-value or --threshold"
OR_CATEGORICAL = "For items with more than two answers, use dlda categorical."


def spelling(cell: str, *, comma_is_decimal: bool = False) -> float | str:
    """A number, or else the plain word."""
    value = cells.plain(cell)
    number = cells.as_number(value, comma_is_decimal=comma_is_decimal)
    return value if number is None else number


def meaning(spelled: float | str) -> float | str:
    """A number, with 1 for yes, 0 for no and NaN for missing; or else the plain word."""
    if spelled in cells.MISSING:
        return math.nan
    return float(spelled in cells.YES) if spelled in cells.YES or spelled in cells.NO else spelled


class Column:
    """A column's distinct cells: how often each occurs, how it is spelled and what it means."""

    def __init__(self, name: str, column: Sequence[str], coding: Coding | None = None) -> None:
        coding = coding or Coding()
        self.name, self.cells, self.counts = name, column, Counter(column)
        # 1,250 is a fraction if the column also has 0,875.
        is_decimal = any(cells.has_decimal_comma(cells.plain(c)) for c in self.counts if "," in c)
        self.spelled = {cell: spelling(cell, comma_is_decimal=is_decimal) for cell in self.counts}
        respelled: dict[float | str, str] = dict.fromkeys(
            map(spelling, coding.missing_values), "na"
        )
        others = set(self.spelled.values()) - {"", *respelled} - cells.NO
        if len(others) == 1 and not coding.yes_values and _is_option_of(name, *others):
            respelled[others.pop()] = "checked"
        self.spelled = {cell: respelled.get(old, old) for cell, old in self.spelled.items()}
        self.spellings = set(self.spelled.values())
        self.meanings = {cell: meaning(spelled) for cell, spelled in self.spelled.items()}
        self.words = {value for value in self.meanings.values() if isinstance(value, str)}
        self.numbers = {
            value
            for value in self.meanings.values()
            if not isinstance(value, str) and not math.isnan(value)
        }

    def count(self, is_wanted: Callable[[float | str], bool]) -> int:
        """How many cells have a spelling that `is_wanted`."""
        return sum(n for cell, n in self.counts.items() if is_wanted(self.spelled[cell]))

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
        if self.is_binary:
            return False
        if cells.ends_like(self.name, cells.ID_NAMES):
            return True
        if len(self.numbers) < n_rows or n_rows < (3 if is_default_name(self.name) else 4):
            return False
        return all(b == a + 1 for a, b in pairwise(map(float, self.meanings.values())))

    @property
    def has_few_answers(self) -> bool:
        return len(self.spellings) <= min(MOST_ANSWERS, len(self.cells) // 4)

    @property
    def is_weight(self) -> bool:
        is_named = cells.is_named(self.name, cells.WEIGHT_NAMES)
        return is_named and not self.words and not self.is_binary

    @property
    def is_mostly_above_one(self) -> bool:
        return 2 * self.count(lambda value: isinstance(value, float) and value > 1) > len(
            self.cells
        )

    @property
    def is_text(self) -> bool:
        """Whether it is mostly words, as against yes and no with a slip or a third answer."""
        if not self.words or (self.numbers == {0, 1} and len(self.words) <= 2):
            return False
        n_numbers = self.count(lambda value: meaning(value) in self.numbers)
        is_sex = self.spellings - cells.MISSING == {"m", "f"}
        return self.count(self.words.__contains__) > n_numbers or is_sex


def choose_features(source: Source, columns: list[Column], coding: Coding) -> list[Column]:
    """The columns to fit: not those that hold identifiers, text or numbers of another kind."""
    columns = without_ids_and_weights(source, columns, has_answers=False)
    if coding.yes_values:
        other = _without_answers(source, columns, coding)
        columns = _without(source, columns, other, "as it has other values than those answers")
    else:
        text = [column for column in columns if column.is_text]
        if text and len(text) == len(columns):
            raise source.error(
                f"no column holds yes or no; {quoted(text[0].name)} has "
                f"{listed(text[0].counts, 3)}. Say what means yes with --yes-value, or pass "
                "--format baskets for lists of items or --format pairs for a list of rows and "
                f"features. {OR_CATEGORICAL}"
            )
        reason = "as text (--yes-value names what means yes; dlda categorical takes any answers)"
        columns = _without(source, columns, text, reason)
    if not coding.is_given:
        never_zero = [column for column in columns if column.is_never_zero]
        has_counts = any(0 in column.numbers and max(column.numbers) > 1 for column in columns)
        for column in never_zero:
            if 2 * len(never_zero) > len(columns) or (column.numbers <= {1, 2} and not has_counts):
                raise _coding_error(source, column)
        uses = "--label-column, --weight-column or --covariate can use it"
        columns = _without(source, columns, never_zero, f"as it is never 0 ({uses})")
        # An age, a code or a class number, where all else is 0 and 1.
        odd = [column for column in columns if not column.is_binary]
        if len(odd) == 1 < len(columns) and not odd[0].words and odd[0].is_mostly_above_one:
            columns = _without(source, columns, odd, f"as it alone holds larger numbers ({uses})")
    if not columns:
        raise source.error("no column is left that holds yes or no.")
    return columns


def without_ids_and_weights(
    source: Source, columns: list[Column], *, has_answers: bool
) -> list[Column]:
    """Of a yes/no table, or of one whose items have any answers."""
    # "Party ID" has a few answers, which recur.
    ids = [c for c in columns if c.is_id and not (has_answers and c.has_few_answers)]
    columns = _without(source, columns, ids, "as an identifier")
    # An item may be called N or "frequency", but it then has the other items' answers.
    answers = set().union(*(column.spellings for column in columns if not column.is_weight))
    weights = [column for column in columns if column.is_weight and column.spellings - answers]
    # Beside word counts "weight" is one more word, so the others must all be items.
    others = (column for column in columns if column not in weights)
    if any(len(c.spellings) > MOST_ANSWERS if has_answers else len(c.numbers) > 2 for c in others):
        return columns
    return _without(source, columns, weights, "by its name (--weight-column weighs the rows by it)")


def check_zeros(source: Source, columns: list[Column], coding: Coding) -> None:
    """Refuse a table of codes such as 1 and 2, where the columns are already chosen."""
    if not coding.is_given and not any(0 in column.numbers for column in columns):
        for column in columns:
            if column.is_never_zero:
                raise _coding_error(source, column)


def _is_option_of(name: str, value: float | str) -> bool:
    """Survey tools fill a ticked box with its option, which also ends the column's name."""
    if not isinstance(value, str) or value in cells.YES:
        return False
    words, option = cells.words_of(name), cells.words_of(value)
    return bool(option) and words[-len(option) :] == option


def _without_answers(source: Source, columns: list[Column], coding: Coding) -> list[Column]:
    """The columns that are not in the coding that the yes values belong to."""
    wanted = set(map(spelling, coding.yes_values))
    answers: set[float | str] = set()
    for column in columns:
        if column.spellings & wanted and len(column.spellings) <= MOST_ANSWERS:
            answers |= column.spellings
    if not answers:
        raise source.error(f"no column of answers has the --yes-value {listed(coding.yes_values)}.")
    others = sorted(map(cells.cell_text, answers - wanted - cells.MISSING))
    advice = " For an answer that means neither, pass --missing-value." if len(others) > 1 else ""
    as_no = f", and {listed(others)} as no" if others else ""
    source.note(f"read {listed(coding.yes_values)} as yes{as_no}.{advice}")
    answers |= cells.YES | cells.NO | cells.MISSING
    if all(isinstance(value, str) for value in wanted):
        answers |= {0, 1}
    return [column for column in columns if not column.spellings <= answers]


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
    advice = (
        f" {OR_CATEGORICAL} For a code that means no answer, pass --missing-value; for lists of "
        "item numbers, --format baskets."
    )
    return source.error(
        f"{quoted(column.name)} holds {values} and never 0, so it is unclear what means yes. "
        f"{CODING_FLAGS}, or set the column aside with --label-column or --ignore-column."
        f"{'' if column.numbers <= {1, 2} else advice}"
    )
