"""Latent class analysis of categorical items as a scikit-learn estimator."""

from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags

from .._fitting.mixtures.answers import read_item_columns
from .._fitting.mixtures.codebook import Codebook
from .._fitting.mixtures.columns import CodedColumn
from .._fitting.mixtures.em import Fitter
from .._validation import check_number
from ..core._layout.sharding import Devices
from ..core.hbbmm._families import Family
from ..core.hbbmm._public import MOST_PRIOR
from .mixture import Blocks, Mixture


class ItemMixture(Mixture):
    """The base of the mixtures that read their items through a codebook."""

    _saved_attributes: ClassVar[tuple[str, ...]] = (*Mixture._saved_attributes, "categories_")
    _attribute_axes: ClassVar[dict[str, tuple[str, ...]]] = {
        **Mixture._attribute_axes,
        "feature_probs_": ("clusters", "answers"),
        "_expected_ones": ("clusters", "answers"),
        "_expected_trials": ("clusters", "answers"),
        "_rate_intervals": ("ends", "clusters", "answers"),
    }

    categories_: list[np.ndarray]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _learn_codebook(self, columns: list[CodedColumn]) -> None:
        self.categories_ = Codebook.learn(columns, [None] * len(columns)).categories

    @property
    def _codebook(self) -> Codebook:
        kinds = ["categorical"] * len(self.categories_)
        return Codebook(kinds=kinds, categories=self.categories_, scales={})

    @property
    def _families(self) -> tuple[Family, ...]:
        return self._codebook.families

    @property
    def _block_items(self) -> list[np.ndarray]:
        return list(self._codebook.blocks.values())

    def _read_cells(self, X: Any, *, reset: bool) -> Blocks:
        columns = read_item_columns(self, X, reset=reset)
        if reset:
            self._learn_codebook(columns)
        codebook = self._codebook
        return codebook.families, codebook.encode(columns)

    def _share_coding(self, fitter: Fitter) -> None:
        answers = [item.tolist() for item in self.categories_]
        fitter.check_same_coding((self._codebook.kinds, answers, self._covariate_levels))

    def _fixed_prior(self) -> tuple[float, ...]:
        prior = self.feature_prior
        if isinstance(prior, str) or not 1 <= check_number("feature_prior", prior) <= MOST_PRIOR:
            raise ValueError(
                f'feature_prior must be "empirical" or a number between 1 and {MOST_PRIOR:g}, not '
                f"{prior!r}: below 1 the posterior has no mode."
            )
        return (float(prior),)

    def _to_values(self, drawn: list[np.ndarray]) -> np.ndarray:
        return self._codebook.decode(drawn)


class CategoricalMixture(ItemMixture):
    """Latent classes of items with any number of answers, with a Dirichlet prior on their rates.

    `X` is any data frame, a dict of columns, or rows, of words or codes. None, NaN and "" are
    gaps, and so is an answer that the fit has not seen. Clusters are numbered by falling size.
    The methods, and the parameters and attributes not listed here, are those of `HBBMM`.

    Parameters
    ----------
    feature_prior : "empirical" or float
        The a of the symmetric Dirichlet prior: fitted to the data under the constraint a > 1, or
        fixed at a >= 1. With 1 the fit is maximum likelihood.

    Attributes
    ----------
    categories_ : list of arrays
        The answers of each item: in the order of an ordered column or of a known scale, or sorted.
    feature_probs_ : array (clusters, answers of all items)
        The probability of each answer, item by item. `profiles` gives them with their names.
    feature_prior_ : float
        The a that was used.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        feature_prior: str | float = "empirical",
        n_init: int = 10,
        max_iter: int = 1000,
        tol: float = 1e-7,
        weighting: str = "auto",
        random_state: Any = None,
        devices: Devices = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.feature_prior = feature_prior
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.weighting = weighting
        self.random_state = random_state
        self.devices = devices
        self.verbose = verbose
