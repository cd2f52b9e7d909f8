"""What every method gives."""

from dataclasses import dataclass

import numpy as np

from empdata.schemas.ratings import Floats


@dataclass(frozen=True)
class Labels:
    """A value for each item. A tie has no label, and a single number has no standard error: both are NaN."""

    label: Floats
    uncertainty: Floats
    # A soft label: the probability of each category, in the order of `Ratings.categories`.
    distribution: Floats | None = None
    # From a model: an item's expected squared error, and the share of it that one more rating would leave.
    risk: Floats | None = None
    remaining: Floats | None = None
    # From a model: for each rater, how much one of their ratings tells. Only the ratios mean anything.
    worth: Floats | None = None


def most_likely(distribution: Floats, distinct: Floats) -> Floats:
    best = distribution.max(axis=1, keepdims=True)
    is_tie = (distribution >= best - 1e-12).sum(axis=1) > 1
    return np.where(is_tie, np.nan, distinct[distribution.argmax(axis=1)])
