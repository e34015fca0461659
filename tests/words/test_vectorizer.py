import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlda_jax import TextClusterer
from dlda_jax._storage.migrations.words import word_rules
from dlda_jax._text import forms, pieces
from dlda_jax._text.rules import WordRules
from dlda_jax._text.tokenizer import Tokenizer
from dlda_jax._text.vectorizer import Vocabulary, choose_vocabulary, count_forms, extend_vocabulary

GERMAN = [
    "Die Rechnung ist schon bei mir angekommen",
    "Ich habe eine Frage zu den Rechnungen und der Lieferung",
]
ENGLISH = ["The bill is in my account", "I have a question about the bills and interest"]


def vectorize(texts, auxiliary=(), **options):
    read = count_forms([*texts, *auxiliary], Tokenizer())
    vocabulary = choose_vocabulary(read, len(texts), **options)
    return vocabulary, vocabulary.count(read)


def words(texts, **options):
    return set(vectorize(texts, **options)[0].words)


def test_both_corpora_share_columns_and_stems_display_as_words():
    vocabulary, counts = vectorize(["studies", "studies fig"], ["study plum", "plum plums kiwi"])
    assert vocabulary.words.tolist() == ["fig", "plum", "studies"]
    assert counts.toarray().tolist() == [[0, 0, 1], [1, 0, 1], [0, 1, 1], [0, 2, 0]]
    assert counts.dtype == np.int32
    assert counts.has_canonical_format


def test_unseen_forms_count_by_their_stem_but_stop_words_never():
    vocabulary = Vocabulary.from_dict(vectorize(["studies cans"])[0].to_dict())
    counts = vocabulary.count(count_forms(["studying can zebra", ""], Tokenizer()))
    assert counts.toarray().tolist() == [[0, 1], [0, 0]]


def test_stop_words_and_stems_follow_the_language():
    assert words(ENGLISH) == {"bill", "account", "question", "interest"}
    assert words(GERMAN) == {"rechnung", "angekommen", "frage", "lieferung"}
    assert not words(GERMAN + ENGLISH) & {"the", "and", "die", "und"}
    assert {"die", "und"} <= words(GERMAN, language="english")
    assert "die" in words(["die cast model", "the die is cast"])


def test_filters_can_be_changed():
    texts = ["the 404 x errors", "the error"]
    assert words(texts) == {"error"}
    assert words(texts, stem=False) == {"error", "errors"}
    assert words(texts, stop_words=None) == {"the", "404", "x", "error"}
    assert words(texts, stop_words=["THE", "x"]) == {"404", "error"}
    assert words(texts, stop_words=None, min_texts=2) == {"the", "error"}


def test_no_default_filter_empties_a_vocabulary():
    assert words(["a b", "the 1"]) == {"a", "b", "the", "1"}


def test_a_large_vocabulary_drops_words_of_one_text():
    shared = " ".join(f"w{index}" for index in range(300))
    assert words([shared, shared + " once once"]) == set(shared.split())


@pytest.mark.parametrize(
    ("texts", "options"),
    [(["", "!!!"], {}), (["a", "b"], {"min_texts": 2}), (["fig"], {"stop_words": ["fig"]})],
)
def test_an_empty_vocabulary_is_refused(texts, options):
    with pytest.raises(ValueError, match="vocabulary is empty"):
        vectorize(texts, **options)


def test_counts_are_exact_and_blobs_are_dropped():
    vocabulary, counts = vectorize(["fig " * 70_000, "plum " + "x" * 10_000])
    assert vocabulary.words.tolist() == ["fig", "plum"]
    assert counts.toarray().tolist() == [[70_000, 0], [0, 1]]


def test_extra_stop_words_add_to_the_list_in_all_their_forms():
    texts = ["The Acme tickets are late", "An e-mail has no ticket", "北京大学 late"]
    assert words(texts, extra_stop_words=["ACME", "ticket", "e-mail", "北京大学"]) == {"late"}
    assert words(["the acme fig"], stop_words=["fig"], extra_stop_words=["acme"]) == {"the"}


def test_recurring_numbers_and_emoji_are_words():
    texts = ["why error 404", "404 again 🍔🍟", "error 500, order 81723 of 2", "2 ⚽ 500 🫩"]
    assert words(texts) == {"error", "404", "500", "order", "🍔", "🍟", "⚽", "🫩"}
    assert words(["fig 12"], auxiliary=["fig 12", "12"]) == {"fig"}


@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_extension_appends_new_words_under_the_old_rules(version):
    rules = WordRules(**word_rules(version))
    old, new = (
        count_forms(texts, Tokenizer(rules=rules))
        for texts in (["plums fig"], ["the plum apple 404 x", "acmes apples 404"])
    )
    before = choose_vocabulary(old, 1, extra_stop_words=["acme"])
    after = extend_vocabulary(Vocabulary.from_dict(before.to_dict()), new)
    assert after.words.tolist() == ["fig", "plums", *["404"] * rules.numbers, "apple"]
    assert after.count(new).toarray()[:, [1, -1]].tolist() == [[1, 1], [0, 1]]
    for nothing_new in (new, count_forms([], Tokenizer(rules=rules))):
        assert extend_vocabulary(after, nothing_new).words.tolist() == after.words.tolist()


def test_a_large_vocabulary_is_extended_only_by_shared_words():
    vocabulary, _ = vectorize([" ".join(f"w{index}" for index in range(300))])
    extended = extend_vocabulary(vocabulary, count_forms(["kiwi fig", "fig"], Tokenizer()))
    assert extended.words[300:].tolist() == ["fig"]


AWKWARD = [
    *"aB1 _#@+.:/&;<>=\n\u00a0\u0301\u200d\0\ud800Σ机は🍔",
    "www.",
    "Www.",
    "<p ",
    "&amp;",
    "c++",
]


@given(st.lists(st.lists(st.sampled_from(AWKWARD), max_size=40).map("".join)), st.booleans())
def test_reading_piece_by_piece_gives_the_tokens_of_the_whole_text(texts, keep):
    tokenizer = Tokenizer(keep_urls=keep, keep_mentions=keep, hashtags="keep" if keep else "split")
    done = []
    read = count_forms(iter(texts), tokenizer, done.append)
    assert sum(done) == len(texts)
    for text, row in zip(texts, read.counts.toarray(), strict=True):
        assert sorted(filter(None, np.repeat(np.array(read.forms, object), row))) == sorted(
            tokenizer(text)
        )


@pytest.mark.parametrize("slot_bits", [2, 19])
def test_remembered_pieces_are_never_confused(slot_bits, monkeypatch):
    monkeypatch.setattr(pieces, "_SLOT_BITS", slot_bits)
    monkeypatch.setattr(forms, "_BATCH_CHARACTERS", 40)
    alike = ["a" * n + end for n in (0, 7, 8, 15, 16) for end in ("", "a", "b", "é", "-b")]
    texts = [" ".join(row) for row in np.random.default_rng(0).choice(alike, (300, 2))]
    texts[100] = ("a", "new york")
    read = count_forms(texts, Tokenizer())
    for text, row in zip(texts, read.counts.toarray(), strict=True):
        assert sorted(filter(None, np.repeat(np.array(read.forms, object), row))) == sorted(
            Tokenizer()(text)
        )


def test_a_recurring_number_makes_a_cluster():
    texts = [f"why error {code}" for code in (404, 500, 403)] * 5
    labels = TextClusterer(3, random_state=0).fit_predict(texts).tolist()
    assert labels == labels[:3] * 5
    assert len(set(labels)) == 3
