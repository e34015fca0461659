from functools import partial
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score, silhouette_score
from sklearn.preprocessing import normalize

from dlda_jax import TextClusterer, load, metrics, save
from dlda_jax._clusterer.partition.joining import describe_pieces, join
from dlda_jax._clusterer.partition.number import choose_number, selection_note
from dlda_jax._clusterer.partition.score import Score, mean_silhouette
from dlda_jax._clusterer.partition.search import Search
from dlda_jax._table import Table

REPLY = "Thank you for contacting our helpdesk, an agent replies shortly"


def planted(n_clusters):
    rng = np.random.default_rng(0)
    rows = np.eye(32)[np.arange(100) % n_clusters] + rng.normal(scale=0.08, size=(100, 32))
    return normalize(rows).astype(np.float32), sparse.csr_array(np.float32(rows > 0.5))


def disjoint_texts(sizes, seed):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return [" ".join(f"s{c}w{w}" for w in rng.integers(20, size=5)) for c in labels], labels


def read_set(path):
    rows = path.read_text("utf-8").rstrip("\n").split("\n")[1:]
    labels, texts = zip(*(row.split("\t", 1) for row in rows), strict=True)
    return list(texts), list(labels)


def test_the_silhouette_equals_scikit_learns():
    rng = np.random.default_rng(0)
    labels = np.append(rng.integers(3, size=50), 3)
    rows = normalize(rng.normal(size=(51, 4)) + np.eye(4)[labels])
    expected = silhouette_score(rows, labels, metric="cosine")
    np.testing.assert_allclose(mean_silhouette(rows, labels), expected)


@pytest.mark.parametrize("linkage", [(0, 1), (2, 0.3)])
@pytest.mark.parametrize("seed", range(5))
def test_each_join_is_the_cheapest_pair(linkage, seed):
    rng = np.random.default_rng(seed)
    rows, words = normalize(rng.normal(size=(60, 4))), rng.random((60, 9)) ** 4
    pieces = np.append(np.arange(12), rng.integers(12, size=48))

    def cost(pair):
        first, second = (groups[pieces] == group for group in pair)
        vectors, by_word = (
            1 - np.prod(normalize([table[first].sum(0), table[second].sum(0)]), axis=0).sum()
            for table in (rows, words)
        )
        balance = first.sum() * second.sum() / (first.sum() + second.sum())
        return vectors * by_word ** linkage[0] * balance ** linkage[1]

    groups = np.arange(12)
    for found in [*join(describe_pieces(rows, sparse.csr_array(words), pieces), *linkage)][1:]:
        kept, gone = min(combinations(set(groups), 2), key=cost)
        groups[groups == gone] = kept
        assert adjusted_rand_score(groups, found) == 1
    assert len(set(groups)) == 1


def test_the_score_prefers_true_subjects_to_cut_or_lumped_ones():
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], [200, 20, 20])
    counts = (rng.random((240, 30)) < 0.3) & (np.arange(30) // 10 == truth[:, None])
    counts[np.arange(240), 10 * truth] = True
    score = Score(normalize(counts), sparse.csr_array(counts))
    cut = np.where(np.arange(240) < 100, 3, truth)
    assert score(truth) > max(score(cut), score(np.minimum(truth, 1)))


@pytest.mark.parametrize(
    ("n_clusters", "allowed", "expected"),
    [(2, None, 2), (3, None, 3), (13, None, 13), (7, range(5, 21), 7), (7, range(2, 6), 5)],
)
def test_the_planted_number_scores_best_within_the_range(n_clusters, allowed, expected):
    search = partial(Search, *planted(n_clusters), seed=0)
    best, table = choose_number(search, allowed, n_texts=100, n_rows=100, verbose=False)
    assert len(best.centers) == expected == table["n_clusters"][table["score"].argmax()]
    assert set(table["n_clusters"]) <= set(allowed or range(2, 21))


def test_alternatives_are_close_in_score_and_apart_in_number():
    table = Table({"n_clusters": [4, 10, 11, 20, 40], "score": [0.49, 0.5, 0.5, 0.485, 0.3]})
    assert selection_note(table, 10).endswith("; 4 or 20 would fit nearly as well.")
    alone = Table({"n_clusters": [2, 3], "score": [0.1, 0.5]})
    assert selection_note(alone, 3).endswith("from the data.")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_large_and_small_subjects_are_found_exactly(seed):
    texts, labels = disjoint_texts([360, 20, 12, 8], seed)
    np.testing.assert_array_equal(TextClusterer(4, random_state=seed).fit_predict(texts), labels)


@pytest.mark.slow
@pytest.mark.parametrize("bounds", [(2, 6), range(2, 7)])
def test_a_range_bounds_the_number_and_survives_saving(bounds, tmp_path):
    model = TextClusterer(bounds, random_state=0).fit(disjoint_texts([140, 130, 130], 0)[0])
    assert model.selection_table_["n_clusters"].tolist() == [2, 3, 4, 5, 6]
    assert model.n_clusters_ == 3
    save(model, tmp_path / "model.npz")
    assert load(tmp_path / "model.npz").n_clusters == (2, 6)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*no known word")
def test_a_flood_of_one_text_decides_neither_the_clusters_nor_their_number(data_dir):
    texts, labels = read_set(data_dir / "stackoverflow" / "short.tsv")
    model = TextClusterer(random_state=0).fit(texts[::10] + [REPLY] * 1000)
    assert 17 <= model.n_clusters_ <= 35
    assert normalized_mutual_info_score(labels[::10], model.labels_[:2000]) > 0.67
    assert (model.labels_[:2000] == model.labels_[-1]).sum() < 20


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*no known word")
def test_real_skewed_titles_keep_their_large_subject_whole(data_dir):
    texts, labels = read_set(data_dir / "stackoverflow_skewed" / "short.tsv")
    assert metrics.accuracy(labels, TextClusterer(20, random_state=0).fit_predict(texts)) > 0.62
