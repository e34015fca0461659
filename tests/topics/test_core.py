import doctest
import itertools
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import sparse

from dlda_jax.core import dlda
from dlda_jax.core.dlda import _lay_out

KEY = jax.random.key(0)
PLAN = {"warm_up": 3, "burn_in": 5, "thin": 2}


@pytest.fixture(scope="module")
def setting(planted):
    corpus = dlda.make_corpus(planted().X, auxiliary=planted().auxiliary)
    priors = dlda.gamma_priors(4, n_auxiliary_topics=3)
    return dlda.init(jax.random.key(1), corpus, priors), corpus, priors


def assert_same(one, other):
    jax.tree.map(np.testing.assert_array_equal, one, other)


@pytest.mark.slow
def test_the_module_example_runs():
    result = doctest.testmod(dlda)
    assert result.attempted > 0
    assert result.failed == 0


@pytest.mark.slow
def test_two_runs_equal_one_of_twice_the_length(setting):
    start, *model = setting
    half, _ = dlda.run(KEY, start, *model, n_iter=6, **PLAN)
    both, second = dlda.run(KEY, half, *model, n_iter=6, **PLAN)
    whole, trace = dlda.run(KEY, start, *model, n_iter=12, trace_every=5, **PLAN)
    assert_same(both, whole)
    assert trace.iteration.tolist() == [5, 10, 12]
    assert trace.log_joint[-1] == second.log_joint[-1]


def test_run_is_step_repeated_and_keeps_every_token(setting, planted):
    start, *model = setting
    state = start
    for _ in range(6):
        state, info = dlda.step(KEY, state, *model)
    ran, trace = dlda.run(KEY, start, *model, n_iter=6, warm_up=0, burn_in=5, thin=2)
    assert_same(dlda.topic_counts(state, *model), dlda.topic_counts(ran, *model))
    np.testing.assert_allclose(info.log_joint, trace.log_joint[-1], rtol=1e-6)
    by_document, by_word = dlda.topic_counts(state, *model)
    counts = sparse.vstack([planted().X, planted().auxiliary]).toarray()
    assert by_word.dtype == by_document.dtype == np.int32
    assert_same((by_document.sum(axis=1), by_word.sum(axis=0)), (counts.sum(1), counts.sum(0)))


@pytest.mark.slow
def test_priors_can_be_built_and_varied_under_vmap(setting):
    start, corpus, priors = setting

    def sweep(beta):
        varied = dlda.gamma_priors(4, n_auxiliary_topics=3, topic_word_prior=beta)
        return dlda.step(KEY, start, corpus, varied)[1].log_joint

    found = jax.jit(jax.vmap(sweep))(jnp.array([0.05, 5.0]))
    assert abs(found[0] / dlda.step(KEY, start, corpus, priors)[1].log_joint - 1) < 1e-2
    assert abs(found[1] - found[0]) > 100


@pytest.mark.slow
def test_accelerator_blocks_fill_a_gpu_and_give_the_same_chain(monkeypatch):
    counts = np.random.default_rng(0).poisson(2.0, (300, 150))
    priors = dlda.lda_priors(10)

    def sweep():
        corpus = dlda.make_corpus(counts)
        state, _ = dlda.step(KEY, dlda.init(KEY, corpus, priors), corpus, priors)
        return len(corpus._parts[0].word), dlda.topic_counts(state, corpus, priors)

    monkeypatch.setattr(jax, "default_backend", lambda: "cpu")
    n_cpu_blocks, on_cpu = sweep()
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    n_gpu_blocks, on_gpu = sweep()
    assert (n_cpu_blocks, n_gpu_blocks) == (3, 1)
    assert_same(on_cpu, on_gpu)
    assert _lay_out.block_shape(10**8, "gpu")[1] > 4_000_000


def test_every_entry_point_lowers_for_cuda_without_float_scatters(setting, assert_lowers_for_cuda):
    _, corpus, priors = setting
    tree = jax.tree.structure((corpus, priors))

    def everything(seed, *leaves):
        key, (corpus, priors) = jax.random.key(seed), tree.unflatten(leaves)
        state, info = dlda.step(key, dlda.init(key, corpus, priors), corpus, priors)
        state, trace = dlda.run(key, state, corpus, priors, n_iter=4, **PLAN)
        means = dlda.estimate(state, corpus, priors)
        shares = dlda.infer(means.topic_word, priors, jnp.arange(3), jnp.ones(3, int))
        built = dlda.lda_priors(4, doc_topic_prior=shares[0])
        counts = dlda.topic_counts(state, corpus, priors)
        again = dlda.init_from_topics(key, means.topic_word, corpus, priors)
        return jax.tree.leaves(
            (info, trace, means, built, counts, dlda.token_topics(again, corpus))
        )

    module = assert_lowers_for_cuda(everything, 0, *jax.tree.leaves((corpus, priors)))
    lines = module.splitlines()
    bodies = [lines[at + 1] for at, line in enumerate(lines) if '"stablehlo.scatter"' in line]
    assert bodies
    assert all("tensor<i32>" in body for body in bodies)


