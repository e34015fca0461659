import gzip
import io
import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import io as scipy_io
from scipy import sparse

from dlda_jax._files.binary import read_binary
from dlda_jax._files.options import Coding, ReadOptions, Roles

B = np.array([[1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 1, 1], [0, 1, 1, 1]])
NAMES = ["beer", "chips", "milk", "tea"]
FRAME = pd.DataFrame(B, columns=NAMES)
COUNTS = B * [[2], [1], [7], [1]]
PAIRS = list(zip(*B.nonzero(), strict=True))


def saved(save, *arguments, **options):
    stream = io.BytesIO()
    save(stream, *arguments, **options)
    return stream.getvalue()


def csv_of(frame, **options):
    return frame.to_csv(**{"index": False, **options})


def spelled(no, yes):
    return csv_of(pd.DataFrame(np.where(B, yes, no), columns=NAMES))


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.csv", options=None, roles=None, **request):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_binary(tmp_path / name, options, roles=Roles(**roles or {}), **request)

    return read


CSV = csv_of(FRAME)
FORMS = {
    "clean.csv": CSV,
    "true_false.csv": spelled("FALSE", "True"),
    "yes_no.csv": spelled("no", " Yes "),
    "y_n.csv": spelled("n", "y"),
    "y_n_no_header.csv": spelled("n", "y").partition("\n")[2],
    "ticks.csv": spelled("", "x"),
    "checks_and_crosses.csv": spelled("x", "✓"),
    "ticks_and_dashes.csv": spelled("-", "x"),
    "ticks_and_long_dashes.csv": spelled("–", "✓"),
    "ticks_and_noughts.csv": spelled("o", "x"),
    "yes_and_na.csv": spelled("N/A", "Yes"),
    "emoji.csv": spelled("❌", "✔️"),
    "mixed_ticks.csv": spelled("", "x").replace("x", "✓", 2),
    "option_names.csv": csv_of(pd.DataFrame(np.where(B, NAMES, ""), columns=NAMES)),
    "options_after_questions.csv": csv_of(
        pd.DataFrame(np.where(B, NAMES, ""), columns=[f"What do you buy? [{n}]" for n in NAMES])
    ),
    "patterns.csv": csv_of(FRAME.assign(Freq=[0, 1, 2, 1])),
    "floats.csv": spelled("0.0", "1.0"),
    "decimal_commas.csv": csv_of(FRAME * 1.0, sep=";", decimal=","),
    "counts.csv": csv_of(pd.DataFrame(COUNTS, columns=NAMES)),
    "counts_no_header.csv": csv_of(pd.DataFrame(COUNTS), header=False),
    "no_header.csv": csv_of(FRAME, header=False),
    "numbered_header.csv": csv_of(pd.DataFrame(B)),
    "numbered_both.csv": pd.DataFrame(B).to_csv(),
    "years.csv": csv_of(pd.DataFrame(B, columns=[1990, 2000, 2010, 2020])),
    "letters.csv": csv_of(pd.DataFrame(B, columns=list("FTXY"))),
    "index.csv": FRAME.to_csv(),
    "number_id.csv": csv_of(FRAME.assign(customer_id=[17, 3, 0, 99])),
    "text_id.csv": FRAME.set_axis(["ann", "bo", "cy", "di"]).to_csv(index_label="who"),
    "id_no_header.csv": FRAME.set_axis([1, 2, 3, 4]).to_csv(header=False),
    "label.csv": csv_of(FRAME.assign(Label=[0, 0, 1, 1])),
    "class_first.data": FRAME.set_axis([3, 3, 1, 1]).to_csv(header=False),
    "class_from_zero.csv": csv_of(FRAME.assign(digit=[0, 7, 7, 3])),
    "totals.csv": FRAME.set_axis(list("abcd")).to_csv() + "Total,2,3,3,2\n",
    "title.csv": "Baskets of May,,,\n,,,\n" + CSV,
    "title_no_header.csv": "Baskets of May,,,\n,,,\n" + csv_of(FRAME, header=False),
    "export_details.csv": "Shop,North,Till 2\nDay,Monday,Morning\n\n" + CSV,
    "groups.csv": "Values,,Items,\n" + CSV,
    "units.csv": CSV.replace("\n", "\n-,-,-,(y/n)\n", 1),
    "utf16.txt": csv_of(FRAME, sep="\t").encode("utf-16"),
    "spaces.txt": saved(np.savetxt, B),
    "records.json": FRAME.astype(bool).to_json(orient="records"),
    "arrays.json": json.dumps(B.tolist()),
    "table.xlsx": saved(lambda stream: FRAME.astype(bool).to_excel(stream)),
    "gap.xlsx": saved(
        lambda to: FRAME.set_axis([*"abcd"]).reindex([*"ab", None, *"cd"]).to_excel(to)
    ),
    "table.parquet": FRAME.to_parquet(),
    "sparse.mtx": saved(scipy_io.mmwrite, sparse.coo_array(COUNTS)),
    "pattern.txt": saved(scipy_io.mmwrite, sparse.coo_array(B), field="pattern"),
    "dense.mtx.gz": gzip.compress(saved(scipy_io.mmwrite, B)),
    **{
        f"{layout}.npz": saved(sparse.save_npz, sparse.csr_array(B > 0).asformat(layout))
        for layout in ("csr", "csc", "coo")
    },
    "dense.npz": saved(np.savez, X=B),
    "cluto.mat": "4 4 10\n1 1 2 1\n1 1 2 1 3 1\n3 1 4 1\n2 1 3 1 4 1\n",
    "pairs.csv": "row,feature\n" + "".join(f"r{i},{NAMES[j]}\n" for i, j in PAIRS),
    "pairs_repeated.csv": "who,what\n" + "".join(f"r{i},{NAMES[j]}\n" for i, j in PAIRS * 2),
    "pairs_no_header.tsv": "".join(f"r{i}\t{NAMES[j]}\n" for i, j in PAIRS),
    "pairs_of_numbers.txt": "".join(f"{i} {j}\n" for i, j in PAIRS[::-1]),
    "pairs_swapped.csv": "product,order\n" + "".join(f"{NAMES[j]},{i}\n" for i, j in PAIRS),
    "triples.csv": "a,b,n\n"
    + "".join(f"{i},{NAMES[j]},{n}\n" for (i, j), n in np.ndenumerate(COUNTS)),
    "order_lines.csv": "day,order_id,product,price\n"
    + "".join(f"May {i + 1},{i},{NAMES[j]},{j}.50\n" for i, j in PAIRS),
    "pairs.jsonl": "\n".join(json.dumps({"user": int(i), "item": NAMES[j]}) for i, j in PAIRS),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_matrix(read, name):
    table = read(FORMS[name], name)
    assert_array_equal(table.X.toarray(), B)
    assert (table.X.format, table.X.nnz, len(table.records)) == ("csr", B.sum(), 4)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("ticks.csv", "empty cells were read as no"),
        ("counts.csv", "counts above 0 as yes"),
        ("sparse.mtx", "counts above 0 as yes"),
        ("no_header.csv", "no header"),
        ("number_id.csv", "'customer_id'"),
        ("text_id.csv", "'who'"),
        ("label.csv", "'Label'"),
        ("class_first.data", "--label-column"),
        ("patterns.csv", "--weight-column"),
        ("counts.csv", "dlda categorical"),
        ("checks_and_crosses.csv", "a cross beside a check mark as no"),
        ("order_lines.csv", "'day', 'price'"),
        ("totals.csv", "totals or remarks (line 6)"),
        ("pairs.csv", "10 pairs of 'row', 'feature' as 4 rows"),
    ],
)
def test_assumptions_are_said(read, name, said):
    assert any(said in note for note in read(FORMS[name], name).notes)


