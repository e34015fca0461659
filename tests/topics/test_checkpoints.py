import errno
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

from dlda_jax import DLDA
from dlda_jax._fitting.topics import chains as sampling
from dlda_jax._storage.archive import read_archive

SETTINGS = {"n_topics": 4, "n_iter": 45, "burn_in": 25, "n_chains": 2, "random_state": 3}


def fit(corpus, checkpoint=None, callback=None, **changes):
    model = DLDA(**{**SETTINGS, **changes})
    return model.fit(corpus.X, auxiliary=corpus.auxiliary, checkpoint=checkpoint, callback=callback)


def assert_same_fit(one, other):
    for name in ("_chain_topic_word", "_chain_doc_counts", "doc_topic_", "_within_block"):
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name))
    np.testing.assert_equal(one.history_, other.history_)


def ctrl_c_at(iteration):
    return lambda progress: progress.iteration == iteration and signal.raise_signal(signal.SIGINT)


@pytest.fixture(autouse=True)
def _usual_ctrl_c():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("iteration", [10, 30, 45])
def test_ctrl_c_leaves_a_checkpoint_that_resumes_to_the_same_fit(planted, tmp_path, iteration):
    path, seen = tmp_path / "run.npz", []
    with pytest.raises(KeyboardInterrupt):
        fit(planted(), path, ctrl_c_at(iteration))
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert read_archive(path, "checkpoint")["iteration"] == iteration
    assert_same_fit(fit(planted(), path, seen.append), fit(planted()))
    assert all(progress.iteration > iteration for progress in seen)


@pytest.mark.slow
def test_chains_that_share_a_gpu_resume_with_their_learned_priors(planted, tmp_path, as_on_a_gpu):
    learning = {"doc_topic_prior": "learn", "topic_word_prior": "learn", "burn_in": 30}
    for iteration in (10, 20, 40):
        with pytest.raises(KeyboardInterrupt):
            fit(planted(), tmp_path / "run.npz", ctrl_c_at(iteration), **learning)
    resumed = fit(planted(), tmp_path / "run.npz", **learning)
    assert_same_fit(resumed, fit(planted(), **learning))
    assert not np.allclose(*(priors["doc_topic_prior"] for priors in resumed._chain_priors))


def test_a_finished_run_can_be_extended(planted, tmp_path):
    fit(planted(), tmp_path / "run.npz", n_iter=33)
    assert_same_fit(fit(planted(), tmp_path / "run.npz"), fit(planted()))


def test_an_unseeded_run_takes_over_the_checkpoints_seed(planted, tmp_path):
    path = tmp_path / "run.npz"
    with pytest.raises(ZeroDivisionError):
        fit(planted(), path, lambda _: 1 / 0, random_state=None)
    seed = read_archive(path, "checkpoint")["seed"]
    assert_same_fit(fit(planted(), path, random_state=None), fit(planted(), random_state=seed))


@pytest.mark.parametrize(
    ("seed", "changes", "message"),
    [
        (1, {}, "other data"),
        (0, {"random_state": 4}, "random_state=3, not 4"),
        (0, {"topic_word_prior": 0.2}, "topic_word_prior=0.05, not 0.2"),
        (0, {"topic_word_prior": np.ones(60)}, "topic_word_prior=0.05, not array"),
        (0, {"topic_word_prior": "learn"}, "learned=None"),
        (0, {"burn_in": 20}, "burn_in=25, not 20"),
        (0, {"n_chains": 1}, "n_chains=2, not 1"),
        (0, {"n_iter": 30}, "45 sweeps"),
    ],
)
def test_other_data_or_settings_are_refused(planted, tmp_path, seed, changes, message):
    path = tmp_path / "run.npz"
    fit(planted(), path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        fit(planted(seed), path, **changes)
    assert path.read_bytes() == before


def test_a_foreign_file_is_kept_and_a_missing_folder_is_named(planted, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="not a dlda_jax checkpoint"):
        fit(planted(), tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "mine"
    with pytest.raises(FileNotFoundError, match="nowhere"):
        fit(planted(), tmp_path / "nowhere" / "run.npz")


def test_a_full_disk_leaves_the_last_good_checkpoint(planted, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def fill_disk(progress):
        if progress.iteration == 30:
            patch.setattr(os, "fsync", full)

    path = tmp_path / "run.npz"
    monkeypatch.setattr(sampling, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(sampling, "_CHECKPOINT_SHARE", np.inf)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        fit(planted(), path, fill_disk)
    assert os.listdir(tmp_path) == ["run.npz"]
    assert 20 <= read_archive(path, "checkpoint")["iteration"] < 30
    assert_same_fit(fit(planted(), path), fit(planted()))


KILLED_WHILE_WRITING = f"""
import os, signal
from scipy.sparse import load_npz
from dlda_jax import DLDA

def die_at_the_next_write(progress):
    os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)

DLDA(**{SETTINGS}).fit(
    load_npz("X.npz"), auxiliary=load_npz("A.npz"), checkpoint="run.npz",
    callback=die_at_the_next_write,
)
"""


@pytest.mark.slow
def test_a_run_killed_while_writing_resumes_in_another_process(planted, tmp_path):
    sparse.save_npz(tmp_path / "X.npz", planted().X)
    sparse.save_npz(tmp_path / "A.npz", planted().auxiliary)
    child = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING], cwd=tmp_path, check=False)
    assert child.returncode == -signal.SIGKILL
    assert 0 < read_archive(tmp_path / "run.npz", "checkpoint")["iteration"] < 45
    assert_same_fit(fit(planted(), tmp_path / "run.npz"), fit(planted()))
