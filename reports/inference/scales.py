"""Scores of questionnaire scales. A row is one response, a column one item, and NaN a missing answer."""

import numpy as np
from numpy.typing import NDArray

from empdata.reports.estimate import Estimate

Matrix = NDArray[np.float64]
ENOUGH = 0.8


def scale_means(answers: Matrix) -> Matrix:
    """The mean of the answered items, where at least 80% are answered."""
    given = np.isfinite(answers).sum(axis=1)
    means: Matrix = np.where(given >= ENOUGH * answers.shape[1], np.nansum(answers, 1) / np.maximum(given, 1), np.nan)
    return means


def cronbach(answers: Matrix) -> Estimate:
    """k / (k - 1) * (1 - the items' variances / the variance of their sum), over complete responses."""
    whole, items = answers[np.isfinite(answers).all(axis=1)], answers.shape[1]
    if items < 2 or len(whole) < 2 or not np.ptp(whole.sum(axis=1)):
        return Estimate.undefined("it takes two items, and two complete responses with different sums")
    return Estimate(float(items / (items - 1) * (1 - whole.var(axis=0).sum() / whole.sum(axis=1).var())))
