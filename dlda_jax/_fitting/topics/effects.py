"""The covariates' effects on the topics, with their errors."""

import numpy as np
from scipy import linalg, special
from sklearn.utils import gen_batches

from ..._table import Table
from ...core.dlda._learning import EFFECT_VARIANCE
from .document_priors import DesignMatrix
from .priors import PriorSettings

_CELLS_AT_ONCE = 2**22


def estimate_effects(design: DesignMatrix, settings: PriorSettings, scores: np.ndarray) -> Table:
    """Each effect with its standard error. `scores` are two runs' means of `prior_scores`.

    A document's mean score is that of its words alone (Fisher's identity), so the information
    allows for not knowing their topics. A product of two runs holds neither run's noise. One
    scoring step then removes what stochastic EM left of its own.
    """
    effects = np.log(settings["effects"])
    mean, noise = scores.mean(axis=0), (scores[0] - scores[1]) / 2
    spread = _outer_products(design.matrix, mean)
    values, axes = linalg.eigh(spread - _outer_products(design.matrix, noise))
    inverse = (axes / (values.clip(0) + 1 / EFFECT_VARIANCE)) @ axes.T
    gradient = design.matrix.T.astype(np.float64) @ mean - effects / EFFECT_VARIANCE
    effects = effects + (inverse @ gradient.ravel()).reshape(effects.shape)
    variances = ((inverse @ spread + inverse / EFFECT_VARIANCE) * inverse).sum(axis=1)
    by_topic = [
        (table[1:] / design.scales[:, None]).T.ravel()
        for table in (effects, np.sqrt(variances).reshape(effects.shape))
    ]
    n_topics = effects.shape[1]
    return Table(
        {
            "topic": np.repeat(np.arange(n_topics), len(design.names)),
            "covariate": design.names * n_topics,
            "coefficient": by_topic[0],
            "standard_error": by_topic[1],
        }
    )


def with_intervals(effects: Table, level: float) -> Table:
    columns = {name: effects[name] for name in effects.columns}
    value, error = effects["coefficient"], effects["standard_error"]
    reach = special.ndtri((1 + level) / 2) * error
    tests = {"p_value": 2 * special.ndtr(-np.abs(value / error))}
    return Table(columns | {"low": value - reach, "high": value + reach} | tests)


def _outer_products(matrix: np.ndarray, scores: np.ndarray) -> np.ndarray:
    size = matrix.shape[1] * scores.shape[1]
    total = np.zeros((size, size))
    for rows in gen_batches(len(matrix), _CELLS_AT_ONCE // size):
        by_effect = (matrix[rows, :, None] * scores[rows, None]).reshape(-1, size).astype(float)
        total += by_effect.T @ by_effect
    return total
