"""Growing a term through the places where texts use it. Phrases and whole words share this."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, NamedTuple, TypeVar

Source = TypeVar("Source", bound=Hashable)
Key = TypeVar("Key", bound=Hashable)


class Use(NamedTuple, Generic[Source]):
    """The units `first` to `last` of a text, both included."""

    source: Source
    weight: float
    first: int
    last: int


def weight_of(uses: Iterable[Use]) -> float:
    """A text counts once, however many of the uses it holds."""
    return sum({use.source: use.weight for use in uses}.values())


def extended(
    uses: list[Use], step: Callable[[Use, int], tuple[Hashable, Use] | None], needed: float
) -> list[Use]:
    """The uses that take the commonest step to either side, or none if they weigh too little.

    `step(use, side)` gives what it adds on side 1 or -1, and the longer use.
    """
    steps = (found for side in (1, -1) for use in uses if (found := step(use, side)))
    best = max(_grouped(steps).values(), key=weight_of, default=[])
    return best if weight_of(best) >= needed else []


def commonest(uses: list[Use], spell: Callable[[Use], str]) -> tuple[str, Use]:
    """The commonest spelling, and a use that has it."""
    spellings = _grouped((spell(use), use) for use in uses)
    best = max(spellings, key=lambda spelling: weight_of(spellings[spelling]))
    return best, spellings[best][0]


def _grouped(keyed: Iterable[tuple[Key, Use]]) -> dict[Key, list[Use]]:
    groups = defaultdict(list)
    for key, use in keyed:
        groups[key].append(use)
    return groups
