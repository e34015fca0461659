import numpy as np

from dlda_jax._clusterer.vectors.polarity import polarity
from dlda_jax._text.tokenizer import Tokenizer
from dlda_jax._text.vectorizer import choose_and_read, count_forms


def coordinates(texts):
    vocabulary, read = choose_and_read(count_forms(texts, Tokenizer()), len(texts))
    found = polarity(vocabulary.opposites, vocabulary.count(read).astype(np.float32))
    return {
        word: round(float(at), 2) for word, at in zip(vocabulary.words, found, strict=True) if at
    }


def test_opposites_in_the_same_company_lie_at_either_end():
    texts = ["turn on the lamp", "turn off the lamp", "the parcel came", "the parcel didn't come"]
    assert coordinates(texts) == {"on": 2, "off": -2, "came": 2, "not come": -2}


def test_a_rare_denial_hardly_moves_the_plain_word():
    assert coordinates(["good app"] * 19 + ["not a good app"]) == {"good": 0.2, "not good": -2}


def test_opposites_in_other_company_and_other_words_stay():
    assert coordinates(["I work in Paris", "the card does not work"]) == {}
    assert coordinates(["fig", "plum"]) == {}
