import numpy as np
import pytest
from scipy import sparse

from dlda_jax._clusterer.vectors.relevance import (
    auxiliary_relevance,
    is_foreign,
    is_worth_using,
    switch_weights,
)


def draw(rng, n_rows, length, groups):
    """Rows that each take their words from one group."""
    words = [rng.choice(groups[rng.integers(len(groups))], length) for _ in range(n_rows)]
    return sparse.csr_array(np.array([np.bincount(row, minlength=400) for row in words]))


def test_shared_words_are_not_enough_without_shared_company():
    rng = np.random.default_rng(0)
    subjects = np.arange(400).reshape(5, 80)
    short = draw(rng, 2000, 5, subjects)
    related = auxiliary_relevance(short, draw(rng, 100, 40, subjects))
    scrambled = auxiliary_relevance(short, draw(rng, 100, 40, rng.permutation(400).reshape(5, 80)))
    assert is_worth_using(related).all()
    assert not is_worth_using(scrambled).any()
    assert 0 <= scrambled.min() <= related.max() <= 1


def test_one_word_texts_are_judged_by_their_words_alone():
    rng = np.random.default_rng(0)
    known, unknown = np.arange(400).reshape(2, 1, 200)
    auxiliary = sparse.vstack([draw(rng, 5, 40, known), draw(rng, 5, 40, unknown)]).tocsr()
    relevance = auxiliary_relevance(draw(rng, 300, 1, known), auxiliary)
    assert is_worth_using(relevance).tolist() == [True] * 5 + [False] * 5


@pytest.mark.parametrize(
    ("groups", "n_foreign"),
    [
        ([(0.11, 0.25), (0.6, 0.9)], 100),
        # One broad field, and loosely related texts beside near-copies.
        ([(0.11, 0.3), (0.3, 0.55)], 0),
        ([(0.25, 0.4), (0.9, 1.0)], 0),
    ],
)
def test_only_a_weak_group_far_below_the_rest_is_another_field(groups, n_foreign):
    relevance = np.concatenate([np.linspace(*group, 100) for group in groups])
    assert is_foreign(relevance).tolist() == [True] * n_foreign + [False] * (200 - n_foreign)
    assert not is_foreign(relevance[:1]).any()


def test_long_texts_count_less_on_a_block_that_the_short_texts_shun():
    long = np.array([0.0, 1.0, 1.0, 1.0])
    np.testing.assert_allclose(switch_weights(np.full(9, 0.5), long), 1)
    np.testing.assert_allclose(switch_weights(np.full(9, 0.075), long), [1, 0.04, 0.04, 0.04])
