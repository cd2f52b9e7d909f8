"""Cohen's and Fleiss' kappa, and Gwet's AC1 and AC2. Each is (observed - chance) / (1 - chance) agreement."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from empdata.reports.agreement.jackknife import from_sums
from empdata.reports.agreement.left_out import LeftOut, if_pairable, left_out
from empdata.reports.estimate import Estimate
from empdata.schemas.ratings import NO_PAIRS, NO_RATERS, Floats, Ratings

Weights = Literal["linear", "quadratic"] | None
MOST_CATEGORIES = 101


def cohen(ratings: Ratings, weights: Weights = None, *, interval: bool = True) -> Estimate:
    """For two raters. Chance comes from each one's own use of the categories."""
    pairable = ratings.pairable()
    if reason := pairable.why_undefined() or _unfit(pairable, weights):
        return Estimate.undefined(reason)
    if not ratings.has_raters:
        return Estimate.undefined(NO_RATERS)
    if len(pairable.raters) != 2:
        return Estimate.undefined(f"it is for two raters, and there are {len(pairable.raters)}")
    is_first = pairable.rater == pairable.rater[0]
    points = np.unique(pairable.value)
    first, second = (_counts(pairable.where(side), points) for side in (is_first, ~is_first))
    credit = _credit(points, weights)

    def kappa(sums: Floats) -> Floats:
        items, agreed, (a, b) = sums[:, 0], sums[:, 1], np.split(sums[:, 2:], 2, axis=1)
        return _beyond_chance(agreed / items, ((a @ credit) * b).sum(axis=1) / items**2)

    return from_sums(
        np.c_[np.ones(len(first)), ((first @ credit) * second).sum(axis=1), first, second], kappa, interval=interval
    )


def fleiss(ratings: Ratings, *, interval: bool = True) -> Estimate:
    """For any raters. Chance comes from their pooled use of the categories, so skew pulls it down."""
    if reason := ratings.pairable().why_undefined() or _unfit(ratings, None):
        return Estimate.undefined(reason)
    return _pooled(ratings, None, lambda shares: (shares**2).sum(axis=1), interval)


def gwet(ratings: Ratings, weights: Weights = None, *, interval: bool = True) -> Estimate:
    """AC1, or AC2 with weights. It stays high when nearly all answers are the same, so it can flatter."""
    if not len(ratings.pairable()):
        return Estimate.undefined(NO_PAIRS)
    if reason := _unfit(ratings, weights) or (ratings.why_undefined() if len(_points(ratings)) < 2 else None):
        return Estimate.undefined(reason)
    factor = _chance_factor(ratings, weights)
    estimate = _pooled(ratings, weights, lambda shares: factor * (shares * (1 - shares)).sum(axis=1), interval)
    return replace(estimate, standard_error=_gwet_error(ratings, weights, estimate.value or 0, factor))


def pooled_left_out(ratings: Ratings, kind: Literal["fleiss", "gwet"], weights: Weights = None) -> LeftOut:
    """Chance comes from the sum of the categories' squared shares, which is followed to first order."""
    points, factor = _points(ratings), _chance_factor(ratings, weights)
    counts, code = _counts(ratings, points), np.searchsorted(points, ratings.value)
    shares = (counts / ratings.sizes[:, None]).mean(axis=0)

    def terms(size: Floats, squares: Floats, agreed: Floats) -> list[Floats]:
        return [np.minimum(size, 1), squares / np.maximum(size, 1), *if_pairable(size, 1, agreed / (size * (size - 1)))]

    def figure(items: Floats, squares: Floats, pairable: Floats, agreed: Floats) -> Floats:
        return _beyond_chance(
            agreed / pairable, squares / items if kind == "fleiss" else factor * (1 - squares / items)
        )

    agreed = (counts @ _credit(points, weights))[ratings.item, code] - 1
    return left_out(ratings, terms, figure, own=(2 * shares[code] - shares @ shares,), paired=(agreed,))


def _gwet_error(ratings: Ratings, weights: Weights, value: float, factor: float) -> float | None:
    """The standard error by Gwet's own linearisation, which other packages print."""
    per_item = _per_item(ratings, weights)
    pairable, agreed, shares, items = per_item[:, 1], per_item[:, 2], per_item[:, 3:], len(per_item)
    if items < 2:
        return None
    own_chance = factor * shares @ (1 - shares.mean(axis=0))
    chance = own_chance.mean()
    own = items / pairable.sum() * (agreed - chance * pairable) - 2 * (1 - value) * (own_chance - chance)
    return float(np.sqrt(((own / (1 - chance) - value) ** 2).sum() / (items * (items - 1))))


def _pooled(ratings: Ratings, weights: Weights, chance: Callable[[Floats], Floats], interval: bool) -> Estimate:
    """As Gwet has it for missing ratings: an item with one rating counts toward chance only."""
    return from_sums(
        _per_item(ratings, weights),
        lambda sums: _beyond_chance(sums[:, 2] / sums[:, 1], chance(sums[:, 3:] / sums[:, :1])),
        interval=interval,
    )


def _per_item(ratings: Ratings, weights: Weights) -> Floats:
    """Columns: 1, whether the item is pairable, its agreement, and its share of each category."""
    points = _points(ratings)
    counts = _counts(ratings, points)
    counts = counts[counts.any(axis=1)]
    size = counts.sum(axis=1)
    agreed = (counts * (counts @ _credit(points, weights) - 1)).sum(axis=1) / np.maximum(size * (size - 1), 1)
    table: Floats = np.c_[np.ones(len(size)), size > 1, agreed, counts / size[:, None]]
    return table


def _chance_factor(ratings: Ratings, weights: Weights) -> float:
    points = _points(ratings)
    return float(_credit(points, weights).sum() / (len(points) * (len(points) - 1)))


def _points(ratings: Ratings) -> Floats:
    """The categories: also those that nobody chose, if the scale says which they are."""
    seen, scale = np.unique(ratings.value), ratings.scale
    offered = (
        np.linspace(scale.low, scale.high, scale.points) if scale.points and scale.points <= MOST_CATEGORIES else seen
    )
    return offered if np.isin(seen, offered).all() else seen


def _counts(ratings: Ratings, points: Floats) -> Floats:
    counts = np.zeros((ratings.item.max() + 1, len(points)))
    np.add.at(counts, (ratings.item, np.searchsorted(points, ratings.value)), 1)
    return counts


def _credit(points: Floats, weights: Weights) -> Floats:
    if weights is None:
        return np.eye(len(points))
    credit: Floats = 1 - (np.abs(points[:, None] - points) / np.ptp(points)) ** (2 if weights == "quadratic" else 1)
    return credit


def _beyond_chance(observed: Floats, chance: Floats) -> Floats:
    return (observed - chance) / np.where(chance < 1 - 1e-12, 1 - chance, np.nan)


def _unfit(ratings: Ratings, weights: Weights) -> str | None:
    if weights and not ratings.scale.is_ordered:
        return "these answers have no order"
    if len(np.unique(ratings.value)) > MOST_CATEGORIES:
        return f"it is for categories, and there are over {MOST_CATEGORIES} distinct values"
    return None
