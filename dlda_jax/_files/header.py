"""Which row of a grid names its columns, if any does."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from . import cells

Row = list[str]

MAX_TITLE_ROWS = 30
_BODY_ROWS = 200
_JUDGED_COLUMNS = 60
# Dashes, or a unit in brackets.
_UNIT = re.compile(r"-*|[(\[][^\d\s]{1,8}[)\]]")
_FIELD_CODE = '{"ImportId":'  # Qualtrics' last header row
_SUBHEADINGS = frozenset({"response", "open ended response"})  # SurveyMonkey's
SURE = 1.0  # a score from which a row needs no comment as the header


def find_header(rows: Sequence[Row]) -> tuple[int, float]:
    """The first row of the table proper, and its score: above 0, it is a header.

    Data with empty cells must not be taken for a title. So a sparse row is passed over only if
    a header follows it, or if it stands apart from the table.
    """
    top = [index for index, row in enumerate(rows[: MAX_TITLE_ROWS + _BODY_ROWS]) if n_filled(row)]
    if not top:
        return 0, 0.0
    width = Counter(n_filled(rows[index]) for index in top[::-1]).most_common(1)[0][0]
    if below_preamble := _header_below_preamble(rows, top):
        return below_preamble
    start = 0
    while start < min(len(top) - 2, MAX_TITLE_ROWS) and _is_title(rows, top, start, width):
        start += 1

    def score(place: int) -> float:
        return _header_score(rows[top[place]], [rows[index] for index in top[place + 1 :]])

    # The last title-like row may be the header of a table whose other columns have no name.
    if start and any(cells.is_named(cell, cells.TEXT_NAMES) for cell in rows[top[start - 1]]):
        start -= top[start] == top[start - 1] + 1 and score(start) <= 0
    best = score(start)
    if start + 2 < len(top) and _is_group_row(rows[top[start]], rows[top[start + 1]]):
        below = score(start + 1)
        has_gaps = rows[top[start]][0].strip() and "" in rows[top[start]][:-1]
        if below >= (min(max(best, 0.25), SURE) if has_gaps else max(best, SURE)):
            return top[start + 1], below
    if best > 0 or not start:
        return top[start], best
    is_set_apart = top[start] > top[start - 1] + 1 or all(len(rows[i]) == 1 for i in top[:start])
    return (top[start], best) if is_set_apart and width > 1 else (top[0], score(0))


def n_subheadings(header: Row, rows: Sequence[Row]) -> int:
    """How many of the `rows` below a header go on describing the columns."""
    for index, row in enumerate(rows[:2]):
        if n_filled(row) and all(cell.startswith(_FIELD_CODE) for cell in row if cell):
            return index + 1
    if len(rows) < 2 or not n_filled(first := rows[0]):
        return 0
    if all(_UNIT.fullmatch(cell.strip()) for cell in first):
        return 1
    # A record has a number or a date wherever all the others do.
    typed = []
    for index, cell in enumerate(first[:_JUDGED_COLUMNS]):
        kinds = {kind(row[index]) for row in rows[1:_BODY_ROWS] if index < len(row)} - {"missing"}
        if kinds and kinds <= {"number", "code", "flag"}:
            typed.append(cell)
    if not typed or any(kind(cell) in ("number", "code", "flag") for cell in typed):
        return 0
    if len(first) > n_filled(typed) == n_filled(first) and all(len(cell) <= 5 for cell in typed):
        return 1  # such as $ or kg, and nothing else
    keys = [cells.name_key(cell) for cell in first]
    restates = any(key and key == cells.name_key(n) for key, n in zip(keys, header, strict=False))
    are_questions = len({cell for cell in typed if kind(cell) == "prose"}) >= 3
    return int(restates or are_questions or not _SUBHEADINGS.isdisjoint(keys))


def holds_own_name(name: str, column: Sequence[str]) -> bool:
    """Whether it is a tick box of a survey tool: empty, or else the option that heads it."""
    return kind(name) in ("word", "pair", "prose") and set(column) == {name, ""}


def n_filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _header_below_preamble(rows: Sequence[Row], top: list[int]) -> tuple[int, float] | None:
    """A header after a gap, below lines such as `Exported,2024-05-01` that are no sparser."""
    for place in range(1, min(len(top) - 1, MAX_TITLE_ROWS + 1)):
        if top[place] == top[place - 1] + 1:
            continue
        head, above = rows[top[place]], [rows[index] for index in top[:place]]
        is_wider = n_filled(head) > max(map(n_filled, above))
        if is_wider or _n_usual(head) > max(1, *map(_n_usual, above)):
            score = _header_score(head, [rows[index] for index in top[place + 1 :]])
            if score >= SURE and _n_usual(head) >= _n_usual(above[0]):
                return top[place], score
    return None


def _n_usual(row: Row) -> int:
    return sum(map(cells.is_usual_name, row[:_JUDGED_COLUMNS]))


def _is_title(rows: Sequence[Row], top: list[int], place: int, width: int) -> bool:
    row, below = rows[top[place]], rows[top[place + 1]]
    if row[0].startswith("# "):
        return width > 1 or place < 5
    if width == 1:
        before_gap = top[place + 1] > top[place] + 1
        return place == 0 and before_gap and any(map(cells.is_usual_name, below))
    if len(row) == len(below) and not row[0].strip() and n_filled(row[1:]) == n_filled(below[1:]):
        return False  # a header over an unnamed index
    return 2 * n_filled(row) <= width


def _is_group_row(row: Row, below: Row) -> bool:
    if any(cells.is_named(cell, cells.TEXT_NAMES | cells.LABEL_NAMES) for cell in row):
        return False
    return n_filled(below) > n_filled(row) or any(map(cells.is_usual_name, below))


def _header_score(head: Row, body: list[Row]) -> float:
    """The sum of the columns' votes."""
    if all(kind(cell) == "word" for cell in head[:_JUDGED_COLUMNS] if cell):
        body = [row for row in body if row != head]  # files joined end to end repeat their header
    if len(body) > 1 and all(len(row) == len(head) + 1 for row in body):
        head = ["", *head]
    judged = range(min(len(head), _JUDGED_COLUMNS))
    columns = [[row[index] for row in body if index < len(row)] for index in judged]
    if _are_numbered(head[:_JUDGED_COLUMNS], columns):
        return SURE / 2
    if n_filled(head[1:]) == len(head) - 1 and sum(map(holds_own_name, head, columns)) > 1:
        return SURE
    has_sentence = any(map(_is_sentence, head[:_JUDGED_COLUMNS]))
    votes = [_vote(head[index], columns[index], has_sentence) for index in judged]
    # Files of several columns mostly have a header; a lone column mostly has none.
    return sum(votes) + (0.25 if n_filled(head) > 1 else -0.25)


