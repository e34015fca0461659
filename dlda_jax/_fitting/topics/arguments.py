"""The topic models' arguments, checked as far as they can be without data."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._validation import check_integer, is_auto
from ...core._layout.sharding import row_mesh
from ...core.dlda._priors import MAX_TOPICS, read_prior, read_switch
from .priors import LEARNABLE, is_learned, plain_prior
from .settings import SweepPlan, plan_sweeps


def check_topic_arguments(arguments: Mapping[str, Any], has_covariates: bool = False) -> SweepPlan:
    """Any of `DLDA`'s arguments, by name. One that is missing has its default."""
    given = {name: value for name, value in arguments.items() if not is_auto(value)}
    n_topics = check_integer("n_topics", given.get("n_topics", MAX_TOPICS), maximum=MAX_TOPICS)
    n_auxiliary = given.get("n_auxiliary_topics", 0)
    check_integer("n_auxiliary_topics", n_auxiliary, minimum=0, maximum=n_topics - 1)
    for name in given.keys() & {*LEARNABLE}:
        prior = plain_prior(name, given[name], 1)
        if name == "switch_prior":
            read_switch(prior)
        may_bar = name != "topic_word_prior" and bool(np.any(prior))
        read_prior(name, prior, "numbers", np.shape(prior), zeros=may_bar)
    row_mesh(given.get("devices"))
    learned = tuple(name for name in LEARNABLE if is_learned(given.get(name)))
    learned += ("effects",) * has_covariates
    lengths = given.get("n_iter", "auto"), given.get("burn_in", "auto")
    return plan_sweeps(*lengths, arguments.get("n_chains", 1), learned)
