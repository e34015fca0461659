import json

import pandas as pd
import pytest

from dlda_jax._files.seeds import read_seeds

SENTENCE = "Hello, I was charged twice"
SEEDS = {"Billing": ["invoice", "refund", SENTENCE], "Sign-in": ["password"]}
FRAME = pd.DataFrame(
    [(name, seed) for name in SEEDS for seed in SEEDS[name]], columns=["label", "text"]
)
FORMS = {
    "lines.txt": f"# Mine\nBilling: invoice, refund\n\nSign-in: password\nBilling: {SENTENCE}\n",
    "cells.csv": f'"Billing: invoice",refund,"{SENTENCE}"\nSign-in: password,,\n,,\n',
    "cases.txt": f"Billing: invoice, refund\nSign-in: password\nBILLING: {SENTENCE}\n",
    "titled.txt": "Code frame\n\n#draft\nBilling: invoice, refund\nSign-in - password\n"
    f"Billing: {SENTENCE}",
    "headings.csv": 'Code,Theme,Keywords\n1,Billing,"invoice, refund"\n2,Sign-in,password\n'
    f'1,Billing,"{SENTENCE}"',
    "by_column.csv": f'Billing,Sign-in\ninvoice,password\nrefund,\n"{SENTENCE}",\n',
    "by_name.json": json.dumps({**SEEDS, "Sign-in": "password"}),
    "records.json": FRAME.to_json(orient="records"),
    "labelled.csv": FRAME.to_csv(),
    "swapped.tsv": FRAME[["text", "label"]].to_csv(index=False, sep="\t"),
    "team.csv": FRAME.rename(columns={"label": "team"}).to_csv(index=False),
    "no_header.csv": FRAME.to_csv(index=False, header=False),
    "ragged.csv": f'Billing,invoice,refund,"{SENTENCE}"\nSign-in,password\n',
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_seeds(tmp_path, name):
    (tmp_path / name).write_text(FORMS[name])
    seeds, notes = read_seeds(tmp_path / name)
    assert list(seeds.items()) == list(SEEDS.items())
    assert "'Billing', 'Sign-in'" in notes[-1]


@pytest.mark.parametrize("name", ["Business class", "Bills, refunds", "Topic"])
def test_a_first_name_is_neither_cut_nor_taken_for_a_header(tmp_path, name):
    (tmp_path / "a.txt").write_text(f"{name}: question, refund\nLogin: password, login\n")
    assert list(read_seeds(tmp_path / "a.txt")[0]) == [name, "Login"]


def test_a_workbook(tmp_path):
    FRAME.to_excel(tmp_path / "a.xlsx", index=False)
    assert read_seeds(tmp_path / "a.xlsx")[0] == SEEDS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Billing\nSign-in\n", "no seeds for 'Billing', 'Sign-in'"),
        (
            "Billing: invoice, refund\nSign-in: password\nShipping, parcel\n",
            "colon, but not 'Shipping",
        ),
        ("bills,login\ninvoice,password\n", "unclear which cells.*'Billing: invoice, refund'"),
        ("Frame: March\n\nBills: invoice\nLogin: password\n", "line 1 may be a title"),
        ("name,seed\n", "no seeds for any"),
        ("name,seed\n,invoice\n", "no cluster's name .* 'invoice'"),
    ],
)
def test_a_file_without_seeds_says_what_is_missing(tmp_path, content, cause):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(ValueError, match=cause):
        read_seeds(tmp_path / "a.csv")
