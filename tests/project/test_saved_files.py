"""Files that earlier releases wrote must open whole. Run this file to add a new version's."""

import json
import pickle
import shutil
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import dlda_jax
from dlda_jax import (
    DLDA,
    HBBMM,
    LDA,
    CategoricalMixture,
    LatentClasses,
    SelfTaughtClustering,
    SphericalKMeans,
    TextClusterer,
)
from dlda_jax._fitting.checkpoint import Checkpoint
from dlda_jax._storage.archive import FORMAT_VERSION, read_archive, write_archive

SAVED = Path(__file__).with_name("saved")
TEXTS = ["kiwi plums fig", "plum fig pear", "bus tram ferry", "tram ferry taxi", "pear kiwi fig"]
LONG_TEXTS = ["kiwi plum fig pear " * 5, "bus tram ferry taxi " * 5]
COUNTS = np.array([[1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 1, 1], [0, 1, 1, 1], [1, 0, 0, 0]])
LONG_COUNTS = np.array([[9, 7, 1, 0], [0, 2, 8, 8]])
NEW_TEXTS = ["rook pawn chess", "pawn bishop chess", "chess rook bishop"] * 3
# The first word rules drop these numbers and emoji, and later ones keep them.
MARKED_TEXTS = [f"{text} {mark}" for text in TEXTS for mark in ("404", "🚌")]
VECTORS = np.eye(3)[[0, 0, 1, 1, 2]]
ANSWERS = {
    "pet": ["cat", "cat", "dog", "dog", "fish"],
    "home": ["flat", "flat", "farm", None, "boat"],
}
AGES = {"age": [20, 61, 35, 50, 44]}
PEOPLE = np.random.default_rng(0).integers(3, size=(40, 6)) + 2 * (np.arange(40) % 2)[:, None]
SURVEY, FAMILIES = dict(zip("abcnxo", PEOPLE.T % 4, strict=True)), {"n": "poisson", "o": "ordinal"}
YEARS = {"age": 20 + np.arange(40) % 7}
MAILS = [
    f"Dear team,\n{text} wi-fi is {word}\n\nKind regards,\nSupport desk"
    for text in TEXTS
    for word in ("good", "not good")
]


def models():
    # The other methods save the same parts.
    for method in ("gamma-dlda", "lda-long", "direct", "self-taught", "hbbmm"):
        model = TextClusterer(2, method=method, filter_auxiliary=False, random_state=0)
        yield f"texts-{method}", model.fit(TEXTS, auxiliary=LONG_TEXTS)
    yield "texts-auto", TextClusterer(random_state=0).fit(TEXTS * 3)
    yield "texts-paper", TextClusterer(2, features="paper", random_state=0).fit(TEXTS)
    for name, model in {
        "dlda-gamma": DLDA(4, n_chains=2, random_state=0),
        "dlda-alpha": DLDA(4, variant="alpha", random_state=0),
        "lda": LDA(4, random_state=0),
        "self-taught": SelfTaughtClustering(2, random_state=0),
    }.items():
        yield name, model.fit(COUNTS, auxiliary=LONG_COUNTS)
    yield "lda-stream", LDA(4, random_state=0).fit(LONG_COUNTS).partial_fit(COUNTS)
    yield "lda-covariates", LDA(4, random_state=0).fit(COUNTS, covariates=AGES)
    yield "hbbmm", HBBMM(2, random_state=0).fit(np.where(np.eye(5, 4), np.nan, COUNTS))
    yield "k-means", SphericalKMeans(2, algorithm="bisect", random_state=0).fit(COUNTS)
    yield "texts-encoder", TextClusterer(2, random_state=0).fit(TEXTS, embeddings=VECTORS)
    steered = TextClusterer(2, random_state=0).fit(TEXTS, seeds={"Travel": "bus"}).split(TEXTS, 1)
    yield "texts-steered", steered.partial_fit(NEW_TEXTS).merge(TEXTS, [0, 2]).rename({1: "Fruit"})
    mails = TextClusterer(3, n_themes=2, random_state=0).fit(MAILS)
    yield "texts-corrected", mails.correct([*MAILS, *TEXTS], {10: "Plums", 12: 0})
    for name, classes in {
        "categorical": CategoricalMixture(2, random_state=0),
        "latent-classes": LatentClasses(2, families=FAMILIES | {"x": "gaussian"}, random_state=0),
    }.items():
        classes.fit(SURVEY, covariates=YEARS).bootstrap(SURVEY, covariates=YEARS, n_replicates=20)
        yield name, classes