def test_a_clean_table_needs_no_note(read):
    table = read(CSV)
    assert (table.names, table.notes) == (NAMES, [])


def test_missing_is_not_no(read):
    table = read("a,b,c,d\n1,,0,\n,,,\nNA,?,1,\n0,1,#N/A,\n")
    nan = np.nan
    expected = [[1, nan, 0, nan], [nan] * 4, [nan, nan, 1, nan], [0, 1, nan, nan]]
    assert_array_equal(table.X.toarray(), expected)
    assert "11 cells as missing" in table.notes[0]
    assert table.is_complete.tolist() == [True, False, True, True]


@pytest.mark.parametrize(("name", "row"), [("a.csv", 4), ("a.tsv", 4), ("a.tsv", 2), ("a.xlsx", 2)])
def test_a_row_with_no_answers_keeps_its_place(read, name, row):
    frame = pd.DataFrame(np.insert(B.astype(float), row, np.nan, axis=0), columns=NAMES)
    content = {
        "a.csv": csv_of(frame),
        "a.tsv": csv_of(frame, sep="\t"),
        "a.xlsx": saved(lambda stream: frame.to_excel(stream, index=False)),
    }[name]
    assert_array_equal(read(content, name).X.toarray(), frame)


@pytest.mark.parametrize("tick", ["x", "yes", "1"])
def test_tick_boxes_are_decided_column_by_column(read, tick):
    frame = pd.read_csv(io.StringIO(spelled("", tick)), dtype=str)
    table = read(csv_of(frame.assign(consent=["yes", "no", "", "yes"])))
    assert_array_equal(table.X.toarray(), np.c_[B, [1, 0, np.nan, 1]])
    # One row alone cannot show it, so the fit's coding is carried over.
    alone = f"beer,chips,milk,tea,consent\n{tick},,,,no\n,,,,\n{tick},,,,\n"
    again = read(alone, features=table.names, coding=replace(table.coding, empty_is_missing=True))
    assert_array_equal(again.X.toarray()[::2], [[1, 0, 0, 0, 0], [1, 0, 0, 0, np.nan]])


