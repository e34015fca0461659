"""What the usual libraries write comes back cell for cell."""

import csv
import datetime
import io
import sys
import zipfile
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.worksheet.formula import ArrayFormula
from pyarrow import csv as arrow_csv
from pyarrow import parquet

from dlda_jax._files.binary import read_binary
from dlda_jax._files.options import ReadOptions
from dlda_jax._files.source import Source
from dlda_jax._files.texts import read_texts
from dlda_jax._files.workbook import read_sheet

PIECES = [*"ab ,;|\t\"\n'é\\#-", "😀", "日本", "007", "1.50", ', "', "yes", "text", "Total"]
CELLS = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


@st.composite
def tables(draw):
    rows = draw(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=6))
    texts, notes = map(list, zip(*rows, strict=True))
    columns = {"id": [str(100 + row) for row in range(len(rows))], "text": texts, "note": notes}
    names = draw(st.permutations(["id", "text", "note"][: draw(st.integers(2, 3))]))
    return {name: columns[name] for name in names}


def rows_of(table):
    return [list(table), *map(list, zip(*table.values(), strict=True))]


def with_csv(encoding="utf-8", **dialect):
    def write(table, path):
        with open(path, "w", encoding=encoding, newline="") as stream:
            csv.writer(stream, **dialect).writerows(rows_of(table))

    return write


def with_openpyxl(table, path):
    book = openpyxl.Workbook()
    for row in rows_of(table):
        book.active.append(row)
    book.save(path)


WRITERS = {
    "csv.csv": with_csv(),
    "csv.tsv": with_csv(delimiter="\t"),
    "semicolons.csv": with_csv("utf-8-sig", delimiter=";"),
    "quoted.txt": with_csv("utf-16", delimiter="|", quoting=csv.QUOTE_ALL),
    "pandas.csv": lambda table, path: pd.DataFrame(table).to_csv(path, index=False),
    "pandas.json": lambda table, path: pd.DataFrame(table).to_json(path),
    "pandas.jsonl": lambda t, path: pd.DataFrame(t).to_json(path, orient="records", lines=True),
    "pandas.parquet": lambda table, path: pd.DataFrame(table).to_parquet(path),
    "openpyxl.xlsx": with_openpyxl,
    "arrow.csv": lambda table, path: arrow_csv.write_csv(pa.table(table), path),
    "arrow.parquet": lambda table, path: parquet.write_table(pa.table(table), path),
}


def columns_in(path):
    return {name: list(column) for name, column in read_texts(path).records.columns.items()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("written")


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=40)
@given(tables())
def test_a_written_table_comes_back_whole(folder, name, table):
    WRITERS[name](table, folder / name)
    if name.endswith(".xlsx"):  # a sheet's row ends at its last cell that shows anything
        table = {name: [cell if cell.strip() else "" for cell in table[name]] for name in table}
    found = columns_in(folder / name)
    if name.endswith(".xlsx"):
        found = {name: [cell if cell.strip() else "" for cell in found[name]] for name in found}
    assert found == table


def test_a_line_break_in_a_middle_column_stays_in_its_row(folder):
    table = {"id": ["1", "2"], "text": ["Hello team\nkiwi plum", "fig"], "team": ["a", "b"]}
    WRITERS["csv.tsv"](table, folder / "a.tsv")
    assert columns_in(folder / "a.tsv") == table


@pytest.mark.parametrize(
    ("format", "shown"),
    [
        ("00000", "00123"),
        ("00", "123"),
        ('"T-"0000', "T-0123"),
        (r"00\-00", "01-23"),
        ("0.00", "123"),
    ],
)
def test_ids_read_as_the_sheet_shows_them(folder, format, shown):
    book = openpyxl.Workbook()
    book.active.append(["id", "text"])
    book.active.append([123, "kiwi"])
    book.active["A2"].number_format = format
    book.save(folder / "a.xlsx")
    assert columns_in(folder / "a.xlsx")["id"] == [shown]


@pytest.mark.parametrize("index", [pd.RangeIndex(500, 504, 2), pd.Index([500, 502])])
def test_a_named_index_is_kept(folder, index):
    pd.DataFrame({"text": ["a", "b"]}, index.rename("ticket_id")).to_parquet(folder / "a.parquet")
    assert columns_in(folder / "a.parquet")["ticket_id"] == ["500", "502"]


