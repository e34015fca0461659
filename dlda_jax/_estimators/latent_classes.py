"""Latent class analysis of items of any kind as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, ClassVar

import jax
import numpy as np

from .._fitting.mixtures.codebook import Codebook, match_families
from .._fitting.mixtures.columns import CodedColumn
from .._fitting.mixtures.em import Fitter
from .._table import Table
from ..core._layout.sharding import Devices
from .categorical import ItemMixture


class LatentClasses(ItemMixture):
    """Latent classes of categorical, ordinal, Gaussian and Poisson items, with gaps in any.

    `X` is as for `CategoricalMixture`. The methods, and the parameters and attributes not listed
    here, are those of `HBBMM`.

    Parameters
    ----------
    families : dict or str
        "categorical", "ordinal", "gaussian" or "poisson", by a column's name or position, or one
        for all. A column that it leaves out is categorical, unless it holds more than 12 numbers
        with fractions among them: then it is Gaussian.
    feature_prior : "empirical" or float
        The a of the categorical items' Dirichlet prior. With 1 the whole fit is maximum likelihood.

    Attributes
    ----------
    families_ : dict
        The family of every item, by name.
    categories_ : list of arrays
        The answers of each item, in order; none for a Gaussian or Poisson item.
    feature_probs_ : array (clusters, answers of all items)
        The probability of each answer. `profiles` gives them with their names, and `means` the
        other items.
    """

    _required_attributes = ("labels_", "weights_", "_all_parameters")
    _saved_attributes = (
        *(name for name in ItemMixture._saved_attributes if name != "feature_probs_"),
        *("_all_parameters", "_kinds", "_scales"),
    )
    _attribute_axes: ClassVar = {
        **ItemMixture._attribute_axes,
        "_all_parameters": ("clusters", "answers"),
    }

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        families: Mapping[Any, str] | str | None = None,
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
        self.families = families
        self.feature_prior = feature_prior
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.weighting = weighting
        self.random_state = random_state
        self.devices = devices
        self.verbose = verbose

    def means(self) -> Table:
        """The Gaussian and Poisson items, cluster by cluster.

        The columns are `cluster`, `feature`, `family`, `mean`, `sd`, `answered`, `mean_outside`
        and, after `bootstrap`, the mean's `low` and `high`.
        """
        return self._description().means()

    @property
    def families_(self) -> dict[str, str]:
        names = self._description().item_names(np.arange(self.n_features_in_))
        return dict(zip(names, self._kinds, strict=True))

    @property
    def feature_probs_(self) -> np.ndarray:
        return self._description().rates["rate"]

    def _learn_codebook(self, columns: list[CodedColumn]) -> None:
        learned = Codebook.learn(columns, match_families(self.families, columns))
        self._kinds, self._scales = learned.kinds, learned.scales
        self.categories_ = learned.categories

    @property
    def _codebook(self) -> Codebook:
        return Codebook(kinds=self._kinds, categories=self.categories_, scales=self._scales)

    def _share_coding(self, fitter: Fitter) -> None:
        super()._share_coding(fitter)
        self._scales = jax.tree.map(lambda leaf: fitter.gather(leaf)[0], self._scales)

    def _saved_params(self) -> dict[str, Any]:
        """A file's dicts have only names for keys."""
        params = super()._saved_params()
        if isinstance(self.families, Mapping):
            names = getattr(self, "feature_names_in_", None)
            params["families"] = {
                key if isinstance(key, str) else f"x{key}" if names is None else names[key]: kind
                for key, kind in self.families.items()
            }
        return params
