import csv
import gzip
import io
import json
import sys
import unicodedata

import openpyxl
import pandas as pd
import pytest

from dlda_jax._files import limits
from dlda_jax._files.options import ReadOptions
from dlda_jax._files.texts import read_auxiliary, read_texts

TEXTS = ["kiwi plum fig", "plum, fig; pear", 'a "café" by the tram', "tram ferry taxi €5"]
LABELS = ["fruit", "fruit", "travel", "travel"]
ROWS = [["label", "text"], *map(list, zip(LABELS, TEXTS, strict=True))]
RECORDS = [{"label": label, "text": text} for label, text in ROWS[1:]]
FRAME = pd.DataFrame(RECORDS)


def delimited(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return stream.getvalue()


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


CSV = delimited(ROWS)
TSV = "".join("\t".join(row) + "\n" for row in ROWS)
LABELLED_FORMS = {
    "clean.csv": CSV,
    "no_quoting.tsv": TSV,
    "quoted.tsv": delimited(ROWS, delimiter="\t"),
    "tabs_misnamed.csv": TSV,
    "bom.csv": CSV.encode("utf-8-sig"),
    "utf16.txt": TSV.encode("utf-16"),
    "utf32.csv": CSV.encode("utf-32"),
    "windows.csv": CSV.encode("cp1252"),
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "doubled_cr.csv": CSV.replace("\n", "\r\r\n"),
    "no_final_newline.csv": CSV.strip(),
    "semicolons.csv": delimited(ROWS, delimiter=";"),
    "pipes.txt": delimited(ROWS, delimiter="|"),
    "excel_hint.csv": "sep=;\n" + delimited(ROWS, delimiter=";"),
    "all_quoted.csv": delimited(ROWS, quoting=csv.QUOTE_ALL),
    "padded.csv": delimited(ROWS, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "title.csv": "Customer feedback\n\n" + CSV,
    "padded_title.csv": "Ticket export,\n,\n" + CSV,
    "title_with_comma.csv": "Exported May 5, 2024\n" + CSV,
    "export_details.csv": "Report,Tickets\nDate,2024-05-01\n\n" + CSV,
    "export_details.xlsx": workbook(Data=[["Report:", "Tickets"], ["By:", "Ann"], [], *ROWS]),
    "qualtrics.csv": delimited([ROWS[0], ['{"ImportId":"QID1"}'] * 2, *ROWS[1:]]),
    "qualtrics_questions.csv": delimited(
        [ROWS[0], ["Which team?", "What went wrong?"], ['{"ImportId":"QID1"}'] * 2, *ROWS[1:]]
    ),
    "restated_header.xlsx": workbook(
        Data=[
            ["StartDate", *ROWS[0]],
            ["Start Date", "Which team?", "What went wrong?"],
            *(["2024-05-01", *row] for row in ROWS[1:]),
        ]
    ),
    "units.csv": delimited([["cost", *ROWS[0]], ["$", "", ""], *([2, *row] for row in ROWS[1:])]),
    "survey_monkey.csv": delimited(
        [["id", *ROWS[0]], ["", "Response", "Open-Ended Response"]]
        + [[101 + number, *row] for number, row in enumerate(ROWS[1:])]
    ),
    "joined_with_gap.csv": delimited([*ROWS[:3], [], ROWS[0], *ROWS[3:]]),
    "comments.csv": "# Exported: today\n# Source: here, there\n" + CSV,
    "group_names.csv": "Details,Values\n" + CSV,
    "fenced.csv": f"```csv\n{CSV}```\n",
    "capitals.CSV": CSV.replace("label,text", "Label , Text "),
    "trailing_delimiters.csv": CSV.replace("\n", ",\n") + ",,\n,,\n",
    "blank_lines.csv": CSV.replace("\n", "\n\n"),
    "joined_files.csv": delimited([*ROWS[:3], ROWS[0], *ROWS[3:]]),
    "unquoted_commas.csv": TSV.replace("\t", ","),
    "pandas_index.csv": FRAME.to_csv(),
    "r_row_names.tsv": delimited(
        [ROWS[0], *([i, *row] for i, row in enumerate(ROWS[1:]))], delimiter="\t"
    ),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "no_extension": CSV,
    "records.json": json.dumps(RECORDS),
    "wrapped.json": json.dumps({"count": 4, "tags": ["x"], "tickets": RECORDS}),
    "wrapped_twice.json": json.dumps({"result": {"items": RECORDS}}),
    "lists.json": json.dumps({"label": LABELS, "text": TEXTS}),
    "arrays.json": json.dumps(ROWS),
    **{f"{way}.json": FRAME.to_json(orient=way) for way in ("columns", "index", "split", "table")},
    "lines.jsonl": "".join(json.dumps(record) + "\n\n" for record in RECORDS),
    "lines_misnamed.json": FRAME.to_json(orient="records", lines=True),
    "json_misnamed.txt": json.dumps(RECORDS, indent=2),
    "plain.xlsx": workbook(Data=ROWS),
    "cover.xlsx": workbook(Cover=[["Read me"]], Data=[["Export"], [], *([None, *r] for r in ROWS)]),
    "table.parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("name", LABELLED_FORMS)
def test_every_form_gives_the_same_texts_and_labels(write, name):
    read = read_texts(write(name, LABELLED_FORMS[name]), label_column="label")
    assert (read.texts, read.labels, len(read.records)) == (TEXTS, LABELS, 4)


UNLABELLED_FORMS = {
    "lines.txt": "\n".join(TEXTS) + "\n\n",
    "lines.csv": "\n".join(TEXTS),
    "one_column.csv": delimited([["Comments"], *([text] for text in TEXTS)]),
    "one_column_unquoted.csv": "text\n" + "\n".join(TEXTS),
    "one_column_titled.csv": "Survey of May\n\ntext\n" + "\n".join(TEXTS),
    "one_column.xlsx": workbook(Data=[[text] for text in TEXTS]),
    "no_header.csv": delimited(ROWS[1:]),
    "no_header.tsv": TSV.partition("\n")[2],
    "no_header_or_extension": delimited(ROWS[1:]),
    "other_names.csv": delimited([["Vorgang", "Beschwerde"], *enumerate(TEXTS)], delimiter=";"),
    "question.csv": delimited([["Time", "What would you change?"], *(["9:30", t] for t in TEXTS)]),
    "series.csv": pd.Series(TEXTS).to_csv(),
    "strings.json": json.dumps(TEXTS),
    "by_id.json": json.dumps(dict(zip("abcd", TEXTS, strict=True))),
    "nested.jsonl": "\n".join(json.dumps({"id": 1, "post": {"body": text}}) for text in TEXTS),
    "gibbslda.dat": "4\n" + "\n".join(TEXTS),
}


@pytest.mark.parametrize("name", UNLABELLED_FORMS)
def test_the_texts_are_found_without_a_flag(write, name):
    assert read_texts(write(name, UNLABELLED_FORMS[name])).texts == TEXTS


@pytest.mark.parametrize("content", [CSV, TSV, json.dumps(RECORDS), "\n".join(TEXTS)])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input(monkeypatch, content, pack):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(content.encode()))))
    assert read_texts("-").texts == TEXTS


