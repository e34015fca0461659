import numpy as np
import pytest
from numpy.testing import assert_array_equal

from dlda_jax._files.categorical import read_categorical
from dlda_jax._files.options import Coding, ReadOptions, Roles
from dlda_jax._text.scales import scale_order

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
    assert read(content, coding=Coding(missing_values=["", "NA"])).X["tea"] == ["x", "", ""]
    known = {"tea": ["(empty)", "x"], "faith": ["Hindu", "None"]}
    table = read("tea,faith\n,None\nx,\n", known=known)
    assert table.X == {"tea": ["(empty)", "x"], "faith": ["None", ""]}


def test_an_item_may_be_named_like_a_weight(read):
    assert read("taste,frequency\n1,2\n2,3\n3,3\n3,1\n").names == ["taste", "frequency"]


@pytest.mark.parametrize(
    ("cells", "weights"),
    [
        (["1,250", "0,875"], [1.25, 0.875]),
        (["1.250", "2.000,5"], [1250, 2000.5]),
        (["$1,250.00", "$8"], [1250, 8]),
        (["12 kg", "0.5 kg"], [12, 0.5]),
    ],
)
def test_a_mark_means_one_thing_in_its_column(read, cells, weights):
    table = read("a;b;w\nx;y;{}\ny;x;{}\n".format(*cells), roles=Roles(weight="w"))
    assert table.weights.tolist() == weights


def test_a_mark_that_may_divide_thousands_is_refused_until_it_is_named(read):
    content, roles = "a;b;w\nx;y;1.250\ny;x;875\n", Roles(weight="w")
    with pytest.raises(ValueError, match=r"line 2 has '1.250'.*--decimal"):
        read(content, roles=roles)
    for mark, first in [("point", 1.25), ("comma", 1250)]:
        assert read(content, options=ReadOptions(decimal=mark), roles=roles).weights[0] == first


def test_amounts_outcomes_and_the_design_follow_the_rows_that_have_answers(read):
    content = "a,age,pay,vote,region,school\nx,30,1.5,L,N,1\n,,2,R,N,2\ny,,n/a,R,S,3\n,41,3,,S,4\n"
    roles = Roles(
        families={"Age": "gaussian"}, outcomes=["pay", "vote"], strata="region", unit="school"
    )
    table = read(content, roles=roles)
    assert (table.families, table.is_complete.tolist()) == ({"age": "gaussian"}, [1, 0, 1, 1])
    kept = table.complete_rows()
    assert_array_equal(kept.X["age"], [30, np.nan, 41])
    assert_array_equal(kept.outcomes["pay"], [1.5, np.nan, 3])
    assert (kept.outcomes["vote"], kept.strata, kept.units) == (["L", "R", ""], [*"NSS"], [*"134"])
    again = read("age,a\n7,x\n", known={"a": ["x", "y"], "age": None})
    assert (again.X["a"], again.X["age"].tolist()) == (["x"], [7])


@pytest.mark.parametrize(
    ("roles", "cause"),
    [
        (Roles(families={"a": "gaussian"}), "line 2 has 'x' under 'a'.*--missing-value"),
        (Roles(families={"n": "poisson"}), "line 3 has '1.5' under 'n'.*not a count"),
        (Roles(families={"n": "poisson"}, outcomes=["n"]), "no other role"),
        (Roles(strata="region"), "line 3 has no 'region'"),
    ],
)
def test_a_column_that_does_not_suit_its_role_is_refused(read, roles, cause):
    with pytest.raises(ValueError, match=cause):
        read("a,n,region\nx,1,N\ny,1.5,\n", roles=roles)


def test_one_word_does_not_turn_an_amount_into_answers(read):
    rows = "".join(f"{'xy'[row % 2]},{20 + 2 * row}\n" for row in range(20))
    with pytest.raises(ValueError, match=r"'about 40' under 'age'.*--missing-value"):
        read(f"a,age\n{rows}x,about 40\n", roles=Roles(covariates=["age"]))


