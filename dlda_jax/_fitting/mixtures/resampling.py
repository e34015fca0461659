"""How a bootstrap draws its replicates, each of which is a vector of weights."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..._wording import listed
from .columns import read_vector
from .rows import WeightedRows
from .weights import whole_rows


class Design(NamedTuple):
    """The number of each row's stratum and of its sampling unit, where they were given."""

    strata: np.ndarray | None = None
    units: np.ndarray | None = None

    @property
    def is_given(self) -> bool:
        return self.strata is not None or self.units is not None


def read_design(rows: WeightedRows, strata: Any, units: Any) -> Design:
    codes, is_used = {}, rows.weights > 0
    for name, given in {"strata": strata, "units": units}.items():
        if given is not None:
            column = read_vector(given, name, len(is_used))
            if (gaps := np.flatnonzero(is_used & (column.codes < 0))).size:
                raise ValueError(
                    f"{name} is missing in {len(gaps):,} row(s), first in row {gaps[0]}."
                )
            codes[name] = column
    design = Design(**{name: column.codes for name, column in codes.items()})
    if not design.is_given:
        return design
    sizes = Resampler(rows, design, np.zeros(np.count_nonzero(is_used), int)).sizes
    if lonely := [name for name, size in sizes.items() if size < 2]:
        where = "The table has"
        if strata is not None:
            where = f"The strata {listed(codes['strata'].values[name] for name in lonely)} have"
        raise ValueError(
            f"{where} only one sampling unit, from which no variance follows. Join such a stratum "
            "to a like one."
        )
    return design


class Resampler:
    """Draws sampling units with replacement within strata, and sums their weights by `groups`.

    `groups` numbers the rows of positive weight. Where a weight is a count, the unit is each of its
    copies. With a design, a stratum of n units gives n - 1, scaled up (Rao and Wu, 1988).
    """

    def __init__(self, rows: WeightedRows, design: Design, groups: np.ndarray) -> None:
        is_used = rows.weights > 0
        weights, is_counted = rows.weights[is_used], design.units is None and not rows.is_sampled
        strata = np.zeros_like(groups) if design.strata is None else design.strata[is_used]
        if design.units is not None:
            kinds = design.units[is_used]
        elif is_counted:
            kinds = groups
            whole_rows(rows, "A bootstrap")
        else:  # Respondents, in an order that does not depend on that of the rows.
            kinds = np.lexsort([weights, groups]).argsort()
        # A unit's name need only be its own within its stratum.
        _, first, kinds = np.unique(strata * (kinds.max() + 1) + kinds, True, True)
        self._copies = np.bincount(kinds, weights) if is_counted else np.ones(len(first))
        each = weights / self._copies[kinds]
        self._weights = sparse.csr_array((each, (groups, kinds)))
        names, edges = np.unique(strata[first], return_index=True)
        self._spans = list(map(slice, edges, [*edges[1:], None]))
        self.sizes = {
            name: round(self._copies[span].sum())
            for name, span in zip(names.tolist(), self._spans, strict=True)
        }
        self._n_left_out = int(design.is_given)

    def draw(self, n_replicates: int, rng: np.random.Generator) -> np.ndarray:
        """(replicates, groups)."""
        parts = []
        for span, size in zip(self._spans, self.sizes.values(), strict=True):
            copies, n_drawn = self._copies[span], size - self._n_left_out
            parts.append(_count_draws(n_drawn, copies, n_replicates, rng) * (size / n_drawn))
        return (self._weights @ np.hstack(parts).T).T


def _count_draws(size: int, copies: np.ndarray, n_runs: int, rng: np.random.Generator) -> Any:
    if (copies != 1).any():
        return rng.multinomial(size, copies / copies.sum(), n_runs)
    # Several times as fast as the multinomial's chain of binomial draws.
    drawn = rng.integers(len(copies), size=(n_runs, size))
    return np.stack([np.bincount(own, minlength=len(copies)) for own in drawn])
