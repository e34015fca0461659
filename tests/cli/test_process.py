"""What only a real process can show."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from dlda_jax._storage.archive import read_archive

DLDA = [sys.executable, "-m", "dlda_jax"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
needs_signals = pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")


@pytest.fixture(autouse=True)
def hear_ctrl_c():
    """In a background job, as in some CI systems, children would inherit an ignored SIGINT."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", *DLDA[1:], "cluster", "--help"]
    done = subprocess.run(command, **PIPES, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--auxiliary" in done.stdout
    assert "argparse" in imported
    assert not imported & {"numpy", "scipy", "jax", "sklearn"}


@needs_signals
@pytest.mark.slow
def test_ctrl_c_ends_a_long_fit_and_leaves_a_checkpoint(files):
    command = "cluster tickets.csv -k 2 --n-iter 100000000 --checkpoint new/state.npz --out out"
    with subprocess.Popen([*DLDA, *command.split()], **PIPES) as process:
        try:
            deadline = time.monotonic() + 600
            while not Path("new/state.npz").exists() and time.monotonic() < deadline:
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            out, err = process.communicate(timeout=600)
        finally:
            process.kill()
    assert (process.returncode, out, err.strip()) == (130, "", "dlda: interrupted")
    assert read_archive("new/state.npz", "checkpoint")["iteration"] > 0
    assert not Path("out").exists()


@needs_signals
def test_ctrl_c_ends_even_code_that_swallows_it():
    script = """
import signal, time
from dlda_jax._cli.interrupts import prompt_interrupts
with prompt_interrupts(saves_checkpoint=False):
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        time.sleep(900)
"""
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, **PIPES, timeout=600, check=False)
    assert (done.returncode, done.stderr.strip()) == (130, "dlda: interrupted")
