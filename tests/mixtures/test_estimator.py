import itertools
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from types import SimpleNamespace

import jax.numpy as jnp
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, DataConversionWarning
from sklearn.metrics import normalized_mutual_info_score
from sklearn.utils.estimator_checks import check_estimator

from dlda_jax import HBBMM, load, save, select_n_clusters
from dlda_jax._fitting.mixtures import em, race, starts
from dlda_jax.core.hbbmm import _momentum, _start
from dlda_jax.datasets import make_binary
from dlda_jax.metrics import accuracy

# Most tables here have at most 256 distinct rows and 32 features, and so share one compilation.
B = np.array([[1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 1, 1], [0, 1, 1, 1]])
TABLE = make_binary(
    240, n_features=30, n_clusters=3, density=0.25, defining_share=0.25, contrast=9, random_state=0
)
X = TABLE.X.toarray()


def fit(X, n_clusters=3, sample_weight=None, **settings):
    return HBBMM(n_clusters, random_state=0, **settings).fit(X, sample_weight=sample_weight)


def read(data_dir, name):
    table = pd.read_csv(data_dir / name / "data.csv")
    return table, table.pop("label") if "label" in table else None


@pytest.fixture(scope="module")
def model():
    return fit(X)


def test_finds_planted_clusters(model):
    assert accuracy(TABLE.labels, model.labels_) > 0.97
    np.testing.assert_array_equal(model.labels_, model.predict(X))
    np.testing.assert_array_equal(model.confidence_, model.predict_proba(X).max(axis=1))
    sizes = np.bincount(model.labels_)
    assert sizes.tolist() == sorted(sizes, reverse=True) == model.summary().table["size"].tolist()
    assert min(model.feature_prior_) > 1
    assert model.converged_
    assert model.history_["iteration"][-1] == len(model.history_["objective"]) == model.n_iter_
    assert np.diff(model.history_["objective"]).min() > -1e-2


def test_the_smallest_table_works_on_defaults():
    labels = HBBMM(2).fit_predict(B.tolist())
    assert labels[0] == labels[1] != labels[2] == labels[3]


def untidy(X):
    """Unsorted indices and stored zeros."""
    columns = np.tile(np.arange(X.shape[1])[::-1], len(X))
    return sparse.csr_array((X[:, ::-1].ravel(), columns, np.arange(len(X) + 1) * X.shape[1]))


@pytest.mark.parametrize(
    "convert",
    [
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        untidy,
        jnp.asarray,
        pd.DataFrame,
        pl.DataFrame,
        lambda X: pl.DataFrame(X.astype(bool)).to_arrow(),
        lambda X: pd.DataFrame(X).astype("boolean"),
        lambda X: X.astype(bool),
        lambda X: X.astype(np.float32),
    ],
)
def test_every_form_gives_the_same_model_and_stays_untouched(model, convert):
    table = convert(X)
    np.testing.assert_array_equal(fit(table).feature_probs_, model.feature_probs_)
    if convert is untidy:
        np.testing.assert_array_equal(table.indices, untidy(X).indices)
        np.testing.assert_array_equal(table.data, untidy(X).data)


def test_the_order_of_the_rows_does_not_matter(model):
    np.testing.assert_array_equal(fit(X[::-1]).labels_, model.labels_[::-1])


def test_a_row_does_not_depend_on_its_batch(model):
    batch = np.vstack([X, np.full(X.shape[1], np.nan)])
    alone = np.vstack([model.predict_proba(row[None]) for row in batch[-20:]])
    np.testing.assert_array_equal(alone, model.predict_proba(batch[::-1])[::-1][-20:])
    assert model.score(np.tile(X, (10, 1))) == pytest.approx(model.score(X))


@pytest.mark.slow
def test_a_loaded_model_is_the_same_in_a_new_process(tmp_path):
    named = fit(pd.DataFrame(X).add_prefix("item "))
    save(named, tmp_path / "model.npz")
    assert load(tmp_path / "model.npz").summary() == named.summary()
    save(fit(B, 2), tmp_path / "small.npz")
    code = f"import dlda_jax; print(dlda_jax.load('small.npz').score({B.tolist()}))"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    assert float(output) == fit(B, 2).score(B)