def test_a_question_that_all_agree_on_keeps_its_gaps(read):
    X = read("a,b,c\ny,n,y\nn,,y\n,y,\ny,n,y\n").X
    assert_array_equal(X.toarray()[:, 2], [1, 1, np.nan, 1])


def test_empty_cells_can_be_declared_missing(read):
    X = read(spelled("", "x"), coding=Coding(missing_values=[""])).X
    assert_array_equal(X.toarray(), np.where(B, 1, np.nan))


@pytest.mark.parametrize("code", ["9", "999", "-99", "Don't know"])
def test_a_code_for_no_answer_is_refused_until_it_is_named(read, code):
    content = CSV + f"1,{code},0,{code}\n"
    with pytest.raises(ValueError, match=r"line 6 .* under 'chips'.*--missing-value"):
        read(content)
    X = read(content, coding=Coding(missing_values=[code.upper()])).X
    assert_array_equal(X.toarray(), [*B, [1, np.nan, 0, np.nan]])


def test_a_code_for_no_answer_is_found_beside_a_column_of_counts(read):
    with pytest.raises(ValueError, match="--missing-value 9;"):
        read("a,b,c,children\n9,1,0,3\n1,9,0,0\n0,0,9,1\n1,0,1,2\n")


def test_a_fits_yes_value_is_not_forced_on_plain_rows(read):
    fitted = read(spelled("1", "2"), coding=Coding(yes_values=["2"])).coding
    with pytest.raises(ValueError, match=r"never saw '0'.*--yes-value"):
        read(CSV, features=NAMES, coding=fitted)
    assert read("beer,chips,milk,tea\n1,1,1,1\n", features=NAMES, coding=fitted).X.nnz == 0


