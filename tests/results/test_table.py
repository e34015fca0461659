import copy
import json
import pickle

import numpy as np
import pandas as pd
import pytest

from dlda_jax._summary import Summary
from dlda_jax._table import Table


@pytest.fixture
def table():
    return Table(
        {
            "cluster": range(2),
            "score": np.array([0.25, np.nan], dtype=np.float32),
            "name": ["<b>fruit</b>", "交通"],
            "words": [np.array(["kiwi", "plum"]), ["bus", "tram"]],
            "typical": [("kiwi\n\x1b[2Jplum", "<script>"), ()],
        }
    )


def test_columns_are_read_only_copies():
    sizes = np.array([3, 2])
    table = Table({"size": sizes})
    sizes[0] = 9
    assert table["size"].tolist() == [3, 2]
    for twin in (table, copy.deepcopy(table), pickle.loads(pickle.dumps(table))):
        assert twin == table
        with pytest.raises(ValueError, match="read-only"):
            twin["size"][0] = 1


def test_equally_long_tuples_stay_one_column(table):
    assert table["words"].tolist() == [("kiwi", "plum"), ("bus", "tram")]
    assert len(table) == 2
    assert "words" in table


def test_records_are_strict_json_and_lists_rebuild_the_table(table):
    records = json.loads(json.dumps(table.to_records(), allow_nan=False))
    assert records[1] == {
        "cluster": 1,
        "score": None,
        "name": "交通",
        "words": ["bus", "tram"],
        "typical": [],
    }
    assert Table({name: table[name].tolist() for name in table.columns}) == table
    assert Table({"a": [1]}) != Table({"a": [2]})


def test_pandas_takes_it_either_way(table):
    pd.testing.assert_frame_equal(pd.DataFrame(table), table.to_frame(), check_dtype=False)
    assert tuple(table.to_frame().columns) == table.columns


def test_text_is_aligned_by_display_width():
    table = Table({"name": ["交通", "fig"], "size": [5, 12000], "rate": [0.5, 0.125]})
    assert str(table).splitlines() == [
        "name   size   rate",
        "交通      5  0.500",
        "fig   12000  0.125",
    ]


def test_repr_previews_a_long_table_and_str_gives_all_of_it():
    table = Table({"n": range(1000)})
    assert repr(table).endswith("940 more rows")
    assert len(str(table).splitlines()) == 1001


def test_an_empty_table_prints_its_header():
    assert str(Table({"cluster": [], "feature": []})) == "cluster  feature"


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": [1], "b": [1, 2]}, "equally long"),
        ({"a": "text"}, "one-dimensional"),
        ({"a": np.eye(2)}, "one-dimensional"),
        ({0: [1]}, "must be a string"),
    ],
)
def test_bad_columns_are_refused(columns, message):
    with pytest.raises(ValueError, match=message):
        Table(columns)


def test_a_missing_column_names_the_others(table):
    with pytest.raises(KeyError, match="cluster, score"):
        table["size"]


def test_users_text_stays_text_in_terminals_and_notebooks(table):
    summary = Summary(title="<i>Two</i>", notes=("<u>note</u>",), table=table)
    assert "> kiwi [2Jplum\n" in str(summary)
    for html in (table._repr_html_(), summary._repr_html_()):
        assert "&lt;script&gt;" in html
        assert not any(tag in html for tag in ("<script", "<b>fruit", "<i>", "<u>"))


def test_summary_converts(table):
    summary = Summary(title="Two", notes=("Fine.",), table=table)
    assert summary.to_dict() == {"title": "Two", "notes": ["Fine."], "table": table.to_records()}
    assert summary.to_frame().shape == (2, 5)
