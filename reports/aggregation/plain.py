"""Labels that take every rater alike."""

import numpy as np

from empdata.reports.aggregation.labels import Labels, most_likely
from empdata.schemas.ratings import Ratings


def mean(ratings: Ratings) -> Labels:
    """The uncertainty is the standard error of the mean."""
    item, size = ratings.item, ratings.sizes
    centre = np.bincount(item, ratings.value) / size
    squares = np.bincount(item, (ratings.value - centre[item]) ** 2)
    return Labels(centre, np.sqrt(squares / np.where(size > 1, size * (size - 1.0), np.nan)))


def median(ratings: Ratings) -> Labels:
    """The middle rating, or halfway between the middle two. The uncertainty is the mean distance from it."""
    item, value, size = ratings.item, ratings.value, ratings.sizes
    ordered, start = value[np.lexsort((value, item))], np.cumsum(size) - size
    middle = (ordered[start + (size - 1) // 2] + ordered[start + size // 2]) / 2
    return Labels(middle, np.bincount(item, np.abs(value - middle[item])) / np.where(size > 1, size, np.nan))


def majority(ratings: Ratings) -> Labels:
    """The most frequent answer. The uncertainty is the share of ratings that differ from it."""
    distinct, code = ratings.categories()
    cells, count = np.unique(ratings.item * len(distinct) + code, return_counts=True)
    cell_item = cells // len(distinct)
    most = np.maximum.reduceat(count, np.flatnonzero(np.diff(cell_item, prepend=-1)))
    leads = count == most[cell_item]
    label = np.empty(len(most))
    label[cell_item[leads]] = distinct[cells[leads] % len(distinct)]
    label[np.bincount(cell_item[leads]) > 1] = np.nan
    return Labels(label, 1 - most / ratings.sizes)


def soft(ratings: Ratings) -> Labels:
    """The majority, with each answer's share of the ratings."""
    shares = ratings.counts() / ratings.sizes[:, None]
    return Labels(most_likely(shares, ratings.categories()[0]), 1 - shares.max(axis=1), shares)


def consensus(ratings: Ratings) -> Labels:
    """The answer on which two or more raters all agree; otherwise none."""
    voted = majority(ratings)
    return Labels(np.where((voted.uncertainty == 0) & (ratings.sizes >= 2), voted.label, np.nan), voted.uncertainty)
