import numpy as np
import pytest

from dlda_jax._clusterer.names.describe import count_cluster_words, describe_clusters
from dlda_jax._text.tokenizer import Tokenizer
from dlda_jax._text.vectorizer import choose_vocabulary, count_forms

FILLERS = ["today", "rally", "news", "vote", "speech", "march", "photo", "city"]
OTHER = [f"{word} kiwi" for word in ("ripe", "green", "sweet")]


def describe(*groups, tokenizer=None, extra_stop_words=None, **options):
    texts = [text for group in groups for text in group]
    labels = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    tokenizer = tokenizer or Tokenizer()
    forms = count_forms(texts, tokenizer)
    vocabulary = choose_vocabulary(forms, len(texts), extra_stop_words=extra_stop_words)
    counts = vocabulary.count(forms)
    return describe_clusters(
        texts,
        labels,
        weighted=counts.astype(np.float32),
        word_texts=count_cluster_words(counts, labels, len(groups)),
        vocabulary=vocabulary,
        tokenizer=tokenizer,
        **options,
    )


def terms(*groups, **options):
    return describe(*groups, **options)["name"][0].split(", ")


@pytest.mark.parametrize(
    ("pattern", "term"),
    [
        ("{}: Black Lives Matter", "black lives matter"),
        ("#BlackLivesMatter {}", "black lives matter"),
        ("the Bank of America {}", "bank of america"),
        ("{}, my top-up is", "top-up"),
        ("an X-ray {}", "x-ray"),
        ("black, white. {}", "black"),
        ("it never arrived, {}", "never arrived"),
        ("{}: card doesn't work", "card does not work"),
        ("{}, turn on", "turn on"),
        ("the IT helpdesk, {}", "IT helpdesk"),
        ("wi-fi router, {}", "wi-fi router"),
        ("firmware 2.4, {}", "firmware 2.4"),
    ],
)
def test_a_name_begins_with_the_phrase_that_the_texts_share(pattern, term):
    found = terms([pattern.format(word) for word in FILLERS], OTHER)
    assert found[0] == term
    assert not set(found[1:]) & set(term.split())


def test_a_rare_phrase_does_not_replace_its_common_word():
    texts = [f"{word}, scala" for word in FILLERS] + [f"scala actors, {w}" for w in FILLERS[:3]]
    assert terms(texts, OTHER)[:2] == ["scala", "actors"]


def test_extra_stop_words_stay_out_of_phrases():
    texts = [f"new acme router, {word}" for word in FILLERS]
    assert terms(texts, OTHER, extra_stop_words=["acme"])[:2] == ["new", "router"]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            "請求書が届きません 請求書を再発行してください 先月の請求書はどこにありますか "
            "請求書の金額が違っています まだ請求書が届きません",
            ["請求書", "届きません"],
        ),
        ("りんごを買いました 赤いりんごが好きです りんごは高いです", ["りんご"]),
        ("信用卡丢了 我的信用卡被盗 怎么申请信用卡 信用卡年费多少", ["信用卡"]),
        ("เครื่องพิมพ์เสีย ซื้อเครื่องพิมพ์ใหม่ ซ่อมเครื่องพิมพ์ด่วน", ["เครื่องพิมพ์"]),
        ("ชำระค่าไฟ ขอชำระบัตร ยอดชำระผิด", ["ชำระ"]),
        ("배송이,늦어요 배송은,언제 배송을,취소", ["배송"]),
        ("고양이가,아파요 고양이를,찾아요", ["고양이"]),
    ],
)
def test_names_are_whole_words_in_any_script(texts, expected):
    assert terms(texts.split(), OTHER)[: len(expected)] == expected


def test_a_users_tokens_are_named_as_they_are():
    texts = ["北京|大学", "北京|大学|图书馆", "北京|大学|食堂"]
    split = Tokenizer(split=lambda text: text.split("|"))
    assert terms(texts, ["kiwi"], tokenizer=split)[:2] == ["北京", "大学"]
    assert terms([tuple(text.split("|")) for text in texts], OTHER)[:2] == ["北京", "大学"]


def test_repeats_of_one_text_name_only_a_cluster_of_their_own():
    flood = ["Automatic reply: away"] * 5000
    refunds = [f"refund, {first}, {second}" for first in FILLERS for second in FILLERS]
    assert terms(flood + refunds, OTHER * 3000)[0] == "refund"
    assert terms([*flood, "refund today", "refund news"], OTHER)[0] == "automatic reply"


def test_a_cluster_that_is_all_in_another_language_says_so():
    english = [f"the {word} is in my app" for word in FILLERS] * 20
    spanish = [f"que {word} es muy de la tienda, pero el pago" for word in FILLERS]
    names = describe(english, spanish)["name"]
    assert "texts" not in names[0]
    assert names[1].startswith("Spanish texts: ")
    assert {"tienda", "pago"} < set(names[1].replace(",", "").split())


def test_descriptions_ignore_the_order_of_the_texts():
    rng = np.random.default_rng(0)
    words = [*FILLERS, "Rally", "votes", "not", "the", "city,"]
    groups = [[" ".join(rng.choice(words, 3)) for _ in range(300)] for _ in range(3)]
    shuffled = [rng.permutation(group).tolist() for group in groups]
    assert describe(*groups).to_records() == describe(*shuffled).to_records()


def test_no_two_names_are_alike():
    alike = ["fig, plum, pear"] * 2
    names = describe([*alike, "lime"], [*alike, "date"], alike, alike, [], [], OTHER * 9)["name"]
    assert len({frozenset(name.replace(",", "").split()) for name in names}) == 7
    assert names[4:6].tolist() == ["(empty)", "(empty) (2)"]


def test_some_clusters_can_be_named_beside_names_in_use():
    groups = OTHER, ["fig, plum, pear", "fig, plum, pear, lime"]
    table = describe(*groups, clusters=[1], taken=["Plum, Pear, Fig"])
    assert table["cluster"].tolist() == [1]
    assert table["size"].tolist() == [2]
    assert table["name"].tolist() == ["fig, pear, plum, lime"]


def test_a_cluster_without_known_words_has_a_name():
    assert terms(["???", "!!!"], OTHER) == ["(no known words)"]
