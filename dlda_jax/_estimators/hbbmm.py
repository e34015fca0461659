"""The hierarchical Bayesian Bernoulli mixture as a scikit-learn estimator."""

from typing import Any, ClassVar

import numpy as np
from sklearn.utils import ClassifierTags, Tags

from .._fitting.mixtures.cells import read_cells
from .._validation import check_number
from ..core._layout.sharding import Devices
from ..core.hbbmm._families import Bernoulli, Family
from ..core.hbbmm._public import MOST_PRIOR
from .mixture import Blocks, Mixture


class HBBMM(Mixture):
    """A mixture of Bernoulli distributions with one Beta prior on all rates, fitted by MAP EM.

    `X` is an array, a SciPy sparse matrix or a data frame of 0, 1 and NaN, which marks a missing
    cell. Time and memory follow the ones and missing cells. Clusters are numbered by falling size.

    Parameters
    ----------
    n_clusters : int
        The number of clusters; `select_n_clusters` finds one.
    feature_prior : "empirical" or (a, b)
        The Beta prior: fitted to the data under the constraint a, b > 1, or fixed at a, b >= 1.
        (1, 1) gives maximum likelihood.
    n_init : int
        The number of starts, which race. The best objective under one common prior wins.
    max_iter : int
        The most EM iterations of one start.
    tol : float
        EM stops when an iteration raises the objective by less than this per row, as a mean over
        ten iterations. With 0 it runs for `max_iter`.
    binarize : "auto" or float
        With a number, values above it count as 1 and the others as 0. With "auto", positive values
        other than 1 count as 1 with a warning, and negative values or a 1/2 coding are refused.
    weighting : "auto", "frequency" or "sampling"
        Whether a `sample_weight` counts equal rows, or is one respondent's survey weight, whose
        scale changes nothing. "auto" reads fractions as sampling weights, and small whole numbers
        or those of a list of patterns as counts. It refuses other whole numbers.
    random_state : None, int, NumPy generator or JAX key
        The source of the starts, and by default of `sample` and `bootstrap`.
    devices : None, int, "all" or a list of JAX devices
        The devices that share the rows. Under `jax.distributed`, each process passes its own rows.
    verbose : bool
        Whether to show progress.

    Attributes
    ----------
    labels_, confidence_ : array (rows,)
        The cluster of each row, equal to `predict(X)`, and its posterior probability. A row with
        no answer has -1 and 0.
    weights_ : array (clusters,)
        The mixture weights.
    feature_probs_ : array (clusters, features)
        The probability of a 1, at the posterior mode.
    feature_prior_ : tuple
        The (a, b) that was used.
    cluster_names_ : array (clusters,)
        Each cluster's strongest defining features, as text.
    relative_entropy_ : float
        How crisp the clusters are: 1 if every row's is certain, 0 if all are equally likely.
    is_identified_ : bool
        Whether the items could tell this many clusters apart. If not, there are no intervals.
    n_starts_, n_best_starts_ : int
        The starts of EM, and how many of them reached the best objective.
    weighting_ : "frequency", "sampling" or None
        How the weights were read, if there were any.
    covariate_names_ : array
        The columns of the fit's covariates, if it had any.
    interval_level_ : float
        That of the intervals, once `bootstrap` has made them.
    converged_, n_iter_, history_
        Of the best start. `history_` has the arrays `iteration` and `objective`, the
        log-likelihood plus the log prior density, as the highest up to each iteration.
    n_features_in_, feature_names_in_
        The number of columns, and their names if `X` had any. Names may also be set after the fit.
    """

    _attribute_axes: ClassVar = {
        **Mixture._attribute_axes,
        "_rate_intervals": ("ends", "clusters", "features"),
    }

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        feature_prior: str | tuple[float, float] = "empirical",
        n_init: int = 10,
        max_iter: int = 1000,
        tol: float = 1e-7,
        binarize: str | float = "auto",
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
        self.binarize = binarize
        self.weighting = weighting
        self.random_state = random_state
        self.devices = devices
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = isinstance(self.binarize, str)
        # scikit-learn's checks read this tag from any sparse estimator with `predict_proba`.
        tags.classifier_tags = ClassifierTags(multi_class=self.n_clusters != 2)
        return tags

    def _read_cells(self, X: Any, *, reset: bool) -> Blocks:
        cells = read_cells(self, X, reset=reset)
        return (Bernoulli.of(cells),), (cells,)

    @property
    def _families(self) -> tuple[Family, ...]:
        return (Bernoulli(is_column=np.ones(self.n_features_in_, bool)),)

    def _fixed_prior(self) -> tuple[float, ...]:
        prior = self.feature_prior
        pair = prior.tolist() if hasattr(prior, "tolist") else prior
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise ValueError(f'feature_prior must be "empirical" or a pair (a, b), not {prior!r}.')
        a, b = (check_number("feature_prior", value) for value in pair)
        if min(a, b) < 1 or max(a, b) > MOST_PRIOR:
            raise ValueError(
                f"feature_prior must lie between 1 and {MOST_PRIOR:g}, not {prior!r}: below 1 the "
                "posterior has no mode."
            )
        return a, b