ITEMS = [[NAMES[j] for j in row.nonzero()[0]] for row in B]
PADDED = [[*items, None][:3] for items in ITEMS]
LINES = [",".join(items) for items in ITEMS]
BASKETS = {
    "lines.csv": "\n".join(LINES),
    "hinted.csv": "\n".join(["sep=,", *LINES]),
    "comments.csv": "\n".join(["# Exported: 2025-03-01", "# Shop: north", *LINES]),
    "title.csv": "\n".join(["March sales,", ",", *LINES]),
    "semicolons.txt": "\n".join(LINES).replace(",", "; "),
    "numbers.dat": "\n".join(" ".join(map(str, row.nonzero()[0] + 1)) for row in B),
    "padded.csv": csv_of(pd.DataFrame(PADDED)),
    "numbered.csv": csv_of(pd.DataFrame(PADDED, columns=["Item 1", "Item 2", "Item 3"])),
    "ids.csv": "\n".join(f"b{row},{line}" for row, line in enumerate(LINES)),
    "one_cell.csv": "id,shop,items\n"
    + "\n".join(f"{row},north,{';'.join(items)}" for row, items in enumerate(ITEMS)),
    "spreadsheet.csv": "Values,,\nid,items,\n,,\n"
    + "".join(f"{row},{';'.join(items)},\n" for row, items in enumerate(ITEMS))
    + ",,\n",
    "quoted_cell.csv": csv_of(pd.DataFrame({"items": LINES})),
    "python_lists.csv": pd.DataFrame({"basket": ITEMS}).to_csv(),
    "form.csv": csv_of(
        pd.DataFrame(
            {
                "Zeit": [f"2025-01-10 09:3{row}:00" for row in range(4)],
                "Was kaufen Sie": [", ".join(items) for items in ITEMS],
            }
        )
    ),
    "wide.csv": "customer,date,item1,item2,item3\n"
    + "".join(f"c{row % 2},2025-01-0{1 + row % 2},{line}\n" for row, line in enumerate(LINES))
    + "Total,4\n\nSource: our till\n",
    "lists.json": json.dumps(ITEMS),
    "lists.parquet": pd.DataFrame({"id": range(4), "items": ITEMS}).to_parquet(),
    "rows.xlsx": saved(lambda to: pd.DataFrame(PADDED).to_excel(to, header=False, index=False)),
}


@pytest.mark.parametrize("name", BASKETS)
def test_baskets_in_every_form(read, name):
    table = read(BASKETS[name], name, ReadOptions(format="baskets"))
    assert_array_equal(table.X.toarray(), B)
    assert table.names == (list("1234") if name == "numbers.dat" else NAMES)


@pytest.mark.parametrize("content", ["tea,jam\njam\nwhole milk,tea\nrye\n", "whole milk\ntea\n"])
def test_a_few_new_baskets_are_read_by_the_models_items(read, content):
    items = ["jam", "rye", "tea", "whole milk"]
    table = read(content, options=ReadOptions(format="baskets"), features=items)
    expected = [[item in line.split(",") for item in items] for line in content.splitlines()]
    assert_array_equal(table.X.toarray(), expected)


def test_among_new_rows_a_code_is_refused_and_a_count_like_the_fits_is_not(read):
    counts, plain = (read(FORMS[name]).coding for name in ("counts.csv", "clean.csv"))
    assert read("a,b\n0,1\n9,0\n", features=["a", "b"], coding=counts).X.nnz == 2
    for coding, code in [(plain, 9), (plain, 999), (counts, 999)]:
        with pytest.raises(ValueError, match=f"--missing-value {code};"):
            read(f"a,b\n{code},0\n", features=["a", "b"], coding=coding)
    coded = read(spelled("1", "2"), coding=Coding(yes_values=["2"])).coding
    with pytest.raises(ValueError, match=r"never saw '999'.*--missing-value"):
        read("a,b\n2,999\n", features=["a", "b"], coding=coded)


def test_a_rare_cross_beside_a_check_mark_is_no(read):
    X = read("a,b\n✓,✓\n✗,\n,✓\n,✗\n✓,\n").X.toarray()
    assert (X[0, 0], X[1, 0], X[3, 1]) == (1, 0, 0)


def test_spellings_of_an_item_are_one(read):
    table = read("tea,jam\nTea,jam\ntea,aB1,Ab1\n", options=ReadOptions(format="baskets"))
    assert (table.names, table.X.sum(axis=0).tolist()) == (
        ["Ab1", "aB1", "jam", "tea"],
        [1, 1, 2, 3],
    )
    assert "'Tea'" in table.notes[-1]


