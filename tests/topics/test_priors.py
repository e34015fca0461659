"""What the estimators let a user give or learn: priors, and topics to start from."""

import jax
import numpy as np
import pytest
from scipy import sparse

import dlda_jax
from dlda_jax import DLDA, LDA
from dlda_jax.core import dlda
from dlda_jax.datasets import make_corpus


@pytest.mark.slow
@pytest.mark.parametrize("alpha", [[0.3] * 5, [0.05, 0.1, 0.2, 0.4, 0.8]])
def test_learned_priors_are_those_that_drew_the_corpus(alpha):
    rng = np.random.default_rng(0)
    topics = rng.dirichlet(np.full(300, 0.15), 5)
    X = rng.multinomial(60, rng.dirichlet(alpha, 600) @ topics)
    model = LDA(5, doc_topic_prior="learn", topic_word_prior="learn", random_state=0)
    # From a random start, topics of such unequal sizes are seldom all found.
    model.fit(X, topic_word=topics if np.ptp(alpha) else None)
    np.testing.assert_allclose(np.sort(model.doc_topic_prior_), alpha, rtol=1 / 3)
    assert model.topic_word_prior_ == pytest.approx(0.15, rel=1 / 3)


@pytest.mark.slow
@pytest.mark.parametrize(("variant", "shape"), [("gamma", (4,)), ("alpha", (2, 4))])
def test_learned_priors_are_saved_and_can_be_given_again(planted, tmp_path, variant, shape):
    def fit(**priors):
        model = DLDA(4, variant=variant, n_iter=40, random_state=0, **priors)
        return model.fit(planted().X, auxiliary=planted().auxiliary)

    model = fit(doc_topic_prior="learn", topic_word_prior="learn")
    assert (model.doc_topic_prior_.shape, model.topic_word_prior_.shape) == (shape, (2,))
    assert len(np.unique(model.doc_topic_prior_)) > 2
    dlda_jax.save(model, tmp_path / "model.npz")
    loaded = dlda_jax.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.transform(planted().X), model.transform(planted().X))
    again = fit(doc_topic_prior=loaded.doc_topic_prior_, topic_word_prior=loaded.topic_word_prior_)
    np.testing.assert_array_equal(again.doc_topic_prior_, model.doc_topic_prior_)


@pytest.mark.slow
def test_two_topics_of_one_block_are_not_taken_for_two_blocks(planted):
    with pytest.raises(ValueError, match="use LDA"):
        DLDA(2, doc_topic_prior="learn").fit(planted().X)


def test_seed_words_decide_which_topic_is_which(tmp_path):
    theme = np.arange(60) // 20
    X = np.random.default_rng(0).poisson(0.5 * (np.arange(90)[:, None] % 3 == theme))
    for order in ([0, 1, 2], [2, 0, 1]):
        prior = np.full((3, 60), 0.05)
        for topic, wanted in enumerate(order):
            prior[topic, 20 * wanted : 20 * wanted + 3] = 20
        model = LDA(3, topic_word_prior=prior, n_iter=60, n_chains=3, random_state=0).fit(X)
        assert model.doc_topic_[:, order.index(0)][::3].mean() > 0.8
        assert (model.topic_word_ @ np.eye(3)[theme]).argmax(axis=1).tolist() == order
    dlda_jax.save(model, tmp_path / "model.npz")
    np.testing.assert_array_equal(dlda_jax.load(tmp_path / "model.npz").topic_word_prior_, prior)


def test_labels_given_as_priors_bar_topics_and_name_them(tmp_path):
    theme, label = np.arange(60) // 20, np.arange(90) % 3
    X = np.random.default_rng(0).poisson(0.5 * (label[:, None] == theme))
    prior = np.where(np.arange(90)[:, None] < 30, np.eye(3)[label], 0.1)
    model = LDA(3, n_iter=40, random_state=0)
    model.fit(X, doc_topic_prior=prior, checkpoint=tmp_path / "run.npz")
    np.testing.assert_array_equal(model.doc_topic_[:30], prior[:30])
    np.testing.assert_array_equal(model.doc_topic_.argmax(axis=1), label)
    np.testing.assert_array_equal(model.transform(X).argmax(axis=1), label)
    with pytest.raises(ValueError, match="made with document_prior=array"):
        model.fit(X, checkpoint=tmp_path / "run.npz")


