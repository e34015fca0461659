"""The hierarchical Bayesian Bernoulli mixture as a scikit-learn estimator."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted

from .._fitting.mixtures import scores
from .._fitting.mixtures.cells import Patterns, find_patterns, read_cells, read_weights
from .._fitting.mixtures.em import Fitter
from .._storage.state import Estimator
from .._summary import Summary
from .._table import Table
from .._validation import check_choice, check_integer, check_memory, check_number, draw_seed
from .._wording import counted
from ..core._layout.sharding import Devices, gather_from_processes, row_mesh

CRITERIA = (*scores.PENALIZED, "icl")

_NAME_FEATURES = 3
_SUMMARY_FEATURES = 10
_MOST_PRIOR = 1e9


class HBBMM(DensityMixin, Estimator):
    """A mixture of Bernoulli distributions with one Beta prior on all rates, fitted by MAP EM.

    `X` is an array, a SciPy sparse matrix or a DataFrame of 0, 1 and NaN, which marks a missing
    cell. Time and memory follow the ones and missing cells. Clusters are numbered by falling size.

    Parameters
    ----------
    n_clusters : int
        The number of clusters; `select_n_clusters` finds one.
    feature_prior : "empirical" or (a, b)
        The Beta prior: fitted to the data under the constraint a, b > 1, or fixed at a, b >= 1.
        (1, 1) gives maximum likelihood.
    n_init : int
        The number of starts. The best objective under one common prior wins.
    max_iter : int
        The most EM iterations of one start.
    tol : float
        EM stops when an iteration raises the objective by less than this per row, as a mean over
        ten iterations. With 0 it runs for `max_iter`.
    binarize : "auto" or float
        With a number, values above it count as 1 and the others as 0. With "auto", positive values
        other than 1 count as 1 with a warning, and negative values or a 1/2 coding are refused.
    random_state : None, int, NumPy generator or JAX key
        The source of the starts and of `sample`.
    devices : None, int, "all" or a list of JAX devices
        The devices that share the rows. Under `jax.distributed`, each process passes its own rows.
    verbose : bool
        Whether to show progress.

    Attributes
    ----------
    labels_, confidence_ : array (rows,)
        The cluster of each row, equal to `predict(X)`, and its posterior probability.
    weights_ : array (clusters,)
        The mixture weights.
    feature_probs_ : array (clusters, features)
        The probability of a 1, at the posterior mode.
    feature_prior_ : tuple
        The (a, b) that was used.
    cluster_names_ : array (clusters,)
        Each cluster's strongest defining features, as text.
    converged_, n_iter_, history_
        Of the best start. `history_` has the arrays `iteration` and `objective`, the
        log-likelihood plus the log prior density at the beginning of each iteration.
    n_features_in_, feature_names_in_
        The number of columns, and their names if `X` had any. Names may also be set after the fit.
    """

    _required_attributes = ("labels_", "weights_", "feature_probs_")
    _saved_attributes: ClassVar[tuple[str, ...]] = (
        "labels_",
        "confidence_",
        "weights_",
        "feature_probs_",
        "feature_prior_",
        "converged_",
        "n_iter_",
        "history_",
        "n_features_in_",
        "feature_names_in_",
        "_cluster_sizes",
        "_expected_ones",
        "_expected_trials",
    )

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        feature_prior: str | tuple[float, float] = "empirical",
        n_init: int = 10,
        max_iter: int = 1000,
        tol: float = 1e-7,
        binarize: str | float = "auto",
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
        self.random_state = random_state
        self.devices = devices
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the mixture. A row of weight w counts as w rows. `y` is ignored."""
        mesh = row_mesh(self.devices)
        cells = read_cells(self, X, reset=True)
        weights = read_weights(sample_weight, cells.shape[0])
        fitter = Fitter(
            n_clusters=check_integer("n_clusters", self.n_clusters),
            prior=_check_prior(self.feature_prior),
            n_init=check_integer("n_init", self.n_init),
            max_iter=check_integer("max_iter", self.max_iter),
            tol=check_number("tol", self.tol, allow_zero=True),
            seed=int(gather_from_processes(mesh, draw_seed(self.random_state))[0]),
            mesh=mesh,
            verbose=bool(self.verbose),
        )
        _check_shapes(fitter, cells.shape, weights)
        patterns = find_patterns(cells, weights)
        fit = fitter.fit(patterns)
        self.weights_, self.feature_probs_ = fit.weights, fit.feature_probs
        self.feature_prior_ = tuple(fit.feature_prior.tolist())
        self.converged_, self.n_iter_ = fit.converged, len(fit.objectives)
        self.history_ = {"iteration": np.arange(1, self.n_iter_ + 1), "objective": fit.objectives}
        self._tally_and_sort(patterns, fitter)
        self.labels_, self.confidence_, _ = self._assign(cells)
        self._warn_of_fit()
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        """Fit the mixture and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: Any) -> np.ndarray:
        """The most probable cluster of each row."""
        return self._assign(self._read(X))[0]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The posterior probability of each cluster, as (rows, clusters)."""
        batches = scores.posteriors(self._read(X), self.weights_, self.feature_probs_)
        return np.concatenate([shares for _, shares, _ in batches])

    def score_samples(self, X: Any) -> np.ndarray:
        """The log-likelihood of each row's observed cells."""
        return self._assign(self._read(X))[2]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean log-likelihood per row."""
        values = self.score_samples(X)
        return float(np.average(values, weights=read_weights(sample_weight, len(values))))

    def sample(self, n_samples: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Draw from the mixture: a dense (n_samples, features) int8 array, and the clusters."""
        check_is_fitted(self)
        n_samples = check_integer("n_samples", n_samples)
        check_memory(n_samples * (self.n_features_in_ + 24), f"A sample of {n_samples:,} rows")
        rng = np.random.default_rng(draw_seed(self.random_state))
        labels = rng.choice(len(self.weights_), size=n_samples, p=self.weights_)
        X = np.empty((n_samples, self.n_features_in_), np.int8)
        for rows in scores.batches(*X.shape):
            X[rows] = rng.random(X[rows].shape) < self.feature_probs_[labels[rows]]
        return X, labels

    def information_criterion(
        self, X: Any, *, criterion: str = "icl", sample_weight: Any = None
    ) -> float:
        """The "aic", "bic", "hqc" or exact "icl" of `X`, on the scale -2 ln p. Lower is better."""
        check_choice("criterion", criterion, CRITERIA)
        return self._criteria(X, sample_weight, (criterion,))[0][criterion]

    def defining_features(self, *, criterion: str = "bayes_factor") -> Table:
        """The features whose rate in a cluster differs from that outside it, strongest first.

        The columns are `cluster`, `feature`, `rate_inside`, `rate_outside`, `direction` ("higher"
        or "lower") and `evidence`: the natural log of the Bayes factor, or the fall of "aic", "bic"
        or "hqc". Pairs with evidence above 0 are listed. The clusters came from the same data, so
        the evidence is overstated: use it to rank.
        """
        check_is_fitted(self)
        check_choice("criterion", criterion, ("bayes_factor", *scores.PENALIZED))
        trials = np.broadcast_to(self._expected_trials, self._expected_ones.shape)
        columns = scores.contrast_features(
            self._expected_ones, trials, np.array(self.feature_prior_), criterion
        )
        names = getattr(self, "feature_names_in_", None)
        features = [f"x{i}" if names is None else str(names[i]) for i in columns["feature"]]
        return Table({**columns, "feature": np.array(features, dtype=object)})

    @property
    def cluster_names_(self) -> np.ndarray:
        """Each cluster's strongest defining features, as text."""
        return self._describe()["name"]

    def summary(self) -> Summary:
        """The clusters with their sizes, names and strongest defining features."""
        table = self._describe()
        kind = "Empirical" if isinstance(self.feature_prior, str) else "Fixed"
        notes = (
            "{} prior: Beta({:.3g}, {:.3g}).".format(kind, *self.feature_prior_),
            f"EM {'converged' if self.converged_ else 'had not converged'} after "
            f"{self.n_iter_:,} iterations.",
        )
        title = (
            f"HBBMM: {counted(len(table), 'cluster')} of "
            f"{counted(round(table['size'].sum()), 'row')} with "
            f"{counted(self.n_features_in_, 'feature')}"
        )
        return Summary(title=title, notes=notes, table=table)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.input_tags.positive_only = isinstance(self.binarize, str)
        # scikit-learn's checks read this tag from any sparse estimator with `predict_proba`.
        tags.classifier_tags = ClassifierTags(multi_class=self.n_clusters != 2)
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def _read(self, X: Any) -> sparse.csr_array:
        check_is_fitted(self)
        return read_cells(self, X, reset=False)

    def _assign(self, cells: sparse.csr_array) -> tuple[np.ndarray, ...]:
        """Each row's cluster, that cluster's probability and the row's log-likelihood."""
        parts = [
            (shares.argmax(axis=1), shares.max(axis=1), log_likelihoods)
            for _, shares, log_likelihoods in scores.posteriors(
                cells, self.weights_, self.feature_probs_
            )
        ]
        return tuple(map(np.concatenate, zip(*parts, strict=True)))

    def _tally_and_sort(self, patterns: Patterns, fitter: Fitter) -> None:
        """Take the counts of a last E step over all processes, and order the clusters by size."""
        # Tied rows go to the first cluster, so settle an order before counting them.
        by_weight = np.argsort(-self.weights_, kind="stable")
        weights, probs = self.weights_[by_weight], self.feature_probs_[by_weight]
        sizes, ones, trials = scores.tally(*patterns, weights, probs, fitter.mesh)
        order = np.argsort(-sizes, kind="stable")
        a, b = self.feature_prior_
        # A column that was never observed stays at the prior's mode.
        never_seen = trials.sum(axis=0) <= 1e-9 * sizes.sum()
        probs = np.where(never_seen, (a - 1 + 1e-9) / (a + b - 2 + 2e-9), probs)
        self.weights_, self.feature_probs_ = weights[order], probs[order].clip(None, 1 - 1e-12)
        self._cluster_sizes = sizes[order]
        self._expected_ones, self._expected_trials = ones[order], trials[order]

    def _warn_of_fit(self) -> None:
        n_found = np.count_nonzero(self._cluster_sizes)
        if n_found < self.n_clusters:
            warnings.warn(
                f"Found only {n_found} distinct cluster(s), not n_clusters={self.n_clusters}: the "
                "others are the most probable for no row.",
                ConvergenceWarning,
                stacklevel=3,
            )
        if not self.converged_ and self.tol > 0:
            warnings.warn(
                f"EM did not converge in max_iter={self.max_iter} iterations; raise it, or tol.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _criteria(
        self, X: Any, sample_weight: Any, names: tuple[str, ...]
    ) -> tuple[dict[str, float], np.ndarray]:
        """The log-likelihood and the named criteria, and each row's log-likelihood."""
        cells = self._read(X)
        weights = read_weights(sample_weight, cells.shape[0])
        labels, _, log_likelihoods = self._assign(cells)
        log_likelihood = float(weights @ log_likelihoods)
        n_parameters = self.feature_probs_.size + len(self.weights_) - 1
        values = {"log_likelihood": log_likelihood}
        for name in names:
            if name == "icl":
                values[name] = scores.exact_icl(cells, weights, labels, len(self.weights_))
            else:
                charge = float(scores.penalty(name, weights.sum()))
                values[name] = -2 * log_likelihood + n_parameters * charge
        return values, log_likelihoods

    def _describe(self) -> Table:
        defining = self.defining_features()
        features = []
        for cluster in range(len(self.weights_)):
            rows = np.flatnonzero(defining["cluster"] == cluster)
            is_lower = defining["direction"][rows] == "lower"
            # What a cluster has says more than what it lacks.
            rows = rows[np.argsort(is_lower, kind="stable")][:_SUMMARY_FEATURES]
            marks = np.where(defining["direction"][rows] == "lower", "not ", "").tolist()
            features.append(tuple(map(str.__add__, marks, defining["feature"][rows])))
        names = [
            ", ".join(strongest[:_NAME_FEATURES]) or f"cluster {cluster}"
            for cluster, strongest in enumerate(features)
        ]
        sizes = self._cluster_sizes
        if (sizes == sizes.round()).all():
            sizes = sizes.astype(np.int64)
        clusters = np.arange(len(sizes))
        return Table({"cluster": clusters, "size": sizes, "name": names, "features": features})


