import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.metrics import adjusted_rand_score

from dlda_jax import TextClusterer
from dlda_jax._clusterer.evidence import WordEvidence, shuffled, surge_evidence
from dlda_jax._clusterer.partition.structure import has_structure
from dlda_jax._clusterer.vectors.embedding import agreed_means

pytestmark = pytest.mark.filterwarnings("ignore:.*no known word")


def subjects(n_subjects, size, seed=0, n_words=20):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(n_subjects * size) % n_subjects)
    return [" ".join(f"s{c}w{w}" for w in rng.integers(n_words, size=5)) for c in labels], labels


def random_counts(rng, n_texts, n_words):
    weights = 1 / np.arange(1, n_words + 1)
    return sparse.csr_array(rng.multinomial(6, weights / weights.sum(), n_texts))


def test_shuffling_keeps_lengths_and_frequencies():
    counts = random_counts(np.random.default_rng(0), 50, 40).sign()
    dealt = shuffled(counts, np.random.default_rng(1))
    for axis in (0, 1):
        np.testing.assert_array_equal(dealt.sum(axis=axis), counts.sum(axis=axis))
    assert (dealt != counts).nnz


def test_a_text_lends_no_evidence_to_its_own_cluster():
    counts = sparse.csr_array(np.kron(np.eye(2), np.ones((10, 2))))
    evidence = WordEvidence(counts)
    assert evidence(np.repeat([0, 1], 10)) == pytest.approx(
        2 * np.log(0.1 + 0.9 * 0.5 / (9.5 / 40))
    )
    assert evidence(np.arange(20)) == pytest.approx(2 * np.log(0.1))


@pytest.mark.parametrize("odds", [0.01, 0.3, 2.0])
@pytest.mark.parametrize("total", [3, 25])
def test_without_a_surge_its_evidence_is_a_fair_bet(odds, total):
    now = np.arange(total + 1)
    ratios = np.exp(surge_evidence(now, total - now, np.full(len(now), odds)))
    assert stats.binom.pmf(now, total, odds / (1 + odds)) @ ratios == pytest.approx(1)


def test_a_word_whose_texts_do_not_agree_has_no_say():
    positions = np.vstack([np.eye(4), np.tile(np.eye(4)[0], (4, 1))])
    scattered, agreed = np.linalg.norm(
        agreed_means(sparse.csr_array(np.kron(np.eye(2), np.ones((4, 1)))), positions), axis=1
    )
    assert scattered < 1e-3 < 0.5 < agreed


@pytest.mark.parametrize(("n_texts", "n_words"), [(40, 60), (150, 400), (1000, 200)])
def test_random_words_have_no_structure(n_texts, n_words):
    for seed in range(3):
        counts = random_counts(np.random.default_rng(seed), n_texts, n_words)
        assert not has_structure(counts, None, seed)


def test_an_encoder_shows_structure_only_if_its_vectors_have_some():
    rng = np.random.default_rng(0)
    counts, noise = random_counts(rng, 120, 200), rng.normal(size=(120, 24)).astype(np.float32)
    assert not has_structure(counts, noise * np.linspace(0.2, 3, 24, dtype=np.float32), 0)
    assert has_structure(counts, noise + 6 * np.eye(24, dtype=np.float32)[np.arange(120) % 4], 0)


def test_random_words_form_one_cluster_and_the_summary_says_so():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{word}x" for word in rng.integers(60, size=5)) for _ in range(120)]
    model = TextClusterer(random_state=0).fit([*texts, *["one canned reply"] * 60])
    assert (model.n_clusters_, model.selection_table_) == (1, None)
    assert "no structure" in model.summary().notes[0]
    forced = TextClusterer(3, random_state=0).fit(texts)
    assert forced.n_clusters_ == 3
    assert "may be chance" in forced.summary().notes[0]


def test_answers_of_one_word_are_grouped_by_it():
    model = TextClusterer(random_state=0).fit(["price"] * 30 + ["delivery"] * 20 + ["staff"] * 10)
    assert model.labels_.tolist() == [0] * 30 + [1] * 20 + [2] * 10


@pytest.mark.parametrize("options", [{}, {"method": "direct"}], ids=["default", "direct"])
def test_the_order_of_the_texts_changes_nothing(options):
    rng = np.random.default_rng(0)
    # Half of each text is noise, so that a fit has choices to make.
    texts = [f"{text[:14]} n{rng.integers(9)}x n{rng.integers(9)}x" for text in subjects(4, 30)[0]]
    order = rng.permutation(len(texts))
    first = TextClusterer(random_state=0, **options).fit(texts)
    second = TextClusterer(random_state=0, **options).fit([texts[row] for row in order])
    np.testing.assert_array_equal(second.labels_, first.labels_[order])
    np.testing.assert_allclose(second.embedding_, first.embedding_[order], atol=1e-6)
    assert second.cluster_names_.tolist() == first.cluster_names_.tolist()


@pytest.mark.slow
def test_the_range_follows_the_texts_past_128_subjects():
    texts, labels = subjects(150, 14, n_words=6)
    model = TextClusterer(random_state=0).fit(texts)
    assert 145 <= model.n_clusters_ <= 155
    assert adjusted_rand_score(labels, model.labels_) > 0.95


def test_opposites_get_clusters_of_their_own():
    rng = np.random.default_rng(0)

    def review(kind):
        noun, word = (
            rng.choice(["app", "update", "design"]),
            rng.choice(["good", "great", "useful"]),
        )
        parcel, when = rng.choice(["parcel", "order"]), rng.choice(["", " today", " on monday"])
        forms = [f"the {noun} is {word}", f"the {noun} is not {word}"]
        return [*forms, f"my {parcel} arrived{when}", f"my {parcel} never arrived{when}"][kind]

    kinds = np.arange(160) % 4
    model = TextClusterer(4, random_state=0).fit([*map(review, kinds)])
    assert adjusted_rand_score(kinds, model.labels_) == 1
    assert "not " in model.cluster_names_[model.labels_[1]]
    assert "never arrived" in model.cluster_names_[model.labels_[3]]


def test_an_unassigned_text_bears_no_clusters_name():
    model = TextClusterer(2, random_state=0).fit(subjects(2, 60)[0])
    names, labels = model.cluster_names_, model.predict(["asdfgh", "s0w1"])
    assert names[labels].tolist() == ["(no cluster)", list(names)[labels[1]]]
    assert names[labels[0]] == names[-1] == names[labels.tolist()][0] == "(no cluster)"
    assert np.take(names, labels)[0] == model.assess(["asdfgh"]).names[0] == "(no cluster)"
    assert len(names) == len(list(names)) == 2
    assert "no cluster" not in repr(names) + str(names)


@pytest.mark.parametrize(
    "options", [{"switch_prior": "junk"}, {"method": "direct", "n_topics": -5}, {"n_themes": 0}]
)
def test_a_wrong_setting_is_refused_even_where_it_is_not_used(options):
    with pytest.raises(ValueError, match=[*options][-1]):
        TextClusterer(2, **options).fit(subjects(2, 5)[0])