def test_a_clean_file_needs_no_note(write):
    assert read_texts(write("a.csv", CSV)).notes == []


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("windows.csv", ["windows-1252", "--encoding"]),
        ("title.csv", ["line 1", "title", "--header-row"]),
        ("unquoted_commas.csv", ["line 3", "'text'"]),
        ("joined_files.csv", ["line 4", "header"]),
        ("cover.xlsx", ["'Data'", "'Cover'", "--sheet"]),
        ("one_column.csv", ["line 1", "--header-row 0"]),
        ("no_header.csv", ["no header", "--header-row 1"]),
    ],
)
def test_assumptions_are_said(write, name, words):
    notes = read_texts(write(name, {**LABELLED_FORMS, **UNLABELLED_FORMS}[name])).notes
    assert any(all(word in note for word in words) for note in notes), notes


@pytest.mark.parametrize(
    "texts",
    [
        ['"kiwi plum', "plum fig", "bus tram"],
        ['"kiwi plum', "plum fig", 'a 5 inch tram"'],
        ['"kiwi" plum', 'plum "fig', '"bus" and "tram"'],
    ],
)
def test_stray_quotes_in_a_tsv_lose_nothing(write, texts):
    content = "label\ttext\n" + "".join(f"a\t{text}\n" for text in texts)
    assert read_texts(write("a.tsv", content)).texts == texts


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("привет мир", "cp1251"),
        ("я не рад", "cp1251"),
        ("Nie mogę się zalogować", "cp1250"),
        ("Nemůžu se přihlásit", "cp1250"),
        ("Ne mogu pronaći račun", "cp1250"),
        ("Nem működik a belépés", "cp1250"),
        ("Kargo hasarlı geldi", "cp1254"),
        ("无法登录", "gbk"),
        ("ログインできません", "cp932"),
        ("Très déçu", "mac-roman"),
        ("kiwi plum", "utf-16-le"),
    ],
)
def test_another_encoding_is_refused_until_it_is_named(write, text, encoding):
    path = write("a.csv", f"text\n{text}\n".encode(encoding))
    with pytest.raises(ValueError, match="--encoding"):
        read_texts(path)
    assert read_texts(path, ReadOptions(encoding=encoding)).texts == [text]


