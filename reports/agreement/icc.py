"""Intraclass correlations (Shrout and Fleiss 1979), and the reliability of averaged labels."""

from typing import Literal

import numpy as np

from empdata.reports.agreement.alpha import alpha
from empdata.reports.agreement.jackknife import from_sums
from empdata.reports.agreement.left_out import LeftOut, if_pairable, left_out
from empdata.reports.estimate import Estimate
from empdata.schemas.ratings import NO_RATERS, Floats, Ratings, sums


def icc(ratings: Ratings, model: Literal[1, 2, 3], *, interval: bool = True) -> Estimate:
    """Of a single rating. Model 1: each item has its own raters; 2: the same raters, drawn at random; 3: only these."""
    pairable = ratings.pairable()
    if reason := pairable.why_undefined():
        return Estimate.undefined(reason)
    if not ratings.scale.is_ordered:
        return Estimate.undefined("these answers have no order")
    if len(pairable.items) < 2:
        return Estimate.undefined("it takes two items with two ratings")
    item, value = pairable.item, (pairable.value - pairable.value.mean()) / pairable.value.std()
    size, total = pairable.sizes.astype(np.float64), sums(item, value)
    per_item = np.c_[np.ones(len(size)), size, size**2, total, total**2 / size, sums(item, value**2)]
    if model == 1:
        return from_sums(per_item, _one_way, interval=interval)
    if not ratings.has_raters:
        return Estimate.undefined(NO_RATERS)
    if len(value) != len(size) * len(pairable.raters):
        return Estimate.undefined("it needs every rater to rate every item")
    matrix = value[np.lexsort((pairable.rater, item))].reshape(len(size), -1)
    return from_sums(np.c_[per_item, matrix], lambda sums: _two_way(sums, model), interval=interval)


def one_way_left_out(pairable: Ratings) -> LeftOut:
    value = (pairable.value - pairable.value.mean()) / pairable.value.std()

    def figure(*totals: Floats) -> Floats:
        _, count, _, total, _, squares = totals
        # Where the ratings that are left are all equal, the ratio would be one of rounding errors.
        return np.where(squares - total**2 / count > 1e-12 * count, _one_way(np.array(totals).T), np.nan)

    return left_out(
        pairable,
        lambda size, total, squares: if_pairable(size, 1, size, size**2, total, total**2 / size, squares),
        figure,
        own=(value, value**2),
    )


def single_reliability(ratings: Ratings, *, interval: bool = True) -> Estimate:
    """The share of one rating's variance that is about the item: ICC(1,1), or alpha for categories and sets."""
    if ratings.scale.unit == "candidate":
        return Estimate.undefined("comparisons have a split-half reliability, which the command rank gives")
    return icc(ratings, 1, interval=interval) if ratings.scale.is_ordered else alpha(ratings, interval=interval)


def typical_count(ratings: Ratings) -> float:
    """The harmonic mean of the ratings that an item has, since error goes with 1 / count."""
    size = ratings.sizes
    return float(1 / np.mean(1 / size[size > 0])) if len(size) else 0.0


def averaged(single: Estimate, count: float) -> Estimate:
    """Spearman and Brown's step from one rating to the mean of `count`."""
    if single.value is None:
        return single
    if 1 + (count - 1) * single.value <= 1e-12:
        return Estimate.undefined("the items' means don't vary")

    def stepped(value: float) -> float:
        return count * value / (1 + (count - 1) * value)

    if single.interval and 1 + (count - 1) * single.interval[0] <= 1e-12:
        return Estimate(stepped(single.value), note="no interval: it has no lower end")
    interval = single.interval and (stepped(single.interval[0]), stepped(single.interval[1]))
    return Estimate(stepped(single.value), interval, single.note)


def ratings_needed(single: float, target: float) -> int | None:
    """The same step, backward. No number of ratings is enough when one carries nothing."""
    return max(int(np.ceil(round(target * (1 - single) / (single * (1 - target)), 9))), 1) if single > 0 else None


def _one_way(sums: Floats) -> Floats:
    items, count, count_squares, total, item_squares, squares = sums.T
    between, within = (item_squares - total**2 / count) / (items - 1), (squares - item_squares) / (count - items)
    # Stands for the ratings of an item when items differ in theirs.
    size = (count - count_squares / count) / (items - 1)
    found: Floats = (between - within) / (between + (size - 1) * within)
    return found


def _two_way(sums: Floats, model: int) -> Floats:
    (items, count, _, total, item_squares, squares), of_raters = sums[:, :6].T, sums[:, 6:]
    raters, correction = of_raters.shape[1], total**2 / count
    rater_squares = (of_raters**2).sum(axis=1) / items - correction
    between = (item_squares - correction) / (items - 1)
    error = (squares - item_squares - rater_squares) / ((items - 1) * (raters - 1))
    bias = raters * (rater_squares / (raters - 1) - error) / items if model == 2 else 0
    found: Floats = (between - error) / (between + (raters - 1) * error + bias)
    return found
