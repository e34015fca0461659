"""Answers from known latent classes."""

import numpy as np
from scipy.special import softmax

N_ANSWERS = (2, 3, 4, 3, 4, 3, 3, 4)


def make_survey(n_rows, *, n_clusters=3, lean=0.7, slope=0.0, gaps=0.0, seed=0):
    """Codes with NaN for gaps, the classes, and a covariate that moves their odds by `slope`."""
    rng = np.random.default_rng(seed)
    covariate = rng.normal(size=n_rows)
    odds = softmax(slope * covariate[:, None] * np.arange(n_clusters), axis=1)
    labels = (rng.random((n_rows, 1)) > odds.cumsum(axis=1)).sum(axis=1)
    favourite = (labels[:, None] + np.arange(len(N_ANSWERS))) % N_ANSWERS
    random = rng.integers(N_ANSWERS, size=favourite.shape)
    codes = np.where(rng.random(random.shape) < lean, favourite, random).astype(float)
    codes[rng.random(codes.shape) < gaps] = np.nan
    return codes, labels, covariate