def test_parquet_types_need_no_pandas(folder, monkeypatch):
    table = {
        "text": ["a", "b", "c"],
        "at": pa.array([1, 0, None], pa.timestamp("ns")),
        "day": [datetime.date(2024, 5, 1)] * 3,
        "rate": pa.array([0.1, 2, None], pa.float32()),
    }
    parquet.write_table(pa.table(table), folder / "a.parquet")
    monkeypatch.setitem(sys.modules, "pandas", None)
    found = columns_in(folder / "a.parquet")
    assert found["at"] == ["1970-01-01 00:00:00.000000001", "1970-01-01", ""]
    assert (found["day"][0], found["rate"]) == ("2024-05-01", ["0.1", "2", ""])


def uncalculated(path, stand_in, array):
    """A workbook whose column B is formulas, with `stand_in` where their values would be."""
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["text", "upper"])
    for row in (2, 3):
        formula = f'=UPPER(A{row})&" and so on"'
        book.active.append(["kiwi plum", ArrayFormula(f"B{row}", formula) if array else formula])
    book.save(stream)
    with zipfile.ZipFile(stream) as old, zipfile.ZipFile(path, "w") as new:
        for part in old.namelist():
            content = old.read(part).replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
            new.writestr(part, content.replace(b"<v></v>", b"<v>%s</v>" % stand_in))
    return path


@pytest.mark.parametrize(("stand_in", "array"), [(b"", False), (b"", True), (b"0", False)])
def test_formulas_that_were_never_calculated_are_not_fitted(folder, stand_in, array):
    path = uncalculated(folder / "a.xlsx", stand_in, array)
    with pytest.raises(ValueError, match=r"'upper' were never calculated\. Open"):
        read_texts(path, text_columns=["upper"])
    with pytest.raises(ValueError, match="never calculated"):
        read_binary(path)
    beside = read_texts(path)
    assert beside.records.columns["upper"][0] == '=UPPER(A2)&" and so on"'
    assert "open the file" in beside.notes[0]


def test_calculated_formulas_give_their_values(folder):
    assert columns_in(uncalculated(folder / "a.xlsx", b"7", False))["upper"] == ["7", "7"]


def test_a_sheet_is_read_as_it_is_shown(folder):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["team", "salary", "bonus", "opened", "text"])
    for row in range(4):
        sheet.append([f"team {row // 2}", 30_000, 5, 44259, f"kiwi plum fig {row}"])
        sheet.cell(row + 2, 4).number_format = "mm-dd-yy"
        sheet.cell(row + 2, 4)._style.numFmtId = 31  # a Japanese date
    sheet.merge_cells("A2:A3")
    sheet.merge_cells("A4:A5")
    sheet.column_dimensions.group("B", "C", hidden=True)
    sheet.row_dimensions[4].hidden = True
    book.create_sheet("Pay").sheet_state = "hidden"
    book.save(folder / "a.xlsx")
    read = read_texts(folder / "a.xlsx")
    assert list(read.records.columns) == ["team", "opened", "text"]
    assert read.records.columns["team"] == ["team 0", "team 0", "team 1"]
    assert set(read.records.columns["opened"]) == {"2021-03-04"}
    said = ("'Pay' (hidden); --sheet", "row (4); --read-hidden rows", "('B', 'C'); --read-hidden")
    assert all(part in note for part, note in zip(said, read.notes, strict=True))
    whole = read_texts(folder / "a.xlsx", ReadOptions(read_hidden="all")).records
    assert (len(whole), len(whole.columns)) == (4, 5)


def test_a_stray_cell_far_away_costs_only_itself(folder):
    book = openpyxl.Workbook()
    for row in [["id", "text"], *([row, "kiwi plum"] for row in range(200))]:
        book.active.append(row)
    book.active["XFD2"] = book.active["A1000000"] = "stray"
    book.save(folder / "a.xlsx")
    grid = read_sheet(Source(folder / "a.xlsx"))
    assert sum(map(len, grid.rows)) < 10_000
    assert read_texts(folder / "a.xlsx").texts == ["kiwi plum"] * 200


def test_parquet_dates_periods_and_decimals_are_as_shown(folder):
    frame = pd.DataFrame(
        {"text": ["a"], "month": [pd.Period("2025-01")], "pay": [Decimal("0E-10")]}
    )
    table = pa.table(frame).append_column("until", [[datetime.datetime(9999, 12, 31)]])
    parquet.write_table(table, folder / "a.parquet", use_deprecated_int96_timestamps=True)
    found = [column[0] for column in columns_in(folder / "a.parquet").values()]
    assert found == ["a", "2025-01", "0.0000000000", "9999-12-31"]
