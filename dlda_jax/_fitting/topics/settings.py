"""The topic models' settings: defaults, the schedule of sweeps, and what a fit may allocate."""

import json
from functools import lru_cache
from typing import Any

import numpy as np

from ..._validation import check_integer, check_memory, is_auto
from ...core import dlda
from ...core._kernels.tables import check_table_size, padded_width
from ...core.dlda._chain import Schedule
from ...core.dlda._placement import Placement
from .chains import concurrent_chains

DOC_TOPIC_PRIOR, TOPIC_WORD_PRIOR = 0.1, 0.05
_SWEEPS, _THIN = 200, 2
_BUILDERS: dict[str, Any] = {
    "gamma": dlda.gamma_priors,
    "alpha": dlda.alpha_priors,
    "lda": dlda.lda_priors,
}


def plain_prior(name: str, value: Any, default: Any) -> Any:
    """A number or nested lists, as a file can hold them."""
    try:
        return np.asarray(default if is_auto(value) else value, np.float64).tolist()
    except (TypeError, ValueError):
        raise ValueError(f'{name} must be "auto" or numbers, not {value!r}.') from None


def build_priors(settings: dict[str, Any]) -> dlda.Priors:
    return _build_priors(json.dumps(settings))


@lru_cache(maxsize=8)
def _build_priors(encoded: str) -> dlda.Priors:
    settings = json.loads(encoded)
    return _BUILDERS[settings.pop("variant")](**settings)


def plan_sweeps(n_iter: Any, burn_in: Any) -> tuple[int, Schedule]:
    if not is_auto(burn_in):
        burn_in = check_integer("burn_in", burn_in, minimum=0)
    if is_auto(n_iter):
        n_iter = _SWEEPS if is_auto(burn_in) else max(_SWEEPS, burn_in + _SWEEPS // 4)
    n_iter = check_integer("n_iter", n_iter)
    if is_auto(burn_in):
        burn_in = n_iter * 3 // 4
    if burn_in >= n_iter:
        raise ValueError(f"burn_in={burn_in} leaves no sample to average, as n_iter={n_iter}.")
    return n_iter, Schedule(warm_up=burn_in * 9 // 10, burn_in=burn_in, thin=_THIN)


def check_fits_in_memory(placement: Placement, priors: dlda.Priors, n_chains: int) -> None:
    (n_documents, n_words), width = placement.shape, padded_width(priors.n_topics)
    # Averaging tabulates two rows for each word or document.
    check_table_size(2 * max(n_documents, n_words), width)
    n_tokens = placement.blocks[0] * placement.blocks[1]
    doc_table, word_table = 4 * n_documents * width, 4 * n_words * width
    state = 2 * n_tokens + word_table + doc_table * (3 if priors.n_auxiliary_topics else 1)
    scratch = 4 * n_tokens + 4 * (word_table + doc_table)
    check_memory(
        12 * n_tokens + n_chains * state + concurrent_chains(n_chains) * scratch,
        f"Sampling {n_chains} chain(s) of {priors.n_topics} topics over {n_tokens:,} tokens, "
        f"{n_documents:,} documents and {n_words:,} words",
    )
