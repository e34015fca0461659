"""What the latent class models share as scikit-learn estimators."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from .._fitting.mixtures import fitted, information, outcomes
from .._fitting.mixtures.caller import warn_the_caller
from .._fitting.mixtures.covariates import check_independent, read_covariates
from .._fitting.mixtures.criteria import CRITERIA, score_fit
from .._fitting.mixtures.em import Fitter, MixtureFit
from .._fitting.mixtures.goodness import GoodnessOfFit, goodness_of_fit
from .._fitting.mixtures.replicates import Bootstrap, Refits
from .._fitting.mixtures.resampling import read_design
from .._fitting.mixtures.rows import WeightedRows
from .._fitting.mixtures.weights import WEIGHTINGS, infer_weighting, read_weights, weighed
from .._storage.state import Estimator
from .._table import Table
from .._validation import (
    check_choice,
    check_integer,
    check_level,
    check_memory,
    check_number,
    draw_seed,
    is_seed,
)
from ..core._layout.sharding import Devices, gather_from_processes, row_mesh, spans_processes
from ..core.hbbmm._families import Family
from .mixture_results import NOT_IDENTIFIED, TOO_MANY_RATES, MixtureResults

Blocks = tuple[tuple[Family, ...], tuple[sparse.csr_array, ...]]

_OF_BOOTSTRAP = ("interval_level_", "_share_intervals", "_rate_intervals", "_design_covariance")


class Mixture(MixtureResults, DensityMixin, Estimator):
    """The base of `HBBMM`, `CategoricalMixture` and `LatentClasses`."""

    # The last holds the items' parameters.
    _required_attributes: ClassVar[tuple[str, ...]] = ("labels_", "weights_", "feature_probs_")
    _saved_attributes: ClassVar[tuple[str, ...]] = (
        *_required_attributes,
        *_OF_BOOTSTRAP,
        *("confidence_", "feature_prior_", "relative_entropy_", "converged_", "n_iter_"),
        *("history_", "n_features_in_", "feature_names_in_", "weighting_"),
        *("n_starts_", "n_best_starts_"),
        *("_cluster_sizes", "_expected_sizes", "_expected_ones", "_expected_trials"),
        *("_covariate_levels", "_coefficients", "_coefficient_covariance", "_is_separated"),
        "_errors_obstacle",
    )
    _attribute_axes: ClassVar[dict[str, tuple[str, ...]]] = {
        "_cluster_sizes": ("clusters",),
        "_expected_sizes": ("clusters",),
        "_coefficients": ("clusters", "terms"),
        "_coefficient_covariance": ("clusters", "terms") * 2,
        "_design_covariance": ("clusters", "terms") * 2,
        "_is_separated": ("clusters", "clusters", "terms"),
        "_share_intervals": ("ends", "clusters"),
    }

    n_clusters: int
    n_init: int
    max_iter: int
    tol: float
    weighting: str
    random_state: Any
    devices: Devices
    verbose: bool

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

        sample_weight : counts of equal rows, or sampling weights, as `weighting` has it.
        covariates : a table of numbers or words, on which each row's prior probabilities depend.
        checkpoint : a file to save progress in, and to resume from if it exists.
        """
        # Work on a copy, so that a fit that fails leaves the last one whole.
        fitter, new = self._fitter(), type(self)(**self.get_params())
        size = check_integer("n_clusters", self.n_clusters)
        rows, file = new._read(X, sample_weight, covariates, fitter), None
        if checkpoint is not None:
            given = rows._replace(weights=read_weights(sample_weight, len(rows.weights)))
            file = fitter.open_checkpoint(
                checkpoint, given, size, is_seeded=is_seed(self.random_state)
            )
        new._adopt(next(fitter.fit(rows, [size], file)), rows, fitter)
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
        """The most probable cluster of each row, or -1 for a row with no answer."""
        return fitted.assign(self._parameters(), self._read_cells_of(X, covariates))[0]

    def predict_proba(self, X: Any, *, covariates: Any = None) -> np.ndarray:
        """The posterior probability of each cluster, as (rows, clusters)."""
        return fitted.probabilities(self._parameters(), self._read_cells_of(X, covariates))

    def score_samples(self, X: Any, *, covariates: Any = None) -> np.ndarray:
        """The log-likelihood of each row's observed cells."""
        return fitted.assign(self._parameters(), self._read_cells_of(X, covariates))[2]

    def score(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, covariates: Any = None
    ) -> float:
        """The mean log-likelihood of the rows that have an answer."""
        model, rows = self._parameters(), self._read_cells_of(X, covariates)
        rows = _with_weights(rows, sample_weight)
        return fitted.log_likelihood(model, rows) / float(rows.weights.sum())

    def information_criterion(
        self, X: Any, *, criterion: str = "icl", sample_weight: Any = None, covariates: Any = None
    ) -> float:
        """The "aic", "bic", "hqc", adjusted "abic" or exact "icl" of `X`. Lower is better."""
        check_choice("criterion", criterion, CRITERIA)
        model, rows = self._parameters(), self._read(X, sample_weight, covariates)
        return score_fit(model, rows, (criterion,))[0][criterion]

    def goodness_of_fit(
        self, X: Any, *, sample_weight: Any = None, covariates: Any = None
    ) -> GoodnessOfFit:
        """G², χ², their degrees of freedom, bivariate residuals and the classification table."""
        model, rows = self._parameters(), self._read(X, sample_weight, covariates)
        names = self._description().item_names(np.concatenate(self._block_items))
        return goodness_of_fit(model, rows, names)

    def sample(
        self, n_samples: int = 1, *, random_state: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """New rows as a dense array, and their clusters. `random_state` overrides the model's."""
        model, n_samples = self._parameters(), check_integer("n_samples", n_samples)
        row_bytes = 24 + self.n_features_in_ * (24 if hasattr(self, "categories_") else 2)
        check_memory(0, f"A sample of {n_samples:,} rows", host_bytes=n_samples * row_bytes)
        seed = draw_seed(self.random_state if random_state is None else random_state)
        rng = np.random.default_rng(seed)
        labels = rng.choice(len(model.weights), size=n_samples, p=model.weights)
        return self._to_values(fitted.draw(self._families, model, labels, rng)), labels

    def bootstrap(
        self,
        X: Any,
        *,
        n_replicates: int = 500,
        level: float = 0.95,
        sample_weight: Any = None,
        covariates: Any = None,
        strata: Any = None,
        units: Any = None,
        random_state: Any = None,
    ) -> Self:
        """Refit resamples of the fitted table, to add intervals to `profiles` and `shares`.

        strata, units : each row's stratum and sampling unit. Units are then redrawn within strata,
            and the errors of `coefficients` come from the replicates too.
        """
        self._resample(
            X, None, sample_weight, covariates, strata, units, n_replicates, level, random_state
        )
        return self

    def outcomes(
        self,
        X: Any,
        y: Any,
        method: str = "bch",
        *,
        n_replicates: int = 500,
        level: float = 0.95,
        sample_weight: Any = None,
        covariates: Any = None,
        strata: Any = None,
        units: Any = None,
        random_state: Any = None,
    ) -> Table:
        """Each cluster's mean of `y`, corrected for wrong assignments by "bch" or "ml".

        `X` is the fitted table, and `y` holds numbers or words, with any gaps. The columns are
        `outcome` if `y` is a table, `cluster`, `answer` for words, `mean` (or the answer's share),
        `standard_error`, `low`, `high`, and the `p_value` of the test that all clusters are alike.
        Errors come from a `bootstrap`, whose intervals the model keeps if it has none.
        """
        asked = (y, check_choice("method", method, outcomes.METHODS))
        return self._resample(
            X, asked, sample_weight, covariates, strata, units, n_replicates, level, random_state
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def _read_cells(self, X: Any, *, reset: bool) -> Blocks:
        raise NotImplementedError

    def _fixed_prior(self) -> tuple[float, ...]:
        raise NotImplementedError

    def _to_values(self, drawn: list[np.ndarray]) -> np.ndarray:
        return drawn[0]

    def _share_coding(self, fitter: Fitter) -> None:
        """Make sure that all processes read their rows alike."""
        fitter.check_same_coding((self.n_features_in_, self._covariate_levels))

    @property
    def _item_parameters(self) -> np.ndarray:  # type: ignore[override]
        return getattr(self, self._required_attributes[-1])

    def _fitter(self, random_state: Any = None) -> Fitter:
        mesh = row_mesh(self.devices)
        seed = draw_seed(self.random_state if random_state is None else random_state)
        is_empirical = isinstance(self.feature_prior, str) and self.feature_prior == "empirical"
        return Fitter(
            prior=None if is_empirical else self._fixed_prior(),
            n_init=check_integer("n_init", self.n_init),
            max_iter=check_integer("max_iter", self.max_iter),
            tol=check_number("tol", self.tol, allow_zero=True),
            seed=int(gather_from_processes(mesh, seed)[0]),
            mesh=mesh,
            verbose=bool(self.verbose),
        )

    def _read_cells_of(self, X: Any, covariates: Any, *, reset: bool = False) -> WeightedRows:
        families, cells = self._read_cells(X, reset=reset)
        n_rows, known = cells[0].shape[0], None if reset else self._covariate_levels
        numbers, levels = read_covariates(covariates, n_rows, known)
        if reset:
            self._covariate_levels = levels
        return WeightedRows(families, cells, np.ones(n_rows), numbers)

    def _read(
        self, X: Any, sample_weight: Any, covariates: Any, fitter: Fitter | None = None
    ) -> WeightedRows:
        """The rows as the fit codes them. With a `fitter`, they set the coding of a new fit."""
        rows = self._read_cells_of(X, covariates, reset=fitter is not None)
        total = np.asarray if fitter is None else fitter.total
        if fitter is not None:
            self._share_coding(fitter)
            if spans_processes(fitter.mesh):
                rows = self._read_cells_of(X, covariates)
                rows = rows._replace(families=tuple(f.agreed(fitter.gather) for f in rows.families))
        rows, weighting = _with_weights(rows, sample_weight), None
        if sample_weight is not None:
            weighting = check_choice("weighting", self.weighting, WEIGHTINGS)
            if weighting == "auto":
                weighting = (fitter is None and self.weighting_) or infer_weighting(rows, total)
        rows = weighed(rows, weighting, total)
        if fitter is not None:
            check_choice("weighting", self.weighting, WEIGHTINGS)
            self.weighting_ = weighting
            if self._covariate_levels:
                check_independent(rows.covariates, rows.weights, self._covariate_levels, total)
        return rows

    def _adopt(self, fit: MixtureFit, rows: WeightedRows, fitter: Fitter) -> Self:
        model, tally, objectives, self.converged_, (self.n_starts_, self.n_best_starts_) = fit
        self.weights_, self._coefficients, prior = model.weights, model.coefficients, model.prior
        setattr(self, self._required_attributes[-1], np.hstack(model.items))
        self.feature_prior_ = tuple(prior.tolist()) if len(prior) > 1 else prior.item()
        self.n_iter_ = len(objectives)
        self.history_ = {"iteration": np.arange(1, self.n_iter_ + 1), "objective": objectives}
        self._cluster_sizes, self._expected_sizes = tally.sizes, tally.expected_sizes
        self._expected_ones, self._expected_trials = map(np.hstack, zip(*tally.counts, strict=True))
        self.relative_entropy_ = tally.relative_entropy
        self.labels_, self.confidence_, _ = fitted.assign(model, rows)
        self._coefficient_covariance, self._is_separated, self._errors_obstacle = None, None, ""
        if model.coefficients is not None:
            shape = model.coefficients.shape
            found = np.full(shape * 2, np.nan), np.zeros((shape[0], *shape), bool)
            if not self.is_identified_:
                self._errors_obstacle = NOT_IDENTIFIED
            elif self._item_parameters.size > information.MOST_RATES:
                self._errors_obstacle = TOO_MANY_RATES
            else:
                found = information.coefficient_covariance(model, rows, tally, fitter.total)
            self._coefficient_covariance, self._is_separated = found
        return self

    def _resample(
        self,
        X: Any,
        asked: tuple[Any, str] | None,
        sample_weight: Any,
        covariates: Any,
        strata: Any,
        units: Any,
        n_replicates: int,
        level: float,
        random_state: Any,
    ) -> Any:
        """One set of replicates gives the intervals, and the table of any `asked` outcome."""
        model, rows = self._parameters(), self._read(X, sample_weight, covariates)
        n_replicates = check_integer("n_replicates", n_replicates, minimum=2)
        level, fitter = check_level(level), self._fitter(random_state)
        if spans_processes(fitter.mesh):
            raise ValueError("A bootstrap needs all rows in one process.")
        if not self.is_identified_:
            raise ValueError(self._why_not_identified())
        sums = np.hstack([counts.sums for counts in fitted.tally(model, rows).counts])
        if not np.allclose(sums, self._expected_ones, rtol=1e-6, atol=1e-6):
            raise ValueError("A bootstrap needs the rows, weights and covariates of the fit.")
        design = read_design(rows, strata, units)
        levels, is_table = (
            ({}, False) if asked is None else outcomes.read_outcomes(asked[0], rows.weights)
        )
        bootstrap = Bootstrap(rows, design, [one.codes for one in levels.values()])
        refits = bootstrap.refit(fitter, model, n_replicates)
        if asked is None or not hasattr(self, "interval_level_"):
            refits = self._keeping_intervals(refits, level, has_design=design.is_given)
        if asked is None:
            for _ in refits:
                pass
            return None
        found = outcomes.ThreeStep(model, bootstrap).table(
            levels, rows.weights, refits, asked[1], level
        )
        is_idle = {"outcome": not is_table, "answer": not is_table and not found["answer"].any()}
        return Table({name: found[name] for name in found.columns if not is_idle.get(name)})

    def _keeping_intervals(
        self, refits: Iterable[Refits], level: float, *, has_design: bool
    ) -> Iterator[Refits]:
        """Passes the replicates on, and sets the intervals after the last."""
        draws = []
        for some in refits:
            weights, items, _, odds = some.parameters
            parts = [one.reported(own) for one, own in zip(self._families, items, strict=True)]
            dtype = np.float64 if hasattr(self, "categories_") else np.float32
            odds = weights if odds is None else odds - odds[:, :1]
            draws.append((weights, np.concatenate(parts, -1, dtype=dtype), odds, some.converged))
            yield some
        weights, rates, odds, converged = map(np.concatenate, zip(*draws, strict=True))
        ends = [(1 - level) / 2, (1 + level) / 2]
        self._share_intervals = np.quantile(weights, ends, axis=0)
        self._rate_intervals, self.interval_level_ = np.quantile(rates, ends, axis=0), level
        self.__dict__.pop("_design_covariance", None)
        if has_design and self._coefficients is not None:
            covariance = np.cov(odds.reshape(len(odds), -1).T)
            self._design_covariance = covariance.reshape(self._coefficients.shape * 2)
        if np.mean(~converged) > ends[0] and self.tol > 0:
            message = f"{(~converged).sum()} replicates did not converge; raise max_iter, or tol."
            warn_the_caller(message, ConvergenceWarning)

    def _warn_of_fit(self) -> None:
        messages = self._cautions()
        if (n_found := np.count_nonzero(self._cluster_sizes)) < self.n_clusters:
            messages.append(
                f"Found only {n_found} distinct cluster(s), not n_clusters={self.n_clusters}: the "
                "others are the most probable for no row."
            )
        if not self.converged_ and self.tol > 0:
            messages.append(
                f"EM did not converge in max_iter={self.max_iter} iterations; raise it, or tol."
            )
        for message in messages:
            warn_the_caller(message, ConvergenceWarning)


def _with_weights(rows: WeightedRows, sample_weight: Any) -> WeightedRows:
    """A row with no answer has no part in any sum."""
    weights = read_weights(sample_weight, len(rows.weights)) * (rows.n_answered > 0)
    if not weights.any():
        raise ValueError("X has no row with an answer and a weight above 0.")
    return rows._replace(weights=weights)
