import itertools
import tracemalloc
from dataclasses import replace

import jax
import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

from dlda_jax import SphericalKMeans
from dlda_jax._fitting.labels import renumber_by_size
from dlda_jax.core._baselines import kmeans as _kmeans
from dlda_jax.core._kernels import matrices as _padded
from dlda_jax.datasets import make_corpus

algorithms = pytest.mark.parametrize("algorithm", ["lloyd", "bisect"])
forms = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


def directions(sizes=(60, 40, 25, 10), n_features=12):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = np.eye(n_features)[labels] + rng.normal(0, 0.08, (len(labels), n_features))
    return X * rng.uniform(0.1, 10, (len(X), 1)), labels


def objective(rows, labels):
    return sum(np.linalg.norm(rows[labels == label].sum(axis=0)) for label in np.unique(labels))


@algorithms
@forms
def test_finds_planted_directions_and_numbers_them_by_size(algorithm, form):
    X, labels = directions()
    model = SphericalKMeans(4, algorithm=algorithm, random_state=0).fit(form(X))
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_array_equal(model.predict(form(X)), labels)
    means = normalize([normalize(X)[labels == label].sum(axis=0) for label in range(4)])
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-5)
    np.testing.assert_allclose(model.transform(form(X)), 1 - normalize(X) @ means.T, atol=1e-5)
    assert model.inertia_ == pytest.approx(len(X) - objective(normalize(X), labels))
    assert model.score(form(X)) == pytest.approx(-model.inertia_)


@algorithms
@pytest.mark.parametrize("seed", range(3))
def test_reaches_the_enumerated_optimum(algorithm, seed):
    rows = normalize(np.random.default_rng(seed).normal(size=(9, 3)))
    best = max(objective(rows, np.array(split)) for split in itertools.product((0, 1), repeat=9))
    model = SphericalKMeans(2, algorithm=algorithm, random_state=0).fit(rows)
    assert objective(rows, model.labels_) == pytest.approx(best)


@algorithms
def test_nearly_parallel_rows_are_told_apart(algorithm):
    X, labels = directions()
    model = SphericalKMeans(4, algorithm=algorithm, random_state=0).fit(normalize(X) + 20)
    np.testing.assert_array_equal(model.labels_, labels)


def test_bisection_splits_for_gain_and_not_for_size():
    X, labels = directions(sizes=(100, 8, 8))
    X[labels > 0] += X[labels > 0].max(axis=1, keepdims=True) * np.eye(12)[5]
    model = SphericalKMeans(3, algorithm="bisect", random_state=0).fit(X)
    assert adjusted_rand_score(labels, model.labels_) == 1


def test_bisection_leaves_hardly_a_short_text_that_gains_by_moving():
    rows = normalize(make_corpus(200, document_length=4, random_state=0).X.toarray())
    labels = SphericalKMeans(2, algorithm="bisect", random_state=0).fit(rows).labels_
    moved = [objective(rows, labels ^ flip) for flip in np.eye(200, dtype=int)]
    assert max(moved) < objective(rows, labels) + 2e-3


@algorithms
@forms
def test_zero_rows_and_scale_do_not_matter(algorithm, form):
    X, labels = directions()
    X[0] *= 1e200
    X[1] *= 1e-200
    X = np.vstack([np.zeros((200, 12)), X])
    model = SphericalKMeans(4, algorithm=algorithm, random_state=0).fit(form(X))
    np.testing.assert_array_equal(model.labels_, np.r_[np.zeros(200), labels])
    np.testing.assert_array_equal(model.transform(form(X[:1])), 1)


@algorithms
@forms
@pytest.mark.parametrize(
    ("X", "sizes"),
    [([[0, 1], [1, 0], [2, 0], [3, 0]], [3, 1]), (np.zeros((4, 2)), [4]), (np.ones((4, 2)), [4])],
)
def test_too_few_directions_give_a_warning_with_the_real_count(algorithm, form, X, sizes):
    with pytest.warns(ConvergenceWarning, match=f"only {len(sizes)} distinct"):
        model = SphericalKMeans(3, algorithm=algorithm, random_state=0).fit(form(X))
    assert np.bincount(model.labels_).tolist() == sizes
    assert not model.cluster_centers_[len(sizes) :].any()
    assert model.predict([[-1, -2]])[0] < len(sizes)


@algorithms
def test_as_many_clusters_as_rows(algorithm):
    X = np.random.default_rng(0).normal(size=(14, 3))
    labels = SphericalKMeans(14, algorithm=algorithm, random_state=0).fit(X).labels_
    assert sorted(labels) == list(range(14))


