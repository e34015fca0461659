"""The schedule of a fit, how its chains share the machine, and what it may allocate."""

import os
from dataclasses import dataclass
from typing import Any

from ..._validation import check_integer, check_memory, is_auto
from ...core import dlda
from ...core._kernels.tables import padded_width
from ...core._kernels.tabulation import check_table_size
from ...core.dlda._placement import Placement
from ...core.dlda._turn import Schedule

_SWEEPS, _THIN = 200, 2
_LEARN_EVERY = 4


@dataclass(frozen=True, kw_only=True)
class SweepPlan:
    n_iter: int
    n_chains: int
    schedule: Schedule
    # The names of the priors that are learned.
    learned: tuple[str, ...]

    def is_draw(self, n_sweeps: Any) -> Any:
        """Whether the state after so many sweeps is a sample whose log joint is kept.

        That costs half a sweep, so a lone chain, which has none to be compared with, keeps few.
        """
        thin = self.schedule.thin * (1 if self.n_chains > 1 else 3)
        return self.schedule._replace(thin=thin).is_sample(n_sweeps - 1)

    def learns_before(self, iteration: int) -> bool:
        """Priors are learned once topics begin to form, and fixed before the first sample."""
        first, last = self.schedule.warm_up // 5, self.schedule.burn_in
        return bool(self.learned) and first < iteration <= last and iteration % _LEARN_EVERY == 0


def plan_sweeps(n_iter: Any, burn_in: Any, n_chains: Any, learned: tuple[str, ...]) -> SweepPlan:
    if not is_auto(burn_in):
        burn_in = check_integer("burn_in", burn_in, minimum=0)
    if is_auto(n_iter):
        n_iter = _SWEEPS if is_auto(burn_in) else max(_SWEEPS, burn_in + _SWEEPS // 4)
    n_iter = check_integer("n_iter", n_iter)
    if is_auto(burn_in):
        burn_in = n_iter * 3 // 4
    if burn_in >= n_iter:
        raise ValueError(f"burn_in={burn_in} leaves no sample to average, as n_iter={n_iter}.")
    if learned and burn_in < _LEARN_EVERY:
        raise ValueError(
            f"Priors and effects are learned during the burn-in, which needs at least "
            f"{_LEARN_EVERY} sweeps, not {burn_in}."
        )
    # Priors must be fitted to exact sweeps last, or they would keep the warm-up's bias.
    warm_up = burn_in * 4 // 5 if learned else burn_in * 9 // 10
    return SweepPlan(
        n_iter=n_iter,
        n_chains=check_integer("n_chains", n_chains),
        schedule=Schedule(warm_up=warm_up, burn_in=burn_in, thin=_THIN),
        learned=learned,
    )


def plan_later_batch(n_iter: Any, burn_in: Any, n_chains: Any) -> SweepPlan:
    """Topics that are in place need little burn-in, and rare words gain from more samples."""
    if is_auto(burn_in):
        n_iter = _SWEEPS // 2 if is_auto(n_iter) else check_integer("n_iter", n_iter)
        burn_in = n_iter * 3 // 10
    return plan_sweeps(n_iter, burn_in, n_chains, ())


def chains_per_program(placement: Placement, n_topics: int, n_chains: int) -> int:
    """On a GPU, as many as it takes to fill it, in groups of one size."""
    if placement.backend.uses_threads:
        return 1
    room = min(
        placement.backend.block_tokens // placement.n_slots,
        placement.backend.group_cells // (max(placement.shape) * padded_width(n_topics)),
    )
    return max(size for size in range(1, max(min(room, n_chains), 1) + 1) if n_chains % size == 0)


def n_threads(placement: Placement, n_chains: int) -> int:
    """Small sweeps cannot keep every core busy, but several chains can."""
    is_threaded = placement.backend.uses_threads and placement.mesh is None
    return min(n_chains, os.cpu_count() or 1) if is_threaded else 1


def check_fits_in_memory(placement: Placement, priors: dlda.Priors, n_chains: int) -> None:
    (n_documents, n_words), width = placement.shape, padded_width(priors.n_topics)
    # Averaging tabulates two rows for each word or document.
    check_table_size(2 * max(n_documents, n_words), width)
    n_tokens, doc_table, word_table = (
        placement.n_slots,
        4 * n_documents * width,
        4 * n_words * width,
    )
    n_sums = 3 if priors.n_auxiliary_topics else 1
    # Short documents have no weights of their own; a sample of two blocks counts them all twice.
    row_table = sum(4 * part.rows * width for part in placement.parts if not part.longest)
    state = 4 * n_tokens + 3 * word_table + 2 * row_table + n_sums * doc_table
    scratch = 4 * n_tokens + 2 * word_table + row_table + (n_sums - 1) * doc_table
    at_once = n_threads(placement, n_chains) * chains_per_program(placement, width, n_chains)
    n_devices = 1 if placement.mesh is None else len(placement.mesh.local_devices)
    check_memory(
        13 * n_tokens
        + n_chains * (state + priors._topic_word.nbytes + priors._doc_topic.nbytes)
        + at_once * scratch,
        f"Sampling {n_chains} chain(s) of {priors.n_topics} topics over {n_tokens:,} tokens, "
        f"{n_documents:,} documents and {n_words:,} words",
        mesh=placement.mesh,
        # The estimates; laying the corpus out takes memory only before they do.
        host_bytes=n_chains * word_table + (n_chains + n_sums - 1) * n_devices * doc_table,
    )