def test_weights_are_repeated_rows():
    weights = [3, 1, 0, 2]
    repeated = B.repeat(weights, axis=0)
    first, second = fit(B, 2, weights), fit(repeated, 2)
    np.testing.assert_array_equal(first.feature_probs_, second.feature_probs_)
    assert first.summary() == second.summary()
    assert first.score(B, sample_weight=weights) == pytest.approx(second.score(repeated))
    for criterion in ("aic", "bic", "hqc", "icl"):
        weighted = first.information_criterion(B, criterion=criterion, sample_weight=weights)
        assert weighted == pytest.approx(
            second.information_criterion(repeated, criterion=criterion)
        )


def test_weights_that_sum_to_one_still_find_the_clusters():
    weights = np.full(len(X), 1 / len(X))
    model = fit(X, sample_weight=weights, feature_prior=(1, 1), weighting="frequency")
    assert accuracy(TABLE.labels, model.labels_) > 0.97


@pytest.mark.parametrize("prior", ["empirical", (1, 1)])
def test_missing_is_not_zero_and_all_stays_finite(prior):
    table = X.astype(float)
    table[:, 0], table[:, 1], table[:, 2] = np.nan, 0, 1
    table[::2, 2:8] = table[0] = np.nan
    model = fit(table, feature_prior=prior)
    assert model.feature_probs_[:, 2].min() > 0.85
    assert np.ptp(model.feature_probs_[:, 0]) == 0
    np.testing.assert_allclose(model.predict_proba(table)[0], model.weights_)
    assert model.score_samples(table)[0] == pytest.approx(0)
    assert np.isfinite(model.score_samples(1 - X)).all()
    assert np.isfinite(model.information_criterion(table))
    assert not {"x0", "x1", "x2"} & set(model.defining_features(criterion="aic")["feature"])
    same = fit(sparse.csr_array(table), feature_prior=prior)
    np.testing.assert_array_equal(same.feature_probs_, model.feature_probs_)


@pytest.mark.parametrize(
    ("table", "n_found"),
    [(np.tile(B[::2], (5, 1)), 2), (np.zeros((6, 3)), 1), (np.ones((6, 1)), 1)],
)
def test_more_clusters_than_patterns_warns_with_the_count(table, n_found):
    with pytest.warns(ConvergenceWarning) as caught:
        model = fit(table, 4)
    assert any(f"only {n_found} distinct" in str(one.message) for one in caught)
    assert set(model.labels_) == set(range(n_found))
    assert np.isfinite(model.feature_probs_).all()
    assert len(set(model.cluster_names_)) >= n_found


def test_failed_starts_are_passed_over(monkeypatch):
    find_starts = starts.find_starts

    def spoil(which):
        def spoiled(*arguments, **more):
            found = find_starts(*arguments, **more)
            found[1][0][which] = np.nan
            return found

        monkeypatch.setattr(starts, "find_starts", spoiled)

    spoil(0)
    assert accuracy(TABLE.labels, fit(X).labels_) > 0.97
    spoil(slice(None))
    with pytest.raises(ValueError, match="No start"):
        fit(X)


@pytest.mark.parametrize("n_chunks", [0, 1, 3])
def test_an_interrupted_fit_resumes_to_the_same_model(tmp_path, monkeypatch, n_chunks):
    whole, path = fit(X, 6), tmp_path / "run.npz"
    advance, calls = race.Race.advance, []

    def interrupted(*arguments):
        calls.append(None)
        if len(calls) > n_chunks:
            raise KeyboardInterrupt
        advance(*arguments)

    monkeypatch.setattr(race.Race, "advance", interrupted)
    with pytest.raises(KeyboardInterrupt):
        HBBMM(6, random_state=0).fit(X, checkpoint=path)
    monkeypatch.undo()
    monkeypatch.delattr(starts, "find_starts")
    for _ in ("resumed", "finished"):
        resumed = HBBMM(6).fit(X, checkpoint=path)
        np.testing.assert_array_equal(resumed.feature_probs_, whole.feature_probs_)
        np.testing.assert_array_equal(resumed.history_["objective"], whole.history_["objective"])


def test_a_checkpoint_takes_more_iterations_but_no_other_run(tmp_path):
    model, path = HBBMM(6, max_iter=10, tol=0, random_state=0), tmp_path / "run.npz"
    model.fit(X, checkpoint=path).set_params(max_iter=30).fit(X, checkpoint=path)
    whole = fit(X, 6, max_iter=30, tol=0)
    np.testing.assert_array_equal(model.feature_probs_, whole.feature_probs_)
    with pytest.raises(ValueError, match="other data"):
        model.fit(X, sample_weight=np.full(len(X), 2), checkpoint=path)
    with pytest.raises(ValueError, match="n_clusters=6, not 3"):
        model.set_params(n_clusters=3).fit(X, checkpoint=path)