def behaviour(model):
    X, given = COUNTS, {}
    if isinstance(model, CategoricalMixture | LatentClasses):
        X, ages = (ANSWERS, AGES) if model.n_features_in_ == 2 else (SURVEY, YEARS)
        given = {"covariates": ages}
    elif isinstance(model, TextClusterer):
        X, given = TEXTS, {"embeddings": VECTORS} if model._model.features.blend else {}
    methods = ("predict", "predict_proba", "transform", "score_samples")
    found = {name: getattr(model, name)(X, **given) for name in methods if hasattr(model, name)}
    if isinstance(model, CategoricalMixture | LatentClasses):
        found |= {"low": model.profiles()["low"], "errors": model.coefficients()["standard_error"]}
    if getattr(model, "_effects", None) and isinstance(model, LDA):
        found["effects"] = model.coefficients()["high"]
    for name in model._saved_attributes:
        value = getattr(model, name, None)
        if not name.startswith("_") and isinstance(value, np.ndarray) and value.dtype != object:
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


@files("model-dlda-gamma.npz")
def test_a_saved_topic_model_goes_on_with_a_batch(path):
    model = dlda_jax.load(path)
    n_tokens = COUNTS.sum() + LONG_COUNTS.sum()
    assert model._topic_tokens.sum() == pytest.approx(n_tokens, rel=1e-4)
    assert model.diagnostics().log_joint.size
    assert model.partial_fit(COUNTS).word_counts_.sum() == n_tokens + COUNTS.sum()


@files("checkpoint-*.npz")
def test_a_saved_checkpoint_resumes(path, tmp_path):
    saved, seen = read_archive(path, "checkpoint"), []
    model = sample(shutil.copy(path, tmp_path), seen.append)
    assert [one.iteration for one in seen] == [*range(saved["iteration"] + 10, 41, 10)]
    by_chain = np.transpose(saved["log_joint"])[:, np.array(saved["recorded"]) % 10 == 0]
    assert model.history_["log_joint"][: by_chain.shape[1]].tolist() in by_chain.tolist()
    np.testing.assert_allclose(
        model._chain_doc_counts.sum(axis=2)[0], [2, 3, 2, 3, 1, 17, 18], 1e-6
    )


@pytest.mark.slow
@files("texts-checkpoint.npz")
def test_a_text_checkpoint_resumes_under_its_own_word_rules(path, tmp_path):
    resumed = shutil.copy(path, tmp_path)
    assert read_archive(resumed, "checkpoint")["iteration"] == 1
    model = TextClusterer(2, random_state=0).fit(MARKED_TEXTS, checkpoint=resumed)
    assert read_archive(resumed, "checkpoint")["iteration"] == model.topic_model_.n_iter
    assert ("404" in model.vocabulary_) == (path.parent.name != "v1")
    assert model.labels_.tolist() == [0] * 4 + [1] * 4 + [0] * 2


@pytest.mark.slow
def test_a_text_checkpoint_that_went_through_both_releases_resumes(tmp_path):
    saved = read_archive(SAVED / "v1/texts-checkpoint.npz", "checkpoint")
    with mock.patch("dlda_jax._storage.archive.FORMAT_VERSION", 2):
        write_archive(tmp_path / "run.npz", "checkpoint", saved)
    model = TextClusterer(2, random_state=0).fit(MARKED_TEXTS, checkpoint=tmp_path / "run.npz")
    assert "404" not in model.vocabulary_
    assert read_archive(tmp_path / "run.npz", "checkpoint")["iteration"] > 1


@files("mixture-checkpoint.npz")
def test_a_mixtures_checkpoint_resumes(path, tmp_path):
    # Without a seed, only the file can lead to the same fit.
    resumed = HBBMM(2).fit(COUNTS, checkpoint=shutil.copy(path, tmp_path))
    whole = HBBMM(2, random_state=0).fit(COUNTS)
    np.testing.assert_allclose(resumed.feature_probs_, whole.feature_probs_, atol=5e-3)


def write_first_checkpoint(model, X, path):
    write = Checkpoint.write
    with (
        mock.patch.object(Checkpoint, "write", lambda *given: (write(*given), 1 / 0)),
        suppress(ZeroDivisionError),
    ):
        model.fit(X, checkpoint=path)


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
    texts = TextClusterer(2, random_state=0)
    write_first_checkpoint(texts, MARKED_TEXTS, folder / "texts-checkpoint.npz")
    write_first_checkpoint(HBBMM(2, random_state=0), COUNTS, folder / "mixture-checkpoint.npz")


if __name__ == "__main__":
    add_version()
