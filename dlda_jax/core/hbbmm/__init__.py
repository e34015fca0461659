"""The Bernoulli mixture with a Beta prior, as pure functions for `jit`, `vmap` and `shard_map`.

>>> import jax, numpy as np
>>> from dlda_jax.core import hbbmm
>>> data = hbbmm.prepare(np.array([[1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1]]))
>>> state = hbbmm.init(jax.random.key(0), data, 2)
>>> state, info = hbbmm.run(state, data, 20)
>>> state.weights.tolist()
[0.5, 0.5]
"""

from ._data import Data
from ._public import Info, State, fit_prior, init, prepare, responsibilities, run, step

__all__ = [
    "Data",
    "Info",
    "State",
    "fit_prior",
    "init",
    "prepare",
    "responsibilities",
    "run",
    "step",
]