def test_each_device_is_charged_for_its_own_rows(monkeypatch):
    charged = []
    monkeypatch.setattr(em, "check_memory", lambda n_bytes, *_, **__: charged.append(n_bytes))
    cells = SimpleNamespace(shape=(10**8, 1000), nnz=2 * 10**9)
    rows = SimpleNamespace(cells=[cells], weights=range(10**8))
    for n_devices in (1, 8):
        mesh = SimpleNamespace(local_devices=[None] * n_devices)
        replace(HBBMM()._fitter(), mesh=mesh)._check_memory(rows, 8)
    assert charged[0] / 8 < charged[1] < charged[0] / 7


def test_a_pivot_of_ones_and_gaps_warns():
    with pytest.warns(DataConversionWarning, match=r"fillna\(0\)") as caught:
        fit(np.where(X, 1, np.nan), 1)
    assert caught[0].filename == __file__


def test_samples_repeat_by_seed_and_vary_with_it(model):
    np.testing.assert_array_equal(model.sample(9)[0], model.sample(9, random_state=0)[0])
    assert (model.sample(9, random_state=1)[0] != model.sample(9)[0]).any()


def test_max_iter_and_tol():
    with pytest.warns(ConvergenceWarning, match="max_iter=10"):
        assert not fit(X, 6, max_iter=10, feature_prior=(1, 1)).converged_
    assert fit(X, max_iter=60, tol=0).n_iter_ == 60


def test_counts_are_read_as_presence_only_with_a_warning_or_a_threshold(model):
    with pytest.warns(DataConversionWarning, match="is 3"):
        warned = fit(3 * X)
    for same in (
        warned,
        fit(3 * X, binarize=0),
        fit(X + 1, binarize=1),
        fit(2 * X - 1, binarize=0),
    ):
        np.testing.assert_array_equal(same.feature_probs_, model.feature_probs_)


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (B + 1, {}, "1/2 coding"),
        (-B, {}, "row 0, column 0 is -1"),
        (B + np.inf, {}, "infinity"),
        (B, {"n_clusters": 5}, "n_clusters=5 is more than the 4 row"),
        (B, {"n_clusters": 0}, "at least 1"),
        (B, {"feature_prior": (0.5, 1)}, "no mode"),
        (B, {"feature_prior": "flat"}, "or a pair"),
        (B, {"binarize": -1}, "binarize"),
        (B, {"devices": 99}, "devices=99"),
        (B, {"sample_weight": [1, 1]}, "4 row"),
        (B, {"sample_weight": [1, -1, 1, 1]}, "negative"),
        (B, {"sample_weight": [0, 0, 0, 0]}, "zero"),
        (B, {"n_init": 2 * 10**9}, "GiB"),
        (sparse.csr_array(([1], [7], [0, 1, 1, 1]), (3, 4)), {}, "not a valid sparse"),
        (sparse.coo_array((3, 2**31)), {}, "can index at most"),
        (sparse.coo_array((2**31, 3)), {}, "can index at most"),
        (sparse.coo_array((10**5, 10**9)), {"n_clusters": 10**4}, "GiB"),
    ],
)
def test_bad_input_is_refused_by_name(table, settings, message):
    with pytest.raises(ValueError, match=message):
        fit(table, **settings)


def test_a_whole_range_on_a_small_table_is_one_program(monkeypatch):
    climb, shapes = _momentum.climb, set()

    def recorded(ascent, *others):
        shapes.add(ascent.state.weights.shape)
        return climb(ascent, *others)

    monkeypatch.setattr(_momentum, "climb", recorded)
    monkeypatch.delattr(starts, "search")
    found = select_n_clusters(HBBMM(random_state=0), X, [1, 2, 3, 9])
    assert shapes == {(10, 16)}
    np.testing.assert_allclose(found.model.feature_probs_, fit(X).feature_probs_, atol=1e-3)