def test_what_the_builders_return_needs_no_transfer(setting):
    state, corpus, priors = setting
    on_host = jax.device_get(corpus)
    with jax.transfer_guard("disallow"):
        assert jax.device_get(dlda.step(KEY, state, corpus, priors)[0].iteration) == 1
        with pytest.raises(jax.errors.JaxRuntimeError, match="Disallowed host-to-device"):
            dlda.step(KEY, state, on_host, priors)


def test_estimates_are_never_of_samples_that_no_longer_apply(setting):
    start, corpus, priors = setting
    other = dlda.gamma_priors(4, n_auxiliary_topics=3, topic_word_prior=0.06)

    def run(state, priors, burn_in):
        return dlda.run(KEY, state, corpus, priors, n_iter=6, warm_up=0, burn_in=burn_in, thin=1)[0]

    def is_cleared(state, priors):
        averaged, present = (
            dlda.estimate(one, corpus, priors).topic_word
            for one in (state, dlda.clear_averages(state))
        )
        return np.array_equal(averaged, present)

    sampled = run(start, priors, 2)
    assert not is_cleared(sampled, priors)
    assert is_cleared(sampled, other)
    assert is_cleared(dlda.step(KEY, sampled, corpus, priors)[0], priors)
    assert run(sampled, priors, 2)._sums.n_samples == 10
    assert run(sampled, other, 2)._sums.n_samples == 6
    assert_same(run(sampled, priors, 9), run(run(start, priors, 9), priors, 9))


def test_token_topics_run_by_document_and_word_and_start_a_chain(setting, planted):
    state, corpus, priors = setting
    counts = sparse.vstack([planted().X, planted().auxiliary]).toarray()
    document, word = (np.repeat(axis, counts[counts > 0]) for axis in np.nonzero(counts))
    topics = dlda.token_topics(state, corpus)
    by_document, by_word = np.zeros((len(counts), 4), int), np.zeros((4, 60), int)
    np.add.at(by_document, (document, topics), 1)
    np.add.at(by_word, (topics, word), 1)
    assert_same(dlda.topic_counts(*setting), (by_document, by_word))
    again = dlda.init_from_tokens(topics, corpus, priors)
    assert_same(dlda.token_topics(again, corpus), topics)
    traced = np.asarray(jax.jit(dlda.token_topics)(state, corpus))
    assert_same(traced[traced >= 0], topics)
    barring = dlda.gamma_priors(4, n_auxiliary_topics=3, switch_prior=(1, 0))
    for given, message in [(topics[1:], "each of"), (topics + 1, "0 to 3"), (topics, "bars")]:
        with pytest.raises(ValueError, match=message):
            dlda.init_from_tokens(given, corpus, barring)


def test_a_chain_starts_from_given_topics(setting, planted):
    _, corpus, priors = setting
    owner = np.arange(60) % 4
    state = dlda.init_from_topics(KEY, np.eye(4)[:, owner], corpus, priors)
    _, by_word = dlda.topic_counts(state, corpus, priors)
    assert np.asarray(by_word)[owner, np.arange(60)].sum() == by_word.sum()
    for bad, message in [(np.ones((4, 59)), "60 words"), (np.zeros((4, 60)), "row of zeros")]:
        with pytest.raises(ValueError, match=message):
            dlda.init_from_topics(KEY, bad, corpus, priors)


@pytest.mark.slow
def test_memory_follows_tokens_and_counts_stay_exact():
    rows = np.arange(100_001)
    counts = sparse.csr_array((np.where(rows, 3, 100_000), (rows, rows % 50)))
    corpus, priors = dlda.make_corpus(counts), dlda.lda_priors(4)
    assert sum(leaf.nbytes for leaf in jax.tree.leaves(corpus)) < 16 * counts.sum()
    state, info = dlda.step(KEY, dlda.init(KEY, corpus, priors), corpus, priors)
    by_document, by_word = dlda.topic_counts(state, corpus, priors)
    assert (by_document[0].sum(), by_word[:, 0].sum()) == (100_000, 106_000)
    assert np.isfinite(info.log_joint)


@pytest.mark.slow
def test_scratch_memory_does_not_grow_with_tokens_times_topics():
    corpus, priors = dlda.make_corpus(np.full((100, 100), 100)), dlda.lda_priors(200)
    state = jax.eval_shape(dlda.init, KEY, corpus, priors)
    usage = dlda.step.lower(KEY, state, corpus, priors).compile().memory_analysis()
    assert usage.temp_size_in_bytes < 10**6 * 200 // 4