def _is_sentence(cell: str) -> bool:
    """Whether it reads as a text, and not as a heading or a survey's question."""
    text = cell.strip()
    if kind(cell) != "prose" or text.endswith(("?", ":")):
        return False
    return text[0].islower() or text.endswith((".", "!")) or cells.n_words(text) > 5


def _vote(name: str, column: list[str], is_beside_sentence: bool) -> float:
    own = kind(name)
    filled = [cell for cell in column if kind(cell) != "missing"]
    if own == "missing":
        return 0
    if cells.plain(name) in ("text", "label", "id"):
        return 2
    if cells.plain(name) in set(map(cells.plain, filled)):
        return -1
    usual = Counter(map(kind, filled)).most_common(1)[0][0] if filled else None
    if cells.is_usual_name(name):
        if is_beside_sentence and usual in ("word", "pair"):
            return 0.2  # "question" and "order" are also categories
        # "Refund order" among other short texts is more likely one of them.
        return 0.2 if own == "pair" and usual in ("word", "pair") else 2
    if not filled:
        return -1 if own in ("number", "flag") else 0
    if usual == "prose":
        if own != "prose":
            return 1 if all(kind(cell) == "prose" for cell in filled) and own != "pair" else 0.2
        is_question = name.rstrip().endswith(("?", ":"))
        return 0.5 if is_question and not any(c.rstrip().endswith("?") for c in filled) else -1
    if usual in ("word", "pair"):
        return 0
    if own == usual == "code":
        return -1 if _shape(name) in set(map(_shape, filled)) else 0.5
    return -1 if own == usual else 1


def _are_numbered(head: Row, columns: list[list[str]]) -> bool:
    """Whether distinct numbers name the columns, as pandas' 0, 1, 2 and years and codes do."""
    numbered = [index for index, cell in enumerate(head) if kind(cell) == "number"]
    numbers = [cells.as_number(cells.plain(head[index])) or 0 for index in numbered]
    if numbers == [0, 1] and any(kind(cell) == "prose" for column in columns for cell in column):
        return all(kind(cell) != "number" for column in columns[-1:] for cell in column)
    if len(numbers) < 3 or len(set(numbers)) < len(numbers):
        return False
    if len(numbers) > 3 and all(b == a + 1 for a, b in pairwise(numbers)):
        return True
    values = {cells.plain(cell) for index in numbered[1:] for cell in columns[index]}
    return max(numbers[1:]) > 1 and all((cells.as_number(value) or 0) <= 1 for value in values)


def kind(cell: str) -> str:
    return _kind_of_start(cell[:200])


@lru_cache(maxsize=4096)
def _kind_of_start(cell: str) -> str:
    value = cells.plain(cell)
    if value in cells.MISSING:
        return "missing"
    if value in cells.YES or value in cells.NO:
        return "flag"
    if cells.as_number(value) is not None:
        return "number"
    if (n_words := cells.n_words(cell)) >= 2:
        return "prose" if n_words >= 3 else "pair"
    return "code" if re.search(r"\d", value) else "word"


def _shape(cell: str) -> str:
    return re.sub(r"[^\W\d_]+", "a", re.sub(r"\d+", "9", cells.plain(cell)))
