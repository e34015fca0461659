import pytest

from dlda_jax._files.categorical import read_categorical
from dlda_jax._files.options import Coding, Roles

ANSWERS = {"faith": ["None", "Hindu", "", "Hindu"], "score": ["1", "3", "2", ""]}
FORMS = {
    "clean": "faith,score\nNone,1\nHindu,3\n,2\nHindu,\n",
    "typed": "faith;score\nNone;1,0\nHindu ;3\nn/a;2\nhindu;999\n",
    "more columns": "id,faith,score,freq\n7,None,1,9\n3,Hindu,3,4\n1,NA,2,2\n8,Hindu,NA,2\n",
    "group names": "Details,,Values\nid,faith,score\n1,None,1\n2,Hindu,3\n3,,2\n4,Hindu,\n",
}


@pytest.fixture
def read(tmp_path):
    def read(content, **request):
        (tmp_path / "a.csv").write_text(content)
        return read_categorical(tmp_path / "a.csv", **request)

    return read


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_answers(read, name):
    assert read(FORMS[name], coding=Coding(missing_values=["999"])).X == ANSWERS


def test_new_rows_are_spelled_as_the_model_knows_them(read):
    known = {"faith": ["Hindu", "None"], "score": ["1", "2"]}
    table = read("Score,extra,Faith\n2.0,a,HINDU\n1,b,Sikh\n", known=known)
    assert table.X == {"faith": ["Hindu", "Sikh"], "score": ["2", "1"]}


def test_an_empty_tick_box_is_an_answer_in_the_fit_and_afterwards(read):
    content = "tea,faith\nx,None\n,Hindu\nNA,\n"
    assert read(content).X == {"tea": ["x", "(empty)", ""], "faith": ["None", "Hindu", ""]}
    assert read(content, coding=Coding(missing_values=[""])).X["tea"] == ["x", "", ""]
    known = {"tea": ["(empty)", "x"], "faith": ["Hindu", "None"]}
    table = read("tea,faith\n,None\nx,\n", known=known)
    assert table.X == {"tea": ["(empty)", "x"], "faith": ["None", ""]}


def test_an_item_may_be_named_like_a_weight(read):
    assert read("taste,frequency\n1,2\n2,3\n3,3\n3,1\n").names == ["taste", "frequency"]


@pytest.mark.parametrize(
    ("cells", "weights", "note"),
    [(["1,250", "0,875"], [1.25, 0.875], ""), (["1,250", "875"], [1250, 875], "as 1250")],
)
def test_a_comma_means_one_thing_in_its_column(read, cells, weights, note):
    table = read("a;b;w\nx;y;{}\ny;x;{}\n".format(*cells), roles=Roles(weight="w"))
    assert table.weights.tolist() == weights
    assert note in "".join(table.notes)


def test_a_missing_code_in_a_covariate_is_pointed_out(read):
    coding, roles = Coding(missing_values=["9"]), Roles(covariates=["school"])
    table = read("a,b,school\n1,2,12\n2,9,9\n2,1,10\n", coding=coding, roles=roles)
    assert "'9' applies to 'school' too" in "".join(table.notes)


def test_signs_and_case_can_be_what_tells_answers_apart(read):
    table = read("test,gene,town\n+,AA,Rome\n-,Aa,ROME\n,aa,-\n+,AA,Oslo\n")
    assert table.X == {
        "test": ["+", "-", "", "+"],
        "gene": ["AA", "Aa", "aa", "AA"],
        "town": ["Rome", "Rome", "", "Oslo"],
    }
    assert all(part in "".join(table.notes) for part in ("'ROME' as 'Rome'", "'-'"))
    known = {"test": ["+", "-"], "gene": ["AA", "Aa", "aa"]}
    assert read("test,gene\n-,Aa\n", known=known).X == {"test": ["-"], "gene": ["Aa"]}
    named = read("test,gene\n-,Aa\n", known=known, coding=Coding(missing_values=["-"]))
    assert named.X["test"] == [""]


def test_an_item_may_be_named_like_an_id(read):
    rows = "".join(f"{row * 7},{row % 3 + 1},{row % 2}\n" for row in range(12))
    assert read("case_id,party_id,vote\n" + rows).names == ["party_id", "vote"]


def test_a_covariate_that_may_hold_codes_is_pointed_out(read):
    table = read("a,b,region\n1,2,1\n2,1,2\n2,1,3\n", roles=Roles(covariates=["region"]))
    assert "'region' for an amount" in "".join(table.notes)
