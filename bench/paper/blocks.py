"""What two blocks of topics add under the default recipe, and what the filter lets through.

python -m bench.paper.blocks switch foreign
"""

import argparse
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

from dlda_jax import TextClusterer
from dlda_jax._clusterer import recipe

from ..common import TextSet, read_text_set, sample_of, write_result

_RELATED_AMONG_NOISE, _MOST_LONG, _MOST_SHORT, _JOINED = 500, 1000, 3000, 5
_VARIANTS: dict[str, dict[str, Any]] = {
    "lda-both": {"method": "lda-both"},
    "gamma-dlda": {},
    "learned switch": {"switch_prior": "learn"},
    "half of the topics": {"n_auxiliary_topics": 20},
}


def nmi(
    data: TextSet, auxiliary: list[str], seed: int, checkpoint: Any = None, **settings: Any
) -> float:
    model = TextClusterer(len(set(data.labels)), random_state=seed, **settings)
    labels = model.fit_predict(data.texts, auxiliary=auxiliary, checkpoint=checkpoint)
    return normalized_mutual_info_score(data.labels, labels)


def some(texts: list[str], size: int) -> list[str]:
    return [texts[row] for row in np.random.default_rng(0).permutation(len(texts))[:size]]


def switch(name: str, n_seeds: int = 5) -> dict[str, Any]:
    """NMI with the filter off."""
    data = sample_of(name)
    related = some(data.auxiliary, _RELATED_AMONG_NOISE)
    found = {}
    noisy = [*related, *read_text_set("unrelated").auxiliary]
    for kind, auxiliary in {"related": data.auxiliary, "noisy": noisy}.items():
        runs = []
        for seed in range(n_seeds):
            with TemporaryDirectory() as folder:
                run = {
                    variant: nmi(
                        data,
                        auxiliary,
                        seed,
                        Path(folder, variant),
                        filter_auxiliary=False,
                        **settings,
                    )
                    for variant, settings in _VARIANTS.items()
                }
                with mock.patch.object(recipe, "FULL_USE", 1e-9):
                    chains = Path(folder, "gamma-dlda")
                    run["equal weights"] = nmi(
                        data, auxiliary, seed, chains, filter_auxiliary=False
                    )
            runs.append(run)
        found[kind] = {variant: np.mean([run[variant] for run in runs]) for variant in runs[0]}
    clean = [
        nmi(data, related, seed, method="lda-both", filter_auxiliary=False)
        for seed in range(n_seeds)
    ]
    return found | {"lda-both without the noise": np.mean(clean)}


def foreign(name: str, n_seeds: int = 3) -> dict[str, float]:
    """NMI with the filter on, without and with the long texts of another set."""
    data = _pair(name)
    others = {"alone": []} | {
        f"with {other}": some(read_text_set(other).auxiliary, _MOST_LONG)
        for other in ("arxiv", "reuters")
        if other != name
    }
    return {
        title: np.mean([nmi(data, [*data.auxiliary, *noise], seed) for seed in range(n_seeds)])
        for title, noise in others.items()
    }


def _pair(name: str) -> TextSet:
    """A set without long texts gets some: half of its texts, joined within each class."""
    texts, labels, auxiliary = sample_of(name, 2 * _MOST_SHORT)
    if auxiliary:
        return TextSet(texts, labels, some(auxiliary, _MOST_LONG))
    short, spare = np.array_split(np.random.default_rng(0).permutation(len(texts)), 2)
    by_class = [[texts[row] for row in spare if labels[row] == one] for one in np.unique(labels)]
    long = [
        ". ".join(own[at : at + _JOINED]) for own in by_class for at in range(0, len(own), _JOINED)
    ]
    return TextSet([texts[row] for row in short], labels[short], long)


PARTS = {
    "switch": (switch, ("arxiv", "reuters", "20ng")),
    "foreign": (foreign, ("arxiv", "reuters", "20ng", "home", "stackoverflow")),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="+", choices=PARTS)
    warnings.filterwarnings("ignore", ".*no known word")
    for part in parser.parse_args().parts:
        measure, names = PARTS[part]
        print(write_result(f"paper_{part}", {name: measure(name) for name in names}).read_text())
