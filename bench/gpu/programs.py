"""Finds the package's programs by using it, so that no list of them can go out of date."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import numpy as np
from jax._src.interpreters import pxla
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import dlda_jax
from dlda_jax import datasets
from dlda_jax._fitting.topics.group import ChainGroup
from dlda_jax._fitting.topics.settings import plan_sweeps
from dlda_jax.core import dlda, hbbmm
from dlda_jax.core._layout import backends
from dlda_jax.core.dlda._corpus import Part, Strips
from dlda_jax.core.dlda._lay_out import PartShape, plan_parts
from dlda_jax.core.dlda._placement import Placement

from .targets import Traced

# Documents, their usual length, and words: the paper's ads corpus, and titles.
_CORPORA = {"ads": (282_000, 217, 100_000), "titles": (1_000_000, 6, 30_000)}
_JAX = str(Path(jax.__file__).parent)


@contextmanager
def recording() -> Iterator[dict[str, Traced]]:
    """Runs on the CPU with a GPU's choices, and keeps the first program of each name."""
    programs: dict[str, Traced] = {}
    lower = pxla.lower_sharding_computation

    def record(*args: Any, **kwargs: Any) -> Any:
        given = signature(lower).bind(*args, **kwargs).arguments
        name, jaxpr = given["fun_name"], given["closed_jaxpr"]
        source = jaxpr.jaxpr.debug_info.func_filename or ""
        # Single operations outside any program of ours are JAX's own.
        if source and not source.startswith(_JAX):
            donated = tuple(np.flatnonzero(given["donated_invars"]).tolist())
            name = f"{Path(source).stem}.{name}"
            programs.setdefault(name, Traced(name, jaxpr, donated))
        return lower(*args, **kwargs)

    with (
        mock.patch.object(pxla, "lower_sharding_computation", record),
        mock.patch.object(backends, "CPU", backends.ACCELERATOR),
        warnings.catch_warnings(),
    ):
        # These fits are far too short to converge.
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield programs


