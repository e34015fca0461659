"""Run by test_sharding.py on four devices: the public core under a user's own mesh."""

import sys

import jax
import jax.numpy as jnp
import numpy as np
import processes
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P
from scipy import sparse

from dlda_jax import HBBMM
from dlda_jax.core import hbbmm
from dlda_jax.core.hbbmm import _data


def main(out):
    processes.start()
    _data._MOST_BLOCK_ROWS = 256
    rng = np.random.default_rng(0)
    X = (
        rng.random((400, 60))
        < np.where(np.arange(60) // 20 == rng.integers(3, size=(400, 1)), 0.2, 0.01)
    ) * 1.0
    X[:5, :5] = np.nan
    data, keys = hbbmm.prepare(sparse.csr_array(X)), jax.random.split(jax.random.key(0), 4)

    def fit(key, data):
        state, _ = hbbmm.step(hbbmm.init(key, data, 3), data)
        state, info = hbbmm.run(hbbmm.fit_prior(state, data), data, 5)
        return info.objective[-1] + hbbmm.responsibilities(state, data).sum()

    def by_key(keys):
        return jax.vmap(fit, (0, None))(keys, data)

    def by_table(rows):
        return fit(keys[0], hbbmm.prepare(rows))[None]

    found = {"by key": jax.jit(by_key)(keys)}
    mesh = jax.make_mesh((4,), ("x",), axis_types=(AxisType.Explicit,))
    spread = NamedSharding(mesh, P("x"))
    mapped = {"mesh": mesh, "in_specs": P("x"), "out_specs": P("x")}
    found["mapped"] = jax.jit(jax.shard_map(by_key, **mapped))(jax.device_put(keys, spread))
    tables = jax.device_put(jnp.tile(X, (4, 1)), spread)
    found["by table"] = jax.jit(jax.shard_map(by_table, **mapped))(tables)
    found["explicit"] = jax.jit(by_key)(jax.device_put(keys, spread))
    with jax.set_mesh(mesh):
        found["set"] = by_key(jax.device_put(keys, spread))
        for devices in (None, "all"):
            model = HBBMM(2, devices=devices, random_state=0).fit(X[:, 10:30])
            found[f"estimator on {devices}"] = model.bootstrap(X[:, 10:30], n_replicates=4).weights_
    np.savez(out, **found)


if __name__ == "__main__":
    main(*sys.argv[1:])
