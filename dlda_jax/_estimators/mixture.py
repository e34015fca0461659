"""What the two latent class models share as scikit-learn estimators."""

import os
import warnings
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._fitting.mixtures import replicates, tables
from .._fitting.mixtures.cells import read_weights
from .._fitting.mixtures.covariates import Levels, check_independent, read_covariates, term_names
from .._fitting.mixtures.em import Fitter
from .._storage.state import Estimator
from .._summary import Summary
from .._table import Table
from .._validation import (
    check_choice,
    check_integer,
    check_memory,
    check_number,
    draw_seed,
    is_seed,
)
from .._wording import counted
from ..core._layout.sharding import Devices, gather_from_processes, row_mesh, spans_processes
from ..core.hbbmm._covariates import standard_errors
from ..core.hbbmm._criteria import CRITERIA, PENALIZED, relative_entropy, score_fit
from ..core.hbbmm._fitted import MixtureParameters
from ..core.hbbmm._rows import WeightedRows

MOST_PRIOR = 1e9

_OF_BOOTSTRAP = ("interval_level_", "_share_intervals", "_rate_intervals")


class Mixture(DensityMixin, Estimator):
    """The base of `HBBMM` and `CategoricalMixture`, which differ in their cells and their prior."""

    _required_attributes = ("labels_", "weights_", "feature_probs_")
    _saved_attributes: ClassVar[tuple[str, ...]] = (
        *_required_attributes,
        *_OF_BOOTSTRAP,
        *("confidence_", "feature_prior_", "relative_entropy_", "converged_", "n_iter_"),
        *("history_", "n_features_in_", "feature_names_in_"),
        *("_cluster_sizes", "_expected_sizes", "_expected_ones", "_expected_trials"),
        *("_covariate_levels", "_coefficients", "_coefficient_errors"),
    )
    _attribute_axes: ClassVar = {
        "_cluster_sizes": ("clusters",),
        "_expected_sizes": ("clusters",),
        "_coefficients": ("clusters", "terms"),
        "_coefficient_errors": ("later clusters", "terms"),
        "_share_intervals": ("ends", "clusters"),
    }

    n_clusters: int
    feature_prior: Any
    n_init: int
    max_iter: int
    tol: float
    random_state: Any
    devices: Devices
    verbose: bool
    n_features_in_: int
    _covariate_levels: Levels

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        covariates: Any = None,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Fit the mixture. `y` is ignored.

        sample_weight : a row of weight w counts as w rows.
        covariates : a table of numbers or words, on which each row's prior probabilities depend.
        checkpoint : a file to save progress in, and to resume from if it exists.
        """
        # Work on a copy, so that a fit that fails leaves the last one whole.
        fitter, new = self._fitter(), type(self)(**self.get_params())
        new._fit(fitter, new._read(X, sample_weight, covariates, fitter), checkpoint)
        for name in self._saved_attributes:
            self.__dict__.pop(name, None)
        self.__dict__.update(vars(new))
        self._warn_of_fit()
        return self

    def fit_predict(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, covariates: Any = None
    ) -> np.ndarray:
        """Fit the mixture and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight, covariates=covariates).labels_

    def predict(self, X: Any, *, covariates: Any = None) -> np.ndarray:
        """The most probable cluster of each row."""
        return self._parameters().assign(self._read(X, None, covariates))[0]

    def predict_proba(self, X: Any, *, covariates: Any = None) -> np.ndarray:
        """The posterior probability of each cluster, as (rows, clusters)."""
        batches = self._parameters().posteriors(self._read(X, None, covariates))
        return np.concatenate([shares for _, shares, _ in batches])

    def score_samples(self, X: Any, *, covariates: Any = None) -> np.ndarray:
        """The log-likelihood of each row's observed cells."""
        return self._parameters().assign(self._read(X, None, covariates))[2]

    def score(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, covariates: Any = None
    ) -> float:
        """The mean log-likelihood per row."""
        values = self.score_samples(X, covariates=covariates)
        return float(np.average(values, weights=read_weights(sample_weight, len(values))))

    def information_criterion(
        self, X: Any, *, criterion: str = "icl", sample_weight: Any = None, covariates: Any = None
    ) -> float:
        """The "aic", "bic", "hqc", adjusted "abic" or exact "icl" of `X`. Lower is better."""
        check_choice("criterion", criterion, CRITERIA)
        model, rows = self._parameters(), self._read(X, sample_weight, covariates)
        return score_fit(model, rows, (criterion,))[0][criterion]

    def sample(
        self, n_samples: int = 1, *, random_state: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """New rows as a dense array, and their clusters. `random_state` overrides the model's."""
        model, n_samples = self._parameters(), check_integer("n_samples", n_samples)
        row_bytes = 24 + self.n_features_in_ * (1 if self._n_answers is None else 24)
        check_memory(0, f"A sample of {n_samples:,} rows", host_bytes=n_samples * row_bytes)
        seed = draw_seed(self.random_state if random_state is None else random_state)
        rng = np.random.default_rng(seed)
        labels = rng.choice(len(model.weights), size=n_samples, p=model.weights)
        return self._to_values(model.draw(labels, self._n_answers, rng)), labels

    def bootstrap(
        self,
        X: Any,
        *,
        n_replicates: int = 500,
        level: float = 0.95,
        sample_weight: Any = None,
        covariates: Any = None,
        random_state: Any = None,
    ) -> Self:
        """Refit resamples of the fitted table, to add intervals to `profiles` and `shares`."""
        model, rows = self._parameters(), self._read(X, sample_weight, covariates)
        n_replicates = check_integer("n_replicates", n_replicates, minimum=2)
        if check_number("level", level) >= 1:
            raise ValueError(f"level must lie between 0 and 1, as 0.95 does, not {level}.")
        fitter = self._fitter(random_state)
        if spans_processes(fitter.mesh):
            raise ValueError("bootstrap needs all rows in one process.")
        if not np.allclose(model.tally(rows).ones, self._expected_ones, rtol=1e-6, atol=1e-6):
            raise ValueError("bootstrap needs the rows, weights and covariates of the fit.")
        *draws, n_unfinished = replicates.bootstrap(fitter, model, self._prior, rows, n_replicates)
        ends = [(1 - level) / 2, (1 + level) / 2]
        self._share_intervals, self._rate_intervals = (np.quantile(x, ends, axis=0) for x in draws)
        self.interval_level_ = float(level)
        if n_unfinished > ends[0] * n_replicates and self.tol > 0:
            message = f"{n_unfinished} replicates did not converge; raise max_iter, or tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def profiles(self) -> Table:
        """Every rate, cluster by cluster, in the order of the columns of `feature_probs_`.

        The columns are `cluster`, `feature`, for categorical items `answer`, then `rate`,
        `observed_rate` (without the prior), `answered` (the rows that the cluster expects among
        those without a gap there) and, after `bootstrap`, `low` and `high`.
        """
        return self._counts().profiles(getattr(self, "_rate_intervals", None))

    def shares(self) -> Table:
        """Each `cluster`, its `share`, its expected `rows` and any interval's `low` and `high`."""
        weights = self._parameters().weights
        columns = {"cluster": range(len(weights)), "share": weights, "rows": self._expected_sizes}
        return Table(columns | tables.interval_columns(getattr(self, "_share_intervals", None)))

    def coefficients(self) -> Table:
        """How each covariate moves the log odds of each cluster against cluster 0.

        The columns are `cluster`, `covariate`, `coefficient`, `standard_error` and `p_value`.
        """
        values, terms = self._parameters().coefficients, term_names(self._covariate_levels)
        return tables.coefficient_table(values, self._coefficient_errors, terms)

    def defining_features(self, *, criterion: str = "bayes_factor") -> Table:
        """The features whose rate in a cluster differs from that outside it, strongest first.

        The columns are `cluster`, `feature`, for categorical items `answer`, then `rate_inside`,
        `rate_outside`, `direction` ("higher" or "lower") and `evidence`: the natural log of the
        Bayes factor, or the fall of "aic", "bic", "hqc" or "abic". Pairs with evidence above 0 are
        listed. The clusters came from the same data, so the evidence is overstated: use it to rank.
        """
        check_choice("criterion", criterion, ("bayes_factor", *PENALIZED))
        return self._counts().defining_features(criterion)

    @property
    def covariate_names_(self) -> np.ndarray:
        """The columns of the fit's covariates, if it had any."""
        check_is_fitted(self)
        return np.array(list(self._covariate_levels), object)

    @property
    def cluster_names_(self) -> np.ndarray:
        """Each cluster's strongest defining features, as text. No two are alike."""
        return self._counts().clusters()["name"]

    def summary(self) -> Summary:
        """The clusters with their sizes, names and strongest defining features."""
        table = self._counts().clusters()
        kind = "Empirical" if isinstance(self.feature_prior, str) else "Fixed"
        family = "Beta" if self._n_answers is None else "Dirichlet"
        notes = (
            f"{kind} prior: {family}({', '.join(f'{value:.3g}' for value in self._prior)}).",
            f"EM {'converged' if self.converged_ else 'had not converged'} after "
            f"{self.n_iter_:,} iterations.",
        )
        title = (
            f"{type(self).__name__}: {counted(len(table), 'cluster')} of "
            f"{counted(round(table['size'].sum()), 'row')} with "
            f"{counted(self.n_features_in_, 'feature' if self._n_answers is None else 'item')}"
        )
        return Summary(title=title, notes=notes, table=table)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def _read_cells(self, X: Any, *, reset: bool) -> sparse.csr_array:
        raise NotImplementedError

    def _fixed_prior(self) -> tuple[float, ...]:
        raise NotImplementedError

    def _to_values(self, drawn: np.ndarray) -> np.ndarray:
        return drawn

    @property
    def _n_answers(self) -> np.ndarray | None:
        categories = getattr(self, "categories_", None)
        return None if categories is None else np.array(list(map(len, categories)))

    @property
    def _prior(self) -> np.ndarray:
        return np.atleast_1d(self.feature_prior_)

    def _parameters(self) -> MixtureParameters:
        check_is_fitted(self)
        return MixtureParameters(self.weights_, self.feature_probs_, self._coefficients)

    def _counts(self) -> tables.NamedCounts:
        return tables.NamedCounts(
            probs=self._parameters().probs,
            sizes=self._cluster_sizes,
            ones=self._expected_ones,
            trials=np.broadcast_to(self._expected_trials, self._expected_ones.shape),
            prior=self._prior,
            names=getattr(self, "feature_names_in_", None),
            categories=getattr(self, "categories_", None),
        )

    def _fitter(self, random_state: Any = None) -> Fitter:
        mesh = row_mesh(self.devices)
        seed = draw_seed(self.random_state if random_state is None else random_state)
        is_empirical = isinstance(self.feature_prior, str) and self.feature_prior == "empirical"
        return Fitter(
            n_clusters=check_integer("n_clusters", self.n_clusters),
            prior=None if is_empirical else self._fixed_prior(),
            n_init=check_integer("n_init", self.n_init),
            max_iter=check_integer("max_iter", self.max_iter),
            tol=check_number("tol", self.tol, allow_zero=True),
            seed=int(gather_from_processes(mesh, seed)[0]),
            mesh=mesh,
            verbose=bool(self.verbose),
        )

    def _read(
        self, X: Any, sample_weight: Any, covariates: Any, fitter: Fitter | None = None
    ) -> WeightedRows:
        """The rows as the fit codes them. With a `fitter`, they set the coding of a new fit."""
        cells = self._read_cells(X, reset=fitter is not None)
        weights = read_weights(sample_weight, cells.shape[0])
        known = None if fitter else self._covariate_levels
        numbers, levels = read_covariates(covariates, len(weights), known)
        if fitter is not None:
            self._covariate_levels = levels
            fitter.check_same_coding(getattr(self, "categories_", []), levels)
            if levels:
                check_independent(numbers, weights, levels, fitter.total)
        return WeightedRows(cells, weights, numbers, self._n_answers)

    def _fit(self, fitter: Fitter, rows: WeightedRows, checkpoint: Any = None) -> Self:
        if checkpoint is not None:
            is_seeded = is_seed(self.random_state)
            checkpoint = fitter.open_checkpoint(checkpoint, rows, is_seeded=is_seeded)
        model, tally, prior, objectives, self.converged_ = fitter.fit(rows, checkpoint)
        self.weights_, self.feature_probs_, self._coefficients = model
        self.feature_prior_ = tuple(prior.tolist()) if len(prior) > 1 else prior.item()
        self.n_iter_ = len(objectives)
        self.history_ = {"iteration": np.arange(1, self.n_iter_ + 1), "objective": objectives}
        self._cluster_sizes, self._expected_sizes = tally.sizes, tally.expected_sizes
        self._expected_ones, self._expected_trials = tally.ones, tally.trials
        self.relative_entropy_ = relative_entropy(float(tally.entropy), tally.sizes)
        self._coefficient_errors = None
        if model.coefficients is not None:
            self._coefficient_errors = standard_errors(model, rows, tally, prior, fitter.total)
        self.labels_, self.confidence_, _ = model.assign(rows)
        return self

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
