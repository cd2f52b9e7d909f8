"""Agreement that is not corrected for chance. Each is a mean over items, of the mean over an item's rater pairs."""

from dataclasses import replace

import numpy as np

from empdata.reports.agreement.distances import distance_sums, neighbours
from empdata.reports.agreement.jackknife import mean_share
from empdata.reports.agreement.left_out import LeftOut, if_pairable, left_out
from empdata.reports.estimate import Estimate
from empdata.schemas.ratings import NO_PAIRS, Codes, Floats, Ratings, sums
from empdata.schemas.scale import Level, Scale


def exact(ratings: Ratings, *, interval: bool = True) -> Estimate:
    """The share of rater pairs that gave the same answer."""
    return _closeness(ratings, "nominal", 1, interval)


def ppa(ratings: Ratings, *, interval: bool = True) -> Estimate:
    """Pairwise percent agreement: 1 - |a - b| / (the scale's range), or 1 - the distance of categories or sets."""
    return _closeness(ratings, *_for_ppa(ratings.scale), interval)


def within_one(ratings: Ratings, *, interval: bool = True) -> Estimate:
    """The share of rater pairs that are at most one point apart."""
    pairable = ratings.pairable()
    if not len(pairable.value):
        return Estimate.undefined(NO_PAIRS)
    if not ratings.scale.is_ordered:
        return Estimate.undefined("these answers have no order")
    if (tally := pairable.tally) is None:
        close = sums(pairable.item, neighbours(pairable.value, pairable.item, 1))
    else:
        close = _pair_sums(tally, _apart(tally) <= 1) - pairable.sizes
    return mean_share(_per_pair(pairable, close), interval=interval)


def ppa_left_out(pairable: Ratings) -> LeftOut:
    level, span = _for_ppa(pairable.scale)
    apart = distance_sums(pairable.value, pairable.item, replace(pairable.scale, level=level)) / span
    return _share_left_out(pairable, pairable.sizes[pairable.item] - 1 - apart)


def within_one_left_out(pairable: Ratings) -> LeftOut:
    return _share_left_out(pairable, neighbours(pairable.value, pairable.item, 1))


def _share_left_out(pairable: Ratings, per_rating: Floats) -> LeftOut:
    return left_out(
        pairable,
        lambda size, agreed: if_pairable(size, agreed / (size * (size - 1)), 1),
        np.divide,
        paired=(per_rating,),
    )


def _for_ppa(scale: Scale) -> tuple[Level, float]:
    """The level whose distances PPA takes, and the greatest such distance."""
    return ("linear", scale.high - scale.low or 1) if scale.is_ordered else (scale.level, 1)


def _closeness(ratings: Ratings, level: Level, span: float, interval: bool) -> Estimate:
    pairable = ratings.pairable()
    if not len(pairable.value):
        return Estimate.undefined(NO_PAIRS)
    if level in ("nominal", "linear") and (tally := pairable.tally) is not None:
        apart = _pair_sums(tally, _apart(tally) if level == "linear" else _apart(tally) > 0)
    else:
        apart = sums(pairable.item, distance_sums(pairable.value, pairable.item, replace(pairable.scale, level=level)))
    return mean_share(1 - _per_pair(pairable, apart) / span, interval=interval)


def _per_pair(pairable: Ratings, per_item: Floats) -> Floats:
    return per_item / (pairable.sizes * (pairable.sizes - 1))


def _apart(tally: Floats) -> Codes:
    """The distances between its points."""
    points = np.arange(tally.shape[1])
    found: Codes = np.abs(points[:, None] - points)
    return found


def _pair_sums(tally: Floats, between: np.ndarray) -> Floats:
    """Each item's sum over all pairs of its ratings, both ways round and each with itself."""
    found: Floats = np.einsum("ij,ij->i", tally @ between.astype(np.float64), tally)
    return found