def test_windows_western_languages_are_read(write):
    texts = ["Très déçu, abîmé", "¿Dónde está mi contraseña?", "Größe", "Não, AÇÃO", "can’t – £5"]
    content = "\n".join(texts).encode("cp1252")
    assert read_texts(write("a.txt", content)).texts == texts
    with pytest.raises(ValueError, match="line 6"):
        read_texts(write("a.txt", content + "\ncafé in UTF-8".encode()))


def test_old_mac_line_ends_around_cells_with_line_breaks(write):
    assert read_texts(write("a.csv", 'id,text\r1,"a\n\n\nb\nc"\r2,d\r')).texts == [
        "a\n\n\nb\nc",
        "d",
    ]


def test_a_stray_quote_in_a_csv_does_not_swallow_rows(write):
    content = 'id,text\n1,"kiwi plum\n2,"plum, fig"\n3,"he said \\"bus, tram\\" twice"\n'
    with pytest.raises(ValueError, match=r"line 2 has a double quote.*--quotes none"):
        read_texts(write("a.csv", content))
    with pytest.raises(ValueError, match="line 3 has a double quote"):
        read_texts(write("a.csv", '"id","text"\n"1","kiwi"\n"2","a "fig" tree"\n'))
    even = 'id,text\n1,"kiwi plum\n2,"a" fig\n'
    assert read_texts(write("a.csv", even)).texts == ['"kiwi plum', '"a" fig']


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_quoted_line_breaks_stay_in_their_row(write, delimiter):
    texts = ["kiwi\nplum, fig\n\npear", "bus tram", "x " * 100_000 + "y"]
    path = write("a.csv", delimited([["id", "text"], *enumerate(texts)], delimiter=delimiter))
    read = read_texts(path)
    assert read.texts == texts
    assert "--quotes none" in read.notes[0]


@pytest.mark.parametrize(
    "lines",
    [
        ["Hello, is it open", "Thanks, that was quick", "Sorry, it broke again"],
        ["[urgent] no power", "42", "a\x0cb\u2028c"],
        ["[[Help]] is a dead link", "no power"],
        ["red,green,blue", "cat,dog", "one,two,three,four"],
        ["2024", "a year to remember", "for us"],
        ["kiwi", "", "plum"],
    ],
)
def test_lines_are_taken_whole(write, lines):
    assert read_texts(write("a.txt", "\n".join(lines))).texts == lines


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("refund order\nlogin problem\n", ["refund order", "login problem"]),
        ("label,text\ntext,text\nlabel,kiwi\n", ["text", "kiwi"]),
        ("id,text\n1,good\n2,bad\n3,Total\n", ["good", "bad", "Total"]),
        ("a,b c d,,,\nb,e f g,x,y,z\nb,h i j,x,y,z\n", ["b c d", "e f g", "h i j"]),
        ("text\n# one\n# two\nthree\n", ["# one", "# two", "three"]),
        ("bug,a b c\norder,d e f\nidea,g h i\nidea,j k l\n", ["a b c", "d e f", "g h i", "j k l"]),
        ("id,text\nunknown,a b\n2,c d\n3,e f\n", ["a b", "c d", "e f"]),
        ("Hi, a b c\nSorry, d e f\nWell, g h\n", ["Hi, a b c", "Sorry, d e f", "Well, g h"]),
    ],
    ids=["header", "name", "total", "title", "comment", "label", "no id", "commas"],
)
def test_data_is_not_mistaken_for_what_surrounds_a_table(write, content, texts):
    assert read_texts(write("a.csv", content)).texts == texts


