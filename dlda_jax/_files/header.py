"""Which rows name a table's columns.

One question decides: do a row's cells belong in their columns? A name does not, since it is no
number among numbers and no answer among answers. Where the columns disagree, the file is refused.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from . import cells
from .cells import kind, plain

Row = list[str]

MAX_TITLE_ROWS = 30
BODY_ROWS = 200
_JUDGED_COLUMNS = 60
_UNIT = re.compile(r"-*|[(\[][^\d\s]{1,8}[)\]]|[$€£¥%]|kg|cm|km|min|years|days|eur|usd")
_FIELD_CODE = '{"ImportId":'  # Qualtrics' last header row
_SUBHEADINGS = frozenset({"response", "open ended response"})  # SurveyMonkey's


class Head(NamedTuple):
    """Counts of the filled rows at the top: titles, then those that give the `names`."""

    n_titles: int
    n_rows: int
    names: Row | None
    is_sure: bool


class DoubtfulHeaderError(Exception):
    """Its argument is the number of the filled row that may be names or data."""


def find_head(rows: list[Row], gaps: Sequence[int], *, is_given: bool) -> Head:
    """`rows` are the first filled ones, and `gaps` the numbers of those below a blank line.

    If the header `is_given`, it is the first, and only rows that are no records are added to it.
    """
    start = 0 if is_given else _n_titles(rows, gaps)
    first, *below = rows[start:]
    n_rows, names = 1, first
    if len(below) > 1 and all(cell.startswith(_FIELD_CODE) for cell in below[1] if cell):
        n_rows = 3
    elif len(below) > 1 and _goes_on_naming(first, below[0], below[1:]):
        n_rows, names = 2, _combined(first, below[0])
    if len(below) > n_rows and _is_units(below[n_rows - 1], below[n_rows:]):
        n_rows += 1
    is_header, is_sure = (True, True) if is_given else _is_header(first, below[n_rows - 1 :])
    if n_rows > 1 and is_header is not False:
        return Head(start, n_rows, names, True)
    if is_header is None:
        raise DoubtfulHeaderError(start)
    return Head(start, 1, first, is_sure) if is_header else Head(start, 0, None, False)


def signs(row: Row, others: list[Row]) -> tuple[int, int]:
    """In how many columns the row's cell is surely out of place, and in how many at home."""
    row = row[:_JUDGED_COLUMNS]
    filled = [plain(cell) for cell in row if cell.strip()]
    are_distinct = len(set(filled)) == len(filled)
    found = [sign(cell, column_of(others, at), are_distinct) for at, cell in enumerate(row)]
    return found.count(1), found.count(-1)


def sign(cell: str, column: Row, may_be_name: bool = True) -> int:
    """1 if the cell is out of place in the column, -1 if it is at home, and 0 if nothing shows."""
    own, value = kind(cell), plain(cell)
    counts = Counter(plain(other) for other in column if kind(other) != "missing")
    if may_be_name and value in ("text", "label", "id"):
        return 1
    if own == "missing" or not counts:
        return -(not column and (own == "number" or (own == "flag" and not may_be_name)))
    if value in counts:
        # A survey tool's tick box holds the option that heads it.
        return 0 if len(counts) == 1 and own not in ("number", "flag") else -1
    usual, n_usual = Counter(map(kind, counts.elements())).most_common(1)[0]
    is_typed = usual in ("number", "flag", "code") and n_usual >= 0.9 * counts.total()
    # The share of values that occur once is the chance that the next one is new.
    is_closed = counts.total() > 5 and 20 * list(counts.values()).count(1) <= counts.total()
    is_closed = is_closed or counts.keys() == {"0", "1"}
    if (is_typed and own != usual) or (is_closed and (may_be_name or own != "number")):
        return 1
    if own == "code" and is_typed:
        return -1 if _shape(value) in map(_shape, counts) else 1
    is_all_prose = usual == "prose" and n_usual == counts.total()
    return -1 if is_typed else int(own == "number" and is_all_prose)


def n_filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def column_of(rows: list[Row], position: int) -> Row:
    return [row[position] for row in rows if position < len(row)]


