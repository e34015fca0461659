import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.slow

# The tolerance that docs/binary-data.md states.
TOLERANCE = 1e-4


def run_together(folder, *argument_lists):
    # With a proxy set, gRPC would send even loopback traffic to it.
    environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    environment |= {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": ""}
    script = Path(__file__).with_name("sharded_fit.py")
    outputs = [folder / f"{index}.npz" for index in range(len(argument_lists))]
    processes = [
        subprocess.Popen([sys.executable, script, output, *map(str, arguments)], env=environment)
        for output, arguments in zip(outputs, argument_lists, strict=True)
    ]
    try:
        assert [process.wait(timeout=900) for process in processes] == [0] * len(processes)
    finally:
        for process in processes:
            process.kill()
    return [dict(np.load(output)) for output in outputs]


@pytest.fixture(scope="module")
def one_process(tmp_path_factory):
    return run_together(tmp_path_factory.mktemp("devices"), [])[0]


def assert_agrees(result, reference):
    np.testing.assert_array_equal(result["shared sizes"], reference["alone sizes"])
    for name in ("weights_", "feature_probs_"):
        np.testing.assert_allclose(
            result[f"shared {name}"], reference[f"alone {name}"], atol=TOLERANCE
        )
    np.testing.assert_allclose(
        result["shared feature_prior_"], reference["alone feature_prior_"], rtol=1e-3
    )


def test_four_devices_agree_with_one(one_process):
    assert_agrees(one_process, one_process)
    np.testing.assert_array_equal(one_process["shared labels_"], one_process["alone labels_"])


def test_two_processes_with_their_own_rows_agree_with_one(one_process, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    first, second = run_together(tmp_path, [port, 0], [port, 1])
    assert_agrees(first, one_process)
    np.testing.assert_array_equal(first["shared feature_probs_"], second["shared feature_probs_"])
    labels = np.concatenate([first["shared labels_"], second["shared labels_"]])
    np.testing.assert_array_equal(labels, one_process["alone labels_"])
