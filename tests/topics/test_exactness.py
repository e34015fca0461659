"""Chains from one fixed start must reach the enumerated posterior; wrong kernels must not."""

from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import sparse, stats

from dlda_jax.core import dlda
from dlda_jax.core._kernels.random import seeds
from dlda_jax.core.dlda._blocked import N_SWEEP_SEEDS, exact_sweep
from dlda_jax.core.dlda._corpus import lay_out
from dlda_jax.core.dlda._reference import reference_sweep
from dlda_jax.core.dlda._start import random_topics

# (document, word) in the layout's order, which is by word. Document 2 is auxiliary.
TOKENS = [(0, 0), (0, 0), (2, 0), (0, 1), (2, 1)]
COUNTS = np.array([[2, 1, 0], [0, 0, 0], [1, 1, 0]], np.int32)
IS_AUXILIARY = [False, False, True]
N_CHAINS, N_SWEEPS = 6000, 40

SPLIT = {"n_topics": 3, "n_auxiliary_topics": 1}
GAMMA = {**SPLIT, "doc_topic_prior": (0.4, 1.1), "topic_word_prior": (1.2, 0.3)}
MODELS = {
    "gamma": {**GAMMA, "switch_prior": (1.5, 0.4)},
    "gamma, one domain": {**GAMMA, "switch_prior": (0.5, 0.0)},
    "alpha": {**SPLIT, "doc_topic_prior": ((0.9, 0.3), (0.2, 1.4)), "topic_word_prior": 0.5},
    "alpha, zeros": {**SPLIT, "doc_topic_prior": ((0.6, 0.5), (0, 1)), "topic_word_prior": 0.4},
    "alpha, crossed": {**SPLIT, "doc_topic_prior": ((0, 0.5), (0.7, 0)), "topic_word_prior": 0.4},
    "lda": {"n_topics": 3, "doc_topic_prior": 0.6, "topic_word_prior": 0.3},
}
SEEDED = [[2.0, 0.2, 0.1], [0.3, 0.3, 1.5], [0.1, 0.9, 0.4]]
VECTORS = {
    "gamma": {**MODELS["gamma"], "doc_topic_prior": (1.3, 0.2, 0.7), "topic_word_prior": SEEDED},
    "alpha": {**SPLIT, "doc_topic_prior": ((1, 0.2, 0.4), (0, 0, 2)), "topic_word_prior": SEEDED},
    "lda": {"n_topics": 3, "doc_topic_prior": (0.1, 0.6, 2), "topic_word_prior": (1.5, 0.1, 0.4)},
}


def priors_of(model):
    if "switch_prior" in model:
        return dlda.gamma_priors(**model)
    return dlda.alpha_priors(**model) if "n_auxiliary_topics" in model else dlda.lda_priors(**model)


def tiny_corpus(counts=COUNTS, n_words=4):
    """Two blocks that split the documents, with padding tokens, documents and words."""
    return lay_out(
        sparse.csr_array(counts),
        n_targets=2,
        first=(0, 0),
        shape=(4, n_words),
        blocks=(2, 3),
        word_counts=counts.sum(axis=0),
        longest=3,
    )


@jax.jit
def run_chains(corpus, priors, start, n_sweeps, warm_up, burn_in):
    def chain(key):
        state, _ = jax.lax.fori_loop(
            0,
            n_sweeps,
            lambda _, carry: dlda.run(
                key, carry[0], corpus, priors, n_iter=1, warm_up=warm_up, burn_in=burn_in
            ),
            (start, dlda.Info(iteration=jnp.zeros(1, "i4"), log_joint=jnp.zeros(1, "f4"))),
        )
        return state._topic.ravel(), dlda.estimate(state, corpus, priors)

    return jax.vmap(chain)(jax.random.split(jax.random.key(1), N_CHAINS))


def sample(priors, *, corpus=None, n_sweeps=N_SWEEPS, warm_up=0, burn_in=10**6):
    corpus = corpus or tiny_corpus()
    start = dlda.init(jax.random.key(0), corpus, priors)
    return run_chains(corpus, priors, start, n_sweeps, warm_up, burn_in)


def tuned_sweep(key, *arguments):
    return exact_sweep(seeds(key, N_SWEEP_SEEDS), *arguments)


@partial(jax.jit, static_argnums=0)
def only_sweeps(sweep, corpus, priors, n_sweeps=N_SWEEPS):
    """The final topics alone, which compile much faster than `run`."""
    start = random_topics(seeds(jax.random.key(0), 2), corpus, priors)

    def chain(key):
        def advance(at, topic):
            return sweep(jax.random.fold_in(key, at), topic, corpus, priors)

        return jax.lax.fori_loop(0, n_sweeps, advance, start).ravel()

    return jax.vmap(chain)(jax.random.split(jax.random.key(1), N_CHAINS))


