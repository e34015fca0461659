"""Files that earlier releases wrote must open whole. Run this file to add a new version's."""

import json
import pickle
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import dlda_jax
from dlda_jax import DLDA, HBBMM, LDA, SelfTaughtClustering, SphericalKMeans, TextClusterer
from dlda_jax._fitting.texts.methods import METHODS
from dlda_jax._storage.archive import FORMAT_VERSION, read_archive

SAVED = Path(__file__).with_name("saved")
TEXTS = ["kiwi plums fig", "plum fig pear", "bus tram ferry", "tram ferry taxi", "pear kiwi fig"]
LONG_TEXTS = ["kiwi plum fig pear " * 5, "bus tram ferry taxi " * 5]
COUNTS = np.array([[1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 1, 1], [0, 1, 1, 1], [1, 0, 0, 0]])
LONG_COUNTS = np.array([[9, 7, 1, 0], [0, 2, 8, 8]])


def models():
    for method in METHODS:
        model = TextClusterer(2, method=method, filter_auxiliary=False, random_state=0)
        yield f"texts-{method}", model.fit(TEXTS, auxiliary=LONG_TEXTS)
    yield "texts-auto", TextClusterer(random_state=0).fit(TEXTS)
    yield "texts-paper", TextClusterer(2, features="paper", random_state=0).fit(TEXTS)
    for name, model in {
        "dlda-gamma": DLDA(4, n_chains=2, random_state=0),
        "dlda-alpha": DLDA(4, variant="alpha", random_state=0),
        "lda": LDA(4, random_state=0),
        "self-taught": SelfTaughtClustering(2, random_state=0),
    }.items():
        yield name, model.fit(COUNTS, auxiliary=LONG_COUNTS)
    yield "hbbmm", HBBMM(2, random_state=0).fit(np.where(np.eye(5, 4), np.nan, COUNTS))
    yield "k-means", SphericalKMeans(2, algorithm="bisect", random_state=0).fit(COUNTS)


def behaviour(model):
    X = TEXTS if isinstance(model, TextClusterer) else COUNTS
    methods = [name for name in ("predict", "predict_proba", "transform") if hasattr(model, name)]
    found = {name: getattr(model, name)(X) for name in methods}
    for name in model._saved_attributes:
        value = getattr(model, name, None)
        if not name.startswith("_") and isinstance(value, np.ndarray):
            found[name] = value
    return {name: value.tolist() for name, value in found.items()}


def sample(checkpoint, callback=None):
    model = DLDA(4, n_iter=40, n_chains=2, random_state=0)
    return model.fit(COUNTS, auxiliary=LONG_COUNTS, checkpoint=checkpoint, callback=callback)


def files(pattern):
    found = sorted(SAVED.glob(f"*/{pattern}"))
    return pytest.mark.parametrize("path", found, ids=[f"{f.parent.name}/{f.stem}" for f in found])


def test_the_present_format_has_its_files():
    assert (SAVED / f"v{FORMAT_VERSION}" / "expected.json").exists()


def assert_behaves(model, expected):
    found = behaviour(model)
    for name, value in expected.items():
        np.testing.assert_allclose(np.float64(found[name]), np.float64(value), atol=1e-4)
    if hasattr(model, "summary"):
        assert len(model.summary().table) > 1


@files("model-*.npz")
def test_a_saved_model_behaves_as_it_did(path, tmp_path):
    expected = json.loads(path.with_name("expected.json").read_text())[path.stem]
    model = dlda_jax.load(path)
    assert_behaves(model, expected)
    dlda_jax.save(model, tmp_path / "again.npz")
    assert_behaves(dlda_jax.load(tmp_path / "again.npz"), expected)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@files("pipeline-*.pickle")
def test_a_pickled_pipeline_behaves_as_it_did(path):
    expected = json.loads(path.with_name("expected.json").read_text())[path.stem]
    model = pickle.loads(path.read_bytes())[-1]
    assert_behaves(model, expected)
    assert_behaves(pickle.loads(pickle.dumps(model)), expected)
    assert clone(model).get_params() == model.get_params()


@files("checkpoint-*.npz")
def test_a_saved_checkpoint_resumes(path, tmp_path):
    saved, seen = read_archive(path, "checkpoint"), []
    model = sample(shutil.copy(path, tmp_path), seen.append)
    assert [one.iteration for one in seen] == [*range(saved["iteration"] + 10, 41, 10)]
    by_chain = np.transpose(saved["log_joint"]).tolist()
    assert model.history_["log_joint"][: len(saved["recorded"])].tolist() in by_chain
    np.testing.assert_allclose(
        model._chain_doc_counts.sum(axis=2)[0], [2, 3, 2, 3, 1, 17, 18], 1e-6
    )


def add_version():
    folder, expected = SAVED / f"v{FORMAT_VERSION}", {}
    folder.mkdir(parents=True)
    for name, model in models():
        dlda_jax.save(model, folder / f"model-{name}.npz")
        expected[f"model-{name}"] = behaviour(model)
        (folder / f"pipeline-{name}.pickle").write_bytes(pickle.dumps(make_pipeline(model), 4))
        expected[f"pipeline-{name}"] = behaviour(model)
    rounded = json.loads(json.dumps(expected), parse_float=lambda text: round(float(text), 6))
    (folder / "expected.json").write_text(json.dumps(rounded) + "\n")
    for stop in (10, 40):
        with suppress(ZeroDivisionError):
            sample(folder / f"checkpoint-{stop}.npz", lambda now, at=stop: 1 / (now.iteration - at))


if __name__ == "__main__":
    add_version()
