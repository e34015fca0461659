import re
from dataclasses import FrozenInstanceError, replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize, sparse, stats
from scipy.special import betaln, logsumexp
from sklearn.metrics import adjusted_rand_score

from dlda_jax.core import hbbmm
from dlda_jax.core._kernels.bits import DenseBits, SparseBits, stack_sparse
from dlda_jax.core._layout import backends
from dlda_jax.core.hbbmm import _data, _momentum, _public
from dlda_jax.core.hbbmm._em import Parameters
from dlda_jax.core.hbbmm._families import (
    Bernoulli,
    Categorical,
    Gaussian,
    ItemCounts,
    Ordinal,
    Poisson,
)

N_CLUSTERS, N_FEATURES = 3, 90
FLOAT_SCATTER = re.compile(r'scatter"\(.*\n.*tensor<f32>.*\n.*stablehlo.add')


def make_table(missing=0.0, n_rows=300):
    """Sparse enough for the sparse layout, with an empty row and a full row and column."""
    rng = np.random.default_rng(0)
    labels = rng.integers(N_CLUSTERS, size=n_rows)
    probs = np.where(np.arange(N_FEATURES) // 10 == labels[:, None], 0.5, 0.01)
    X = (rng.random(probs.shape) < probs).astype(float)
    X[:, -1], X[0], X[1] = 1, 0, 1
    X[rng.random(X.shape) < missing] = np.nan
    return X, labels


def make_state(prior):
    rng = np.random.default_rng(1)
    return hbbmm.State(
        weights=jnp.array([0.5, 0.3, 0.2]),
        feature_probs=jnp.asarray(rng.uniform(0.05, 0.15, (N_CLUSTERS, N_FEATURES)), jnp.float32),
        feature_prior=jnp.array(prior, jnp.float32),
    )


def reference_em(X, row_weights, state, n_iter):
    """Textbook MAP EM in float64."""
    weights, probs, (a, b) = (np.asarray(leaf, np.float64) for leaf in jax.tree.leaves(state))
    ones, zeros, objectives = X == 1, X == 0, []
    for _ in range(n_iter):
        joint = np.log(weights) + ones @ np.log(probs).T + zeros @ np.log1p(-probs).T
        totals = logsumexp(joint, axis=1)
        objectives.append(row_weights @ totals + stats.beta.logpdf(probs, a, b).sum())
        shares = (np.exp(joint - totals[:, None]) * row_weights[:, None]).T
        weights = shares.sum(axis=1) / shares.sum()
        probs = (shares @ ones + a - 1) / (shares @ (ones | zeros) + a + b - 2)
        probs = probs.clip(1e-15, 1 - 1e-15)
    return weights, probs, objectives


@pytest.mark.parametrize("missing", [0.0, 0.03])
@pytest.mark.parametrize("layout", [SparseBits, DenseBits])
def test_em_equals_a_float64_reference_in_both_layouts(layout, missing):
    X, _ = make_table(missing)
    row_weights = np.random.default_rng(2).uniform(0, 2, len(X))
    table = sparse.csr_array(X) if layout is SparseBits else jnp.asarray(X)
    data = hbbmm.prepare(table, sample_weight=row_weights)
    assert isinstance(data._blocks.items[0], layout)
    for prior in [(1, 1), (1.5, 7)]:
        state, info = hbbmm.run(make_state(prior), data, 8)
        weights, probs, objectives = reference_em(X, row_weights, make_state(prior), 8)
        np.testing.assert_allclose(state.weights, weights, atol=1e-4)
        np.testing.assert_allclose(state.feature_probs, probs, atol=1e-4)
        np.testing.assert_allclose(info.objective, objectives, rtol=1e-5)


@pytest.mark.parametrize("prior", [(1, 1), (1.01, 30), (5, 2)])
def test_the_objective_never_falls(prior):
    data = hbbmm.prepare(make_table(0.03)[0])
    state, objectives = make_state(prior), []
    for _ in range(6):
        state, info = hbbmm.run(state, data, 8)
        objectives.extend(info.objective.tolist())
    assert objectives[-1] > objectives[0] + 100
    assert np.diff(objectives).min() >= -1e-6 * abs(objectives[-1])


def test_blocks_do_not_change_the_result(monkeypatch):
    X, _ = make_table(n_rows=700)
    whole = hbbmm.prepare(X)
    monkeypatch.setattr(_data, "_MOST_BLOCK_ROWS", 256)
    cut = hbbmm.prepare(X)
    assert (len(whole._blocks.weights), len(cut._blocks.weights)) == (1, 3)
    state = make_state((2, 2))
    expected, found = (hbbmm.step(state, data)[0].feature_probs for data in (whole, cut))
    np.testing.assert_allclose(found, expected, atol=1e-6)
    probs = np.asarray(state.feature_probs, np.float64)
    joint = np.log(state.weights) + X @ np.log(probs).T + (1 - X) @ np.log1p(-probs).T
    shares = np.exp(joint - logsumexp(joint, axis=1, keepdims=True))
    np.testing.assert_allclose(hbbmm.responsibilities(state, cut), shares, atol=1e-4)


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    monkeypatch.setattr(backends, "CPU", backends.ACCELERATOR)


@pytest.mark.parametrize("is_gpu", [False, True])
def test_sparse_products_follow_the_entries_of_a_skewed_matrix(request, is_gpu):
    if is_gpu:
        request.getfixturevalue("as_on_a_gpu")
    rng = np.random.default_rng(0)
    X = sparse.lil_array((3000, 5000), dtype=bool)
    X[7, :], X[:, 11] = True, True
    X[20:30, 11] = False
    X = X.tocsr()
    bits = jax.tree.map(lambda leaf: leaf[0], stack_sparse([X], 3000, int))
    assert sum(leaf.nbytes for leaf in jax.tree.leaves(bits)) < 60 * X.nnz
    left, right = rng.random((2, 3000), np.float32), rng.random((2, 5000), np.float32)
    multiply = jax.jit(lambda bits: (bits.transposed_times(left), bits.times(right)))
    assert bool(FLOAT_SCATTER.search(multiply.lower(bits).as_text())) != is_gpu
    products = multiply(bits)
    np.testing.assert_allclose(products[0], left @ X, rtol=1e-5)
    np.testing.assert_allclose(products[1], right @ X.T, rtol=1e-5)


@pytest.mark.parametrize(
    ("truth", "size"), [((3, 9), 2000), ((20, 4), 5000), ((0.07, 8), 120), ((0.5, 0.5), 400)]
)
def test_the_empirical_prior_is_the_constrained_optimum(truth, size):
    rng = np.random.default_rng(0)
    trials = rng.integers(size // 2, size, (4, 200)).astype(np.float32)
    ones = rng.binomial(trials.astype(int), rng.beta(*truth, trials.shape)).astype(np.float32)
    is_feature = np.arange(200) < 150

    def loss(prior):
        return (betaln(*prior) - betaln(prior[0] + ones, prior[1] + trials - ones))[:, :150].sum()

    ones, trials = ones.astype(np.float64), trials.astype(np.float64)
    expected = optimize.minimize(loss, [2, 2], bounds=[(1.01, 1 + size / 10)] * 2).x
    data = _data.Data(_blocks=None, _families=(Bernoulli(is_column=is_feature),), _n_rows=0)
    found = jax.jit(_public._empirical_prior)(ItemCounts(ones, trials), data, np.float32(size))
    np.testing.assert_allclose(found, expected, rtol=0.01)
    counts = ItemCounts(ones[:, :150], trials[:, :150])
    on_host = Bernoulli(is_column=is_feature[:150]).empirical_prior(counts, size)
    np.testing.assert_allclose(on_host, expected, rtol=0.01)


@pytest.mark.parametrize("truth", [(0.01, 5), (0.07, 8), (0.3, 0.3), (40, 90), (300, 300)])
@pytest.mark.parametrize("size", [3, 60, 5000])
def test_the_free_prior_is_the_optimum_too(truth, size):
    rng = np.random.default_rng(0)
    ones = rng.binomial(size, rng.beta(*truth, (4, 200))).astype(float)

    def loss(log_prior):
        a, b = np.exp(log_prior)
        return (betaln(a, b) - betaln(a + ones, b + size - ones)).sum()

    best = optimize.minimize(loss, np.log(truth), method="Nelder-Mead", bounds=[(-13.8, 13.8)] * 2)
    counts = ItemCounts(ones, np.full((4, 1), float(size)))
    assert -Bernoulli(is_column=np.ones(200, bool)).log_evidence(counts) < best.fun + 0.05


@pytest.mark.slow
def test_a_whole_fit_works_under_the_callers_jit_and_vmap():
    X, labels = make_table(0.03)

    @jax.jit
    def fit(keys, X):
        data = hbbmm.prepare(X)

        def from_one_start(key):
            state = hbbmm.init(key, data, N_CLUSTERS, feature_prior=(1.1, 2.0))
            assert hbbmm.init.eval_shape(key, data, N_CLUSTERS).weights.shape == (N_CLUSTERS,)
            state, info = hbbmm.run(state, data, 10)
            return hbbmm.responsibilities(state, data), info, hbbmm.fit_prior(state, data)

        return jax.vmap(from_one_start)(keys)

    with jax.numpy_rank_promotion("raise"):
        shares, info, states = fit(jax.random.split(jax.random.key(0), 3), jnp.asarray(X))
    best = info.objective[:, -1].argmax()
    assert adjusted_rand_score(labels, shares[best].argmax(axis=1)) > 0.95
    assert (states.feature_prior > 1).all()


@pytest.mark.slow
@pytest.mark.parametrize("convert", [sparse.csr_array, jnp.asarray])
def test_all_lowers_for_cuda_with_sums_that_repeat(assert_lowers_for_cuda, as_on_a_gpu, convert):
    def public(key, data):
        state, _ = hbbmm.run(hbbmm.init(key, data, N_CLUSTERS), data, 2)
        state = hbbmm.fit_prior(hbbmm.step(state, data)[0], data)
        return hbbmm.responsibilities(state, data)

    data = hbbmm.prepare(convert(make_table(0.03)[0]))
    rng = np.random.default_rng(0)
    values = rng.integers(3, size=(9, 20)).astype(float)
    families = [kind.of([3] * 20) for kind in (Categorical, Ordinal)]
    families += [kind.of(values) for kind in (Gaussian, Poisson)]
    cells = [family.to_cells(values) for family in families]
    items = _data.lay_out(families, cells, np.ones(9), terms=np.ones((9, 2)))
    starts = tuple(family.random_start((1, 2), rng) for family in families)
    ascent = _momentum.at_rest(
        Parameters(np.ones((1, 2)), starts, np.ones((1, 2)), np.ones((1, 2, 2)))
    )
    for module in (
        assert_lowers_for_cuda(public, jax.random.PRNGKey(0), data),
        assert_lowers_for_cuda(partial(_momentum.climb, n_iter=2), ascent, items),
    ):
        assert "stablehlo.while" in module
        assert not FLOAT_SCATTER.search(module)


def test_momentum_never_loses_and_outruns_plain_em():
    rng = np.random.default_rng(0)
    rates = rng.uniform(0.35, 0.65, (N_CLUSTERS, 8))
    data = hbbmm.prepare(rng.random((2000, 8)) < rates[rng.integers(N_CLUSTERS, size=2000)])
    start = replace(make_state((1, 1)), feature_probs=jnp.asarray(rates, jnp.float32))
    runs = jax.tree.map(lambda leaf: leaf[None], _public._parameters(start))
    ascent, objectives = _momentum.climb(_momentum.at_rest(runs), data, 60)
    plain = hbbmm.run(start, data, 240)[1].objective
    assert np.diff(objectives[:, 0]).min() >= 0
    assert objectives[-1, 0] > plain[-1]
    end = replace(start, weights=ascent.state.weights[0], feature_probs=ascent.state.items[0][0])
    reached = hbbmm.step(end, data)[1].objective
    assert abs(reached - objectives[-1, 0]) < 0.05


def test_a_cluster_of_weight_zero_stays_off():
    state = replace(make_state((2, 2)), weights=jnp.array([0.5, 0.0, 0.5]))
    state, info = hbbmm.run(state, hbbmm.prepare(make_table()[0]), 8)
    assert state.weights[1] == 0
    assert np.isfinite(info.objective).all()


@pytest.mark.parametrize("a", [-0.05, 0.5, np.nan, 1e12])
def test_a_traced_prior_without_a_mode_gives_nan(a):
    state, info = hbbmm.run(make_state((a, 2)), hbbmm.prepare(make_table()[0]), 8)
    assert np.isnan(state.feature_probs).all()
    assert np.isnan(info.objective).all()


def test_states_are_frozen_and_keyword_only():
    state = make_state((1, 1))
    with pytest.raises(FrozenInstanceError):
        state.weights = None
    with pytest.raises(TypeError):
        hbbmm.State(*jax.tree.leaves(state))


@pytest.mark.parametrize(
    ("X", "weights", "message"),
    [
        ([[0, 2]], None, "only 0, 1 and NaN"),
        ([[0, 0.3]], None, "only 0, 1 and NaN"),
        ([0, 1], None, "rows and columns"),
        ([[0, 1]], [1, 1], "has 1 rows"),
        ([[0, 1]], [-1], "not negative"),
    ],
)
@pytest.mark.parametrize("convert", [np.asarray, jnp.asarray])
def test_prepare_refuses(convert, X, weights, message):
    with pytest.raises(ValueError, match=message):
        hbbmm.prepare(convert(X), sample_weight=weights and convert(weights))


@pytest.mark.parametrize("prior", [(-1, 2), (0.5, 1), (np.nan, 2), (2, 2, 2), 2])
def test_init_refuses_a_prior_without_a_mode(prior):
    data = hbbmm.prepare(np.eye(3))
    with pytest.raises(ValueError, match="feature_prior must be"):
        hbbmm.init(jax.random.key(0), data, 2, feature_prior=prior)
