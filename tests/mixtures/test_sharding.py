from pathlib import Path

import numpy as np
import processes
import pytest

pytestmark = pytest.mark.slow

# The tolerance that docs/binary-data.md states.
TOLERANCE = 1e-4
SCRIPT = Path(__file__).with_name("sharded_fit.py")


@pytest.fixture(scope="module")
def one_process(tmp_path_factory):
    return processes.run(SCRIPT, tmp_path_factory.mktemp("devices"), 1)[0]


def assert_agrees(result, reference):
    np.testing.assert_array_equal(result["shared sizes"], reference["alone sizes"])
    for name in ("weights_", "feature_probs_"):
        np.testing.assert_allclose(
            result[f"shared {name}"], reference[f"alone {name}"], atol=TOLERANCE
        )
    np.testing.assert_allclose(
        result["shared feature_prior_"], reference["alone feature_prior_"], rtol=1e-3
    )
    np.testing.assert_allclose(
        result["shared coefficients"], reference["alone coefficients"], rtol=0.02
    )


def test_four_devices_agree_with_one(one_process):
    assert_agrees(one_process, one_process)
    np.testing.assert_array_equal(one_process["shared labels_"], one_process["alone labels_"])


def test_two_processes_with_their_own_rows_agree_with_one(one_process, tmp_path):
    first, second = processes.run(SCRIPT, tmp_path, 2)
    assert_agrees(first, one_process)
    np.testing.assert_array_equal(first["shared feature_probs_"], second["shared feature_probs_"])
    labels = np.concatenate([first["shared labels_"], second["shared labels_"]])
    np.testing.assert_array_equal(labels, one_process["alone labels_"])


def test_the_core_works_under_a_users_own_mesh(tmp_path):
    (found,) = processes.run(SCRIPT.with_name("core_on_a_mesh.py"), tmp_path, 1)
    for name in ("mapped", "explicit", "set"):
        np.testing.assert_allclose(found[name], found["by key"], rtol=1e-3)
    assert np.ptp(found["by table"]) == 0
    assert np.isfinite(found["by table"]).all()
    np.testing.assert_allclose(found["estimator on all"], found["estimator on None"], atol=1e-3)
