import os
import re
from pathlib import Path

import jax
import pytest
from hypothesis import HealthCheck, settings
from jax import export

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# Each worker keeps to its own cores, or their thread pools would spend the time waiting for turns.
if "PYTEST_XDIST_WORKER" in os.environ and hasattr(os, "sched_setaffinity"):
    _cores = sorted(os.sched_getaffinity(0))
    _worker = int(os.environ["PYTEST_XDIST_WORKER"].removeprefix("gw"))
    os.sched_setaffinity(
        0, _cores[_worker :: int(os.environ["PYTEST_XDIST_WORKER_COUNT"])] or _cores
    )

# Through the environment too, for the tests' subprocesses and notebooks.
os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"
jax.config.update("jax_numpy_rank_promotion", "raise")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real labelled data. Without it a test skips, or fails in CI."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("DLDA_DATA", default))
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("DLDA_NO_SKIPS") else pytest.skip
        stop(f"no data in {folder}; set DLDA_DATA")
    return folder


@pytest.fixture
def in_64_bits():
    before = jax.config.jax_enable_x64
    jax.config.update("jax_enable_x64", True)
    yield
    jax.config.update("jax_enable_x64", before)


@pytest.fixture(scope="session")
def assert_lowers_for_cuda():
    """Checks that a function lowers for CUDA, stays on the device and sets matmul precision."""

    def check(function, *args):
        module = export.export(jax.jit(function), platforms=["cuda"])(*args).mlir_module()
        assert not re.search(r"callback|stablehlo\.(infeed|outfeed|send|recv)", module)
        for line in module.splitlines():
            if "stablehlo.dot_general" in line:
                assert "HIGHEST" in line, line
        return module

    return check


@pytest.fixture(scope="session", autouse=True)
def _shared_compilations(tmp_path_factory, worker_id):
    """Workers, subprocesses and notebooks of one run reuse each other's compiled programs."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "compiled"
    folder = os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder))
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    jax.config.update("jax_compilation_cache_dir", folder)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
