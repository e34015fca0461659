import pytest

from dlda_jax._files.categorical import read_categorical
from dlda_jax._files.options import Coding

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
