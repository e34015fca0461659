"""Run by test_sharding.py on four devices: the public functions under JAX's own sharding."""

import sys

import jax
import jax.numpy as jnp
import numpy as np
import processes
from jax.sharding import AxisType, NamedSharding, PartitionSpec

from dlda_jax import LDA
from dlda_jax.core import dlda
from dlda_jax.core.dlda import _lay_out

# The targets take the sweep of short documents, and the auxiliary ones the other.
_lay_out.FEWEST_CELLS = _lay_out.TOPICS_PER_NEIGHBOUR = 1
X = np.random.default_rng(0).poisson(0.6, (30, 10))


def everything(key, corpus, beta):
    priors = dlda.gamma_priors(4, n_auxiliary_topics=2, topic_word_prior=beta)
    state, _ = dlda.step(key, dlda.init(key, corpus, priors), corpus, priors)
    state, trace = dlda.run(key, state, corpus, priors, 4, warm_up=2, trace_every=4)
    means = dlda.estimate(state, corpus, priors)
    again = dlda.init_from_topics(key, means.topic_word, corpus, priors)
    again = dlda.init_from_tokens(dlda.token_topics(again, corpus), corpus, priors)
    again, _ = dlda.reference_step(key, dlda.clear_averages(again), corpus, priors)
    return {
        "counts": dlda.topic_counts(state, corpus, priors)[1],
        "log_joint": jnp.stack([trace.log_joint[-1], dlda.log_joint(again, corpus, priors)]),
        "shares": dlda.infer(means.topic_word, priors, jnp.arange(3), jnp.ones(3, int)),
    }


def main(out):
    processes.start()
    corpus, keys = (
        dlda.make_corpus(X[:20], auxiliary=X[20:]),
        jax.random.split(jax.random.key(0), 4),
    )
    by_chain, whole = PartitionSpec("chains"), PartitionSpec()
    chains = jax.vmap(everything, (0, None, None))
    mesh = jax.make_mesh((4,), ("chains",), axis_types=(AxisType.Explicit,))
    sharded = jax.device_put(keys, NamedSharding(mesh, by_chain))
    specs = {"in_specs": (by_chain, whole, whole), "out_specs": by_chain}
    results = {
        "manual": jax.jit(jax.shard_map(chains, mesh=mesh, **specs))(sharded, corpus, 0.1),
        "explicit": jax.jit(chains)(sharded, corpus, 0.1),
    }
    model = LDA(3, n_iter=4, devices="all", random_state=0)
    plain = model.fit(X).transform(X)
    with jax.set_mesh(mesh):
        results["set"] = {"plain": plain, "shares": model.fit(X).transform(X)}
    np.savez(out, **{f"{a} {b}": value for a in results for b, value in results[a].items()})


if __name__ == "__main__":
    main(*sys.argv[1:])
