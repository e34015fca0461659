import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from dlda_jax.core import dlda
from dlda_jax.core._kernels import random as _random
from dlda_jax.core._kernels.tables import padded_width
from dlda_jax.core.dlda._draw import draw_topics

SEEDS = np.array([[1, 2, 3, 4], [0, 0, 0, 0]], np.uint32) * np.uint32(0x1234567)


@pytest.mark.parametrize("shape", [1e-5, 1e-3, 0.01, 0.1, 0.5, 1, 7.3, 500, 1e5])
def test_gamma_table_has_the_right_quantiles_and_mean(shape):
    values = np.float64(jax.jit(_random.gamma_quantiles)(np.float32(shape)))
    index = np.arange(_random.N_QUANTILES)
    probability = (2 * index + 1) / _random.N_QUANTILES**2
    tail = np.cumsum(probability) - probability / 2
    is_held = values > 0
    assert np.abs(stats.gamma.sf(values, shape) - tail)[is_held].max() < 3e-5
    assert np.all(stats.gamma.isf(tail[~is_held], shape) < 1e-17)
    assert probability @ values == pytest.approx(shape, rel=2e-3 if shape < 1e-3 else 1e-4)


def test_a_zero_shape_draws_zero():
    assert not jax.jit(_random.gamma_quantiles)(np.float32(0)).any()


def test_quantile_indices_have_the_probabilities_that_the_table_assumes():
    index = _random.quantile_index(SEEDS[0], jnp.arange(2000)[:, None], jnp.arange(100)[None])
    found = np.bincount(np.ravel(index) * 32 // _random.N_QUANTILES)
    assert stats.chisquare(found, index.size * (2 * np.arange(32) + 1) / 32**2).pvalue > 1e-3


def test_uniforms_are_even_and_independent_across_rows_columns_and_seeds():
    grid = jnp.arange(2000)[:, None], jnp.arange(100)[None]
    one, other = (np.asarray(_random.uniform(seed, *grid)) for seed in SEEDS)
    assert 0 < other.min() <= other.max() < 1
    for a, b in [(one[::2], one[1::2]), (one[:, ::2], one[:, 1::2]), (one, other)]:
        cells = np.histogram2d(a.ravel(), b.ravel(), 32, [[0, 1], [0, 1]])[0]
        assert stats.chisquare(cells.ravel()).pvalue > 1e-3


@pytest.mark.parametrize("n_topics", [1, 8, 9, 100, 500])
def test_topics_are_drawn_in_proportion_to_their_weights(n_topics):
    corpus = dlda.make_corpus([[100_000]])
    weights = np.zeros(padded_width(n_topics), np.float32)
    weights[:n_topics] = np.random.default_rng(0).uniform(0.3, 1, n_topics)
    weights[1:n_topics:3] = 0

    def weigh(block):
        return lambda topics: jnp.tile(weights[topics], (len(block.word), 1))

    drawn = jax.jit(lambda: draw_topics(SEEDS, corpus, corpus._word, n_topics, weigh))()
    found = np.bincount(np.ravel(drawn)[:100_000], minlength=len(weights))
    assert not found[weights == 0].any()
    expected = weights[weights > 0].astype(np.float64)
    statistic = stats.chisquare(found[weights > 0], expected * 100_000 / expected.sum()).statistic
    assert statistic < stats.chi2.isf(1e-3, len(expected))
