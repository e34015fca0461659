import subprocess
import sys

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import dlda_jax
from dlda_jax import SphericalKMeans, load, save
from dlda_jax._storage.archive import read_archive, write_archive

B = np.array([[1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 1, 1], [0, 1, 1, 1]])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model.npz"


@pytest.fixture(scope="module")
def model():
    return SphericalKMeans(2, max_iter=7, random_state=0).fit(B)


def save_changed(model, path, change):
    """A file with right checksums but other content, as another release might write it."""
    save(model, path)
    record = read_archive(path, "model", decode_object=lambda record, _: record)
    change(record)
    write_archive(path, "model", object(), encode_object=lambda _: record)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("SphericalKMeans", {}),
        ("SphericalKMeans", {"algorithm": "bisect"}),
        pytest.param("SelfTaughtClustering", {}, marks=pytest.mark.slow),
        pytest.param("HBBMM", {"feature_prior": (1.5, 2)}, marks=pytest.mark.slow),
    ],
)
def test_a_loaded_model_is_the_saved_one(path, name, arguments):
    frame = pd.DataFrame(B, columns=["kiwi", "plum", "bus", "tram"])
    fitted = getattr(dlda_jax, name)(2, random_state=0, **arguments).fit(frame)
    save(fitted, path)
    loaded = load(path)
    assert type(loaded) is type(fitted)
    np.testing.assert_equal(vars(loaded), vars(fitted))
    np.testing.assert_array_equal(loaded.predict(frame), fitted.labels_)


@pytest.mark.slow
def test_a_text_clusterer_keeps_its_topic_model_and_tables(path):
    texts = ["kiwi plum fig", "plum fig pear", "bus tram ferry", "tram ferry taxi"]
    fitted = dlda_jax.TextClusterer(2, n_iter=8, stop_words={"pear"}, random_state=0)
    save(fitted.fit(texts, auxiliary=texts), path)
    loaded = load(path)
    assert loaded.get_params() == fitted.get_params()
    assert loaded.summary() == fitted.summary()
    np.testing.assert_array_equal(loaded.topic_model_.topic_word_, fitted.topic_model_.topic_word_)
    np.testing.assert_array_equal(loaded.predict_proba(texts), fitted.predict_proba(texts))


@pytest.mark.slow
def test_a_new_process_predicts_the_same(model, path):
    save(model, path)
    script = f"import dlda_jax; print(dlda_jax.load({str(path)!r}).predict({B.tolist()}))"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == str(model.labels_)


def test_saving_again_gives_the_same_bytes_under_the_given_name(model, tmp_path):
    save(model, str(tmp_path / "first"))
    save(load(tmp_path / "first"), tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


@pytest.mark.parametrize(
    ("make", "saved"),
    [
        (np.int64, 3),
        (np.random.default_rng, None),
        (np.random.RandomState, None),
        (jax.random.key, None),
    ],
)
def test_only_an_integer_random_state_is_kept(model, path, make, saved):
    save(clone(model).set_params(random_state=make(3)).fit(B), path)
    assert load(path).random_state == saved


def test_devices_are_not_kept(path):
    holder = dlda_jax.HBBMM(2, devices=jax.devices())
    holder.labels_, holder.weights_, holder.feature_probs_ = np.zeros(1, int), np.ones(2), np.eye(2)
    save(holder, path)
    assert load(path).devices is None


def test_what_cannot_be_saved_is_named(model, tmp_path):
    class Mine(SphericalKMeans):
        pass

    target = tmp_path / "model.npz"
    with pytest.raises(NotFittedError):
        save(SphericalKMeans(2), target)
    with pytest.raises(ValueError, match="estimator first, not str"):
        save("model.npz", model)
    with pytest.raises(ValueError, match="not Mine"):
        save(Mine(2).fit(B), target)
    with pytest.raises(ValueError, match="function given as n_init"):
        save(clone(model).fit(B).set_params(n_init=len), target)
    assert not list(tmp_path.iterdir())


def test_an_argument_added_by_a_later_release_takes_its_default(model, path):
    save_changed(model, path, lambda record: record["arguments"].pop("max_iter"))
    assert load(path).get_params() == model.get_params() | {"max_iter": SphericalKMeans().max_iter}


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        (None, {"class": "save"}, "unknown estimator 'save'"),
        (None, {"attributes": {}}, "no fitted estimator"),
        (None, {"attributes": {"n_iter_": 1}}, "labels_ is missing"),
        ("arguments", {"later": 1}, "argument 'later', perhaps from a newer release"),
        ("attributes", {"predict": 1}, "attribute 'predict'"),
        ("attributes", {"cluster_centers_": np.ones((2, 3))}, "has 3 features, not 4"),
        ("attributes", {"cluster_centers_": None}, "not an array of numbers"),
        ("attributes", {"labels_": np.array([0, 2])}, "labels_ goes beyond the clusters"),
    ],
)
def test_foreign_or_inconsistent_content_is_refused(model, path, part, change, message):
    save_changed(model, path, lambda record: record.get(part, record).update(change))
    with pytest.raises(ValueError, match=message):
        load(path)


@settings(max_examples=200)
@given(
    data=st.data(),
    part=st.sampled_from(["arguments", "attributes", None]),
    value=st.none()
    | st.integers()
    | st.text()
    | st.lists(st.floats(), max_size=2)
    | st.dictionaries(st.text(), st.none(), max_size=1)
    | st.lists(st.integers(0, 4), max_size=3).map(np.ones),
)
def test_any_content_gives_a_working_model_or_one_clear_line(model, path, data, part, value):
    def change(record):
        fields = record.get(part, record)
        fields[data.draw(st.sampled_from(sorted(fields)))] = value

    save_changed(model, path, change)
    try:
        found = load(path)
    except ValueError as error:
        found = str(error)
    if isinstance(found, str):
        assert found.startswith(f"Cannot read {path}: ")
        assert "\n" not in found
    else:
        assert found.predict(B).shape == (4,)