def test_missing_texts_keep_their_rows_and_are_never_nan(write):
    content = '[{"text": "kiwi"}, {"text": null}, {"text": NaN}, {"id": 4}, {"text": "\\ud83d"}]'
    assert read_texts(write("a.json", content)).texts == ["kiwi", "", "", "", "\ufffd"]
    assert read_texts(write("a.csv", 'text\nkiwi\n\nnan\n""\n')).texts == ["kiwi", "", "", ""]
    assert read_texts(write("b.csv", "id,text\n1,kiwi\n2\n3,\n")).texts == ["kiwi", "", ""]
    parquet = pd.DataFrame({"text": ["kiwi", None]}).to_parquet()
    assert read_texts(write("a.parquet", parquet)).texts == ["kiwi", ""]


def test_workbook_cells_read_as_they_look(write):
    rows = [["id", "when", "text"], [7.0, pd.Timestamp("2024-05-01"), "=SUM(A1) is wrong"]]
    read = read_texts(write("a.xlsx", workbook(Data=rows)))
    assert [column[0] for column in read.records.columns.values()] == [
        "7",
        "2024-05-01",
        rows[1][2],
    ]


def test_labels_are_compared_as_they_look(write):
    names = ["café", unicodedata.normalize("NFD", " café "), "", "None"]
    path = write("a.csv", delimited([["label", "text"], *zip(names, TEXTS, strict=True)]))
    assert read_texts(path, label_column="1").labels == ["café", "café", "", "None"]


def test_two_likely_columns_are_listed_and_can_be_joined(write):
    path = write(
        "a.csv", delimited([["Subject", "Body"], *([text, "and so on"] for text in TEXTS)])
    )
    with pytest.raises(ValueError, match=r"'Subject', 'Body'.*--text-column"):
        read_texts(path)
    assert read_texts(path, text_columns=["subject", "2"]).texts[0] == "kiwi plum fig\nand so on"


def test_reading_by_lines_is_not_suggested_for_a_workbook(write):
    path = write("a.xlsx", workbook(Data=[["Subject", "Body"], *zip(TEXTS, TEXTS, strict=True)]))
    with pytest.raises(ValueError, match=r"to join columns\.$"):
        read_texts(path)


def test_a_text_column_that_is_mostly_empty_is_not_taken_unasked(write):
    rows = [[f"{text} no. {n}", ["", "[removed]"][n % 2]] for n, text in enumerate(TEXTS * 3)]
    rows[0][1] = "the only post with a body"
    with pytest.raises(ValueError, match=r"'text', 'title'.*--text-column"):
        read_texts(write("a.csv", delimited([["title", "text"], *rows])))


def test_a_models_columns_are_taken_where_the_file_has_them(write):
    path = write("a.csv", "Subject,text\nkiwi,plum fig\nbus,tram\n")
    assert read_texts(path, fitted_columns=["subject"]).texts == ["kiwi", "bus"]
    other = read_texts(path, fitted_columns=["subject", "body"])
    assert other.texts == ["plum fig", "tram"]
    assert "'subject', 'body'" in other.notes[0]


def test_a_label_is_never_taken_for_the_text(write):
    rows = [["label", "note"], *([f"a long class name {text}", "ok"] for text in TEXTS)]
    path = write("a.csv", delimited(rows))
    assert read_texts(path).texts == read_auxiliary(path).texts == ["ok"] * 4
    with pytest.raises(ValueError, match="both the text and the label"):
        read_texts(path, text_columns=["note"], label_column="note")


