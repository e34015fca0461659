import numpy as np
import pytest
from matplotlib.figure import Figure

import dlda_jax
from dlda_jax import HBBMM, LDA, plot, select_n_topics
from dlda_jax._fitting.topics.diagnostics import r_hat, topic_agreement

# Three subjects that share no word.
X = np.random.default_rng(0).poisson(3 * np.tile(np.eye(3).repeat(6, axis=1), (20, 1)))


def test_r_hat_is_that_of_arviz():
    draws = np.random.default_rng(0).normal(size=(4, 25))
    changes = draws, draws + np.arange(4)[:, None], draws * np.arange(1, 9, 2)[:, None]
    np.testing.assert_allclose([*map(r_hat, changes)], [1.041425, 1.583931, 1.347097], rtol=1e-5)
    assert r_hat(np.ones((2, 8))) == 1
    assert np.isnan(r_hat(draws[:, :3]))


def test_topics_are_matched_one_to_one():
    own, shuffled, joined = (
        np.eye(3),
        np.eye(3)[[2, 0, 1]],
        np.array([[1, 1, 0], [0, 0, 1], [0, 0, 1]]),
    )
    assert topic_agreement(np.array([shuffled, own]), 1).tolist() == [1, 1, 1]
    np.testing.assert_allclose(
        sorted(topic_agreement(np.array([own, joined]), 0)), [0, 0.5**0.5, 1]
    )


def test_the_summary_says_whether_chains_agree(tmp_path):
    right, noise = (
        LDA(3, n_chains=3, random_state=0).fit(counts)
        for counts in (X, np.random.default_rng(0).poisson(0.1, (60, 60)))
    )
    found = right.diagnostics()
    assert found.log_joint.shape == (3, 25)
    assert found.iteration.tolist() == [*range(151, 200, 2)]
    assert found.topic_agreement.min() > 0.99
    assert "chains agree" in right.summary().notes[1]
    assert "do not repeat" in noise.summary().notes[1]
    assert "One chain" in LDA(3, n_iter=5).fit(X).summary().notes[1]
    dlda_jax.save(right, tmp_path / "model.npz", compact=True)
    assert repr(dlda_jax.load(tmp_path / "model.npz").diagnostics()) == repr(found)

    lines = plot.chains(right, ax=Figure().subplots()).lines
    np.testing.assert_array_equal([line.get_ydata() for line in lines], found.log_joint)
    bars = plot.topic_agreement(noise, n_topics=2, ax=Figure().subplots()).patches
    assert [bar.get_width() for bar in bars] == sorted(noise.diagnostics().topic_agreement)[:2]


@pytest.mark.slow
def test_the_planted_number_of_topics_is_chosen():
    found = select_n_topics(LDA(2, random_state=0), X, [4, 2, 3])
    assert (found.n_topics, found.model.doc_topic_.shape) == (3, (60, 3))
    assert found.table["n_topics"].tolist() == [2, 3, 4]
    # A text's words come from a third of the vocabulary.
    assert found.table["heldout"][1] == pytest.approx(np.log(3), abs=0.15)
    assert found.table["stability"][2] < found.table["stability"][1]
    other = select_n_topics(LDA(2, random_state=0), X, [3, 4], criterion="stability")
    assert (other.n_topics, other.reason) == (3, "n_topics=3 has the highest stability")
    line = plot.selection(found, ax=Figure().subplots()).lines[0]
    np.testing.assert_array_equal(line.get_ydata(), found.table["score"])


def test_auxiliary_words_are_no_gain_on_noise():
    noise = np.random.default_rng(0).poisson(0.3, (60, 18))
    long = np.tile(np.repeat([20, 0, 0], 6), (5, 1))
    found = select_n_topics(LDA(2, random_state=0), noise, [3], auxiliary=long)
    assert found.table["heldout"][0] < 0
    assert "no candidate predicts" in found.reason


def test_a_selection_that_cannot_be_made_is_refused():
    for arguments, cause in [
        ((HBBMM(2), X, [2]), "must be an LDA or a DLDA"),
        ((LDA(2), X, 5), "must list numbers"),
        ((LDA(2), X, [5000]), "more than the limit"),
        ((LDA(2), X[:4], [2]), "needs 5 documents"),
    ]:
        with pytest.raises(ValueError, match=cause):
            select_n_topics(*arguments)
