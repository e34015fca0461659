"""A dimension along which opposites lie apart.

Word vectors and encoders place a word by its company, and "not good" keeps that of "good".
"""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

# The coordinate of a word whose opposite has just the same company, beside features of length 1.
_WEIGHT = 2.0


def polarity(opposites: np.ndarray, weighted: sparse.csr_array) -> np.ndarray:
    """Each word's coordinate, from `Vocabulary.opposites` and the short texts' TF-IDF.

    A pair counts as far as its words have the same company, which alone could not part them.
    """
    coordinates = np.zeros(weighted.shape[1], np.float32)
    if not len(opposites):
        return coordinates
    words = opposites.T.ravel()
    own = weighted[:, words]
    itself = own.sum(axis=0), (np.arange(len(words)), words)
    company = own.sign().T @ weighted
    company = normalize((company - sparse.csr_array(itself, company.shape)).tocsr())
    alike = company[: len(opposites)].multiply(company[len(opposites) :]).sum(axis=1)
    strengths = _WEIGHT * alike**2
    # A rare denial moves its own texts, and leaves the many that have the plain word in place.
    n_plain, n_denied = own.sign().sum(axis=0).reshape(2, -1)
    balance = 2 * np.minimum(n_plain, n_denied) / (n_plain + n_denied).clip(1)
    np.maximum.at(coordinates, opposites[:, 0], strengths * balance)
    np.minimum.at(coordinates, opposites[:, 1], -strengths)
    return coordinates
