"""One iteration of a chain, for the core's `run` and for the estimators alike.

Every pass over the tokens makes weights and then draws topics from them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from .._kernels.staging import either, only_if, repeat
from ._averages import Sums, add_sample
from ._conditional import count_weights
from ._corpus import Topics
from ._dirichlet import draw_weights
from ._tokens import part_drawer
from ._turn import EXACT, SAMPLE, WARM_UP, Schedule
from ._weights import Weights

# `call(function, kind, *arrays)` is `function(turn, *arrays, corpus, priors)`, with a turn of that
# kind. The core traces it, and an estimator queues a compiled program.
Call = Callable[..., Any]


class Chain(NamedTuple):
    topic: Topics
    # Before the last pass, for the warm-up's momentum.
    last_topic: Topics
    sums: Sums


def iterate(call: Call, chain: Chain, iteration: Any, schedule: Schedule) -> Chain:
    """A sweep, and for a sample a second pass. As one loop, the core compiles the draw once."""

    def one_pass(number: Any, chain: Chain) -> Chain:
        topic, is_sample = chain.topic, number > 0
        kind = either(iteration < schedule.warm_up, lambda: WARM_UP, lambda: EXACT)
        kind = either(is_sample, lambda: SAMPLE, lambda: kind)
        last = either(kind == WARM_UP, lambda: chain.last_topic, lambda: topic)
        weights = either(
            kind == EXACT,
            lambda: call(draw_weights, kind, topic),
            lambda: call(count_weights, kind, topic, last),
        )
        drawn = _draw(call, kind, topic, last, weights)

        def add(sums: Sums) -> Sums:
            return call(add_sample, kind, sums, topic, drawn, weights.scale)

        kept = either(is_sample, lambda: topic, lambda: drawn)
        return Chain(kept, topic, only_if(is_sample, add, chain.sums))

    return repeat(1 + schedule.is_sample(iteration), one_pass, chain)


def exact_sweep(call: Call, topic: Topics) -> Topics:
    return _draw(call, EXACT, topic, topic, call(draw_weights, EXACT, topic))


def _draw(call: Call, kind: Any, topic: Topics, last_topic: Topics, weights: Weights) -> Topics:
    return tuple(
        call(part_drawer(at), kind, topic, last_topic, weights) for at in range(len(topic))
    )
