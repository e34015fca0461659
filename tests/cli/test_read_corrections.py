import unicodedata

import numpy as np
import pytest

from dlda_jax._cli.corrections import read_corrections
from dlda_jax._files.texts import read_texts

TEXTS = (
    "id,text\n7,Die Tür klemmt seit Montag\n8,Rechnung doppelt erhalten\n9,Die Tür geht nicht auf\n"
)
SAVED = """row,cluster,name,id,text
1,0,Tür,7,Die Tür klemmt seit Montag
2,1,Rechnung,8,Rechnung doppelt erhalten
3,1,Tür,9,Die Tür geht nicht auf
"""


@pytest.mark.parametrize(
    "changed",
    [
        SAVED,
        unicodedata.normalize("NFD", SAVED),
        SAVED.replace("row,cluster,name,id,text", "Row,Cluster,Name,ID,Text"),
    ],
)
def test_another_spelling_gives_the_same_corrections(changed, tmp_path):
    for name, content in {"texts.csv": TEXTS, "clusters.csv": changed}.items():
        (tmp_path / name).write_text(content, encoding="utf-8")
    read, labels = read_texts(tmp_path / "texts.csv"), np.array([0, 1, 0])
    found = read_corrections(str(tmp_path / "clusters.csv"), read, labels, ["Tür", "Rechnung"])
    assert found == ({2: 1}, {})