def test_all_unfit_columns_are_set_aside_in_one_note_with_their_whole_names(read):
    question = "Is there anything else that you would like to tell us about your visit?"
    rows = "".join(
        f"2025-01-0{1 + row % 3},p{row}@example.com,{'xy'[row % 2]},{150 + row / 7},{row * 5 % 9},,"
        f"{f'remark {row}' * (row < 3)}\n"
        for row in range(30)
    )
    table = read(f"Day,Email,a,Height,visits,Score,{question}\n{rows}")
    assert table.names == ["a", "visits"]
    assert all(f"'{n}'" in table.notes[0] for n in ("Day", "Email", "Height", "Score", question))
    assert "'visits'" in table.notes[1]
    assert "--family COLUMN=poisson" in table.notes[1]


def test_spellings_of_an_answer_are_one_and_codes_stay_apart(read):
    table = read("a,b\nDon't mind,1.1\nDon’t  mind,1.10\ndon't\xa0mind.,2\nGood,2.0\n")
    assert table.X == {"a": ["Don't mind"] * 3 + ["Good"], "b": ["1.1", "1.10", "2", "2"]}


@pytest.mark.parametrize(
    "scale",
    [
        "Strongly disagree/Disagree/Neither agree nor disagree/Agree/Strongly agree/Don't know",
        "I do not agree/I agree",
        "Very dissatisfied/Somewhat dissatisfied/Neutral/Satisfied",
        "Not at all important/Slightly important/Very important/Extremely important",
        "Never/Rarely/Sometimes/Often/Always",
        "Poor/Fair/Good/Very good/Excellent",
        "Under 18/18-24/25-34/65+",
        "1 - Low/2/10 - High",
    ],
)
def test_scales_have_their_order(scale):
    assert scale_order(sorted(scale.split("/"))) == scale.split("/")


def test_other_answers_are_no_scale():
    assert scale_order(["Hindu", "None", "Sikh"]) is scale_order(["Good", "Blue"]) is None


def test_a_missing_code_in_a_covariate_is_pointed_out(read):
    coding, roles = Coding(missing_values=["9"]), Roles(covariates=["school"])
    table = read("a,b,school\n1,2,12\n2,9,9\n2,1,10\n", coding=coding, roles=roles)
    assert "--missing-value applies to 'school' too" in "".join(table.notes)


def test_signs_and_case_can_be_what_tells_answers_apart(read):
    table = read("test,gene,town\n+,AA,Rome\n-,Aa,ROME\n,aa,-\n+,AA,Oslo\n")
    assert table.X == {
        "test": ["+", "-", "", "+"],
        "gene": ["AA", "Aa", "aa", "AA"],
        "town": ["Rome", "Rome", "", "Oslo"],
    }
    assert all(part in "".join(table.notes) for part in ("'ROME' as other", "'-'"))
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


BODY = "".join(f"{1 + row % 3},{1 + row % 2},{1 + row % 4},{1 + row % 5}\n" for row in range(30))


def test_two_rows_make_the_names(read):
    head = "Respondent ID,Price?,,Quality?,Age group\n,tea,jam,tea,Response\n"
    rows = "".join(f"{7 * row},{line}\n" for row, line in enumerate(BODY.split()))
    assert read(head + rows).names == [
        "Price? - tea",
        "Price? - jam",
        "Quality? - tea",
        "Age group",
    ]
    assert len(read(head + rows, roles=Roles(label="jam")).labels) == 30


def test_a_header_that_could_be_data_is_refused_unless_a_model_knows_it(read):
    content = "1,2,3,4\n" + BODY
    with pytest.raises(ValueError, match=r"line 1 could be.*--header-row 1.*--header-row 0"):
        read(content)
    assert len(read(content, options=ReadOptions(header_row=1)).records) == 30
    assert len(read(content, known=dict.fromkeys("1234", ("1", "2"))).records) == 30


@pytest.mark.parametrize(
    ("end", "n_rows"),
    [
        ("Total,30,30,30\n", 30),
        ("Yhteensä,45,73,90\nKeskiarvo,1.5,2.4,3\n", 30),
        ("60,45,73,90\n", 30),
        ("n = 30,,,\n\nSource: our survey\n", 30),
        ("99,99,99,99\n", 31),
        ("1,,,\n", 31),
        ("7,,,\n,daily,,\n", 32),
    ],
)
def test_totals_and_remarks_are_no_respondents_and_odd_respondents_are(read, end, n_rows):
    assert len(read("a,b,c,d\n" + BODY + end).records) == n_rows