def p_value(posterior, topics):
    n_tokens = posterior.states.shape[1]
    index = np.ravel_multi_index(np.asarray(topics).T[:n_tokens], (posterior.n_topics,) * n_tokens)
    found = np.bincount(index, minlength=len(posterior.states))
    expected = posterior.probability * len(index)
    if found[expected == 0].any():
        return 0.0
    is_rare = expected < 5
    found, expected = ([*part[~is_rare], part[is_rare].sum()] for part in (found, expected))
    cells = slice(None) if expected[-1] else slice(-1)
    return stats.chisquare(found[cells], expected[cells]).pvalue


@pytest.mark.parametrize("name", MODELS)
def test_chains_reach_the_enumerated_posterior(exact, name):
    topics, _ = sample(priors_of(MODELS[name]))
    assert p_value(exact(TOKENS, 3, IS_AUXILIARY, MODELS[name]), topics) > 1e-3


@pytest.mark.parametrize("name", ["gamma", "alpha", pytest.param("lda", marks=pytest.mark.slow)])
def test_a_prior_for_each_topic_and_word_stays_exact(exact, name):
    topics = only_sweeps(tuned_sweep, tiny_corpus(), priors_of(VECTORS[name]))
    assert p_value(exact(TOKENS, 3, IS_AUXILIARY, VECTORS[name]), topics) > 1e-3
    mixed_up = {**VECTORS[name], "topic_word_prior": np.flip(VECTORS[name]["topic_word_prior"])}
    assert p_value(exact(TOKENS, 3, IS_AUXILIARY, mixed_up), topics) < 1e-9


@pytest.mark.slow
@pytest.mark.parametrize("model", [VECTORS["gamma"], VECTORS["alpha"]], ids=["gamma", "alpha"])
def test_the_reference_kernels_reach_the_enumerated_posterior(exact, model):
    topics = only_sweeps(reference_sweep, tiny_corpus(), priors_of(model), 15)
    assert p_value(exact(TOKENS, 3, IS_AUXILIARY, model), topics) > 1e-3


def test_exact_sweeps_undo_the_bias_of_the_warm_up(exact):
    topics, _ = sample(priors_of(MODELS["gamma"]), warm_up=10)
    assert p_value(exact(TOKENS, 3, IS_AUXILIARY, MODELS["gamma"]), topics) > 1e-3


@pytest.mark.parametrize(
    "mistake",
    [
        pytest.param(
            {"doc_topic_prior": (1.2, 0.3), "topic_word_prior": (0.4, 1.1)},
            id="alpha and beta swapped, as the paper prints them",
        ),
        pytest.param({"switch_prior": (0.4, 1.5)}, id="own and other domain swapped"),
        pytest.param({"topic_word_prior": 0.3}, id="one beta for both blocks"),
    ],
)
def test_kernels_with_misplaced_priors_fail(exact, mistake):
    topics, _ = sample(priors_of({**MODELS["gamma"], **mistake}))
    assert p_value(exact(TOKENS, 3, IS_AUXILIARY, MODELS["gamma"]), topics) < 1e-9


def test_updating_all_tokens_from_stale_counts_fails(exact):
    # The warm-up's kernel, which is why no sample may come from it.
    topics, _ = sample(priors_of(MODELS["gamma"]), warm_up=N_SWEEPS)
    assert p_value(exact(TOKENS, 3, IS_AUXILIARY, MODELS["gamma"]), topics) < 1e-9


@pytest.mark.slow
@pytest.mark.parametrize(
    ("alpha", "beta"), [(0.002, 0.002), (np.array([1, 3, 2]) / 1000, np.array(SEEDED) / 500)]
)
def test_priors_small_enough_to_underflow_stay_exact(exact, alpha, beta):
    model = {**SPLIT, "doc_topic_prior": alpha, "topic_word_prior": beta, "switch_prior": (1, 2)}
    counts = np.array([[1, 0, 0], [0, 0, 0], [0, 0, 0]], np.int32)
    topics = only_sweeps(tuned_sweep, tiny_corpus(counts), priors_of(model), 100)
    assert p_value(exact([(0, 0)], 3, IS_AUXILIARY, model), topics) > 1e-3


