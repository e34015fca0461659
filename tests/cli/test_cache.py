import os
import subprocess
import sys

import pytest

from dlda_jax._cli import cache

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="moves the cache by XDG_CACHE_HOME")

# Each command is replaced by one small program, so that only the process around it is tested.
SCRIPT = """
import sys
from dlda_jax._cli import demo, main, startup

def run(arguments):
    startup.load_libraries()
    import jax
    hits = []
    jax.monitoring.register_event_listener(lambda name, **_: hits.append("cache_hits" in name))
    print(jax.jit(lambda x: x + 1)(1), any(hits), "pandas" in sys.modules)

demo.run = run
sys.exit(main())
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for name in ("JAX_COMPILATION_CACHE_DIR", "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"):
        monkeypatch.setenv(name, "")  # so that it is restored, whatever sets it
        monkeypatch.delenv(name)
    return tmp_path / "dlda_jax" / "compiled"


def run(*flags):
    command = [sys.executable, "-c", SCRIPT, "demo", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "dlda:" not in done.stderr
    return done.stdout.strip()


@pytest.mark.slow
def test_programs_are_kept_in_private_and_a_damaged_one_is_replaced(folder):
    assert run("--no-cache") == "2 False False"
    assert not folder.exists()
    assert run() == "2 False False"
    assert folder.stat().st_mode & 0o077 == 0
    [entry] = folder.glob("*-cache")
    entry.write_bytes(entry.read_bytes()[:100])  # as another run that is still writing leaves it
    assert run() == "2 False False"
    assert run() == "2 True False"


def chosen_folder(monkeypatch):
    with monkeypatch.context() as patch:
        patch.delitem(sys.modules, "jax")
        with cache.kept_compilations():
            return os.environ.get("JAX_COMPILATION_CACHE_DIR")


def test_the_users_own_folder_stands(folder, monkeypatch):
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", "mine")
    assert chosen_folder(monkeypatch) == "mine"
    assert not folder.exists()


def test_a_folder_that_others_can_write_is_not_used(folder, monkeypatch):
    folder.mkdir(parents=True)
    folder.chmod(0o777)
    assert chosen_folder(monkeypatch) is None


def test_a_folder_that_cannot_be_made_is_done_without(folder, monkeypatch):
    folder.parent.write_text("a file")
    assert chosen_folder(monkeypatch) is None


def test_the_longest_unused_programs_go_first(tmp_path):
    for name, used in {"a": 3, "b": 1, "c": 4, "d": 2}.items():
        (tmp_path / name).write_bytes(b"0" * 10)
        os.utime(tmp_path / name, (used, 0))
    cache.trim(tmp_path, 25)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "c"]
