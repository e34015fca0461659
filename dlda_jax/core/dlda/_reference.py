"""The exact sweep, as plainly as it can be written. `_blocked.py` is its tuned form.

It holds tokens x topics numbers, so it is for reading, for tests and as the start of a new model.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array

from .._kernels.draws import Span, reference_draw
from .._kernels.tabulation import Entry, reference_tabulate
from ._corpus import Corpus, Topics, without_padding
from ._priors import Priors, block_sizes, document_priors, word_priors


def reference_sweep(key: Array, topic: Topics, corpus: Corpus, priors: Priors) -> Topics:
    keys = iter(jax.random.split(key, 5))
    n_topics, first_auxiliary = priors.n_topics, block_sizes(priors)[:-1]
    d, w = corpus._document.ravel(), corpus._word.ravel()
    alpha, _, gamma = document_priors(priors, corpus.is_auxiliary)
    beta = without_padding(word_priors(priors, corpus)[0], corpus)

    def dirichlet(concentration: Array) -> Array:
        """One draw for each row. A row of zeros, which is a barred block, stays zero."""
        return jnp.nan_to_num(jax.random.dirichlet(next(keys), concentration, dtype=jnp.float32))

    def blocks(table: Array) -> list[Array]:
        return jnp.split(table[:, :n_topics], first_auxiliary, axis=1)

    n_dk, n_wk = reference_tabulate(
        [(n_rows, beta.shape[1]) for n_rows in (corpus.n_documents, corpus.n_words)],
        lambda z: [Entry(d, z), Entry(w, z)],
        topic.ravel(),
    )
    m_dx = jnp.stack([block.sum(axis=1) for block in blocks(n_dk)], axis=1)

    pi = dirichlet(m_dx + gamma)
    theta = [dirichlet(block) for block in blocks(n_dk + alpha)]
    phi = dirichlet((n_wk + beta).T).T
    pi_theta = jnp.concatenate([pi[:, x, None] * theta[x] for x in range(len(theta))], axis=1)

    def weigh(topics: Span) -> Array:
        return topics.of(pi_theta, d) * topics.of(phi, w)

    return reference_draw(next(keys), weigh, n_topics).astype(topic.dtype).reshape(topic.shape)
