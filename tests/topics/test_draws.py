from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from dlda_jax.core._kernels import draws, gamma
from dlda_jax.core._kernels import random as _random
from dlda_jax.core._kernels.tables import lanes_and_groups, padded_width
from dlda_jax.core._kernels.tabulation import Entry, tabulate

SEEDS = np.array([[1, 2, 3, 4], [0, 0, 0, 0]], np.uint32) * np.uint32(0x1234567)
traced_quantiles = jax.jit(partial(gamma.gamma_quantiles, xp=jnp))


@pytest.mark.parametrize("shape", [1e-5, 1e-3, 0.01, 0.1, 0.5, 1, 7.3, 500, 1e5])
@pytest.mark.parametrize("build", [traced_quantiles, partial(gamma.gamma_quantiles, xp=np)])
def test_gamma_table_has_the_right_quantiles_and_mean(build, shape):
    values = np.float64(build(shape))
    index = np.arange(gamma.N_QUANTILES)
    probability = (2 * index + 1) / gamma.N_QUANTILES**2
    tail = np.cumsum(probability) - probability / 2
    is_held = values > 0
    assert np.abs(stats.gamma.sf(values, shape) - tail)[is_held].max() < 3e-5
    assert np.all(stats.gamma.isf(tail[~is_held], shape) < 1e-17)
    assert probability @ values == pytest.approx(shape, rel=2e-3 if shape < 1e-3 else 1e-4)


def test_a_zero_shape_draws_zero():
    assert not traced_quantiles(0.0).any()
    assert not gamma.gamma_quantiles(0.0, np).any()


def test_direct_gamma_draws_follow_each_cells_own_shape():
    shapes = np.float32([[0.02, 0.3, 1, 7.3, 1e5, 0]])
    cells = jnp.arange(200_000)[:, None], jnp.arange(6)[None]
    *columns, barred = np.float64(jax.jit(gamma.log_gamma_draws)(SEEDS[0], shapes, *cells)).T
    assert np.all(barred == -np.inf)
    for shape, logs in zip(shapes[0], columns, strict=False):
        assert stats.kstest(logs, stats.loggamma(float(shape)).cdf).pvalue > 1e-3


def test_quantile_indices_have_the_probabilities_that_the_table_assumes():
    index = gamma.quantile_index(SEEDS[0], jnp.arange(2000)[:, None], jnp.arange(100)[None])
    found = np.bincount(np.ravel(index) * 32 // gamma.N_QUANTILES)
    assert stats.chisquare(found, index.size * (2 * np.arange(32) + 1) / 32**2).pvalue > 1e-3


def test_uniforms_are_even_and_independent_across_rows_columns_and_seeds():
    grid = jnp.arange(2000)[:, None], jnp.arange(100)[None]
    one, other = (np.asarray(_random.uniform(seed, *grid)) for seed in SEEDS)
    assert 0 < other.min() <= other.max() < 1
    for a, b in [(one[::2], one[1::2]), (one[:, ::2], one[:, 1::2]), (one, other)]:
        cells = np.histogram2d(a.ravel(), b.ravel(), 32, [[0, 1], [0, 1]])[0]
        assert stats.chisquare(cells.ravel()).pvalue > 1e-3


def tuned(form):
    return lambda weigh, n_topics, *cells: form(SEEDS, weigh, *lanes_and_groups(n_topics), *cells)


DRAWS = {
    "lanes": tuned(draws._by_lanes),
    "races": tuned(draws._by_races),
}


@pytest.mark.parametrize(
    ("form", "n_topics"),
    [("races", 9), ("races", 500), *[("lanes", n) for n in (1, 9, 100, 500)]],
)
def test_topics_are_drawn_in_proportion_to_their_weights(form, n_topics):
    weights = np.zeros(padded_width(n_topics), np.float32)
    weights[:n_topics] = np.random.default_rng(0).uniform(0.3, 1, n_topics)
    weights[1:n_topics:3] = 0

    @jax.jit
    def draw(table, token):
        # Each token reads the second row, and has a (row, column) of its own.
        rows = jnp.minimum(token + 1, 1)
        return DRAWS[form](lambda topics: topics.of(table, rows), n_topics, token // 7, token % 7)

    drawn = draw(np.stack([weights[::-1], weights]), np.arange(100_000, dtype=np.int32))
    found = np.bincount(drawn, minlength=len(weights))
    assert not found[weights == 0].any()
    expected = weights[weights > 0].astype(np.float64)
    statistic = stats.chisquare(found[weights > 0], expected * 100_000 / expected.sum()).statistic
    assert statistic < stats.chi2.isf(1e-3, len(expected))


def test_tables_sum_each_entry_and_drop_padding():
    rows, columns, values = tokens = np.random.default_rng(0).integers(
        6, size=(3, 4, 50), dtype="i4"
    )
    expected = np.zeros((6, 8), int)
    np.add.at(expected, (rows, columns), values)
    (found,) = tabulate([jnp.zeros((5, 8), "i4")], lambda block: [[Entry(*block)]], tuple(tokens))
    np.testing.assert_array_equal(found, expected[:5])