@pytest.mark.parametrize("quote", ["", '"'])
def test_a_comma_in_brackets_divides_no_item(read, quote):
    lines = ["tea, Shared (scooter, bike)", "Shared (scooter, bike), jam", "jam, tea"]
    content = "\n".join(quote + line + quote for line in lines)
    table = read(content, options=ReadOptions(format="baskets"))
    assert table.names == ["Shared (scooter, bike)", "jam", "tea"]


def test_a_first_line_that_is_like_no_basket_is_refused(read):
    content = "Einkauf\n" + "tea,jam\njam,rye\n" * 20
    with pytest.raises(ValueError, match="line 1 could be the names"):
        read(content, options=ReadOptions(format="baskets"))
    assert read(content, options=ReadOptions(format="baskets", header_row=1)).X.shape == (40, 3)


def test_a_yes_no_table_is_not_read_as_baskets(read):
    with pytest.raises(ValueError, match="--format csv"):
        read(CSV, options=ReadOptions(format="baskets"))


@pytest.mark.parametrize(
    "content",
    [
        csv_of(FRAME.assign(w=[2, 0.5, 0, 1], sex=["F", "f ", "", "M"])),
        "row,item,w,sex\n"
        + "".join(f"{i},{NAMES[j]},{[2, 0.5, 0, 1][i]},{'FF M'[i]}\n" for i, j in PAIRS),
    ],
    ids=["table", "pairs"],
)
def test_weights_and_covariates_belong_to_the_rows(read, content):
    table = read(content, roles={"weight": "W", "covariates": ["sex"]})
    assert_array_equal(table.X.toarray(), B)
    assert (table.weights.tolist(), table.covariates) == ([2, 0.5, 0, 1], {"sex": [*"FF", "", "M"]})
    with pytest.raises(ValueError, match=r"'F' under 'sex'.*numbers from 0 up"):
        read(content, roles={"weight": "sex", "ignored": ["w"]})


@pytest.mark.parametrize("cell", ["1,234.50", "1.234,50", "1 234,5", "1'234.5", "1234,5"])
def test_weights_and_covariates_with_thousands_and_a_fraction(read, cell):
    content = csv_of(FRAME.assign(w=[cell, 1, 1, 1], pay=[cell, 1, 2, 3]))
    table = read(content, roles={"weight": "w", "covariates": ["pay"]})
    assert (table.weights[0], table.covariates["pay"][0]) == (1234.5, 1234.5)


def test_yes_no_columns_named_like_a_pair_list_are_a_table(read):
    assert_array_equal(
        read("customer,product\n1,0\n0,1\n1,1\n").X.toarray(), [[1, 0], [0, 1], [1, 1]]
    )


def test_missing_cells_keep_their_place_without_a_header(read):
    nan = np.nan
    assert_array_equal(read("1,,0\n0,,1\n,,\n").X.toarray(), [[1, nan, 0], [0, nan, 1], [nan] * 3])


@pytest.mark.parametrize(
    ("content", "coding"),
    [
        (spelled("1", "2"), Coding(threshold=1)),
        (spelled("1", "2"), Coding(yes_values=["2"])),
        (spelled("2", "1"), Coding(yes_values=["1"])),
        (spelled("2", "1").partition("\n")[2], Coding(yes_values=["1"])),
        (spelled("-1", "1"), Coding(threshold=0)),
        (spelled("0.2", "0.9"), Coding(threshold=0.5)),
        (spelled("disagree", "Agree"), Coding(yes_values=["agree"])),
        (saved(sparse.save_npz, sparse.csr_array(B + 1)), Coding(yes_values=["2"])),
        (saved(sparse.save_npz, sparse.csr_array(B * 0.3)), Coding(threshold=0)),
    ],
    ids=lambda value: "" if isinstance(value, Coding) else value[20:24],
)
def test_other_codings_need_the_users_rule(read, content, coding):
    with pytest.raises(ValueError, match="--yes-value"):
        read(content)
    assert_array_equal(read(content, coding=coding).X.toarray(), B)