@algorithms
def test_short_texts_with_ties_keep_their_order_and_ignore_the_batch(algorithm):
    X = make_corpus(300, document_length=1.5, random_state=0).X
    model = SphericalKMeans(12, algorithm=algorithm, random_state=0).fit(X)
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()
    assert [model.predict(X[[row]])[0] for row in range(30)] == model.labels_[:30].tolist()
    again = SphericalKMeans(12, algorithm=algorithm, random_state=0).fit(X)
    np.testing.assert_array_equal(again.labels_, model.labels_)


def test_unsorted_and_repeated_entries_are_summed_in_a_copy():
    X = sparse.csr_array(([1.0, 2, 1, 0, 3], [1, 0, 1, 0, 1], [0, 3, 5]), shape=(2, 2))
    model = SphericalKMeans(1).fit(X)
    assert X.data.tolist() == [1, 2, 1, 0, 3]
    assert X.indices.tolist() == [1, 0, 1, 0, 1]
    np.testing.assert_allclose(model.cluster_centers_, [[0.382683, 0.92388]], atol=1e-5)


@pytest.mark.slow
@algorithms
def test_a_huge_sparse_matrix_is_never_made_dense(algorithm):
    X = make_corpus(100_000, n_words=100_000, document_length=3, random_state=0).X
    tracemalloc.start()
    model = SphericalKMeans(3, algorithm=algorithm, n_init=2, max_iter=3, random_state=0).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(set(model.labels_)) == 3
    assert peak < 100e6


@algorithms
def test_sizes_and_settings_share_one_compilation(algorithm):
    kernel = _kmeans.lloyd if algorithm == "lloyd" else _kmeans.bisect
    before = kernel._cache_size()
    for k in range(2, 12):
        X = np.random.default_rng(k).normal(size=(20 * k, 2 * k))
        SphericalKMeans(k, algorithm=algorithm, max_iter=k, random_state=k).fit(X)
    assert kernel._cache_size() <= before + 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_clusters": 5}, "n_clusters=5 is more than the 4 row"),
        ({"n_clusters": 2.5}, "n_clusters must be a whole number"),
        ({"n_clusters": 2, "algorithm": "elkan"}, "'lloyd', 'bisect'"),
        ({"n_clusters": 2, "n_init": 0}, "n_init must be at least 1"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        SphericalKMeans(**settings).fit(np.eye(4))


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_sparse_products_equal_dense_ones(backend, monkeypatch):
    rng = np.random.default_rng(0)
    X = sparse.random_array((60, 1024), density=0.1, format="csr", random_state=0)
    with monkeypatch.context() as patch:
        patch.setattr(jax, "default_backend", lambda: backend)
        rows = _padded.pad_sparse(X, 60, X.nnz)
    factor, labels = rng.random((1024, 3), np.float32), rng.integers(4, size=60)
    found = jax.jit(lambda x, f, y: (x.times(f), x.transposed_times(f[:60]), x.sum_rows(y, 3)))(
        rows, factor, labels
    )
    expected = X @ factor, X.T @ factor[:60], X.T @ np.eye(4)[labels, :3]
    for pair in zip(found, expected, strict=True):
        np.testing.assert_allclose(*pair, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize(("backend", "repeats"), [("gpu", True), ("cpu", False)])
def test_a_cards_sparse_sums_do_not_depend_on_their_order(backend, repeats, monkeypatch):
    rng = np.random.default_rng(0)
    X = sparse.csr_array(rng.normal(size=(40, 1024)) * 10.0 ** rng.integers(-9, 9, size=(40, 1)))
    with monkeypatch.context() as patch:
        patch.setattr(jax, "default_backend", lambda: backend)
        rows = _padded.pad_sparse(X, 40, X.nnz)
    entries = {name: getattr(rows, name)[:, ::-1] for name in ("rows", "columns", "values")}
    factor = jax.numpy.asarray(rng.normal(size=(1024, 3)), np.float32)
    forwards, backwards = rows.times(factor), replace(rows, **entries).times(factor)
    assert (forwards == backwards).all() == repeats
    assert (abs(forwards - X @ np.asarray(factor)) < 1e-6 * abs(X).sum(axis=1)[:, None]).all()


@forms
def test_kernels_lower_for_cuda(form, assert_lowers_for_cuda):
    X = form(np.eye(4))
    rows = _kmeans._pad_rows(X, 512, X)
    assert_lowers_for_cuda(_kmeans.lloyd, rows, np.zeros((32, 4), "f4"), np.int32([4, 2, 10]))
    sides, coins = np.zeros((512, 10), bool), np.zeros(512, np.uint32)
    seeds = np.zeros((2, 1, 10), np.int32)
    assert_lowers_for_cuda(_kmeans.bisect, rows, seeds, sides, coins, 4, 10)


def test_renumbering_keeps_ties_in_order_and_unassigned_rows():
    labels, order = renumber_by_size(np.array([3, -1, 1, 3, 2, -1, -1]), 5)
    assert labels.tolist() == [0, -1, 1, 0, 2, -1, -1]
    assert order.tolist() == [3, 1, 2, 0, 4]
