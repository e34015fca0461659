from pathlib import Path

import numpy as np
import processes
import pytest

pytestmark = pytest.mark.slow

SCRIPT = Path(__file__).with_name("sharded_fit.py")


@pytest.fixture(scope="module")
def one_process(tmp_path_factory):
    return processes.run(SCRIPT, tmp_path_factory.mktemp("devices"), 1)[0]


@pytest.mark.parametrize("run", ["four", "moved"])
def test_four_devices_and_a_checkpoint_moved_from_them_equal_one(one_process, run):
    for name in ("topic", "counts", "topic_word"):
        np.testing.assert_array_equal(one_process[f"{run} {name}"], one_process[f"one {name}"])
    np.testing.assert_allclose(one_process[f"{run} log_joint"], one_process["one log_joint"], 1e-5)


def test_priors_are_learned_from_the_documents_of_all_devices(one_process):
    assert np.ptp(one_process["one learned"]) > 0
    np.testing.assert_allclose(one_process["four learned"], one_process["one learned"], 0.05)


def test_each_device_gets_the_priors_of_its_own_documents(one_process):
    np.testing.assert_array_equal(one_process["four by document"], one_process["one by document"])
    np.testing.assert_allclose(one_process["four effects"], one_process["one effects"], rtol=1e-5)


def test_two_processes_with_their_own_rows_equal_one(one_process, tmp_path):
    parts = processes.run(SCRIPT, tmp_path, 2)
    for name in ("topic", "counts"):
        joined = np.concatenate([part[f"two {name}"] for part in parts])
        np.testing.assert_array_equal(joined, one_process[f"one {name}"])
    for part in parts:
        for run in ("two", "script"):
            np.testing.assert_array_equal(part[f"{run} topic_word"], one_process["one topic_word"])


def test_the_core_and_the_estimators_work_on_the_users_mesh(tmp_path):
    (found,) = processes.run(SCRIPT.with_name("on_a_mesh.py"), tmp_path, 1)
    np.testing.assert_array_equal(found["manual counts"], found["explicit counts"])
    assert len(np.unique(found["manual counts"], axis=0)) == 4
    for name in ("log_joint", "shares"):
        np.testing.assert_allclose(found[f"manual {name}"], found[f"explicit {name}"], rtol=1e-4)
    np.testing.assert_array_equal(found["set shares"], found["set plain"])