def test_a_yes_value_leaves_other_columns_alone(read):
    frame = (FRAME + 1).assign(never=1, age=[31, 45, 31, 70], vegan=["no", "yes", "no", "no"])
    table = read(csv_of(frame), coding=Coding(yes_values=["2"]))
    assert table.names == [*NAMES, "never", "vegan"]
    assert_array_equal(table.X.toarray(), np.c_[B, [0, 0, 0, 0], [0, 1, 0, 0]])


def test_a_word_for_yes_mixes_with_ordinary_columns(read):
    content = csv_of(FRAME.assign(sex=["F", "M", "F", ""], vegan=["no", "yes", "no", "no"]))
    X = read(content, coding=Coding(yes_values=["F"])).X
    assert_array_equal(X.toarray(), np.c_[B, [1, 0, 1, np.nan], [0, 1, 0, 0]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (csv_of(FRAME.assign(sex=[1, 2, 2, 1])), "'sex' holds 1, 2 and never 0"),
        (CSV + "1,maybe,0,0\n", "line 6 has 'maybe' under 'chips'"),
        (CSV + "1,0,0,0,1\n", "line 6: 5 cells.*--format baskets"),
        ("order,product,price\n1,a,2.50\n1,b,3\n2,c,3\n", "--ignore-column 'price'"),
        ("a,b,c,d\n" + "1,3,1,2\n2,1,1,2\n3,2,1,2\n" * 2, "dlda categorical"),
        ("2,3,1\n2,4,5\n3,3,2\n4,5,1\n", "--format csv or --format pairs"),
        ("a,b\n0,0\n0,0\n", "no cell says yes"),
        ("row,feature\nr1,a\n,b\nr1,c\nr2,a\n", "line 3 has no 'row'"),
        ('order,items\n1,"beer,chips"\n2,"milk,tea"\n3,tea\n', "--format baskets"),
        (saved(np.savez, a=B, b=B), "save_npz"),
        (saved(np.savez, a=np.array([{}])), "not a readable"),
    ],
    ids=lambda value: value if len(value) < 40 and "\n" not in value else "",
)
def test_bad_tables_name_the_cause(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content)


@pytest.mark.parametrize("kind", [np.array, sparse.coo_array])
def test_a_symmetric_matrix_market_file_is_filled_in(read, kind):
    matrix = np.array([[1, 1, 0], [1, 0, 1], [0, 1, 1]])
    content = saved(scipy_io.mmwrite, kind(matrix), symmetry="symmetric")
    assert_array_equal(read(content, "a.mtx").X.toarray(), matrix)


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("coordinate real general\n2 2 1\n1 1 0,5", "'0,5'"),
        ("coordinate integer general\n2 2 1\n1 1 0.5", "row 1, column 1 is 0.5"),
        ("coordinate pattern general\n2 2 1\n1 1 0", "entries of 2 numbers"),
        ("array real symmetric\n2 50" + "\n1" * 100, "cannot be 2 x 50"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_matrix_market_file_is_not_guessed_at(read, rest, cause):
    with pytest.raises(ValueError, match=cause):
        read(f"%%MatrixMarket matrix {rest}", "a.mtx")


def test_bad_indices_in_an_npz_are_refused(read):
    parts = {"format": "csc", "shape": [2, 1], "data": [1], "indices": [10**9], "indptr": [0, 1]}
    with pytest.raises(ValueError, match="not a readable"):
        read(saved(np.savez, **parts), "a.npz")


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("a.csv", csv_of(FRAME.assign(party=[0, 0, 1, 1])), "Party"),
        ("a.csv", FRAME.set_axis([0, 0, 1, 1]).to_csv(header=False), "1"),
        ("a.mtx", saved(scipy_io.mmwrite, sparse.coo_array(np.c_[B, [0, 0, 1, 1]])), "5"),
        ("a.csv", "who,kind,what\n" + "".join(f"{i},{i // 2},{j}\n" for i, j in PAIRS), "kind"),
    ],
    ids=["named", "numbered", "matrix", "pairs"],
)
def test_the_label_column_stays_out_of_the_matrix(read, name, content, column):
    table = read(content, name, roles={"label": column})
    assert table.labels == ["0", "0", "1", "1"]
    assert_array_equal(table.X.toarray(), B)


