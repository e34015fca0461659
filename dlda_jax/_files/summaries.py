"""Rows among a table's records that are none: totals, headings and a footer."""

import re

from . import cells
from .cells import kind
from .header import BODY_ROWS, Row, column_of, n_filled, sign

SUM = re.compile(
    r"\b(?:(?:grand |sub)?(?:totals?|totaux|totale|totaal)|sum|\w*summe|summa|somme|suma|soma"
    r"|gesamt\w*|итого|всего)\b|[合総总小][計计]|합계",
    re.IGNORECASE,
)
_LONGEST_LABEL, _FOOTER_ROWS = 40, 10


def find_summaries(rows: list[Row], gaps: set[int]) -> set[int]:
    """The numbers of those rows. `gaps` are the numbers of the rows below an empty one."""
    labelled, lone = set(), set()
    for at, row in enumerate(rows):
        label = next(filter(None, row), "")
        if len(label) < _LONGEST_LABEL and not label.isdigit() and SUM.search(label):
            labelled.add(at)
        elif label and len(row) - 1 == row.count("") > 1 and label in row[:2]:
            lone.add(at)
    others = [
        at for at, row in enumerate(rows) if any(row) and at not in labelled and at not in lone
    ]
    if len(others) <= max(2, len(labelled)):
        return set()
    spread = {*others[:: 1 + len(others) // BODY_ROWS], *others[-_FOOTER_ROWS:]}
    tail = range(max(1, len(rows) - _FOOTER_ROWS), len(rows))

    def is_summary(at: int, sample: list[Row]) -> bool:
        filled = [(p, cell) for p, cell in enumerate(rows[at][:60]) if kind(cell) != "missing"]
        found = [_sign(cell, column_of(sample, position)) for position, cell in filled]
        foreign, alike = found.count(1), found.count(-1)
        numbers = [cell for _, cell in filled if cell[0] == "=" or _number(cell) is not None]
        is_sums = len(numbers) >= len(filled) - 1
        if at in labelled and len(numbers) > 2 and foreign > 3 * alike:
            return True
        if at in labelled:
            is_new = all(cell not in column_of(sample, position) for position, cell in filled)
            return is_sums and (foreign > alike or (is_new and bool(SUM.fullmatch(filled[0][1]))))
        if alike or not filled:
            return False
        if any(tail[0] <= gap <= at for gap in gaps) and len(gaps) < len(tail):
            return foreign > 0 or 2 * len(filled) <= n_filled(sample[0])
        if len(filled) == 1:  # a remark begins its row, and a rare answer is none
            [(position, cell)], kinds = filled, set(map(kind, column_of(sample, filled[0][0])))
            has_words = not kinds.isdisjoint({"word", "flag", "prose"})
            is_answer = kind(cell) == "number" or (kind(cell) == "word" and has_words)
            return foreign > 0 and not is_answer and not any(any(r[:position]) for r in sample)
        # A person may also answer every question with the code for no answer.
        return foreign > 1 and is_sums and not all(re.fullmatch(r"-?9*[6-9]", n) for n in numbers)

    sample = [rows[at] for at in sorted(spread)]
    found = {at for at in labelled | lone if is_summary(at, sample)}
    rest = [at for at in tail if any(rows[at]) and at not in found]
    for start in rest:
        above = [rows[at] for at in sorted(spread) if at < start]
        ends = {at for at in rest if at >= start}
        remarks = {at for at in ends if _sign(rows[at][0], column_of(above, 0)) > 0} - {start}
        if len(above) > 2 and all(is_summary(at, above) for at in ends - remarks):
            return found | ends
    return found


def _sign(cell: str, column: Row) -> int:
    """A sum lies beyond its column's range, and a remark is longer than its words."""
    if (number := _number(cell)) is None:
        return sign(cell, column) or (kind(cell) != "word" and {*map(kind, column)} == {"word"})
    largest = max((n for n in map(_number, column) if n is not None), default=number)
    return 1 if number > max(largest + 1, 1.1 * largest) else sign(cell, column)


def _number(cell: str) -> float | None:
    return cells.as_number(cells.plain(cell).strip("$€£% "))