@pytest.mark.parametrize(
    ("settings", "prior", "message"),
    [
        ({}, np.ones((3, 3)), "3 rows, but there are 2 documents"),
        ({}, np.ones((2, 4)), r"\(documents, 3 topics\), not of shape \(2, 4\)"),
        ({}, np.ones(3), r"not of shape \(3,\)"),
        ({}, [[1, 1, 1], [0, 0, 0]], "Row 1 of doc_topic_prior is 0 for every topic"),
        ({}, [[1, 1, 1], [1, -1, 0]], "be 0 or lie from"),
        ({"doc_topic_prior": "learn"}, np.ones((2, 3)), "no doc_topic_prior to"),
        ({"doc_topic_prior": np.ones((2, 3))}, None, "goes to fit"),
    ],
)
def test_a_wrong_prior_by_document_is_refused(settings, prior, message):
    with pytest.raises(ValueError, match=message):
        LDA(3, **settings).fit([[1, 2], [3, 0]], doc_topic_prior=prior)


@pytest.fixture(scope="module")
def model(planted):
    return DLDA(4, random_state=0).fit(planted().X, auxiliary=planted().auxiliary)


def test_a_fitted_model_goes_on_in_a_new_fit_or_in_the_core(model, planted):
    X, auxiliary = planted().X, planted().auxiliary
    assert (model.doc_topic_prior_, model.topic_word_prior_) == (0.1, 0.05)
    more = DLDA(4, n_iter=20, burn_in=0, random_state=1)
    more.fit(X, auxiliary=auxiliary, topic_word=model.topic_word_)
    assert np.abs(more.topic_word_ - model.topic_word_).sum(axis=1).max() < 0.3
    corpus = dlda.make_corpus(X, auxiliary=auxiliary)
    state = dlda.init_from_topics(jax.random.key(0), model.topic_word_, corpus, model.priors_)
    found = dlda.log_joint(state, corpus, model.priors_)
    assert found == pytest.approx(model.history_["log_joint"][-1], rel=0.03)


def test_shares_spread_to_repeated_and_unfitted_rows(planted):
    X, auxiliary = sparse.csr_array(planted().X), sparse.csr_array(planted().auxiliary)
    model = DLDA(4, random_state=0).fit(X, auxiliary=auxiliary)
    fitted, long = model.doc_topic_, model.auxiliary_doc_topic_
    model._spread(X[np.r_[5, 5, 0:60]], np.r_[5, 5, [-1] * 60], auxiliary, np.full(20, -1))
    np.testing.assert_array_equal(model.doc_topic_[:2], fitted[[5, 5]])
    np.testing.assert_allclose(model.doc_topic_.sum(axis=1), 1, rtol=1e-5)
    assert np.abs(model.doc_topic_[2:] - fitted).mean() < 0.1
    assert np.abs(model.auxiliary_doc_topic_ - long).mean() < 0.1
    assert len(model.switch_share_) == len(model.paper_features()) == 62


@pytest.mark.slow
def test_a_learned_switch_prior_is_the_one_that_drew_the_corpus():
    sizes = {"n_topics": 4, "n_auxiliary_topics": 2}
    corpus = make_corpus(
        400, n_auxiliary_documents=200, n_words=200, document_length=30, random_state=0, **sizes
    )
    model = DLDA(**sizes, switch_prior="learn", random_state=0)
    found = model.fit(corpus.X, auxiliary=corpus.auxiliary).switch_prior_
    np.testing.assert_allclose(found, [[4, 1], [4, 1]], rtol=0.4)
    np.testing.assert_array_equal(
        model.priors_._switch, dlda.gamma_priors(**sizes, switch_prior=found)._switch
    )
    assert model.priors_._switch[1, 1] == np.float32(found[1, 0])