def test_the_rows_of_pairs_can_be_named(read):
    table = read(FORMS["pairs.csv"], options=ReadOptions(id_column="row"))
    assert (table.records.ids, table.names) == (["r0", "r1", "r2", "r3"], NAMES)


def test_ignored_columns_are_kept_for_the_output(read):
    table = read(csv_of(FRAME.assign(price=0.5)), roles={"ignored": ["price"]})
    assert (table.names, list(table.records.columns)) == (NAMES, [*NAMES, "price"])


@pytest.mark.parametrize(
    "content",
    [
        csv_of(FRAME[NAMES[::-1]].assign(new=1, label="a")),
        csv_of(FRAME.rename(columns=str.upper)),
        FORMS["no_header.csv"],
        FORMS["id_no_header.csv"],
        FORMS["csr.npz"],
        FORMS["pairs.csv"] + "r0,unknown\n",
    ],
    ids=["reordered", "capitals", "no header", "id and no header", "npz", "pairs"],
)
def test_columns_are_matched_to_a_models(read, content):
    assert_array_equal(read(content, features=NAMES).X.toarray(), B)


def test_a_row_alone_reads_as_in_a_batch(read):
    coding = Coding(empty_is_missing=True)
    table = read("tea,milk,chips,beer\n1,,1,1\n", features=NAMES, coding=coding)
    assert_array_equal(table.X.toarray(), [[1, 1, np.nan, 1]])
    assert_array_equal(read("3,0,0,1\n", features=NAMES).X.toarray(), [[1, 0, 0, 1]])
    assert_array_equal(read("row,item\n7,tea\n", features=NAMES).X.toarray(), [[0, 0, 0, 1]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (csv_of(FRAME.drop(columns="milk")), "needs 1 more column: 'milk'"),
        ("1,0,1\n0,1,1\n", "3 columns, but the model has 4"),
        (spelled("1", "2"), "never 0"),
    ],
    ids=["absent", "narrow", "coded"],
)
def test_a_table_that_does_not_fit_the_model_is_refused(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content, features=NAMES)


@pytest.mark.parametrize("name", ["a.mtx", "a.npz", "a.csv"])
def test_sparse_files_are_never_made_dense(read, name):
    n = 20_000
    rows, columns = np.arange(n).repeat(2), np.arange(2 * n) % n
    matrix = sparse.coo_array((np.ones(2 * n), (rows, columns)))
    content = {
        "a.mtx": saved(scipy_io.mmwrite, matrix),
        "a.npz": saved(sparse.save_npz, matrix),
        "a.csv": "".join(f"{i},{j}\n" for i, j in zip(rows, columns, strict=True)),
    }[name]
    tracemalloc.start()
    table = read(content, name, ReadOptions(format="pairs" if name == "a.csv" else None))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (matrix != table.X).nnz == 0
    assert peak < n * n / 8


def test_a_declared_size_past_the_limit_is_refused(read):
    content = "%%MatrixMarket matrix coordinate pattern general\n2 2000000000 1\n1 1\n"
    with pytest.raises(ValueError, match="limit of 10,000,000 columns"):
        read(content, "a.mtx")


def test_the_original_cnae9_equals_the_clean_copy(data_dir):
    clean = read_binary(data_dir / "cnae9" / "data.csv", roles=Roles(label="label"))
    original = read_binary(data_dir / "cnae9" / "CNAE-9.data", roles=Roles(label="1"))
    unflagged = read_binary(data_dir / "cnae9" / "CNAE-9.data")
    assert clean.X.shape == (1080, 856)
    assert original.labels == clean.labels
    assert (original.X != clean.X).nnz == (unflagged.X != clean.X).nnz == 0


@pytest.mark.parametrize(
    ("name", "shape", "n_missing"),
    [("votes", (435, 16), 392), ("carcinoma", (118, 7), 0), ("values", (216, 4), 0)],
)
def test_real_tables(data_dir, name, shape, n_missing):
    X = read_binary(data_dir / name / "data.csv").X
    assert (X.shape, np.isnan(X.data).sum()) == (shape, n_missing)
