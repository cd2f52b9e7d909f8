"""The counting score of best-worst scaling."""

import numpy as np

from empdata.reports.ranking.scores import Scores
from empdata.reports.ranking.variance import NORMAL_QUANTILE, DesignVariance
from empdata.schemas.comparisons import Comparisons
from empdata.schemas.ratings import Floats, Mask


def counting(c: Comparisons, *, intervals: bool = True) -> Scores:
    """(Times best - times worst) / times shown: 1 was always the best, and -1 always the worst."""
    has_shared_units = intervals and (c.cluster is not None or bool(c.crossed_units))
    c = c.in_order() if has_shared_units or c.margin is not None else c
    is_best, is_worst = _is_alone_on_top(c, 1), _is_alone_on_top(c, -1)
    all_points = (is_best.astype(float) - is_worst) * (1 if c.margin is None else c.margin[:, None])
    candidate, points = c.candidates[c.is_shown], all_points[c.is_shown]
    shown = np.bincount(candidate, minlength=len(c.names)).astype(float)
    shown[shown == 0] = np.nan
    score = np.bincount(candidate, points, len(c.names)) / shown
    if not intervals:
        unknown = np.full(len(score), np.nan)
        return Scores(score, unknown, unknown, unknown, c.appearances)
    # Where raters only pick the best of three or more, no score is below 0.
    floor = 0 if is_best.any() and not is_worst.any() else -1
    spread = (1 - score) * (score - floor)
    # Adding 1 to the sums of squares keeps a candidate whose few answers all agree from looking certain.
    squares = independent_squares = _squares(c, points, score) + 1
    critical_value = np.full(len(score), NORMAL_QUANTILE)
    if has_shared_units:
        design = DesignVariance(c, c.sum_by_name(all_points - score[c.candidates]), lambda sums: sums.power(2).sum(0))
        degrees_of_freedom = np.full(len(score), np.inf)
        if c.cluster is not None:
            clusters = design.compute_spread(c.cluster)
            degrees_of_freedom = clusters.degrees_of_freedom
            squares = np.where(spread == 0, clusters.unit_size, clusters.variance + 1)
        squares, critical_value = design.add_crossed_units(squares, degrees_of_freedom, independent_squares)
    # The independent answers that would give the variance seen (Korn and Graubard 1998).
    worth = shown * (shown * spread + 1) / squares
    # Wilson's interval, stretched from 0..1 to floor..1.
    pull = critical_value**2 / worth
    centre = (score + pull * (1 + floor) / 2) / (1 + pull)
    reach = np.sqrt(pull * spread + (pull * (1 - floor) / 2) ** 2) / (1 + pull)
    low, high = np.clip(centre - reach, floor, score), np.clip(centre + reach, score, 1)
    return Scores(score, reach / critical_value, low, high, c.appearances)


def _is_alone_on_top(c: Comparisons, sign: int) -> Mask:
    tiers = np.where(c.is_shown, sign * c.tiers.astype(float), -np.inf)
    is_top = tiers == tiers.max(axis=1, keepdims=True)
    return np.asarray(is_top & (is_top.sum(axis=1, keepdims=True) == 1))


def _squares(c: Comparisons, points: Floats, score: Floats) -> Floats:
    """Each candidate's sum of squared errors. Those of one row are added up first."""
    unit = np.arange(len(c))
    cells, cell = np.unique((unit[:, None] * len(score) + c.candidates)[c.is_shown], return_inverse=True)
    candidate = cells % len(score)
    errors = np.bincount(cell, points) - np.bincount(cell) * score[candidate]
    # Summed by size, so that the order of the rows can't change the last digit.
    order = np.argsort(errors)
    return np.bincount(candidate[order], errors[order] ** 2, len(score)).astype(float)