def _is_header(row: Row, below: list[Row]) -> tuple[bool | None, bool]:
    """The answer, or None if it is doubtful; and whether it is too sure to need a note."""
    # Files that were joined end to end repeat their header.
    if len(row) > 1 and below.count(row) <= max(1, len(below) // 10):
        below = [other for other in below if other != row]
    if len(below) > 1 and all(len(other) == len(row) + 1 for other in below):
        row = ["", *row]  # R leaves out the name of the row names
    foreign, alike = signs(row, below)
    names = [cell for cell in row[:_JUDGED_COLUMNS] if cell.strip()]
    numbers = [n for cell in names if (n := cells.as_number(plain(cell))) is not None]
    # Codes, years or pandas' 0, 1, 2 may name columns that hold the same numbers.
    if (len(numbers) > 2 or names == ["0", "1"]) and all(a < b for a, b in pairwise(numbers)):
        if foreign:
            return True, False
        if len(numbers) > 3 and all(b == a + 1 for a, b in pairwise(numbers)):
            return None, False
    if len(names) > 3 and "abcdefghijklmnopqrstuvwxyz".startswith("".join(names).lower()):
        return (foreign > 0) or None, True
    if foreign or alike:
        is_clear = 3 * min(foreign, alike) <= max(foreign, alike)
        return (foreign > alike if is_clear else None), len(names) > 1 or plain(names[0]) == "text"
    if not row[0].strip() and {"1", "2"} <= set(column_of(below[:5], 0)):
        return True, True  # pandas and R leave their index unnamed
    return _by_wording({name: column_of(below, row.index(name)) for name in names})


def _by_wording(columns: dict[str, Row]) -> tuple[bool | None, bool]:
    """`_is_header` for the keys, where every column holds free words."""
    asking, over_prose = set(), set()
    for name, column in columns.items():
        texts = [cell.strip() for cell in column if cell.strip() and cell != name]
        if name.rstrip().endswith(("?", ":")) and 20 * sum("?" in t for t in texts) <= len(texts):
            asking.add(name)
        elif sum(kind(text) == "prose" for text in texts) > 0.8 * len(texts):
            over_prose.add(name)
    if len(columns) == 1:
        is_short = name in over_prose and len(name.split()) == 1 and kind(name) != "prose"
        return bool(asking) or is_short or cells.ends_like(name, cells.TEXT_NAMES), False
    is_text, is_named = any(map(_is_sentence, columns)), any(map(cells.is_usual_name, columns))
    is_doubtful = is_text if is_named else not is_text and "prose" in map(kind, over_prose)
    return (None if is_doubtful else not is_text), is_named


def _is_sentence(cell: str) -> bool:
    """Whether it reads as a text, and not as a heading or a survey's question."""
    text = cell.strip()
    if kind(cell) != "prose" or text.endswith(("?", ":", "]")):
        return False
    return text[0].islower() or text.endswith((".", "!")) or cells.n_words(text) > 5


def _n_titles(rows: list[Row], gaps: Sequence[int]) -> int:
    """Data with empty cells is no title. So a header must follow, or a gap set it apart."""
    width = Counter(map(_extent, rows[::-1])).most_common(1)[0][0]
    last = min(len(rows) - 2, MAX_TITLE_ROWS)

    def is_sparse(at: int) -> bool:
        row, below = rows[at], rows[at + 1]
        if row[0].startswith("# "):
            return True
        if n_filled(row) == 1 and (row[0].strip() or len(row) > 2 or width == 1):
            return width > 1 or (at + 1 in gaps and not cells.is_usual_name(row[0]))
        return 2 < 2 * _extent(row) <= width and (below[0].strip() != "" or at + 1 in gaps)

    start = 0
    # Details of an export, such as `Created,2024-05-01`, may be as wide as the table.
    for gap in (gap for gap in gaps if 0 < gap <= last and rows[gap] not in rows[:gap]):
        is_wider = n_filled(rows[gap]) > max(map(n_filled, rows[:gap]))
        has_data = any(signs(row, rows[gap + 1 :])[1] for row in rows[:gap])
        is_header, is_sure = _is_header(rows[gap], rows[gap + 1 :])
        if is_header and (is_wider or (is_sure and not has_data)):
            start = gap
            break
    end = next((at for at in range(start, last) if not is_sparse(at)), max(start, last))
    is_header, is_sure = _is_header(rows[end], rows[end + 1 :])
    if end == start or any(cells.is_named(cell, cells.TEXT_NAMES) for cell in rows[end - 1]):
        return end if is_header and is_sure else start
    is_apart = width > 1 and (end in gaps or all(len(row) == 1 for row in rows[start:end]))
    is_data = any(signs(row, rows[end:])[1] for row in rows[start:end])
    return end if is_header is not False or (is_apart and not is_data) else start


def _goes_on_naming(first: Row, second: Row, below: list[Row]) -> bool:
    foreign, alike = signs(second, below)
    pairs = list(zip(first, second, strict=False))
    n_spanned = sum(1 for upper, lower in pairs[1:] if lower.strip() and not upper.strip())
    keys = {cells.name_key(cell) for cell in second}
    is_marked = any(cells.name_key(a) == cells.name_key(b) != "" for a, b in pairs)
    is_marked = is_marked or not keys.isdisjoint(cells.USUAL_NAMES) or n_spanned > 0
    if 3 * alike > foreign or second == first or _is_units(second, below):
        return False
    if any(map(_is_sentence, second)):
        return foreign > 1
    return (
        foreign + is_marked > 1 or n_spanned > 1 or (len(pairs) > 1 and bool(keys & _SUBHEADINGS))
    )


def _is_units(row: Row, below: list[Row]) -> bool:
    return all(
        cell.startswith(_FIELD_CODE)
        or not cell.strip()
        or (_UNIT.fullmatch(plain(cell)) and cell not in column_of(below, at))
        for at, cell in enumerate(row)
    )


def _combined(upper: Row, lower: Row) -> Row:
    """Names from two rows: codes over questions, groups over names, or questions over options."""
    pairs = [(a.strip(), b.strip()) for a, b in zip_longest(upper, lower, fillvalue="")]
    pairs = [(a, "" if a and cells.name_key(b) in _SUBHEADINGS else b) for a, b in pairs]
    used = [pair for pair in pairs if any(pair)]
    is_whole = [len({pair[at] for pair in used} - {""}) == len(used) for at in (0, 1)]
    n_usual = [sum(map(cells.is_usual_name, row)) for row in (upper, lower)]
    has_prose = ["prose" in map(kind, row) for row in (upper, lower)]
    if is_whole[0] and not (is_whole[1] and n_usual[1] >= n_usual[0] and not has_prose[1]):
        return [a for a, _ in pairs]
    if is_whole[1] and not has_prose[0]:
        return [b for _, b in pairs]
    names, question = [], ""
    for above, option in pairs:
        question = above or (question if option else "")
        names.append(" - ".join(filter(None, dict.fromkeys([question, option]))))
    return names


def _extent(row: Row) -> int:
    """From the first filled cell to the last."""
    filled = [at for at, cell in enumerate(row) if cell.strip()]
    return filled[-1] - filled[0] + 1


def _shape(value: str) -> str:
    return re.sub(r"[^\W\d_]+", "a", re.sub(r"\d+", "9", value))
