import numpy as np
import pytest


def test_texts_on_other_subjects_are_outliers_and_usual_ones_are_not(fitted, make_texts):
    model = fitted()
    usual = model.score_samples(make_texts(dict.fromkeys("abcd", 10), seed=1)[0])
    # Each has one known word, which is enough to be assigned with confidence.
    strange = [f"{text} aw1" for text in make_texts({"z": 20}, seed=2)[0]]
    assert (model.predict(strange) == 0).all()
    assert model.score_samples(strange).max() < model.outlier_threshold_ < usual.min()
    assert usual.max() <= 1
    assert (model.scores_ >= model.outlier_threshold_).all()


def test_a_score_falls_with_unknown_and_with_foreign_words(fitted):
    texts = ["aw1 aw2 aw3", "aw1 aw2 aw3 biology", "aw1 aw2 aw3 bw1", "biology", ""]
    clean, unknown, foreign, *nothing = fitted().score_samples(texts)
    assert clean > max(unknown, foreign)
    assert nothing == [0, 0]


def test_words_that_the_rules_drop_do_not_lower_a_score(fitted):
    model = fitted(extra_stop_words=("router",), language="english")
    plain, padded = model.score_samples(["aw1 aw2", "the aw1 of 48213 x aw2 routers"])
    assert plain == padded


def test_a_score_does_not_depend_on_the_batch(fitted, corpus):
    model = fitted()
    assert model.score_samples(corpus[0][7:8])[0] == pytest.approx(model.scores_[7])
    np.testing.assert_array_equal(model.score_samples([]), [])