def sampler_at_scale(name: str, n_topics: int) -> None:
    """Traces what `DLDA.fit` would for a large corpus, from shapes alone."""
    n_documents, length, n_words = _CORPORA[name]
    lengths = np.random.default_rng(0).poisson(length, n_documents)
    parts = plan_parts([(lengths, n_documents)], n_topics, "gpu", is_rounded=True)
    placement = Placement(sparse.csr_array(np.ones((1, 1), np.int32)), 1, n_topics, None)
    sizes = {"n_documents": n_documents, "n_words": n_words}
    placement.corpus = replace(placement.corpus, _parts=(*map(_shapes_of, parts),), **sizes)
    settings = {"variant": "gamma", "n_topics": n_topics, "n_auxiliary_topics": n_topics * 3 // 4}
    with mock.patch.object(jax.stages.Lowered, "compile"):
        group = ChainGroup(placement, plan_sweeps(200, "auto", 1, ()), settings, range(1), 0)
        for program in group.compile(None).values():
            program.compiled.result()


def _shapes_of(size: PartShape) -> Part:
    def shape(*axes: int, dtype: Any = np.int32) -> Any:
        return jax.ShapeDtypeStruct(axes or (size.blocks, size.tokens), dtype)

    strips = Strips(position=shape(size.blocks), length=shape(dtype=np.int8), longest=size.longest)
    return Part(
        word=shape(),
        row=shape(),
        identity=shape(dtype=np.uint32),
        document=shape(size.rows),
        length=shape(size.rows),
        strips=strips if size.longest else None,
    )


def _topic_models() -> None:
    corpus = datasets.make_corpus(200, n_auxiliary_documents=20, n_words=100, random_state=0)
    learned = {"doc_topic_prior": "learn", "topic_word_prior": "learn", "switch_prior": "learn"}
    model = dlda_jax.DLDA(20, n_iter=8, n_chains=2, random_state=0, **learned)
    model.fit(corpus.X, auxiliary=corpus.auxiliary).score(corpus.X)


def _covariates() -> None:
    X = datasets.make_corpus(200, n_words=100, random_state=0).X
    model = dlda_jax.LDA(20, n_iter=8, n_chains=2, random_state=0)
    model.fit(X, covariates=np.arange(200))


def _stream() -> None:
    X = datasets.make_corpus(200, n_words=100, random_state=0).X
    dlda_jax.LDA(20, topic_word_prior=np.ones((20, 100)), n_iter=8).fit(X).partial_fit(X)


def _topic_core() -> None:
    key, corpus = jax.random.key(0), dlda.make_corpus(np.ones((20, 30), int))
    priors = jax.jit(lambda a: dlda.gamma_priors(8, n_auxiliary_topics=4, doc_topic_prior=a))(0.1)
    state, _ = dlda.step(key, dlda.init(key, corpus, priors), corpus, priors)
    state, _ = dlda.run(key, state, corpus, priors, n_iter=4, warm_up=2)
    topic_word = dlda.estimate(state, corpus, priors).topic_word
    state = dlda.clear_averages(dlda.init_from_topics(key, topic_word, corpus, priors))
    dlda.infer(topic_word, priors, np.arange(3), np.ones(3, int))
    dlda.log_joint(state, corpus, priors)
    dlda.topic_counts(state, corpus, priors)
    dlda.token_topics(state, corpus)
    dlda.step(
        key,
        state,
        corpus,
        dlda.gamma_priors(8, n_auxiliary_topics=4, doc_topic_prior=np.ones((20, 8))),
    )


def _table(density: float) -> np.ndarray:
    return np.float32(np.random.default_rng(0).random((300, 120)) < density)


def _sparse_mixtures() -> None:
    table = sparse.csr_array(_table(0.02))
    dlda_jax.HBBMM(4, n_init=2, max_iter=20, random_state=0).fit(table).predict_proba(table)


def _dense_mixtures() -> None:
    dlda_jax.HBBMM(4, n_init=2, max_iter=20, random_state=0).fit(_table(0.5))
    answers = np.random.default_rng(0).integers(3, size=(300, 6))
    dlda_jax.CategoricalMixture(3, n_init=2, max_iter=20, random_state=0).fit(answers)


def _mixed_items() -> None:
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(500, 2)), rng.integers(4, size=(500, 4))])
    families, z = {2: "poisson", 3: "ordinal"}, rng.normal(size=500)
    model = dlda_jax.LatentClasses(
        3, families=families, n_init=2, max_iter=20, tol=0, random_state=0
    )
    model.fit(X, covariates=z).bootstrap(X, covariates=z, n_replicates=20)


def _mixture_core() -> None:
    data = hbbmm.prepare(sparse.csr_array(_table(0.02)))
    state, _ = hbbmm.step(hbbmm.init(jax.random.key(0), data, 4), data)
    hbbmm.run(state, data, 3)


def _baselines() -> None:
    table = sparse.csr_array(_table(0.1))
    dlda_jax.SphericalKMeans(4, random_state=0).fit(table).predict(table)
    dlda_jax.SphericalKMeans(4, algorithm="bisect", random_state=0).fit(table)
    dlda_jax.SelfTaughtClustering(4, random_state=0).fit(table[:200], auxiliary=table[200:])


def _texts() -> None:
    rng, letters = np.random.default_rng(0), list("bcdfgklmnprt")
    words = np.array([f"{a}o{b}u{c}a" for a, b, c in rng.choice(letters, (120, 3))]).reshape(4, -1)
    short, long = ([" ".join(rng.choice(words[at % 4], n)) for at in range(200)] for n in (5, 40))
    model = dlda_jax.TextClusterer(n_iter=8, random_state=0)
    model.fit(short, auxiliary=long).predict(short)


USES: dict[str, Callable[[], None]] = {
    "topic-models": _topic_models,
    "covariates": _covariates,
    "stream": _stream,
    "topic-core": _topic_core,
    "sparse-mixtures": _sparse_mixtures,
    "dense-mixtures": _dense_mixtures,
    "mixed-items": _mixed_items,
    "mixture-core": _mixture_core,
    "baselines": _baselines,
    "texts": _texts,
}