def _check_prior(prior: Any) -> tuple[float, float] | None:
    if isinstance(prior, str) and prior == "empirical":
        return None
    pair = prior.tolist() if hasattr(prior, "tolist") else prior
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise ValueError(f'feature_prior must be "empirical" or a pair (a, b), not {prior!r}.')
    a, b = (check_number("feature_prior", value) for value in pair)
    if min(a, b) < 1 or max(a, b) > _MOST_PRIOR:
        raise ValueError(
            f"feature_prior must lie between 1 and {_MOST_PRIOR:g}, not {prior!r}: below 1 the "
            "posterior has no mode."
        )
    return a, b


def _check_shapes(fitter: Fitter, shape: tuple[int, int], weights: np.ndarray) -> None:
    local = [max(shape[0], weights.sum()), shape[1]]
    n_rows, n_features = gather_from_processes(fitter.mesh, np.array(local, np.float64)).T
    if n_features.min() < n_features.max():
        raise ValueError(f"The processes' tables have {n_features.astype(int).tolist()} columns.")
    if fitter.n_clusters > n_rows.sum():
        raise ValueError(
            f"n_clusters={fitter.n_clusters} is more than the {int(n_rows.sum())} row(s) of X."
        )
    check_memory(
        64 * fitter.n_clusters * shape[1],
        f"A model of {fitter.n_clusters:,} clusters and {shape[1]:,} features",
    )