def test_inference_is_exact_for_one_token_and_ignores_padding():
    topic_word = jnp.array([[0.7, 0.3], [0.1, 0.9], [0.4, 0.6]])
    priors = dlda.alpha_priors(3, n_auxiliary_topics=1, doc_topic_prior=((0.5, 0.2), (0, 1)))
    prior = np.array([0.5, 0.5, 0.2])
    posterior = prior * topic_word[:, 0] / (prior @ topic_word[:, 0])

    def infer(words, counts, **options):
        return dlda.infer(topic_word, priors, jnp.array(words), jnp.array(counts), **options)

    np.testing.assert_allclose(infer([0, 99], [1, 0]), (prior + posterior) / 2.2, rtol=1e-5)
    np.testing.assert_allclose(infer([0, 1], [4, 2], is_auxiliary=True), [0, 0, 1])
    assert np.isnan(infer([0, 2], [1, 1])).all()
    assert np.isnan(infer([0, -1], [1, 1])).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dlda.make_corpus([1, 2]), "documents, words"),
        (lambda: dlda.make_corpus([[1, -2]]), "column 1 is -2"),
        (lambda: dlda.make_corpus([[np.nan]]), "whole counts"),
        (lambda: dlda.make_corpus([[2**31]]), "int32"),
        (lambda: dlda.make_corpus([[1]], auxiliary=[[1, 2]]), "1 columns but auxiliary has 2"),
        (lambda: dlda.lda_priors(0), "n_topics"),
        (lambda: dlda.lda_priors(2, topic_word_prior=0), "topic_word_prior must lie"),
        (lambda: dlda.lda_priors(3, doc_topic_prior=(1, 2)), "a number or 3 numbers"),
        (lambda: dlda.lda_priors(3, topic_word_prior=np.ones((2, 9))), "3 topics, words"),
        (
            lambda: dlda.alpha_priors(3, n_auxiliary_topics=1, doc_topic_prior=[[1, 0, 1]] * 2),
            "all topics of a kind",
        ),
        (lambda: dlda.gamma_priors(2, n_auxiliary_topics=2), "from 0 to 1"),
        (lambda: dlda.gamma_priors(2, n_auxiliary_topics=1, switch_prior=(1, 2, 3)), "a pair"),
        (
            lambda: dlda.alpha_priors(2, n_auxiliary_topics=1, doc_topic_prior=((1, 0), (0, 0))),
            "0 for every topic of the auxiliary",
        ),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_traced_prior_that_is_out_of_range_gives_nan(setting):
    state, corpus, _ = setting

    def results(alpha, beta, gamma):
        given = {"doc_topic_prior": alpha, "topic_word_prior": beta, "switch_prior": gamma}
        priors = dlda.gamma_priors(4, n_auxiliary_topics=3, **given)
        means = dlda.estimate(state, corpus, priors)
        shares = dlda.infer(jnp.ones((4, 2)), priors, jnp.arange(2), jnp.ones(2, int))
        return jnp.stack([dlda.log_joint(state, corpus, priors), means.topic_word[0, 0], shares[0]])

    traced = jax.jit(results)
    assert np.isfinite(traced(0.1, 0.1, 0.1)).all()
    assert np.isnan(traced(0.1, 0.1, 0.0)).all()
    for place, wrong in itertools.product(range(3), (-0.05, np.nan, 1e9)):
        assert np.isnan(traced(*(wrong if at == place else 0.1 for at in range(3)))).all()


def test_a_state_of_another_corpus_is_refused(setting, planted):
    state, _, priors = setting
    same_size = dlda.make_corpus(planted().X[::-1], auxiliary=planted().auxiliary)
    for function in (dlda.estimate, dlda.topic_counts, dlda.log_joint, partial(dlda.step, KEY)):
        with pytest.raises(ValueError, match="another corpus"):
            function(state, corpus=same_size, priors=priors)
    with pytest.raises(ValueError, match="another corpus"):
        jax.jit(dlda.step)(KEY, state, dlda.make_corpus([[1, 2]]), priors)


@pytest.mark.slow
def test_older_and_other_kinds_of_key_work(setting):
    typed = dlda.step(KEY, *setting)
    assert_same(dlda.step(jax.random.PRNGKey(0), *setting), typed)
    other, _ = dlda.step(jax.random.key(0, impl="rbg"), *setting)
    by_word = [dlda.topic_counts(state, *setting[1:])[1] for state in (other, typed[0])]
    assert_same(by_word[0].sum(axis=0), by_word[1].sum(axis=0))
    assert (by_word[0] != by_word[1]).any()
