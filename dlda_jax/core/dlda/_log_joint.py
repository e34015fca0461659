"""The log probability of the words and their topics, with every Dirichlet integrated out."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from .._kernels.tables import block_totals
from ._corpus import Corpus, sum_over_devices
from ._counts import Counts, topic_totals
from ._priors import Priors, block_sizes, per_document, per_topic


def log_joint_of(counts: Counts, corpus: Corpus, priors: Priors) -> Float[Array, ""]:
    width, sizes = counts.by_word.shape[1], block_sizes(priors)
    word_prior = per_topic(priors._topic_word[None], priors, width)
    words = _log_rising(word_prior, counts.by_word)
    words -= _log_rising(corpus._n_real_words * word_prior, topic_totals(counts.by_word)[None])

    prior = per_document(priors._doc_topic, corpus.is_auxiliary, priors)
    in_block = block_totals(counts.by_document, sizes)
    documents = _log_rising(
        per_topic(prior, priors, width),
        counts.by_document,
        per_topic(_log_gamma(prior), priors, width),
    )
    documents -= _log_rising(prior * np.array([sizes], np.float32), in_block)
    if len(sizes) == 2:
        switch = per_document(priors._switch, corpus.is_auxiliary, priors)
        documents += _log_rising(switch, in_block)
        documents -= _log_rising(switch.sum(axis=1), in_block.sum(axis=1, dtype=jnp.int32))
    return words + sum_over_devices(corpus, documents)


def _log_gamma(x: Array) -> Array:
    """ln Gamma(x) less a constant, by Stirling's series at x + 4: far cheaper than `gammaln`."""
    y = x + 4
    series = (1 / 12 - 1 / (360 * y * y)) / y
    return (y - 2.5) * jnp.log(y) - y + series - jnp.log(x * (x + 1) / y * ((x + 2) * (x + 3) / y))


def _log_rising(prior: Array, count: Array, log_gamma_prior: Array | None = None) -> Array:
    """The sum of ln Gamma(prior + count) - ln Gamma(prior); a barred cell has neither."""
    base = _log_gamma(prior) if log_gamma_prior is None else log_gamma_prior
    return jnp.where(count > 0, _log_gamma(prior + count) - base, 0).sum(axis=-1).sum()
