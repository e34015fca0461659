"""When a chain does what, and with which random numbers."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Float

from .._kernels import random
from .._kernels.tables import namespace

START, WARM_UP, EXACT, SAMPLE = range(4)
# Seeds for drawing weights, and the last two for drawing tokens.
_N_SEEDS = 12


class Schedule(NamedTuple):
    """Sweeps before `warm_up` are approximate; from `burn_in` on, every `thin`-th is a sample."""

    warm_up: Any
    burn_in: Any
    thin: Any

    def is_sample(self, iteration: Any) -> Any:
        return (iteration >= self.burn_in) & ((iteration - self.burn_in) % self.thin == 0)


class Turn(NamedTuple):
    """What one pass over the tokens needs to know. They are arrays, so passes share programs."""

    seeds: random.HashKeys
    # The share of the warm-up that is done.
    progress: Float[Array, ""]
    is_sample: Bool[Array, ""]


def make_turn(seed: Any, iteration: Any, kind: Any, warm_up: Any = 0) -> Turn:
    """A function of a chain's seed and the sweep alone, on the host or on the device alike."""
    xp = namespace(seed, iteration)
    row = xp.full((1, 1), iteration, np.uint32)
    column = xp.arange(4 * _N_SEEDS, dtype=np.uint32).reshape(-1, 4) * 4 + xp.asarray(
        kind, np.uint32
    )
    progress = xp.where(kind == WARM_UP, iteration / xp.maximum(warm_up, 1), 1)
    seeds = random.keyed_hash(seed, row, column)
    return Turn(seeds, xp.asarray(progress, np.float32), xp.asarray(kind == SAMPLE))
