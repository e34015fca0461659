import numpy as np
import pytest

from dlda_jax._text.tokenizer import Tokenizer
from dlda_jax._text.vectorizer import Vocabulary, choose_vocabulary, count_forms

GERMAN = [
    "Die Rechnung ist nicht bei mir angekommen",
    "Ich habe eine Frage zu den Rechnungen und der Lieferung",
]
ENGLISH = ["The bill is not in my account", "I have a question about the bills and interest"]


def vectorize(texts, auxiliary=(), **options):
    forms = count_forms([*texts, *auxiliary], Tokenizer())
    vocabulary = choose_vocabulary(forms, len(texts), **options)
    return vocabulary, vocabulary.count(forms)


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
