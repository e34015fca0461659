import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

from dlda_jax import TextClusterer, load, save

SEEDS = {"Small": ["dw1", "dw2"], "Large": "aw1 aw5 aw7 any3"}


def fit(texts, seeds, n_clusters=4, embeddings=None, **options):
    model = TextClusterer(n_clusters, random_state=0, **options)
    return model.fit(texts, seeds=seeds, embeddings=embeddings)


def letters(texts):
    return np.array([[text.count(f"{letter}w") for letter in "abcd"] for text in texts], float)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "direct"},
        pytest.param({"n_clusters": "auto"}, marks=pytest.mark.slow),
        pytest.param({"encoder": letters}, marks=pytest.mark.slow, id="encoder"),
        pytest.param({"method": "hbbmm"}, marks=pytest.mark.slow),
        pytest.param({"method": "self-taught"}, marks=pytest.mark.slow),
        pytest.param({"features": "paper"}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_seeded_clusters_come_first_and_others_are_discovered(
    options, corpus, make_texts, assert_consistent, tmp_path
):
    texts, truth = corpus
    model = fit(texts, SEEDS, **options)
    assert model.cluster_names_[:2].tolist() == ["Small", "Large"]
    np.testing.assert_array_equal(model.labels_, ["dabc".index(label) for label in truth])
    assert_consistent(model, texts)

    new, truth = make_texts({"d": 20, "x": 25}, seed=1)
    save(model.split(texts, "Large").partial_fit(new), tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz").set_params(encoder=model.encoder)
    np.testing.assert_array_equal(loaded.labels_, np.where(truth == "d", 0, 5))
    assert loaded.cluster_names_[:2].tolist() == ["Small", "Large"]
    assert_consistent(loaded, new)


def test_seeds_for_all_clusters_classify_even_across_the_natural_groups(corpus):
    texts, truth = corpus
    examples = {label: [t for t in texts if t[0] == label][:2] for label in "abcd"}
    seeds = {1: examples["a"] + examples["d"], 2: examples["b"] + examples["c"]}
    model = fit(texts, seeds, n_clusters=2)
    expected = np.where(np.isin(truth, ["a", "d"]), "1", "2")
    np.testing.assert_array_equal(model.cluster_names_[model.labels_], expected)


def test_seed_words_divide_what_the_features_hold_together(corpus):
    texts = [
        f"{text} {('refund', 'invoice')[row % 2]}"
        for row, text in enumerate(corpus[0])
        if text[0] == "a"
    ]
    model = fit(corpus[0] + texts, {"Refund": "refunds", "Invoice": "invoice"}, 5)
    expected = [text.endswith("invoice") for text in texts]
    np.testing.assert_array_equal(model.labels_[120:], expected)


def test_seed_words_reach_the_topic_model(corpus):
    model = fit(corpus[0], {"Small": ["dw1", "dw2"], "Third": ["cw3", "cw4"]})
    topics = dict(zip(model.vocabulary_, model.topic_model_.topic_word_.T, strict=True))
    for topic, words in enumerate([("dw1", "dw2"), ("cw3", "cw4")]):
        assert sum(topics[word] for word in words).argmax() == topic


def test_ready_vectors_serve_examples_among_the_texts_and_words_too(corpus):
    texts, truth = corpus
    # No word of the first text is known.
    texts, vectors = ["?", *texts], np.vstack([[0, 0, 0, 4], letters(texts)])
    model = fit(texts, {"Small": "?", "Second": "bw1"}, embeddings=vectors)
    assert adjusted_rand_score(truth, model.labels_[1:]) == 1
    assert [model.labels_[1:][truth == label][0] for label in "db"] == [0, 1]


def test_seeds_pass_through_pipelines_and_unknown_entries_are_noted(corpus):
    seeds = SEEDS | {"Small": ["dw1", "dw2", "typo"]}
    pipeline = make_pipeline(TextClusterer(4, random_state=0))
    labels = pipeline.fit_predict(corpus[0], textclusterer__seeds=seeds)
    assert set(labels[corpus[1] == "d"]) == {0}
    assert pipeline[0].summary().notes[-1].endswith("for want of a known word: 'typo'.")
    embedded = pipeline.fit_transform(corpus[0], textclusterer__seeds=seeds)
    np.testing.assert_array_equal(embedded, pipeline.transform(corpus[0]))
    assert pipeline[0].cluster_names_[0] == "Small"


@pytest.mark.parametrize(
    ("seeds", "message"),
    [
        ({"A": "aw1", "Tax": ["levy", "vat"]}, "seed 'Tax' has no known word: 'levy', 'vat'"),
        ({"Tax": []}, "'Tax' has no words"),
        ({"Tax": 3}, "The seed 'Tax' must be a list of texts"),
        ({" ": "aw1"}, "not blank"),
        ({"A": "aw1", "A ": "bw1"}, "Two seeds are named 'A'"),
        (dict.fromkeys("ABCDE", "aw1"), "5 seeds, but n_clusters allows 4"),
        (["aw1"], "seeds must be like"),
    ],
)
def test_bad_seeds_are_refused_and_leave_the_model_alone(seeds, message, corpus, fitted):
    model = fitted()
    with pytest.raises(ValueError, match=message):
        model.fit(corpus[0], seeds=seeds)
    assert model.summary().to_dict() == fitted().summary().to_dict()
