"""The Bernoulli mixture with a Beta prior, as pure functions for `jit`, `vmap` and `scan`.

>>> import jax, numpy as np
>>> from dlda_jax.core import hbbmm
>>> data = hbbmm.prepare(np.array([[1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1]]))
>>> state = hbbmm.init(jax.random.key(0), data, 2)
>>> state, info = hbbmm.run(state, data, 20)
>>> state.weights.tolist()
[0.5, 0.5]
"""

from ._data import Data, prepare
from ._em import Info, State, fit_prior, responsibilities, run, step
from ._start import init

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