def test_probabilities_of_all_rows_sum_to_one_and_samples_follow_them():
    model = fit(B, 2, feature_prior=(2, 2), sample_weight=[9, 3, 6, 2])
    rows = np.array(list(itertools.product([0, 1], repeat=4)))
    probabilities = np.exp(model.score_samples(rows))
    assert probabilities.sum() == pytest.approx(1)
    drawn, labels = model.sample(50_000)
    np.testing.assert_allclose(np.bincount(drawn @ [8, 4, 2, 1]) / 50_000, probabilities, atol=0.01)
    np.testing.assert_allclose(drawn[labels == 1].mean(axis=0), model.feature_probs_[1], atol=0.02)


def test_sizes_seeds_and_priors_do_not_compile_again(model):
    jitted = (_start._embed, _start._split, _start._anneal, _momentum.climb)
    before = [function._cache_size() for function in jitted]
    select_n_clusters(HBBMM(feature_prior=(2, 3)), X[:200, :20], range(1, 9))
    for n_rows in range(1, 51):
        model.predict(X[:n_rows])
    assert [function._cache_size() for function in jitted] == before


@pytest.mark.parametrize(
    ("name", "log_likelihoods", "bics"),
    [
        ("carcinoma", [-524.4648, -317.2568, -293.705, -289.2858], {2: 706.074, 3: 697.136}),
        ("values", [-543.6498, -504.4677, -503.3011], {2: 1057.313}),
    ],
)
def test_meets_what_polca_publishes(data_dir, name, log_likelihoods, bics):
    estimator = HBBMM(feature_prior=(1, 1), random_state=0)
    sizes = range(1, len(log_likelihoods) + 1)
    found = select_n_clusters(estimator, read(data_dir, name)[0], sizes, criterion="bic")
    np.testing.assert_allclose(found.table["log_likelihood"], log_likelihoods, atol=0.01)
    for n_clusters, bic in bics.items():
        assert found.table["bic"][n_clusters - 1] == pytest.approx(bic, abs=0.02)
    assert found.n_clusters == min(bics, key=bics.get)


@pytest.mark.slow
def test_votes_fits_with_its_empty_cells_and_with_jax_in_64_bits(data_dir, in_64_bits):
    table, parties = read(data_dir, "votes")
    assert table.isna().to_numpy().sum() == 392
    assert accuracy(parties, fit(table, 2).labels_) > 0.85


@pytest.mark.slow
def test_cnae9_on_defaults(data_dir):
    table, classes = read(data_dir, "cnae9")
    found = [HBBMM(9, random_state=seed).fit_predict(table) for seed in range(5)]
    assert np.mean([accuracy(classes, labels) for labels in found]) > 0.88
    assert np.mean([normalized_mutual_info_score(classes, labels) for labels in found]) > 0.82


@pytest.mark.slow
def test_a_huge_sparse_table_is_never_dense(monkeypatch):
    device_bytes = []

    def measure(module, name):
        function = getattr(module, name)

        def measured(*arguments):
            used = function.lower(*arguments).compile().memory_analysis()
            sizes = (
                used.argument_size_in_bytes,
                used.temp_size_in_bytes,
                used.output_size_in_bytes,
            )
            device_bytes.append(sum(sizes))
            return function(*arguments)

        monkeypatch.setattr(module, name, measured)

    # tracemalloc sees only the host's arrays, so the programs are asked for their own.
    for name in ("_embed", "_split", "_anneal"):
        measure(_start, name)
    measure(_momentum, "climb")
    rng = np.random.default_rng(0)
    size = 100_000
    cells = (np.arange(size).repeat(3), rng.integers(size, size=3 * size))
    table = sparse.csr_array((np.ones(3 * size, bool), cells), (size, size))
    tracemalloc.start()
    model = fit(table, 2, n_init=1, max_iter=10, tol=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(device_bytes) >= 4
    assert max(peak, *device_bytes) < 200 * 2**20
    assert np.isfinite(model.score(table))


@pytest.mark.slow
def test_many_columns_give_probabilities_that_sum_to_one():
    table = make_binary(60, n_features=5000, n_clusters=2, density=0.4, contrast=2, random_state=0)
    model = fit(table.X, 2, n_init=2, feature_prior=(1, 1))
    assert accuracy(table.labels, model.labels_) == 1
    np.testing.assert_allclose(model.predict_proba(1 - table.X.toarray()).sum(axis=1), 1)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learn_checks():
    check_estimator(HBBMM(2), on_skip=None)
