"""Chains from one fixed start must reach the enumerated posterior; wrong kernels must not."""

from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import sparse, stats

from dlda_jax.core import dlda
from dlda_jax.core.dlda import _chain, _driver
from dlda_jax.core.dlda._lay_out import PartShape, Totals, lay_out
from dlda_jax.core.dlda._reference import reference_collapsed_step

# (document, word). Document 2 is auxiliary, so only document 0 can be short.
TOKENS = [(0, 0), (0, 0), (0, 1), (2, 0), (2, 1)]
COUNTS = np.array([[2, 1, 0], [0, 0, 0], [1, 1, 0]], np.int32)
IS_AUXILIARY = [False, False, True]
N_CHAINS, N_SWEEPS = 6000, 40
# Both have padding, and blocks that split a document.
BOTH = [PartShape(rows=2, blocks=4, tokens=2, longest=4), PartShape(rows=2, blocks=3, tokens=1)]
LONG = [PartShape(rows=3, blocks=2, tokens=3)]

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
}


ROWS = ((1.2, 0, 0.3), (1, 1, 1), (0.2, 0.9, 0))
BY_DOCUMENT = {name: {**MODELS[name], "doc_topic_prior": ROWS} for name in ("gamma", "alpha")}


def priors_of(model):
    if "switch_prior" in model:
        return dlda.gamma_priors(**model)
    return dlda.alpha_priors(**model) if "n_auxiliary_topics" in model else dlda.lda_priors(**model)


def tiny_corpus(counts=COUNTS, shape=(4, 4), parts=BOTH):
    totals = Totals(counts.sum(axis=0), 3)
    return lay_out(sparse.csr_array(counts), 2, shape, parts, totals)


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
        return dlda.token_topics(state, corpus), dlda.estimate(state, corpus, priors)

    return jax.vmap(chain)(jax.random.split(jax.random.key(1), N_CHAINS))


def sample(priors, *, corpus=None, n_sweeps=N_SWEEPS, warm_up=0, burn_in=10**6):
    corpus = corpus or tiny_corpus()
    start = dlda.init(jax.random.key(0), corpus, priors)
    return run_chains(corpus, priors, start, n_sweeps, warm_up, burn_in)


def tuned_sweep(key, state, corpus, priors, change=lambda turn: turn):
    call = _chain._caller(_chain._seed(key), state.iteration, corpus, priors)

    def changed(function, kind, *arrays):
        return call(lambda turn, *given: function(change(turn), *given), kind, *arrays)

    topic = _driver.exact_sweep(changed, state._topic)
    return replace(state, _topic=topic, iteration=state.iteration + 1)


def all_at_once(*arguments):
    return tuned_sweep(*arguments, lambda turn: turn._replace(is_sample=True))


def reference_sweep(*arguments):
    return dlda.reference_step(*arguments)[0]


@partial(jax.jit, static_argnums=0)
def only_sweeps(sweep, corpus, priors, n_sweeps=N_SWEEPS):
    """The final topics alone, which compile much faster than `run`."""
    start = dlda.init(jax.random.key(0), corpus, priors)

    def chain(key):
        end = jax.lax.fori_loop(0, n_sweeps, lambda _, at: sweep(key, at, corpus, priors), start)
        return dlda.token_topics(end, corpus)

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


@pytest.mark.parametrize("name", ["gamma", "alpha"])
def test_a_prior_for_each_topic_and_word_stays_exact(exact, name):
    topics = only_sweeps(tuned_sweep, tiny_corpus(shape=(4, 3)), priors_of(VECTORS[name]))
    assert p_value(exact(TOKENS, 3, IS_AUXILIARY, VECTORS[name]), topics) > 1e-3
    mixed_up = {**VECTORS[name], "topic_word_prior": np.flip(VECTORS[name]["topic_word_prior"])}
    assert p_value(exact(TOKENS, 3, IS_AUXILIARY, mixed_up), topics) < 1e-9


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "sweep"),
    [(BY_DOCUMENT["gamma"], reference_sweep), (VECTORS["gamma"], reference_collapsed_step)],
)
def test_the_reference_kernels_reach_the_enumerated_posterior(exact, model, sweep):
    topics = only_sweeps(sweep, tiny_corpus(shape=(3, 3), parts=LONG), priors_of(model), 15)
    assert p_value(exact(TOKENS, 3, IS_AUXILIARY, model), topics) > 1e-3


