"""GPUs that are not there: XLA compiles for a description of one, and says what it made."""

import re
from time import perf_counter
from typing import Any, NamedTuple

import jax
from jax.experimental import topologies
from jax.extend.core import jaxpr_as_fun

KIB, MIB, GIB = 2**10, 2**20, 2**30


class Gpu(NamedTuple):
    capability: tuple[int, int]
    multiprocessors: int
    units_per_multiprocessor: int
    threads_per_multiprocessor: int
    memory: int
    gigabytes_per_second: int
    l2_cache: int
    shared_memory: int


GPUS = {
    "H100": Gpu((9, 0), 132, 128, 2048, 80 * GIB, 3350, 50 * MIB, 227 * KIB),
    "T4": Gpu((7, 5), 40, 64, 1024, 15 * GIB, 320, 4 * MIB, 64 * KIB),
}

# XLA's GpuTargetConfigProto, as text.
_TARGET = """
platform_name: "CUDA"
runtime_version {{ major: 13 }}
dnn_version_info {{ major: 9 }}
gpu_device_info {{
  cuda_compute_capability {{ major: {capability[0]} minor: {capability[1]} }}
  core_count: {multiprocessors}
  fpus_per_core: {units_per_multiprocessor}
  clock_rate_ghz: 1.6
  threads_per_warp: 32
  threads_per_block_limit: 1024
  threads_per_core_limit: {threads_per_multiprocessor}
  registers_per_block_limit: 65536
  registers_per_core_limit: 65536
  block_dim_limit_x: 2147483647
  block_dim_limit_y: 65535
  block_dim_limit_z: 65535
  device_memory_size: {memory}
  memory_bandwidth: {gigabytes_per_second}000000000
  l2_cache_size: {l2_cache}
  shared_memory_per_block: 49152
  shared_memory_per_block_optin: {shared_memory}
  shared_memory_per_core: {shared_memory}
}}
"""


class Traced(NamedTuple):
    """A program as JAX traced it, which holds no choice of platform yet."""

    name: str
    jaxpr: Any
    donated: tuple[int, ...]


def compile_for(gpu: str, program: Traced) -> dict[str, Any]:
    target = _TARGET.format(**GPUS[gpu]._asdict())
    topology = topologies.get_topology_desc(platform="cuda", target_config=target, topology="1x1x1")
    on_gpu = jax.sharding.SingleDeviceSharding(topology.devices[0])
    arguments = [
        jax.ShapeDtypeStruct(one.shape, one.dtype, sharding=on_gpu, weak_type=one.weak_type)
        for one in program.jaxpr.in_avals
    ]
    function = jax.jit(
        jaxpr_as_fun(program.jaxpr), donate_argnums=program.donated, out_shardings=on_gpu
    )
    began = perf_counter()
    compiled = function.lower(*arguments).compile()
    seconds, lines = perf_counter() - began, compiled.as_text().splitlines()

    def operations(pattern: str) -> list[str]:
        return [line for line in lines if re.search(pattern, line)]

    return {
        "seconds": seconds,
        "scratch_mb": compiled.memory_analysis().temp_size_in_bytes / 1e6,
        "kernels": len(operations(r" fusion\(")),
        # At each of these two, the host waits for the GPU's answer.
        "open_loops": sum("known_trip_count" not in line for line in operations(r" while\(")),
        "branches": len(operations(r" conditional\(")),
        # Atomic additions of floats come in any order, unless no two meet.
        "float_scatters": sum(
            "unique_indices=true" not in line for line in operations(r"= \(?b?f\d+\[.* scatter\(")
        ),
    }