def test_auxiliary_texts_come_from_the_longest_column(write):
    rows = [["topic", "title", "article"], *([t * 9, t, t * 3] for t in TEXTS)]
    read = read_auxiliary(write("a.csv", delimited(rows)), label_column="topic")
    assert read.texts == [text * 3 for text in TEXTS]


def test_repeated_column_names_are_all_kept(write):
    path = write("a.csv", "note,note,note_2,,text\na,b,c,d,kiwi plum\n")
    assert list(read_texts(path).records.columns) == [
        "note",
        "note_3",
        "note_2",
        "column_4",
        "text",
    ]


def test_a_file_taken_as_one_short_text_says_so(write):
    path = write("a.md", "kiwi\nplum\n")
    assert "--format lines" in read_texts(path).notes[0]
    assert read_auxiliary(path).notes == []


def test_a_folder_has_one_document_a_file(write, tmp_path):
    write("docs/fruit/10.txt", "plum\nfig\n".encode("utf-16"))
    write("docs/fruit/2.md", "kiwi")
    write("docs/travel/a.html", "<style>p{}</style><h1>Bus</h1><p>tr<b>a</b>m &amp; ferry</p>")
    write("docs/travel/empty.txt", "")
    write("docs/travel/scan.pdf", b"%PDF-1.4")
    write("docs/index.csv", "file,label\n")
    write("docs/.git/HEAD", "hidden")
    (tmp_path / "docs/travel/loop").symlink_to(tmp_path / "docs")
    read = read_texts(tmp_path / "docs", label_column="folder")
    assert read.texts == ["kiwi", "plum\nfig", "Bus tram & ferry", ""]
    assert read.labels == LABELS
    assert "'index.csv', 'travel/scan.pdf'" in read.notes[0]


TOKENS = [["kiwi", "kiwi", "plum"], [], ["plum", "bus"], []]
UCI = "4\n3\n4\n1 1 2\n1 2 1\n3 2 1\n3 3 1\n"
COUNT_FORMS = {
    "docword.a.txt": UCI,
    "docword.a.txt.gz": gzip.compress(UCI.encode()),
    "a.mat": "4 3 4\n1 2 2 1.0\n\n2 1 3 1\n\n",
    "a.txt": "4 3 4\n1 2 2 1\n\n2 1 3 1",
    "a.mat.gz": gzip.compress(b"4 3\n2 1 0\n0 0 0\n0 1 1\n0 0 0\n"),
}


@pytest.mark.parametrize("name", COUNT_FORMS)
def test_count_matrices_find_their_vocabulary(write, name):
    path = write(name, COUNT_FORMS[name])
    assert read_texts(path).texts == [["w1", "w1", "w2"], [], ["w2", "w3"], []]
    write("vocab.a.txt", "kiwi\nplum\nbus\n")
    write("a.clabel", "kiwi\nplum\nbus\n")
    assert read_texts(path).texts == TOKENS


def test_cluto_classes_are_labels(write):
    write("a.mat.rclass", "\n".join(LABELS))
    options = ReadOptions(vocabulary=str(write("words", "kiwi\nplum\nbus")))
    read = read_texts(write("a.mat", COUNT_FORMS["a.mat"]), options, label_column="label")
    assert (read.texts, read.labels) == (TOKENS, LABELS)


