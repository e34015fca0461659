import numpy as np
from scipy import sparse

from dlda_jax._clusterer.vectors.relevance import auxiliary_relevance, is_worth_using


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