@pytest.mark.parametrize("name", ["gamma", "alpha"])
def test_a_prior_for_each_document_stays_exact_and_its_zeros_bar_topics(exact, name):
    corpus, model = tiny_corpus(shape=(3, 4), parts=LONG), BY_DOCUMENT[name]
    topics = only_sweeps(tuned_sweep, corpus, priors_of(model))
    assert p_value(exact(TOKENS, 3, IS_AUXILIARY, model), topics) > 1e-3
    swapped = {**model, "doc_topic_prior": ((0.3, 0, 1.2), (1, 1, 1), (0.9, 0.2, 0))}
    assert p_value(exact(TOKENS, 3, IS_AUXILIARY, swapped), topics) < 1e-9


def test_short_documents_of_unequal_length_stay_exact_unless_their_tokens_move_together(exact):
    counts, tokens = np.int32([[1, 1, 0], [2, 0, 1]]), [(0, 0), (0, 1), (1, 0), (1, 0), (1, 2)]
    corpus, model = tiny_corpus(counts, parts=BOTH[:1]), {**MODELS["lda"], "doc_topic_prior": 0.3}
    posterior = exact(tokens, 3, [False, False], model)
    assert p_value(posterior, only_sweeps(tuned_sweep, corpus, priors_of(model))) > 1e-3
    assert p_value(posterior, only_sweeps(all_at_once, corpus, priors_of(model))) < 1e-9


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
    ("alpha", "beta", "parts"),
    [
        (0.002, 0.002, BOTH[:1]),
        (0.002, 0.002, LONG),
        (np.array([1, 3, 2]) / 1000, np.array(SEEDED) / 500, LONG),
    ],
)
def test_priors_small_enough_to_underflow_stay_exact(exact, alpha, beta, parts):
    model = {**SPLIT, "doc_topic_prior": alpha, "topic_word_prior": beta, "switch_prior": (1, 2)}
    counts = np.array([[1, 0, 0], [0, 0, 0], [0, 0, 0]], np.int32)
    topics = only_sweeps(tuned_sweep, tiny_corpus(counts, (4, 3), parts), priors_of(model), 100)
    assert p_value(exact([(0, 0)], 3, IS_AUXILIARY, model), topics) > 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("parts", [BOTH[:1], LONG], ids=["short", "long"])
def test_topics_in_several_lines_and_groups_of_lanes_keep_their_posterior(exact, parts):
    model = {**MODELS["gamma"], "n_topics": 27, "n_auxiliary_topics": 14}
    corpus = tiny_corpus(np.int32([[2, 0, 0], [0, 0, 0], [0, 0, 0]]), parts=parts)
    posterior = exact([(0, 0), (0, 0)], 3, IS_AUXILIARY, model)
    if parts is LONG:
        topics = only_sweeps(tuned_sweep, corpus, priors_of(model))
    else:
        topics, estimates = sample(priors_of(model), corpus=corpus, burn_in=20)
        assert_posterior_means(posterior, estimates)
    assert p_value(posterior, topics) > 1e-3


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
    expected = exact(TOKENS, 3, IS_AUXILIARY, model).given(
        np.array(dlda.token_topics(state, corpus))
    )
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
def test_a_gpus_kernels_stay_exact(exact, as_on_a_gpu):
    priors, corpus = priors_of(VECTORS["gamma"]), tiny_corpus(shape=(4, 3))
    topics, estimates = sample(priors, corpus=corpus, n_sweeps=60, burn_in=20)
    posterior = exact(TOKENS, 3, IS_AUXILIARY, VECTORS["gamma"])
    assert p_value(posterior, topics) > 1e-3
    assert_posterior_means(posterior, estimates)
