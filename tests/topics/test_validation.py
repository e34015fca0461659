from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from dlda_jax import _validation
from dlda_jax._validation import check_memory, draw_seed

MIB = 2**20


@pytest.mark.parametrize("kind", [int, np.int64, np.array, jnp.int32, jnp.uint32])
def test_any_kind_of_integer_is_its_own_seed(kind):
    assert draw_seed(kind(3)) == 3


def test_old_and_new_keys_give_one_seed():
    assert draw_seed(jax.random.key(3)) == draw_seed(jax.random.PRNGKey(3)) != 3


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    def write(membership, limits):
        for name, content in {"own": membership, **limits}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    monkeypatch.setattr(_validation, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(_validation, "_CGROUPS", tmp_path)
    return write


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/", {"memory.max": MIB}),
        ("0::/slurm/job/step", {"slurm/job/memory.max": MIB, "slurm/job/step/memory.max": "max"}),
        ("5:cpu:/a\n4:memory:/job", {"memory/job/memory.limit_in_bytes": MIB}),
        ("4:memory:/docker/unmounted", {"memory/memory.limit_in_bytes": MIB}),
    ],
)
def test_the_limit_of_the_own_control_group_counts(cgroups, membership, limits):
    cgroups(membership, {**limits, "other/memory.max": 1})
    check_memory(0, "It", host_bytes=MIB)
    with pytest.raises(ValueError, match="this process may use"):
        check_memory(0, "It", host_bytes=MIB + 1)


def devices(n, statistics):
    return SimpleNamespace(local_devices=[SimpleNamespace(memory_stats=lambda: statistics)] * n)


def test_gpus_and_host_are_each_held_against_their_own_memory(cgroups):
    cgroups("0::/", {"memory.max": 4 * MIB})
    gpus = devices(8, {"bytes_limit": MIB})
    check_memory(MIB, "It", mesh=gpus, host_bytes=4 * MIB)
    with pytest.raises(ValueError, match="the device has"):
        check_memory(2 * MIB, "It", mesh=gpus)
    with pytest.raises(ValueError, match="this process may use"):
        check_memory(MIB, "It", mesh=gpus, host_bytes=5 * MIB)
    with pytest.raises(ValueError, match="this process may use"):
        check_memory(MIB, "It", mesh=devices(8, None))
