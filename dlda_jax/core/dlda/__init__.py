"""Gibbs sampling for gamma-DLDA, alpha-DLDA and LDA, as pure functions.

>>> import jax
>>> from dlda_jax.core import dlda
>>> corpus = dlda.make_corpus([[2, 1, 0], [0, 1, 3]], auxiliary=[[9, 4, 0]])
>>> priors = dlda.gamma_priors(3, n_auxiliary_topics=1)
>>> start, sweeps = jax.random.split(jax.random.key(0))
>>> state = dlda.init(start, corpus, priors)
>>> state, trace = dlda.run(sweeps, state, corpus, priors, n_iter=20, burn_in=10)
>>> dlda.estimate(state, corpus, priors).doc_topic.shape
(3, 3)
"""

from .._layout.sharding import on_any_mesh as _on_any_mesh
from . import _reference
from ._averages import Estimate
from ._chain import (
    Info,
    estimate,
    init,
    init_from_tokens,
    init_from_topics,
    log_joint,
    run,
    step,
    token_indices,
    token_topics,
    topic_counts,
)
from ._corpus import Corpus
from ._inference import infer
from ._lay_out import make_corpus
from ._priors import Priors, alpha_priors, gamma_priors, lda_priors, prior_tables
from ._state import State, clear_averages

# Wrapped here, so that its source holds no private name.
reference_step = _on_any_mesh(_reference.reference_step)

__all__ = [
    "Corpus",
    "Estimate",
    "Info",
    "Priors",
    "State",
    "alpha_priors",
    "clear_averages",
    "estimate",
    "gamma_priors",
    "infer",
    "init",
    "init_from_tokens",
    "init_from_topics",
    "lda_priors",
    "log_joint",
    "make_corpus",
    "prior_tables",
    "reference_step",
    "run",
    "step",
    "token_indices",
    "token_topics",
    "topic_counts",
]
