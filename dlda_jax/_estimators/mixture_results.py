"""What a fitted mixture tells of itself, without its rows."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._clusterer.naming import ClusterNames
from .._fitting.mixtures import fitted, information
from .._fitting.mixtures.covariates import Levels, read_covariates
from .._fitting.mixtures.criteria import PENALIZED
from .._fitting.mixtures.identification import is_identified, n_parameters, n_patterns
from .._fitting.mixtures.significance import Effects
from .._fitting.mixtures.tables import Description, FittedBlock
from .._summary import Summary
from .._table import Table
from .._validation import check_choice, check_integer, check_level
from .._wording import counted, listed, quoted
from ..core.hbbmm._em import Parameters
from ..core.hbbmm._families import Family, ItemCounts

NOT_IDENTIFIED, TOO_MANY_RATES = "not identified", "too many rates"


class MixtureResults:
    """A part of `Mixture`. Arrays by column hold the columns of all blocks, side by side."""

    feature_prior: Any
    feature_prior_: Any
    labels_: np.ndarray
    weights_: np.ndarray
    weighting_: str | None
    converged_: bool
    n_iter_: int
    n_features_in_: int
    n_starts_: int | None
    n_best_starts_: int | None
    _item_parameters: np.ndarray
    _cluster_sizes: np.ndarray
    _expected_sizes: np.ndarray
    _expected_ones: np.ndarray
    _expected_trials: np.ndarray
    _covariate_levels: Levels
    _coefficients: Any
    _coefficient_covariance: Any
    _is_separated: Any
    _errors_obstacle: str

    def profiles(self) -> Table:
        """Every rate, cluster by cluster, in the order of the columns of `feature_probs_`.

        The columns are `cluster`, `feature`, for categorical items `answer`, then `rate`,
        `observed_rate` (without the prior), `answered` (the rows that the cluster expects among
        those without a gap there) and, after `bootstrap`, `low` and `high`.
        """
        return self._description().profiles()

    def profile_table(self) -> Table:
        """The shares and all items as a paper prints them, with a column for each cluster."""
        return self._description().profile_table()

    def shares(self) -> Table:
        """Each `cluster`, its `share`, its rows and any interval's `low` and `high`.

        `expected_rows` sums its probability over the rows. `assigned_rows` counts those for which
        it is the most probable, as the summary's `size` does.
        """
        check_is_fitted(self)
        columns = {"cluster": range(len(self.weights_)), "share": self.weights_}
        columns |= {"expected_rows": self._expected_sizes, "assigned_rows": self._assigned_rows}
        ends = getattr(self, "_share_intervals", ())
        return Table(columns | dict(zip(("low", "high"), ends, strict=False)))

    def membership(self, covariates: Any) -> np.ndarray:
        """The (rows, clusters) probabilities that covariates give before any answer is seen."""
        model = self._parameters()
        return fitted.membership(
            model, read_covariates(covariates, None, self._covariate_levels)[0]
        ).copy()

    def coefficients(self, *, reference: int = 0, level: float = 0.95) -> Table:
        """How each covariate moves the log odds of each cluster against the `reference`.

        The columns are `cluster`, `covariate`, `coefficient`, `standard_error`, `p_value`,
        `odds_ratio`, `odds_ratio_low` and `odds_ratio_high`. Where `note` says "separation", "not
        identified" or "too many rates", there is no error, test or interval.
        """
        effects, last = self._effects(), len(self.weights_) - 1
        reference = check_integer("reference", reference, minimum=0, maximum=last)
        return effects.against(reference, check_level(level))

    def covariate_tests(self) -> Table:
        """For each `covariate`, the `wald` test, with `df` and `p_value`, that it moves nothing."""
        return self._effects().joint_tests()

    def defining_features(self, *, criterion: str = "bayes_factor") -> Table:
        """The features whose rate in a cluster differs from that outside it, strongest first.

        The columns are `cluster`, `feature`, for categorical items `answer`, then `rate_inside`,
        `rate_outside`, `direction` ("higher" or "lower") and `evidence`: the natural log of the
        Bayes factor, or the fall of "aic", "bic", "hqc" or "abic". A Bayes factor must exceed the
        root of the number of pairs compared, unless the pair names its cluster; a fall must exceed
        0. The clusters came from the same data, so the evidence is overstated: use it to rank.
        """
        check_choice("criterion", criterion, ("bayes_factor", *PENALIZED))
        return self._description().defining_features(criterion)

    @property
    def covariate_names_(self) -> np.ndarray:
        """The columns of the fit's covariates, if it had any."""
        check_is_fitted(self)
        return np.array(list(self._covariate_levels), object)

    @property
    def cluster_names_(self) -> np.ndarray:
        """Each cluster's strongest defining features, as text. No two are alike, nor is -1's."""
        return ClusterNames.of(self._description().clusters()["name"].tolist())

    @property
    def is_identified_(self) -> bool:
        """Whether the items could tell this many clusters apart, given enough rows."""
        check_is_fitted(self)
        return is_identified(self._families, len(self.weights_))

    def summary(self) -> Summary:
        """The clusters with their sizes, names and strongest defining features."""
        table = self._description().clusters()
        title = (
            f"{type(self).__name__}: {counted(len(table), 'cluster')} of "
            f"{counted(round(table['size'].sum()), 'row')} with "
            f"{counted(self.n_features_in_, 'item' if hasattr(self, 'categories_') else 'feature')}"
        )
        return Summary(title=title, notes=(*self._cautions(), *self._notes()), table=table)

    def _notes(self) -> list[str]:
        kind = "Empirical" if isinstance(self.feature_prior, str) else "Fixed"
        prior = ", ".join(f"{value:.3g}" for value in self._prior)
        course = f"EM {'converged' if self.converged_ else 'had not converged'} after "
        course += f"{self.n_iter_:,} iterations"
        if self.n_starts_:
            course += f"; {self.n_best_starts_} of {self.n_starts_:,} starts reached this fit"
        notes = [f"{kind} prior: {'Beta' if len(self._prior) > 1 else 'Dirichlet'}({prior})."]
        notes.append(f"{course}.")
        if self.weighting_ == "sampling":
            notes.append("The sampling weights are scaled to sum to the number of respondents.")
        if n_blank := int((self.labels_ < 0).sum()):
            notes.append(
                f"Left out for having no answer, as cluster -1: {counted(n_blank, 'row')}."
            )
        if (
            np.abs(self._cluster_sizes - self._expected_sizes).max()
            > 0.01 * self._cluster_sizes.sum()
        ):
            notes.append(
                "A size counts the rows assigned to a cluster. The estimated shares, which allow "
                f"for doubt, are {', '.join(f'{share:.1%}' for share in self.weights_)}."
            )
        return notes

    def _cautions(self) -> list[str]:
        """What makes a result unsafe to report. A fit also warns of these."""
        cautions = [] if self.is_identified_ else [self._why_not_identified()]
        if pairs := self._description().collapsed():
            where = ", ".join(f"cluster {cluster} in {quoted(name)}" for cluster, name in pairs[:8])
            cautions.append(
                f"A cluster has collapsed onto one value: {where}. "
                "Its spread is held at a floor, on which the likelihood and the criteria depend. "
                "Fit fewer clusters, or the item as a count or as categorical."
            )
        if self._errors_obstacle == TOO_MANY_RATES:
            cautions.append(
                f"The model has more than {information.MOST_RATES:,} rates, so its coefficients "
                "have no standard errors or tests."
            )
        if terms := self._effects().separating:
            cautions.append(
                f"There is separation by {listed(terms)}: a cluster is all but absent at some "
                "values, so those coefficients have no finite estimate, error or test. Join rare "
                "values to others."
            )
        return cautions

    def _why_not_identified(self) -> str:
        n_clusters, n_cells = len(self.weights_), n_patterns(self._families) - 1
        size = n_parameters(self._families, n_clusters)
        cause = f"it has {size:,} parameters for {n_cells:,.0f} free cells"
        cause = cause if size > n_cells else "its information matrix is singular"
        return (
            f"This model is not identified: {cause}, so other parameters fit equally well. It "
            f"gives no intervals or tests. Fit fewer than {n_clusters} clusters, or add items."
        )

    @property
    def _families(self) -> tuple[Family, ...]:
        raise NotImplementedError

    @property
    def _block_items(self) -> list[np.ndarray]:
        return [np.arange(self.n_features_in_)]

    @property
    def _prior(self) -> np.ndarray:
        return np.atleast_1d(self.feature_prior_)

    @property
    def _assigned_rows(self) -> np.ndarray:
        sizes = self._cluster_sizes
        is_whole = np.allclose(sizes, sizes.round(), rtol=0, atol=1e-6)
        return sizes.round().astype(np.int64) if is_whole else sizes

    def _by_block(self, columns: np.ndarray) -> list[np.ndarray]:
        edges = np.cumsum([family.width for family in self._families])[:-1]
        return np.split(columns, edges, axis=-1)

    def _parameters(self) -> Parameters:
        check_is_fitted(self)
        items = tuple(self._by_block(self._item_parameters))
        return Parameters(self.weights_, items, self._prior, self._coefficients)

    def _description(self) -> Description:
        items, ends = self._parameters().items, getattr(self, "_rate_intervals", None)
        counts = map(ItemCounts, *map(self._by_block, (self._expected_ones, self._expected_trials)))
        by_block = [None] * len(items) if ends is None else self._by_block(ends)
        return Description(
            blocks=list(
                map(FittedBlock, self._families, self._block_items, items, counts, by_block)
            ),
            weights=self.weights_,
            sizes=self._assigned_rows,
            prior=self._prior,
            names=getattr(self, "feature_names_in_", None),
            categories=getattr(self, "categories_", None),
        )

    def _effects(self) -> Effects:
        coefficients, shape = self._parameters().coefficients, (len(self.weights_), 0)
        if coefficients is None:
            arrays = np.empty(shape), np.empty(shape * 2), np.empty((shape[0], *shape), bool)
        else:
            covariance = getattr(self, "_design_covariance", self._coefficient_covariance)
            arrays = coefficients, covariance, self._is_separated
        return Effects(*arrays, self._covariate_levels, self._errors_obstacle)
