"""The families of items. A model is a tuple of blocks, each of the items of one family."""

from .base import Family, ItemCounts
from .bernoulli import Bernoulli
from .categorical import Categorical
from .discrete import Discrete
from .gaussian import Gaussian
from .numeric import Numeric
from .ordinal import Ordinal
from .poisson import Poisson

__all__ = [
    "Bernoulli",
    "Categorical",
    "Discrete",
    "Family",
    "Gaussian",
    "ItemCounts",
    "Numeric",
    "Ordinal",
    "Poisson",
]