@pytest.mark.parametrize(
    ("content", "options", "texts"),
    [
        ("text\nпривет мир\n".encode("cp1251"), {"encoding": "cp1251"}, ["привет мир"]),
        ("id~text\n1~kiwi\n", {"delimiter": "~"}, ["kiwi"]),
        ('id,text\n1,"kiwi\n2,plum"\n', {"quotes": "none"}, ['"kiwi', 'plum"']),
        ("text\nkiwi\n", {"header_row": 0}, ["text", "kiwi"]),
        ("a b,c d\ne f,g h\nx,text\n1,kiwi\n", {"header_row": 3}, ["kiwi"]),
        ("a,b\nc,d\n", {"format": "lines"}, ["a,b", "c,d"]),
        ("a\nb\n", {"format": "document"}, ["a\nb"]),
        (workbook(A=ROWS, B=[["text"], ["kiwi"]]), {"sheet": "b"}, ["kiwi"]),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_options_overrule_guesses(write, content, options, texts):
    assert read_texts(write("a.csv", content), ReadOptions(**options)).texts == texts


BAD_FILES = {
    "empty.csv": ("", "nothing in it"),
    "header.csv": ("label,text\n", "no rows"),
    "numbers.csv": ("a,b\n1,0\n0,1\n", "--text-column.*dlda binary"),
    "ragged.csv": ("title,body\na,b\na,b\na, b,c\n", "line 4: 3 cells.*--delimiter"),
    "doubtful.csv": ("question,a b c\nbug,d e f\nbug,g h i\n", "line 1 could be.*--header-row 0"),
    "noise.csv": (bytes(range(256)), "not text"),
    "cut.json": ('[{"text": "a"},\n{"text', "line 2"),
    "deep.json": ("[" * 100_000, "JSON"),
    "two_lists.json": (json.dumps({"train": RECORDS, "test": RECORDS}), "'train', 'test'"),
    "cut.csv.gz": (gzip.compress(CSV.encode())[:-9], "gzip"),
    "cut.xlsx": (LABELLED_FORMS["plain.xlsx"][:-99], "zip"),
    "cut.parquet": (LABELLED_FORMS["table.parquet"][:-9], "Parquet"),
    "old.xls": (b"\xd0\xcf\x11\xe0\xa1\xb1", "save it as .xlsx"),
    "weka.arff": ("@relation a\n@attribute b {0,1}\n@data\n1\n", "ARFF.*save it as CSV"),
    "matlab.mat": (b"MATLAB 5.0 MAT-file", "MATLAB"),
    "cut.dat": ("3\nkiwi\nplum\n", "number of documents"),
    "cut_uci.txt": (UCI[:-6], "promises 4 entries"),
    "from_zero.txt": (UCI.replace("1 1 2", "1 0 2"), "column 0 is not a number from 1 to 3"),
    "weights.mat": ("1 2 1\n2 0.5\n", "row 1, column 2 is 0.5"),
    "huge.mat": ("99999999999 2 1\n1 1\n", "limit of 50,000,000 rows"),
    "huge_count.mat": ("1 2 1\n1 9e15\n", "limit of 250,000,000 tokens"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_files_get_one_line_with_the_cause(write, name):
    content, cause = BAD_FILES[name]
    with pytest.raises(ValueError, match=f"{name}: .*{cause}") as raised:
        read_texts(write(name, content))
    assert "\n" not in str(raised.value)


def test_a_missing_file_or_column_is_named(write, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.csv"):
        read_texts(tmp_path / "absent.csv")
    with pytest.raises(ValueError, match=r"no column 'body'.*'label', 'text'"):
        read_texts(write("a.csv", CSV), text_columns=["body"])


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with open(tmp_path / "a.csv", "wb") as stream:
        stream.truncate(limits.MAX_BYTES + 1)
    for path in (tmp_path / "a.csv", tmp_path):
        with pytest.raises(ValueError, match="limit of 2,147,483,648 bytes"):
            read_texts(path)


@pytest.mark.parametrize(
    "content", [gzip.compress(b"a " * 50_000), workbook(A=[["a" * 30_000]])], ids=["gzip", "xlsx"]
)
def test_the_limit_holds_for_the_unpacked_size(write, monkeypatch, content):
    monkeypatch.setattr(limits, "MAX_BYTES", 20_000)
    with pytest.raises(ValueError, match="limit of 20,000 bytes"):
        read_texts(write("a", content))


def test_too_many_columns_are_refused_before_a_line_is_split(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_COLUMNS", 100)
    monkeypatch.delattr(csv, "reader")
    with pytest.raises(ValueError, match="limit of 100 columns"):
        read_texts(write("a.csv", ("1," * 100 + "1\n") * 3))


def test_real_files_are_read_row_for_row(data_dir):
    paths = sorted(data_dir.glob("*/short.tsv"))
    assert paths
    for path in paths:
        rows = [line.split("\t") for line in path.read_text("utf-8").split("\n")[1:-1]]
        read = read_texts(path, label_column="label")
        assert read.labels == [label for label, _ in rows]
        assert read.texts == [text.strip() for _, text in rows]
        assert read.notes == []