@pytest.mark.slow
def test_topics_in_several_groups_of_lanes_stay_exact(exact):
    model = {**MODELS["gamma"], "n_topics": 19, "n_auxiliary_topics": 8}
    counts = np.array([[2, 0, 0], [0, 0, 0], [0, 0, 0]], np.int32)
    topics = only_sweeps(tuned_sweep, tiny_corpus(counts), priors_of(model))
    assert p_value(exact([(0, 0), (0, 0)], 3, IS_AUXILIARY, model), topics) > 1e-3


@pytest.mark.parametrize("name", ["gamma", "alpha, zeros", "lda"])
def test_averages_are_the_posterior_means(exact, name):
    _, estimates = sample(priors_of(MODELS[name]), n_sweeps=60, burn_in=20)
    assert_posterior_means(exact(TOKENS, 3, IS_AUXILIARY, MODELS[name]), estimates)


def assert_posterior_means(posterior, estimates):
    for field, expected in posterior.mean.items():
        found = np.asarray(getattr(estimates, field))[(slice(None), *map(slice, expected.shape))]
        error = found.std(axis=0) / np.sqrt(N_CHAINS)
        # Scaling each chain's mean to sum to 1 leaves a bias of order 1 / samples.
        assert np.all(np.abs(found.mean(axis=0) - expected) < 5 * error + 1e-3), field


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_log_joint_and_estimate_of_one_state_equal_the_definition(exact, model):
    corpus, priors = tiny_corpus(), priors_of(model)
    state = dlda.init(jax.random.key(3), corpus, priors)
    state, info = dlda.step(jax.random.key(4), state, corpus, priors)
    expected = exact(TOKENS, 3, IS_AUXILIARY, model).given(np.ravel(state._topic)[:5])
    assert float(info.log_joint) == pytest.approx(expected.pop("log_joint"), abs=1e-3)
    found = dlda.estimate(state, corpus, priors)
    for field, value in expected.items():
        cells = tuple(map(slice, value.shape))
        np.testing.assert_allclose(getattr(found, field)[cells], value, atol=1e-6, err_msg=field)


def test_gamma_equals_alpha_when_its_switch_prior_is_the_sum_of_alphas(exact):
    shared = {**SPLIT, "topic_word_prior": 0.5}
    gamma = {**shared, "doc_topic_prior": (0.5, 1), "switch_prior": (1, 1)}
    gamma = exact(TOKENS, 3, IS_AUXILIARY, gamma)
    priors = dlda.alpha_priors(**shared, doc_topic_prior=((0.5, 1), (0.5, 1)))
    assert p_value(gamma, sample(priors)[0]) > 1e-3


def test_one_uniform_for_a_whole_document_fails(exact):
    corpus = tiny_corpus()
    corpus = replace(corpus, _position=np.zeros_like(corpus._position))
    topics, _ = sample(priors_of(MODELS["gamma"]), corpus=corpus)
    assert p_value(exact(TOKENS, 3, IS_AUXILIARY, MODELS["gamma"]), topics) < 1e-9


def test_log_joint_and_its_gradient_in_vector_priors_equal_the_definition(exact):
    model, corpus = VECTORS["gamma"], dlda.make_corpus(COUNTS[:2], auxiliary=COUNTS[2:])
    values = {name: np.float32(value) for name, value in model.items() if name.endswith("prior")}
    topics, by_document = [0, 2, 1, 2, 0], sorted(TOKENS)
    state = dlda.init_from_tokens(topics, corpus, priors_of(model))

    def defined(name, change):
        posterior = exact(by_document[:1], 3, IS_AUXILIARY, {**model, name: model[name] + change})
        posterior.document, posterior.word = np.transpose(by_document)
        return posterior.given(topics)["log_joint"]

    def ours(values):
        return dlda.log_joint(state, corpus, priors_of(model | values))

    found, gradient = jax.jit(jax.value_and_grad(ours))(values)
    assert found == pytest.approx(defined("switch_prior", np.zeros(2)), abs=1e-3)
    for name, value in values.items():
        steps = 1e-5 * np.eye(value.size).reshape(-1, *value.shape)
        slopes = [(defined(name, step) - defined(name, -step)) / 2e-5 for step in steps]
        np.testing.assert_allclose(gradient[name].ravel(), slopes, atol=1e-3)


@pytest.mark.slow
def test_a_cards_kernels_stay_exact(exact, as_on_a_card):
    priors, corpus = priors_of(VECTORS["gamma"]), tiny_corpus(n_words=3)
    topics, estimates = sample(priors, corpus=corpus, n_sweeps=60, burn_in=20)
    posterior = exact(TOKENS, 3, IS_AUXILIARY, VECTORS["gamma"])
    assert p_value(posterior, topics) > 1e-3
    assert_posterior_means(posterior, estimates)
