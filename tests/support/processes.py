"""Scripts on four simulated devices, in one process or in two that talk over loopback only."""

import ipaddress
import os
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

import jax
import numpy as np
import psutil
from jax._src.lib import _jax


def run(script, folder, n_processes):
    """What each process of `script OUT [PORT RANK]` saved in OUT."""
    # With a proxy set, gRPC would send even loopback traffic to it.
    environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    environment |= {
        "JAX_PLATFORMS": "cpu",
        "XLA_FLAGS": "",
        "PYTHONPATH": str(Path(__file__).parent),
    }
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    outputs = [folder / f"{rank}.npz" for rank in range(n_processes)]
    children = [
        subprocess.Popen(
            [sys.executable, script, output, *([port, str(rank)] if n_processes > 1 else [])],
            env=environment,
        )
        for rank, output in enumerate(outputs)
    ]
    try:
        assert [child.wait(timeout=900) for child in children] == [0] * n_processes
    finally:
        for child in children:
            child.kill()
    return [dict(np.load(output)) for output in outputs]


def start(port=None, rank=None):
    """The script's side of `run`."""
    jax.config.update("jax_num_cpu_devices", 4 if port is None else 2)
    if port is None:
        return
    # Gloo would listen on the address of the host's name, and JAX has no setting for that.
    _jax.make_gloo_tcp_collectives = partial(_jax.make_gloo_tcp_collectives, hostname="127.0.0.1")
    jax.distributed.initialize(
        f"127.0.0.1:{port}",
        num_processes=2,
        process_id=int(rank),
        coordinator_bind_address=f"127.0.0.1:{port}",
        cluster_detection_method="deactivate",
    )


def check_sockets_are_on_loopback():
    sockets = psutil.Process().net_connections()
    assert sockets
    for one in sockets:
        address = ipaddress.ip_address(one.laddr.ip)
        assert (getattr(address, "ipv4_mapped", None) or address).is_loopback, one
