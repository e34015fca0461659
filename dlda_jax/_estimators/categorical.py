"""Latent class analysis of categorical items as a scikit-learn estimator."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils import Tags

from .._fitting.mixtures.answers import read_answers
from .._validation import check_number
from ..core._layout.sharding import Devices
from .mixture import MOST_PRIOR, Mixture


class CategoricalMixture(Mixture):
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
        The answers of each item: sorted, or in the order that an ordered column declares.
    feature_probs_ : array (clusters, answers of all items)
        The probability of each answer, item by item. `profiles` gives them with their names.
    feature_prior_ : float
        The a that was used.
    """

    _saved_attributes = (*Mixture._saved_attributes, "categories_")
    _attribute_axes: ClassVar = {
        **Mixture._attribute_axes,
        "feature_probs_": ("clusters", "answers"),
        "_expected_ones": ("clusters", "answers"),
        "_expected_trials": ("clusters", "answers"),
        "_rate_intervals": ("ends", "clusters", "answers"),
    }

    categories_: list[np.ndarray]

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        feature_prior: str | float = "empirical",
        n_init: int = 10,
        max_iter: int = 1000,
        tol: float = 1e-7,
        random_state: Any = None,
        devices: Devices = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.feature_prior = feature_prior
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.devices = devices
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _read_cells(self, X: Any, *, reset: bool) -> sparse.csr_array:
        return read_answers(self, X, reset=reset)

    def _fixed_prior(self) -> tuple[float, ...]:
        prior = self.feature_prior
        if isinstance(prior, str) or not 1 <= check_number("feature_prior", prior) <= MOST_PRIOR:
            raise ValueError(
                f'feature_prior must be "empirical" or a number between 1 and {MOST_PRIOR:g}, not '
                f"{prior!r}: below 1 the posterior has no mode."
            )
        return (float(prior),)

    def _to_values(self, drawn: np.ndarray) -> np.ndarray:
        columns = zip(self.categories_, drawn.T, strict=True)
        return np.column_stack([answers[codes] for answers, codes in columns])
