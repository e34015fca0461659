"""Run by test_sharding.py: `sharded_fit.py OUT` on four devices, or `OUT PORT RANK` on two."""

import runpy
import sys
from contextlib import suppress
from pathlib import Path

import jax
import jax.export
import numpy as np
import processes
from scipy import sparse

from dlda_jax import DLDA, LDA
from dlda_jax._storage.archive import read_archive
from dlda_jax.core._kernels import programs
from dlda_jax.core._layout.sharding import row_mesh
from dlda_jax.core.dlda import _lay_out
from dlda_jax.core.dlda._counts import count
from dlda_jax.core.dlda._placement import Placement
from dlda_jax.datasets import make_corpus

CORPUS = make_corpus(
    400, n_auxiliary_documents=90, n_words=300, n_topics=12, auxiliary_length=500, random_state=0
)
# The targets take the sweep of short documents.
_lay_out.FEWEST_CELLS = _lay_out.TOPICS_PER_NEIGHBOUR = 1


def fit(X, auxiliary, devices, checkpoint, callback=None):
    model = DLDA(12, n_iter=30, burn_in=14, devices=devices, random_state=0)
    return model.fit(X, auxiliary=auxiliary, checkpoint=checkpoint, callback=callback)


def ctrl_c(progress):
    if progress.iteration == 20 and jax.process_index() == jax.process_count() - 1:
        raise KeyboardInterrupt


def describe(model, checkpoint, name):
    (chain,) = read_archive(checkpoint, "checkpoint")["chains"]
    arrays = {
        "topic": chain["topic"],
        "topic_word": model.topic_word_,
        "counts": model._chain_doc_counts[0],
        "log_joint": model.history_["log_joint"],
    }
    return {f"{name} {key}": value for key, value in arrays.items()}


def in_one_process(out):
    data = CORPUS.X, CORPUS.auxiliary
    results = {}
    for name, devices in [("one", None), ("four", 4)]:
        results |= describe(fit(*data, devices, f"{out}.{name}"), f"{out}.{name}", name)
    with suppress(KeyboardInterrupt):
        fit(*data, 4, f"{out}.moved", ctrl_c)
    model = fit(*data, None, f"{out}.moved")
    results |= describe(model, f"{out}.moved", "moved")

    for name, devices in [("one", None), ("four", 4)]:
        learner = LDA(12, doc_topic_prior="learn", n_iter=12, devices=devices, random_state=0)
        results[f"{name} learned"] = learner.fit(CORPUS.X).doc_topic_prior_
        prior = np.eye(12)[np.arange(400) % 12] + 0.2 * (np.arange(12) < 3)
        learner.set_params(doc_topic_prior=0.1).fit(CORPUS.X, doc_topic_prior=prior)
        results[f"{name} by document"] = learner.doc_topic_
        # One step of learning, since rounding parts the chains after it.
        learner.set_params(n_iter=5, burn_in=4)
        learner.fit(CORPUS.X, doc_topic_prior=prior, covariates=CORPUS.doc_topic[:, 0])
        results[f"{name} effects"] = learner.doc_topic_prior_

    corpus = Placement(CORPUS.X, 400, 12, row_mesh(4)).corpus
    assert len(corpus._parts[0].word.sharding.device_set) == 4
    sharded = programs._jitted(count, 3, row_mesh(4), False, ())
    priors = programs.to_devices(row_mesh(4), [model.priors_] * 4)
    leaves, tree = jax.tree.flatten(((corpus._parts[0].word,), corpus, priors))
    flat = jax.jit(lambda *leaves: jax.tree.leaves(sharded(*tree.unflatten(leaves))))
    assert "all_reduce" in jax.export.export(flat, platforms=["cuda"])(*leaves).mlir_module()
    return results


def in_two_processes(out, rank):
    # The first process has no auxiliary document.
    share = (CORPUS.X[:150], None) if rank == 0 else (CORPUS.X[150:], CORPUS.auxiliary)
    checkpoint = Path(out).with_name("run")
    own, seen = Path(f"{checkpoint}.{rank}-of-2"), []
    with suppress(KeyboardInterrupt):
        fit(*share, "all", checkpoint, ctrl_c)
    assert read_archive(own, "checkpoint")["iteration"] == 20
    if rank == 1:
        # As if killed after both had written, but before this one's file took its final name.
        own.rename(f"{own}.pending")
    model = fit(*share, "all", checkpoint, seen.append)
    assert [progress.iteration for progress in seen] == [30]
    processes.check_sockets_are_on_loopback()
    return describe(model, own, "two") | by_the_manuals_script(Path(out).parent, rank)


def by_the_manuals_script(folder, rank):
    script = runpy.run_path(Path(__file__).parents[2] / "docs" / "examples" / "fit_on_hosts.py")
    counts = folder / f"counts-{rank}"
    counts.mkdir()
    for kind, rows in [("short", CORPUS.X), ("long", CORPUS.auxiliary)]:
        for at, part in enumerate([rows[:30], rows[30:45], rows[45:]]):
            sparse.save_npz(counts / f"{kind}-{at}.npz", part)
    model = script["fit_share"](counts, folder / "out", n_topics=12, n_iter=30, burn_in=14)
    return {"script topic_word": model.topic_word_}


def main(out, *peer):
    processes.start(*peer)
    np.savez(out, **(in_two_processes(out, int(peer[1])) if peer else in_one_process(out)))


if __name__ == "__main__":
    main(*sys.argv[1:])
