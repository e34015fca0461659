import errno
import os
import stat
import subprocess
import sys

import pytest

from dlda_jax._storage.atomic import atomic_path

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def write(path, text):
    with atomic_path(path) as temporary:
        temporary.write_text(text)


@pytest.fixture
def old_file(tmp_path):
    path = tmp_path / "result.csv"
    path.write_text("old")
    return path


def test_the_file_changes_only_at_the_end(old_file):
    with atomic_path(str(old_file)) as temporary:
        temporary.write_text("new")
        assert temporary.suffix == ".csv"
        assert old_file.read_text() == "old"
    assert old_file.read_text() == "new"
    assert list(old_file.parent.iterdir()) == [old_file]


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ValueError])
def test_a_failure_leaves_the_old_file_and_nothing_else(old_file, failure):
    def write_half():
        with atomic_path(old_file) as temporary:
            temporary.write_text("ne")
            raise failure

    with pytest.raises(failure):
        write_half()
    assert old_file.read_text() == "old"
    assert list(old_file.parent.iterdir()) == [old_file]


def test_a_disk_found_full_at_the_sync_leaves_the_old_file(old_file, monkeypatch):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(OSError, match=r"No space left.*result\.csv"):
        write(old_file, "new")
    assert old_file.read_text() == "old"
    assert list(old_file.parent.iterdir()) == [old_file]


@posix_only
def test_a_write_that_the_system_cuts_short_leaves_the_old_file(old_file):
    script = (
        "import resource, sys\n"
        "from dlda_jax._storage.atomic import atomic_path\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
        "with atomic_path(sys.argv[1]) as temporary: temporary.write_bytes(bytes(1000))"
    )
    run = subprocess.run([sys.executable, "-c", script, old_file], capture_output=True, text=True)
    assert "result.csv" in run.stderr.splitlines()[-1]
    assert old_file.read_text() == "old"


@posix_only
def test_permissions_are_those_of_a_plain_write(old_file):
    fresh = old_file.with_name("fresh.csv")
    write(fresh, "new")
    assert fresh.stat().st_mode == old_file.stat().st_mode
    old_file.chmod(0o640)
    write(old_file, "new")
    assert stat.S_IMODE(old_file.stat().st_mode) == 0o640


@posix_only
def test_links_and_pipes_are_not_replaced(old_file):
    link, pipe = old_file.with_name("link"), old_file.with_name("pipe")
    link.symlink_to(old_file)
    write(link, "new")
    assert link.is_symlink()
    assert old_file.read_text() == "new"
    os.mkfifo(pipe)
    with atomic_path(pipe) as temporary:
        assert temporary == pipe
    assert pipe.is_fifo()


def test_errors_name_the_users_path(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent.model\.npz"):
        write(tmp_path / "absent" / "model.npz", "new")
    with pytest.raises(IsADirectoryError):
        write(tmp_path, "new")


def test_the_longest_file_name_works(tmp_path):
    write(tmp_path / ("x" * 255), "new")
    assert (tmp_path / ("x" * 255)).read_text() == "new"


@posix_only
def test_the_next_write_removes_what_a_killed_process_left_and_not_what_a_live_one_has(old_file):
    script = (
        "import os, sys\n"
        "from dlda_jax._storage.atomic import atomic_path\n"
        "with atomic_path(sys.argv[1]): os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", script, old_file], check=False)
    assert len(list(old_file.parent.iterdir())) == 2
    with atomic_path(old_file) as ours:
        write(old_file, "other")
        assert sorted(old_file.parent.iterdir()) == [ours, old_file]
