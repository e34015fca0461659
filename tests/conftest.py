import os
import re
from pathlib import Path

import jax
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real labelled data. Without it a test skips, or fails in CI."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("DLDA_DATA", default))
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("DLDA_NO_SKIPS") else pytest.skip
        stop(f"no data in {folder}; set DLDA_DATA")
    return folder


@pytest.fixture(scope="session")
def assert_lowers_for_cuda():
    """Checks that a function lowers for CUDA, stays on the device and sets matmul precision."""

    def check(function, *args):
        module = jax.export.export(jax.jit(function), platforms=["cuda"])(*args).mlir_module()
        assert not re.search(r"callback|stablehlo\.(infeed|outfeed|send|recv)", module)
        for line in module.splitlines():
            if "stablehlo.dot_general" in line:
                assert "HIGHEST" in line, line
        return module

    return check
