"""A clean table, changed as people change one, gives the clean result or names the flag to pass."""

import csv
import io
import random
import re
from collections import Counter
from dataclasses import dataclass, field

import openpyxl
import pytest

from dlda_jax._files.binary import read_binary
from dlda_jax._files.categorical import read_categorical
from dlda_jax._files.options import ReadOptions
from dlda_jax._files.source import InputError
from dlda_jax._files.texts import read_texts

ITEMS = ["milk", "eggs", "green tea", "jam", "café", "glue (white, strong)"]
WORDS = "my refund never came and the login page is still très slow, sorry".split()  # noqa: SIM905
NAMES = [
    ITEMS,
    [f"Q{number}" for number in range(1, 7)],
    [f"{1 + number // 3}.{1 + number % 3}" for number in range(6)],
    [f"I often buy {item}." for item in ITEMS],
    [f"How do you rate these? [{item}]" for item in ITEMS],
]
SCALES = [
    ["Agree", "Neutral", "Disagree"],
    ["I like it", "I don't mind it", "I do not like it"],
    ["Good", "Average", "Poor"],
    ["1", "2", "3"],
]
MARKS = [("1", "0"), ("Yes", "No"), ("x", ""), ("x", "-"), ("TRUE", "FALSE"), ("yes", "N/A")]


@dataclass
class Sheet:
    """`head` and `body` hold the table, and `rows` what the file has."""

    head: list
    body: list
    above: list = field(default_factory=list)
    below_head: list = field(default_factory=list)
    among: dict = field(default_factory=dict)

    def add_column(self, rng, name, cell, *, is_first=False):
        at = 0 if is_first or rng.random() < 0.6 else len(self.head)
        self.head.insert(at, name)
        for number, row in enumerate(self.body):
            row.insert(at, cell(number))

    @property
    def rows(self):
        rows = [*self.above, self.head, *self.below_head]
        for number, row in enumerate(self.body, start=1):
            rows += [row, *self.among.get(number, [])]
        return rows


def texts(rng, n_rows):
    found = [" ".join(rng.sample(WORDS, rng.randint(3, 9))) for _ in range(n_rows)]
    name = rng.choice(["text", "Comment", "What went wrong?", "Beschwerde"])
    return Sheet([name], [[text] for text in found]), found


def answers(rng, n_rows):
    scale = rng.choice(SCALES)
    codes = [[rng.randrange(3) for _ in ITEMS] for _ in range(n_rows)]

    def typed(answer):
        return rng.choice([answer] * 9 + [answer.upper(), f"{answer} ", answer.replace("'", "’")])

    body = [[typed(scale[code]) for code in row] for row in codes]
    return Sheet(list(rng.choice(NAMES)), body), list(map(partition, zip(*codes, strict=True)))


def ticks(rng, n_rows):
    yes, no = rng.choice(MARKS)
    has = [rng.sample([1, 0, 0, 1, rng.randrange(2), 0], 6) for _ in range(n_rows)]
    return Sheet(list(rng.choice(NAMES)), [[yes if v else no for v in row] for row in has]), has


def baskets(rng, n_rows):
    found = [rng.sample(ITEMS, rng.randint(2, 4)) for _ in range(n_rows)]
    if separator := rng.choice(["", ", ", ";"]):
        name = rng.choice(["items", "What do you buy?"])
        sheet = Sheet([name], [[separator.join(items)] for items in found])
    else:
        sheet = Sheet([f"Item {n}" for n in range(4)], [[*items, "", ""][:4] for items in found])
    return sheet, list(map(set, found))


def partition(values):
    return [values.index(value) for value in values]


def read_baskets(path):
    table = read_binary(path, ReadOptions(format="baskets"))
    return [{table.names[at] for at in row.nonzero()[0]} for row in table.X.toarray()]


# A row of bare delimiters stays a record, but an empty one.
READERS = {
    texts: lambda path: list(filter(None, read_texts(path).texts)),
    answers: lambda path: list(map(partition, read_categorical(path).complete_rows().X.values())),
    ticks: lambda path: [row for row in read_binary(path).X.toarray().tolist() if 1 in row],
    baskets: read_baskets,
}


def add_columns(rng, sheet):
    extras = {
        "Timestamp": lambda row: f"{1 + row % 28}/03/2025 9:{row % 60:02}:00",
        "Email address": lambda row: f"p{row}@example.com",
        "Respondent ID": lambda row: str(1000 + 7 * row),
        "": str,
    }
    for name in rng.sample(sorted(extras), rng.randint(0, 2)):
        sheet.add_column(rng, name, extras[name], is_first=not name)


def add_rows(rng, sheet, is_list):
    width, n_rows = len(sheet.head), len(sheet.body)
    title, details = ["Survey of our customers"], [["Created", "2025-03-01"], ["By", "Ann"]]
    choices = [[title, []], [["# Exported today"]], [title, *details, []], [title]]
    sheet.above = rng.choice([[]] * 3 + choices[: 4 if width > 1 else 2])
    if width == 1:
        return
    sums = [str(n_rows * rng.randint(2, 9)) for _ in range(width - 1)]
    ends = [[["Total", *sums]], [[], ["Summe", *sums]], [[], ["Source: our own survey of 2025"]]]
    sheet.among[n_rows] = rng.choice([[]] * 3 + [*ends, [[""] * width] * 3])
    if is_list:
        return
    sheet.among[n_rows // 2] = rng.choice([[]] * 3 + [[[]], [sheet.head], [["Subtotal", *sums]]])
    questions = [f"Please tell us about number {number}?" for number in range(width)]
    fields = [f'{{"ImportId":"QID{number}"}}' for number in range(width)]
    sheet.below_head = rng.choice([[]] * 4 + [[questions, fields]])


def save(rng, rows, folder):
    if rng.random() < 0.15:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([int(cell) if cell.isdecimal() else cell or None for cell in row])
        if rng.random() < 0.5:
            book.active.insert_cols(1)
        book.save(folder / "a.xlsx")
        return folder / "a.xlsx"
    if rng.random() < 0.5:  # as a spreadsheet pads them
        rows = [row + [""] * (max(map(len, rows)) - len(row)) for row in rows]
    stream = io.StringIO()
    dialect = {"delimiter": rng.choice(",,;\t"), "lineterminator": rng.choice(["\n", "\r\n"])}
    csv.writer(stream, quoting=rng.choice([0, 0, csv.QUOTE_ALL]), **dialect).writerows(rows)
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    (folder / "a.csv").write_bytes(stream.getvalue().encode(encoding))
    return folder / "a.csv"


def outcome(make, seed, folder):
    rng = random.Random(seed)
    sheet, expected = make(rng, rng.choice([25, 40, 70]))
    add_columns(rng, sheet)
    add_rows(rng, sheet, is_list=make is baskets)
    try:
        found = READERS[make](save(rng, sheet.rows, folder))
    except InputError as error:
        return "refused" if re.search(r" --\w", str(error)) else "refused without a flag"
    return "right" if found == expected else "misread"


@pytest.mark.parametrize("make", READERS)
def test_a_varied_table_is_read_rightly_or_refused_by_flag(make, tmp_path):
    outcomes = {seed: outcome(make, seed, tmp_path) for seed in range(100)}
    assert {seed: how for seed, how in outcomes.items() if how not in ("right", "refused")} == {}
    assert Counter(outcomes.values())["refused"] <= 2
