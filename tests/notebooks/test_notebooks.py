import importlib.util
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).resolve().parents[2] / "notebooks"
NAMES = ["short_texts", "sparse_binary_data", "functional_core"]


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)


def set_up_cell(name):
    return next(cell.source for cell in read(name).cells if cell.cell_type == "code")


def execute(name, folder, *, check):
    """Runs a notebook, and then the assertions `check` on its variables."""
    notebook = read(name)
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    client = NotebookClient(notebook, startup_timeout=600, resources={"metadata": {"path": folder}})
    # Without it, an MPLBACKEND from the environment would keep the figures out of the outputs.
    client.execute(env={**os.environ, "MPLBACKEND": "module://matplotlib_inline.backend_inline"})
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2


def test_notebooks_are_stored_without_outputs_and_share_their_set_up():
    assert sorted(path.stem for path in FOLDER.glob("*.ipynb")) == sorted(NAMES)
    assert len({set_up_cell(name) for name in NAMES}) == 1
    for name in NAMES:
        notebook = read(name)
        nbformat.validate(notebook)
        assert not any(
            cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells
        )


@pytest.fixture
def install_from(monkeypatch, tmp_path):
    """Runs the set-up cell as if only a clone's folder were there, and gives what pip got."""
    commands = []

    def run(command, **_):
        commands.append(command)
        return SimpleNamespace(returncode=0)

    def install(source):
        cell = set_up_cell(NAMES[0]).replace('SOURCE = ""', f"SOURCE = {source!r}")
        with monkeypatch.context() as patch:
            patch.chdir(tmp_path)
            patch.setattr(subprocess, "run", run)
            patch.setattr(importlib.util, "find_spec", lambda _: SimpleNamespace(origin=None))
            exec(cell, {})
        [(python, *_, installed)] = commands
        assert python == sys.executable
        return installed

    return install


def test_a_folder_is_installed_by_its_path_and_never_by_name(install_from, tmp_path):
    (tmp_path / "dlda_jax").mkdir()
    assert install_from("dlda_jax") == str((tmp_path / "dlda_jax").resolve())


@pytest.mark.parametrize("url", ["file:///clone.git", "git+file:///clone.git"])
def test_a_git_url_is_installed(install_from, url):
    assert install_from(url) == "git+file:///clone.git"


@pytest.mark.parametrize("source", ["", "dlda_jax"])
def test_without_a_source_nothing_is_installed(install_from, source):
    with pytest.raises(RuntimeError, match="Set SOURCE"):
        install_from(source)


@pytest.mark.slow
def test_short_texts(tmp_path):
    check = """
assert normalized_mutual_info_score(labels, rows["cluster"]) > 0.4
assert loaded.cluster_names_[loaded.predict(new)[0]] == "Signals"
assert loaded.predict(new)[2] == loaded.n_clusters_ - 1
assert "Windows" in loaded.cluster_names_
"""
    execute("short_texts", tmp_path, check=check)
    assert (tmp_path / "text_report.html").is_file()


@pytest.mark.slow
def test_sparse_binary_data(tmp_path):
    check = """
assert selection.n_clusters == 5
assert dlda_jax.metrics.accuracy(labels, model.labels_) > 0.9
assert np.allclose(model.predict_proba(new)[2], model.weights_, atol=1e-5)
"""
    execute("sparse_binary_data", tmp_path, check=check)
    assert (tmp_path / "binary_report.html").is_file()


@pytest.mark.slow
def test_functional_core(tmp_path):
    check = """
assert chains._cache_size() == 1
assert more_used[:, -1].mean() > topics_used[:, -1].mean()
assert jnp.median(distances.min(axis=1)) < 0.25
assert abs(background_shares[100:].mean() - 1 / 3) < 0.05
assert errors[0].mean() < errors[-1].mean()
"""
    execute("functional_core", tmp_path, check=check)
