import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import normalized_mutual_info_score

from dlda_jax import TextClusterer, _comparison, compare, datasets, metrics

T = ["kiwi plum fig", "plum fig pear", "bus tram ferry", "tram ferry taxi"]
LABELS = ["fruit", "fruit", "travel", "travel"]
TAGGED = [f"{text} #{tag}" for text, tag in zip(T, ["eat", "eat #ripe", "go", "go"], strict=True)]


@pytest.fixture
def fits(monkeypatch):
    """The arguments of each fit, made by a stand-in that always finds the true clusters."""
    seen = []

    def fit(self, texts, y=None, *, auxiliary=None):
        seen.append(self.get_params() | {"y": y, "auxiliary": auxiliary})
        self.labels_ = np.array([0, 0, 1, 1])
        return self

    monkeypatch.setattr(_comparison.TextClusterer, "fit", fit)
    return seen


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*no known word")
def test_the_table_holds_the_mean_and_spread_of_single_fits():
    docs = datasets.load_scipy_docs()
    table = compare(docs.texts, docs.labels, methods=["direct"], n_seeds=2, random_state=3)
    models = [TextClusterer(8, method="direct", random_state=seed) for seed in (3, 4)]
    clusterings = [model.fit(docs.texts).labels_ for model in models]
    measures = {
        "purity": metrics.purity,
        "entropy": metrics.entropy,
        "nmi": normalized_mutual_info_score,
    }
    assert len(table.columns) == 7
    for name, measure in measures.items():
        scores = [measure(docs.labels, clusters) for clusters in clusterings]
        assert table[name][0] == pytest.approx(np.mean(scores))
        assert table[f"{name}_std"][0] == pytest.approx(np.std(scores))


def test_the_papers_methods_get_the_same_seeds_and_options_and_no_labels(fits):
    table = compare(iter(T), LABELS, auxiliary=iter(T), n_seeds=2, stem=False)
    names = [
        "direct",
        "lda-short",
        "lda-long",
        "lda-both",
        "self-taught",
        "alpha-dlda",
        "gamma-dlda",
    ]
    assert table["method"].tolist() == names
    runs = [(fit["method"], fit["random_state"]) for fit in fits]
    assert runs == [(name, seed) for name in names for seed in (0, 1)]
    for fit in fits:
        assert (fit["n_clusters"], fit["stem"], fit["y"], fit["auxiliary"]) == (2, False, None, T)
    assert "lda-long" not in compare(T, LABELS)["method"]


def test_unlabelled_texts_are_clustered_but_not_scored(fits):
    table = compare(T, pd.Series([0, None, 1, np.nan], index=[3, 2, 1, 0]), methods="direct")
    assert (table["nmi"][0], fits[0]["n_clusters"]) == (1, 2)


def test_hashtags_are_scored_only_when_hidden_from_the_fits(fits):
    table = compare(TAGGED, n_clusters=2, methods=["direct"], n_seeds=1)
    assert table.columns == ("method", "davies_bouldin", "davies_bouldin_std")
    assert table["davies_bouldin"][0] == pytest.approx(0.5 / 1.5)
    assert fits[0]["hashtags"] == "drop"
    assert "davies_bouldin" not in compare(TAGGED, LABELS, hashtags="keep")
    assert "davies_bouldin" not in compare([TAGGED[0], *T[1:]], LABELS)
    assert fits[-1]["hashtags"] != "drop"


def test_a_warning_about_the_texts_comes_once():
    with pytest.warns(UserWarning, match="no known word") as caught:
        compare([*T, "!!!"], [*LABELS, "fruit"], methods=["direct"], n_seeds=3)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": LABELS[:3]}, "4 texts but 3 labels"),
        ({"labels": ["a", "a", "", None]}, "at least 2 classes, not 1"),
        ({"labels": None}, "nothing to score by"),
        ({"labels": None, "texts": TAGGED}, "n_clusters must be given"),
        ({"methods": ["direct", "lda"]}, "not 'lda'"),
        ({"methods": ["direct", "lda-long"]}, "needs auxiliary"),
        ({"methods": []}, "methods is empty"),
        ({"n_seeds": 0}, "n_seeds must be at least 1"),
        ({"method": "direct"}, "no option 'method'"),
    ],
)
def test_bad_input_is_refused_before_any_fit(fits, arguments, message):
    with pytest.raises(ValueError, match=message):
        compare(**{"texts": T, "labels": LABELS} | arguments)
    assert not fits
