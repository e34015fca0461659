import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlda_jax._text.texts import as_texts
from dlda_jax._text.tokenizer import Tokenizer


@pytest.mark.parametrize(
    ("text", "options", "tokens"),
    [
        ("Kiwi, PLUM-fig!", {}, "kiwi plum fig"),
        ("किताब पानी", {}, "किताब पानी"),
        (f"café {unicodedata.normalize('NFD', 'Café')}", {}, "café café"),
        ("ﬁle ＦＩＬＥ fi\u00adle İzmir Acme™", {}, "file file file izmir acme"),
        ("机器学习。水", {}, "机 器 学 习 机器 器学 学习 水"),
        ("iPhone手机 コーヒーを飲む", {}, "iphone 手 机 手机 コーヒー を 飲 む"),
        ("กินข้าว", {}, "กิน นข้ ข้า าว"),
        ("한국어 문서", {}, "한국어 문서"),
        ("❤️!!! 👍🏽ok 🇩🇪🇫🇷 © 1️⃣", {}, "❤ 👍 ok 🇩🇪 🇫🇷 1"),
        ("mod_rewrite __init__", {}, "mod_rewrite init"),
        ("C++ or C#, C++11, a+b, issue#3", {}, "c++ or c# c++ 11 a b issue 3"),
        ("C++ or C#", {"keep_symbols": False}, "c or c"),
        ("see https://www.x.org/a?b=1#top or jo@x.org", {}, "see or"),
        ("see https://www.x.org/a or jo@y.org", {"keep_urls": True}, "see or x.org y.org"),
        ("hi @Jo_1", {}, "hi"),
        ("hi @Jo_1", {"keep_mentions": True}, "hi @jo_1"),
        ("#ClimateChange#COP21 #NASAMission", {}, "climate change cop21 nasa mission"),
        ("go #ClimateChange", {"hashtags": "keep"}, "go #climatechange"),
        ("go #ClimateChange C#", {"hashtags": "drop"}, "go c#"),
        ('<p class="x">caf&eacute; &amp; tea<br/>List<String>', {}, "café tea list string"),
        ("<p>tea &amp; cake", {"strip_html": False}, "p tea amp cake"),
        ("Ab|c-d|,", {"split": lambda text: text.split("|")}, "ab c-d"),
    ],
)
def test_tokens(text, options, tokens):
    assert sorted(Tokenizer(**options)(text)) == sorted(tokens.split())


def test_token_lists_keep_phrases_and_segmented_words():
    tokens = Tokenizer()(("New York", "北京大学", "Fig!", "?"))
    assert sorted(tokens) == sorted(["new york", "北京大学", "fig"])


@given(st.text(st.characters(max_codepoint=127)))
def test_the_ascii_shortcut_changes_nothing(text):
    assert sorted(Tokenizer()(text + " é")) == sorted([*Tokenizer()(text), "é"])


@given(st.text())
def test_any_text_gives_tokens_without_spaces(text):
    assert all(token and " " not in token for token in Tokenizer()(text))


@pytest.mark.parametrize("result", ["a string", None, [1, 2]])
def test_a_tokenizer_must_return_strings(result):
    with pytest.raises(ValueError, match="list of strings"):
        Tokenizer(split=lambda text: result)("kiwi")


def test_missing_values_are_empty_texts():
    assert as_texts([None, np.nan, pd.NA, pd.NaT, 7, ["a", None]]) == ["", "", "", "", "7", ("a",)]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("one string", "not a single str"),
        (None, "not NoneType"),
        ({"a": "b"}, "not dict"),
        (pd.DataFrame({"id": [1], "text": ["a"]}), "pass one of them"),
        (np.ones((2, 3)), "entry 0"),
        (["a", b"b"], "entry 1"),
    ],
)
def test_what_is_not_a_list_of_texts_is_refused(texts, message):
    with pytest.raises(ValueError, match=message):
        as_texts(texts)


@pytest.mark.parametrize(
    "make", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, pa.record_batch]
)
def test_a_table_of_one_column_is_a_list(make):
    assert as_texts(make({"text": ["fig", None]})) == ["fig", ""]
    with pytest.raises(ValueError, match=r"columns \['id', 'text'\]"):
        as_texts(make({"id": [1], "text": ["fig"]}))


@pytest.mark.parametrize("make", [pd.DataFrame, pd.Series, pl.Series, pa.array])
def test_a_column_without_a_name_is_a_list(make):
    assert as_texts(make(["fig", None])) == ["fig", ""]
